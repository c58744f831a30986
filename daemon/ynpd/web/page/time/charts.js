// Charts of values over time, on one axis with one cursor. They draw what they are given.

import { fill, h, isTyping } from "../dom.js";
import { UNKNOWN, clockTime } from "../format.js";
import { color } from "../theme.js";
import { drawAxis, drawGrid, hatch, place, surface } from "./canvas.js";
import { watchGestures } from "./gestures.js";
import { clamp, describe, lengthOf, shareOf } from "./span.js";

/** @typedef {import("./span.js").Span} Span */
/** @typedef {Span & {afterGap: boolean}} Point */
/**
 * @template P
 * @typedef {object} Chart
 * @property {string} title
 * @property {(value: number) => string} format
 * @property {boolean} [binary] its scale ends at a round number of KiB, MiB and so on
 * @property {{name: string, mean: (point: P) => number | undefined, peak: (point: P) => number | undefined}[]} series
 */

const DASHES = [[], [5, 2], [2, 2]];
const HEADROOM_PX = 16;

/** @type {[keys: string, action: string][]} */
export const CHART_KEYS = [
  ["← →", "Move the cursor; with Shift, select a range"],
  ["Esc", "Clear the selection"],
];

/** @template {Point} P */
export class Charts {
  /** @type {P[]} */
  #points = [];
  /** @type {number | undefined} */
  #cursor;
  /** Where a selection by keyboard began. @type {P | undefined} */
  #anchor;
  /** @type {Span | undefined} */
  #dragged;
  /** @type {Span | undefined} */
  #selected;

