// The controls that choose the part of a source which the profile's views show.

import { call } from "../api.js";
import { Choice } from "../choice.js";
import { h } from "../dom.js";
import { clockTime, duration } from "../format.js";
import { route } from "../route.js";
import { dataOfView, selector } from "../selector.js";
import { routeTime } from "../time/span.js";
import { FilterButton } from "./filters.js";

/** @typedef {import("../choice.js").Options} Options */

/** @type {Record<string, import("./panel.js").Grouping>} */
const GROUPINGS = { thread: "GROUPING_THREAD", process: "GROUPING_PROCESS", host: "GROUPING_HOST" };

/** @param {string} key */
function flag(key) {
  const box = h("input", { type: "checkbox" });
  box.addEventListener("change", () => route.set({ [key]: box.checked ? "1" : null }));
  return box;
}

/** @returns {import("./panel.js").Grouping} */
export function grouping() {
  return GROUPINGS[route.get("group") ?? ""];
}

export class Toolbar {
  #clock = new Choice("clock", "Clock", [["", "As recorded"], ["wall", "Wall"], ["cpu", "CPU"], ["gil", "GIL"]]);
  #data = new Choice("data", "Data", [["", "Finest"], ["tracing", "Tracing"], ["sampling", "Sampling"], ["recorder", "Recorder"]]);
  #thread = new Choice("thread", "Thread", [["", "All"]]);
  #group = new Choice("group", "Group", [["", "Merged"], ["thread", "By thread"], ["process", "By process"]]);
  #idle = flag("idle");
  #follow = flag("refresh");
  #rangeText = h("span");
  #range = h(
    "span",
    { class: "range-chip" },
    this.#rangeText,
    h("button", { class: "quiet", "aria-label": "Clear the range", title: "Clear the range", onclick: () => route.set({ from: null, to: null }) }, "×"),
  );
  #filters;
  #context;

  /** @param {import("../views/index.js").Context} context @param {{groups?: boolean, onRefresh: () => void}} options */
  constructor(context, { groups = false, onRefresh }) {
    this.#context = context;
    if (context.hosts) this.#group.options.push(["host", "By host"]);
    this.#filters = new FilterButton(onRefresh);
    /** For a live source. The toolbar has no room for it in a narrow window. */
    this.refresher = h(
      "span",
      { class: "profile-controls refresher" },
      h("button", { type: "button", onclick: onRefresh }, "Refresh"),
      h("label", { title: "Refresh every few seconds" }, this.#follow, "Auto"),
    );
    this.element = h(
      "div",
      { class: "toolbar", role: "group", "aria-label": "Selection" },
      !dataOfView() && [this.#clock.element, this.#data.element],
      this.#thread.element,
      groups && this.#group.element,
      !dataOfView() && h("label", { title: "Threads that wait for a lock, I/O or a timer" }, this.#idle, "Idle waits"),
      this.#filters.element,
      this.#range,
    );
  }

  sync() {
    for (const choice of [this.#clock, this.#data, this.#thread, this.#group]) choice.sync();
    this.#idle.checked = route.get("idle") === "1";
    this.#idle.disabled = route.get("data") === "tracing";
    this.#follow.checked = route.get("refresh") === "1";
    this.refresher.hidden = !this.#context.live;
    const [from, to] = [routeTime("from"), routeTime("to")];
    const length = from === undefined || to === undefined ? "" : ` (${duration((to - from) * 1e6)})`;
    this.#range.hidden = from === undefined && to === undefined;
    this.#rangeText.textContent = `${from === undefined ? "Start" : clockTime(from, 1)} to ${to === undefined ? "end" : clockTime(to, 1)}${length}`;
  }

  /** Fills in what only the server knows. @param {AbortSignal} signal */
  async complete(signal) {
    const { place, source } = this.#context;
    const { start, end, hosts } = selector();
    const data = dataOfView() || route.get("data") === "tracing" ? undefined : selector().data;
    const [{ rows }] = await Promise.all([call(place, "GetThreads", { source, selector: { start, end, data, hosts } }, { signal }), this.#filters.sync()]);
    // Names, unlike ids, mean the same on both sides of a diff.
    const names = [...new Set(rows.map(({ name, tid }) => name || String(tid)))].sort(new Intl.Collator("en", { numeric: true }).compare);
    this.#thread.options = [["", "All"], ...names.map((name) => /** @type {Options[0]} */ ([name, name]))];
    this.#thread.sync();
  }

  destroy() {
    this.#filters.close();
  }
}
