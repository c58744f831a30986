// What grew and shrank between an older source and this one.

import { call, overview } from "../api.js";
import { fill, h } from "../dom.js";
import { dateTime, duration } from "../format.js";
import { FUNCTION, numberColumn } from "../profile/columns.js";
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

const MEANING = "Change is in time for each recorded second, as a percentage of the old side's whole.";

/** @param {number} change */
function signed(change) {
  const size = Math.abs(change).toFixed(1);
  return `${size === "0.0" ? "" : change > 0 ? "+" : "−"}${size}%`;
}

/** @param {"self" | "total"} part @param {DiffRow[]} rows @returns {import("../profile/columns.js").Column<DiffRow>[]} */
function columns(part, rows) {
  /** @param {DiffRow} row */
  const change = (row) => row[`${part}_change_percent`];
  const greatest = rows.reduce((most, row) => Math.max(most, Math.abs(change(row))), 1);
  /** @param {DiffRow} row */
  function cell(row) {
    const bar = h("span", { class: `share change ${change(row) > 0 ? "grew" : "shrank"}` }, signed(change(row)));
    bar.style.setProperty("--share", `${(100 * Math.abs(change(row))) / greatest}%`);
    return bar;
  }
  const title = part === "self" ? "Self change" : "Total change";
  return [
    { ...numberColumn({ id: `${part}_change`, title, hint: MEANING, width: 112 }, change, signed), cell },
    numberColumn({ id: `old_${part}`, title: `Old ${part}`, width: 80 }, (row) => row[`old_${part}_ns`], duration),
    numberColumn({ id: `new_${part}`, title: `New ${part}`, width: 80 }, (row) => row[`new_${part}_ns`], duration),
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

/** @param {string} place */
function whyNoDiff(place) {
  if (!oldSide(place).source) {
    return empty("Choose what to compare with", "Pick an older snapshot, session or file above. This source is the new side.", "To compare a range with the whole, select the range and pick this source itself.");
  }
  return empty(
    "These two are in different places",
    "One is a file on this machine and the other is held by the daemon, which never reads your files.",
    h("span", null, "Save the daemon's side with ", h("code", null, "ynp export SOURCE -o FILE.ynp"), ", then open both with ", h("code", null, "ynp ui OLD.ynp NEW.ynp"), "."),
  );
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
      async fetch(selector, signal) {
        const other = oldSide(place);
        if (!other.source || other.place !== place) return undefined;
        // A range is in this source's time, so the old side is always whole.
        const old_selector = { ...selector, start: undefined, end: undefined };
        return call(place, "GetDiff", { old_source: other.source, old_selector, new_source: source, new_selector: selector, limit: MOST_ROWS }, { signal });
      },
      show(reply) {
        if (!reply) return { notice: whyNoDiff(place) };
        grid.show(reply.rows, [...columns("self", reply.rows), ...columns("total", reply.rows), FUNCTION], "");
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
