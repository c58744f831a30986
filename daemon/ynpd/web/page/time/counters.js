// The charts that telemetry is shown in.

import { bytes, count } from "../format.js";

/** @typedef {import("../messages.js").TelemetryValues} Values */
/** @typedef {import("./charts.js").Point & {mean?: Values, peak?: Values}} Reading */

/** @param {number} value */
function amount(value) {
  return value >= 100 ? count(value) : String(Number(value.toPrecision(value < 1 ? 2 : 3)));
}

/** @param {Record<string, keyof Values>} fields by the name in the legend */
function series(fields) {
  return Object.entries(fields).map(([name, field]) => ({
    name,
    mean: (/** @type {Reading} */ reading) => reading.mean?.[field],
    peak: (/** @type {Reading} */ reading) => reading.peak?.[field],
  }));
}

/** @param {number} value */
export const rate = (value) => `${amount(value)}/s`;
/** @param {number} value */
const flow = (value) => `${bytes(value)}/s`;

/** @type {import("./charts.js").Chart<Reading>[]} */
export const COUNTERS = [
  {
    title: "CPU, of one core",
    format: (cores) => `${amount(Math.round(1000 * cores) / 10)}%`,
    series: series({ total: "cpu_cores", user: "user_cores", system: "system_cores" }),
  },
  { title: "Memory", format: bytes, binary: true, series: series({ resident: "rss_bytes" }) },
  { title: "GIL, in threads", format: amount, series: series({ holding: "gil_holders", waiting: "gil_waiters" }) },
  {
    title: "Garbage collections",
    format: rate,
    series: series({ young: "young_collections_per_second", middle: "middle_collections_per_second", full: "full_collections_per_second" }),
  },
  { title: "Threads and files", format: amount, series: series({ threads: "threads", "open files": "open_files" }) },
  { title: "I/O calls", format: flow, binary: true, series: series({ read: "read_bytes_per_second", written: "write_bytes_per_second" }) },
  { title: "Disk", format: flow, binary: true, series: series({ read: "disk_read_bytes_per_second", written: "disk_write_bytes_per_second" }) },
  { title: "Context switches", format: rate, series: series({ all: "context_switches_per_second" }) },
  { title: "Page faults", format: rate, series: series({ minor: "minor_faults_per_second", major: "major_faults_per_second" }) },
];
