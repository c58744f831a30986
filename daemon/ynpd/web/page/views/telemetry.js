// A process's counters over time, with the profile of the range that is dragged over.

import { call, timePoint } from "../api.js";
import { fill, h } from "../dom.js";
import { counted } from "../format.js";
import { ProfilePanel } from "../profile/panel.js";
import { route } from "../route.js";
import { chosenHosts, selector } from "../selector.js";
import { empty } from "../states.js";
import { CHART_KEYS, Charts } from "../time/charts.js";
import { routeSwitch } from "../time/controls.js";
import { COUNTERS } from "../time/counters.js";
import { Feed } from "../time/feed.js";
import { Scrubber } from "../time/scrubber.js";
import { describe, selectedSpan, selecting } from "../time/span.js";
import { stage } from "../time/stage.js";
import { VIEWPORT_KEYS, Viewport } from "../time/viewport.js";

/** @typedef {import("../time/counters.js").Reading} Reading */
/** @typedef {{points: Reading[], readings: number, processes: number}} Readings */

const POINT_PX = 2;
const BEYOND_MS = 2000; // the reading that covers the right edge is dated by its end

/** The fine points where there are any, and coarse ones around them. @param {Reading[]} coarse @param {Reading[]} [fine] */
function spliced(coarse, fine) {
  if (!fine?.length) return coarse;
  const [start, end] = [fine[0].start, fine[fine.length - 1].end];
  const before = coarse.filter((point) => point.start < start).map((point) => ({ ...point, end: Math.min(point.end, start) }));
  const after = coarse.filter((point) => point.end > end).map((point) => ({ ...point, start: Math.max(point.start, end), afterGap: point.afterGap && point.start >= end }));
  const afterGap = coarse.find((point) => point.start === start)?.afterGap ?? false;
  return [...before, { ...fine[0], afterGap }, ...fine.slice(1), ...after];
}

/** @type {import("./index.js").View} */
export default {
  keys: [...CHART_KEYS, ...VIEWPORT_KEYS],
  mount(element, context) {
    const viewport = new Viewport(context);
    const charts = new Charts(COUNTERS, viewport, (span, how) => route.set(selecting(span), how));
    const scrubber = new Scrubber(viewport, "CPU");
    const nothing = h("div", { class: "time-nothing" });
    const plot = h("div", { class: "time-plot telemetry" }, charts.element, nothing, scrubber.element);
    const covered = h("span", { class: "time-covered muted clip" });

    const panel = new ProfilePanel(context);
    const title = h("h2", { class: "clip", "aria-live": "polite" });
    const idle = routeSwitch("idle", "Idle waits", false, "Count the time in which threads only waited");
    const clear = () => route.set(selecting());
    const clearButton = h("button", { onclick: clear }, "Clear selection");
    const below = h("section", { class: "time-below", "aria-label": "Profile of the range" }, h("div", { class: "toolbar" }, title, idle.element, clearButton), panel.element);
    fill(element, h("div", { class: "toolbar" }, viewport.controls, covered), plot, below);
    let profiled = "";

    /** @type {Feed<Readings>} */
    const feed = new Feed({ element: plot, context, viewport, fetch, changed: redraw });

    /** @param {import("../time/span.js").Span | undefined} span @param {AbortSignal} signal */
    async function fetch(span, signal) {
      const within = span && { start: timePoint(span.start), end: timePoint(span.end + BEYOND_MS) };
      const request = { source: context.source, selector: { ...within, hosts: chosenHosts() }, limit: Math.ceil((charts.axis.clientWidth || 1000) / POINT_PX) };
      const { points, coverage } = await call(context.place, "GetTelemetry", request, { signal });
      return {
        points: points.map(({ start_time: start = 0, time: end = 0, after_gap: afterGap, mean, peak }) => ({ start, end, afterGap, mean, peak })),
        readings: coverage?.samples ?? 0,
        processes: coverage?.processes.length ?? 0,
      };
    }

    function redraw() {
      const points = feed.overview?.points ?? [];
      if (points.length) viewport.whole = { start: points[0].start, end: points[points.length - 1].end };
      draw();
      if (points.length) scrubber.draw(points.map(({ start, end, peak }) => ({ start, end, value: peak?.cpu_cores ?? 0 })));
    }

    function draw() {
      const { overview, detail } = feed;
      viewport.updateControls();
      if (!overview) return;
      const advice = context.live ? "The first reading comes a second after the recorder starts." : "This source holds none. Telemetry is read only while the recorder runs.";
      fill(nothing, !overview.readings && empty("No telemetry", advice));
      if (!overview.readings) return fill(covered);
      charts.draw(spliced(overview.points, viewport.zoomed ? detail?.points : undefined), selectedSpan());
      scrubber.update();
      const summed = overview.processes > 1 ? ` · sum of ${overview.processes} processes` : "";
      fill(covered, `${describe(viewport.span)}${summed} · ${counted(overview.readings, "reading")} in all · line: mean, band: peak, hatched: unknown`);
    }

    function update() {
      const selected = selectedSpan();
      below.classList.toggle("time-open", Boolean(selected));
      clearButton.disabled = !selected;
      idle.update();
      // The thread is chosen in another tab, and the charts above do not follow it.
      const only = route.get("thread") ? `, only thread ${route.getAll("thread").join(", ")}` : "";
      fill(title, selected ? `Profile of ${describe(selected)}${only}` : "Drag over a range for its profile.");
      const question = JSON.stringify(selector());
      if (selected && question !== profiled) panel.show(selector());
      profiled = question;
      draw();
      feed.want("telemetry");
    }

    const end = stage({ plot, viewport, draw: redraw, clear });
    update();
    return {
      update,
      destroy() {
        end();
        feed.stop();
        panel.destroy();
      },
    };
  },
};
