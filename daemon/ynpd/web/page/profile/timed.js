// Fills the components with a profile by time.

import { CallTree, weighty } from "./calltree.js";
import { FUNCTION, TIME, callColumns, isNarrow, timeColumns } from "./columns.js";

/** @typedef {import("../messages.js").TreeRow} TreeRow */
/** @typedef {import("../messages.js").GridRow} GridRow */
/** @typedef {{tree: import("../messages.js").GetTreeResponse, grid: import("../messages.js").GetGridResponse}} Profile */

/** The most rows that a view asks for. The daemon keeps the largest. */
export const MOST_ROWS = 200_000;

/** @param {Profile["tree"]} tree @returns {CallTree<TreeRow>} */
export function timeTree(tree) {
  return new CallTree(weighty(tree.rows, TIME), TIME, tree.coverage?.total_ns ?? 0);
}

/** @param {import("./linked.js").TreeAndGrid<TreeRow, GridRow>} linked @param {Profile} profile */
export function showProfile(linked, { tree, grid }) {
  // A live session grows between the two replies, so each has a whole of its own.
  const [ofTree, ofGrid] = [tree, grid].map(({ coverage }) => timeColumns(coverage?.total_ns ?? 0));
  const calls = callColumns(tree.coverage);
  const gridColumns = [FUNCTION, ofGrid.self, ...(!calls.length ? [ofGrid.total] : isNarrow() ? [] : [ofGrid.totalAmount]), ...calls];
  linked.show(timeTree(tree), [ofTree.total, ofTree.selfAmount, ...calls.slice(0, 1)], grid.rows.filter((row) => row.total_ns || row.calls), gridColumns);
}
