// The dialog that chooses the filter sets and their mode, and edits the user's own sets.

import { deleteFilterSet, filterSets, saveFilterSet, switchFilterSets } from "../api.js";
import { fill, h } from "../dom.js";
import { route } from "../route.js";
import { NO_SETS, filterSummary, setsInRoute, splitPatterns, usable } from "../selector.js";
import { explain } from "../states.js";

/** @typedef {import("../api.js").FilterSet} FilterSet */

/** @type {[mode: string | null, title: string, meaning: string][]} */
const MODES = [
  [null, "Exclusive", "collapse the code in the chosen sets"],
  ["include", "Inclusive", "collapse all other code"],
  ["off", "Off", "show every frame, whatever the session's options"],
];

export class FilterButton {
  /** @type {FilterDialog | undefined} */
  #dialog;
  element = h("button", { type: "button", class: "filter-button clip", "aria-haspopup": "dialog" }, "Filters");

  /** @param {() => void} onEdit called when a set's patterns change, which the route does not show */
  constructor(onEdit) {
    this.element.addEventListener("click", () => (this.#dialog = new FilterDialog(onEdit)));
  }

  async sync() {
    const summary = await filterSummary();
    const active = summary !== "";
    this.element.textContent = this.element.title = active ? `Filters: ${summary}` : route.get("filter") === "off" ? "Filters: off" : "Filters";
    this.element.classList.toggle("active", active);
  }

  close() {
    this.#dialog?.element.close();
  }
}

class FilterDialog {
  /** @type {FilterSet[]} */
  #sets = [];
  /** @type {Set<string>} */
  #chosen = new Set();
  #list = h("div", { class: "filter-sets", role: "group", "aria-label": "Filter sets" });
  #editor = h("div");
  #problem = h("p", { class: "failure", role: "alert" });
  #work = Promise.resolve();
  #onEdit;

  /** @param {() => void} onEdit */
  constructor(onEdit) {
    this.#onEdit = onEdit;
    const modes = MODES.map(([mode, title, meaning]) =>
      h(
        "label",
        null,
        h("input", { type: "radio", name: "mode", checked: route.get("filter") === mode, onchange: () => route.set({ filter: mode }) }),
        title,
        h("span", { class: "muted" }, meaning),
      ),
    );
    const patterns = h("input", { type: "text", value: route.get("patterns"), placeholder: "shop.billing, django", spellcheck: "false" });
    patterns.addEventListener("change", () => route.set({ patterns: splitPatterns(patterns.value).join(",") || null }));
    /** @type {HTMLDialogElement} */
    this.element = h(
      "dialog",
      { class: "filter-dialog", "aria-label": "Filters", onclose: () => this.element.remove() },
      h("h2", null, "Filters"),
      h(
        "p",
        { class: "muted" },
        "A run of filtered frames shows as its first frame, which takes their time and has a red corner ",
        h("span", { class: "opaque-corner" }),
        ". The total never changes.",
      ),
      h("div", { class: "filter-modes", role: "radiogroup", "aria-label": "Mode" }, modes),
      h(
        "div",
        { class: "profile-controls" },
        h("h3", { class: "spacer" }, "Sets"),
        h("button", { onclick: () => this.#switch(this.#sets.filter(usable), true) }, "Select all"),
        h("button", { onclick: () => this.#switch(this.#sets, false) }, "Select none"),
        h("button", { onclick: () => this.#edit() }, "New set"),
      ),
      this.#list,
      this.#editor,
      h("label", { class: "filter-field" }, "More patterns, for this page only", patterns),
      this.#problem,
      h("div", { class: "actions" }, h("button", { class: "primary", onclick: () => this.element.close() }, "Done")),
    );
    document.body.append(this.element);
    this.element.showModal();
    this.#attempt(() => this.#read());
  }

  async #read() {
    this.#sets = (await filterSets()).sets;
    const named = setsInRoute();
    this.#chosen = new Set(this.#sets.filter((set) => usable(set) && (named?.includes(set.name) ?? set.on)).map(({ name }) => name));
    fill(this.#list, this.#sets.map((set) => this.#row(set)));
  }

  /** @param {FilterSet} set */
  #row(set) {
    const { name } = set;
    const box = h("input", { type: "checkbox", value: name, checked: this.#chosen.has(name), disabled: !usable(set) });
    box.addEventListener("change", () => this.#switch([set], box.checked));
    const content = set.built_in ? set.description : set.patterns.join(", ") || "no patterns";
    return h(
      "div",
      { class: "profile-controls" },
      h("label", null, box, `@${name}`),
      h("span", { class: "muted clip spacer", title: content }, content),
      !set.built_in && h("button", { class: "quiet", "aria-label": `Edit @${name}`, onclick: () => this.#edit(set) }, "Edit"),
    );
  }

  /** The route holds the choice for this page, and the switches keep it for the next and for `ynp`. @param {{name: string}[]} sets @param {boolean} on */
  #switch(sets, on) {
    const names = sets.map(({ name }) => name);
    for (const name of names) this.#chosen[on ? "add" : "delete"](name);
    for (const box of this.#list.querySelectorAll("input")) box.checked = this.#chosen.has(box.value);
    this.#publish();
    this.#attempt(() => switchFilterSets(names, on));
  }

  #publish() {
    route.set({ sets: [...this.#chosen].map((name) => `@${name}`).join(",") || NO_SETS });
  }

  /** @param {FilterSet} [set] none for a new one */
  #edit(set) {
    const name = h("input", { type: "text", value: set?.name, required: true, readonly: Boolean(set), spellcheck: "false" });
    const patterns = h("textarea", { rows: 4, required: true, spellcheck: "false", placeholder: "django\nshop.billing" });
    patterns.value = set?.patterns.join("\n") ?? "";
    const remove = h("button", { type: "button" }, "Delete set");
    remove.addEventListener("click", () => {
      if (set && remove.classList.contains("danger")) this.#attempt(() => this.#delete(set.name));
      remove.classList.add("danger");
      remove.textContent = `Really delete @${set?.name}`;
    });
    /** @param {SubmitEvent} event */
    const onsubmit = (event) => {
      event.preventDefault();
      this.#attempt(() => this.#save(name.value.trim().replace(/^@/, "").toLowerCase(), splitPatterns(patterns.value), !set));
    };
    const form = h(
      "form",
      { class: "filter-editor", onsubmit },
      h("label", { class: "filter-field" }, "Name", name),
      h("label", { class: "filter-field" }, "Patterns: the start of a dotted name, one a line", patterns),
      h(
        "div",
        { class: "profile-controls" },
        set && remove,
        h("span", { class: "spacer" }),
        h("button", { type: "button", onclick: () => fill(this.#editor) }, "Cancel"),
        h("button", { type: "submit" }, "Save set"),
      ),
    );
    fill(this.#editor, form);
    (set ? patterns : name).focus();
  }

  /** @param {string} name @param {string[]} patterns @param {boolean} isNew */
  async #save(name, patterns, isNew) {
    if (isNew && this.#sets.some((set) => set.name === name)) throw new Error(`There is a set @${name} already. Choose another name, or edit that one.`);
    await saveFilterSet(name, patterns);
    fill(this.#editor);
    await this.#read();
    if (isNew) this.#switch(this.#sets.filter((set) => set.name === name && usable(set)), true);
    else this.#onEdit();
  }

  /** @param {string} name */
  async #delete(name) {
    await deleteFilterSet(name);
    fill(this.#editor);
    await this.#read();
    this.#publish();
  }

  /** One at a time, since each step rewrites a file. @param {() => Promise<unknown>} step */
  #attempt(step) {
    this.#problem.textContent = "";
    this.#work = this.#work.then(step).then(
      () => {},
      (thrown) => {
        const { cause, remedy } = explain(thrown);
        this.#problem.textContent = `${cause} ${remedy}`;
      },
    );
  }
}
