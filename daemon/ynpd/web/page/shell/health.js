// How well a recording keeps up, in a few words and in full.

import { h } from "../dom.js";
import { count, counted, dateTime, percent } from "../format.js";
import { GAPS, lossText, total } from "../profile/coverage.js";
import { kindOf } from "./recordings.js";

/** @typedef {import("../messages.js").RecordingStatus} RecordingStatus */

// Below this share, losses are in the details only.
const NOTABLE = 0.01;

/** @param {number} rate */
function hertz(rate) {
  return `${Number(rate.toPrecision(3))} Hz`;
}

/** The worst that there is to say, if anything. @param {RecordingStatus} status */
export function trouble({ failure, throttled_rate_hz, health, samples, lost: notKept }) {
  const lost = total(health?.lost_ticks);
  const due = lost + (health?.ticks ?? 0);
  const failed = total(health?.failed_reads);
  if (failure) return "failed";
  if (notKept?.get(GAPS)) return "has gaps";
  if (total(notKept)) return `${count(total(notKept))} not kept`;
  if (throttled_rate_hz) return `throttled to ${hertz(throttled_rate_hz)}`;
  if (lost > NOTABLE * due) return `${percent(lost, due)} of ticks lost`;
  return failed > NOTABLE * samples ? counted(failed, "failed read") : "";
}

/** Why a recording of the agent is not running as asked, if there is a reason. @param {RecordingStatus} status */
export function hindrance({ state, pending_reason, pending_deadline, disabled_by, failure }) {
  if (disabled_by) return `Disabled by the option ${disabled_by}.`;
  if (state !== "RECORDING_STATE_PENDING" && !pending_reason) return failure;
  return `Pending${pending_deadline ? ` until ${dateTime(pending_deadline)}` : ""}: ${pending_reason}`;
}

/** Terms and their values, for a description list. @param {RecordingStatus} status */
export function healthDetails(status) {
  const { health, samples, throttled_rate_hz } = status;
  /** @param {Map<string, number>} reasons */
  const byReason = (reasons) => [...reasons].map(([reason, n]) => lossText(reason, n)).sort().join(", ") || "none";
  /** @type {[string, string | 0 | undefined][]} */
  const facts = [
    ["Holds", samples ? `${counted(samples, kindOf(status).noun)}, ${dateTime(status.start_time)} to ${dateTime(status.end_time)}` : "nothing"],
    ["Rate", health?.ticks && `${hertz(health.achieved_rate_hz)} achieved, ${hertz(health.requested_rate_hz)} asked for`],
    ["Throttled", throttled_rate_hz && `to ${hertz(throttled_rate_hz)}, to fit the daemon's cpu_budget`],
    ["Lost ticks", health?.ticks && byReason(health.lost_ticks)],
    ["Failed reads", health?.ticks && byReason(health.failed_reads)],
    ["Retaken", health?.retaken_samples && counted(health.retaken_samples, "sample")],
    ["Not kept", total(status.lost) && byReason(status.lost)],
    ["Failure", status.failure],
  ];
  return describe(kindOf(status).title, facts);
}

/** @param {string} title @param {[string, string | 0 | undefined][]} facts those without a value are left out */
export function describe(title, facts) {
  const pairs = facts.flatMap(([term, value]) => (value ? [h("span", { class: "muted" }, term), h("span", null, value)] : []));
  return [h("h3", null, title), ...pairs];
}
