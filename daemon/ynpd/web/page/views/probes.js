// The events that probes timed, one by one or summed by subject.

import { EventPane, eventId } from "../agent/event.js";
import { Switch } from "../agent/switch.js";
import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { clockTime, count, counted, duration } from "../format.js";
import { isNarrow, numberColumn, textColumn } from "../profile/columns.js";
import { coverageLine } from "../profile/coverage.js";
import { Grid } from "../profile/grid.js";
import { notRecorded } from "../profile/nothing.js";
import { routeState } from "../profile/routed.js";
import { mountContent } from "../profile/scaffold.js";
import { sideBySide } from "../profile/splitter.js";
import { MOST_ROWS } from "../profile/timed.js";
import { route } from "../route.js";
import { probeTitle } from "../shell/settings.js";
import { empty as emptyState } from "../states.js";
import { routeSearch } from "../time/controls.js";

/** @typedef {import("../messages.js").ProbeRow} Event */
/** @typedef {import("../messages.js").ProbeGroup} Group */

const PROBE = textColumn({ id: "probe", title: "Probe", width: 100 }, (/** @type {Event | Group} */ row) => row.probe);
const WHAT = textColumn({ id: "subject", title: "Operation and subject" }, (/** @type {Event | Group} */ row) => `${row.operation} ${row.subject}`);
const AMOUNT = numberColumn({ id: "amount", title: "Amount", hint: "Bytes or rows", width: 76 }, (/** @type {Event | Group} */ row) => row.amount, count);

const EVENT_COLUMNS = [
  numberColumn({ id: "start", title: "Start", width: 104 }, (/** @type {Event} */ row) => row.start ?? 0, (ms) => clockTime(ms, 3)),
  numberColumn({ id: "time", title: "Time" }, (/** @type {Event} */ row) => row.duration_ns, duration),
  PROBE,
  WHAT,
  textColumn({ id: "outcome", title: "Outcome", width: 96 }, (/** @type {Event} */ row) => row.outcome || "ok"),
  AMOUNT,
  textColumn({ id: "thread", title: "Thread", width: 96 }, (/** @type {Event} */ row) => row.thread || String(row.tid)),
];
const GROUP_COLUMNS = [
  numberColumn({ id: "count", title: "Count" }, (/** @type {Group} */ row) => row.count, count),
  numberColumn({ id: "time", title: "Total" }, (/** @type {Group} */ row) => row.total_ns, duration),
  numberColumn({ id: "average", title: "Average", width: 78 }, (/** @type {Group} */ row) => row.total_ns / row.count, duration),
  numberColumn({ id: "longest", title: "Longest", width: 78 }, (/** @type {Group} */ row) => row.max_ns, duration),
  PROBE,
  WHAT,
  AMOUNT,
];

/** @param {Event | Group} row @param {string} wanted in lower case: a part of the operation and subject, or in quotes the whole */
function isAbout(row, wanted) {
  const text = WHAT.text(row).toLowerCase();
  return text.includes(wanted) || `"${text}"` === wanted;
}

/** What the pane also says gives way to the subject in a narrow window. @template Column @param {Column[]} columns */
function fitting(columns) {
  return isNarrow() ? columns.filter((column) => column !== PROBE && column !== AMOUNT) : columns;
}

/** @param {import("../messages.js").GetProbesResponse} reply */
function statusLines(reply) {
  const { coverage, tables } = reply;
  for (const { probe } of tables) coverage?.lost.delete(`${probe}_table_full`); // said in full below
  const dropped = tables.filter((table) => table.dropped).map(({ probe, dropped }) => `${count(dropped)} of ${probe}`);
  const line = coverageLine({ ...reply, kept: "newest" });
  if (dropped.length) line.append(h("span", { class: "warning" }, `The oldest events were dropped at probe_table_length_limit: ${dropped.join(", ")}`));
  return [line];
}

/** @type {import("./index.js").View} */
export default {
  keys: [["↑ ↓", "Select a row"], ["Enter", "In the summary, show the events of a subject"]],
  mount(element, context) {
    const { place, source } = context;
    const probes = new Switch("probe", "Probe", [[null, "All"]]);
    const shapes = new Switch("rows", "Show", [[null, "Events"], ["summary", "Summary"]], { sort: null });
    const search = routeSearch("about", "Search subjects");
    const found = h("span", { class: "muted", role: "status" });
    const pane = new EventPane(context);
    const onSort = (/** @type {string} */ sort) => routeState.set({ sort });
    /** @param {Group} group */
    const open = (group) => route.set({ rows: null, probe: group.probe, about: `"${WHAT.text(group)}"`, sort: null });
    const empty = "No event is in this selection.";
    /** @type {Grid<Event>} */
    const events = new Grid({ label: "Events", empty, onSort, onSelect: (row) => routeState.set({ event: eventId(row) }) });
    /** @type {Grid<Group>} */
    const groups = new Grid({ label: "Summary", empty, onSort, onOpen: open, onSelect: (group) => pane.showGroup(group, () => open(group)) });
    const table = h("div", { class: "profile-part" });
    /** @type {{rows: Event[], selector: import("../selector.js").Selector} | undefined} */
    let held;
    let [listed, selected] = ["", ""];

    function sync() {
      for (const each of [probes, shapes]) each.sync();
      search.update();
      if (!held) return;
      const grid = route.get("rows") === "summary" ? groups : events;
      if (table.firstChild !== grid.element) fill(table, grid.element);
      grid.sortBy(route.get("sort") ?? "-time");
      const [probe, text] = [route.get("probe"), search.text().toLowerCase()];
      const listing = JSON.stringify([probe, text, grid === groups]);
      if (listing !== listed) {
        const left = grid.filter((/** @type {Event | Group} */ row) => (!probe || row.probe === probe) && (!text || isAbout(row, text)));
        found.textContent = text ? counted(left, "row") : "";
      }
      listed = listing;
      const id = grid === groups ? "summary" : (route.get("event") ?? "none");
      if (id === selected) return;
      selected = id;
      const row = held.rows.find((each) => eventId(each) === id);
      events.select(row);
      groups.select(undefined);
      if (row) pane.showEvent(row, held.selector);
      else pane.showNothing(grid === groups ? "Select one for its whole subject." : "Select an event for its stack.");
    }

    return mountContent(element, context, {
      element: sideBySide(table, pane.element, 72),
      controls: [probes.element, shapes.element, h("span", { class: "search" }, found, search.element)],
      whenMissing: () => notRecorded(undefined, "probes", "No events"),
      fetch: async (selector, signal) => ({ selector, reply: await call(place, "GetProbes", { source, selector, limit: MOST_ROWS }, { signal }) }),
      show({ selector, reply }) {
        probes.offer([[null, "All"], ...reply.tables.map(({ probe, count: n }) => /** @type {[string, string]} */ ([probe, `${probeTitle(probe)} ${count(n)}`]))]);
        events.show(reply.rows, fitting(EVENT_COLUMNS));
        groups.show(reply.groups, fitting(GROUP_COLUMNS));
        // A refresh leaves the pane as it is, unless its stack may be filtered otherwise.
        if (JSON.stringify(selector) !== JSON.stringify(held?.selector)) selected = "";
        else events.select(reply.rows.find((row) => eventId(row) === selected), false);
        [held, listed] = [{ rows: reply.rows, selector }, ""];
        sync();
        const status = reply.coverage?.start_time === undefined ? undefined : statusLines(reply);
        return { status, notice: !reply.rows.length && emptyState("No events", "The probes have recorded none in this selection.") };
      },
      sync,
      destroy: () => [events, groups, pane].forEach((each) => each.destroy()),
    });
  },
};