  /**
   * @param {Chart<P>[]} charts
   * @param {import("./viewport.js").Viewport} viewport
   * @param {(span: Span | undefined, how?: {replace: boolean}) => void} select
   */
  constructor(charts, viewport, select) {
    this.viewport = viewport;
    this.select = select;
    this.rows = charts.map((chart) => {
      const values = chart.series.map(() => h("span", { class: "number" }));
      const legend = chart.series.map(({ name }, index) =>
        h("div", { class: "chart-series" }, h("span", { class: `chart-key chart-key-${index + 1}` }), h("span", { class: "clip muted" }, name), values[index]),
      );
      const canvas = h("canvas", { role: "img", "aria-label": `Chart of ${chart.title}` });
      const label = h("div", { class: "chart-label" }, h("h3", null, chart.title), legend);
      return { chart, values, canvas, element: h("section", { class: "chart time-row", "aria-label": chart.title }, label, canvas) };
    });
    this.axis = h("canvas", { class: "time-axis" });
    this.moment = h("span", { class: "chart-moment clip" });
    this.line = h("div", { class: "time-cursor" });
    this.band = h("div", { class: "time-selection" });
    const overlay = h("div", { class: "time-overlay" }, this.band, this.line);
    const body = h("div", { class: "charts-stack" }, this.rows.map((row) => row.element), overlay);
    this.element = h(
      "div",
      { class: "charts", tabindex: 0, role: "group", "aria-label": "Charts", onkeydown: (event) => this.#press(event) },
      h("div", { class: "time-row time-head" }, this.moment, this.axis),
      h("div", { class: "charts-body" }, body),
    );
    watchGestures(body, this.axis, viewport, {
      hover: (time) => this.#point(time),
      click: () => select(undefined),
      drag: (span) => {
        this.#dragged = span;
        this.#point(this.#cursor);
      },
      select: (span) => select(span),
    });
  }

  /** @param {P[]} points oldest first @param {Span} [selected] */
  draw(points, selected) {
    const { span } = this.viewport;
    [this.#points, this.#selected] = [points, selected];
    const shown = points.filter((point) => point.end > span.start && point.start < span.end);
    drawAxis(this.axis, span);
    for (const { chart, canvas } of this.rows) drawChart(canvas, chart, shown, span);
    this.#point(this.#cursor);
  }

  /** Reads out the values at a time, or else the last ones on screen. @param {number | undefined} time */
  #point(time) {
    const { span } = this.viewport;
    this.#cursor = time;
    const point = this.#points.findLast((each) => each.start < (time ?? span.end) && (time ?? span.start) <= each.end);
    place(this.line, span, time === undefined ? undefined : { start: time, end: time });
    place(this.band, span, this.#dragged ?? this.#selected);
    const when = point ? describe(point) : `${clockTime(time)} not recorded`;
    fill(this.moment, point && lengthOf(point) < 10_000 ? `${time === undefined ? "Last reading" : "Reading"} at ${clockTime(point.end)}` : when);
    for (const { chart, values } of this.rows) {
      chart.series.forEach((series, index) => {
        const [mean, peak] = [series.mean, series.peak].map((read) => {
          const value = point && read(point);
          return value === undefined ? UNKNOWN : chart.format(value);
        });
        fill(values[index], mean, peak !== mean && h("span", { class: "muted" }, ` peak ${peak}`));
      });
    }
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step || isTyping(event) || !this.#points.length) return;
    event.preventDefault();
    const time = this.#cursor ?? this.viewport.span.end;
    const index = Math.max(this.#points.findLastIndex((each) => each.start < time), 0);
    const point = this.#points[clamp(index + step, 0, this.#points.length - 1)];
    const replace = Boolean(this.#anchor);
    const anchor = (this.#anchor = event.shiftKey ? (this.#anchor ?? this.#points[index]) : undefined);
    const middle = (point.start + point.end) / 2;
    this.viewport.reveal(middle);
    if (anchor) this.select({ start: Math.min(anchor.start, point.start), end: Math.max(anchor.end, point.end) }, { replace });
    this.#point(middle);
  }
}

/** A round number that is no less. @param {number} value @param {boolean} [binary] */
function ceiling(value, binary) {
  const unit = binary ? 1024 ** Math.max(Math.floor(Math.log2(value) / 10), 0) : 1;
  const power = unit * 10 ** Math.floor(Math.log10(value / unit));
  return power * ([1, 2, 3, 4, 5, 6, 8].find((step) => step * power >= value) ?? 10);
}

/**
 * Each mean is a level over the time that it stands for, and a pale band reaches up to its peak.
 * @template {Point} P
 * @param {HTMLCanvasElement} canvas @param {Chart<P>} chart @param {P[]} points @param {Span} span
 */
function drawChart(canvas, chart, points, span) {
  const area = surface(canvas);
  const { pen, width, height } = area;
  let most = 0;
  for (const point of points) for (const { peak } of chart.series) most = Math.max(most, peak(point) ?? 0);
  const top = most ? ceiling(most, chart.binary) : 1;
  /** @param {number} time */
  const x = (time) => shareOf(span, time) * width;
  /** @param {number} value */
  const y = (value) => height - 1.5 - (value / top) * (height - HEADROOM_PX - 1.5);
  drawGrid(area, span);

  const known = points.filter((point) => chart.series.some(({ mean }) => mean(point) !== undefined));
  const skipped = known.length < points.length;
  known.forEach((point, index) => {
    const before = known[index - 1];
    if (!before) hatch(area, 0, x(point.start));
    else if (point.afterGap || (skipped && points[points.indexOf(point) - 1] !== before)) hatch(area, x(before.end), x(point.start));
  });
  hatch(area, known.length ? x(known[known.length - 1].end) : 0, width);
  pen.fillStyle = color("--rule");
  pen.fillRect(0, HEADROOM_PX, width, 1);

  for (const [index, series] of [...chart.series.entries()].reverse()) {
    pen.strokeStyle = pen.fillStyle = color(`--series-${index + 1}`);
    pen.setLineDash(DASHES[index % DASHES.length]);
    pen.beginPath();
    let joined = false;
    for (const point of points) {
      const mean = series.mean(point);
      if (mean !== undefined) {
        const [left, right, level] = [x(point.start), x(point.end), y(mean)];
        const [from, wide] = [Math.round(left), Math.max(Math.round(right) - Math.round(left), 1)];
        pen.globalAlpha = 0.3;
        pen.fillRect(from, level, wide, y(series.peak(point) ?? mean) - level);
        pen.globalAlpha = 0.09;
        if (!index) pen.fillRect(from, level, wide, height - level);
        if (joined && !point.afterGap) pen.lineTo(left, level);
        else pen.moveTo(left, level);
        pen.lineTo(Math.max(right, left + 1), level);
      }
      joined = mean !== undefined;
    }
    pen.globalAlpha = 1;
    pen.stroke();
  }
  pen.fillStyle = color("--muted");
  pen.fillText(known.length ? chart.format(most && top) : "Not known for this time", 4, HEADROOM_PX - 4);
}
