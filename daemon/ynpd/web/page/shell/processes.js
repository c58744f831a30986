// Home's list of Python processes, each with a way in or the reason why there is none.

import { call } from "../api.js";
import { h } from "../dom.js";
import { UNKNOWN, dateTime } from "../format.js";
import { route } from "../route.js";
import { empty, prose } from "../states.js";
import { actionButton } from "./actions.js";
import { link } from "./links.js";
import { Listing } from "./listing.js";
import { pythonName, shortCommand } from "./process_text.js";

/** @typedef {import("../messages.js").ProcessEntry} ProcessEntry */

/** @param {number} pid */
async function attach(pid) {
  const { session } = await call("daemon", "Attach", { pid, shared: true });
  if (!route.get("source")) route.set({ source: session?.id }, { reset: true });
}

/** @param {ProcessEntry} process */
function status(process) {
  if (process.session_id) return h("span", { class: "dot running" }, `Recorded since ${dateTime(process.recorded_since)}`);
  if (process.attachable) return h("span", { class: "muted" }, "Not recorded");
  return h("span", { class: "reason", tabindex: 0, title: process.problem }, h("span", { class: "warning" }, "Cannot attach. "), prose(process.problem));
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
      return processes.sort((a, b) => Number(b.attachable) - Number(a.attachable) || a.pid - b.pid);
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
        { title: "", width: 88, class: "number", cell: entrance },
      ],
    }),
  };
}
