// A session's controls: its recordings, and Capture, Detach and the details.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { counted, dateTime } from "../format.js";
import { route } from "../route.js";
import { prose } from "../states.js";
import { actionButton, attempt, forOperator } from "./actions.js";
import { confirmed } from "./dialogs.js";
import { describe, healthDetails, hindrance, trouble } from "./health.js";
import { link } from "./links.js";
import { replaceIfChanged } from "./listing.js";
import { dropdown } from "./menu.js";
import { announce, announceUntilDismissed } from "./notices.js";
import { Period } from "./period.js";
import { pythonName } from "./process_text.js";
import { isActive, isLive, isRunning, kindOf } from "./recordings.js";

/** @typedef {import("../messages.js").Session} Session */
/** @typedef {import("../messages.js").RecordingStatus} RecordingStatus */
/** @typedef {(dataChanged?: boolean) => Promise<void>} Refresh */

/** @param {string} session_id @param {RecordingStatus} status @param {Refresh} refresh */
function recordingControls(session_id, status, refresh) {
  const { title, noun, about, hasPeriod, byAgent, settings: makeSettings } = kindOf(status);
  const name = title.toLowerCase();
  const which = { session_id, recording: status.recording };
  const period = hasPeriod ? new Period(() => isRunning(status) && attempt(start)) : undefined;
  const settings = makeSettings?.(() => isActive(status) && attempt(start));

  let last = Promise.resolve();

  /** Calls that overtook each other would leave an older choice in force. @param {() => Promise<unknown>} send */
  function inTurn(send) {
    const sent = last.then(send);
    last = sent.then(() => {}, () => {});
    return sent;
  }

  async function start() {
    const sampling = period?.settings();
    const request = { ...which, sampling, ...settings?.request() };
    try {
      await inTurn(() => call("daemon", "StartRecording", request));
      settings?.settle();
    } finally {
      period?.settle(sampling);
      await refresh();
    }
  }

  async function stop() {
    await inTurn(() => call("daemon", "StopRecording", which));
    await refresh();
  }

  async function clear() {
    const loss = h("p", null, "What it holds is forgotten, and snapshots stay. To keep it, capture first.");
    if (!(await confirmed(`Clear ${name}?`, "Clear", loss))) return;
    await call("daemon", "ClearRecording", which);
    await refresh(true);
  }

  const toggle = actionButton("Start", () => (isActive(status) ? stop() : start()));
  const clearButton = actionButton("Clear", clear, { "aria-label": `Clear ${name}` });
  const label = h("strong", { class: "dot", title: about }, title);
  const holdings = h("span", { class: "holdings muted" });
  const why = h("p", { class: "hindrance", role: "status" });
  const element = h(
    "div",
    { class: "recording", role: "group", "aria-label": title },
    label,
    h("span", { class: "segmented" }, toggle, clearButton),
    period?.element,
    holdings,
    settings?.element,
    byAgent && why,
  );

  /** @param {RecordingStatus} latest @param {boolean} live */
  function show(latest, live) {
    status = latest;
    const running = isRunning(status);
    const active = isActive(status);
    const possible = live && !status.disabled_by;
    const verb = active ? "Stop" : "Start";
    if (toggle.textContent !== verb) toggle.textContent = verb;
    toggle.ariaLabel = `${verb} ${name}`;
    toggle.classList.toggle("primary", live && !running && hasPeriod === true);
    label.classList.toggle("running", running);
    label.classList.toggle("pending", active && !running);
    forOperator(toggle, possible);
    forOperator(clearButton, running || status.samples > 0);
    period?.show(status.settings?.rate_hz, live);
    settings?.show(status, { possible, active });
    why.classList.toggle("failure", !active && !status.disabled_by);
    if (why.dataset.text !== hindrance(status)) fill(why, prose((why.dataset.text = hindrance(status))));
    const worst = trouble(status);
    const held = `${running ? "running" : active ? "pending" : status.disabled_by ? "disabled" : "stopped"}, ${counted(status.samples, noun)}`;
    const warning = worst && h("span", { class: status.failure ? "failure" : "warning", title: status.failure || null }, worst);
    fill(holdings, held, warning && ", ", warning);
  }

  return { element, show };
}

/** The agent's recordings share one panel, with a line in the bar that says which are on. */
function agentMenu() {
  const note = "These load an agent into the process, and slow it while they run. Sampling and the recorder only read it from outside.";
  const panel = h("div", { class: "agent-panel", role: "group", "aria-label": "Agent" }, h("p", { class: "muted" }, note));
  const summary = h("span", { class: "agent-summary muted clip" });
  const element = h("div", { class: "agent-menu", hidden: true }, summary, dropdown("Trace and more", panel));

  /** @param {RecordingStatus[]} recordings */
  function show(recordings) {
    element.hidden = !recordings.length;
    const notable = recordings.filter((status) => isActive(status) || status.failure);
    const marks = notable.map((status) => {
      const state = isRunning(status) ? "running" : isActive(status) ? "pending" : "failed";
      const look = state === "failed" ? "failure" : `dot ${state}`;
      return h("span", { class: look, title: hindrance(status) || state }, kindOf(status).title, state !== "running" && ` ${state}`);
    });
    replaceIfChanged(summary, h("span", null, marks));
  }

  return { element, panel, show };
}

