// The search box of a view, with a note of what it found.

import { h } from "../dom.js";
import { matcher } from "./frames.js";

export class Search {
  #input = h("input", { type: "search", spellcheck: "false" });
  #note = h("span", { class: "muted", role: "status" });
  element = h("span", { class: "search" }, this.#note, this.#input);
  #state;
  #apply;

  /**
   * @param {import("./state.js").State} state
   * @param {(matches: ReturnType<typeof matcher>) => string} apply returns what it found, in words
   * @param {() => void} onEnter
   */
  constructor(state, apply, onEnter, label = "Search functions") {
    this.#input.placeholder = this.#input.ariaLabel = label;
    this.#state = state;
    this.#apply = apply;
    this.#input.addEventListener("input", () => {
      state.set({ search: this.#input.value || null });
      this.run();
    });
    this.#input.addEventListener("keydown", ({ key }) => key === "Enter" && onEnter());
  }

  /** Follows the state, if that has changed. */
  sync() {
    if (this.#input.value !== (this.#state.get("search") ?? "")) this.run();
  }

  run() {
    const text = this.#state.get("search") ?? "";
    if (this.#input.value !== text) this.#input.value = text;
    const matches = matcher(text);
    const found = this.#apply(matches);
    this.#note.textContent = matches ? found : "";
  }
}
