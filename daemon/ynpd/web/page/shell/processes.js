// Home's list of Python processes, each with a way in or the reason why there is none.

import { call } from "../api.js";
import { h } from "../dom.js";
import { UNKNOWN, count, dateTime } from "../format.js";
import { route } from "../route.js";
import { empty, prose } from "../states.js";
import { actionButton } from "./actions.js";
import { link } from "./links.js";
import { Listing } from "./listing.js";
import { pythonName, shortCommand } from "./process_text.js";

/**
 * With its place among the listed processes: a server's master and workers look alike otherwise.
 * @typedef {import("../messages.js").ProcessEntry & {isChild: boolean, children: number}} ProcessEntry
 */

/** @param {number} pid @param {string[]} [options] */
async function attach(pid, options = []) {
  const { session } = await call("daemon", "Attach", { pid, shared: true, options });
  if (!route.get("source")) route.set({ source: session?.id }, { reset: true });
}

/** @param {ProcessEntry} process */
function status(process) {
  if (process.session_id) return h("span", { class: "dot running" }, `Recorded since ${dateTime(process.recorded_since)}`);
  if (process.attachable) return h("span", { class: "muted" }, "Not recorded");
  return h("span", { class: "reason", tabindex: 0, title: process.problem }, h("span", { class: "warning" }, "Cannot attach. "), prose(process.problem));
}

/** @param {ProcessEntry} process */
function family({ pid, parent_pid, isChild, children, attachable, session_id }) {
  if (!children) return isChild && h("span", { class: "muted" }, `Child of ${parent_pid}`);
  const some = children === 1 ? "1 child" : `${count(children)} children`;
  if (!attachable || session_id) return h("span", { class: "muted" }, some);
  const title = `Record ${pid} together with its Python descendants, later ones too`;
  return actionButton(`Attach with ${some}`, () => attach(pid, ["children"]), { title });
}

/** @param {ProcessEntry} process */
function entrance({ pid, session_id, attachable }) {
  if (session_id) return link({ source: session_id }, { class: "main button", "aria-label": `Open the session on ${pid}` }, "Open");
  return attachable && actionButton("Attach", () => attach(pid), { "aria-label": `Attach to ${pid}` });
}

/** @returns {import("./home.js").Part<ProcessEntry>} */
export function processes() {
  return {
    async fetch(signal) {
      const { processes } = await call("daemon", "ListProcesses", {}, { signal });
      const children = new Map(processes.map(({ pid }) => [pid, 0]));
      for (const { parent_pid } of processes) {
        const known = children.get(parent_pid);
        if (known !== undefined) children.set(parent_pid, known + 1);
      }
      const placed = processes.map((each) => ({ ...each, isChild: children.has(each.parent_pid), children: children.get(each.pid) ?? 0 }));
      return placed.sort((a, b) => Number(b.attachable) - Number(a.attachable) || a.pid - b.pid);
    },
    listing: new Listing({
      title: "Python processes",
      rows: 12,
      key: (process) => String(process.pid),
      words: (process) => [process.pid, process.app_name, process.user, pythonName(process), ...process.command],
      empty: () => empty("No Python process is running", "Start one, and it appears here. Those of other users need the service or root."),
      columns: [
        { title: "Application", width: 200, cell: ({ app_name }) => h("strong", { title: app_name }, app_name) },
        { title: "PID", width: 80, class: "number", cell: (process) => process.pid },
        { title: "Python", width: 100, cell: (process) => h("span", { title: pythonName(process) }, pythonName(process) || UNKNOWN) },
        { title: "User", width: 90, class: "optional", cell: (process) => process.user },
        { title: "Command", class: "optional", cell: ({ command }) => h("span", { class: "mono muted", title: command.join(" ") }, shortCommand(command)) },
        { title: "Status", cell: status },
        { title: "Family", width: 200, class: "optional", cell: family },
        { title: "", width: 88, class: "number", cell: entrance },
      ],
    }),
  };
}
