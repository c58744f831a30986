// What each thread did when, with the stacks of the selected sample or range.

import { call, timePoint } from "../api.js";
import { fill, h } from "../dom.js";
import { count, counted, duration } from "../format.js";
import { route } from "../route.js";
import { chosenHosts, selector } from "../selector.js";
import { empty } from "../states.js";
import { legend } from "../time/bars.js";
import { basis } from "../time/basis.js";
import { Buckets, Lane } from "../time/buckets.js";
import { routeSwitch } from "../time/controls.js";
import { Feed } from "../time/feed.js";
import { ThreadFilters } from "../time/filters.js";
import { LANE_KEYS, Lanes } from "../time/lanes.js";
import { Scrubber } from "../time/scrubber.js";
import { clamp, describe, lengthOf, routeTime, selectedSpan, selecting } from "../time/span.js";
import { Stacks, clearSelection } from "../time/stacks.js";
import { stage } from "../time/stage.js";
import { VIEWPORT_KEYS, Viewport } from "../time/viewport.js";

const MOST_BUCKETS = 10_000; // the daemon's limit
const MOST_CELLS = 1_000_000; // of all rows together, beyond which the reply is slow to come
const RECORDER_TICK_MS = 100;

/** @type {import("./index.js").View} */
export default {
  keys: [...LANE_KEYS, ...VIEWPORT_KEYS],
  mount(element, context) {
    const viewport = new Viewport(context);
    const filters = new ThreadFilters();
    const flames = routeSwitch("flames", "Flame marks", true, "Mark the samples in which a thread used a fifth of a core or more");
    const lanes = new Lanes(viewport, ({ thread, moment, range }, how) =>
      route.set({ ...selecting(range), at: moment?.toFixed(1), lane: thread }, how),
    );
    const scrubber = new Scrubber(viewport, "CPU of all threads");
    const stacks = new Stacks(context);
    const nothing = h("div", { class: "time-nothing" });
    const covered = h("div", { class: "statusbar clip" });
    const plot = h("div", { class: "time-plot timeline" }, lanes.element, nothing, scrubber.element, legend());
    const toolbar = h("div", { class: "toolbar" }, viewport.controls, flames.element, h("span", { class: "spacer" }), filters.element);
    fill(element, toolbar, plot, stacks.element, covered);

    /** @type {Feed<Buckets>} */
    const feed = new Feed({ element: plot, context, viewport, fetch, changed: redraw });

    /** @param {import("../time/span.js").Span | undefined} span @param {AbortSignal} signal */
    async function fetch(span, signal) {
      const held = feed.overview?.reply;
      /** @type {import("../messages.js").Selector} */
      const chosen = { functions: filters.functions, hosts: chosenHosts(), unfiltered: true };
      let buckets = lanes.axis.clientWidth || 1000;
      if (span) {
        // A tick stands for the time before it, so the one that covers the right edge lies beyond.
        const tick = Math.max(1000 / (held?.coverage?.health?.achieved_rate_hz || Infinity), RECORDER_TICK_MS);
        Object.assign(chosen, { start: timePoint(span.start), end: timePoint(span.end + 2 * tick) });
        buckets *= 1 + (3 * tick) / lengthOf(span);
      }
      buckets = Math.round(clamp(buckets, 1, Math.min(MOST_BUCKETS, MOST_CELLS / (held?.rows.length ?? 1))));
      return new Buckets(await call(context.place, "GetTimeline", { source: context.source, selector: chosen, buckets }, { signal }), span);
    }

    function redraw() {
      const { overview } = feed;
      if (overview) viewport.whole = { start: overview.start, end: overview.end };
      draw();
      if (overview?.reply.buckets) scrubber.draw(overview.load);
    }

    function draw() {
      const [overview, detail] = [feed.overview, viewport.zoomed ? feed.detail : undefined];
      for (const control of [filters, flames]) control.update();
      viewport.updateControls();
      const { span } = viewport;
      const all = overview?.reply.rows.map((row) => new Lane(overview, row, detail)) ?? [];
      all.sort((a, b) => Number(!a.thread.tid) - Number(!b.thread.tid)); // rows of CPU time only go last
      const shown = filters.keep(all, span);
      const moment = routeTime("at");
      const selection = { thread: route.get("lane") ?? undefined, moment, range: moment === undefined ? selectedSpan() : undefined };
      if (overview || !(moment ?? selection.range)) stacks.update(selection, stackSelector(all, shown, selection.thread));
      if (!overview) return;

      const { coverage, buckets } = overview.reply;
      if (shown.length) fill(nothing);
      else if (buckets) fill(nothing, empty("No thread matches the filters", "Switch on Live, Finished and Idle, or clear the name and function."));
      else fill(nothing, empty("Nothing is recorded yet", "Threads appear here while the recorder or sampling runs."));
      if (!buckets) return fill(covered);
      lanes.draw(shown, selection, flames.on());
      scrubber.update();
      const width = (detail?.covers((span.start + span.end) / 2) && detail.width) || overview.width;
      const calling = filters.calling && `only samples in “${filters.calling}”`;
      const threads = `${count(shown.length)} of ${counted(all.length, "thread")}`;
      fill(covered, [describe(span), threads, calling, `main state of each ${duration(width * 1e6)}`, ...basis(coverage)].filter(Boolean).join(" · "));
    }

    /** @param {Lane[]} all @param {Lane[]} shown @param {string} [selected] */
    function stackSelector(all, shown, selected) {
      const applied = stacks.apply.on();
      const wanted = (applied ? shown : all).filter((lane) => !stacks.only.on() || lane.key === selected);
      if (!wanted.length) return undefined;
      const threads = wanted.length < all.length ? wanted.map(({ thread }) => String(thread.tid)) : [];
      // Ids repeat from host to host.
      const hosts = threads.length && wanted[0].thread.host ? [...new Set(wanted.map(({ thread }) => thread.host))] : chosenHosts();
      if (!applied) return { threads, hosts, unfiltered: true };
      const { filters: rules, unfiltered } = selector();
      return { threads, hosts, functions: filters.functions, filters: rules, unfiltered };
    }

    function update() {
      draw();
      feed.want(JSON.stringify(filters.functions));
    }

    const end = stage({ plot, viewport, draw: redraw, clear: clearSelection });
    update();
    return {
      update,
      destroy() {
        end();
        feed.stop();
        stacks.destroy();
      },
    };
  },
};
