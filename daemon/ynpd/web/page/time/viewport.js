// Which part of a recording is on screen: zooming, panning and keeping up with a live session.

import { h } from "../dom.js";
import { route } from "../route.js";
import { clamp, fitted, lengthOf, routeSpan, selectedSpan, shareOf, timeAt } from "./span.js";

/** @typedef {import("./span.js").Span} Span */

const SHORTEST_MS = 20;

/** @type {[keys: string, action: string][]} */
export const VIEWPORT_KEYS = [
  ["+ −", "Zoom in, zoom out"],
  ["0", "Show all the time"],
  ["z", "Zoom to the selected range"],
  ["a d", "Pan to earlier, to later"],
  ["Wheel", "Zoom over the plot, scroll over the names; with Shift, pan"],
];

/** The route holds its state: `left` and `right` unless all is shown, and `follow`. */
export class Viewport {
  /** All that is recorded. @type {Span} */
  whole = { start: 0, end: 0 };

  /** @param {{live: boolean}} context */
  constructor(context) {
    this.context = context;
    /** @param {string} text @param {string} label @param {() => void} onclick */
    const button = (text, label, onclick) => h("button", { "aria-label": label, title: label, onclick }, text);
    this.buttons = {
      in: button("+", "Zoom in", () => this.zoom(0.5)),
      out: button("−", "Zoom out", () => this.zoom(2)),
      all: button("All", "Show all", () => this.showAll()),
      range: button("Range", "Zoom to range", () => this.showSelected()),
    };
    this.followBox = h("input", { type: "checkbox", onchange: () => this.#toggleFollowing() });
    this.controls = [
      h("span", { class: "segmented time-zoom", role: "group", "aria-label": "Zoom" }, Object.values(this.buttons)),
      h("label", { title: "Keep the latest data in view" }, this.followBox, "Auto-scroll"),
    ];
  }

  get following() {
    return this.context.live && route.get("follow") !== "0";
  }

  /** @returns {Span} */
  get span() {
    const asked = routeSpan("left", "right");
    if (!asked) return this.whole;
    const length = Math.max(lengthOf(asked), SHORTEST_MS);
    return fitted(this.following ? Infinity : asked.start, length, this.whole);
  }

  get zoomed() {
    return this.span !== this.whole;
  }

  /** Looking away from the latest data turns auto-scroll off. @param {Span} wanted @param {{replace?: boolean}} [how] */
  show(wanted, how) {
    const span = fitted(wanted.start, Math.max(lengthOf(wanted), SHORTEST_MS), this.whole);
    const stays = this.following && span.end >= this.whole.end - 1;
    const follow = this.context.live && !stays ? 0 : route.get("follow");
    if (span === this.whole && (stays || !this.context.live)) route.set({ left: null, right: null }, how);
    else route.set({ left: Math.floor(span.start), right: Math.ceil(span.end), follow }, how);
  }

  showAll() {
    this.show(this.whole);
  }

  showSelected() {
    const selected = selectedSpan();
    if (selected) this.show(selected);
  }

  /** @param {number} factor of the length @param {number} [around] the time that stays in place */
  zoom(factor, around) {
    const { span } = this;
    const share = around === undefined ? (this.following ? 1 : 0.5) : clamp(shareOf(span, around), 0, 1);
    const length = Math.max(lengthOf(span) * factor, SHORTEST_MS);
    const start = timeAt(span, share) - share * length;
    this.show({ start, end: start + length }, { replace: around !== undefined });
  }

  /** @param {number} share of the length on screen; negative for earlier */
  pan(share) {
    const { span } = this;
    this.show({ start: timeAt(span, share), end: timeAt(span, share + 1) }, { replace: true });
  }

  /** Pans as far as it takes to show a time. @param {number} time */
  reveal(time) {
    const share = shareOf(this.span, time);
    if (share < 0 || share > 1) this.pan(share - 0.5);
  }

  /** @param {string} key @returns {boolean} whether it is one of VIEWPORT_KEYS */
  press(key) {
    if (key === "+" || key === "=") this.zoom(0.5);
    else if (key === "-") this.zoom(2);
    else if (key === "0") this.showAll();
    else if (key === "z") this.showSelected();
    else if (key === "a" || key === "d") this.pan(key === "a" ? -0.2 : 0.2);
    else return false;
    return true;
  }

  updateControls() {
    this.buttons.range.disabled = !selectedSpan();
    this.followBox.checked = this.following;
    this.followBox.disabled = !this.context.live;
  }

  #toggleFollowing() {
    const { start, end } = this.span;
    if (this.following) route.set({ follow: 0, left: Math.floor(start), right: Math.ceil(end) });
    else route.set({ follow: null, ...(start <= this.whole.start && { left: null, right: null }) });
  }
}
