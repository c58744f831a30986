// Two panes side by side, with a bar between them that the pointer or the arrow keys move.

import { h } from "../dom.js";

const LEAST = 15;
const MOST = 85;
const STEP = 5;

/** @param {string} title @param {string} meaning @param {HTMLElement} table */
export function section(title, meaning, table) {
  return h("section", { class: "profile-part" }, h("h3", { class: "part-title clip" }, title, h("span", { class: "muted" }, meaning)), table);
}

/** @param {HTMLElement} left @param {HTMLElement} right @param {number} percent the left pane's width */
export function sideBySide(left, right, percent) {
  const bar = h("div", {
    class: "splitter",
    role: "separator",
    tabindex: "0",
    "aria-label": "Width of the left pane",
    "aria-orientation": "vertical",
    "aria-valuemin": String(LEAST),
    "aria-valuemax": String(MOST),
  });
  const element = h("div", { class: "side-by-side" }, left, bar, right);
  /** @param {number} wanted */
  function move(wanted) {
    percent = Math.max(LEAST, Math.min(MOST, wanted));
    element.style.setProperty("--left", `${percent}%`);
    bar.setAttribute("aria-valuenow", percent.toFixed());
  }
  bar.addEventListener("pointerdown", (event) => bar.setPointerCapture(event.pointerId));
  bar.addEventListener("pointermove", (event) => {
    const box = element.getBoundingClientRect();
    if (bar.hasPointerCapture(event.pointerId)) move((100 * (event.clientX - box.left)) / box.width);
  });
  bar.addEventListener("keydown", ({ key }) => {
    if (key === "ArrowLeft" || key === "ArrowRight") move(percent + (key === "ArrowLeft" ? -STEP : STEP));
  });
  move(percent);
  return element;
}
