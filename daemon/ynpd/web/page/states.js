// What stands in for data that is loading, absent, refused or out of reach.

import { fill, h } from "./dom.js";

/** @typedef {{message?: string, cause?: unknown, remedy?: string, lost?: boolean, reason?: string}} Failure */

const RETRY_MS = 1500;
// A reply that comes sooner than this needs no sign that it is on its way.
const PATIENCE_MS = 200;

/** A message with its `commands` set as code. @param {string} text */
export function prose(text) {
  return text.split(/`([^`]+)`/).map((part, i) => (i % 2 ? h("code", null, part) : part));
}

/** @param {string} kind @param {string} title @param {import("./dom.js").Child[]} details */
function panel(kind, title, details) {
  return h(
    "div",
    { class: `state state-${kind}`, role: kind === "error" ? "alert" : "status" },
    h("p", { class: "state-title" }, prose(title)),
    details.map((detail) => detail && h("p", null, typeof detail === "string" ? prose(detail) : detail)),
  );
}

export function loading() {
  return panel("loading", "Loading…", []);
}

/** @param {string} title @param {...import("./dom.js").Child} advice what to do about it */
export function empty(title, ...advice) {
  return panel("empty", title, advice);
}

/** An error's cause and remedy as sentences. @param {unknown} thrown */
export function explain(thrown) {
  const failure = /** @type {Failure} */ (thrown);
  const cause = typeof failure.cause === "string" ? failure.cause : (failure.message ?? String(thrown));
  return { cause, remedy: failure.remedy ?? "", lost: failure.lost === true, reason: failure.reason ?? "" };
}

/** @param {unknown} thrown @param {() => void} [retry] */
export function error(thrown, retry) {
  const { cause, remedy } = explain(thrown);
  return panel("error", cause, [remedy, retry && h("button", { onclick: retry }, "Try again")]);
}

/** @param {unknown} thrown */
export function lost(thrown) {
  const { cause, remedy } = explain(thrown);
  return panel("lost", "Connection lost", [cause, remedy, "This page keeps trying."]);
}

/** @type {WeakMap<Element, AbortController>} */
const pending = new WeakMap();

/** Drops the load that an element waits for. @param {Element} element */
export function cancel(element) {
  pending.get(element)?.abort();
  pending.delete(element);
  element.removeAttribute("aria-busy");
  element.querySelector(":scope > .state-cover")?.remove();
}

/**
 * Fetches, then renders. A later load on the same element drops this one. The element keeps its
 * children: a panel covers them while it is empty and loading, or after a failure. A lost connection
 * is tried again for as long as the element is in the page.
 * @template T
 * @param {HTMLElement} element
 * @param {(signal: AbortSignal) => Promise<T>} fetch
 * @param {(reply: T) => void} render
 * @param {{quiet?: boolean}} [how] `quiet` shows no sign of loading, for a refresh
 * @returns {Promise<void>} settled after the first try
 */
export async function load(element, fetch, render, { quiet = false } = {}) {
  pending.get(element)?.abort();
  const controller = new AbortController();
  const { signal } = controller;
  pending.set(element, controller);
  element.classList.add("loads");
  element.setAttribute("aria-busy", "true");

  /** @param {HTMLElement} state */
  const cover = (state) => {
    fill(element.querySelector(":scope > .state-cover") ?? element.appendChild(h("div", { class: "state-cover" })), state);
  };
  const slow = setTimeout(() => {
    if (quiet || signal.aborted) return;
    if (element.dataset.loaded) element.classList.add("slow");
    else cover(loading());
  }, PATIENCE_MS);

  let reply;
  try {
    reply = await fetch(signal);
  } catch (thrown) {
    if (signal.aborted) return;
    element.removeAttribute("aria-busy");
    if (explain(thrown).lost) {
      cover(lost(thrown));
      setTimeout(() => {
        if (!signal.aborted && element.isConnected) load(element, fetch, render, { quiet: true });
      }, RETRY_MS);
    } else cover(error(thrown, () => load(element, fetch, render)));
    return;
  } finally {
    clearTimeout(slow);
    if (pending.get(element) === controller || !pending.has(element)) element.classList.remove("slow");
  }
  if (signal.aborted) return;
  cancel(element);
  element.dataset.loaded = "true";
  render(reply);
}
