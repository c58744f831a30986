// Turns the pointer and the wheel over a plot into times.

import { clamp, timeAt } from "./span.js";

/** @typedef {import("./span.js").Span} Span */

const DRAG_PX = 4;
const LINE_PX = 16;

/**
 * @param {HTMLElement} element the part of it that lies below or above `axis` is the plot
 * @param {HTMLElement} axis
 * @param {import("./viewport.js").Viewport} viewport
 * @param {object} on
 * @param {(time: number | undefined, event: MouseEvent) => void} on.hover
 * @param {(time: number, event: MouseEvent) => void} on.click
 * @param {(span: Span | undefined) => void} on.drag undefined once it is over
 * @param {(span: Span, press: MouseEvent) => void} on.select
 */
export function watchGestures(element, axis, viewport, on) {
  /** @type {{event: PointerEvent, time: number, dragging: boolean} | undefined} */
  let press;
  /** @param {MouseEvent} event */
  const locate = (event) => {
    const { left, width } = axis.getBoundingClientRect();
    const share = (event.clientX - left) / width;
    return { inside: share >= 0 && share <= 1, time: timeAt(viewport.span, clamp(share, 0, 1)) };
  };
  /** @param {number} one @param {number} other */
  const between = (one, other) => ({ start: Math.min(one, other), end: Math.max(one, other) });

  element.addEventListener("pointerdown", (event) => {
    const { inside, time } = locate(event);
    if (event.button || !inside) return;
    press = { event, time, dragging: false };
    element.setPointerCapture(event.pointerId);
  });
  element.addEventListener("pointermove", (event) => {
    const { inside, time } = locate(event);
    if (press && Math.abs(event.clientX - press.event.clientX) >= DRAG_PX) press.dragging = true;
    if (press?.dragging) on.drag(between(press.time, time));
    on.hover(inside ? time : undefined, event);
  });
  element.addEventListener("pointerup", (event) => {
    const [ended, { time }] = [press, locate(event)];
    press = undefined;
    if (ended?.dragging && time !== ended.time) on.select(between(ended.time, time), ended.event);
    else if (ended) on.click(ended.time, event);
  });
  element.addEventListener("lostpointercapture", () => {
    press = undefined;
    on.drag(undefined);
  });
  element.addEventListener("pointerleave", (event) => on.hover(undefined, event));
  element.addEventListener(
    "wheel",
    (event) => {
      const { inside, time } = locate(event);
      if (!inside) return;
      event.preventDefault();
      const [x, y] = [event.deltaX, event.deltaY].map((delta) => delta * (event.deltaMode ? LINE_PX : 1));
      if (event.shiftKey || Math.abs(x) > Math.abs(y)) viewport.pan((x || y) / axis.clientWidth);
      else viewport.zoom(2 ** clamp(y / 300, -1, 1), time);
      on.hover(locate(event).time, event);
    },
    { passive: false },
  );
}
