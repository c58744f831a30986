// The line beneath a view that says where the selected function is, and leads to its other views.

import { h } from "../dom.js";
import { frameLabel, location } from "./frames.js";

/** @typedef {(frame: import("./frames.js").Frame) => Node[]} Links */

export class Details {
  element = h("div", { class: "details" });
  #hint;
  #links;

  /** @param {string} hint shown while nothing is selected @param {Links} [links] */
  constructor(hint, links = () => []) {
    this.#hint = hint;
    this.#links = links;
    this.show(undefined);
  }

  /** @param {import("./frames.js").Frame | undefined} frame @param {string} [note] */
  show(frame, note = "") {
    if (!frame) return this.element.replaceChildren(h("span", { class: "clip" }, this.#hint));
    const more = h("span", { class: "details-more" }, h("span", {}, note), ...this.#links(frame));
    this.element.replaceChildren(frameLabel(frame, location(frame)), more);
  }
}
