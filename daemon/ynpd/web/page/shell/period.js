// The sampling period: a slider for the usual values, and a box for any other.

import { h } from "../dom.js";
import { forOperator } from "./actions.js";
import { complain } from "./notices.js";

const SLIDER_MS = { min: 1, max: 20 };

export class Period {
  #slider = h("input", { type: "range", ...SLIDER_MS, step: 1, "aria-label": "Sampling period" });
  #box = h("input", { inputmode: "decimal", "aria-label": "Sampling period in milliseconds" });
  /** The user's value, until the daemon has taken or refused it. */
  #edited = false;
  element = h("span", { class: "period" }, h("span", { class: "muted" }, "every"), this.#slider, h("label", null, this.#box, "ms"));

  /** @param {() => void} onChoice */
  constructor(onChoice) {
    this.#slider.addEventListener("input", () => {
      this.#edited = true;
      this.#box.value = this.#slider.value;
      this.#box.ariaInvalid = null;
    });
    this.#box.addEventListener("input", () => {
      this.#edited = true;
      const ms = this.#typed();
      this.#box.ariaInvalid = ms ? null : "true";
      if (ms) this.#slider.valueAsNumber = ms;
    });
    this.element.addEventListener("change", () => (this.#typed() ? onChoice() : complain(this.#refusal())));
  }

  #typed() {
    const ms = Number(this.#box.value.replace(/ms\s*$/i, ""));
    return ms > 0 && Number.isFinite(1000 / ms) && Number.isFinite(ms) ? ms : undefined;
  }

  #refusal() {
    return { cause: `'${this.#box.value}' is not a sampling period.`, remedy: "Type a number of milliseconds above 0, such as 10 or 0.5." };
  }

  /** The settings to start with. A period that the user has not touched is left to the session. */
  settings() {
    const ms = this.#typed();
    if (this.#edited && !ms) throw this.#refusal();
    return this.#edited && ms ? { rate_hz: 1000 / ms } : {};
  }

  /**
   * Shows the session's value again, unless the user has moved on from the one that was sent.
   * @param {{rate_hz?: number}} [sent]
   */
  settle(sent) {
    if (sent?.rate_hz === 1000 / (this.#typed() ?? NaN)) this.#edited = false;
  }

  /** @param {number | undefined} rateHz @param {boolean} changeable */
  show(rateHz, changeable) {
    forOperator(this.#slider, changeable);
    forOperator(this.#box, changeable);
    if (this.#edited || !rateHz) return;
    const ms = String(Number((1000 / rateHz).toPrecision(4)));
    if (this.#box.value !== ms) this.#slider.value = this.#box.value = ms;
  }
}
