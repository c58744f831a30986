// Finds out from the daemon's answers which of the agent's recordings a source holds.

import { call } from "../api.js";
import { explain } from "../states.js";

/** @typedef {import("../selector.js").Selector} Selector */

/** The daemon refuses to select data that a source does not hold. @param {Promise<unknown>} request with no other selector */
async function isHeld(request) {
  try {
    await request;
    return true;
  } catch (thrown) {
    if (!["WrongState", "InvalidArgument"].includes(explain(thrown).reason)) throw thrown;
    return false;
  }
}

/**
 * Tracing cannot leave out idle waits, so hiding them, as the page does at first, would hide tracing too.
 * This names tracing where it would otherwise answer for each of the sources.
 * @param {Selector} selector
 * @param {{place: "daemon" | "files", source: string}[]} sources
 * @param {AbortSignal} [signal]
 * @returns {Promise<Selector>}
 */
export async function preferTracing(selector, sources, signal) {
  if (selector.data || !selector.no_idle) return selector;
  for (const { place, source } of sources) {
    /** @param {Selector} part */
    const ask = (part) => call(place, "GetGrid", { source, selector: part, limit: 1 }, { signal });
    if (!(await isHeld(ask({ data: "RECORDING_TRACING" })))) return selector;
    if ((await ask({ ...selector, no_idle: false })).coverage?.data !== "RECORDING_TRACING") return selector;
  }
  return { ...selector, data: "RECORDING_TRACING", no_idle: false };
}
