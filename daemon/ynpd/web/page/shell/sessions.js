// Home's list of sessions, with links to all those of one application or unit together.

import { call } from "../api.js";
import { h } from "../dom.js";
import { count, dateTime } from "../format.js";
import { empty } from "../states.js";
import { link } from "./links.js";
import { Listing } from "./listing.js";
import { isLive, isRunning, kindOf } from "./recordings.js";

/** @typedef {import("../messages.js").Session} Session */

/** @param {Session} session */
function controlled(session) {
  return session.recordings.filter((status) => !kindOf(status).isPart);
}

/** The agent's recordings count calls and events instead. @param {Session} session */
function samples(session) {
  return controlled(session).reduce((sum, each) => sum + (kindOf(each).byAgent ? 0 : each.samples), 0);
}

/** @param {Session} session */
function status(session) {
  if (!isLive(session)) {
    const text = `Ended at ${dateTime(session.end_time)}: ${session.end_reason}`;
    return h("span", { class: "dot muted", title: text }, text);
  }
  const running = controlled(session).filter(isRunning);
  const names = running.map((each) => kindOf(each).title.toLowerCase()).join(", ");
  return h("span", { class: "dot running" }, `Attached: ${names || "nothing is recorded"}`);
}

/** @param {Session} session */
function groups({ app_name, process }) {
  const sources = [`app:${app_name}`, ...(process?.unit ? [`unit:${process.unit}`] : [])];
  return sources.map((source) => link({ source }, { class: "group", title: `Merge every session of ${source}, ended ones too` }, source));
}

/** @returns {import("./home.js").Part<Session>} */
export function sessions() {
  return {
    async fetch(signal) {
      const { sessions } = await call("daemon", "ListSessions", {}, { signal });
      return sessions.sort((a, b) => Number(isLive(b)) - Number(isLive(a)) || (b.start_time ?? 0) - (a.start_time ?? 0));
    },
    listing: new Listing({
      title: "Sessions",
      rows: 12,
      key: (session) => session.id,
      words: (session) => [session.id, session.pid, `app:${session.app_name}`, session.process?.unit && `unit:${session.process.unit}`, isLive(session) ? "attached" : "ended"],
      empty: () => empty("No sessions", "Attach to a process to begin one. The process is neither stopped nor changed."),
      columns: [
        { title: "Application", width: 200, cell: ({ id, app_name }) => link({ source: id }, { class: "main", title: app_name }, app_name) },
        { title: "PID", width: 80, class: "number", cell: (session) => session.pid },
        { title: "Session", width: 100, class: "optional", cell: ({ id }) => h("span", { class: "mono muted", title: id }, id) },
        { title: "Since", width: 150, cell: (session) => dateTime(session.start_time) },
        { title: "Status", cell: status },
        { title: "All sessions of", cell: groups },
        { title: "Samples", width: 88, class: "number", cell: (session) => count(samples(session)) },
      ],
    }),
  };
}
