// The shape of a call tree that came as depth-first rows. Nothing here recurses: a stack can be 10,000 deep.

import { frameKey } from "./frames.js";

const HOT_SHARE = 0.25;

/** @typedef {import("./frames.js").Frame & {parent: number, depth: number}} TreeNode */

/**
 * What a tree is weighed by, such as time or bytes.
 * @template Row
 * @typedef {{total: (row: Row) => number, self: (row: Row) => number, format: (amount: number) => string}} Weight
 */

/** @template {TreeNode} Row */
export class CallTree {
  /** @type {Float64Array | undefined} */
  #ids;

  /** @param {Row[]} rows @param {Weight<Row>} weight @param {number} whole the weight of all roots */
  constructor(rows, weight, whole) {
    this.rows = rows;
    this.weight = weight;
    this.whole = whole;
    /** The index just past each row's last descendant. */
    this.end = Int32Array.from(rows, (_, index) => index + 1);
    for (let index = rows.length - 1; index >= 0; index--) {
      const { parent } = rows[index];
      if (parent >= 0) this.end[parent] = Math.max(this.end[parent], this.end[index]);
    }
  }

  /** @param {number} index */
  hasCallees(index) {
    return this.end[index] > index + 1;
  }

  /** From the heaviest root down, until the heaviest callee is small beside its caller's own work. */
  hotPath() {
    const { rows, weight } = this;
    const path = rows.length ? [0] : [];
    for (let at = 0; this.hasCallees(at) && weight.total(rows[at + 1]) >= HOT_SHARE * weight.self(rows[at]); at++) {
      path.push(at + 1);
    }
    return path;
  }

  /** The places where a function is called, heaviest first. @param {import("./frames.js").Frame} frame */
  callSites(frame) {
    const { rows, weight } = this;
    const key = frameKey(frame);
    const sites = [];
    for (let index = 0; index < rows.length; index++) {
      if (rows[index].name === frame.name && frameKey(rows[index]) === key) sites.push(index);
    }
    return sites.sort((a, b) => weight.total(rows[b]) - weight.total(rows[a]));
  }

  /** The weight of the stacks that have a matching frame, each counted once. @param {(row: Row) => boolean} matches */
  weightUnder(matches) {
    let sum = 0;
    for (let index = 0; index < this.rows.length; ) {
      const found = matches(this.rows[index]);
      if (found) sum += this.weight.total(this.rows[index]);
      index = found ? this.end[index] : index + 1;
    }
    return sum;
  }

  /** Hashes of each row's chain of functions, which outlast the row numbers when the data changes. */
  get ids() {
    return (this.#ids ??= chainHashes(this.rows));
  }

  /** A short name for the row, for a URL. @param {number} index */
  idOf(index) {
    return this.ids[index].toString(36);
  }

  /** @param {string | null} id @returns {number} -1 if this tree has no such row */
  indexOf(id) {
    return id ? this.ids.indexOf(parseInt(id, 36)) : -1;
  }
}

/** Two 32-bit hashes make 52 bits, since 32 would collide among 50,000 rows. @param {TreeNode[]} rows */
function chainHashes(rows) {
  const lows = new Int32Array(rows.length);
  const highs = new Int32Array(rows.length);
  return Float64Array.from(rows, (row, index) => {
    let [low, high] = row.parent < 0 ? [1, 2] : [lows[row.parent], highs[row.parent]];
    const key = frameKey(row);
    for (let at = 0; at < key.length; at++) {
      low = Math.imul(low ^ key.charCodeAt(at), 0x01000193);
      high = Math.imul(high ^ key.charCodeAt(at), 0x5bd1e995);
      high ^= high >>> 15;
    }
    lows[index] = low ^ (high >>> 7);
    highs[index] = high + low;
    return (high >>> 12) * 2 ** 32 + (low >>> 0);
  });
}
