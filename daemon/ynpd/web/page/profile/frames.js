// How a function is named, told apart, searched for and labelled in every view.

import { h } from "../dom.js";

/** @typedef {{name: string, module: string, file: string, line: number, kind: string, opaque: boolean, dropped?: boolean}} Frame */

export const OPAQUE = "Opaque: it includes the filtered calls below it";
export const DROPPED = "Dropped: tracing gave it up as short and hot. Its later calls are not counted, and their time is its callers'";

/** @param {{name: string, module: string}} frame */
export function fullName(frame) {
  return frame.module ? `${frame.module}.${frame.name}` : frame.name;
}

/** @param {{file: string, line: number}} frame */
export function location(frame) {
  return frame.file && frame.line > 0 ? `${frame.file}:${frame.line}` : frame.file;
}

/** Equal for the rows of one function, in a tree and in a grid. @param {Frame} frame */
export function frameKey(frame) {
  return `${frame.name}\0${frame.module}\0${frame.file}\0${frame.line}\0${frame.opaque}`;
}

/** The glob that names this function in a request. @param {{name: string, module: string}} frame */
export function frameGlob(frame) {
  return fullName(frame).replace(/[*?[]/g, "[$&]");
}

/** Thread, process and host roots exist only in a grouped tree. @param {Frame} frame */
export function isGroup(frame) {
  return ["FRAME_KIND_THREAD", "FRAME_KIND_PROCESS", "FRAME_KIND_HOST"].includes(frame.kind);
}

/**
 * @param {string} search part of `MODULE.NAME`, in any letter case
 * @returns {((frame: {name: string, module: string}) => boolean) | null} null if there is nothing to search for
 */
export function matcher(search) {
  const wanted = search.trim().toLowerCase();
  return wanted ? (frame) => fullName(frame).toLowerCase().includes(wanted) : null;
}

/** @param {Frame} frame @param {string} [note] shown after the name */
export function frameLabel(frame, note = frame.module) {
  const title = [fullName(frame), location(frame), frame.opaque ? OPAQUE : "", frame.dropped ? DROPPED : ""];
  const code = frame.kind === "FRAME_KIND_PYTHON";
  return h(
    "span",
    { class: "frame", title: title.filter(Boolean).join("\n") },
    frame.opaque && h("span", { class: "opaque-corner", role: "img", "aria-label": "opaque" }),
    frame.dropped && h("span", { class: "dropped-mark" }, "dropped"),
    h("span", { class: code ? "frame-name" : frame.kind === "FRAME_KIND_EXCEPTION" ? "frame-name frame-exception" : "frame-name frame-special" }, frame.name),
    " ",
    h("span", { class: "frame-note" }, note),
  );
}
