// One grid of functions or lines, with its search, sort and selection in a state.

import { h } from "../dom.js";
import { count } from "../format.js";
import { Details } from "./details.js";
import { fullName } from "./frames.js";
import { Grid } from "./grid.js";
import { Search } from "./search.js";

/** @param {import("./frames.js").Frame} row */
function rowId(row) {
  return `${fullName(row)}${row.opaque ? "*" : ""}:${row.line}`;
}

/** @template {import("./frames.js").Frame} Row */
export class SearchedGrid {
  /** @type {Row[]} */
  #rows = [];
  /** @type {string | null | undefined} */
  #selected;
  #usualSort = "";
  /** @type {Grid<Row>} */
  #grid;
  #details;
  #state;

  /**
   * @param {import("./state.js").State} state
   * @param {{label: string, hint: string, links: import("./details.js").Links, onOpen: (row: Row) => void}} options
   */
  constructor(state, { label, hint, links, onOpen }) {
    this.#state = state;
    this.#details = new Details(hint, links);
    this.#grid = new Grid({
      label,
      onOpen,
      onSort: (sort) => state.set({ sort }),
      onSelect: (row) => {
        this.#details.show(row);
        state.set({ row: (this.#selected = rowId(row)) });
      },
    });
    this.search = new Search(
      state,
      (matches) => `${count(this.#grid.filter(matches))} of ${count(this.#rows.length)} rows`,
      () => this.#grid.choose(0),
    );
    this.element = h("div", { class: "profile-part" }, this.#grid.element, this.#details.element);
  }

  /** @param {Row[]} rows @param {import("./columns.js").Column<Row>[]} columns @param {string} usualSort */
  show(rows, columns, usualSort) {
    this.#rows = rows;
    this.#usualSort = usualSort;
    this.#selected = undefined;
    this.#grid.show(rows, columns);
    this.search.run();
    this.sync();
  }

  /** Follows the state. */
  sync() {
    this.#grid.sortBy(this.#state.get("sort") ?? this.#usualSort);
    this.search.sync();
    if (this.#state.get("row") === this.#selected) return;
    this.#selected = this.#state.get("row");
    const row = this.#selected ? this.#rows.find((each) => rowId(each) === this.#selected) : undefined;
    this.#grid.select(row);
    this.#details.show(row);
  }

  destroy() {
    this.#grid.destroy();
  }
}
