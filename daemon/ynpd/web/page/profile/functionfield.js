// The field that names the function whose callers or lines are shown.

import { h } from "../dom.js";
import { route } from "../route.js";

/** @param {string} whenEmpty what the view shows without a function */
export function functionField(whenEmpty) {
  const input = h("input", { type: "search", class: "function-field", placeholder: "A name, or a glob such as *.save", spellcheck: "false" });
  input.addEventListener("change", () => route.set({ function: input.value.trim() || null }));
  const reset = h("button", { type: "button", onclick: () => route.set({ function: null }) }, whenEmpty);
  /** @type {string | null | undefined} */
  let shown;
  return {
    controls: [h("label", null, h("span", { class: "muted" }, "Function"), input), reset],
    sync() {
      if (route.get("function") === shown) return;
      shown = route.get("function");
      input.value = shown ?? "";
      reset.disabled = !shown;
    },
  };
}
