// A table of any length that builds only the rows in sight, with one selected row and the keys to move it.

import { h } from "../dom.js";

const ROW_HEIGHT = 22;
const SPARE_ROWS = 4;
let tables = 0;

/**
 * @typedef {object} TableOptions
 * @property {"grid" | "treegrid"} role
 * @property {string} label
 * @property {(first: number, last: number) => HTMLElement[]} build the rows from `first` up to `last`
 * @property {(position: number) => void} onMove the user went to a row
 * @property {(key: string) => boolean} onKey true if it took the key
 * @property {(position: number) => void} onOpen a double click or Enter
 */

export class Table {
  #options;
  #id = `table-${++tables}`;
  #head = h("div", { class: "rows-head", role: "row", "aria-rowindex": "1" });
  #rows = h("div", { class: "rows-shown", role: "rowgroup" });
  #body = h("div", { class: "rows-body" }, this.#rows);
  #resizes = new ResizeObserver(() => this.draw());
  #length = 0;
  #first = 0;
  #toReveal = -1;
  /** The selected row's position, or -1. */
  current = -1;

  /** @param {TableOptions} options */
  constructor(options) {
    this.#options = options;
    const { role, label } = options;
    this.element = h("div", { class: "rows", role, "aria-label": label, tabindex: "0" }, this.#head, this.#body);
    this.element.addEventListener("scroll", () => this.draw());
    this.element.addEventListener("keydown", (event) => this.#press(event));
    // Selecting rebuilds the rows, so a click, which needs one element under both ends, would be lost.
    this.#rows.addEventListener("mousedown", (event) => {
      if (event.button) return;
      event.preventDefault();
      this.element.focus({ preventScroll: true });
      const top = this.#rows.getBoundingClientRect().top;
      const position = Math.min(this.#first + Math.floor((event.clientY - top) / ROW_HEIGHT), this.#length - 1);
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
  }

  /** @param {number} length @param {string} [whenEmpty] */
  setLength(length, whenEmpty = "") {
    this.#length = length;
    this.#body.style.height = `${length * ROW_HEIGHT}px`;
    this.#body.dataset.note = length ? "" : whenEmpty;
    this.element.setAttribute("aria-rowcount", String(length + 1));
  }

  /** Scrolls as little as it takes at the next drawing, for which the table must have a size. @param {number} position */
  reveal(position) {
    this.#toReveal = position;
  }

  draw() {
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
    const last = Math.min(this.#length, Math.ceil((element.scrollTop + room) / ROW_HEIGHT) + SPARE_ROWS);
    const rows = this.#options.build(first, last);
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
    this.#rows.replaceChildren(...rows);
  }

  destroy() {
    this.#resizes.disconnect();
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.target !== this.element || event.altKey || event.ctrlKey || event.metaKey || !this.#length) return;
    const page = Math.max(1, Math.floor(this.element.clientHeight / ROW_HEIGHT) - 2);
    /** @type {Record<string, number | undefined>} */
    const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity };
    const step = steps[event.key];
    if (step) this.#options.onMove(Math.max(0, Math.min(this.#length - 1, this.current + step)));
    else if (event.key === "Enter" && this.current >= 0) this.#options.onOpen(this.current);
    else if (!this.#options.onKey(event.key)) return;
    event.preventDefault();
  }
}

/** @param {{width?: number}} column @param {Node | string} content */
export function tableCell({ width }, content) {
  return h("div", { role: "gridcell", class: width ? "number" : "text" }, content);
}

/** @param {{width?: number, hint?: string}} column @param {Node | string} content */
export function tableHeader({ width, hint = "" }, content) {
  return h("div", { role: "columnheader", class: width ? "number" : "text", title: hint }, content);
}
