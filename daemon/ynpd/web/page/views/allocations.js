// Where memory was allocated, and what of it is still live: as a tree and grid, a flame graph, or by line.

import { Switch } from "../agent/switch.js";
import { allocationColumns, allocationSums, allocationTree, allocationWeight, showAllocations } from "../agent/weighed.js";
import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { FILE, FUNCTION, LINE } from "../profile/columns.js";
import { coverageLine } from "../profile/coverage.js";
import { FlameGraph } from "../profile/flame.js";
import { SearchedGrid } from "../profile/flat.js";
import { TreeAndGrid } from "../profile/linked.js";
import { notRecorded } from "../profile/nothing.js";
import { routeState } from "../profile/routed.js";
import { mountContent } from "../profile/scaffold.js";
import { MOST_ROWS } from "../profile/timed.js";
import { grouping } from "../profile/toolbar.js";
import { route } from "../route.js";

/** @typedef {import("../messages.js").AllocationRow} Row */

/** @returns {"tree" | "flame" | "lines"} */
function shape() {
  const wanted = route.get("as");
  return wanted === "flame" || wanted === "lines" ? wanted : "tree";
}

/** @type {import("./index.js").View} */
export default {
  keys: [["↑ ↓ ← →", "As in the call tree and the flame graph"]],
  mount(element, context) {
    const { place, source } = context;
    const measure = new Switch("measure", "Measure", [
      [null, "Allocated", "Bytes allocated in the range"],
      ["live", "Live", "Bytes that are not yet freed. A leak is what keeps growing here"],
      ["count", "Count", "The number of allocations"],
    ], { sort: null });
    const shapes = new Switch("as", "Show as", [[null, "Tree"], ["flame", "Flame"], ["lines", "By line"]], { sort: null });
    /** @type {{tree: TreeAndGrid<Row, Row>, flame: FlameGraph<Row>, lines: SearchedGrid<Row>}} */
    const parts = {
      tree: new TreeAndGrid(routeState),
      flame: new FlameGraph(routeState),
      lines: new SearchedGrid(routeState, { label: "Lines", hint: "Each row is a line that allocated.", links: () => [], onOpen() {} }),
    };
    const controlsOf = { tree: parts.tree.controls, flame: parts.flame.controls, lines: [parts.lines.search.element] };
    const controls = h("span", { class: "contents" });
    const body = h("div", { class: "profile-part" });
    let shown = shape();
    return mountContent(element, context, {
      element: body,
      controls: [measure.element, shapes.element, controls],
      groups: true,
      keys: ["as"],
      whenMissing: () => notRecorded(undefined, "alloc", "No allocations"),
      async fetch(selector, signal) {
        const as = shape();
        /** @param {import("../messages.js").Breakdown} breakdown */
        const ask = (breakdown) => {
          const groups = breakdown === "BREAKDOWN_TREE" ? grouping() : undefined;
          return call(place, "GetAllocations", { source, selector, breakdown, grouping: groups, limit: MOST_ROWS }, { signal });
        };
        const [main, functions] = await Promise.all([ask(as === "lines" ? "BREAKDOWN_LINE" : "BREAKDOWN_TREE"), as === "tree" && ask("BREAKDOWN_FUNCTION")]);
        return { as, main, functions };
      },
      show({ as, main, functions }) {
        if (body.firstChild !== parts[as].element) {
          fill(body, parts[as].element);
          fill(controls, controlsOf[as]);
        }
        shown = as;
        const weight = allocationWeight(main);
        if (functions) showAllocations(parts.tree, main, functions);
        else if (as === "flame") parts.flame.show(allocationTree(main));
        else {
          const { self, others, seen } = allocationColumns(main);
          parts.lines.show(main.rows.filter(weight.self), [self, ...others, seen, LINE, FUNCTION, FILE], "-self");
        }
        const recorded = main.coverage?.start_time !== undefined;
        const none = main.coverage?.measure === "MEASURE_LIVE_BYTES" ? "No live allocations" : "No allocations";
        return { status: recorded ? [allocationSums(main), coverageLine(main)] : undefined, notice: !weight.whole && notRecorded(main.coverage, "alloc", none) };
      },
      sync() {
        for (const each of [measure, shapes, parts[shown]]) each.sync();
      },
      destroy: () => Object.values(parts).forEach((each) => each.destroy()),
    });
  },
};
