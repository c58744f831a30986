// What grew and shrank between an older source and this one.

import { preferTracing } from "../agent/held.js";
import { call, overview } from "../api.js";
import { fill, h } from "../dom.js";
import { UNKNOWN, count, dateTime, duration } from "../format.js";
import { FUNCTION, average, isNarrow, numberColumn } from "../profile/columns.js";
import { coverageLine } from "../profile/coverage.js";
import { SearchedGrid } from "../profile/flat.js";
import { frameGlob } from "../profile/frames.js";
import { functionLinks, routeState } from "../profile/routed.js";
import { mountContent } from "../profile/scaffold.js";
import { MOST_ROWS } from "../profile/timed.js";
import { route } from "../route.js";
import { empty, explain } from "../states.js";

/** @typedef {import("../messages.js").DiffRow} DiffRow */
/** @typedef {{place: string, source: string, name: string}} Candidate */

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
  const greatest = reply.rows.reduce((most, row) => Math.max(most, Math.abs(change(row))), 1);
  /** @param {DiffRow} row */
  function cell(row) {
    const bar = h("span", { class: `share change ${change(row) > 0 ? "grew" : "shrank"}` }, signed(change(row)));
    bar.style.backgroundSize = `${(100 * Math.abs(change(row))) / greatest}%`;
    return bar;
  }
  /** @param {"old" | "new"} side @param {string} title */
  function rate(side, title) {
    const seconds = reply[`${side}_elapsed_ns`] / 1e9;
    return numberColumn({ id: `${side}_${part}`, title, width: 92 }, (/** @type {DiffRow} */ row) => seconds && row[`${side}_${part}_ns`] / seconds, perSecond);
  }
  const title = part === "self" ? "Self change" : "Total change";
  return [
    { ...numberColumn({ id: `${part}_change`, title, hint: MEANING, width: 112 }, change, signed), cell },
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
    ...sides.map(([side, title]) => numberColumn({ id: `${side}_calls`, title: `${title} calls`, hint: "Of the whole side", width: 96 }, (/** @type {DiffRow} */ row) => row[`${side}_calls`] ?? 0, count)),
    ...sides.map(([side, title]) => numberColumn({ id: `${side}_average`, title: `${title} average`, width: 96 }, (/** @type {DiffRow} */ row) => mean(row, side), (ns) => (ns ? duration(ns) : UNKNOWN))),
  ];
}

/** @returns {Promise<[group: string, Candidate[]][]>} */
async function candidates() {
  // Files can be compared while the daemon is out of reach, which the header reports.
  const [{ files }, { snapshots }, { sessions }] = await Promise.all([
    overview(),
    call("daemon", "ListSnapshots", {}).catch(() => ({ snapshots: [] })),
    call("daemon", "ListSessions", {}).catch(() => ({ sessions: [] })),
  ]);
  const readable = snapshots.filter(({ status }) => status !== "SNAPSHOT_STATUS_FAILED").reverse();
  return [
    ["Files", files.map(({ name, source }) => ({ place: "files", source, name }))],
    ["Snapshots", readable.map(({ id, name, create_time }) => ({ place: "daemon", source: id, name: `${name} (${dateTime(create_time)})` }))],
    ["Sessions", sessions.map(({ id, app_name, pid }) => ({ place: "daemon", source: id, name: `${app_name} (PID ${pid})` }))],
  ];
}

/** @param {string} place that of the new side */
function oldSide(place) {
  return { place: route.get("old_place") ?? place, source: route.get("old") };
}

/** @param {import("./index.js").Context} context */
function picker({ place, source }) {
  const select = h("select", { class: "old-source", "aria-label": "Compare with" });
  const problem = h("span", { class: "failure" });
  const swap = h("button", { type: "button" }, "Swap old and new");
  select.addEventListener("change", () => {
    const { old = null, old_place = null } = select.selectedOptions[0].dataset;
    route.set({ old, old_place });
  });
  swap.addEventListener("click", () => route.set({ ...oldSide(place), old: source, old_place: place, from: null, to: null }));
  function sync() {
    const old = oldSide(place);
    select.selectedIndex = Math.max(0, [...select.options].findIndex(({ dataset }) => dataset.old === old.source && dataset.old_place === old.place));
    swap.disabled = !old.source;
  }
  /** @param {Candidate} each */
  const option = (each) => h("option", { "data-old": each.source, "data-old_place": each.place }, each.name, each.place === place && each.source === source && " (this one)");
  candidates().then(
    (groups) => {
      const offered = groups.filter(([, sources]) => sources.length);
      fill(select, h("option", null, "Choose the old side…"), offered.map(([label, sources]) => h("optgroup", { label }, sources.map(option))));
      sync();
    },
    (thrown) => (problem.textContent = explain(thrown).cause),
  );
  return { controls: [h("label", null, h("span", { class: "muted" }, "Compare with"), select), swap, problem], sync };
}

function nothingChosen() {
  return empty("Choose what to compare with", "Pick an older snapshot, session or file above. This source is the new side.", "To compare a range with the whole, select the range and pick this source itself.");
}

/** @type {import("./index.js").View} */
export default {
  id: "diff",
  title: "Diff",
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
        // A range is in this source's time, so the old side is always whole.
        const old_selector = { ...selector, start: undefined, end: undefined };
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
