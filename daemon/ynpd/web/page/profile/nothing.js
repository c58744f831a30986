// Says why a selection has no samples, and what would bring some.

import { h } from "../dom.js";
import { counted } from "../format.js";
import { route } from "../route.js";
import { empty } from "../states.js";

/**
 * For one of the agent's recordings.
 * @param {import("./coverage.js").Coverage | undefined} coverage @param {string} recording as `ynp start` names it @param {string} title
 */
export function notRecorded(coverage, recording, title) {
  if (coverage?.start_time !== undefined) return empty(title, "The recording has none in this selection.");
  const how = `Start it under “Trace and more” in a session, or with \`ynp start SESSION ${recording}\`. That loads the agent into the process.`;
  return empty(title, route.get("from") || route.get("to") ? "This recording did not run in the selected range." : "This recording holds nothing here.", how);
}

/** @param {import("./coverage.js").Coverage | undefined} coverage */
export function noSamples(coverage) {
  if (route.get("data") === "tracing") return notRecorded(coverage, "tracing", "No traced calls");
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
