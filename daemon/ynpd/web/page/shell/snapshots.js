// Home's list of snapshots: their status, and opening, comparing and deleting them.

import { call } from "../api.js";
import { h } from "../dom.js";
import { UNKNOWN, bytes, count, counted, dateTime, duration } from "../format.js";
import { route } from "../route.js";
import { empty } from "../states.js";
import { actionButton, attempt, forOperator } from "./actions.js";
import { Checks, compareButton } from "./checks.js";
import { confirmed } from "./dialogs.js";
import { isPlainClick, link } from "./links.js";
import { Listing } from "./listing.js";
import { announce } from "./notices.js";

/** @typedef {import("../messages.js").Snapshot} Snapshot */

const NAMES_LISTED = 8;

/** @type {Record<string, string>} */
const STATUSES = {
  SNAPSHOT_STATUS_NEW: "New",
  SNAPSHOT_STATUS_ANALYZING: "Analysing",
  SNAPSHOT_STATUS_READY: "Ready",
  SNAPSHOT_STATUS_FAILED: "Failed",
};

/** @param {Snapshot} snapshot */
function hasFailed(snapshot) {
  return snapshot.status === "SNAPSHOT_STATUS_FAILED";
}

/** @param {Snapshot} snapshot */
function failure({ error }) {
  return `Data load error: ${error}`;
}

/** @param {Snapshot} snapshot */
export function snapshotLength({ start_time, end_time }) {
  return start_time && end_time ? duration((end_time - start_time) * 1e6) : UNKNOWN;
}

/** @param {Snapshot[]} doomed */
function confirmDeletion(doomed) {
  const names = doomed.slice(0, NAMES_LISTED).map(({ name }) => h("li", null, name));
  const rest = doomed.length > NAMES_LISTED && h("li", { class: "muted" }, `and ${count(doomed.length - NAMES_LISTED)} more`);
  const size = bytes(doomed.reduce((sum, each) => sum + each.size_bytes, 0));
  const warning = h("p", null, `This removes ${size} from the daemon's disk, and cannot be undone.`);
  return confirmed(`Delete ${counted(doomed.length, "snapshot")}?`, "Delete", h("ul", null, names, rest), warning);
}

/** @param {() => Promise<void>} refresh @returns {import("./home.js").Part<Snapshot>} */
export function snapshots(refresh) {
  /** Those that this page waits for, which the next refresh would report too late. @type {Set<string>} */
  const analysing = new Set();
  let lastClicked = "";

  /** @param {Snapshot} snapshot */
  function status(snapshot) {
    return analysing.has(snapshot.id) ? "Analysing" : (STATUSES[snapshot.status] ?? "Unknown");
  }

  /** @param {string} id */
  async function open(id) {
    lastClicked = id;
    analysing.add(id);
    listing.draw();
    try {
      const { snapshot } = await call("daemon", "AnalyzeSnapshot", { snapshot_id: id });
      if (snapshot && hasFailed(snapshot)) throw new Error(failure(snapshot));
      if (lastClicked === id && listing.element.isConnected) route.set({ source: id }, { reset: true });
    } finally {
      analysing.delete(id);
      await refresh();
    }
  }

  /** @param {Snapshot} snapshot */
  function name(snapshot) {
    const onclick = (/** @type {MouseEvent} */ event) => {
      if (!isPlainClick(event)) return;
      event.preventDefault();
      attempt(() => open(snapshot.id));
    };
    return [
      link({ source: snapshot.id }, { class: "main", title: snapshot.name, onclick }, snapshot.name),
      snapshot.heap_objects > 0 && h("span", { class: "badge memory", title: counted(snapshot.heap_objects, "object") }, "Memory"),
      hasFailed(snapshot) && h("span", { class: "reason failure", tabindex: 0, title: snapshot.error }, failure(snapshot)),
    ];
  }

  async function deleteChecked() {
    const doomed = checks.checked;
    if (!(await confirmDeletion(doomed))) return;
    await call("daemon", "DeleteSnapshots", { snapshot_ids: doomed.map(({ id }) => id) });
    announce(`Deleted ${counted(doomed.length, "snapshot")}.`);
    await refresh();
  }

  const selected = h("span", { class: "muted", role: "status" });
  const compare = compareButton("daemon", () => checks.checked.reverse().map(({ id, heap_objects }) => ({ id, heap: heap_objects > 0 })));
  const remove = forOperator(actionButton("Delete", deleteChecked), false);
  /** @type {Checks<Snapshot>} */
  const checks = new Checks((checked) => {
    const text = checked.length ? `${count(checked.length)} selected` : "";
    if (selected.textContent !== text) selected.textContent = text;
    compare.disabled = checked.length !== 2 || checked.some(hasFailed);
    forOperator(remove, checked.length > 0);
  });

  /** @type {Listing<Snapshot>} */
  const listing = new Listing({
    title: "Snapshots",
    rows: 50,
    tools: [selected, compare, remove],
    key: (snapshot) => snapshot.id,
    words: (snapshot) => [snapshot.id, snapshot.name, snapshot.app_name, status(snapshot), snapshot.heap_objects ? "memory" : ""],
    empty: () => empty("No snapshots", "Press Capture in a session to save one, or open a file with `ynp ui FILE`."),
    onDraw: (matching) => checks.draw(matching),
    columns: [
      checks.column((snapshot) => snapshot.name),
      { title: "Status", width: 104, cell: (snapshot) => h("span", { class: `status-box ${status(snapshot).toLowerCase()}` }, status(snapshot)) },
      { title: "Name", cell: name },
      { title: "Application", width: 180, class: "optional", cell: (snapshot) => snapshot.app_name },
      { title: "Saved", width: 150, cell: (snapshot) => dateTime(snapshot.create_time) },
      { title: "Length", width: 80, class: "number", cell: snapshotLength },
      { title: "Size", width: 88, class: "number", cell: (snapshot) => bytes(snapshot.size_bytes) },
      { title: "Samples", width: 88, class: "number", cell: (snapshot) => (hasFailed(snapshot) ? UNKNOWN : count(snapshot.samples)) },
    ],
  });

  return { listing, fetch: async (signal) => (await call("daemon", "ListSnapshots", {}, { signal })).snapshots.reverse() };
}
