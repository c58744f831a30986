// Who calls a function, and whom it calls.

import { preferTracing } from "../agent/held.js";
import { call } from "../api.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { FUNCTION, callColumns, timeColumns } from "../profile/columns.js";
import { coverageLine } from "../profile/coverage.js";
import { Details } from "../profile/details.js";
import { frameGlob } from "../profile/frames.js";
import { functionField } from "../profile/functionfield.js";
import { Grid } from "../profile/grid.js";
import { noSamples } from "../profile/nothing.js";
import { functionLinks, routeState } from "../profile/routed.js";
import { mountContent } from "../profile/scaffold.js";
import { section, sideBySide } from "../profile/splitter.js";
import { route } from "../route.js";

/** @typedef {import("../messages.js").GridRow} GridRow */

const MOST_CHOSEN_IN_SIGHT = 5;

/** @type {import("./index.js").View} */
export default {
  keys: [["Enter", "Go to the selected caller or callee"]],
  mount(element, context) {
    const { place, source } = context;
    const field = functionField("Hottest function");
    const details = new Details("A double click or Enter goes to a caller or callee, and Back returns.", functionLinks);
    /** @param {string} label @param {string} [empty] @returns {Grid<GridRow>} */
    const grid = (label, empty) =>
      new Grid({
        label,
        empty,
        onSort: (sort) => routeState.set({ sort }),
        onSelect(row) {
          for (const each of grids) each.select(row);
          details.show(row);
        },
        onOpen: (row) => route.set({ function: frameGlob(row) }),
      });
    const grids = [grid("Function"), grid("Callers", "Nothing calls it: it is a root."), grid("Callees", "It was not seen calling anything.")];
    const [chosen, callers, callees] = grids;
    const several = h("span", { class: "muted" });
    chosen.element.classList.add("chosen-functions");
    const sides = sideBySide(
      section("Callers", "the function's time when each called it", callers.element),
      section("Callees", "the time of each when the function called it", callees.element),
      50,
    );
    return mountContent(element, context, {
      element: h("div", { class: "profile-part" }, chosen.element, sides, details.element),
      controls: [...field.controls, several],
      keys: ["function"],
      async fetch(chosen, signal) {
        const selector = await preferTracing(chosen, [context], signal);
        return call(place, "GetCallers", { source, selector, function: route.get("function") ?? "" }, { signal });
      },
      show(reply) {
        const { total, self } = timeColumns(reply.coverage?.total_ns ?? 0);
        const calls = callColumns(reply.coverage);
        chosen.element.style.setProperty("--rows", String(Math.min(reply.rows.length, MOST_CHOSEN_IN_SIGHT)));
        chosen.show(reply.rows, [total, self, ...calls, FUNCTION]);
        // A caller's row holds the chosen function's times, which a bare "Self" would pass off as the caller's.
        const [totalFrom, selfFrom] = [total, self].map((column) => ({ ...column, title: `Callee's ${column.id}`, hint: `${column.title} time of the function above, when called from here` }));
        callers.show(reply.callers, [totalFrom, selfFrom, ...calls, { ...FUNCTION, title: "Caller" }]);
        callees.show(reply.callees, [total, self, ...calls, { ...FUNCTION, title: "Callee" }]);
        several.textContent = reply.rows.length > 1 ? `${counted(reply.rows.length, "function")} match, and count as one` : "";
        details.show(undefined);
        return { status: [coverageLine(reply)], notice: !reply.rows.length && noSamples(reply.coverage) };
      },
      sync() {
        field.sync();
        for (const each of grids) each.sortBy(route.get("sort") ?? "-total");
      },
      destroy: () => grids.forEach((each) => each.destroy()),
    });
  },
};
