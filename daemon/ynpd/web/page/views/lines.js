// Time by line of source, for every function or for one.

import { call } from "../api.js";
import { FILE, FUNCTION, LINE, timeColumns } from "../profile/columns.js";
import { coverageLine } from "../profile/coverage.js";
import { SearchedGrid } from "../profile/flat.js";
import { frameGlob } from "../profile/frames.js";
import { functionField } from "../profile/functionfield.js";
import { noSamples } from "../profile/nothing.js";
import { functionLinks, routeState } from "../profile/routed.js";
import { mountContent } from "../profile/scaffold.js";
import { MOST_ROWS } from "../profile/timed.js";
import { route } from "../route.js";

/** @typedef {import("../messages.js").GridRow} GridRow */

/** @type {import("./index.js").View} */
export default {
  keys: [["Enter", "Show only the lines of the selected function"]],
  mount(element, context) {
    const { place, source } = context;
    const field = functionField("All functions");
    /** @type {SearchedGrid<GridRow>} */
    const grid = new SearchedGrid(routeState, {
      label: "Lines",
      hint: "A double click or Enter shows the lines of one function in order.",
      links: functionLinks,
      onOpen: (row) => route.set({ function: frameGlob(row), sort: null }),
    });
    return mountContent(element, context, {
      element: grid.element,
      controls: [...field.controls, grid.search.element],
      keys: ["function"],
      fetch: (selector, signal) => call(place, "GetLines", { source, selector, function: route.get("function") ?? "", limit: MOST_ROWS }, { signal }),
      show(reply) {
        const { self, total, samples } = timeColumns(reply.coverage?.total_ns ?? 0);
        // The daemon puts the lines of chosen functions in order.
        grid.show(reply.rows, [self, total, samples, LINE, FUNCTION, FILE], route.get("function") ? "" : "-self");
        return { status: [coverageLine(reply)], notice: !reply.rows.length && noSamples(reply.coverage) };
      },
      sync() {
        field.sync();
        grid.sync();
      },
      destroy: () => grid.destroy(),
    });
  },
};
