// The html export: the flame graph, the tree and the grid of one profile, with no server.

import { fill, h } from "./dom.js";
import { coverageLine } from "./profile/coverage.js";
import { FlameGraph } from "./profile/flame.js";
import { TreeAndGrid } from "./profile/linked.js";
import { memoryState } from "./profile/state.js";
import { showProfile, timeTree } from "./profile/timed.js";
import { empty } from "./states.js";
import { toggleTheme } from "./theme.js";

/** @param {HTMLElement} element @param {{title: string} & import("./profile/timed.js").Profile} profile */
export function show(element, { title, tree, grid }) {
  const state = memoryState();
  /** @type {FlameGraph<import("./profile/timed.js").TreeRow>} */
  const flame = new FlameGraph(state);
  /** @type {TreeAndGrid<import("./profile/timed.js").TreeRow, import("./profile/timed.js").GridRow>} */
  const linked = new TreeAndGrid(state);
  flame.show(timeTree(tree));
  showProfile(linked, { tree, grid });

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
  fill(element, header, controls, body, h("div", { class: "statusbar" }, coverageLine(tree)));
  open(0);
}
