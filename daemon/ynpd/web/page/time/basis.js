// Says what data a view of threads rests on.

import { counted } from "../format.js";
import { dataText, failedHosts, lostTicks } from "../profile/coverage.js";

/** @param {import("../messages.js").Coverage} [coverage] @returns {string[]} */
export function basis(coverage) {
  if (!coverage) return [];
  const lost = lostTicks(coverage);
  return [`${counted(coverage.samples, "sample")} in all (${dataText(coverage)})`, ...(lost ? [`${counted(lost, "tick")} lost`] : []), failedHosts(coverage)].filter(Boolean);
}
