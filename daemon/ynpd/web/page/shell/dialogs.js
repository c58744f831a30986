// Modal dialogs: a question before something is lost, and the list of keys.

import { h } from "../dom.js";

/**
 * @param {string} title
 * @param {import("../dom.js").Child[]} content
 * @param {HTMLButtonElement[]} buttons the first takes the focus
 * @returns {Promise<string>} the value of the button pressed, or "" for Escape
 */
function ask(title, content, buttons) {
  buttons[0].autofocus = true;
  const form = h("form", { method: "dialog", class: "actions" }, buttons);
  const dialog = h("dialog", { "aria-label": title }, h("h2", null, title), content, form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue);
    });
  });
}

/** @param {string} question @param {string} verb @param {...import("../dom.js").Child} details */
export async function confirmed(question, verb, ...details) {
  const buttons = [h("button", null, "Cancel"), h("button", { class: "danger", value: "yes" }, verb)];
  return (await ask(question, details, buttons)) === "yes";
}

/** @param {[title: string, keys: [keys: string, action: string][]][]} groups */
export function showKeys(groups) {
  const lists = groups
    .filter(([, keys]) => keys.length)
    .flatMap(([title, keys]) => [
      h("h3", null, title),
      ...keys.flatMap(([key, action]) => [h("span", null, h("kbd", null, key)), h("span", null, action)]),
    ]);
  return ask("Keyboard", [h("div", { class: "keys" }, lists)], [h("button", null, "Close")]);
}
