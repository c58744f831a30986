// The dominator tree as a table. It holds millions of objects, so a row's children are fetched when it is opened.

import { h } from "../dom.js";
import { bytes, count } from "../format.js";
import { countWidth, numberColumn, shareColumn } from "../profile/columns.js";
import { Table, tableCell, tableHeader } from "../profile/table.js";
import { complain } from "../shell/notices.js";
import { label, nodeName } from "./names.js";

/** @typedef {import("../messages.js").DominatorRow} DominatorRow */
/** @typedef {import("../messages.js").HeapNode} HeapNode */
/**
 * @typedef {object} Branch
 * @property {DominatorRow} row
 * @property {Branch | undefined} parent
 * @property {number} depth
 * @property {Branch[]} children those that were fetched
 * @property {boolean} open
 * @property {boolean} [busy]
 *
 * @typedef {{branch: Branch, rest: boolean}} Line `rest` stands for the branch's children that were not fetched
 */

const INDENT = 12;
const DEEPEST_INDENT = 30;
const FIRST_CHILDREN = 50;

/** @param {Line} line */
function nodeOf({ branch }) {
  return /** @type {HeapNode} */ (branch.row.node);
}

/** @param {Line} line */
function opens({ branch, rest }) {
  return !rest && branch.row.children > 0;
}

/** @param {import("../messages.js").HeapSummary | undefined} heap @returns {import("../profile/columns.js").Column<Line>[]} */
function columns(heap) {
  /** @param {Line} line */
  const retained = (line) => (line.rest ? line.branch.row.omitted_bytes : nodeOf(line).retained_bytes);
  /** @param {"shallow_bytes" | "retained_objects"} field */
  const own = (field) => (/** @type {Line} */ line) => (line.rest ? 0 : nodeOf(line)[field]);
  return [
    shareColumn({ id: "retained", title: "Retained", hint: "What would be freed with it", width: 138 }, retained, bytes, heap?.heap_bytes ?? 0),
    numberColumn({ id: "shallow", title: "Shallow", hint: "The object itself", width: 80 }, own("shallow_bytes"), (n) => (n ? bytes(n) : "")),
    numberColumn({ id: "objects", title: "Objects", hint: "How many would be freed", width: countWidth(heap?.objects ?? 0) + 8 }, own("retained_objects"), (n) => (n ? count(n) : "")),
  ];
}

export class DominatorTree {
  /** @type {Branch | undefined} */
  #root;
  /** @type {Line[]} */
  #lines = [];
  /** @type {import("../profile/columns.js").Column<Line>[]} */
  #columns = [];
  #table;
  #fetchChildren;
  #onSelect;

