// Where each row of a call tree lies in a flame graph.

/** @template {import("./calltree.js").TreeNode} Row */
export class FlameLayout {
  /** @param {import("./calltree.js").CallTree<Row>} tree */
  constructor(tree) {
    const { rows, weight, whole } = tree;
    this.tree = tree;
    /** Left edges and widths, as fractions of the whole. */
    this.left = new Float64Array(rows.length);
    this.width = new Float64Array(rows.length).map((_, index) => weight.total(rows[index]) / (whole || 1));
    /** The rows of each depth that weigh anything, from left to right. @type {number[][]} */
    this.levels = [];
    const nextLeft = [0];
    rows.forEach(({ depth }, index) => {
      this.left[index] = nextLeft[depth + 1] = nextLeft[depth];
      nextLeft[depth] += this.width[index];
      if (this.width[index]) (this.levels[depth] ??= []).push(index);
    });
  }

  /** The place in a level of the first row that ends after `x`. @param {number[]} level @param {number} x */
  firstAfter(level, x) {
    let [low, high] = [0, level.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.left[level[middle]] + this.width[level[middle]] > x) high = middle;
      else low = middle + 1;
    }
    return low;
  }

  /** @param {number} depth @param {number} x @returns {number} the row there, or -1 */
  at(depth, x) {
    const level = this.levels[depth] ?? [];
    const index = level[this.firstAfter(level, x)] ?? -1;
    return index >= 0 && this.left[index] <= x ? index : -1;
  }

  /** The row that an arrow key leads to, or the same one at an edge. @param {number} index @param {string} key */
  neighbour(index, key) {
    const { parent, depth } = this.tree.rows[index];
    if (key === "ArrowUp") return parent < 0 ? index : parent;
    if (key === "ArrowDown") return this.tree.hasCallees(index) && this.width[index + 1] ? index + 1 : index;
    const level = this.levels[depth] ?? [];
    return level[level.indexOf(index) + (key === "ArrowLeft" ? -1 : 1)] ?? index;
  }
}
