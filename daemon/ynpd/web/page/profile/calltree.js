// The shape of a call tree that came as depth-first rows. Nothing here recurses: a stack can be 10,000 deep.

import { frameKey } from "./frames.js";

const HOT_SHARE = 0.25;

/** @typedef {import("./frames.js").Frame & {parent: number, depth: number}} TreeNode */

/**
 * What a tree is weighed by, such as time or bytes.
 * @template Row
 * @typedef {{total: (row: Row) => number, self: (row: Row) => number, format: (amount: number) => string, note?: (row: Row) => string}} Weight
 */

/** @template {TreeNode} Row */
export class CallTree {
  /** Zero until it is needed. */
  #hashes;

  /** @param {Row[]} rows @param {Weight<Row>} weight @param {number} whole the weight of all roots */
  constructor(rows, weight, whole) {
    this.rows = rows;
    this.weight = weight;
    this.whole = whole;
    this.#hashes = new Float64Array(rows.length);
    /** The index just past each row's last descendant. */
    this.end = new Int32Array(rows.length);
    for (let index = rows.length - 1; index >= 0; index--) {
      this.end[index] ||= index + 1;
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

  /** A hash of the row's chain of functions, which outlasts its number when the data changes. @param {number} index */
  hashOf(index) {
    const hashes = this.#hashes;
    const chain = [];
    for (let at = index; at >= 0 && !hashes[at]; at = this.rows[at].parent) chain.push(at);
    for (const at of chain.reverse()) hashes[at] = extended(hashes[this.rows[at].parent] ?? 1, frameKey(this.rows[at]));
    return hashes[index];
  }

  /** A short name for the row, for a URL. @param {number} index */
  idOf(index) {
    return `${this.rows[index].depth}-${this.hashOf(index).toString(36)}`;
  }

  /** @param {string | null} id @returns {number} -1 if this tree has no such row */
  indexOf(id) {
    if (!id) return -1;
    const [depth, hash] = id.split("-").map((part, place) => parseInt(part, place ? 36 : 10));
    return this.rows.findIndex((row, index) => row.depth === depth && this.hashOf(index) === hash);
  }
}

/**
 * The daemon also sends rows that weigh something only by another clock or measure, such as `<between samples>`.
 * @template {TreeNode} Row
 * @param {Row[]} rows @param {Weight<Row>} weight
 */
export function weighty(rows, weight) {
  const moved = new Int32Array(rows.length);
  /** @type {Row[]} */
  const kept = [];
  rows.forEach((row, index) => {
    if (!weight.total(row)) return;
    const parent = moved[row.parent] ?? -1;
    moved[index] = kept.push(parent === row.parent ? row : { ...row, parent }) - 1;
  });
  return kept;
}

/** Two 32-bit hashes make 52 bits, since 32 would collide among 50,000 rows. @param {number} hash @param {string} key */
function extended(hash, key) {
  let low = hash | 0;
  let high = (hash / 2 ** 32) | 0;
  for (let at = 0; at < key.length; at++) {
    low = Math.imul(low ^ key.charCodeAt(at), 0x01000193);
    high = Math.imul(high ^ low, 0x5bd1e995);
    high ^= high >>> 15;
  }
  return (high >>> 12) * 2 ** 32 + ((low ^ (high << 20)) >>> 0);
}