  /**
   * @param {(id: number, limit: number) => Promise<DominatorRow[]>} fetchChildren gives the node's own row first
   * @param {(node: HeapNode | undefined) => void} onSelect
   */
  constructor(fetchChildren, onSelect) {
    this.#fetchChildren = fetchChildren;
    this.#onSelect = onSelect;
    this.#table = new Table({
      role: "treegrid",
      label: "Dominators",
      build: (/** @type {Line} */ line) => this.#build(line),
      onMove: (position) => this.#choose(position),
      onOpen: (position) => this.#open(this.#lines[position]),
      onKey: (key) => this.#press(key),
    });
    this.element = this.#table.element;
  }

  /** It begins open along the largest children. @param {import("../messages.js").GetDominatorsResponse} reply */
  show({ rows, heap }) {
    /** @type {Branch[]} */
    const above = [];
    for (const row of rows) {
      const depth = row.depth - rows[0].depth;
      const parent = above[depth - 1];
      above[depth] = { row, parent, depth, children: [], open: false };
      parent?.children.push(above[depth]);
    }
    this.#root = above[0];
    for (let branch = above[0]; branch?.children.length; branch = branch.children[0]) branch.open = true;
    this.#columns = columns(heap);
    const all = [...this.#columns, { title: "Object", width: 0 }];
    this.#table.setColumns(all, all.map((column) => tableHeader(column, column.title)));
    this.#lines = [];
    this.#list();
    this.#choose(-1);
    this.element.scrollTop = 0;
  }

  destroy() {
    this.#table.destroy();
  }

  #list() {
    const selected = this.#lines[this.#table.current];
    /** @type {Line[]} */
    const waiting = this.#root ? [{ branch: this.#root, rest: false }] : [];
    this.#lines = [];
    for (let line; (line = waiting.pop()); ) {
      const { branch, rest } = line;
      this.#lines.push(line);
      if (rest || !branch.open) continue;
      if (branch.row.omitted_children) waiting.push({ branch, rest: true });
      for (const child of [...branch.children].reverse()) waiting.push({ branch: child, rest: false });
    }
    this.#table.setItems(this.#lines);
    // Where the selected line stood for the rest, the first of them takes its place.
    this.#choose(selected?.rest ? this.#table.current : this.#position(selected?.branch), false);
  }

  /** @param {Branch | undefined} wanted */
  #position(wanted) {
    return this.#lines.findIndex(({ branch }) => branch === wanted);
  }

  /** @param {number} position */
  #choose(position, reveal = true) {
    const line = this.#lines[position];
    this.#table.current = line ? position : -1;
    if (reveal) this.#table.reveal(this.#table.current);
    this.#table.draw();
    this.#onSelect(line && !line.rest ? nodeOf(line) : undefined);
  }

  /** Opens or closes a branch, or fetches more of its children. @param {Line} line */
  async #open(line) {
    const { branch, rest } = line;
    if (branch.busy || !branch.row.children) return;
    if (rest || (!branch.open && branch.row.omitted_children && branch.children.length < FIRST_CHILDREN)) {
      branch.busy = true;
      this.#list();
      try {
        await this.#extend(line);
      } catch (thrown) {
        complain(thrown);
      }
      branch.busy = false;
    } else branch.open = !branch.open;
    this.#list();
  }

  /** @param {Line} line */
  async #extend(line) {
    const { branch } = line;
    const wanted = Math.max(FIRST_CHILDREN, 4 * branch.children.length);
    const [own, ...rows] = await this.#fetchChildren(nodeOf(line).id, wanted + 1);
    const known = new Map(branch.children.map((child) => [child.row.node?.id, child]));
    branch.children = rows.map((row) => known.get(row.node?.id) ?? { row, parent: branch, depth: branch.depth + 1, children: [], open: false });
    branch.row = { ...own, via: branch.row.via };
    branch.open = true;
  }

  /** @param {string} key */
  #press(key) {
    if (key !== "ArrowRight" && key !== "ArrowLeft") return false;
    const position = this.#table.current;
    const line = this.#lines[position];
    if (!line) this.#choose(0);
    else if (opens(line) && line.branch.open === (key === "ArrowLeft")) this.#open(line);
    else if (key === "ArrowLeft") this.#choose(this.#position((!line.rest && line.branch.parent) || line.branch));
    else if (line.rest) this.#open(line);
    else if (opens(line)) this.#choose(position + 1);
    return true;
  }

  /** @param {Line} line */
  #build(line) {
    const { branch, rest } = line;
    const { via, omitted_children } = branch.row;
    const node = nodeOf(line);
    const depth = branch.depth + Number(rest);
    const named = via && via !== node.name;
    const what = rest
      ? h("span", { class: "twisty more-rows" }, `${count(omitted_children)} more…`)
      : label(named ? via : nodeName(node), named ? nodeName(node) : "", node.estimated);
    const name = tableCell({}, what);
    name.prepend(h("span", { class: opens(line) ? "twisty" : "twisty-space" }));
    name.style.paddingLeft = `${INDENT * Math.min(depth, DEEPEST_INDENT)}px`;
    const cells = this.#columns.map((column) => tableCell(column, column.cell(line)));
    const state = { "aria-level": depth + 1, "aria-expanded": opens(line) ? branch.open : null, "aria-busy": branch.busy || null };
    return h("div", { role: "row", ...state }, cells, name);
  }
}
