// Home: what there is to look at, kept up to date.

import { fill, h } from "../dom.js";
import { route } from "../route.js";
import { files } from "./files.js";
import { reportConnection } from "./notices.js";
import { poll } from "./poll.js";
import { processes } from "./processes.js";
import { sessions } from "./sessions.js";
import { snapshots } from "./snapshots.js";

/**
 * @template T
 * @typedef {{listing: import("./listing.js").Listing<T>, fetch: (signal: AbortSignal) => Promise<T[]>}} Part
 */

/** @type {import("../main.js").Screen} */
export function home(frame, overview) {
  /** @type {Part<any>[]} */
  const parts = [processes(), sessions(), snapshots(() => polls[2].now())];
  const listings = [files(overview.files), ...parts.map((part) => part.listing)];
  const element = h("div", { id: "home" }, listings.map((listing) => listing.element));

  /** @type {Map<object, unknown>} */
  const failures = new Map();
  const report = () => reportConnection(failures.values().next().value ?? null);
  const polls = parts.map(({ fetch, listing }) =>
    poll(
      fetch,
      (items) => {
        failures.delete(listing);
        // A row that moved while the button is down would lose the click.
        if (!element.matches(":active")) listing.show(items);
        report();
      },
      (thrown) => {
        failures.set(listing, thrown);
        listing.fail(thrown);
        report();
      },
    ),
  );

  /** @type {HTMLInputElement} */
  const search = h("input", {
    type: "search",
    id: "home-search",
    placeholder: "Search by name, PID or command",
    "aria-label": "Search",
    oninput: () => route.set({ find: search.value || null }, { replace: true }),
  });
  function update() {
    const text = route.get("find") ?? "";
    if (search.value !== text) search.value = text;
    for (const listing of listings) listing.search(text);
  }

  const daemon = overview.address ?? `Embedded daemon: its sessions end with ynp ui${overview.folder ? `, and snapshots go to ${overview.folder}` : ""}`;
  document.title = "ynp";
  fill(frame.title, h("h1", null, "Home"), h("span", { class: "muted clip", title: daemon }, daemon));
  fill(frame.tools, search);
  fill(frame.body, element);
  update();
  return {
    update,
    destroy: () => polls.forEach((each) => each.stop()),
    press(key) {
      if (key === "/") search.select();
      return key === "/";
    },
    keys: () => [["Home", [["/", "Search"], ["↑ ↓", "Move between rows"], ["Shift + click", "Select a run of rows"]]]],
  };
}
