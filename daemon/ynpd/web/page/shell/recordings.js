// The recordings that a session can be told to make. A new kind needs one line here.

/** @typedef {import("../messages.js").RecordingStatus} RecordingStatus */

/**
 * @typedef {object} Kind
 * @property {string} title
 * @property {string} noun what it counts
 * @property {string} [about]
 * @property {boolean} [hasPeriod] it takes a sampling period
 * @property {boolean} [isPart] it starts and stops with another, and has no controls of its own
 */

/** @type {Record<string, Kind>} */
const KINDS = {
  RECORDING_SAMPLING: { title: "Sampling", noun: "sample", hasPeriod: true, about: "Every thread's stack, once a period" },
  RECORDING_RECORDER: { title: "Recorder", noun: "sample", about: "Telemetry, and thread states and stacks at a low rate" },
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

/** @param {import("../messages.js").Session} session */
export function isLive(session) {
  return session.state === "SESSION_STATE_ATTACHED";
}
