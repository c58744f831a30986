// The flame graph, with the roots on top: zooming, panning, searching and selecting, by pointer and keyboard.

import { h } from "../dom.js";
import { counted, percent } from "../format.js";
import { onThemeChange } from "../theme.js";
import { Details } from "./details.js";
import { FlameLayout } from "./flamelayout.js";
import { LEVEL_HEIGHT, paint } from "./flamepaint.js";
import { DROPPED, OPAQUE, frameGlob, frameLabel, isGroup, location } from "./frames.js";
import { Search } from "./search.js";

const HINT = "Click or Enter zooms to a frame, and Esc back out. Ctrl+wheel, + and − zoom. Drag or Shift+arrows pan. Arrow keys select.";
const NARROWEST = 1e-9;
const DRAG_PIXELS = 4;

/** @template {import("./calltree.js").TreeNode} Row */
export class FlameGraph {
  /** @type {FlameLayout<Row> | undefined} */
  #layout;
  /** @type {Uint8Array | null} */
  #matched = null;
  /** @type {{x: number, y: number, moved: boolean} | undefined} */
  #drag;
  /** The state's `zoom` that is shown: a row's id, or the two edges. @type {string | null | undefined} */
  #zoom;
  #from = 0;
  #to = 1;
  #selected = -1;
  #toReveal = -1;
  #request = 0;
  #canvas = h("canvas");
  #levels = h("div", { class: "flame-levels" }, this.#canvas);
  #scroller = h("div", { class: "flame", role: "application", "aria-label": "Flame graph", tabindex: "0" }, this.#levels);
  #tooltip = h("div", { class: "tooltip", role: "tooltip", hidden: true });
  #inSight = h("span", { class: "muted" });
  #resizes = new ResizeObserver(() => this.#draw());
  #stopTheme = onThemeChange(() => this.#redraw());
  #state;
  #search;
  #details;

