// The weights and columns of allocations and of exceptions, for the profile's components.

import { h } from "../dom.js";
import { bytes, count, counted } from "../format.js";
import { CallTree, weighty } from "../profile/calltree.js";
import { FUNCTION, countWidth, numberColumn, shareColumn } from "../profile/columns.js";

/** @typedef {import("../messages.js").AllocationRow} AllocationRow */
/** @typedef {import("../messages.js").GetAllocationsResponse} Allocations */
/** @typedef {import("../messages.js").ExceptionTreeRow} ExceptionTreeRow */

const MEASURES = /** @type {const} */ ({
  bytes: { title: "Allocated", hint: "Bytes allocated in the range", format: bytes },
  live_bytes: { title: "Live", hint: "Bytes not freed by the end of the range", format: bytes },
  count: { title: "Count", hint: "Allocations in the range", format: count },
});

/** @param {Allocations} reply */
function measureOf({ coverage }) {
  return coverage?.measure === "MEASURE_LIVE_BYTES" ? "live_bytes" : coverage?.measure === "MEASURE_COUNT" ? "count" : "bytes";
}

/** @param {Allocations} reply @returns {import("../profile/calltree.js").Weight<AllocationRow> & {whole: number}} */
export function allocationWeight(reply) {
  const measure = measureOf(reply);
  return {
    total: (row) => row[`total_${measure}`] ?? 0,
    self: (row) => row[measure] ?? 0,
    format: MEASURES[measure].format,
    whole: reply[measure] ?? 0,
  };
}

/** @param {Allocations} reply a tree */
export function allocationTree(reply) {
  const weight = allocationWeight(reply);
  return new CallTree(weighty(reply.rows, weight), weight, weight.whole);
}

/** `self` and `total` are of the reply's measure, and `others` the function's own of the other two. @param {Allocations} reply */
export function allocationColumns(reply) {
  const { total, self, format, whole } = allocationWeight(reply);
  const chosen = measureOf(reply);
  const { title, hint } = MEASURES[chosen];
  const own = { id: "self", title: "Self", hint: `${hint}, by the function itself` };
  const others = /** @type {const} */ (["bytes", "live_bytes", "count"]).filter((measure) => measure !== chosen).map((measure) => {
    const { format: formatOther, ...head } = MEASURES[measure];
    return numberColumn({ id: measure, ...head, width: measure === "count" ? countWidth(reply.count) : 82 }, (/** @type {AllocationRow} */ row) => row[measure], formatOther);
  });
  return {
    total: shareColumn({ id: "total", title: "Total", hint: `${hint}, with all that the function calls` }, total, format, whole),
    self: shareColumn({ ...own, title }, self, format, whole),
    selfAmount: numberColumn({ ...own, width: chosen === "count" ? countWidth(whole) : 76 }, self, format),
    others,
    seen: numberColumn({ id: "recorded", title: "Seen", hint: "The recorded allocations that the row is worked out from" }, (/** @type {AllocationRow} */ row) => row.recorded, count),
  };
}

/** @param {import("../profile/linked.js").TreeAndGrid<AllocationRow, AllocationRow>} linked @param {Allocations} tree @param {Allocations} grid */
export function showAllocations(linked, tree, grid) {
  const [ofTree, ofGrid] = [tree, grid].map(allocationColumns);
  linked.show(allocationTree(tree), [ofTree.total, ofTree.selfAmount], grid.rows.filter(allocationWeight(grid).total), [FUNCTION, ofGrid.self, ...ofGrid.others]);
}

/** The sums, and how far they can be trusted. @param {Allocations} reply */
export function allocationSums(reply) {
  const live = reply.live_bytes === undefined ? "only counted, so what is live is not known" : `${bytes(reply.live_bytes)} live`;
  return h(
    "div",
    { class: "coverage" },
    h("b", null, `${bytes(reply.bytes)} in ${counted(reply.count, "allocation")}, ${live}`),
    reply.estimated && h("span", { class: "warning" }, "Estimates, scaled up from the allocations that were recorded"),
    reply.untracked_bytes > 0 && h("span", { class: "warning" }, `${bytes(reply.untracked_bytes)} from before the last start are not counted as live`),
  );
}

/** @param {import("../messages.js").GetExceptionsResponse} reply */
export function exceptionTree({ tree, coverage }) {
  /** @type {import("../profile/calltree.js").Weight<ExceptionTreeRow>} */
  const weight = { total: (row) => row.total_count, self: (row) => row.count, format: count };
  return new CallTree(tree, weight, coverage?.samples ?? 0);
}
