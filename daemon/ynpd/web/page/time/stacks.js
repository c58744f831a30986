// The stacks under the timeline: each thread's at a moment, or their call trees over a range.

import { call, timePoint } from "../api.js";
import { fill, h } from "../dom.js";
import { clockTime, count, counted, duration, stateName } from "../format.js";
import { CallTree } from "../profile/calltree.js";
import { TIME, numberColumn, timeColumns } from "../profile/columns.js";
import { TreeTable } from "../profile/tree.js";
import { route } from "../route.js";
import { withFilters } from "../selector.js";
import { cancel, empty, load } from "../states.js";
import { swatch } from "./bars.js";
import { threadId, threadKey } from "./buckets.js";
import { routeSwitch } from "./controls.js";
import { frameLines, frameList } from "./frames.js";
import { describe, selecting } from "./span.js";

/** @typedef {import("../messages.js").Selector} Selector */
/** @typedef {{expand: (open: boolean) => void, text: () => string}} Content */

const MOST_ROWS = 20_000;
/** @type {import("../profile/columns.js").Column<import("../messages.js").TreeRow>} */
const CPU = numberColumn({ id: "cpu", title: "CPU", hint: "CPU time, with all that it calls" }, (row) => row.total_cpu_ns, duration);

export function clearSelection() {
  route.set({ ...selecting(), lane: null });
}

export class Stacks {
  /** @type {TreeTable<import("../messages.js").TreeRow>} */
  #tree = new TreeTable({ label: "Stacks in the range" });
  /** @type {Content | undefined} */
  #content;
  /** @type {string | undefined} */
  #question;

  /** @param {{place: string, source: string}} context */
  constructor(context) {
    this.context = context;
    this.title = h("h2", { class: "clip", "aria-live": "polite" });
    this.body = h("div", { class: "stacks-body" });
    this.only = routeSwitch("only", "Selected thread only", false);
    this.apply = routeSwitch("apply", "Apply filters", true, "The filters above, and the filter sets of the call tree");
    this.clear = h("button", { onclick: clearSelection }, "Clear selection");
    this.copied = h("span", { class: "muted", role: "status" });
    this.actions = [
      h("button", { onclick: () => this.#content?.expand(true) }, "Expand all"),
      h("button", { onclick: () => this.#content?.expand(false) }, "Collapse all"),
      h("button", { onclick: () => this.#copy() }, "Copy all"),
    ];
    const buttons = h("span", { class: "segmented" }, this.actions);
    const toolbar = h("div", { class: "toolbar" }, this.title, this.copied, this.only.element, this.apply.element, buttons, this.clear);
    this.element = h("section", { class: "time-below", "aria-label": "Stacks" }, toolbar, this.body);
    this.#offer(undefined);
  }

  /** @param {import("./lanes.js").Selection} selection @param {Selector | undefined} selector undefined if no thread is left */
  update({ thread, moment, range }, selector) {
    const timed = moment !== undefined || range !== undefined;
    this.only.update();
    this.apply.update();
    this.clear.disabled = !timed && !thread;
    this.element.classList.toggle("time-open", timed);
    const question = JSON.stringify(timed && [moment, range, selector, moment && thread]);
    if (question === this.#question) return;
    this.#question = question;

    const { place, source } = this.context;
    cancel(this.body);
    this.#offer(undefined);
    if (!timed) this.#show("Click a bar for the stacks at that moment, or drag over a range.");
    else if (!selector) this.#show("Stacks", empty("No thread is selected", "Select one above, or widen the filters."));
    else if (moment !== undefined) {
      /** @param {AbortSignal} signal */
      const fetch = async (signal) => call(place, "GetStacks", { source, selector: await withFilters(selector), time: timePoint(moment) }, { signal });
      load(this.body, fetch, (reply) => this.#showMoment(reply, moment, thread));
    } else if (range) {
      /** @type {Selector} */
      const within = { ...selector, start: timePoint(range.start), end: timePoint(range.end), clock: "CLOCK_WALL" };
      /** @param {AbortSignal} signal */
      const fetch = async (signal) => call(place, "GetTree", { source, selector: await withFilters(within), grouping: "GROUPING_THREAD", limit: MOST_ROWS }, { signal });
      load(this.body, fetch, (reply) => this.#showRange(reply, range));
    }
  }

  destroy() {
    cancel(this.body);
    this.#tree.destroy();
  }

  /** @param {string} title @param {HTMLElement} [element] @param {Content} [content] */
  #show(title, element, content) {
    this.title.title = title;
    fill(this.title, title);
    fill(this.body, element);
    this.#offer(content);
  }

  /** @param {Content | undefined} content what the buttons act on; nothing while a selection loads */
  #offer(content) {
    this.#content = content;
    fill(this.copied);
    for (const button of this.actions) button.disabled = !content;
  }

  /** @param {import("../messages.js").GetStacksResponse} reply @param {number} moment @param {string} [selected] */
  #showMoment({ threads, coverage }, moment, selected) {
    const title = `${counted(threads.length, "thread")} at ${clockTime(coverage?.end_time ?? moment, 3)}`;
    if (!threads.length) return this.#show(title, empty("No sample at this moment", "Click a bar, or widen the filters."));
    const ordered = threads.toSorted((a, b) => Number(threadKey(b) === selected) - Number(threadKey(a) === selected));
    /** @param {import("../messages.js").ThreadStack} thread */
    const doing = (thread) => stateName(thread.state) + (thread.holds_gil ? ", holds the GIL" : "");
    const items = ordered.map((thread, index) => {
      const name = [h("bdi", { class: "clip" }, thread.name), h("span", { class: "muted" }, threadId(thread))];
      const top = h("bdi", { class: "stack-top muted clip" }, thread.frames[0]?.function);
      const summary = h("summary", { class: threadKey(thread) === selected ? "stack-selected" : null }, name, swatch(thread.state), doing(thread), top);
      return h("details", { class: "stack", open: !index }, summary, frameList(thread.frames));
    });
    this.#show(title, h("div", { class: "stacks-list" }, items), {
      expand: (open) => items.forEach((item) => (item.open = open)),
      text: () => ordered.flatMap((each) => [`Thread ${threadId(each)} "${each.name}": ${doing(each)}`, ...frameLines(each.frames), ""]).join("\n"),
    });
  }

  /** @param {import("../messages.js").GetTreeResponse} reply @param {import("./span.js").Span} range */
  #showRange({ rows, total_rows: total, coverage }, range) {
    const cut = rows.length < total ? `, the top ${count(rows.length)} of ${count(total)} rows` : "";
    const title = `${counted(coverage?.samples ?? 0, "sample")}, ${describe(range)}${cut}`;
    if (!rows.length) return this.#show(title, empty("No sample in this range", "Drag over some bars, or widen the filters."));
    const [tree, whole] = [this.#tree, coverage?.total_ns ?? 0];
    this.#show(title, tree.element, { expand: (open) => (open ? tree.expandAll() : tree.collapseAll()), text: () => tree.text() });
    const columns = timeColumns(whole);
    tree.show(new CallTree(rows, TIME, whole), [columns.total, columns.selfAmount, CPU]);
  }

  async #copy() {
    try {
      await navigator.clipboard.writeText(`${this.title.textContent}\n${this.#content?.text()}`);
      fill(this.copied, "Copied");
    } catch {
      fill(this.copied, "Not copied: allow this page the clipboard.");
    }
  }
}
