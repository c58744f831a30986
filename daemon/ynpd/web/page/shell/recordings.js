// The recordings that a session can be told to make. A new kind needs one line here.

import { allocSettings, probeSettings, tracingSettings } from "./settings.js";

/** @typedef {import("../messages.js").RecordingStatus} RecordingStatus */

/**
 * @typedef {object} Kind
 * @property {string} title
 * @property {string} noun what it counts
 * @property {string} [about]
 * @property {boolean} [hasPeriod] it takes a sampling period
 * @property {boolean} [byAgent] it loads the agent into the process
 * @property {(onChoice: () => void) => import("./settings.js").Settings} [settings]
 * @property {boolean} [isPart] it starts and stops with another, and has no controls of its own
 */

/** @type {Record<string, Kind>} */
const KINDS = {
  RECORDING_SAMPLING: { title: "Sampling", noun: "sample", hasPeriod: true, about: "Every thread's stack, once a period" },
  RECORDING_RECORDER: { title: "Recorder", noun: "sample", about: "Telemetry, and thread states and stacks at a low rate" },
  RECORDING_TRACING: { title: "Tracing", noun: "call", byAgent: true, settings: tracingSettings, about: "Exact call counts and times" },
  RECORDING_ALLOC: { title: "Allocations", noun: "recorded allocation", byAgent: true, settings: allocSettings, about: "Where memory is allocated, and what of it is still live" },
  RECORDING_EXCEPTIONS: { title: "Exceptions", noun: "exception", byAgent: true, about: "Every exception that is raised, caught ones too" },
  RECORDING_PROBES: { title: "Probes", noun: "event", byAgent: true, settings: probeSettings, about: "Timed events, such as queries and requests" },
  RECORDING_TELEMETRY: { title: "Telemetry", noun: "reading", isPart: true },
  RECORDING_TASKS: { title: "Tasks", noun: "sample", isPart: true },
};

/** A newer daemon may list a kind that this page does not know. @param {RecordingStatus} status @returns {Kind} */
export function kindOf({ recording }) {
  return KINDS[recording] ?? { title: `Recording ${recording}`, noun: "sample", isPart: true };
}

/** @param {RecordingStatus} status */
export function isRunning(status) {
  return status.state === "RECORDING_STATE_RUNNING";
}

/** Running, or asked for and waiting for the agent. @param {RecordingStatus} status */
export function isActive(status) {
  return isRunning(status) || status.state === "RECORDING_STATE_PENDING";
}

/** @param {import("../messages.js").Session} session */
export function isLive(session) {
  return session.state === "SESSION_STATE_ATTACHED";
}
