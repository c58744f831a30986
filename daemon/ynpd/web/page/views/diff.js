// What grew and shrank between an older source and this one.

import { preferTracing } from "../agent/held.js";
import { call } from "../api.js";
import { count, duration } from "../format.js";
import { FUNCTION, average, changeColumn, isNarrow, numberColumn } from "../profile/columns.js";
import { coverageLine } from "../profile/coverage.js";
import { SearchedGrid } from "../profile/flat.js";
import { frameGlob } from "../profile/frames.js";
import { oldSide, picker } from "../profile/oldside.js";
import { functionLinks, routeState } from "../profile/routed.js";
import { mountContent } from "../profile/scaffold.js";
import { MOST_ROWS } from "../profile/timed.js";
import { route } from "../route.js";
import { empty } from "../states.js";

/** @typedef {import("../messages.js").DiffRow} DiffRow */

const MEANING = "Times are for each recorded second, so that sides of any length compare. A change is a percentage of the old side's whole.";

/** @param {number} change */
function signed(change) {
  const size = Math.abs(change).toFixed(1);
  return `${size === "0.0" ? "" : change > 0 ? "+" : "−"}${size}%`;
}

/** @param {number} ns */
function perSecond(ns) {
  return ns ? `${duration(ns)}/s` : "0";
}

/** @param {"self" | "total"} part @param {import("../messages.js").GetDiffResponse} reply @returns {import("../profile/columns.js").Column<DiffRow>[]} */
function columns(part, reply) {
  /** @param {DiffRow} row */
  const change = (row) => row[`${part}_change_percent`];
  /** @param {"old" | "new"} side @param {string} title */
  function rate(side, title) {
    const seconds = reply[`${side}_elapsed_ns`] / 1e9;
    return numberColumn({ id: `${side}_${part}`, title, width: 92 }, (/** @type {DiffRow} */ row) => seconds && row[`${side}_${part}_ns`] / seconds, perSecond);
  }
  const title = part === "self" ? "Self change" : "Total change";
  return [
    changeColumn({ id: `${part}_change`, title, hint: MEANING, width: 112 }, change, signed, reply.rows),
    rate("old", `Old ${part}`),
    rate("new", `New ${part}`),
  ];
}

/** @param {import("../messages.js").GetDiffResponse} reply @returns {import("../profile/columns.js").Column<DiffRow>[]} */
function callColumns(reply) {
  const sides = /** @type {const} */ ([["old", "Old"], ["new", "New"]]).filter(([side]) => reply[`${side}_coverage`]?.data === "RECORDING_TRACING");
  /** @param {DiffRow} row @param {"old" | "new"} side */
  const mean = (row, side) => average({ calls: row[`${side}_calls`], total_ns: row[`${side}_total_ns`] });
  return [
    ...sides.map(([side, title]) => numberColumn({ id: `${side}_calls`, title: `${title} calls`, hint: "Of the whole side", width: 96 }, (/** @type {DiffRow} */ row) => row[`${side}_calls`], count)),
    ...sides.map(([side, title]) => numberColumn({ id: `${side}_average`, title: `${title} average`, width: 96 }, (/** @type {DiffRow} */ row) => mean(row, side), duration)),
  ];
}

function nothingChosen() {
  return empty("Choose what to compare with", "Pick an older snapshot, session or file above. This source is the new side.", "To compare a range with the whole, select the range and pick this source itself.");
}

/** @type {import("./index.js").View} */
export default {
  keys: [["Enter", "Show the callers of the selected function"]],
  mount(element, context) {
    const { place, source } = context;
    const old = picker(context);
    /** @type {SearchedGrid<DiffRow>} */
    const grid = new SearchedGrid(routeState, {
      label: "Changes",
      hint: MEANING,
      links: functionLinks,
      onOpen: (row) => route.set({ view: "callers", function: frameGlob(row), sort: null }),
    });
    return mountContent(element, context, {
      element: grid.element,
      controls: [...old.controls, grid.search.element],
      keys: ["old", "old_place"],
      async fetch(chosen, signal) {
        const other = oldSide(place);
        if (!other.source) return undefined;
        const selector = await preferTracing(chosen, [context, { place: other.place === "files" ? "files" : "daemon", source: other.source }], signal);
        // A range is in this source's time, so the old side is always whole. A host is compared with all of its own recording.
        const old_selector = { ...selector, start: undefined, end: undefined, hosts: other.source === source ? [] : selector.hosts };
        return call(place, "GetDiff", { old_source: other.source, old_selector, new_source: source, new_selector: selector, limit: MOST_ROWS }, { signal });
      },
      show(reply) {
        if (!reply) return { notice: nothingChosen() };
        const [self, total, calls] = [columns("self", reply), columns("total", reply), callColumns(reply)];
        const crowded = calls.length > 0 && isNarrow();
        grid.show(reply.rows, crowded ? [self[0], total[0], ...calls, FUNCTION] : [...self, ...total, ...calls, FUNCTION], "");
        return {
          status: [
            coverageLine({ coverage: reply.old_coverage }, `Old, ${duration(reply.old_elapsed_ns)}`),
            coverageLine({ ...reply, coverage: reply.new_coverage }, `New, ${duration(reply.new_elapsed_ns)}`),
          ],
        };
      },
      sync() {
        old.sync();
        grid.sync();
      },
      destroy: () => grid.destroy(),
    });
  },
};
