// The range selector: the whole recording in small, with a window on it to move and resize.

import { h } from "../dom.js";
import { color } from "../theme.js";
import { drawAxis, place, surface } from "./canvas.js";
import { clamp, describe, lengthOf, selectedSpan, shareOf, timeAt } from "./span.js";

/** @typedef {import("./span.js").Span & {value: number}} Bar */

export class Scrubber {
  /** @param {import("./viewport.js").Viewport} viewport @param {string} title what the bars show */
  constructor(viewport, title) {
    this.viewport = viewport;
    this.bars = h("canvas", { class: "scrubber-bars" });
    this.axis = h("canvas", { class: "scrubber-axis" });
    this.selection = h("div", { class: "time-selection" });
    this.window = h(
      "div",
      { class: "scrubber-window", role: "slider", tabindex: 0, "aria-label": "Range on screen" },
      ["start", "end"].map((edge) => h("span", { class: `scrubber-${edge}`, "data-edge": edge })),
    );
    this.track = h("div", { class: "scrubber-track" }, this.axis, this.bars, this.selection, this.window);
    this.element = h("div", { class: "scrubber time-row" }, h("span", { class: "muted" }, title), this.track);
    this.track.addEventListener("pointerdown", (event) => this.#drag(event));
    this.window.addEventListener("keydown", (event) => {
      const share = { ArrowLeft: -0.2, ArrowRight: 0.2, Home: -1e9, End: 1e9 }[event.key];
      if (!share || event.altKey) return;
      event.preventDefault();
      viewport.pan(share);
    });
  }

  /** @param {Bar[]} bars */
  draw(bars) {
    const { whole } = this.viewport;
    drawAxis(this.axis, whole);
    const { pen, width, height } = surface(this.bars);
    const most = bars.reduce((high, bar) => Math.max(high, bar.value), 0.05);
    pen.fillStyle = color("--series-1");
    for (const { start, end, value } of bars) {
      const [left, right] = [start, end].map((time) => Math.round(shareOf(whole, time) * width));
      pen.fillRect(left, height, Math.max(right - left, 1), (-value / most) * (height - 2));
    }
  }

  update() {
    const { whole, span } = this.viewport;
    place(this.window, whole, span);
    place(this.selection, whole, selectedSpan());
    this.window.ariaValueNow = String(Math.round(100 * shareOf(whole, span.start)));
    this.window.ariaValueText = describe(span);
  }

  /** An edge resizes the window and its inside moves it. Elsewhere, a drag draws a new one. @param {PointerEvent} press */
  #drag(press) {
    if (press.button) return;
    const { viewport, track } = this;
    const { span, whole } = viewport;
    const box = track.getBoundingClientRect();
    /** @param {PointerEvent} event */
    const timeOf = (event) => timeAt(whole, clamp((event.clientX - box.left) / box.width, 0, 1));
    const { edge } = /** @type {HTMLElement} */ (press.target).dataset;
    const moves = press.target === this.window && viewport.zoomed;
    const fixed = edge === "start" ? span.end : edge === "end" ? span.start : timeOf(press);
    let moved = false;
    track.setPointerCapture(press.pointerId);
    track.onpointermove = (event) => {
      if (!moved && Math.abs(event.clientX - press.clientX) < 3) return;
      const time = timeOf(event);
      const shifted = { start: span.start + time - fixed, end: span.end + time - fixed };
      viewport.show(moves ? shifted : { start: Math.min(fixed, time), end: Math.max(fixed, time) }, { replace: moved });
      moved = true;
    };
    track.onlostpointercapture = () => {
      track.onpointermove = null;
      if (!moved && !edge && !moves) viewport.show({ start: fixed - lengthOf(span) / 2, end: fixed + lengthOf(span) / 2 });
    };
  }
}
