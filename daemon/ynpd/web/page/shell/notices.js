// Tells the user what came of an action, and when what the page shows may be out of date.

import { fill, h } from "../dom.js";
import { explain, prose } from "../states.js";

const SHOWN_MS = 8000;

export const notices = h("div", { id: "notices", "aria-live": "polite" });
export const banner = h("div", { id: "banner", role: "alert", hidden: true });

/** @param {string} kind @param {import("../dom.js").Child[]} content */
function show(kind, content) {
  const close = h("button", { class: "quiet", "aria-label": "Dismiss", onclick: () => fill(notices) }, "×");
  const notice = h("div", { class: `notice ${kind}` }, h("div", null, content), close);
  fill(notices, notice);
  return notice;
}

/** @param {...import("../dom.js").Child} content */
export function announce(...content) {
  const notice = show("done", content);
  setTimeout(() => notice.matches(":hover, :focus-within") || notice.remove(), SHOWN_MS);
}

/** For what takes so long that the user may look away. @param {...import("../dom.js").Child} content */
export function announceUntilDismissed(...content) {
  show("done", content);
}

/** A failure stays until it is dismissed or another action begins. @param {unknown} thrown */
export function complain(thrown) {
  const { cause, remedy } = explain(thrown);
  show("failed", [h("strong", null, prose(cause)), remedy && h("div", null, prose(remedy))]);
}

/** Shows why refreshing fails, or with null that it works again. @param {unknown} thrown */
export function reportConnection(thrown) {
  banner.hidden = thrown === null;
  if (thrown === null) return;
  const { cause, remedy, lost } = explain(thrown);
  const title = lost ? "Connection lost." : "Not refreshed.";
  const text = ` ${cause} ${remedy} What is shown may be out of date; this page keeps trying.`;
  if (banner.textContent !== title + text.replaceAll("`", "")) fill(banner, h("strong", null, title), prose(text));
}
