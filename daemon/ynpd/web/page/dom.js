// Builds elements in a way that keeps text from a target as text.

/** @typedef {Node | string | number | null | undefined | false} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */

/**
 * An element. A function under `onNAME` is a listener; null and undefined leave an attribute out,
 * and so does false, except for `aria-*`, where it is a value.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | null} [attributes]
 * @param {...(Child | Child[])} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") element.addEventListener(name.slice(2).toLowerCase(), value);
    else if (value == null) continue;
    else if (typeof value !== "boolean" || name.startsWith("aria-")) element.setAttribute(name, String(value));
    else if (value) element.setAttribute(name, "");
  }
  append(element, children);
  return element;
}

/**
 * Replaces an element's children.
 * @param {Element} element
 * @param {...(Child | Child[])} children
 */
export function fill(element, ...children) {
  element.replaceChildren();
  append(element, children);
}

/** @param {Element} element @param {(Child | Child[])[]} children */
function append(element, children) {
  for (const child of children) {
    if (Array.isArray(child)) append(element, child);
    else if (child != null && child !== false) element.append(typeof child === "number" ? String(child) : child);
  }
}

/**
 * Whether a key press is text entry or the browser's, and so no shortcut.
 * @param {KeyboardEvent} event
 */
export function isTyping(event) {
  const entry = "textarea, select, dialog[open] *, input:not([type=checkbox], [type=radio], [type=range])";
  return event.ctrlKey || event.metaKey || event.altKey || (event.target instanceof Element && event.target.matches(entry));
}
