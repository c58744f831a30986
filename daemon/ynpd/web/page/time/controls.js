// Inputs whose value is a key of the route.

import { h } from "../dom.js";
import { route } from "../route.js";

const TYPING_MS = 250;

/** @param {string} key @param {string} label @param {boolean} usual it is not in the URL @param {string} [title] */
export function routeSwitch(key, label, usual, title) {
  const on = () => (route.get(key) === (usual ? "0" : "1") ? !usual : usual);
  /** @type {HTMLInputElement} */
  const box = h("input", { type: "checkbox", onchange: () => route.set({ [key]: box.checked === usual ? null : Number(!usual) }) });
  return { element: h("label", { title }, box, label), on, update: () => void (box.checked = on()) };
}

/** @param {string} key @param {string} label */
export function routeSearch(key, label) {
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let typing;
  const commit = () => {
    typing = undefined;
    if (element.isConnected) route.set({ [key]: element.value || null }, { replace: route.get(key) !== null });
  };
  const oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(commit, TYPING_MS);
  };
  const element = h("input", { type: "search", class: "time-search", placeholder: label, "aria-label": label, spellcheck: "false", oninput });
  const update = () => {
    if (typing === undefined) element.value = route.get(key) ?? "";
  };
  return { element, text: () => route.get(key)?.trim() ?? "", update };
}
