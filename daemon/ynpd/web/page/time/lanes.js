// The threads of a timeline: names, bars and CPU time, for the rows that are scrolled into view.

import { fill, h, isTyping } from "../dom.js";
import { UNKNOWN, clockTime, duration, percent, stateName } from "../format.js";
import { fullName } from "../profile/frames.js";
import { ROW_PX, drawFlames, drawStates, swatch } from "./bars.js";
import { UNSAMPLED } from "./buckets.js";
import { drawAxis, drawGrid, place, surface } from "./canvas.js";
import { watchGestures } from "./gestures.js";
import { clamp, lengthOf, timeAt } from "./span.js";

/** @typedef {import("./buckets.js").Lane} Lane */
/** @typedef {import("./span.js").Span} Span */
/** @typedef {{thread?: string, moment?: number, range?: Span}} Selection */

const STEPS_ACROSS = 100;

/** @type {[keys: string, action: string][]} */
export const LANE_KEYS = [
  ["↑ ↓", "Select a thread"],
  ["← →", "Select an earlier or later sample; with Shift, a range"],
  ["Esc", "Clear the selection"],
];

export class Lanes {
  /** @type {{lanes: Lane[], selection: Selection, flames: boolean}} */
  #shown = { lanes: [], selection: {}, flames: true };
  /** Where a selection by keyboard began and has got to. @type {{anchor: number, head: number} | undefined} */
  #stretch;
  /** @type {Span | undefined} */
  #dragged;
  /** @type {string | undefined} */
  #revealed;
  /** The rows on screen, by all that they show but CPU time, which alone changes with a zoom. @type {Map<string, HTMLElement>} */
  #built = new Map();

