// A button with a panel that opens below it.

import { h } from "../dom.js";

/** @param {string} label @param {HTMLElement} panel */
export function dropdown(label, panel) {
  const button = h("button", { class: "dropdown" }, label);
  panel.popover = "auto";
  panel.classList.add("dropped");
  button.popoverTargetElement = panel;
  panel.addEventListener("beforetoggle", () => {
    const { right, bottom } = button.getBoundingClientRect();
    panel.style.inset = `${bottom + 4}px ${innerWidth - right}px auto auto`;
  });
  return h("span", null, button, panel);
}

/**
 * @param {string} label
 * @param {{title: string, note: string, choose: () => void}[]} choices
 */
export function menu(label, choices) {
  const items = choices.map(({ title, note, choose }, i) => {
    const onclick = () => {
      panel.hidePopover();
      choose();
    };
    return h("button", { class: "quiet", role: "menuitem", autofocus: i === 0, onclick }, title, h("span", { class: "muted" }, note));
  });
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    items.at((items.findIndex((item) => item === event.target) + step) % items.length)?.focus();
  };
  const panel = h("div", { role: "menu", "aria-label": label, onkeydown }, items);
  return dropdown(label, panel);
}
