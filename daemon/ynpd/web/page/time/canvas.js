// What the canvases of the time views share: sharp pixels, the axis, and the look of missing time.

import { clockTime } from "../format.js";
import { color } from "../theme.js";
import { lengthOf, shareOf } from "./span.js";

/** @typedef {import("./span.js").Span} Span */
/** @typedef {{pen: CanvasRenderingContext2D, width: number, height: number}} Surface */

const SECONDS = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30];
const MINUTES = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440];
const STEPS_MS = [...SECONDS.map((n) => n * 1000), ...MINUTES.map((n) => n * 60_000)];
const LABEL_PX = 96;

/** Clears a canvas, and has it draw in CSS pixels. @param {HTMLCanvasElement} canvas @returns {Surface} */
export function surface(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const [wide, high] = [Math.round(width * devicePixelRatio), Math.round(height * devicePixelRatio)];
  if (canvas.width !== wide || canvas.height !== high) Object.assign(canvas, { width: wide, height: high });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `11px ${color("--font")}`;
  return { pen, width, height };
}

/** Round times of the local clock. @param {Span} span @param {number} width */
function marks(span, width) {
  const least = (lengthOf(span) * LABEL_PX) / Math.max(width, 1);
  const step = STEPS_MS.find((each) => each >= least) ?? Math.ceil(least / 864e5) * 864e5;
  const zone = new Date(span.start).getTimezoneOffset() * 60_000;
  const found = [];
  for (let time = Math.ceil((span.start - zone) / step) * step + zone; time <= span.end; time += step) {
    const digits = step < 10 ? 3 : step < 100 ? 2 : step < 1000 ? 1 : 0;
    const label = step < 864e5 ? clockTime(time, digits) : new Date(time).toLocaleDateString();
    found.push({ x: Math.round(shareOf(span, time) * width), label });
  }
  return found;
}

/** @param {HTMLCanvasElement} canvas @param {Span} span */
export function drawAxis(canvas, span) {
  const { pen, width, height } = surface(canvas);
  pen.fillStyle = color("--muted");
  for (const { x, label } of marks(span, width)) {
    pen.fillRect(x, height - 5, 1, 5);
    if (x + 4 + pen.measureText(label).width < width) pen.fillText(label, x + 4, height - 6);
  }
}

/** @param {Surface} surface @param {Span} span */
export function drawGrid({ pen, width, height }, span) {
  pen.fillStyle = color("--rule");
  for (const { x } of marks(span, width)) pen.fillRect(x, 0, 1, height);
}

/** Marks the time from one x to another as unknown. @param {Surface} surface @param {number} from @param {number} to */
export function hatch({ pen, width, height }, from, to) {
  const [left, right] = [Math.max(from, 0), Math.min(to, width)];
  if (right <= left) return;
  pen.save();
  pen.beginPath();
  pen.rect(left, 0, Math.max(right - left, 1), height);
  pen.clip();
  pen.beginPath();
  for (let x = Math.floor((left - height) / 7) * 7; x < right; x += 7) {
    pen.moveTo(x, height);
    pen.lineTo(x + height, 0);
  }
  pen.strokeStyle = color("--border");
  pen.stroke();
  pen.restore();
}

/** Lays an element over part of its parent, which shows `span`. @param {HTMLElement} element @param {Span} span @param {Span} [part] */
export function place(element, span, part) {
  element.hidden = !part || part.end < span.start || part.start > span.end;
  if (!part) return;
  const [left, right] = [Math.max(shareOf(span, part.start), 0), Math.min(shareOf(span, part.end), 1)];
  element.style.left = `${100 * left}%`;
  element.style.width = `${100 * (right - left)}%`;
}
