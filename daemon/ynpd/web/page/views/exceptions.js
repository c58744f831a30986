// Exceptions over time, by class, by thread and by the stack that raised them.

import { exceptionTree } from "../agent/weighed.js";
import { call } from "../api.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { LINE, shareColumn, textColumn } from "../profile/columns.js";
import { coverageLine } from "../profile/coverage.js";
import { Details } from "../profile/details.js";
import { frameGlob } from "../profile/frames.js";
import { Grid } from "../profile/grid.js";
import { notRecorded } from "../profile/nothing.js";
import { routeState } from "../profile/routed.js";
import { mountContent } from "../profile/scaffold.js";
import { section, sideBySide } from "../profile/splitter.js";
import { MOST_ROWS } from "../profile/timed.js";
import { TreeTable } from "../profile/tree.js";
import { route } from "../route.js";
import { threadId } from "../time/buckets.js";
import { CHART_KEYS, Charts } from "../time/charts.js";
import { rate } from "../time/counters.js";
import { selectedSpan, selecting } from "../time/span.js";
import { stage } from "../time/stage.js";
import { VIEWPORT_KEYS, Viewport } from "../time/viewport.js";

/** @typedef {import("../messages.js").ExceptionRow} Row */
/** @typedef {import("../time/charts.js").Point & {rate: number}} Point */

const POINTS = 600;
const OPEN_ROWS = 200;

/** @type {import("../time/charts.js").Chart<Point>} */
const RATE = { title: "Exceptions", format: rate, series: [{ name: "raised", mean: (point) => point.rate, peak: (point) => point.rate }] };
const CLASS = textColumn({ id: "name", title: "Class" }, (/** @type {Row} */ row) => row.name, (row) => row.module);
const THREAD = textColumn({ id: "thread", title: "Thread" }, (/** @type {Row} */ row) => row.thread, (row) => (row.tid ? threadId(row) : row.host));

/** @param {import("../messages.js").RatePoint[]} sent @returns {Point[]} */
function chartPoints(sent) {
  return sent.map(({ time: end = 0, span_ns, per_second }, index) => {
    const start = end - span_ns / 1e6;
    return { start, end, rate: per_second, afterGap: start - (sent[index - 1]?.time ?? start) > 1 };
  });
}

function whenMissing() {
  return notRecorded(undefined, "exceptions", "No exceptions");
}

/** @template T @param {(row: T) => number} value @param {number} whole */
function countColumn(value, whole) {
  return shareColumn({ id: "count", title: "Count" }, value, count, whole);
}

/** @type {import("./index.js").View} */
export default {
  keys: [...CHART_KEYS, ...VIEWPORT_KEYS],
  mount(element, context) {
    const { place, source } = context;
    const viewport = new Viewport(context);
    const charts = new Charts([RATE], viewport, (span, how) => route.set(selecting(span), how));
    const plot = h("div", { class: "time-plot rate-plot" }, charts.element);
    const onSort = (/** @type {string} */ sort) => routeState.set({ sort });
    const none = "No exception was raised in this selection.";
    /** @type {Grid<Row>} */
    const classes = new Grid({ label: "Classes", empty: none, onSort, onSelect: (row) => routeState.set({ class: frameGlob(row) }) });
    /** @type {Grid<Row>} */
    const threads = new Grid({ label: "Threads", empty: none, onSort });
    /** @type {import("../messages.js").ExceptionTreeRow[]} */
    let frames = [];
    const details = new Details("Drag over the chart to select a range. Select a class for its own rate, threads and stacks.");
    /** @type {TreeTable<import("../messages.js").ExceptionTreeRow>} */
    const stacks = new TreeTable({ label: "Raising stacks", onSelect: (index) => details.show(frames[index]) });
    const all = h("button", { type: "button", onclick: () => route.set({ class: null }) }, "All classes");
    const left = h("div", { class: "profile-part stacked" }, section("Classes", "caught ones too", classes.element), section("Threads", "", threads.element));
    /** @type {Point[]} */
    let points = [];
    /** @type {string | null | undefined} */
    let opened;

    function draw() {
      viewport.updateControls();
      if (points.length) charts.draw(points, selectedSpan());
    }

    const end = stage({ plot, viewport, draw, clear: () => route.set(selecting()) });
    return mountContent(element, context, {
      element: h("div", { class: "profile-part" }, plot, sideBySide(left, section("Raising stacks", "each ends in the class", stacks.element), 42), details.element),
      controls: [...viewport.controls, all],
      keys: ["class"],
      whenMissing,
      async fetch(selector, signal) {
        const chosen = route.get("class");
        const ofClass = { ...selector, functions: chosen ? [chosen] : [] };
        /** @param {import("../messages.js").GetExceptionsRequest} request */
        const ask = (request) => call(place, "GetExceptions", { source, limit: MOST_ROWS, ...request }, { signal });
        const [always, part, every] = await Promise.all([
          ask({ selector: { ...ofClass, start: undefined, end: undefined }, buckets: POINTS, limit: 1 }),
          ask({ selector: ofClass, stacks: true }),
          chosen ? ask({ selector }) : undefined,
        ]);
        return { always, part, every: every ?? part, chosen };
      },
      show({ always, part, every, chosen }) {
        points = chartPoints(always.points);
        if (points.length) viewport.whole = { start: points[0].start, end: points[points.length - 1].end };
        draw();
        const ofRow = (/** @type {Row} */ row) => row.count;
        classes.show(every.rows, [countColumn(ofRow, every.coverage?.samples ?? 0), CLASS]);
        classes.select(every.rows.find((row) => frameGlob(row) === chosen), false);
        threads.show(part.threads, [countColumn(ofRow, part.coverage?.samples ?? 0), THREAD, CLASS]);
        const tree = exceptionTree(part);
        frames = tree.rows;
        stacks.show(tree, [countColumn(tree.weight.total, tree.whole), LINE]);
        if (opened !== chosen && frames.length && frames.length <= OPEN_ROWS) stacks.expandAll();
        if (frames.length) opened = chosen;
        details.show(frames[stacks.selected]);
        if (always.coverage?.start_time === undefined) return { notice: whenMissing() };
        return { status: [coverageLine(every)] };
      },
      sync() {
        all.disabled = !route.get("class");
        for (const each of [classes, threads]) each.sortBy(route.get("sort") ?? "-count");
        draw();
      },
      destroy() {
        end();
        for (const each of [classes, threads, stacks]) each.destroy();
      },
    });
  },
};