  /** @param {import("./state.js").State} state @param {import("./details.js").Links} [links] */
  constructor(state, links) {
    this.#state = state;
    this.#details = new Details(HINT, links);
    this.#details.element.setAttribute("aria-live", "polite");
    this.#search = new Search(state, (matches) => this.#find(matches), () => this.#nextMatch());
    this.controls = [
      h("button", { type: "button", "aria-label": "Zoom in", onclick: () => this.#scale(0.5) }, "+"),
      h("button", { type: "button", "aria-label": "Zoom out", onclick: () => this.#scale(2) }, "−"),
      h("button", { type: "button", onclick: () => this.#zoomTo(-1) }, "Reset zoom"),
      this.#inSight,
      this.#search.element,
    ];
    this.element = h("div", { class: "profile-part" }, this.#scroller, this.#details.element, this.#tooltip);
    this.#listen();
  }

  /** @param {import("./calltree.js").CallTree<Row>} tree */
  show(tree) {
    const kept = this.#layout && this.#selected >= 0 ? tree.indexOf(this.#layout.tree.idOf(this.#selected)) : -1;
    this.#layout = new FlameLayout(tree);
    this.#levels.style.height = `${this.#layout.levels.length * LEVEL_HEIGHT}px`;
    this.#zoom = undefined;
    this.#select(kept);
    this.#toReveal = -1;
    this.#search.run();
    this.sync();
  }

  /** Follows the state. */
  sync() {
    const layout = this.#layout;
    if (!layout) return;
    this.#search.sync();
    const selected = layout.tree.indexOf(this.#state.get("node"));
    if (selected !== this.#selected) this.#select(selected);
    const zoom = this.#state.get("zoom");
    if (zoom === this.#zoom) return;
    this.#zoom = zoom;
    const edges = zoom?.split("_").map(Number) ?? [];
    if (edges.length === 2 && edges[0] < edges[1]) this.#look(edges[0], edges[1] - edges[0]);
    else this.#lookAt(layout.tree.indexOf(zoom));
  }

  destroy() {
    cancelAnimationFrame(this.#request);
    this.#resizes.disconnect();
    this.#stopTheme();
  }

  #listen() {
    const canvas = this.#canvas;
    this.#resizes.observe(this.#scroller);
    this.#scroller.addEventListener("scroll", () => this.#redraw());
    this.#scroller.addEventListener("keydown", (event) => this.#press(event));
    canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      canvas.setPointerCapture(event.pointerId);
      this.#drag = { x: event.clientX, y: event.clientY, moved: false };
    });
    canvas.addEventListener("pointermove", (event) => (this.#drag ? this.#dragTo(event, this.#drag) : this.#hover(event)));
    canvas.addEventListener("pointerup", (event) => {
      const index = this.#drag && !this.#drag.moved ? this.#under(event) : -1;
      if (index < 0) return;
      this.#zoomTo(index);
      this.#choose(index);
    });
    canvas.addEventListener("lostpointercapture", () => (this.#drag = undefined));
    canvas.addEventListener("pointerleave", () => (this.#tooltip.hidden = true));
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const { key, shiftKey } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || !this.#layout?.levels.length) return;
    if (shiftKey && (key === "ArrowLeft" || key === "ArrowRight")) this.#pan(key === "ArrowLeft" ? -0.2 : 0.2);
    else if (key.startsWith("Arrow")) this.#goTo(this.#selected < 0 ? 0 : this.#layout.neighbour(this.#selected, key));
    else if (key === "Enter") this.#zoomTo(this.#selected);
    else if (key === "Escape") this.#zoomTo(-1);
    else if (key === "+" || key === "=") this.#scale(0.5);
    else if (key === "-") this.#scale(2);
    else return;
    event.preventDefault();
  }

  /** A pinch comes as Ctrl and the wheel. The wheel alone scrolls through the levels. @param {WheelEvent} event */
  #wheel(event) {
    const { deltaX, deltaY } = event;
    const width = this.#canvas.clientWidth;
    if (event.ctrlKey || event.metaKey) this.#scale(2 ** Math.max(-1, Math.min(1, deltaY / 100)), event.offsetX / width);
    else if (event.shiftKey || Math.abs(deltaX) > Math.abs(deltaY)) this.#pan((deltaX || deltaY) / width);
    else return;
    event.preventDefault();
  }

  /** @param {PointerEvent} event @param {{x: number, y: number, moved: boolean}} drag */
  #dragTo({ clientX: x, clientY: y }, drag) {
    if (!drag.moved && Math.hypot(x - drag.x, y - drag.y) < DRAG_PIXELS) return;
    this.#drag = { x, y, moved: true };
    this.#scroller.scrollTop += drag.y - y;
    this.#pan((drag.x - x) / this.#canvas.clientWidth);
  }

  /** @param {PointerEvent} event */
  #under({ offsetX, offsetY }) {
    const x = this.#from + (offsetX / this.#canvas.clientWidth) * (this.#to - this.#from);
    return this.#layout?.at(Math.floor((offsetY + this.#scroller.scrollTop) / LEVEL_HEIGHT), x) ?? -1;
  }

  /** @param {PointerEvent} event */
  #hover(event) {
    const tooltip = this.#tooltip;
    const row = this.#layout?.tree.rows[this.#under(event)];
    tooltip.hidden = !row;
    this.#canvas.style.cursor = row ? "pointer" : "";
    if (!row) return;
    const notes = [location(row), row.opaque ? OPAQUE : "", row.dropped ? DROPPED : ""].filter(Boolean);
    tooltip.replaceChildren(
      frameLabel(row),
      h("div", {}, this.#amounts(row)),
      ...notes.map((note) => h("div", { class: "frame-note" }, note)),
    );
    const { clientX: x, clientY: y } = event;
    tooltip.style.left = `${Math.max(0, Math.min(x + 12, innerWidth - tooltip.offsetWidth - 8))}px`;
    tooltip.style.top = `${y + 18 + tooltip.offsetHeight < innerHeight ? y + 18 : y - 8 - tooltip.offsetHeight}px`;
  }

  /** @param {Row} row */
  #amounts(row) {
    if (!this.#layout) return "";
    const { weight, whole } = this.#layout.tree;
    const [total, self] = [weight.total(row), weight.self(row)].map((n) => `${weight.format(n)} (${percent(n, whole)})`);
    return [`Total ${total}`, `Self ${self}`, weight.note?.(row)].filter(Boolean).join(" · ");
  }

  /** @param {number} index */
  #select(index) {
    const row = this.#layout?.tree.rows[index];
    this.#selected = index;
    this.#toReveal = row?.depth ?? -1;
    this.#details.show(row, row && this.#amounts(row));
    this.#redraw();
  }

  /** @param {number} index */
  #choose(index) {
    const tree = this.#layout?.tree;
    if (!tree) return;
    this.#select(index);
    const row = tree.rows[index];
    this.#state.set({ node: tree.idOf(index), function: isGroup(row) ? null : frameGlob(row) });
  }

  /** Selects a frame, and pans to it if it is out of sight. @param {number} index */
  #goTo(index) {
    if (!this.#layout) return;
    this.#choose(index);
    const [left, width, span] = [this.#layout.left[index], this.#layout.width[index], this.#to - this.#from];
    const slack = Math.min(width, span) / 1000;
    if (left + slack >= this.#to) this.#move(left + Math.min(0, width - span), span);
    else if (left + width - slack <= this.#from) this.#move(left + Math.max(0, width - span), span);
  }

  /** @param {number} index -1 for the whole */
  #zoomTo(index) {
    this.#zoom = this.#layout && index >= 0 ? this.#layout.tree.idOf(index) : null;
    this.#lookAt(index);
    this.#state.set({ zoom: this.#zoom }, { step: true });
  }

  /** @param {number} factor @param {number} [anchor] the part of the width that stays in place */
  #scale(factor, anchor = this.#anchor()) {
    const span = this.#to - this.#from;
    const next = Math.max(NARROWEST, span * factor);
    this.#move(this.#from + anchor * (span - next), next);
  }

  /** The middle of the selected frame if that is in sight, or else of the view. */
  #anchor() {
    if (!this.#layout || this.#selected < 0) return 0.5;
    const middle = this.#layout.left[this.#selected] + this.#layout.width[this.#selected] / 2;
    return middle > this.#from && middle < this.#to ? (middle - this.#from) / (this.#to - this.#from) : 0.5;
  }

  /** @param {number} widths */
  #pan(widths) {
    const span = this.#to - this.#from;
    this.#move(this.#from + widths * span, span);
  }

  /** @param {number} from @param {number} span */
  #move(from, span) {
    this.#look(from, span);
    const edges = [this.#from, this.#to].map((edge) => Number(edge.toFixed(12)));
    this.#zoom = span < 1 ? edges.join("_") : null;
    this.#state.set({ zoom: this.#zoom });
  }

  /** @param {number} index */
  #lookAt(index) {
    const layout = this.#layout;
    if (layout?.width[index]) this.#look(layout.left[index], layout.width[index]);
    else this.#look(0, 1);
  }

  /** @param {number} from @param {number} wanted */
  #look(from, wanted) {
    const span = Math.max(NARROWEST, Math.min(1, wanted));
    this.#from = Math.max(0, Math.min(1 - span, from));
    this.#to = this.#from + span;
    this.#inSight.textContent = span < 1 ? `${percent(span, 1)} in sight` : "";
    this.#tooltip.hidden = true;
    this.#redraw();
  }

  /** @param {((row: Row) => boolean) | null} matches */
  #find(matches) {
    const layout = this.#layout;
    this.#matched = null;
    this.#redraw();
    if (!matches || !layout) return "";
    const { tree, width } = layout;
    this.#matched = Uint8Array.from(tree.rows, (row, index) => Number(width[index] > 0 && matches(row)));
    const found = this.#matched.reduce((sum, one) => sum + one, 0);
    const share = percent(tree.weightUnder(matches), tree.whole);
    return found ? `${counted(found, "frame")}, ${share} of the total` : "No match";
  }

  #nextMatch() {
    const next = this.#matched?.indexOf(1, this.#selected + 1) ?? -1;
    const index = next >= 0 ? next : (this.#matched?.indexOf(1) ?? -1);
    if (index >= 0) this.#goTo(index);
  }

  #redraw() {
    this.#request ||= requestAnimationFrame(() => this.#draw());
  }

  #draw() {
    cancelAnimationFrame(this.#request);
    this.#request = 0;
    const scroller = this.#scroller;
    const { clientWidth: width, clientHeight: height } = scroller;
    if (!this.#layout || !width) return;
    if (this.#toReveal >= 0) {
      const y = this.#toReveal * LEVEL_HEIGHT;
      scroller.scrollTop = Math.min(y, Math.max(scroller.scrollTop, y + 2 * LEVEL_HEIGHT - height));
      this.#toReveal = -1;
    }
    const sight = { from: this.#from, to: this.#to, top: scroller.scrollTop, width, height };
    paint(this.#canvas, this.#layout, { ...sight, selected: this.#selected, matched: this.#matched });
  }
}
