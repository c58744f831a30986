// Finds out what a source is: a file, a snapshot, a session, or several sessions merged.

import { call } from "../api.js";
import { counted, dateTime } from "../format.js";
import { explain } from "../states.js";
import { pythonName } from "./process_text.js";
import { isLive, isRunning, kindOf } from "./recordings.js";
import { snapshotLength } from "./snapshots.js";

/** @typedef {import("../messages.js").Session} Session */

/**
 * @typedef {object} Subject
 * @property {string} name
 * @property {string} badge
 * @property {string[]} facts
 * @property {boolean} live
 * @property {string} [phase] differs whenever the views should start over; unset if it never changes
 * @property {boolean} [heap] it is a memory snapshot
 * @property {string[]} [hosts] those with data, in a recording of many
 * @property {Session} [session]
 */

/** @type {Record<string, (session: Session, name: string) => boolean>} */
const GROUPS = {
  app: (session, name) => session.app_name === name,
  unit: ({ process }, name) => process?.unit === name || process?.unit === `${name}.service`,
  pid: (session, name) => session.pid === Number(name),
};

/** @param {Session} session @returns {Subject} */
function ofSession(session) {
  const live = isLive(session);
  const python = session.process && pythonName(session.process);
  return {
    name: session.app_name,
    badge: live ? "Attached" : "Ended",
    facts: [`PID ${session.pid}`, python ? `Python ${python}` : "", live ? "" : `${dateTime(session.end_time)}: ${session.end_reason}`],
    live,
    phase: String([live, ...session.recordings.filter((each) => !kindOf(each).isPart).map((each) => [isRunning(each), each.samples > 0])]),
    session,
  };
}

/** @param {string} source @param {Session[]} members @returns {Subject} */
function ofGroup(source, members) {
  const attached = members.filter(isLive).length;
  const live = attached > 0;
  return { name: source, badge: "Merged", facts: [counted(members.length, "session"), `${attached} attached`], live, phase: String([live, members.length > 0]) };
}

/** @param {import("../messages.js").Snapshot} snapshot @returns {Subject} */
function ofSnapshot(snapshot) {
  const facts = [snapshot.app_name, `saved ${dateTime(snapshot.create_time)}`, snapshot.start_time ? snapshotLength(snapshot) : ""];
  const heap = snapshot.heap_objects > 0;
  return { name: snapshot.name, badge: heap ? "Memory snapshot" : "Snapshot", facts, live: false, heap };
}

/**
 * @param {"daemon" | "files"} place
 * @param {string} source
 * @param {import("../main.js").Overview} overview
 * @param {AbortSignal} signal
 * @returns {Promise<Subject | undefined>} undefined if there is no such thing
 */
export async function identify(place, source, overview, signal) {
  if (place === "files") {
    const file = overview.files.find((each) => each.source === source);
    return file && { name: file.name, badge: "File", facts: [file.path], live: false, heap: file.heap, hosts: file.hosts };
  }
  const [, kind, name] = /^(app|unit|pid):(.*)$/is.exec(source) ?? [];
  if (kind) {
    const { sessions } = await call(place, "ListSessions", {}, { signal });
    return ofGroup(source, sessions.filter((session) => GROUPS[kind.toLowerCase()](session, name)));
  }
  try {
    const { session } = await call(place, "GetSession", { session_id: source }, { signal });
    return session && ofSession(session);
  } catch (thrown) {
    if (explain(thrown).reason !== "NotFound") throw thrown;
  }
  const { snapshots } = await call(place, "ListSnapshots", {}, { signal });
  const snapshot = snapshots.find(({ id }) => id === source);
  return snapshot && ofSnapshot(snapshot);
}
