// The views of a source, in the order of their tabs. Each is loaded when it is first shown.

/**
 * @typedef {object} Context
 * @property {"daemon" | "files"} place
 * @property {string} source
 * @property {boolean} live more data may still come. A view is mounted afresh when this or a recording changes.
 * @property {boolean} [heap] it is a memory snapshot
 * @property {boolean} [hosts] it is a recording of many hosts
 *
 * @typedef {object} Mounted
 * @property {() => void} update called when the route changes
 * @property {() => void} destroy
 *
 * @typedef {object} View
 * @property {(element: HTMLElement, context: Context) => Mounted} mount the element is a flex column
 * @property {[keys: string, action: string][]} [keys] for the keyboard help
 */

/** @typedef {{id: string, title: string, module: () => Promise<{default: View}>}} Tab */

/** A memory snapshot has these before the others. @type {Tab[]} */
export const heapViews = [
  { id: "paths", title: "Retainers", module: () => import("./paths.js") },
  { id: "classes", title: "Classes", module: () => import("./classes.js") },
  { id: "dominators", title: "Dominators", module: () => import("./dominators.js") },
  { id: "growth", title: "Heap diff", module: () => import("./growth.js") },
];

/** A recording of many hosts has this after the others. @type {Tab} */
export const hostsView = { id: "hosts", title: "Hosts", module: () => import("./hosts.js") };

/** @type {Tab[]} */
export const views = [
  { id: "profile", title: "Call tree", module: () => import("./profile.js") },
  { id: "flame", title: "Flame graph", module: () => import("./flame.js") },
  { id: "callers", title: "Callers", module: () => import("./callers.js") },
  { id: "lines", title: "Lines", module: () => import("./lines.js") },
  { id: "diff", title: "Diff", module: () => import("./diff.js") },
  { id: "telemetry", title: "Telemetry", module: () => import("./telemetry.js") },
  { id: "timeline", title: "Timeline", module: () => import("./timeline.js") },
  { id: "hangs", title: "Hangs", module: () => import("./hangs.js") },
  { id: "allocations", title: "Allocations", module: () => import("./allocations.js") },
  { id: "exceptions", title: "Exceptions", module: () => import("./exceptions.js") },
  { id: "probes", title: "Probes", module: () => import("./probes.js") },
];
