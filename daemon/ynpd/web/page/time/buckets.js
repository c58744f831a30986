// A timeline reply, read by thread and time.

import { clamp } from "./span.js";

/** @typedef {import("./span.js").Span} Span */
/** @typedef {import("../messages.js").TimelineRow} Row */
/** @typedef {import("../messages.js").ThreadRow} Thread */

const IDLE = new Set(["LOCK", "IO", "SLEEP", "STOPPED", "WAITING"].map((name) => `THREAD_STATE_${name}`));
export const UNSAMPLED = "THREAD_STATE_UNSPECIFIED";

/** @param {string} state */
export function isIdle(state) {
  return IDLE.has(state);
}

/** Rows that stand for several finished threads have no id. @param {{pid: number, tid: number, name: string, host: string}} thread */
export function threadKey({ pid, tid, name, host }) {
  return `${host && `${host}-`}${pid}-${tid || name}`;
}

/** @param {{tid: number, host: string}} thread */
export function threadId({ tid, host }) {
  return host ? `${tid} on ${host}` : String(tid);
}

/** @param {Row} row */
function threadOf(row) {
  return /** @type {Thread} */ (row.thread);
}

export class Buckets {
  /** @param {import("../messages.js").GetTimelineResponse} reply @param {Span} [asked] if not all was */
  constructor(reply, asked) {
    this.reply = reply;
    this.width = reply.bucket_ns / 1e6;
    this.start = reply.start_time ?? 0;
    this.end = reply.coverage?.end_time ?? this.start;
    /** The time that it answers for, even if only to say that nothing was recorded. @type {Span} */
    this.scope = asked ?? { start: this.start, end: this.end };
    this.byKey = Map.groupBy(reply.rows, (row) => threadKey(threadOf(row)));
  }

  /** The row of a thread from another reply. The kernel may give one id to several in turn. @param {Thread} thread */
  rowOf(thread) {
    return this.byKey.get(threadKey(thread))?.find((row) => {
      const { start_time: start = 0, end_time: end = 0 } = threadOf(row);
      return end >= (thread.start_time ?? 0) && (thread.live || start <= (thread.end_time ?? 0));
    });
  }

  /** @param {number} time */
  covers(time) {
    return time >= this.scope.start && time <= this.scope.end;
  }

  /** An index into the row's lists, or past their ends. @param {Row} row @param {number} time */
  index(row, time) {
    return Math.floor((time - this.start) / this.width) - row.first_bucket;
  }

  /** @param {number} bucket counted from the timeline's first @returns {Span} */
  spanOf(bucket) {
    return { start: this.start + bucket * this.width, end: this.start + (bucket + 1) * this.width };
  }

  /** CPU time up to a moment, taken as even within a bucket. @param {Row} row @param {number} time */
  cpuUntil(row, time) {
    const sums = row.cumulative_cpu_ns;
    const place = time >= this.end ? sums.length : clamp((time - this.start) / this.width - row.first_bucket, 0, sums.length);
    const index = Math.floor(place);
    const before = sums[index - 1] ?? 0;
    return before + (place - index) * ((sums[index] ?? before) - before);
  }

  /** The cores that all threads used in each bucket. */
  get load() {
    const used = new Float64Array(this.reply.buckets);
    for (const { first_bucket: first, cumulative_cpu_ns: sums } of this.reply.rows) {
      for (let index = 0; index < sums.length; index++) used[first + index] += sums[index] - (index ? sums[index - 1] : 0);
    }
    return Array.from(used, (ns, bucket) => ({ ...this.spanOf(bucket), value: ns / this.reply.bucket_ns }));
  }
}

/** One thread in the overview, and in the finer data where there is some. */
export class Lane {
  /** @param {Buckets} overview @param {Row} row @param {Buckets} [detail] */
  constructor(overview, row, detail) {
    this.thread = threadOf(row);
    this.key = threadKey(this.thread);
    this.coarse = { buckets: overview, row: /** @type {Row | undefined} */ (row) };
    this.fine = detail && { buckets: detail, row: detail.rowOf(this.thread) };
  }

  /** @param {number} time */
  layerAt(time) {
    return this.fine?.buckets.covers(time) ? this.fine : this.coarse;
  }

  /** @param {number} time @returns {string} */
  stateAt(time) {
    const { buckets, row } = this.layerAt(time);
    return row?.states[buckets.index(row, time)] ?? UNSAMPLED;
  }

  /** @param {Span} span */
  cpuIn(span) {
    const { buckets, row } = this.#layerFor(span);
    return row ? buckets.cpuUntil(row, span.end) - buckets.cpuUntil(row, span.start) : 0;
  }

  /** Whether it was seen to do anything but wait. @param {Span} span */
  busyIn(span) {
    const { row } = this.#layerFor(span);
    return Boolean(row && (row.hot_buckets.length || threadOf(row).states.some(({ state }) => !isIdle(state))));
  }

  /** The stretches of hot samples. @param {Span} span @returns {Span[]} */
  hotIn(span) {
    /** @type {Span[]} */
    const found = [];
    const { start, end } = this.fine?.buckets.scope ?? { start: Infinity, end: Infinity };
    /** @type {[Lane["fine"], number, number][]} */
    const parts = [[this.coarse, -Infinity, start], [this.fine, start, end], [this.coarse, end, Infinity]];
    for (const [layer, from, to] of parts) {
      if (!layer?.row) continue;
      for (const bucket of layer.row.hot_buckets) {
        const whole = layer.buckets.spanOf(bucket);
        const hot = { start: Math.max(whole.start, from, span.start), end: Math.min(whole.end, to, span.end) };
        if (hot.start >= hot.end) continue;
        const last = found.at(-1);
        if (last && last.end >= hot.start) last.end = hot.end;
        else found.push(hot);
      }
    }
    return found;
  }

  /** @param {Span} span */
  #layerFor(span) {
    const { fine } = this;
    return fine?.buckets.covers(span.start) && fine.buckets.covers(span.end) ? fine : this.coarse;
  }
}
