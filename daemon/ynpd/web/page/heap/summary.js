// The line that states a capture's facts, and how much of the RSS it explains.

import { h } from "../dom.js";
import { bytes, count, counted, dateTime, duration, percent } from "../format.js";

/** @param {import("../messages.js").HeapSummary} heap */
function explained({ heap_bytes, rss_bytes, rss_file_bytes }) {
  const rest = rss_bytes - rss_file_bytes - heap_bytes;
  const files = `${bytes(rss_file_bytes)} mapped files`;
  if (rest < 0) return `RSS ${bytes(rss_bytes)}, with ${files}; some objects are not resident`;
  return `${percent(heap_bytes, rss_bytes)} of the RSS of ${bytes(rss_bytes)} (${files}, ${bytes(rest)} native or free)`;
}

/** @param {import("../messages.js").HeapSummary | undefined} heap @param {string} [title] */
export function summaryLine(heap, title = "") {
  if (!heap) return h("div");
  const skipped = [...heap.skipped].filter(([, number]) => number).map(([reason, number]) => `${reason} ${count(number)}`);
  const facts = [
    `${bytes(heap.heap_bytes)} in ${counted(heap.objects, "object")}`,
    heap.rss_bytes > 0 && explained(heap),
    heap.estimated_bytes > 0 && `${bytes(heap.estimated_bytes)} estimated`,
    `PID ${heap.process?.pid} at ${dateTime(heap.time)}`,
    `Paused for ${duration(heap.pause_ns)}${heap.attempts > 1 ? ` in ${heap.attempts} attempts` : ""}`,
  ];
  return h(
    "div",
    { class: "coverage" },
    title && h("strong", null, title),
    facts.map((fact) => fact && h("span", null, fact)),
    skipped.length > 0 && h("span", { class: "warning" }, `Not read: ${skipped.join(", ")}`),
  );
}
