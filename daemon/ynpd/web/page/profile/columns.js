// The columns of trees and grids, and the weight and columns of a profile by time.

import { h } from "../dom.js";
import { UNKNOWN, count, duration, percent } from "../format.js";
import { frameLabel, fullName } from "./frames.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} id its name in a URL
 * @property {string} title
 * @property {string} [hint]
 * @property {number} [width] in pixels; without it the column holds text and takes the room that is left
 * @property {boolean} [words] it holds text, though it has a width
 * @property {(row: Row) => number | string} value what it is sorted by
 * @property {(row: Row) => Node | string} cell
 * @property {(row: Row) => string} text
 */

/** @typedef {Called & {self_ns: number, self_samples: number}} Timed */

/** @type {import("./calltree.js").Weight<Timed>} */
export const TIME = {
  total: (row) => row.total_ns,
  self: (row) => row.self_ns,
  format: duration,
  note: (row) => (row.calls ? `Calls ${callsText(row)} · Average ${duration(average(row))}` : ""),
};

/** @type {Column<import("./frames.js").Frame>} */
export const FUNCTION = {
  id: "name",
  title: "Function",
  value: (row) => row.name.toLowerCase(),
  cell: (row) => frameLabel(row),
  text: (row) => fullName(row) + (row.opaque ? "*" : "") + (row.dropped ? " [dropped]" : ""),
};

/** @type {Column<{file: string}>} */
export const FILE = {
  id: "file",
  title: "File",
  value: (row) => row.file,
  text: (row) => row.file,
  cell: (row) => h("span", { class: "path clip muted", title: row.file }, h("bdi", null, row.file)),
};

export const LINE = numberColumn({ id: "line", title: "Line", width: 60 }, (/** @type {{line: number}} */ row) => row.line, (line) => (line > 0 ? String(line) : UNKNOWN));

/**
 * @template Row
 * @param {{id: string, title: string, width?: number}} head
 * @param {(row: Row) => string} text
 * @param {(row: Row) => string} [note] shown after it
 * @returns {Column<Row>}
 */
export function textColumn(head, text, note = () => "") {
  /** @param {Row} row */
  const cell = (row) => h("span", { class: "frame", title: text(row) }, h("span", { class: "frame-name" }, text(row)), " ", h("span", { class: "frame-note" }, note(row)));
  return { ...head, words: true, value: text, text, cell };
}

/**
 * @template Row
 * @param {{id: string, title: string, hint?: string, width?: number}} head
 * @param {(row: Row) => number | undefined} value undefined if it is not known, which sorts below any number
 * @param {(amount: number) => string} format
 * @returns {Column<Row>}
 */
export function numberColumn(head, value, format) {
  /** @param {Row} row */
  function text(row) {
    const amount = value(row);
    return amount === undefined ? UNKNOWN : format(amount);
  }
  const cell = (/** @type {Row} */ row) => h("span", { class: value(row) ? "" : "nothing" }, text(row));
  return { width: 72, ...head, value: (row) => value(row) ?? -Infinity, text, cell };
}

/**
 * A rise or fall, over a bar that the greatest among the rows fills.
 * @template Row
 * @param {{id: string, title: string, hint?: string, width?: number}} head
 * @param {(row: Row) => number} change
 * @param {(amount: number) => string} format
 * @param {Row[]} rows
 * @returns {Column<Row>}
 */
export function changeColumn(head, change, format, rows) {
  const greatest = rows.reduce((most, row) => Math.max(most, Math.abs(change(row))), 1);
  /** @param {Row} row */
  function cell(row) {
    const bar = h("span", { class: `share change ${change(row) > 0 ? "grew" : "shrank"}` }, format(change(row)));
    bar.style.backgroundSize = `${(100 * Math.abs(change(row))) / greatest}%`;
    return bar;
  }
  return { ...numberColumn(head, change, format), cell };
}

/** Room for any count up to this one, and for a short title. @param {number} most */
export function countWidth(most) {
  return Math.max(58, 18 + 8 * count(most).length);
}

/** Some columns then give way to the names. */
export function isNarrow() {
  return innerWidth < 1100;
}

/**
 * An amount with its share of the whole, over a bar.
 * @template Row
 * @param {{id: string, title: string, hint?: string, width?: number}} head
 * @param {(row: Row) => number} value
 * @param {(amount: number) => string} format
 * @param {number} whole
 * @returns {Column<Row>}
 */
export function shareColumn(head, value, format, whole) {
  return {
    width: format === count ? 54 + countWidth(whole) : 126,
    ...head,
    value,
    text: (row) => `${format(value(row))} (${percent(value(row), whole)})`,
    cell(row) {
      const amount = value(row);
      const share = h("span", { class: "share" }, percent(amount, whole));
      share.style.backgroundSize = `${whole ? (100 * amount) / whole : 0}%`;
      return h("span", { class: amount ? "amount" : "amount nothing" }, `${format(amount)} `, share);
    },
  };
}

/** @typedef {{calls?: number, total_ns: number, dropped?: boolean}} Called */

/** A call that was under way when tracing started has time, but no count and so no average. @param {Called} row */
function callsText({ calls, dropped }) {
  return calls ? `${count(calls)}${dropped ? "+" : ""}` : UNKNOWN;
}

/** @param {Called} row */
export function average({ calls, total_ns }) {
  return calls ? total_ns / calls : undefined;
}

/** Calls and their average time, if the data is traced. @param {import("../messages.js").Coverage | undefined} coverage @returns {Column<Called>[]} */
export function callColumns(coverage) {
  if (coverage?.data !== "RECORDING_TRACING") return [];
  const hint = "A call that was under way when tracing started is not counted";
  const calls = numberColumn({ id: "calls", title: "Calls", hint, width: countWidth(coverage.samples) }, (/** @type {Called} */ row) => row.calls ?? 0, count);
  return [
    { ...calls, text: callsText, cell: callsText },
    numberColumn({ id: "average", title: "Average", hint: "Total time for each call", width: 76 }, average, duration),
  ];
}

/** @param {number} whole nanoseconds */
export function timeColumns(whole) {
  const total = { id: "total", title: "Total", hint: "Time in the function and in all that it calls" };
  const self = { id: "self", title: "Self", hint: "Time in the function itself" };
  const samples = { id: "samples", title: "Samples", hint: "Samples in the function itself" };
  return {
    total: shareColumn(total, TIME.total, duration, whole),
    self: shareColumn(self, TIME.self, duration, whole),
    totalAmount: numberColumn(total, TIME.total, duration),
    selfAmount: numberColumn(self, TIME.self, duration),
    samples: numberColumn(samples, (/** @type {Timed} */ row) => row.self_samples, count),
  };
}
