// The controls that choose the old side of a comparison.

import { call, overview } from "../api.js";
import { fill, h } from "../dom.js";
import { dateTime } from "../format.js";
import { route } from "../route.js";
import { explain } from "../states.js";

/** @typedef {{place: string, source: string, name: string}} Candidate */

/** @param {boolean} heaps only memory snapshots @returns {Promise<[group: string, Candidate[]][]>} */
async function candidates(heaps) {
  // Files can be compared while the daemon is out of reach, which the header reports.
  const [{ files }, { snapshots }, { sessions }] = await Promise.all([
    overview(),
    call("daemon", "ListSnapshots", {}).catch(() => ({ snapshots: [] })),
    call("daemon", "ListSessions", {}).catch(() => ({ sessions: [] })),
  ]);
  const readable = snapshots.filter(({ status, heap_objects }) => status !== "SNAPSHOT_STATUS_FAILED" && (heap_objects || !heaps)).reverse();
  return [
    ["Files", files.filter(({ heap }) => heap || !heaps).map(({ name, source }) => ({ place: "files", source, name }))],
    ["Snapshots", readable.map(({ id, name, create_time }) => ({ place: "daemon", source: id, name: `${name} (${dateTime(create_time)})` }))],
    ["Sessions", heaps ? [] : sessions.map(({ id, app_name, pid }) => ({ place: "daemon", source: id, name: `${app_name} (PID ${pid})` }))],
  ];
}

/** @param {string} place that of the new side */
export function oldSide(place) {
  return { place: route.get("old_place") ?? place, source: route.get("old") };
}

/** @param {import("../views/index.js").Context} context */
export function picker({ place, source }, { heaps = false } = {}) {
  const select = h("select", { class: "old-source", "aria-label": "Compare with" });
  const problem = h("span", { class: "failure" });
  const swap = h("button", { type: "button" }, "Swap old and new");
  select.addEventListener("change", () => {
    const { old = null, old_place = null } = select.selectedOptions[0].dataset;
    route.set({ old, old_place });
  });
  swap.addEventListener("click", () => route.set({ ...oldSide(place), old: source, old_place: place, from: null, to: null }));
  function sync() {
    const old = oldSide(place);
    select.selectedIndex = Math.max(0, [...select.options].findIndex(({ dataset }) => dataset.old === old.source && dataset.old_place === old.place));
    swap.disabled = !old.source;
  }
  /** @param {Candidate} each */
  const option = (each) => h("option", { "data-old": each.source, "data-old_place": each.place }, each.name, each.place === place && each.source === source && " (this one)");
  candidates(heaps).then(
    (groups) => {
      const offered = groups.filter(([, sources]) => sources.length);
      fill(select, h("option", null, "Choose the old side…"), offered.map(([label, sources]) => h("optgroup", { label }, sources.map(option))));
      sync();
    },
    (thrown) => (problem.textContent = explain(thrown).cause),
  );
  return { controls: [h("label", null, h("span", { class: "muted" }, "Compare with"), select), swap, problem], sync };
}