  /**
   * @param {import("./viewport.js").Viewport} viewport
   * @param {(selection: Selection, how?: {replace: boolean}) => void} select
   */
  constructor(viewport, select) {
    this.viewport = viewport;
    this.select = select;
    this.axis = h("canvas", { class: "time-axis" });
    this.canvas = h("canvas");
    this.band = h("div", { class: "time-selection" });
    this.mark = h("div", { class: "time-moment" });
    this.rows = h("div", { class: "lanes-rows" });
    this.body = h("div", { class: "lanes-body" }, this.rows, h("div", { class: "time-overlay", "aria-hidden": true }, this.canvas, this.band, this.mark));
    this.list = h("div", { class: "lanes-list", tabindex: 0, role: "listbox", "aria-label": "Threads" }, this.body);
    this.tooltip = h("div", { class: "tooltip", role: "tooltip", hidden: true });
    const head = h("div", { class: "time-row time-head" }, h("span", null, "Thread"), this.axis, h("span", { class: "number", title: "In the time on screen" }, "CPU time"));
    this.element = h("div", { class: "lanes" }, head, this.list, this.tooltip);

    this.list.addEventListener("scroll", () => this.#paint());
    this.list.addEventListener("keydown", (event) => this.#press(event));
    this.rows.addEventListener("pointerdown", (event) => {
      const beside = /** @type {Element} */ (event.target).closest(".lane > *");
      if (beside && !event.button) select({ ...this.#shown.selection, thread: this.#laneAt(event)?.key });
    });
    watchGestures(this.body, this.axis, viewport, {
      hover: (time, event) => this.#explain(time, event),
      click: (moment, event) => select({ thread: this.#laneAt(event)?.key, moment }),
      drag: (span) => {
        this.#dragged = span;
        place(this.band, viewport.span, span ?? this.#shown.selection.range);
      },
      select: (range, press) => select({ thread: this.#laneAt(press)?.key, range }),
    });
  }

  /** @param {Lane[]} lanes @param {Selection} selection @param {boolean} flames */
  draw(lanes, selection, flames) {
    const { span } = this.viewport;
    const { thread, moment, range } = selection;
    this.#shown = { lanes, selection, flames };
    this.body.style.height = `${lanes.length * ROW_PX}px`;
    const index = lanes.findIndex((lane) => lane.key === thread);
    if (index >= 0 && thread !== this.#revealed) {
      this.list.scrollTop = clamp(this.list.scrollTop, (index + 1) * ROW_PX - this.list.clientHeight, index * ROW_PX);
      this.#revealed = thread;
    }
    drawAxis(this.axis, span);
    place(this.band, span, this.#dragged ?? range);
    place(this.mark, span, moment === undefined ? undefined : { start: moment, end: moment });
    this.#paint();
  }

  #paint() {
    const { lanes, selection, flames } = this.#shown;
    const { span } = this.viewport;
    const first = Math.floor(this.list.scrollTop / ROW_PX);
    const visible = lanes.slice(first, first + Math.ceil(this.list.clientHeight / ROW_PX) + 1);
    const processes = new Set(lanes.map((lane) => lane.thread.pid)).size;
    for (const element of [this.rows, this.canvas]) element.style.top = `${first * ROW_PX}px`;
    this.canvas.style.height = `${visible.length * ROW_PX}px`;

    const area = surface(this.canvas);
    drawGrid(area, span);
    this.list.removeAttribute("aria-activedescendant");
    const before = this.#built;
    this.#built = new Map();
    const rows = visible.map((lane, offset) => {
      drawStates(area, lane, span);
      if (flames) drawFlames(area, lane, span);
      area.pen.translate(0, ROW_PX);

      const { name, host, pid, tid, live } = lane.thread;
      const [id, selected] = [`lane-${first + offset}`, lane.key === selection.thread];
      if (selected) this.list.setAttribute("aria-activedescendant", id);
      const ids = [host, !host && processes > 1 && pid, tid].filter(Boolean).join("/");
      const key = JSON.stringify([id, name, ids, live, selected, lanes.length]);
      const row =
        before.get(key) ??
        h(
          "div",
          { id, class: "lane time-row", role: "option", "aria-selected": selected, "aria-posinset": first + offset + 1, "aria-setsize": lanes.length },
          h("span", { class: "lane-label", title: `${name} ${ids}` }, h("bdi", { class: "lane-name clip" }, name), h("span", { class: "muted" }, live ? ids : tid > 0 && "ended")),
          h("span", { class: "lane-cpu number" }, UNKNOWN),
        );
      const cpu = /** @type {Text} */ (row.lastChild?.firstChild);
      const used = duration(Math.round(lane.cpuIn(span)));
      if (cpu.data !== used) cpu.data = used;
      this.#built.set(key, row);
      return row;
    });
    if (rows.length !== this.rows.children.length || rows.some((row, at) => row !== this.rows.children[at])) fill(this.rows, rows);
  }

  /** @param {MouseEvent} event @returns {Lane | undefined} */
  #laneAt(event) {
    return this.#shown.lanes[Math.floor((event.clientY - this.body.getBoundingClientRect().top) / ROW_PX)];
  }

  /** @param {number | undefined} time @param {MouseEvent} event */
  #explain(time, event) {
    const { tooltip } = this;
    const lane = this.#laneAt(event);
    tooltip.hidden = !lane || time === undefined;
    if (!lane || time === undefined) return;
    const { buckets, row } = lane.layerAt(time);
    const index = row ? buckets.index(row, time) : -1;
    const state = lane.stateAt(time);
    const top = buckets.reply.functions[row?.top_functions[index] ?? -1];
    const sums = row?.cumulative_cpu_ns ?? [];
    const cpu = index in sums ? sums[index] - (sums[index - 1] ?? 0) : undefined;
    const { bucket_ns: width } = buckets.reply;
    /** @type {[string, ...import("../dom.js").Child[]][]} */
    const facts = [
      ["Time", clockTime(time, 3)],
      ["State", ...(state === UNSAMPLED ? ["no sample"] : [swatch(state), " ", stateName(state)])],
      ["CPU", cpu === undefined || (!cpu && state === UNSAMPLED) ? UNKNOWN : `${percent(cpu, width)} of a core${width >= 1e9 ? `, over ${duration(width)}` : ""}`],
      ["Top function", top ? fullName({ name: top.function, module: top.module }) : UNKNOWN],
    ];
    fill(tooltip, h("h3", null, lane.thread.name), h("dl", { class: "time-facts" }, facts.flatMap(([name, ...value]) => [h("dt", null, name), h("dd", null, value)])));
    tooltip.style.left = "0";
    tooltip.style.left = `${Math.max(Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 8), 0)}px`;
    tooltip.style.top = `${Math.min(event.clientY + 18, innerHeight - tooltip.offsetHeight - 8)}px`;
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const { lanes, selection } = this.#shown;
    if (isTyping(event) || !lanes.length) return;
    const page = Math.floor(this.list.clientHeight / ROW_PX);
    const down = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page, Home: -lanes.length, End: lanes.length }[event.key];
    const later = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (down) {
      const index = lanes.findIndex((lane) => lane.key === selection.thread);
      this.select({ ...selection, thread: lanes[clamp(index + down, 0, lanes.length - 1)].key }, { replace: true });
    } else if (later) {
      const { span, whole } = this.viewport;
      const stretch = selection.range && this.#stretch;
      const from = stretch?.head ?? selection.moment ?? selection.range?.end ?? timeAt(span, 0.5);
      const head = clamp(from + (later * lengthOf(span)) / STEPS_ACROSS, whole.start + 1, whole.end - 1);
      const anchor = event.shiftKey ? (stretch?.anchor ?? from) : head;
      this.#stretch = event.shiftKey ? { anchor, head } : undefined;
      const time = anchor === head ? { moment: head } : { range: { start: Math.min(anchor, head), end: Math.max(anchor, head) } };
      this.select({ thread: selection.thread, ...time }, { replace: true });
      this.viewport.reveal(head);
    } else return;
    event.preventDefault();
  }
}
