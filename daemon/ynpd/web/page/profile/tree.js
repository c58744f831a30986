// The call tree as a table whose rows open and close. It begins open along the hot path.

import { h } from "../dom.js";
import { FUNCTION } from "./columns.js";
import { frameKey, frameLabel } from "./frames.js";
import { Table, tableCell, tableHeader } from "./table.js";

const INDENT = 12;
const NAME_ROOM = 200;
// Text that indents every level would grow with the square of the depth.
const TEXT_LEVELS = 100;

/** @template {import("./calltree.js").TreeNode} Row */
export class TreeTable {
  /** @type {import("./calltree.js").CallTree<Row> | undefined} */
  #tree;
  /** @type {import("./columns.js").Column<Row>[]} */
  #columns = [];
  /** @type {((row: Row) => boolean) | null} */
  #matches = null;
  /** The indexes of the rows whose callers are all open. @type {number[]} */
  #listed = [];
  #open = new Uint8Array();
  #table;
  #onSelect;
  selected = -1;

  /** @param {{label?: string, onSelect?: (index: number) => void}} [options] */
  constructor({ label = "Call tree", onSelect = () => {} } = {}) {
    this.#onSelect = onSelect;
    this.#table = new Table({
      role: "treegrid",
      label,
      build: (/** @type {number} */ index) => this.#build(index),
      touchUp: (indexes, lines) => this.#touchUp(indexes, lines),
      onMove: (position) => this.#choose(this.#listed[position]),
      onOpen: (position) => this.#toggle(this.#listed[position]),
      onKey: (key) => this.#press(key),
    });
    this.element = this.#table.element;
  }

  /**
   * Rows stay as they were in the tree before, but for those that are new to the hot path.
   * @param {import("./calltree.js").CallTree<Row>} tree
   * @param {import("./columns.js").Column<Row>[]} columns those before the function's name
   */
  show(tree, columns) {
    const old = this.#tree;
    const wereOpen = new Set();
    this.#open.forEach((open, index) => open && wereOpen.add(old?.hashOf(index)));
    this.selected = old && this.selected >= 0 ? tree.indexOf(old.idOf(this.selected)) : -1;
    this.#open = new Uint8Array(tree.rows.length).map((_, index) => Number(wereOpen.size > 0 && wereOpen.has(tree.hashOf(index))));
    this.#tree = tree;
    this.#columns = columns;
    const wereHot = new Set(old?.hotPath().map((index) => old.hashOf(index)));
    const hot = tree.hotPath().filter((index) => !old || !wereHot.has(tree.hashOf(index)));
    for (const index of hot) this.#open[index] = 1;
    const all = [...columns, FUNCTION];
    this.#table.setColumns(all, all.map((column) => tableHeader(column, column.title)));
    this.#list();
    if (this.selected < 0) this.#table.reveal(this.#listed.indexOf(hot.at(-1) ?? -1));
  }

  /** Opens the row's callers and scrolls to it. @param {number} index -1 for none */
  select(index) {
    const rows = this.#tree?.rows ?? [];
    this.selected = index;
    if (this.#listed.includes(index)) return this.#mark(true);
    for (let at = rows[index]?.parent ?? -1; at >= 0; at = rows[at].parent) this.#open[at] = 1;
    this.#list(true);
  }

  /** @param {((row: Row) => boolean) | null} matches */
  highlight(matches) {
    this.#matches = matches;
    this.#table.draw();
  }

  expandAll() {
    this.#open.fill(1);
    this.#list(true);
  }

  collapseAll() {
    this.#open.fill(0);
    this.#list();
  }

  /** The whole tree, closed rows too, with tabs between the columns. */
  text() {
    const lines = (this.#tree?.rows ?? []).map((row) => {
      const indent = "  ".repeat(Math.min(row.depth, TEXT_LEVELS)) + (row.depth > TEXT_LEVELS ? `[${row.depth}] ` : "");
      return [...this.#columns.map((column) => column.text(row)), indent + FUNCTION.text(row)].join("\t");
    });
    return [[...this.#columns, FUNCTION].map(({ title }) => title).join("\t"), ...lines, ""].join("\n");
  }

  destroy() {
    this.#table.destroy();
  }

  #list(revealSelected = false) {
    const end = this.#tree?.end ?? [];
    this.#listed = [];
    for (let index = 0; index < end.length; index = this.#open[index] ? index + 1 : end[index]) {
      this.#listed.push(index);
    }
    this.#table.setItems(this.#listed);
    this.#mark(revealSelected);
  }

  /** @param {boolean} revealSelected */
  #mark(revealSelected) {
    this.#table.current = this.#listed.indexOf(this.selected);
    if (revealSelected && this.#table.current >= 0) this.#table.reveal(this.#table.current);
    this.#table.draw();
  }

  /** @param {number} index */
  #choose(index) {
    this.select(index);
    this.#onSelect(index);
  }

  /** @param {number} index */
  #toggle(index) {
    this.#open[index] ^= 1;
    this.#list();
  }

  /** @param {string} key */
  #press(key) {
    const tree = this.#tree;
    const index = this.selected;
    if (!tree || !["ArrowRight", "ArrowLeft", "*"].includes(key)) return false;
    if (this.#table.current < 0) {
      this.#choose(0);
    } else if (key === "*") {
      this.#open.fill(1, index, tree.end[index]);
      this.#list();
    } else if (tree.hasCallees(index) && Boolean(this.#open[index]) === (key === "ArrowLeft")) {
      this.#toggle(index);
    } else if (key === "ArrowLeft" ? tree.rows[index].parent >= 0 : tree.hasCallees(index)) {
      this.#choose(key === "ArrowLeft" ? tree.rows[index].parent : index + 1);
    }
    return true;
  }

  /** @param {number} index */
  #build(index) {
    const tree = /** @type {import("./calltree.js").CallTree<Row>} */ (this.#tree);
    const row = tree.rows[index];
    const name = tableCell({}, frameLabel(row));
    name.prepend(h("span", { class: tree.hasCallees(index) ? "twisty" : "twisty-space" }));
    const cells = this.#columns.map((column) => tableCell(column, column.cell(row)));
    return h("div", { role: "row", "aria-level": row.depth + 1 }, cells, name);
  }

  /** @param {number[]} indexes @param {HTMLElement[]} lines */
  #touchUp(indexes, lines) {
    const tree = this.#tree;
    if (!tree) return;
    const taken = this.#columns.reduce((sum, { width = 0 }) => sum + width, NAME_ROOM);
    const room = Math.max(4 * INDENT, this.element.clientWidth - taken);
    const indent = indentation(indexes.map((index) => tree.rows[index].depth), room);
    const selectedKey = this.selected >= 0 ? frameKey(tree.rows[this.selected]) : "";
    indexes.forEach((index, offset) => {
      const [row, line] = [tree.rows[index], lines[offset]];
      /** @type {HTMLElement} */ (line.lastChild).style.paddingLeft = `${indent(row.depth)}px`;
      if (tree.hasCallees(index)) line.ariaExpanded = String(Boolean(this.#open[index]));
      line.classList.toggle("matched", this.#matches?.(row) ?? false);
      line.classList.toggle("related", frameKey(row) === selectedKey);
    });
  }
}

/**
 * Where true indentation would push names out of sight, only the depths in sight take room.
 * @param {number[]} depths @param {number} room
 * @returns {(depth: number) => number}
 */
function indentation(depths, room) {
  if (Math.max(...depths) * INDENT <= room) return (depth) => depth * INDENT;
  const levels = [...new Set(depths)].sort((a, b) => a - b);
  const step = Math.min(INDENT, room / levels.length);
  return (depth) => levels.indexOf(depth) * step;
}
