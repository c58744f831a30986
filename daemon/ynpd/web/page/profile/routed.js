// Ties the components to the route: their state, and the links between the views of one function.

import { h } from "../dom.js";
import { route } from "../route.js";
import { frameGlob, isGroup } from "./frames.js";

/** @type {import("./state.js").State} */
export const routeState = {
  get: route.get,
  set: (changes, { step = false } = {}) => route.set(changes, { replace: !step }),
};

/** The address is made when it is used, since the route changes under a link. @param {string} text @param {import("../route.js").Changes} changes */
export function routeLink(text, changes) {
  const link = h("a", { href: route.href(changes) }, text);
  link.addEventListener("pointerdown", () => (link.href = route.href(changes)));
  link.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    route.set(changes);
  });
  return link;
}

/** @type {import("./details.js").Links} */
export function functionLinks(frame) {
  if (isGroup(frame)) return [];
  const chosen = { function: frameGlob(frame), sort: null };
  return [routeLink("Callers", { ...chosen, view: "callers" }), routeLink("Lines", { ...chosen, view: "lines" })];
}
