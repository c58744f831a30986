// How a heap's classes and objects are named, and the links between their views.

import { h } from "../dom.js";
import { frameGlob } from "../profile/frames.js";
import { routeLink } from "../profile/routed.js";

/** @typedef {import("../messages.js").HeapNode} HeapNode */
/** @typedef {{name: string, module: string, estimated?: boolean}} Class */

const ESTIMATED = "A type written in C that is not decoded: its size and references are estimates";
const NO_SUBJECT = { class: null, object: null, node: null, sort: null, search: null };

/** @param {Class} row */
export function className({ name, module }) {
  return module && module !== "builtins" ? `${module}.${name}` : name;
}

/** @param {HeapNode} node @returns {Class} */
function classOf(node) {
  return { name: node.class_name, module: node.class_module, estimated: node.estimated };
}

/** Such as "dict", "module shop" or "thread MainThread". @param {HeapNode} node */
export function nodeName(node) {
  const kind = node.kind.replace("HEAP_NODE_KIND_", "").toLowerCase();
  if (node.class_name && kind !== "class") return `${className(classOf(node))} ${node.name}`.trim();
  return kind === "holder" || node.name.startsWith("<") ? node.name : `${kind} ${node.name}`;
}

/** @param {string} name @param {string} note @param {boolean} [estimated] */
export function label(name, note, estimated = false) {
  return h(
    "span",
    { class: "frame", title: [name, note, estimated && ESTIMATED].filter(Boolean).join("\n") },
    h("span", { class: "frame-name" }, name),
    " ",
    h("span", { class: "frame-note" }, note),
    estimated && h("span", { class: "estimated-mark" }, "estimated"),
  );
}

/** The last step names what leaks, so a long path gives way before it. @param {string} path @param {string} note @param {boolean} [estimated] */
export function pathLabel(path, note, estimated = false) {
  const last = Math.max(0, path.lastIndexOf(" -> "));
  const element = label(path, note, estimated);
  element.classList.add("path-label");
  element.firstElementChild?.replaceWith(h("span", { class: "frame-name path-start" }, path.slice(0, last)), h("span", { class: "frame-name path-end" }, path.slice(last)));
  return element;
}

/** @type {import("../profile/columns.js").Column<Class>} */
export const CLASS = {
  id: "name",
  title: "Class",
  value: (row) => row.name.toLowerCase(),
  text: className,
  cell: (row) => label(row.name, row.module === "builtins" ? "" : row.module, row.estimated),
};

/** @param {Class} row */
export function toClassPaths(row) {
  return { ...NO_SUBJECT, view: "paths", class: frameGlob(row) };
}

/** @param {HeapNode} node */
export function toDominated(node) {
  return { ...NO_SUBJECT, view: "dominators", node: node.id || null };
}

/** @param {HeapNode} node @returns {Node[]} */
export function pathLinks(node) {
  const paths = node.id ? [routeLink("Paths to it", { ...NO_SUBJECT, view: "paths", object: node.id })] : [];
  return node.class_name ? [...paths, routeLink("Paths to its class", toClassPaths(classOf(node)))] : paths;
}

/** The line beneath a view, about what is selected. @param {string} hint shown while nothing is */
export function selectionLine(hint) {
  const element = h("div", { class: "details" });
  /** @param {Node} [what] @param {Node[]} [links] */
  function show(what, links = []) {
    element.replaceChildren(what ?? h("span", { class: "clip" }, hint), h("span", { class: "details-more" }, links));
  }
  show();
  return { element, show };
}

/** @param {HeapNode} node */
export function identity(node) {
  return label(nodeName(node), `id ${node.id}${node.address ? `, at 0x${node.address.toString(16)}` : ""}`, node.estimated);
}
