// Says what data a view of threads rests on.

import { counted } from "../format.js";

/** @param {import("../messages.js").Coverage} [coverage] @returns {string[]} */
export function basis(coverage) {
  if (!coverage) return [];
  const data = [coverage.data, ...coverage.other_data].map((name) => name.replace("RECORDING_", "").toLowerCase());
  const lost = [...(coverage.health?.lost_ticks.values() ?? [])].reduce((sum, ticks) => sum + ticks, 0);
  return [`${counted(coverage.samples, "sample")} in all (${data.join(" and ")})`, ...(lost ? [`${counted(lost, "tick")} lost`] : [])];
}
