// The part of a source that the route selects, as a request's Selector.

import { filterSets, timePoint } from "./api.js";
import { route } from "./route.js";
import { routeTime } from "./time/span.js";

/** @typedef {import("./messages.js").Selector} Selector */

/** The value of `sets` that names none. Without the key, the sets that are switched on apply. */
export const NO_SETS = "none";

/** @type {Record<string, Selector["clock"]>} */
const CLOCKS = { wall: "CLOCK_WALL", cpu: "CLOCK_CPU", gil: "CLOCK_GIL" };
/** @type {Record<string, Selector["data"]>} */
const DATA = { tracing: "RECORDING_TRACING", sampling: "RECORDING_SAMPLING", recorder: "RECORDING_RECORDER" };
/** @type {Record<string, Selector["data"]>} */
const DATA_OF_VIEW = { allocations: "RECORDING_ALLOC", exceptions: "RECORDING_EXCEPTIONS", probes: "RECORDING_PROBES" };
/** @type {Record<string, Selector["measure"]>} */
const MEASURES = { live: "MEASURE_LIVE_BYTES", count: "MEASURE_COUNT" };

/** The recording that the present view is for, if it has its own. That has no clock and no idle waits. */
export function dataOfView() {
  return DATA_OF_VIEW[route.get("view") ?? ""];
}

/** They apply to every view. */
export function chosenHosts() {
  return route.getAll("host");
}

/** Its filters are only those that the route spells out; `withFilters` completes them. @returns {Selector} */
export function selector() {
  const [start, end] = [routeTime("from"), routeTime("to")].map((ms) => (ms === undefined ? ms : timePoint(ms)));
  const own = dataOfView();
  const data = own ?? DATA[route.get("data") ?? ""];
  return {
    clock: own ? undefined : CLOCKS[route.get("clock") ?? ""],
    data,
    measure: own === "RECORDING_ALLOC" ? MEASURES[route.get("measure") ?? ""] : undefined,
    start,
    end,
    hosts: chosenHosts(),
    threads: route.getAll("thread"),
    no_idle: !own && data !== "RECORDING_TRACING" && route.get("idle") !== "1",
    filters: rules(setsInRoute() ?? []),
    unfiltered: route.get("filter") === "off",
  };
}

/** The names of the sets in force. */
async function activeSets() {
  if (route.get("filter") === "off") return [];
  return setsInRoute() ?? (await filterSets()).sets.filter((set) => set.on && usable(set)).map(({ name }) => name);
}

/** @param {string} text */
export function splitPatterns(text) {
  return text.split(/[\s,]+/).filter(Boolean);
}

/** The filters in force, in words; empty if there are none. */
export async function filterSummary() {
  const mode = route.get("filter");
  const names = [...(await activeSets()).map((name) => `@${name}`), ...splitPatterns(route.get("patterns") ?? "")];
  return mode === "off" || !names.length ? "" : `${mode === "include" ? "only " : ""}${names.join(", ")}`;
}

/** Adds the filter sets that are switched on, unless the route names its own. @param {Selector} chosen */
export async function withFilters(chosen) {
  return { ...chosen, filters: chosen.unfiltered ? [] : rules(await activeSets()) };
}

/** The daemon refuses a rule without a pattern. @param {import("./api.js").FilterSet} set */
export function usable(set) {
  return set.built_in || set.patterns.length > 0;
}

export function setsInRoute() {
  const sets = route.get("sets");
  return sets === NO_SETS ? [] : sets?.split(",").filter(Boolean).map((name) => name.replace(/^@/, ""));
}

/** @param {string[]} sets */
function rules(sets) {
  const mode = route.get("filter");
  const patterns = [...sets.map((name) => `@${name}`), route.get("patterns")].filter(Boolean).join(",");
  return patterns && mode !== "off" ? [{ include: mode === "include", patterns }] : [];
}
