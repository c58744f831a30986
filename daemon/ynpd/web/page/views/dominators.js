// Each object of a heap under the one that alone keeps it alive.

import { call } from "../api.js";
import { h } from "../dom.js";
import { DominatorTree } from "../heap/dominatortree.js";
import { identity, pathLinks, selectionLine, toDominated } from "../heap/names.js";
import { mountHeap } from "../heap/scaffold.js";
import { summaryLine } from "../heap/summary.js";
import { routeLink } from "../profile/routed.js";
import { route } from "../route.js";

const FIRST_ROWS = 40;

/** @type {import("./index.js").View} */
export default {
  keys: [
    ["↑ ↓", "Select a row"],
    ["← →", "Close or open a row, or fetch more rows"],
  ],
  mount(element, { place, source }) {
    const selection = selectionLine("Select an object to see the paths that lead to it.");
    const tree = new DominatorTree(
      async (node_id, limit) => (await call(place, "GetDominators", { source, node_id, limit, depth: 1 })).rows,
      (node) => selection.show(node && identity(node), node?.id ? [routeLink("Only this branch", toDominated(node)), ...pathLinks(node)] : []),
    );
    const whole = h("button", { type: "button", onclick: () => route.set({ node: null }) }, "Whole tree");
    return mountHeap(element, {
      element: h("div", { class: "profile-part" }, tree.element, selection.element),
      controls: [whole, h("span", { class: "muted" }, "Each object is under the one that alone keeps it alive")],
      keys: ["node"],
      fetch: (signal) => call(place, "GetDominators", { source, node_id: Number(route.get("node")), limit: FIRST_ROWS }, { signal }),
      show(reply) {
        tree.show(reply);
        return { status: [summaryLine(reply.heap)] };
      },
      sync: () => (whole.hidden = !route.get("node")),
      destroy: () => tree.destroy(),
    });
  },
};
