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
  /** Rows repeat their names, modules and files. @type {Map<string, number>} */
  #textHashes = new Map();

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
    for (const at of chain.reverse()) {
      const { parent, name, module, file, line, opaque } = this.rows[at];
      let hash = extended(parent < 0 ? 1 : hashes[parent], 2 * line + Number(opaque));
      hash = extended(hash, this.#textHash(name));
      hash = extended(hash, this.#textHash(module));
      hashes[at] = extended(hash, this.#textHash(file));
    }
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

  /** @param {string} text */
  #textHash(text) {
    let hash = this.#textHashes.get(text);
    if (hash !== undefined) return hash;
    hash = 1;
    for (let at = 0; at < text.length; at++) hash = extended(hash, text.charCodeAt(at));
    this.#textHashes.set(text, hash);
    return hash;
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

/** Two 32-bit hashes make 52 bits, since 32 would collide among 50,000 rows. @param {number} hash @param {number} value of up to 52 bits */
function extended(hash, value) {
  const low = Math.imul(hash ^ value, 0x01000193);
  let high = Math.imul((hash / 2 ** 32) ^ Math.imul(value / 2 ** 32, 0x01000193) ^ low, 0x5bd1e995);
  high ^= high >>> 15;
  return (high >>> 12) * 2 ** 32 + ((low ^ (high << 20) ^ (low >>> 13)) >>> 0);
}
