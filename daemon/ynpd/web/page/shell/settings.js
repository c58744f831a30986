// The settings of the agent's recordings. They hold for one start, so all that is shown is sent.

import { fill, h } from "../dom.js";
import { forOperator } from "./actions.js";

/** @typedef {import("../messages.js").RecordingStatus} RecordingStatus */
/** @typedef {import("../messages.js").ProbeMode} ProbeMode */

/**
 * @typedef {object} Settings
 * @property {HTMLElement} element
 * @property {() => import("../messages.js").StartRecordingRequest} request the fields to start with
 * @property {() => void} settle the daemon has taken them
 * @property {(status: RecordingStatus, how: {possible: boolean, active: boolean}) => void} show
 */

/** @type {Record<string, string | undefined>} */
const PROBES = { sql: "SQL", http: "Outgoing HTTP", requests: "Incoming requests" };
/** @type {Record<string, number>} */
const UNITS = { "": 1, k: 2 ** 10, m: 2 ** 20, g: 2 ** 30 };

/** @param {string} name */
export function probeTitle(name) {
  return Object.hasOwn(PROBES, name) ? String(PROBES[name]) : name.charAt(0).toUpperCase() + name.slice(1);
}

/** A labelled control that shows the session's value until the user changes it. */
class Field {
  edited = false;

  /** @param {HTMLInputElement | HTMLSelectElement} control @param {string} title @param {string} hint */
  constructor(control, title, hint) {
    this.control = control;
    control.addEventListener("input", () => (this.edited = true));
    this.element = h("label", { title: hint }, control.type === "checkbox" ? [control, title] : [h("span", { class: "muted" }, title), control]);
  }

  /** @param {string | boolean} value @param {boolean} changeable */
  show(value, changeable) {
    forOperator(this.control, changeable);
    if (!changeable) this.edited = false;
    if (this.edited) return;
    if (typeof value === "boolean") Object.assign(this.control, { checked: value });
    else if (this.control.value !== value) this.control.value = value;
  }

  get checked() {
    return this.control.matches(":checked");
  }

  get text() {
    return this.control.value.trim();
  }
}

/** @param {string} title @param {string} hint @param {Record<string, string>} options */
function choice(title, hint, options) {
  return new Field(h("select", { "aria-label": title }, Object.entries(options).map(([value, text]) => h("option", { value }, text))), title, hint);
}

/** @param {string} title @param {string} hint */
function check(title, hint) {
  return new Field(h("input", { type: "checkbox" }), title, hint);
}

/** @param {Field[]} fields */
function form(fields) {
  return {
    element: h("div", { class: "settings" }, fields.map(({ element }) => element)),
    settle: () => fields.forEach((field) => (field.edited = false)),
  };
}

/** @returns {Settings} */
export function tracingSettings() {
  const modes = { TRACING_MODE_DYNAMIC: "Dynamic", TRACING_MODE_FULL: "Full" };
  const mode = choice("Mode", "Dynamic times the Python functions outside the session's filters. Full times every Python and C function", modes);
  const clock = choice("Time", "The clock that calls are timed on", { CLOCK_WALL: "Wall", CLOCK_CPU: "CPU" });
  const adaptive = check("Adaptive", "Let dynamic tracing drop functions that are short and called often");
  const exact = check("No inlining", "Fold no function into its caller as too short: exact counts at a higher cost");
  const classes = check("Concrete classes", "Name a method by the class that it was called on");
  return {
    ...form([mode, clock, adaptive, exact, classes]),
    request: () => ({
      tracing: {
        mode: /** @type {import("../messages.js").TracingMode} */ (mode.text),
        clock: /** @type {import("../messages.js").Clock} */ (clock.text),
        adaptive: adaptive.checked,
        no_inlining: exact.checked,
        concrete_classes: classes.checked,
      },
    }),
    show({ tracing }, { possible, active }) {
      const changeable = possible && !active;
      mode.show(tracing?.mode === "TRACING_MODE_FULL" ? tracing.mode : "TRACING_MODE_DYNAMIC", changeable);
      clock.show(tracing?.clock === "CLOCK_CPU" ? tracing.clock : "CLOCK_WALL", changeable);
      adaptive.show(tracing?.adaptive ?? true, changeable);
      exact.show(tracing?.no_inlining ?? false, changeable);
      classes.show(tracing?.concrete_classes ?? false, changeable);
    },
  };
}

/** @param {string} text @param {RegExp} shape its groups are the digits and the unit @param {string} what @param {string} remedy */
function wholeNumber(text, shape, what, remedy) {
  const [, digits, unit = ""] = shape.exec(text.replaceAll(",", "").toLowerCase()) ?? [];
  const number = Number(digits) * UNITS[unit];
  if (!Number.isSafeInteger(number)) throw { cause: `'${text}' is not ${what}.`, remedy };
  return number;
}

/** @returns {Settings} */
export function allocSettings() {
  const each = new Field(h("input", { inputmode: "numeric" }), "One in", "Record each Nth allocation. 1 is exact and slow, and 0 leaves only the size rule");
  const size = new Field(h("input", { placeholder: "no size" }), "and all from", "Also record every allocation of at least this size, such as 64K");
  const counts = check("Counts only", "Count allocations, without stacks");
  return {
    ...form([each, size, counts]),
    request: () => ({
      alloc: {
        each: wholeNumber(each.text, /^(\d+)$/, "a number of allocations", "Type a whole number, such as 1000."),
        size_limit: !size.text ? undefined : wholeNumber(size.text, /^(\d+) *([kmg]?)i?b?$/, "a size", "Type bytes, or a size such as 64K."),
        count_only: counts.checked,
      },
    }),
    show({ alloc }, { possible, active }) {
      const changeable = possible && !active;
      each.show(String(alloc?.each ?? 1000), changeable);
      size.show(String(alloc?.size_limit ?? ""), changeable);
      counts.show(alloc?.count_only ?? false, changeable);
    },
  };
}

/** @param {() => void} onChoice a running recording takes a probe's mode at once @returns {Settings} */
export function probeSettings(onChoice) {
  const modes = { PROBE_MODE_ON: "On", PROBE_MODE_AUTO: "Auto", PROBE_MODE_OFF: "Off" };
  /** @type {Map<string, Field>} */
  const fields = new Map();
  const element = h("div", { class: "settings probe-modes", onchange: onChoice });
  return {
    element,
    request: () => ({
      probes: { rules: [...fields].filter(([, { control }]) => control.value in modes).map(([pattern, { control }]) => ({ pattern, mode: /** @type {ProbeMode} */ (control.value) })) },
    }),
    settle: () => fields.forEach((field) => (field.edited = false)),
    show({ probes }, { possible, active }) {
      const noneChosen = !active && probes.every(({ mode }) => mode === "PROBE_MODE_OFF" || mode === "PROBE_MODE_DISABLED");
      for (const { name, mode } of probes) {
        const disabled = mode === "PROBE_MODE_DISABLED";
        const field = fields.get(name) ?? choice(probeTitle(name), "Auto records only while sampling or tracing runs", modes);
        if (!fields.has(name)) element.append(field.element);
        fields.set(name, field);
        if (disabled) {
          fill(field.control, h("option", { value: mode }, "Disabled"));
          field.element.title = "The option probe_disable rules it out for this session";
        }
        field.show(noneChosen && !disabled ? "PROBE_MODE_ON" : mode, possible && !disabled);
      }
    },
  };
}
