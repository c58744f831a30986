// The flame graph.

import { preferTracing } from "../agent/held.js";
import { call } from "../api.js";
import { coverageLine } from "../profile/coverage.js";
import { FlameGraph } from "../profile/flame.js";
import { noSamples } from "../profile/nothing.js";
import { functionLinks, routeState } from "../profile/routed.js";
import { mountContent } from "../profile/scaffold.js";
import { MOST_ROWS, timeTree } from "../profile/timed.js";
import { grouping } from "../profile/toolbar.js";

/** @type {import("./index.js").View} */
export default {
  keys: [
    ["↑ ↓ ← →", "Select a frame"],
    ["Enter", "Zoom to the frame; in the search box, go to the next match"],
    ["Esc", "Zoom out to the whole"],
    ["+ -", "Zoom in or out"],
    ["Shift+← Shift+→", "Pan"],
  ],
  mount(element, context) {
    const { place, source } = context;
    /** @type {FlameGraph<import("../messages.js").TreeRow>} */
    const flame = new FlameGraph(routeState, functionLinks);
    return mountContent(element, context, {
      element: flame.element,
      controls: flame.controls,
      groups: true,
      async fetch(chosen, signal) {
        const selector = await preferTracing(chosen, [context], signal);
        return call(place, "GetTree", { source, selector, grouping: grouping(), limit: MOST_ROWS }, { signal });
      },
      show(tree) {
        flame.show(timeTree(tree));
        return { status: [coverageLine(tree)], notice: !tree.coverage?.total_ns && noSamples(tree.coverage) };
      },
      sync: () => flame.sync(),
      destroy: () => flame.destroy(),
    });
  },
};
