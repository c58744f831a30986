// Fills the components with a profile by time.

import { CallTree } from "./calltree.js";
import { FUNCTION, TIME, timeColumns } from "./columns.js";

/** @typedef {import("../messages.js").TreeRow} TreeRow */
/** @typedef {import("../messages.js").GridRow} GridRow */
/** @typedef {{tree: import("../messages.js").GetTreeResponse, grid: import("../messages.js").GetGridResponse}} Profile */

/** The most rows that a view asks for. The daemon keeps the largest. */
export const MOST_ROWS = 200_000;

/** @param {Profile["tree"]} tree @returns {CallTree<TreeRow>} */
export function timeTree(tree) {
  return new CallTree(timedRows(tree.rows), TIME, tree.coverage?.total_ns ?? 0);
}

/** The daemon also sends rows that have time only on another clock, such as `<between samples>`. @param {TreeRow[]} rows */
function timedRows(rows) {
  const moved = new Int32Array(rows.length);
  /** @type {TreeRow[]} */
  const kept = [];
  rows.forEach((row, index) => {
    if (!row.total_ns) return;
    const parent = moved[row.parent] ?? -1;
    moved[index] = kept.push(parent === row.parent ? row : { ...row, parent }) - 1;
  });
  return kept;
}

/** @param {import("./linked.js").TreeAndGrid<TreeRow, GridRow>} linked @param {Profile} profile */
export function showProfile(linked, { tree, grid }) {
  // A live session grows between the two replies, so each has a whole of its own.
  const [ofTree, ofGrid] = [tree, grid].map(({ coverage }) => timeColumns(coverage?.total_ns ?? 0));
  linked.show(timeTree(tree), [ofTree.total, ofTree.selfAmount], grid.rows.filter(TIME.total), [FUNCTION, ofGrid.self, ofGrid.total]);
}
