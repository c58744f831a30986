// The call tree beside the grid. Selecting a function in one selects it in the other.

import { h } from "../dom.js";
import { count, percent } from "../format.js";
import { Details } from "./details.js";
import { frameGlob, frameKey, isGroup } from "./frames.js";
import { Grid } from "./grid.js";
import { Search } from "./search.js";
import { sideBySide } from "./splitter.js";
import { TreeTable } from "./tree.js";

const HINT = "Arrow keys move and open rows, and * opens a whole branch. Enter in the grid goes to the next call site.";

/**
 * @template {import("./calltree.js").TreeNode} TreeRow
 * @template {import("./frames.js").Frame} GridRow
 */
export class TreeAndGrid {
  /** @type {import("./calltree.js").CallTree<TreeRow> | undefined} */
  #calls;
  /** @type {GridRow[]} */
  #functions = [];
  /** @type {TreeTable<TreeRow>} */
  tree = new TreeTable({ onSelect: (index) => this.#choose(index) });
  /** @type {Grid<GridRow>} */
  #grid = new Grid({
    label: "Functions",
    onSelect: (row) => this.#visit(row, false),
    onOpen: (row) => this.#visit(row, true),
    onSort: (sort) => {
      this.#state.set({ sort });
      this.sync();
    },
  });
  /** @type {string | null} */
  #node = null;
  #state;
  #search;
  #details;

  /** @param {import("./state.js").State} state @param {import("./details.js").Links} [links] */
  constructor(state, links) {
    this.#state = state;
    this.#details = new Details(HINT, links);
    this.#search = new Search(state, (matches) => this.#find(matches), () => this.#grid.choose(0));
    this.controls = [
      h("button", { type: "button", onclick: () => this.tree.expandAll() }, "Expand all"),
      h("button", { type: "button", onclick: () => this.tree.collapseAll() }, "Collapse all"),
      this.#search.element,
    ];
    const panes = sideBySide(this.tree.element, this.#grid.element, 52);
    this.element = h("div", { class: "profile-part" }, panes, this.#details.element);
  }

  /**
   * @param {import("./calltree.js").CallTree<TreeRow>} calls
   * @param {import("./columns.js").Column<TreeRow>[]} treeColumns
   * @param {GridRow[]} functions
   * @param {import("./columns.js").Column<GridRow>[]} gridColumns
   */
  show(calls, treeColumns, functions, gridColumns) {
    this.#calls = calls;
    this.#functions = functions;
    this.tree.show(calls, treeColumns);
    this.#grid.show(functions, gridColumns);
    this.#search.run();
    // A selection that outlasts a refresh must not scroll the user away from what they are reading.
    if (this.tree.selected < 0) this.#node = null;
    this.#follow(this.tree.selected, undefined, false);
    this.sync();
  }

  /** Follows the state. */
  sync() {
    this.#grid.sortBy(this.#state.get("sort") ?? "-self");
    this.#search.sync();
    const node = this.#state.get("node");
    if (!this.#calls || node === this.#node) return;
    this.#node = node;
    this.tree.select(this.#calls.indexOf(node));
    this.#follow(this.tree.selected);
  }

  destroy() {
    this.tree.destroy();
    this.#grid.destroy();
  }

  /** @param {number} index @param {import("./frames.js").Frame | undefined} frame */
  #choose(index, frame = this.#calls?.rows[index]) {
    this.#node = this.#calls && index >= 0 ? this.#calls.idOf(index) : null;
    this.#state.set({ node: this.#node, function: frame && !isGroup(frame) ? frameGlob(frame) : null });
    this.#follow(index, frame);
  }

  /** @param {number} index @param {import("./frames.js").Frame | undefined} frame */
  #follow(index, frame = this.#calls?.rows[index], reveal = true) {
    const key = frame && frameKey(frame);
    this.#grid.select(frame && this.#functions.find((row) => row.name === frame.name && frameKey(row) === key), reveal);
    const sites = (frame && this.#calls?.callSites(frame)) ?? [];
    const place = `Call site ${count(sites.indexOf(index) + 1)} of ${count(sites.length)}`;
    this.#details.show(frame, index < 0 ? "Too small for the rows of the tree" : place);
  }

  /** Goes to the function's heaviest call site, or to the next one. @param {GridRow} row @param {boolean} next */
  #visit(row, next) {
    const sites = this.#calls?.callSites(row) ?? [];
    const index = sites[next ? (sites.indexOf(this.tree.selected) + 1) % sites.length : 0] ?? -1;
    this.tree.select(index);
    this.#choose(index, row);
  }

  /** @param {((frame: import("./frames.js").Frame) => boolean) | null} matches */
  #find(matches) {
    const found = this.#grid.filter(matches);
    this.tree.highlight(matches);
    if (!matches || !this.#calls || !found) return "No match";
    const share = percent(this.#calls.weightUnder(matches), this.#calls.whole);
    return `${count(found)} of ${count(this.#functions.length)} functions, ${share} of the total`;
  }
}
