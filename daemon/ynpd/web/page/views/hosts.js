// Each host's share of the time and its hottest function, and the hosts that failed.

import { call } from "../api.js";
import { h } from "../dom.js";
import { count, duration, percent } from "../format.js";
import { numberColumn, textColumn } from "../profile/columns.js";
import { coverageLine } from "../profile/coverage.js";
import { Grid } from "../profile/grid.js";
import { mountContent } from "../profile/scaffold.js";
import { route } from "../route.js";

/** @typedef {import("../messages.js").HostRow} Row */

/** A figure of a host that was not recorded is unknown. @param {{id: string, title: string, hint?: string, width?: number}} head @param {(row: Row) => number | undefined} value @param {(amount: number) => string} format */
function figure(head, value, format) {
  return numberColumn(head, (/** @type {Row} */ row) => (row.processes ? value(row) : undefined), format);
}

/** @param {number} whole */
function columns(whole) {
  return [
    textColumn({ id: "host", title: "Host" }, (/** @type {Row} */ row) => row.name),
    figure({ id: "processes", title: "Processes", width: 88 }, (row) => row.processes, count),
    figure({ id: "share", title: "Share" }, (row) => row.total_ns, (ns) => percent(ns, whole)),
    figure({ id: "total", title: "Total" }, (row) => row.total_ns, duration),
    figure({ id: "cpu", title: "CPU" }, (row) => row.cpu_ns, duration),
    figure({ id: "rate", title: "Hz", hint: "The sampling rate achieved" }, (row) => row.health?.achieved_rate_hz, (hz) => hz.toFixed(1)),
    textColumn({ id: "top", title: "Top function" }, (/** @type {Row} */ row) => row.top_function, (row) => (row.top_function ? percent(row.top_self_ns, row.total_ns) : "")),
    textColumn({ id: "problem", title: "Problem" }, (/** @type {Row} */ row) => row.problem),
  ];
}

/** @type {import("./index.js").View} */
export default {
  keys: [["Enter", "Show the call tree of the selected host"]],
  mount(element, context) {
    const { place, source } = context;
    /** @type {Grid<Row>} */
    const grid = new Grid({
      label: "Hosts",
      onSort: (sort) => route.set({ sort }),
      onOpen: (row) => row.processes && route.set({ view: "profile", host: row.name, sort: null }),
    });
    const sync = () => grid.sortBy(route.get("sort") ?? "-total");
    return mountContent(element, context, {
      element: grid.element,
      controls: [h("span", { class: "muted" }, "Every host, whichever is chosen. A double click or Enter shows one alone.")],
      fetch: (selector, signal) => call(place, "GetHosts", { source, selector: { ...selector, hosts: [] } }, { signal }),
      show(reply) {
        grid.show(reply.rows, columns(reply.coverage?.total_ns ?? 0));
        sync();
        return { status: [coverageLine(reply)] };
      },
      sync,
      destroy: () => grid.destroy(),
    });
  },
};
