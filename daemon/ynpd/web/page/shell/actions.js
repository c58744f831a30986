// Runs what a control does, and takes away the controls that the daemon refuses to a viewer.

import { h } from "../dom.js";
import { explain } from "../states.js";
import { complain, notices } from "./notices.js";

const WHY = "A viewer only reads. Run ynp ui with an operator's YNP_TOKEN or YNP_CERTIFICATE.";

// No call tells a client its role, so the first refusal does.
export const readOnlyBadge = h("span", { class: "badge", title: WHY, hidden: true }, "Read-only");

/**
 * Enables a control that needs an operator, if the user may be one.
 * @template {HTMLButtonElement | HTMLInputElement | HTMLSelectElement} Control
 * @param {Control} control
 * @param {boolean} [possible]
 */
export function forOperator(control, possible = true) {
  control.dataset.operator = "";
  control.disabled = !possible || !readOnlyBadge.hidden;
  if (!readOnlyBadge.hidden) control.title = WHY;
  return control;
}

/** Shows a failure as a notice. @param {() => Promise<unknown>} action */
export async function attempt(action) {
  notices.querySelector(".failed")?.remove();
  try {
    await action();
  } catch (thrown) {
    complain(thrown);
    if (explain(thrown).reason !== "Forbidden") return;
    readOnlyBadge.hidden = false;
    for (const control of document.querySelectorAll("[data-operator]")) {
      forOperator(/** @type {HTMLButtonElement} */ (control));
    }
  }
}

/**
 * A button for an operator. While its action runs it ignores clicks, but keeps the focus.
 * @param {string} label
 * @param {() => Promise<unknown>} action
 * @param {import("../dom.js").Attributes} [attributes]
 */
export function actionButton(label, action, attributes = {}) {
  const button = h("button", attributes, label);
  button.addEventListener("click", async () => {
    if (button.ariaBusy) return;
    button.ariaBusy = "true";
    await attempt(action);
    button.ariaBusy = null;
  });
  return forOperator(button);
}
