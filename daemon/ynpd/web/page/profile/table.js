// A table of any length that builds only the rows in sight, with one selected row and the keys to move it.

import { h } from "../dom.js";

const ROW_HEIGHT = 22;
const SPARE_ROWS = 2;
let tables = 0;

/**
 * @template Item
 * @typedef {object} TableOptions
 * @property {"grid" | "treegrid"} role
 * @property {string} label
 * @property {(item: Item) => HTMLElement} build a row, which is kept while it is in sight
 * @property {(items: Item[], rows: HTMLElement[]) => void} [touchUp] what changes in the rows in sight
 * @property {(position: number) => void} onMove the user went to a row
 * @property {(key: string) => boolean} onKey true if it took the key
 * @property {(position: number) => void} onOpen a double click or Enter
 */

/** @template Item */
export class Table {
  #options;
  #id = `table-${++tables}`;
  #head = h("div", { class: "rows-head", role: "row", "aria-rowindex": "1" });
  #rows = h("div", { class: "rows-shown", role: "rowgroup" });
  #body = h("div", { class: "rows-body" }, this.#rows);
  #resizes = new ResizeObserver(() => this.#draw());
  /** @type {Item[]} */
  #items = [];
  /** @type {Map<Item, HTMLElement>} */
  #built = new Map();
  #request = 0;
  #first = 0;
  #toReveal = -1;
  /** The selected row's position, or -1. */
  current = -1;

  /** @param {TableOptions<Item>} options */
  constructor(options) {
    this.#options = options;
    const { role, label } = options;
    this.element = h("div", { class: "rows", role, "aria-label": label, tabindex: "0" }, this.#head, this.#body);
    this.element.addEventListener("scroll", () => this.draw());
    this.element.addEventListener("keydown", (event) => this.#press(event));
    this.#rows.addEventListener("mousedown", (event) => {
      if (event.button) return;
      event.preventDefault();
      this.element.focus({ preventScroll: true });
      const top = this.#rows.getBoundingClientRect().top;
      const position = Math.min(this.#first + Math.floor((event.clientY - top) / ROW_HEIGHT), this.#items.length - 1);
      const onTwisty = event.target instanceof Element && event.target.matches(".twisty");
      if (position !== this.current) options.onMove(position);
      if (onTwisty || event.detail === 2) options.onOpen(position);
    });
    this.#resizes.observe(this.element);
  }

  /** @param {{width?: number}[]} columns @param {HTMLElement[]} headers */
  setColumns(columns, headers) {
    const widths = columns.map(({ width }) => (width ? `${width}px` : "minmax(120px, 1fr)"));
    this.element.style.setProperty("--columns", widths.join(" "));
    this.#head.replaceChildren(...headers);
    this.#built.clear();
  }

  /** @param {Item[]} items @param {string} [whenEmpty] */
  setItems(items, whenEmpty = "") {
    const { length } = (this.#items = items);
    this.#body.style.height = `${length * ROW_HEIGHT}px`;
    this.#body.dataset.note = length ? "" : whenEmpty;
    this.element.setAttribute("aria-rowcount", String(length + 1));
  }

  /** Scrolls as little as it takes at the next drawing, for which the table must have a size. @param {number} position */
  reveal(position) {
    this.#toReveal = position;
  }

  /** Draws before the next paint, once however often it is asked. */
  draw() {
    this.#request ||= requestAnimationFrame(() => this.#draw());
  }

  #draw() {
    cancelAnimationFrame(this.#request);
    this.#request = 0;
    const { element } = this;
    if (!element.clientHeight) return;
    const room = element.clientHeight - this.#head.offsetHeight;
    if (this.#toReveal >= 0) {
      const top = this.#toReveal * ROW_HEIGHT;
      const margin = Math.min(2 * ROW_HEIGHT, Math.max(0, (room - ROW_HEIGHT) / 2));
      if (top < element.scrollTop) element.scrollTop = top - margin;
      else if (top + ROW_HEIGHT > element.scrollTop + room) element.scrollTop = top + ROW_HEIGHT + margin - room;
      this.#toReveal = -1;
    }
    const first = Math.max(0, Math.floor(element.scrollTop / ROW_HEIGHT) - SPARE_ROWS);
    const last = Math.min(this.#items.length, Math.ceil((element.scrollTop + room) / ROW_HEIGHT) + SPARE_ROWS);
    const items = this.#items.slice(first, last);
    this.#built = new Map(items.map((item) => [item, this.#built.get(item) ?? this.#options.build(item)]));
    const rows = [...this.#built.values()];
    this.#options.touchUp?.(items, rows);
    element.removeAttribute("aria-activedescendant");
    rows.forEach((row, offset) => {
      const position = first + offset;
      row.id = `${this.#id}-${position}`;
      row.setAttribute("aria-rowindex", String(position + 2));
      row.setAttribute("aria-selected", String(position === this.current));
      if (position === this.current) element.setAttribute("aria-activedescendant", row.id);
    });
    this.#first = first;
    this.#rows.style.top = `${first * ROW_HEIGHT}px`;
    // A row that stays in its place needs no new layout.
    const wanted = new Set(/** @type {Element[]} */ (rows));
    for (const row of [...this.#rows.children]) if (!wanted.has(row)) row.remove();
    let next = this.#rows.firstElementChild;
    for (const row of rows) {
      if (row === next) next = row.nextElementSibling;
      else this.#rows.insertBefore(row, next);
    }
  }

  destroy() {
    cancelAnimationFrame(this.#request);
    this.#resizes.disconnect();
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.target !== this.element || event.altKey || event.ctrlKey || event.metaKey || !this.#items.length) return;
    const page = Math.max(1, Math.floor(this.element.clientHeight / ROW_HEIGHT) - 2);
    /** @type {Record<string, number | undefined>} */
    const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity };
    const step = steps[event.key];
    if (step) this.#options.onMove(Math.max(0, Math.min(this.#items.length - 1, this.current + step)));
    else if (event.key === "Enter" && this.current >= 0) this.#options.onOpen(this.current);
    else if (!this.#options.onKey(event.key)) return;
    event.preventDefault();
  }
}

/** @param {{width?: number, words?: boolean}} column @param {Node | string} content */
export function tableCell({ width, words }, content) {
  return h("div", { role: "gridcell", class: width && !words ? "number" : "text" }, content);
}

/** @param {{width?: number, words?: boolean, hint?: string}} column @param {Node | string} content */
export function tableHeader({ width, words, hint = "" }, content) {
  return h("div", { role: "columnheader", class: width && !words ? "number" : "text", title: hint }, content);
}
