// The columns of trees and grids, and the weight and columns of a profile by time.

import { h } from "../dom.js";
import { count, duration, percent } from "../format.js";
import { frameLabel, fullName } from "./frames.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} id its name in a URL
 * @property {string} title
 * @property {string} [hint]
 * @property {number} [width] in pixels; without it the column holds text and takes the room that is left
 * @property {(row: Row) => number | string} value what it is sorted by
 * @property {(row: Row) => Node | string} cell
 * @property {(row: Row) => string} text
 */

/** @typedef {{total_ns: number, self_ns: number, self_samples: number}} Timed */

/** @type {import("./calltree.js").Weight<Timed>} */
export const TIME = { total: (row) => row.total_ns, self: (row) => row.self_ns, format: duration };

/** @type {Column<import("./frames.js").Frame>} */
export const FUNCTION = {
  id: "name",
  title: "Function",
  value: (row) => row.name.toLowerCase(),
  cell: (row) => frameLabel(row),
  text: (row) => fullName(row) + (row.opaque ? "*" : ""),
};

/**
 * @template Row
 * @param {{id: string, title: string, hint?: string, width?: number}} head
 * @param {(row: Row) => number} value
 * @param {(amount: number) => string} format
 * @returns {Column<Row>}
 */
export function numberColumn(head, value, format) {
  /** @param {Row} row */
  const text = (row) => format(value(row));
  const cell = (/** @type {Row} */ row) => h("span", { class: value(row) ? "" : "nothing" }, text(row));
  return { width: 72, ...head, value, text, cell };
}

/**
 * An amount with its share of the whole, over a bar.
 * @template Row
 * @param {{id: string, title: string, hint?: string}} head
 * @param {(row: Row) => number} value
 * @param {(amount: number) => string} format
 * @param {number} whole
 * @returns {Column<Row>}
 */
export function shareColumn(head, value, format, whole) {
  return {
    ...head,
    width: 126,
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

/** @param {number} whole nanoseconds */
export function timeColumns(whole) {
  const total = { id: "total", title: "Total", hint: "Time in the function and in all that it calls" };
  const self = { id: "self", title: "Self", hint: "Time in the function itself" };
  const samples = { id: "samples", title: "Samples", hint: "Samples in the function itself" };
  return {
    total: shareColumn(total, TIME.total, duration, whole),
    self: shareColumn(self, TIME.self, duration, whole),
    selfAmount: numberColumn(self, TIME.self, duration),
    samples: numberColumn(samples, (/** @type {Timed} */ row) => row.self_samples, count),
  };
}
