// Paints one thread's states and flame marks.

import { h } from "../dom.js";
import { stateName, stateToken } from "../format.js";
import { color } from "../theme.js";
import { UNSAMPLED, isIdle } from "./buckets.js";
import { shareOf, timeAt } from "./span.js";

export const ROW_PX = 24;

const MIDDLE_PX = 16;
const FLAME_GAP_PX = 14;
const FLAME = new Path2D("M.4 0C1 2.6 3.4 3.6 3.4 6A3.4 3 0 0 1 -3.4 6C-3.4 4.6 -2.6 3.8 -2 3C-1.8 4 -1.4 4.4 -.9 4.6C-1.2 3 -.8 1.2 .4 0Z");
const STATES = ["RUNNING", "NATIVE", "GIL_WAIT", "WAITING", "LOCK", "IO", "SLEEP", "STOPPED"];

/** Height tells working, waiting for the GIL and idling apart without colour. @param {string} state */
function thickness(state) {
  return isIdle(state) ? 6 : state === "THREAD_STATE_GIL_WAIT" ? 8 : 12;
}

/** @param {string} state */
export function swatch(state) {
  const element = h("span", { class: "swatch" });
  element.style.background = `var(${stateToken(state)})`;
  element.style.height = `${thickness(state)}px`;
  return element;
}

export function legend() {
  const states = STATES.map((name) => `THREAD_STATE_${name}`);
  return h(
    "ul",
    { class: "time-legend", "aria-label": "States" },
    states.map((state) => h("li", null, swatch(state), stateName(state))),
    h("li", null, h("span", { class: "swatch time-blank" }), "no sample"),
  );
}

/**
 * @param {import("./canvas.js").Surface} surface with its origin at the row's corner
 * @param {import("./buckets.js").Lane} lane
 * @param {import("./span.js").Span} span
 */
export function drawStates({ pen, width }, lane, span) {
  /** Setting a colour costs more than a rectangle. The edges of each state's stretches. @type {Map<string, number[]>} */
  const stretches = new Map();
  let state = UNSAMPLED;
  let since = 0;
  for (let x = 0; x <= width; x++) {
    const next = x < width ? lane.stateAt(timeAt(span, (x + 0.5) / width)) : UNSAMPLED;
    if (next === state) continue;
    if (!stretches.get(state)?.push(since, x)) stretches.set(state, [since, x]);
    state = next;
    since = x;
  }
  stretches.delete(UNSAMPLED);
  for (const [each, edges] of stretches) {
    const height = thickness(each);
    pen.fillStyle = color(stateToken(each));
    for (let at = 0; at < edges.length; at += 2) pen.fillRect(edges[at], MIDDLE_PX - height / 2, edges[at + 1] - edges[at], height);
  }
}

/** A line runs above all hot time, and a flame stands where it begins if there is room. @type {typeof drawStates} */
export function drawFlames({ pen, width }, lane, span) {
  let free = -Infinity;
  pen.fillStyle = color("--danger");
  for (const { start, end } of lane.hotIn(span)) {
    const left = Math.round(shareOf(span, start) * width);
    const right = Math.round(shareOf(span, end) * width);
    pen.fillRect(left, 7, Math.max(right - left, 1), 2);
    const x = Math.max(left, 4);
    if (x < free) continue;
    pen.translate(x, 0);
    pen.fill(FLAME);
    pen.translate(-x, 0);
    free = x + FLAME_GAP_PX;
  }
}
