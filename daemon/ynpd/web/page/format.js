// Numbers, times and enum names as people read them. What is unknown shows as a dash, never as zero.

export const UNKNOWN = "–";

const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** Three significant digits. @param {number} n */
function short(n) {
  return n.toFixed(n >= 99.95 ? 0 : n >= 9.995 ? 1 : 2);
}

/** @param {number} n */
function two(n) {
  return String(n).padStart(2, "0");
}

/** @param {number | null | undefined} ns @returns {string} */
export function duration(ns) {
  if (ns == null) return UNKNOWN;
  if (ns < 0) return `−${duration(-ns)}`;
  if (ns === 0) return "0";
  if (ns < 999.5) return `${Math.round(ns)} ns`;
  if (ns < 999.5e3) return `${short(ns / 1e3)} µs`;
  if (ns < 999.5e6) return `${short(ns / 1e6)} ms`;
  if (ns < 59.95e9) return `${short(ns / 1e9)} s`;
  const seconds = Math.round(ns / 1e9);
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ${two(seconds % 60)}s`;
  const minutes = Math.round(seconds / 60);
  return `${Math.floor(minutes / 60)}h ${two(minutes % 60)}m`;
}

/** @param {number | null | undefined} n @returns {string} */
export function bytes(n) {
  if (n == null) return UNKNOWN;
  if (n < 0) return `−${bytes(-n)}`;
  if (n < 1024) return `${Math.round(n)} B`;
  const power = Math.min(4, Math.floor(Math.log2(n) / 10));
  return `${short(n / 1024 ** power)} ${"KMGT"[power - 1]}iB`;
}

/** @param {number} part @param {number} whole */
export function percent(part, whole) {
  if (!whole) return UNKNOWN;
  const share = (100 * part) / whole;
  return share > 0 && share < 0.05 ? "<0.1%" : `${share.toFixed(1)}%`;
}

/** @param {number | null | undefined} n */
export function count(n) {
  return n == null ? UNKNOWN : grouped.format(n);
}

/** "1 sample", "2,000 samples". @param {number} n @param {string} one @param {string} [many] */
export function counted(n, one, many = `${one}s`) {
  return `${count(n)} ${n === 1 ? one : many}`;
}

/**
 * The time of day in the browser's zone.
 * @param {number | null | undefined} ms since the epoch
 * @param {number} [digits] of the second's fraction, up to 3
 */
export function clockTime(ms, digits = 0) {
  if (ms == null) return UNKNOWN;
  const time = new Date(ms);
  const fraction = digits ? `.${String(time.getMilliseconds()).padStart(3, "0").slice(0, digits)}` : "";
  return `${two(time.getHours())}:${two(time.getMinutes())}:${two(time.getSeconds())}${fraction}`;
}

/** As clockTime, with the date unless that is today. @param {number | null | undefined} ms */
export function dateTime(ms) {
  if (ms == null) return UNKNOWN;
  const time = new Date(ms);
  if (time.toDateString() === new Date().toDateString()) return clockTime(ms);
  return `${time.getFullYear()}-${two(time.getMonth() + 1)}-${two(time.getDate())} ${clockTime(ms)}`;
}

/** @type {Record<string, string>} */
const STATE_NAMES = { UNSPECIFIED: "unknown", GIL_WAIT: "GIL wait", IO: "I/O" };

/** "THREAD_STATE_GIL_WAIT" is "GIL wait". @param {string} state */
export function stateName(state) {
  const name = state.replace("THREAD_STATE_", "");
  return STATE_NAMES[name] ?? name.toLowerCase();
}

/** "THREAD_STATE_GIL_WAIT" is "--gil-wait". @param {string} state */
export function stateToken(state) {
  const name = state.replace("THREAD_STATE_", "");
  return name === "UNSPECIFIED" ? "--border" : `--${name.toLowerCase().replace("_", "-")}`;
}
