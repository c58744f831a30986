// The tabs of a source, and the view that the chosen one shows.

import { fill, h } from "../dom.js";
import { route } from "../route.js";
import { empty, loading } from "../states.js";
import { views } from "../views/index.js";

function chosen() {
  return views.find(({ id }) => id === route.get("view")) ?? views[0];
}

export class Tabs {
  #tabs = views.map(({ id, title }) => h("a", { id: `tab-${id}`, role: "tab", "aria-controls": "view" }, title));
  /** @type {import("../views/index.js").Context | undefined} */
  #context;
  /** @type {{id: string, view?: import("../views/index.js").View, mounted?: import("../views/index.js").Mounted} | undefined} */
  #shown;
  list = h("div", { id: "tabs", role: "tablist", "aria-label": "Views", onkeydown: (event) => this.#step(event) }, this.#tabs);
  panel = h("div", { id: "view", role: "tabpanel" }, loading());

  /** Begins the chosen view afresh. @param {import("../views/index.js").Context} context */
  start(context) {
    this.stop();
    this.#context = context;
    this.update();
  }

  /** @param {HTMLElement} [instead] */
  stop(instead) {
    this.#shown?.mounted?.destroy();
    this.#shown = this.#context = undefined;
    fill(this.panel, instead);
  }

  update() {
    const { id } = chosen();
    this.#tabs.forEach((tab, i) => {
      tab.href = route.href({ view: views[i].id });
      tab.ariaSelected = String(views[i].id === id);
      tab.tabIndex = views[i].id === id ? 0 : -1;
    });
    this.panel.setAttribute("aria-labelledby", `tab-${id}`);
    if (this.#shown?.id === id) this.#shown.mounted?.update();
    else if (this.#context) this.#mount(this.#context);
  }

  /** @param {number} index */
  choose(index) {
    if (views[index]) route.set({ view: views[index].id });
    return index in views;
  }

  /** @returns {import("../main.js").KeyGroup[]} */
  keys() {
    return [
      ["Views", [[`1 to ${Math.min(9, views.length)}`, "Show that tab"], ["← →", "On a tab: the one before or after"]]],
      [chosen().title, this.#shown?.view?.keys ?? []],
    ];
  }

  /** @param {import("../views/index.js").Context} context */
  async #mount(context) {
    const { id, module } = chosen();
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
    const here = views.indexOf(chosen());
    const next = { ArrowLeft: here + views.length - 1, ArrowRight: here + 1, Home: 0, End: views.length - 1 }[event.key];
    if (next === undefined || event.altKey) return;
    event.preventDefault();
    event.stopPropagation();
    this.choose(next % views.length);
    this.#tabs[next % views.length].focus();
  }
}
