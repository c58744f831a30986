// The call tree beside the grid of functions.

import { preferTracing } from "../agent/held.js";
import { coverageLine } from "../profile/coverage.js";
import { TreeAndGrid } from "../profile/linked.js";
import { noSamples } from "../profile/nothing.js";
import { fetchProfile } from "../profile/panel.js";
import { functionLinks, routeState } from "../profile/routed.js";
import { mountContent } from "../profile/scaffold.js";
import { showProfile } from "../profile/timed.js";
import { grouping } from "../profile/toolbar.js";

/** @type {import("./index.js").View} */
export default {
  keys: [
    ["↑ ↓", "Select a row"],
    ["← →", "Close or open a row of the tree"],
    ["*", "Open a whole branch"],
    ["Enter", "In the grid, go to the function's next call site"],
  ],
  mount(element, context) {
    /** @type {TreeAndGrid<import("../messages.js").TreeRow, import("../messages.js").GridRow>} */
    const linked = new TreeAndGrid(routeState, functionLinks);
    return mountContent(element, context, {
      element: linked.element,
      controls: linked.controls,
      groups: true,
      fetch: async (selector, signal) => fetchProfile(context, { selector: await preferTracing(selector, [context], signal), grouping: grouping() }, signal),
      show(profile) {
        const { tree } = profile;
        showProfile(linked, profile);
        return { status: [coverageLine(tree)], notice: !tree.coverage?.total_ns && noSamples(tree.coverage) };
      },
      sync: () => linked.sync(),
      destroy: () => linked.destroy(),
    });
  },
};
