// The pane beside the probes' table: all of one event, with its stack, or of one subject.

import { call, timePoint } from "../api.js";
import { fill, h } from "../dom.js";
import { clockTime, count, duration } from "../format.js";
import { routeLink } from "../profile/routed.js";
import { probeTitle } from "../shell/settings.js";
import { cancel, empty, load } from "../states.js";
import { threadId, threadKey } from "../time/buckets.js";
import { frameList } from "../time/frames.js";

/** @typedef {import("../messages.js").ProbeRow} ProbeRow */

const AROUND_MS = 1000;

/** The same in every reply. @param {ProbeRow} row */
export function eventId({ probe, tid, start, duration_ns }) {
  return [probe, tid, start, duration_ns].join("-");
}

/** @param {{probe: string, operation: string, subject: string}} what @param {[string, string | false][]} facts */
function described({ probe, operation, subject }, facts) {
  const terms = facts.flatMap(([term, value]) => (value ? [h("dt", null, term), h("dd", null, value)] : []));
  return [h("h3", null, `${probeTitle(probe)}: ${operation}`), h("pre", null, subject), h("dl", { class: "time-facts" }, terms)];
}

/** @param {ProbeRow} row */
function timelineLink({ start = 0, duration_ns, pid, tid, thread, host }) {
  const length = duration_ns / 1e6;
  const margin = Math.max(length, AROUND_MS);
  const sight = { left: Math.floor(start - margin), right: Math.ceil(start + length + margin), follow: 0 };
  return routeLink("Show in the timeline", { view: "timeline", ...sight, at: (start + length / 2).toFixed(1), lane: threadKey({ pid, tid, name: thread, host }), from: null, to: null });
}

export class EventPane {
  #stack = h("div");
  element = h("section", { class: "profile-part probe-event", "aria-label": "Selected row" });
  #context;

  /** @param {import("../views/index.js").Context} context */
  constructor(context) {
    this.#context = context;
  }

  /** @param {string} advice */
  showNothing(advice) {
    cancel(this.#stack);
    fill(this.element, empty("No row is selected", advice));
  }

  /** The table comes without stacks, which would be most of its size. @param {ProbeRow} row @param {import("../selector.js").Selector} selector */
  showEvent(row, selector) {
    const { place, source } = this.#context;
    const { start = 0 } = row;
    const facts = described(row, [
      ["Start", clockTime(start, 3)],
      ["Time", duration(row.duration_ns)],
      ["Outcome", row.outcome || "ok"],
      ["Bytes or rows", row.amount !== undefined && count(row.amount)],
      ["Thread", `${row.thread} ${row.tid ? threadId(row) : ""}`],
    ]);
    fill(this.#stack);
    fill(this.element, facts, h("p", null, timelineLink(row)), h("h3", null, "Stack"), this.#stack);
    const around = { ...selector, start: timePoint(Math.floor(start) - 1), end: timePoint(Math.ceil(start) + 1) };
    load(
      this.#stack,
      (signal) => call(place, "GetProbes", { source, selector: around, probes: [row.probe], stacks: true }, { signal }),
      ({ rows }) => {
        const found = rows.find((each) => eventId(each) === eventId(row));
        fill(this.#stack, found ? frameList(found.frames, { brief: true }) : h("p", { class: "frames muted" }, "The event has since been dropped from its table."));
      },
    );
  }

  /** @param {import("../messages.js").ProbeGroup} group @param {() => void} onOpen */
  showGroup(group, onOpen) {
    cancel(this.#stack);
    const facts = described(group, [
      ["Events", count(group.count)],
      ["Time", `${duration(group.total_ns)} in all, the longest ${duration(group.max_ns)}`],
      ["Bytes or rows", group.amount !== undefined && count(group.amount)],
    ]);
    fill(this.element, facts, h("p", null, h("button", { type: "button", onclick: onOpen }, "Show its events")));
  }

  destroy() {
    cancel(this.#stack);
  }
}
