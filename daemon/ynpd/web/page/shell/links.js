// Links between the page's states, which also open in a new tab.

import { h } from "../dom.js";
import { route } from "../route.js";

/** @param {MouseEvent} event */
export function isPlainClick(event) {
  return !(event.button || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);
}

/**
 * A link to a state that has only these keys.
 * @param {import("../route.js").Changes} state
 * @param {import("../dom.js").Attributes | null} attributes
 * @param {...import("../dom.js").Child} children
 */
export function link(state, attributes, ...children) {
  return h("a", { href: route.href(state, { reset: true }), ...attributes }, ...children);
}

/** Follows a click on any such link without loading the page again. @param {MouseEvent} event */
export function followLink(event) {
  const address = event.target instanceof Element && event.target.closest("a[href^='?']")?.getAttribute("href");
  if (!address || event.defaultPrevented || !isPlainClick(event)) return;
  event.preventDefault();
  route.go(address);
}
