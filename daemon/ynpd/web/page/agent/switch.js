// A row of buttons, of which the one that the route names is pressed.

import { fill, h } from "../dom.js";
import { route } from "../route.js";

/** @typedef {[value: string | null, text: string, hint?: string][]} Options null is for a route without the key */

export class Switch {
  /** @type {Options} */
  #options = [];
  #key;
  #resets;

  /** @param {string} key @param {string} label @param {Options} options @param {import("../route.js").Changes} [resets] made with each choice */
  constructor(key, label, options, resets = {}) {
    this.#key = key;
    this.#resets = resets;
    this.element = h("span", { class: "segmented", role: "group", "aria-label": label });
    this.offer(options);
  }

  /** @param {Options} options */
  offer(options) {
    // Buttons that stay keep the focus.
    if (String(options.map(([value]) => [value])) !== String(this.#options.map(([value]) => [value])) || !this.#options.length) {
      fill(this.element, options.map(([value]) => h("button", { type: "button", onclick: () => route.set({ ...this.#resets, [this.#key]: value }) })));
    }
    this.#options = options;
    this.sync();
  }

  sync() {
    this.element.querySelectorAll("button").forEach((button, index) => {
      const [value, text, hint = ""] = this.#options[index];
      if (button.textContent !== text) button.textContent = text;
      button.title = hint;
      button.ariaPressed = String(route.get(this.#key) === value);
    });
  }
}
