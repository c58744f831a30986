// The profile of any selector, for a view to put beneath its charts: the tree beside the grid.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { filterSummary, withFilters } from "../selector.js";
import { cancel, load } from "../states.js";
import { coverageLine } from "./coverage.js";
import { TreeAndGrid } from "./linked.js";
import { noSamples } from "./nothing.js";
import { functionLinks } from "./routed.js";
import { memoryState } from "./state.js";
import { MOST_ROWS, showProfile } from "./timed.js";

/** @typedef {import("../selector.js").Selector} Selector */
/** @typedef {import("../messages.js").Grouping | undefined} Grouping */

/**
 * @param {{place: "daemon" | "files", source: string}} context
 * @param {{selector: Selector, grouping?: Grouping}} request
 * @param {AbortSignal} signal
 */
export async function fetchProfile({ place, source }, { selector, grouping }, signal) {
  const [tree, grid] = await Promise.all([
    call(place, "GetTree", { source, selector, grouping, limit: MOST_ROWS }, { signal }),
    call(place, "GetGrid", { source, selector, limit: MOST_ROWS }, { signal }),
  ]);
  return { tree, grid };
}

export class ProfilePanel {
  /** @type {TreeAndGrid<import("./timed.js").TreeRow, import("./timed.js").GridRow>} */
  #linked = new TreeAndGrid(memoryState(), functionLinks);
  #notice = h("div", { class: "profile-part", hidden: true });
  #status = h("div", { class: "statusbar" });
  element = h("div", { class: "profile-part profile-panel" }, this.#linked.element, this.#notice, this.#status);
  #context;

  /** @param {{place: "daemon" | "files", source: string}} context */
  constructor(context) {
    this.#context = context;
  }

  /** The user's filters apply unless the selector is `unfiltered`. @param {Selector} selector */
  show(selector) {
    return load(
      this.element,
      async (signal) => {
        const [filtered, filters] = await Promise.all([withFilters(selector), selector.unfiltered ? "" : filterSummary()]);
        return { filters, ...(await fetchProfile(this.#context, { selector: filtered }, signal)) };
      },
      (profile) => {
        const found = Boolean(profile.tree.coverage?.total_ns);
        this.#linked.element.hidden = !found;
        this.#notice.hidden = found;
        fill(this.#notice, !found && noSamples(profile.tree.coverage));
        const status = coverageLine(profile.tree);
        if (profile.filters) status.append(h("span", null, `Filters: ${profile.filters}`));
        fill(this.#status, status);
        showProfile(this.#linked, profile);
      },
    );
  }

  destroy() {
    cancel(this.element);
    this.#linked.destroy();
  }
}
