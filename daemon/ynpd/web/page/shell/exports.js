// The menu that downloads the present selection in another format.

import { preferTracing } from "../agent/held.js";
import { download } from "../api.js";
import { selector, withFilters } from "../selector.js";
import { attempt } from "./actions.js";
import { menu } from "./menu.js";
import { announce, notices } from "./notices.js";

const FORMATS = [
  ["ynp", "Snapshot", "all data in the range, for ynp"],
  ["html", "Web page", "one file, to attach to a ticket"],
  ["pprof", "pprof", "for go tool pprof"],
  ["speedscope", "Speedscope", "for speedscope"],
  ["firefox", "Firefox", "for the Firefox Profiler"],
  ["chrome", "Chrome trace", "for Perfetto"],
  ["pstats", "pstats", "for pstats and SnakeViz"],
  ["collapsed", "Collapsed stacks", "for flamegraph.pl"],
];

/** @param {"daemon" | "files"} place @param {string} source */
export function exportMenu(place, source) {
  /** @param {string} format */
  async function save(format) {
    announce("Exporting…");
    const selected = selector();
    // A snapshot is opened again, so what is merely hidden, such as idle waits, must be in it.
    await download(place, source, format === "ynp" ? { start: selected.start, end: selected.end, hosts: selected.hosts } : await preferTracing(await withFilters(selected), [{ place, source }]), format);
    notices.replaceChildren();
  }
  return menu("Export", FORMATS.map(([format, title, note]) => ({ title, note, choose: () => attempt(() => save(format)) })));
}
