// The paths from the roots of a heap: to its biggest retainers, a class's instances or one object.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { bytes, count, counted } from "../format.js";
import { className, nodeName, pathLabel, toClassPaths, toDominated } from "../heap/names.js";
import { mountHeap } from "../heap/scaffold.js";
import { summaryLine } from "../heap/summary.js";
import { countWidth, numberColumn, shareColumn } from "../profile/columns.js";
import { Grid } from "../profile/grid.js";
import { routeLink, routeState } from "../profile/routed.js";
import { section, sideBySide } from "../profile/splitter.js";
import { route } from "../route.js";
import { empty } from "../states.js";

/** @typedef {import("../messages.js").PathRow} PathRow */

const MOST_PATHS = 200;

/** @param {PathRow} row */
function text({ path }) {
  return path?.text ?? "";
}

/** @param {import("../messages.js").GetPathsResponse} reply @returns {import("../profile/columns.js").Column<PathRow>[]} */
function columns({ heap, rows }) {
  const width = countWidth(Math.max(0, ...rows.map((row) => row.count)));
  /** @param {PathRow} row */
  function cell(row) {
    const end = row.path?.steps.at(-1)?.node;
    return pathLabel(text(row), `${end ? nodeName(end) : ""}${row.also_held_by.length ? ", shared" : ""}`, end?.estimated);
  }
  return [
    shareColumn({ id: "retained", title: "Retained", hint: "What would be freed with the objects at its end", width: 138 }, (/** @type {PathRow} */ row) => row.retained_bytes, bytes, heap?.heap_bytes ?? 0),
    numberColumn({ id: "count", title: "Count", hint: "Paths that differ only in indexes and keys are one row", width }, (/** @type {PathRow} */ row) => row.count, count),
    { id: "path", title: "Path", value: text, text, cell },
  ];
}

/** @param {import("../messages.js").HeapStep} step */
function edgeName({ edge, label }) {
  const kind = edge.replace("HEAP_EDGE_KIND_", "").toLowerCase();
  return [h("span", { class: "muted" }, `${kind} `), label];
}

/** @param {string} name @param {string[]} words @param {string[]} numbers @param {import("../dom.js").Child[][][]} rows */
function table(name, words, numbers, rows) {
  /** @param {number} column */
  const look = (column) => ({ class: column >= words.length && "number" });
  const head = h("thead", null, h("tr", null, [...words, ...numbers].map((title, i) => h("th", look(i), title))));
  return h("table", { "aria-label": name }, head, h("tbody", null, rows.map((cells) => h("tr", null, cells.map((cell, i) => h("td", look(i), cell))))));
}

/** @param {PathRow} row */
function explanation(row) {
  const omitted = row.path?.omitted_steps;
  const steps = (row.path?.steps ?? []).flatMap((step) => (step.node ? [[edgeName(step), [routeLink(nodeName(step.node), toDominated(step.node))], [bytes(step.node.retained_bytes)]]] : []));
  const contents = row.contents.map((each) => [[routeLink(className(each), toClassPaths(each))], [count(each.count)], [bytes(each.shallow_bytes)]]);
  return [
    h("p", { class: "path-text mono" }, text(row)),
    row.count > 1 && h("p", { class: "path-text muted" }, `The largest of ${count(row.count)} such paths.`),
    ...row.also_held_by.map((other) => h("p", { class: "path-text" }, h("span", { class: "muted" }, "Also held by "), h("span", { class: "mono" }, other))),
    Boolean(omitted) && h("p", { class: "path-text muted" }, `Left out in the middle: ${counted(omitted ?? 0, "step")}.`),
    table("Steps", ["Reference", "To"], ["Retained"], steps),
    contents.length > 0 && table("Contents", ["What it retains"], ["Count", "Size"], contents),
  ];
}

/** One field for both subjects, since no class's name begins with a digit. */
function subjectField() {
  const input = h("input", { type: "search", class: "subject-field", placeholder: "A class, an object's id or 0xADDRESS", "aria-label": "Paths to", spellcheck: "false" });
  const subject = () => route.get("object") ?? route.get("class") ?? "";
  function apply() {
    const typed = input.value.trim();
    route.set({ class: null, object: null, ...(typed && { [/^\d/.test(typed) ? "object" : "class"]: typed }) });
  }
  input.addEventListener("change", apply);
  const all = h("button", { type: "button", onclick: () => route.set({ class: null, object: null }) }, "Biggest retainers");
  /** @type {string | undefined} */
  let shown;
  function sync() {
    if (shown !== subject()) input.value = shown = subject();
    all.hidden = !shown;
  }
  return { controls: [h("label", null, h("span", { class: "muted" }, "Paths to"), input), all], sync };
}

/** @type {import("./index.js").View} */
export default {
  keys: [["Enter", "Show what the end of the selected path keeps alive"]],
  mount(element, { place, source }) {
    const subject = subjectField();
    const pane = h("div", { class: "path-pane" });
    const shownRows = h("span", { class: "muted" });
    /** @type {Grid<PathRow>} */
    const grid = new Grid({
      label: "Paths",
      onSort: (sort) => routeState.set({ sort }),
      onSelect: (row) => fill(pane, explanation(row)),
      onOpen(row) {
        const end = row.path?.steps.at(-1)?.node;
        if (end) route.set(toDominated(end));
      },
    });
    return mountHeap(element, {
      element: sideBySide(h("div", { class: "profile-part" }, grid.element), section("Selected path", "from the roots", pane), 60),
      controls: [...subject.controls, h("span", { class: "spacer" }), shownRows],
      keys: ["class", "object"],
      fetch(signal) {
        const [object, class_name] = [route.get("object"), route.get("class")];
        shownRows.textContent = "";
        return call(place, "GetPaths", { source, limit: MOST_PATHS, ...(object ? { object } : class_name && { class_name }) }, { signal });
      },
      show(reply) {
        const { rows, total_rows } = reply;
        grid.show(rows, columns(reply));
        grid.choose(0);
        shownRows.textContent = `${total_rows > rows.length ? `${count(rows.length)} of ` : ""}${counted(total_rows, "path")}`;
        return { status: [summaryLine(reply.heap)], notice: !rows.length && empty("No such paths", "The Classes tab lists what is on this heap.") };
      },
      sync() {
        subject.sync();
        grid.sortBy(route.get("sort") ?? "");
      },
      destroy: () => grid.destroy(),
    });
  },
};
