// The check boxes of a listing, and the button that compares two checked sources.

import { h } from "../dom.js";
import { route } from "../route.js";

/** @template {{id: string}} T */
export class Checks {
  /** @type {Set<string>} */
  #ids = new Set();
  /** @type {T[]} */
  #matching = [];
  #last = "";
  #onChange;
  /** @type {HTMLInputElement} */
  #all = h("input", { type: "checkbox", "aria-label": "Select all", onchange: () => this.#set(this.#matching, this.#all.checked) });

  /** @param {(checked: T[]) => void} onChange */
  constructor(onChange) {
    this.#onChange = onChange;
  }

  /** What a search hides does not count, so nothing unseen is acted on. */
  get checked() {
    return this.#matching.filter(({ id }) => this.#ids.has(id));
  }

  /** @param {(item: T) => string} name @returns {import("./listing.js").Column<T>} */
  column(name) {
    return {
      title: "Select",
      head: h("label", null, this.#all),
      width: 34,
      class: "check",
      cell: (item) => {
        const onclick = (/** @type {MouseEvent} */ event) => this.#toggle(item.id, event.shiftKey);
        return h("label", null, h("input", { type: "checkbox", value: item.id, "aria-label": `Select ${name(item)}`, onclick }));
      },
    };
  }

  /** @param {T[]} matching */
  draw(matching) {
    this.#matching = matching;
    const { checked } = this;
    this.#all.checked = checked.length > 0 && checked.length === matching.length;
    this.#all.indeterminate = checked.length > 0 && !this.#all.checked;
    for (const box of this.#all.closest("table")?.tBodies[0].querySelectorAll("input") ?? []) box.checked = this.#ids.has(box.value);
    this.#onChange(checked);
  }

  /** @param {string} id @param {boolean} fromLast */
  #toggle(id, fromLast) {
    const here = this.#matching.findIndex((item) => item.id === id);
    const last = fromLast ? this.#matching.findIndex((item) => item.id === this.#last) : -1;
    const there = last < 0 ? here : last;
    this.#last = id;
    this.#set(this.#matching.slice(Math.min(here, there), Math.max(here, there) + 1), !this.#ids.has(id));
  }

  /** @param {T[]} items @param {boolean} on */
  #set(items, on) {
    for (const { id } of items) this.#ids[on ? "add" : "delete"](id);
    this.draw(this.#matching);
  }
}

/** @param {"daemon" | "files"} place @param {() => {id: string, heap: boolean}[]} oldAndNew */
export function compareButton(place, oldAndNew) {
  const onclick = () => {
    const [old, latest] = oldAndNew();
    route.set({ place, source: latest.id, view: old.heap && latest.heap ? "growth" : "diff", old: old.id, old_place: place }, { reset: true });
  };
  return h("button", { disabled: true, title: "Select two to see what grew and shrank between them", onclick }, "Compare");
}
