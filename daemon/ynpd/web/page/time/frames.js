// A stack as a list of frames, innermost first, to read and to copy.

import { h } from "../dom.js";
import { location } from "../profile/frames.js";

/** @typedef {import("../messages.js").StackFrame} Frame */

/** @param {Frame[]} frames @param {{brief?: boolean}} [how] `brief` leaves out the folders, for a narrow pane */
export function frameList(frames, { brief = false } = {}) {
  if (!frames.length) return h("p", { class: "frames muted" }, "In no Python code");
  return h(
    "ol",
    { class: "frames" },
    frames.map((frame) =>
      h(
        "li",
        { class: frame.opaque ? "frame-opaque" : null, title: frame.opaque ? "Stands for filtered calls too" : null },
        h("bdi", null, frame.function),
        h("bdi", { class: "muted clip", title: location(frame) }, brief ? location(frame).split("/").at(-1) : location(frame)),
      ),
    ),
  );
}

/** @param {Frame[]} frames */
export function frameLines(frames) {
  return frames.map((frame) => `    ${frame.function}${frame.opaque ? "*" : ""}${frame.file && ` (${location(frame)})`}`);
}
