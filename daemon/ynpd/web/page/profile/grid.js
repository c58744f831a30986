// A flat table that sorts by any column.

import { h } from "../dom.js";
import { Table, tableCell, tableHeader } from "./table.js";

/** @template Row */
export class Grid {
  /** @type {Row[]} */
  #rows = [];
  /** @type {Row[]} */
  #listed = [];
  /** @type {import("./columns.js").Column<Row>[]} */
  #columns = [];
  /** @type {((row: Row) => boolean) | null} */
  #matches = null;
  /** @type {Row | undefined} */
  #selected;
  #sort = "";
  #headers = new Map(/** @type {[string, HTMLElement][]} */ ([]));
  #table;
  #options;

  /**
   * A sort is a column's id, after a minus sign for falling order. Any other keeps the order of the rows.
   * @param {{label: string, empty?: string, onSort: (sort: string) => void, onSelect?: (row: Row) => void, onOpen?: (row: Row) => void}} options
   */
  constructor(options) {
    this.#options = options;
    this.#table = new Table({
      role: "grid",
      label: options.label,
      build: (/** @type {Row} */ row) => this.#build(row),
      onMove: (position) => this.choose(position),
      onOpen: (position) => options.onOpen?.(this.#listed[position]),
      onKey: () => false,
    });
    this.element = this.#table.element;
  }

  /** @param {Row[]} rows @param {import("./columns.js").Column<Row>[]} columns */
  show(rows, columns) {
    this.#rows = rows;
    this.#columns = columns;
    this.#headers = new Map(columns.map((column) => [column.id, this.#header(column)]));
    this.#table.setColumns(columns, [...this.#headers.values()]);
    this.#list();
  }

  /** @param {string} sort */
  sortBy(sort) {
    if (sort === this.#sort) return;
    this.#sort = sort;
    this.element.scrollTop = 0;
    this.#list();
  }

  /** @param {((row: Row) => boolean) | null} matches @returns {number} how many rows are left */
  filter(matches) {
    this.#matches = matches;
    this.#list();
    return this.#listed.length;
  }

  /** @param {Row | undefined} row */
  select(row, reveal = true) {
    this.#selected = row;
    this.#table.current = row ? this.#listed.indexOf(row) : -1;
    if (reveal) this.#table.reveal(this.#table.current);
    this.#table.draw();
  }

  /** Selects a row as the user would. @param {number} position */
  choose(position) {
    const row = this.#listed[position];
    if (!row) return;
    this.select(row);
    this.#options.onSelect?.(row);
  }

  destroy() {
    this.#table.destroy();
  }

  #list() {
    const sign = this.#sort.startsWith("-") ? -1 : 1;
    const column = this.#columns.find(({ id }) => id === this.#sort.replace(/^-/, ""));
    this.#listed = this.#matches ? this.#rows.filter(this.#matches) : this.#rows;
    if (column) {
      this.#listed = this.#listed
        .map((row) => ({ row, value: column.value(row) }))
        .sort((a, b) => (a.value < b.value ? -sign : a.value > b.value ? sign : 0))
        .map(({ row }) => row);
    }
    for (const [id, header] of this.#headers) {
      header.setAttribute("aria-sort", id !== column?.id ? "none" : sign < 0 ? "descending" : "ascending");
    }
    const none = this.#rows.length ? "Nothing matches the search." : this.#options.empty;
    this.#table.setItems(this.#listed, none);
    this.#table.current = this.#selected ? this.#listed.indexOf(this.#selected) : -1;
    this.#table.draw();
  }

  /** Numbers fall at the first click, and text rises. @param {import("./columns.js").Column<Row>} column */
  #header(column) {
    const [first, second] = column.width && !column.words ? [`-${column.id}`, column.id] : [column.id, `-${column.id}`];
    const onclick = () => this.#options.onSort(this.#sort === first ? second : first);
    return tableHeader(column, h("button", { type: "button", onclick }, column.title));
  }

  /** @param {Row} row */
  #build(row) {
    return h("div", { role: "row" }, ...this.#columns.map((column) => tableCell(column, column.cell(row))));
  }
}
