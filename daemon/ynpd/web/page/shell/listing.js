// A titled table of Home. A refresh touches only the cells that changed, so focus and scroll stay.

import { fill, h } from "../dom.js";
import { count } from "../format.js";
import { error, explain, loading, lost } from "../states.js";

const MORE_ROWS = 200;

/**
 * @template T
 * @typedef {object} Column
 * @property {string} title
 * @property {HTMLElement} [head] stands in for the title
 * @property {(item: T) => import("../dom.js").Child | import("../dom.js").Child[]} cell
 * @property {number} [width] in pixels; columns without one share the rest
 * @property {string} [class]
 */

/**
 * @template T
 * @typedef {object} Description
 * @property {string} title
 * @property {Column<T>[]} columns
 * @property {(item: T) => string} key
 * @property {(item: T) => unknown[]} words what a search looks in
 * @property {() => HTMLElement} empty
 * @property {number} rows how many to show at first
 * @property {HTMLElement[]} [tools]
 * @property {(matching: T[]) => void} [onDraw]
 */

/** @template T */
export class Listing {
  /** @type {T[] | undefined} */
  #items;
  /** @type {string[]} */
  #terms = [];
  /** @type {Map<string, HTMLTableRowElement>} */
  #rows = new Map();
  #limit;
  #about;
  #total = h("span", { class: "muted total" });
  #body = h("tbody", { onclick: openRow, onkeydown: moveFocus });
  #table;
  #note = h("div", null, loading());
  #more = h("button", { class: "quiet more", hidden: true, onclick: () => this.#showMore() });

  /** @param {Description<T>} about */
  constructor(about) {
    this.#about = about;
    this.#limit = about.rows;
    const heads = about.columns.map((column) => {
      const head = h("th", { scope: "col", class: column.class }, column.head ?? column.title);
      if (column.width) head.style.width = `${column.width}px`;
      return head;
    });
    this.#table = h("table", { hidden: true }, h("thead", null, h("tr", null, heads)), this.#body);
    this.element = h(
      "section",
      { class: "listing", "aria-label": about.title },
      h("header", null, h("h2", null, about.title), this.#total, h("span", { class: "spacer" }), about.tools),
      h("div", { class: "card" }, this.#table, this.#note, this.#more),
    );
  }

  /** @param {T[]} items */
  show(items) {
    this.#items = items;
    this.draw();
  }

  /** Rows that are there stay. @param {unknown} thrown */
  fail(thrown) {
    if (!this.#items) replaceIfChanged(this.#note, h("div", null, (explain(thrown).lost ? lost : error)(thrown)));
  }

  /** Keeps the rows that have every word of the text. @param {string} text */
  search(text) {
    this.#terms = text.toLowerCase().split(/\s+/).filter(Boolean);
    this.draw();
  }

  draw() {
    if (!this.#items) return;
    const all = this.#items.length;
    const matching = this.#items.filter((item) => {
      const words = this.#about.words(item).join(" ").toLowerCase();
      return this.#terms.every((term) => words.includes(term));
    });
    this.#drawRows(matching.slice(0, this.#limit));
    this.#total.textContent = matching.length < all ? `${count(matching.length)} of ${count(all)}` : count(all);
    this.#table.hidden = !matching.length;
    const unmatched = h("p", { class: "state" }, "Nothing here matches the search.");
    replaceIfChanged(this.#note, h("div", null, !matching.length && (all ? unmatched : this.#about.empty())));
    const rest = matching.length - this.#limit;
    this.#more.hidden = rest <= 0;
    this.#more.textContent = rest > MORE_ROWS ? `Show ${MORE_ROWS} more of ${count(rest)}` : `Show ${rest} more`;
    this.#about.onDraw?.(matching);
  }

  #showMore() {
    this.#limit += MORE_ROWS;
    this.draw();
  }

  /** @param {T[]} items */
  #drawRows(items) {
    const { columns, key } = this.#about;
    const before = this.#rows;
    const focused = document.activeElement;
    this.#rows = new Map();
    for (const item of items) {
      const cells = columns.map((column) => h("td", { class: column.class }, column.cell(item)));
      const row = before.get(key(item));
      if (row) cells.forEach((cell, i) => replaceIfChanged(row.cells[i], cell));
      this.#rows.set(key(item), row ?? h("tr", null, cells));
    }
    for (const [name, row] of before) if (!this.#rows.has(name)) row.remove();
    let next = this.#body.firstChild;
    for (const row of this.#rows.values()) {
      if (row === next) next = row.nextSibling;
      else this.#body.insertBefore(row, next);
    }
    // Moving a row drops the focus.
    if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
  }
}

/**
 * Gives an element the content of a fresh one, unless it has that already or is at work.
 * @param {HTMLElement} element
 * @param {HTMLElement} fresh
 */
export function replaceIfChanged(element, fresh) {
  const same = (/** @type {Node} */ node, /** @type {number} */ i) => node.isEqualNode(fresh.childNodes[i]);
  if (element.childNodes.length === fresh.childNodes.length && [...element.childNodes].every(same)) return;
  if (element.querySelector("[aria-busy]")) return;
  const hadFocus = element.contains(document.activeElement);
  fill(element, [...fresh.childNodes]);
  if (hadFocus) controlIn(element)?.focus({ preventScroll: true });
}

/** @param {Element | null | undefined} element @returns {HTMLElement | null | undefined} */
function controlIn(element) {
  return element?.querySelector("a, button:enabled, input:enabled");
}

/** A click beside the controls is one on the row's main link. @param {MouseEvent} event */
function openRow(event) {
  const target = /** @type {Element} */ (event.target);
  if (target.closest("a, button, label, .reason") || !getSelection()?.isCollapsed) return;
  /** @type {HTMLElement | null | undefined} */ (target.closest("tr")?.querySelector("a.main"))?.click();
}

/** The arrow keys go to the nearest control in the same column. @param {KeyboardEvent} event */
function moveFocus(event) {
  const cell = /** @type {Element} */ (event.target).closest("td");
  if (!cell || (event.key !== "ArrowDown" && event.key !== "ArrowUp")) return;
  event.preventDefault();
  const step = event.key === "ArrowDown" ? "nextElementSibling" : "previousElementSibling";
  for (let row = cell.parentElement?.[step]; row; row = row[step]) {
    const control = controlIn(row.children[cell.cellIndex]);
    if (control) return control.focus();
  }
}
