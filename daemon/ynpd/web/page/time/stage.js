// Runs a time view: draws it at once on every change, and lends it the keys of its viewport.

import { isTyping } from "../dom.js";
import { onThemeChange } from "../theme.js";

/**
 * @param {object} view
 * @param {HTMLElement} view.plot drawn again when its size changes
 * @param {import("./viewport.js").Viewport} view.viewport
 * @param {() => void} view.draw
 * @param {() => void} view.clear drops the selection
 * @returns {() => void} ends it
 */
export function stage({ plot, viewport, draw, clear }) {
  /** @param {KeyboardEvent} event */
  const press = (event) => {
    if (event.defaultPrevented || isTyping(event) || document.querySelector(":popover-open")) return;
    if (event.key === "Escape") clear();
    else if (viewport.press(event.key)) event.preventDefault();
  };
  const resizes = new ResizeObserver(draw);
  const unsubscribe = onThemeChange(draw);
  resizes.observe(plot);
  document.addEventListener("keydown", press);
  return () => {
    resizes.disconnect();
    unsubscribe();
    document.removeEventListener("keydown", press);
  };
}
