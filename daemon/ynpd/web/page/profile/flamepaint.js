// Draws the part of a flame graph that is in sight.

import { color } from "../theme.js";

export const LEVEL_HEIGHT = 20;

const LEAST_LABELLED = 24;
const CORNER = 8;
const THIN = 2;
const [OTHER, MATCH] = [1, 2];

/**
 * @typedef {object} Sight
 * @property {number} from the left edge, as a fraction of the whole
 * @property {number} to
 * @property {number} top in pixels
 * @property {number} width
 * @property {number} height
 * @property {number} selected
 * @property {Uint8Array | null} matched
 */

/**
 * @template {import("./calltree.js").TreeNode} Row
 * @param {HTMLCanvasElement} canvas @param {import("./flamelayout.js").FlameLayout<Row>} layout @param {Sight} sight
 */
export function paint(canvas, layout, { from, to, top, width, height, selected, matched }) {
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const [across, down] = [width, height].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
  canvas.style.height = `${height}px`;
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `12px ${getComputedStyle(canvas).fontFamily}`;
  pen.textBaseline = "middle";
  const [text, muted, accent, danger] = ["--text", "--muted", "--accent", "--danger"].map((name) => color(name));
  const scale = width / (to - from);
  /** @param {number} x */
  const pixel = (x) => Math.max(0, Math.min(width, Math.round((x - from) * scale)));
  /** @param {number} left @param {number} y @param {number} size @param {string} fill @param {boolean} found */
  function box(left, y, size, fill, found) {
    pen.globalAlpha = found ? 0.55 : matched ? 0.14 : 0.45;
    pen.fillStyle = found ? accent : matched ? muted : fill;
    pen.fillRect(left, y, size, LEVEL_HEIGHT - 1);
    pen.globalAlpha = 1;
    if (found) pen.fillRect(left, y + LEVEL_HEIGHT - 3, size, 2);
  }

  const lastDepth = Math.min(layout.levels.length - 1, Math.floor((top + height) / LEVEL_HEIGHT));
  for (let depth = Math.max(0, Math.floor(top / LEVEL_HEIGHT)); depth <= lastDepth; depth++) {
    const level = layout.levels[depth];
    const y = Math.round(depth * LEVEL_HEIGHT - top);
    // Frames too thin to tell apart are drawn together in grey, but a match always gets a pixel.
    const thin = new Uint8Array(width + 1);
    for (let at = layout.firstAfter(level, from); at < level.length && layout.left[level[at]] < to; at++) {
      const index = level[at];
      const left = pixel(layout.left[index]);
      const right = pixel(layout.left[index] + layout.width[index]);
      const found = Boolean(matched?.[index]);
      if (right - left <= THIN) {
        if (found) thin[Math.min(left, width - 1)] = MATCH;
        for (let x = left; x < right; x++) thin[x] ||= found ? MATCH : OTHER;
        continue;
      }
      const row = layout.tree.rows[index];
      const size = right - left - 1;
      box(left, y, size, row.kind === "FRAME_KIND_PYTHON" ? colorOf(row.module) : muted, found);
      if (row.opaque) corner(pen, left, y, Math.min(CORNER, size), danger);
      if (size >= LEAST_LABELLED) {
        const inset = row.opaque ? CORNER : 4;
        pen.fillStyle = matched && !found ? muted : text;
        pen.fillText(fitted(pen, row.dropped ? `${row.name} [dropped]` : row.name, size - inset - 2), left + inset, y + LEVEL_HEIGHT / 2);
      }
    }
    for (let start = 0, x = 1; x <= width; x++) {
      if (thin[x] === thin[start]) continue;
      if (thin[start]) box(start, y, x - start, muted, thin[start] === MATCH);
      start = x;
    }
  }
  if (selected >= 0) {
    const [left, right] = [0, layout.width[selected]].map((part) => pixel(layout.left[selected] + part));
    const y = Math.round(layout.tree.rows[selected].depth * LEVEL_HEIGHT - top);
    pen.strokeStyle = text;
    pen.lineWidth = 2;
    if (left < width && layout.left[selected] + layout.width[selected] > from) pen.strokeRect(left + 1, y + 1, Math.max(1, right - left - 3), LEVEL_HEIGHT - 3);
  }
}

/** A module keeps its colour in every graph. Red is left to the opaque corner. @param {string} module */
function colorOf(module) {
  let hash = 0;
  for (let at = 0; at < module.length; at++) hash = (hash * 31 + module.charCodeAt(at)) % 65521;
  return `oklch(72% 0.13 ${330 - (hash % 17) * 17})`;
}

/** @param {CanvasRenderingContext2D} pen @param {number} x @param {number} y @param {number} size @param {string} fill */
function corner(pen, x, y, size, fill) {
  pen.fillStyle = fill;
  pen.beginPath();
  pen.moveTo(x, y);
  pen.lineTo(x + size, y);
  pen.lineTo(x, y + size);
  pen.fill();
}

/** The last part of a qualified name says the most. @param {CanvasRenderingContext2D} pen @param {string} whole @param {number} room */
function fitted(pen, whole, room) {
  if (pen.measureText(whole).width <= room) return whole;
  const name = whole.replace(/^.*\.(?=\w)/, "…");
  let shown = name;
  for (let width, letters = name.length; (width = pen.measureText(shown).width) > room; ) {
    letters = Math.min(letters - 1, Math.floor((letters * room) / width));
    if (letters < 2) return "";
    shown = `${name.slice(0, letters).replace(/[\ud800-\udbff]$/, "")}…`;
  }
  return shown;
}
