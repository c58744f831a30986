// Says in words what a reply is based on, and what it leaves out.

import { h } from "../dom.js";
import { clockTime, count, counted, dateTime, duration, percent } from "../format.js";
import { DROPPED } from "./frames.js";

/** @typedef {import("../messages.js").Coverage} Coverage */

/** The one loss that does not count what was lost. */
export const GAPS = "gaps with no hook on a thread";

/** @type {Record<string, string>} */
const CLOCKS = { CLOCK_WALL: "wall time", CLOCK_CPU: "CPU time", CLOCK_GIL: "GIL time" };
/** What the agent's recordings have in place of samples. @type {Record<string, string | undefined>} */
const NOUNS = { RECORDING_TRACING: "call", RECORDING_ALLOC: "recorded allocation", RECORDING_EXCEPTIONS: "exception", RECORDING_PROBES: "event" };

/** @param {Coverage} coverage */
export function dataText({ data, other_data }) {
  return [data, ...other_data].map((name) => name.replace("RECORDING_", "").toLowerCase()).join(" and ");
}

/** @param {Map<string, number> | undefined} reasons */
export function total(reasons) {
  return [...(reasons?.values() ?? [])].reduce((sum, n) => sum + n, 0);
}

/** @param {Coverage | undefined} coverage */
export function lostTicks(coverage) {
  return total(coverage?.health?.lost_ticks);
}

/** @param {Coverage | undefined} coverage */
function coverageText(coverage) {
  if (coverage?.start_time === undefined || coverage.end_time === undefined) return "Nothing was recorded in this range";
  const { start_time: start, end_time: end } = coverage;
  const digits = end - start < 10_000 ? 1 : 0;
  const sameDay = new Date(start).toDateString() === new Date(end).toDateString();
  const from = dateTime(start).replace(clockTime(start), clockTime(start, digits));
  return [
    `${from} to ${sameDay ? clockTime(end, digits) : dateTime(end)}`,
    dataText(coverage),
    counted(coverage.samples, NOUNS[coverage.data] ?? "sample"),
    CLOCKS[coverage.clock] && `${duration(coverage.total_ns)} of ${CLOCKS[coverage.clock]}`,
  ].filter(Boolean).join(" · ");
}

/** @param {Coverage | undefined} coverage */
function idleText(coverage) {
  if (!coverage?.idle_samples) return "";
  const { idle_samples: idle, samples } = coverage;
  return `${counted(idle, "idle sample")} hidden (${percent(idle, idle + samples)})`;
}

/** @param {Coverage | undefined} coverage */
export function failedHosts(coverage) {
  const names = coverage?.failed_hosts.map(({ name }) => name) ?? [];
  return names.length ? `Missing or incomplete: ${names.length > 3 ? counted(names.length, "host") : names.join(", ")}` : "";
}

/** @param {string} reason @param {number} n */
export function lossText(reason, n) {
  return reason === GAPS ? `an unknown number, in ${counted(n, "gap")} with no hook on a thread` : `${count(n)} ${reason.replaceAll("_", " ")}`;
}

/**
 * @param {{coverage?: Coverage, rows?: object[], total_rows?: number, kept?: string}} reply `kept` says which rows a limit leaves
 * @param {string} [title]
 */
export function coverageLine({ coverage, rows = [], total_rows = 0, kept = "largest" }, title) {
  const reasons = [...(coverage?.health?.lost_ticks ?? [])].filter(([, ticks]) => ticks);
  const lost = lostTicks(coverage);
  const why = reasons.map(([reason, ticks]) => `${reason}: ${count(ticks)}`).join("\n");
  const notKept = [...(coverage?.lost ?? [])].filter(([, n]) => n).map(([reason, n]) => lossText(reason, n));
  const dropped = coverage?.data === "RECORDING_TRACING" && rows.some((row) => "dropped" in row && row.dropped);
  return h(
    "div",
    { class: "coverage" },
    title && h("b", null, title),
    h("span", null, coverageText(coverage)),
    coverage?.data === "RECORDING_TRACING" && coverage.clock === "CLOCK_WALL" && h("span", null, "Waits are included"),
    idleText(coverage) && h("span", null, idleText(coverage)),
    lost > 0 && h("span", { class: "warning", title: why }, `${counted(lost, "tick")} lost in the whole recording`),
    failedHosts(coverage) && h("span", { class: "warning", title: coverage?.failed_hosts.slice(0, 20).map(({ name, problem }) => `${name}: ${problem}`).join("\n") }, failedHosts(coverage)),
    notKept.length > 0 && h("span", { class: "warning" }, `Not kept, in the whole recording: ${notKept.join(", ")}`),
    dropped && h("span", { class: "warning", title: DROPPED }, "Short, hot functions were dropped, and have more calls than shown. Full tracing drops none"),
    total_rows > rows.length && h("span", { class: "warning" }, `Only the ${count(rows.length)} ${kept} of ${count(total_rows)} rows`),
  );
}
