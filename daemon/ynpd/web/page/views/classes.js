// A heap's objects by class.

import { call } from "../api.js";
import { h } from "../dom.js";
import { bytes, count } from "../format.js";
import { CLASS, selectionLine, toClassPaths } from "../heap/names.js";
import { mountHeap } from "../heap/scaffold.js";
import { summaryLine } from "../heap/summary.js";
import { countWidth, numberColumn, shareColumn } from "../profile/columns.js";
import { Grid } from "../profile/grid.js";
import { routeLink, routeState } from "../profile/routed.js";
import { Search } from "../profile/search.js";
import { route } from "../route.js";

/** @typedef {import("../messages.js").ClassRow} ClassRow */

/** @param {import("../messages.js").HeapSummary | undefined} heap @returns {import("../profile/columns.js").Column<ClassRow>[]} */
function columns(heap) {
  const whole = heap?.heap_bytes ?? 0;
  return [
    shareColumn({ id: "retained", title: "Retained", hint: "The instances, and all that only they keep alive", width: 138 }, (/** @type {ClassRow} */ row) => row.retained_bytes, bytes, whole),
    shareColumn({ id: "shallow", title: "Shallow", hint: "The instances themselves", width: 138 }, (/** @type {ClassRow} */ row) => row.shallow_bytes, bytes, whole),
    numberColumn({ id: "count", title: "Count", width: countWidth(heap?.objects ?? 0) }, (/** @type {ClassRow} */ row) => row.count, count),
    CLASS,
  ];
}

/** @type {import("./index.js").View} */
export default {
  keys: [["Enter", "Show what holds the selected class's instances"]],
  mount(element, { place, source }) {
    const selection = selectionLine("Select a class to see what holds its instances.");
    /** @type {Grid<ClassRow>} */
    const grid = new Grid({
      label: "Classes",
      onSort: (sort) => routeState.set({ sort }),
      onSelect: (row) => selection.show(h("span", { class: "clip" }, CLASS.cell(row)), [routeLink("Paths to its instances", toClassPaths(row))]),
      onOpen: (row) => route.set(toClassPaths(row)),
    });
    let classes = 0;
    const search = new Search(routeState, (matches) => `${count(grid.filter(matches))} of ${count(classes)} classes`, () => grid.choose(0), "Search classes");
    return mountHeap(element, {
      element: h("div", { class: "profile-part" }, grid.element, selection.element),
      controls: [h("span", { class: "muted" }, "What is on the heap, by class"), search.element],
      keys: [],
      fetch: (signal) => call(place, "GetClasses", { source }, { signal }),
      show({ rows, heap }) {
        classes = rows.length;
        grid.show(rows, columns(heap));
        search.run();
        return { status: [summaryLine(heap)] };
      },
      sync() {
        grid.sortBy(route.get("sort") ?? "-retained");
        search.sync();
      },
      destroy: () => grid.destroy(),
    });
  },
};
