// The timeline's filters: which threads it lists, and which of their samples it shows.

import { h } from "../dom.js";
import { routeSearch, routeSwitch } from "./controls.js";

/** A glob for the names that contain a text, in either case. @param {string} text */
function containing(text) {
  const letters = Array.from(text, (letter) => {
    const cases = new Set([letter, letter.toLowerCase(), letter.toUpperCase()].filter((each) => each.length === letter.length));
    return cases.size > 1 || "*?[".includes(letter) ? `[${[...cases].join("")}]` : letter;
  });
  return `*${letters.join("")}*`;
}

export class ThreadFilters {
  #live = routeSwitch("alive", "Live", true, "Threads that were still there when the data ends");
  #finished = routeSwitch("finished", "Finished", true, "Threads that have ended");
  #idle = routeSwitch("idlers", "Idle", true, "Threads that only waited in the time on screen");
  #name = routeSearch("named", "Thread name");
  #function = routeSearch("calling", "Function");
  #all = [this.#live, this.#finished, this.#idle, this.#name, this.#function];
  element = h("span", { class: "time-filters", role: "group", "aria-label": "Threads to show" }, this.#all.map((each) => each.element));

  update() {
    for (const each of this.#all) each.update();
  }

  /** The text that a function on the stack must contain, if any. */
  get calling() {
    return this.#function.text();
  }

  /** For a selector. */
  get functions() {
    return this.calling ? [containing(this.calling)] : [];
  }

  /** @param {import("./buckets.js").Lane[]} lanes @param {import("./span.js").Span} span */
  keep(lanes, span) {
    const text = this.#name.text().toLowerCase();
    return lanes.filter(
      (lane) =>
        (lane.thread.live ? this.#live : this.#finished).on() &&
        (lane.thread.name.toLowerCase().includes(text) || lane.thread.host.includes(text) || String(lane.thread.tid) === text) &&
        (this.#idle.on() || lane.busyIn(span)),
    );
  }
}