/** @param {Session} session */
function details({ id, process, start_time, end_time, end_reason, parent_id, rule, options, recordings }) {
  const general = describe("Session", [
    ["Id", id],
    ["Attached", dateTime(start_time)],
    ["Ended", end_time && `${dateTime(end_time)}: ${end_reason}`],
    ["Begun by", parent_id ? `session ${parent_id}` : rule && `auto_attach=${rule}`],
    ["Command", process?.command.join(" ")],
    ["Python", process && pythonName(process)],
    ["User", process?.user],
    ["Host", process?.host],
    ["Unit", process?.unit],
    ["Options", options.join(" ")],
  ]);
  const used = recordings.filter((status) => !(kindOf(status).isPart || kindOf(status).byAgent) || status.samples || status.failure);
  return h("div", null, used.flatMap(healthDetails), general);
}

/** @param {string} lead @param {import("../messages.js").Snapshot | undefined} snapshot */
function announceSaved(lead, snapshot, tell = announce) {
  if (snapshot) tell(`${lead} `, link({ source: snapshot.id }, null, snapshot.name));
  else announce("Detached. Nothing was profiled, so no snapshot was saved.");
}

/** @param {Session} session @param {Refresh} refresh */
export function sessionControls(session, refresh) {
  const session_id = session.id;

  async function capture() {
    announceSaved("Saved", (await call("daemon", "Capture", { session_id })).snapshot);
  }

  async function captureMemory() {
    const keys = h("input", { type: "checkbox" });
    const effect = h("p", null, prose("The process is stopped while its memory is copied, for at most `max_pause`. The snapshot holds sizes and the names of classes and variables, and no values."));
    if (!(await confirmed(`Capture the memory of ${session.app_name}?`, "Capture", effect, h("label", null, keys, "Also keep the keys of dicts, which may be secret")))) return;
    announceUntilDismissed("Reading the heap…");
    announceSaved("Saved", (await call("daemon", "Capture", { session_id, memory: true, dict_keys: keys.checked })).snapshot, announceUntilDismissed);
  }

  async function detach() {
    const effect = h("p", null, "All recording stops, and the process runs on. If anything was profiled, a snapshot is saved.");
    if (!(await confirmed(`Detach from ${session.app_name}?`, "Detach", effect))) return;
    announceSaved("Detached, and saved", (await call("daemon", "Detach", { session_id })).snapshot);
    await refresh();
  }

  async function forget() {
    const effect = h("p", null, "The session and all that it recorded are dropped. Its snapshots stay.");
    if (!(await confirmed("Forget this session?", "Forget", effect))) return;
    await call("daemon", "Detach", { session_id, discard: true });
    route.set({}, { reset: true, replace: true });
  }

  const leave = actionButton("Detach", () => (isLive(session) ? detach() : forget()));
  const memory = actionButton("Capture memory", captureMemory, { title: "Save a snapshot with the process's heap" });
  const facts = h("div", { class: "facts", role: "group", "aria-label": "Details" });
  const agent = agentMenu();
  const bar = h("div", { id: "recordings" }, agent.element);
  /** @type {Map<string, ReturnType<typeof recordingControls>>} */
  const groups = new Map();

  /** @param {Session} latest */
  function show(latest) {
    session = latest;
    const verb = isLive(session) ? "Detach" : "Forget";
    if (leave.textContent !== verb) leave.textContent = verb;
    memory.hidden = !isLive(session);
    for (const status of session.recordings.filter((each) => !kindOf(each).isPart)) {
      const group = groups.get(status.recording) ?? recordingControls(session_id, status, refresh);
      if (!groups.has(status.recording)) {
        if (kindOf(status).byAgent) agent.panel.append(group.element);
        else agent.element.before(group.element);
      }
      groups.set(status.recording, group);
      group.show(status, isLive(session));
    }
    agent.show(session.recordings.filter((each) => kindOf(each).byAgent));
    // Text that is being selected would slip away.
    if (!facts.contains(getSelection()?.anchorNode ?? null) || getSelection()?.isCollapsed) replaceIfChanged(facts, details(session));
  }

  const save = actionButton("Capture", capture, { title: "Save what the session holds as a snapshot" });
  return { bar, tools: [save, memory, leave, dropdown("Details", facts)], show };
}
