// The html export: the flame graph, the tree and the grid of one profile, with no server.

import { fill, h } from "./dom.js";
import { bytes, count } from "./format.js";
import { CallTree, weighty } from "./profile/calltree.js";
import { FUNCTION, TIME, numberColumn, shareColumn } from "./profile/columns.js";
import { coverageLine } from "./profile/coverage.js";
import { FlameGraph } from "./profile/flame.js";
import { TreeAndGrid } from "./profile/linked.js";
import { memoryState } from "./profile/state.js";
import { showProfile, timeTree } from "./profile/timed.js";
import { empty } from "./states.js";
import { toggleTheme } from "./theme.js";

/** @typedef {import("./profile/timed.js").Profile} Profile */

/**
 * In the tree and grid of allocations and exceptions, the fields of nanoseconds hold bytes or counts.
 * @param {Profile["tree"]} tree
 */
function otherWeight({ coverage, rows }) {
  if (coverage?.data !== "RECORDING_ALLOC" && coverage?.data !== "RECORDING_EXCEPTIONS") return undefined;
  const roots = rows.filter(({ depth }) => depth === 0);
  const whole = roots.reduce((sum, row) => sum + row.total_ns, 0);
  if (coverage.data === "RECORDING_EXCEPTIONS") return { whole, format: count, meaning: `${count(whole)} raised`, estimated: false };
  const estimated = roots.reduce((sum, row) => sum + row.total_samples, 0) !== coverage.samples;
  if (coverage.measure === "MEASURE_COUNT") return { whole, format: count, meaning: `${count(whole)} allocated`, estimated };
  return { whole, format: bytes, meaning: `${bytes(whole)} ${coverage.measure === "MEASURE_LIVE_BYTES" ? "live" : "allocated"}`, estimated };
}

/** @param {HTMLElement} element @param {{title: string} & Profile} profile */
export function show(element, { title, tree, grid }) {
  const state = memoryState();
  /** @type {FlameGraph<import("./profile/timed.js").TreeRow>} */
  const flame = new FlameGraph(state);
  /** @type {TreeAndGrid<import("./profile/timed.js").TreeRow, import("./profile/timed.js").GridRow>} */
  const linked = new TreeAndGrid(state);
  const other = otherWeight(tree);
  const status = coverageLine(tree, other?.meaning);
  if (other) {
    const { format, whole } = other;
    const calls = new CallTree(weighty(tree.rows, TIME), { total: TIME.total, self: TIME.self, format }, whole);
    const [total, self] = [{ id: "total", title: "Total" }, { id: "self", title: "Self" }];
    const [totalShare, selfShare] = [shareColumn(total, TIME.total, format, whole), shareColumn(self, TIME.self, format, whole)];
    flame.show(calls);
    linked.show(calls, [totalShare, numberColumn({ ...self, width: 82 }, TIME.self, format)], grid.rows.filter(TIME.total), [FUNCTION, selfShare, totalShare]);
    if (other.estimated) status.append(h("span", { class: "warning" }, "Estimates, scaled up from the allocations that were recorded"));
  } else {
    flame.show(timeTree(tree));
    showProfile(linked, { tree, grid });
  }

  const controls = h("div", { class: "toolbar" });
  const body = h("div", { class: "profile-part" });
  const parts = [flame, linked];
  const tabs = ["Flame graph", "Call tree"].map((name, number) => h("button", { type: "button", onclick: () => open(number) }, name));
  /** @param {number} number */
  function open(number) {
    tabs.forEach((tab, each) => tab.setAttribute("aria-pressed", String(each === number)));
    fill(controls, parts[number].controls);
    fill(body, tree.rows.length ? parts[number].element : empty("No samples", "Export again with a wider range or fewer selectors."));
    parts[number].sync();
  }

  const header = h(
    "header",
    { class: "toolbar" },
    h("h1", { class: "clip" }, title),
    h("span", { class: "segmented" }, tabs),
    h("span", { class: "spacer" }),
    h("button", { type: "button", class: "quiet", onclick: toggleTheme }, "Light or dark"),
  );
  element.classList.add("profile-part");
  fill(element, header, controls, body, h("div", { class: "statusbar" }, status));
  open(0);
}
