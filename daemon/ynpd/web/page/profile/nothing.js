// Says why a selection has no samples, and what would bring some.

import { h } from "../dom.js";
import { counted } from "../format.js";
import { route } from "../route.js";
import { empty } from "../states.js";

/** @param {import("./coverage.js").Coverage | undefined} coverage */
export function noSamples(coverage) {
  if (coverage?.idle_samples) {
    return empty(
      "Only idle waits",
      `The ${counted(coverage.idle_samples, "sample")} here found threads waiting for a lock, I/O or a timer.`,
      h("button", { type: "button", onclick: () => route.set({ idle: "1" }) }, "Show idle waits"),
    );
  }
  const narrowed = ["from", "to", "thread", "clock", "data"].some((key) => route.get(key));
  return empty("No samples", narrowed ? "Widen the range, or choose another thread, clock or data." : "Start sampling, or give the recorder a moment.");
}
