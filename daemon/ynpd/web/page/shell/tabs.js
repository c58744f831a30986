// The tabs of a source, and the view that the chosen one shows.

import { fill, h } from "../dom.js";
import { route } from "../route.js";
import { empty, loading } from "../states.js";
import { heapViews, hostsView, views } from "../views/index.js";

/** Has the chosen view's code come while the source is looked up. Mounting it reports a failure. */
export function preloadView() {
  const named = [...heapViews, ...views, hostsView].find(({ id }) => id === route.get("view"));
  (named ?? views[0]).module().catch(() => {});
}

export class Tabs {
  #views = views;
  /** @type {HTMLAnchorElement[]} */
  #tabs = [];
  /** @type {import("../views/index.js").Context | undefined} */
  #context;
  /** @type {{id: string, view?: import("../views/index.js").View, mounted?: import("../views/index.js").Mounted} | undefined} */
  #shown;
  list = h("div", { id: "tabs", role: "tablist", "aria-label": "Views", onkeydown: (event) => this.#step(event) });
  panel = h("div", { id: "view", role: "tabpanel" }, loading());

  /** Begins the chosen view afresh. @param {import("../views/index.js").Context} context */
  start(context) {
    this.stop();
    this.#context = context;
    if (!this.#tabs.length) {
      if (context.heap) this.#views = [...heapViews, ...views];
      if (context.hosts) this.#views = [...views, hostsView];
      this.#tabs = this.#views.map(({ id, title }) => h("a", { id: `tab-${id}`, role: "tab", "aria-controls": "view" }, title));
      fill(this.list, this.#tabs);
    }
    this.update();
  }

  stop() {
    this.#shown?.mounted?.destroy();
    this.#shown = this.#context = undefined;
    fill(this.panel);
  }

  update() {
    const { id } = this.#chosen();
    this.#tabs.forEach((tab, i) => {
      tab.href = route.href({ view: this.#views[i].id });
      tab.ariaSelected = String(this.#views[i].id === id);
      tab.tabIndex = this.#views[i].id === id ? 0 : -1;
    });
    this.panel.setAttribute("aria-labelledby", `tab-${id}`);
    if (this.#shown?.id === id) this.#shown.mounted?.update();
    else if (this.#context) this.#mount(this.#context);
  }

  /** @param {number} index */
  choose(index) {
    if (this.#views[index]) route.set({ view: this.#views[index].id });
    return index in this.#views;
  }

  /** @returns {import("../main.js").KeyGroup[]} */
  keys() {
    return [
      ["Views", [[`1 to ${Math.min(9, this.#views.length)}`, "Show that tab"], ["← →", "On a tab: the one before or after"]]],
      [this.#chosen().title, this.#shown?.view?.keys ?? []],
    ];
  }

  #chosen() {
    return this.#views.find(({ id }) => id === route.get("view")) ?? this.#views[0];
  }

  /** @param {import("../views/index.js").Context} context */
  async #mount(context) {
    const { id, module } = this.#chosen();
    this.#shown?.mounted?.destroy();
    this.#shown = { id };
    const shown = this.#shown;
    const element = h("div", { class: "view" });
    fill(this.panel, element);
    const loaded = await module().catch(() => undefined);
    if (this.#shown !== shown) return;
    // A browser remembers a failed import until the page is loaded again.
    const reload = h("button", { onclick: () => location.reload() }, "Reload");
    if (!loaded) return fill(element, empty("This view could not be loaded", "Check that `ynp ui` is still running, then reload.", reload));
    shown.view = loaded.default;
    shown.mounted = shown.view.mount(element, context);
  }

  /** @param {KeyboardEvent} event */
  #step(event) {
    const here = this.#views.indexOf(this.#chosen());
    const next = { ArrowLeft: here + this.#views.length - 1, ArrowRight: here + 1, Home: 0, End: this.#views.length - 1 }[event.key];
    if (next === undefined || event.altKey) return;
    event.preventDefault();
    event.stopPropagation();
    this.choose(next % this.#views.length);
    this.#tabs[next % this.#views.length].focus();
  }
}
