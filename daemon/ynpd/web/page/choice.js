// A menu for one key of the route.

import { fill, h } from "./dom.js";
import { route } from "./route.js";

/** @typedef {[value: string, text: string][]} Options */

export class Choice {
  /** @type {HTMLSelectElement} */
  #select = h("select", { onchange: () => route.set({ [this.#key]: this.#select.value || null }) });
  #key;
  #shown = "";

  /** @param {string} key @param {string} title @param {Options} options the first is for a route without the key */
  constructor(key, title, options) {
    this.#key = key;
    this.options = options;
    this.#select.setAttribute("aria-label", title);
    this.element = h("label", { class: "choice" }, h("span", { class: "muted" }, title), this.#select);
  }

  sync() {
    const value = route.get(this.#key) ?? "";
    const options = this.options.some(([known]) => known === value) ? this.options : [...this.options, [value, value]];
    // Filling an open menu again would close it.
    if (JSON.stringify(options) !== this.#shown) fill(this.#select, options.map(([value, text]) => h("option", { value }, text)));
    this.#shown = JSON.stringify(options);
    this.#select.value = value;
  }
}
