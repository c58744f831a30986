// Deadlocks, frozen threads and stalls of event loops, each with its stack and a way to the timeline.

import { call, timePoint } from "../api.js";
import { fill, h } from "../dom.js";
import { count, counted, dateTime, duration, stateName } from "../format.js";
import { route } from "../route.js";
import { chosenHosts } from "../selector.js";
import { cancel, empty, load } from "../states.js";
import { swatch } from "../time/bars.js";
import { basis } from "../time/basis.js";
import { threadId, threadKey } from "../time/buckets.js";
import { nextPoll } from "../time/feed.js";
import { frameList } from "../time/frames.js";
import { describe, selectedSpan, selecting } from "../time/span.js";

/** @typedef {import("../messages.js").Episode} Episode */

const MOST_GROUPS = 100;
const MOST_ROWS = 20;
const AROUND_MS = 500;

/** @param {Episode} episode */
function timelineLink(episode) {
  const start = episode.start ?? 0;
  const span = { start, end: start + episode.duration_ns / 1e6 };
  const margin = Math.max(span.end - start, AROUND_MS) / 2;
  const unfiltered = { alive: null, finished: null, idlers: null, named: null, calling: null };
  const viewport = { left: Math.floor(start - margin), right: Math.ceil(span.end + margin), follow: 0 };
  return route.href({ view: "timeline", ...selecting(span), ...viewport, ...unfiltered, lane: threadKey(episode), only: 1 });
}

/** @param {Episode} episode */
function cause({ kind, task, lock }) {
  if (kind === "EPISODE_KIND_STALL") return task ? `In task ${task}` : "In a plain callback";
  if (!lock?.id) return "Not waiting for a known lock";
  const owner = lock.owner_tid === undefined ? "owner unknown" : `held by ${lock.owner_name || "thread"} (${lock.owner_tid})`;
  return `${lock.type}, ${owner}, at 0x${lock.id.toString(16)}`;
}

/** @param {Episode} episode */
function row(episode) {
  const id = `${episode.kind}-${threadKey(episode)}-${episode.start}`;
  return h(
    "tr",
    null,
    h("td", { class: "clip", title: episode.name }, h("bdi", null, episode.name), " ", h("span", { class: "muted" }, threadId(episode))),
    h("td", { class: "clip", title: cause(episode) }, cause(episode)),
    h("td", null, swatch(episode.state), " ", stateName(episode.state)),
    h("td", { class: "clip" }, dateTime(episode.start)),
    h("td", { class: episode.ongoing ? "number failure" : "number" }, duration(episode.duration_ns), episode.ongoing && " or more"),
    h("td", { class: "number" }, h("a", { id, href: timelineLink(episode) }, "Show in timeline")),
  );
}

/** @param {Episode[]} episodes */
function lasting(episodes) {
  return episodes.reduce((sum, each) => sum + each.duration_ns, 0);
}

/** Episodes with the same stack share a card, and the longest come first. @param {string} title @param {string} note @param {Episode[]} episodes */
function section(title, note, episodes) {
  if (!episodes.length) return null;
  const alike = Map.groupBy(episodes, ({ frames }) => JSON.stringify(frames.map((frame) => [frame.function, frame.file, frame.line])));
  const groups = [...alike.values()].sort((a, b) => lasting(b) - lasting(a));
  /** @param {number} left @param {string} what */
  const more = (left, what) => left > 0 && h("p", { class: "muted" }, `And ${counted(left, `shorter ${what}`)}. Select a range in the timeline to see fewer.`);
  const cards = groups.slice(0, MOST_GROUPS).map((group) => {
    const rows = group.toSorted((a, b) => b.duration_ns - a.duration_ns).slice(0, MOST_ROWS);
    return h("article", { class: "hang" }, h("table", null, h("tbody", null, rows.map(row))), more(group.length - MOST_ROWS, "one"), frameList(group[0].frames));
  });
  const heading = h("header", null, h("h2", null, `${title} (${count(episodes.length)})`), h("span", { class: "muted" }, note));
  return h("section", { "aria-label": title }, heading, cards, more(groups.length - MOST_GROUPS, "stack"));
}

/** @param {Episode[]} frozen @param {Episode[]} stalls */
function report(frozen, stalls) {
  if (!frozen.length && !stalls.length) {
    return empty(
      selectedSpan() ? "No hangs in this range" : "No hangs seen",
      "The recorder noted no thread that stood still for `frozen_after` (10 s by default), and no callback that held an event loop for `stall_after` (200 ms).",
      "Nothing looks for hangs while the recorder is off. Plain idling, such as a pool that waits for work, does not count.",
    );
  }
  return [
    section("Deadlocks", "Each thread waits for a lock that another of them holds.", frozen.filter((each) => each.lock?.deadlock)),
    section("Frozen threads", "The stack did not move, and the thread was not merely idle.", frozen.filter((each) => !each.lock?.deadlock)),
    section("Event loop stalls", "One callback held the loop for at least this long.", stalls),
  ];
}

/** @type {import("./index.js").View} */
export default {
  mount(element, context) {
    const list = h("div", { class: "hangs" });
    const body = h("div", { class: "time-plot" }, list);
    const covered = h("div", { class: "statusbar clip" });
    const range = h("span", { class: "clip" });
    const narrowed = h("div", { class: "toolbar" }, range, h("button", { onclick: () => route.set(selecting()) }, "Show all the time"));
    fill(element, narrowed, body, covered);
    /** @type {ReturnType<typeof setTimeout> | undefined} */
    let polling;
    let drawn = "";

    function refresh(quiet = false) {
      clearTimeout(polling);
      const span = selectedSpan();
      narrowed.hidden = !span;
      fill(range, span && `Only hangs that overlap ${describe(span)}`);
      const request = { source: context.source, selector: { ...(span && { start: timePoint(span.start), end: timePoint(span.end) }), hosts: chosenHosts() } };
      const started = performance.now();
      /** @param {AbortSignal} signal */
      const fetch = (signal) => Promise.all([call(context.place, "GetFrozen", request, { signal }), call(context.place, "GetStalls", request, { signal })]);
      load(body, fetch, ([{ rows: frozen, coverage }, { rows: stalls }]) => {
        const { start_time: start, end_time: end } = coverage ?? {};
        fill(covered, [start && end ? describe({ start, end }) : "Nothing is recorded", ...basis(coverage)].join(" · "));
        if (context.live) polling = setTimeout(refresh, nextPoll(started), true);
        const content = JSON.stringify([frozen, stalls, route.href({})]);
        // Drawing again would drop the text that is being selected.
        if (content === drawn || (quiet && getSelection()?.type === "Range")) return;
        drawn = content;
        const focused = list.querySelector(":focus")?.id;
        fill(list, report(frozen, stalls));
        if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
      }, { quiet });
    }

    refresh();
    return {
      update: () => refresh(),
      destroy() {
        clearTimeout(polling);
        cancel(body);
      },
    };
  },
};
