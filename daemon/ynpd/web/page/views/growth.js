// What grew and shrank between an older heap and this one, by retainer and by class.

import { call } from "../api.js";
import { h } from "../dom.js";
import { bytes, count } from "../format.js";
import { CLASS, pathLabel, toClassPaths } from "../heap/names.js";
import { mountHeap } from "../heap/scaffold.js";
import { summaryLine } from "../heap/summary.js";
import { changeColumn, isNarrow, numberColumn, textColumn } from "../profile/columns.js";
import { Grid } from "../profile/grid.js";
import { oldSide, picker } from "../profile/oldside.js";
import { routeState } from "../profile/routed.js";
import { section, sideBySide } from "../profile/splitter.js";
import { route } from "../route.js";
import { empty } from "../states.js";

/** @typedef {import("../messages.js").HeapDiffRow} Row */

/** @type {import("../profile/columns.js").Column<Row>} */
const PATH = { ...textColumn({ id: "name", title: "Path" }, (/** @type {Row} */ row) => row.name), cell: (row) => pathLabel(row.name, "") };

/** @param {(amount: number) => string} format */
function signed(format) {
  return (/** @type {number} */ change) => `${change > 0 ? "+" : change < 0 ? "−" : ""}${format(Math.abs(change))}`;
}

/** @param {Grid<Row>} grid @param {Row[]} all @param {import("../profile/columns.js").Column<Row>} name */
function showChanges(grid, all, name) {
  /** @param {Row} row */
  const change = (row) => row.new_bytes - row.old_bytes;
  const rows = all.filter((row) => change(row) || row.new_count !== row.old_count);
  /** @param {"old" | "new"} side @param {string} title */
  const size = (side, title) => numberColumn({ id: side, title, width: 76 }, (/** @type {Row} */ row) => row[`${side}_bytes`], bytes);
  grid.show(rows, [
    changeColumn({ id: "change", title: "Change", width: 100 }, change, signed(bytes), rows),
    ...(isNarrow() ? [] : [size("old", "Old"), size("new", "New")]),
    numberColumn({ id: "objects", title: "Objects", width: 96 }, (/** @type {Row} */ row) => row.new_count - row.old_count, signed(count)),
    name,
  ]);
}

/** @type {import("./index.js").View} */
export default {
  keys: [["Enter", "Show what holds the selected class's instances"]],
  mount(element, context) {
    const { place, source } = context;
    const old = picker(context, { heaps: true });
    const shared = { empty: "Nothing has changed.", onSort: (/** @type {string} */ sort) => routeState.set({ sort }) };
    /** @type {Grid<Row>} */
    const retainers = new Grid({ ...shared, label: "Retainers" });
    /** @type {Grid<Row>} */
    const classes = new Grid({ ...shared, label: "Classes", onOpen: (row) => row.new_count && route.set(toClassPaths(row)) });
    const shownRows = h("span", { class: "muted" });
    const grids = [retainers, classes];
    return mountHeap(element, {
      element: sideBySide(section("By retainer", "all that a path keeps alive", retainers.element), section("By class", "the instances themselves", classes.element), 58),
      controls: [...old.controls, h("span", { class: "spacer" }), shownRows],
      keys: ["old", "old_place"],
      async fetch(signal) {
        shownRows.textContent = "";
        const old_source = oldSide(place).source;
        return old_source ? call(place, "GetHeapDiff", { old_source, new_source: source }, { signal }) : undefined;
      },
      show(reply) {
        if (!reply) return { notice: empty("Choose what to compare with", "Pick an older memory snapshot above. This one is the new side.") };
        showChanges(retainers, reply.retainers, PATH);
        if (reply.total_retainers > reply.retainers.length) shownRows.textContent = `${count(reply.retainers.length)} of ${count(reply.total_retainers)} retainers`;
        showChanges(classes, reply.classes, CLASS);
        return { status: [summaryLine(reply.old_heap, "Old"), summaryLine(reply.new_heap, "New")] };
      },
      sync() {
        old.sync();
        for (const grid of grids) grid.sortBy(route.get("sort") ?? "");
      },
      destroy: () => grids.forEach((grid) => grid.destroy()),
    });
  },
};
