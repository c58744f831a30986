// The screen of one source: its name, its controls if it is a session, and its views.

import { Choice } from "../choice.js";
import { fill, h } from "../dom.js";
import { route } from "../route.js";
import { empty, error, explain, lost } from "../states.js";
import { sessionControls } from "./controls.js";
import { exportMenu } from "./exports.js";
import { link } from "./links.js";
import { replaceIfChanged } from "./listing.js";
import { reportConnection } from "./notices.js";
import { poll } from "./poll.js";
import { identify } from "./subject.js";
import { Tabs } from "./tabs.js";

/** @param {import("./subject.js").Subject} subject */
function heading({ name, badge, facts, live }) {
  const line = facts.filter(Boolean).join(" · ");
  return h(
    "div",
    null,
    h("h1", { class: "clip", title: name }, name),
    h("span", { class: live ? "badge live" : "badge" }, badge),
    h("span", { class: "muted clip", title: line }, line),
  );
}

/** @type {import("../main.js").Screen} */
export function sourceScreen(frame, overview) {
  const place = route.get("place") === "files" ? "files" : "daemon";
  const source = route.get("source") ?? "";
  const tabs = new Tabs();
  /** @type {import("./subject.js").Subject | undefined} */
  let shown;
  /** @type {ReturnType<typeof sessionControls> | undefined} */
  let controls;
  let dataChanged = false;
  let chosenHost = route.get("host");
  /** @type {Choice | undefined} */
  let hostMenu;

  /** @param {import("./subject.js").Subject} subject */
  function startViews({ live, heap, hosts }) {
    tabs.start({ place, source, live, heap, hosts: Boolean(hosts?.length) });
  }

  /** Every view shows only the chosen host, so each starts over when that changes. */
  function update() {
    hostMenu?.sync();
    const changed = chosenHost !== route.get("host");
    chosenHost = route.get("host");
    if (changed && shown) startViews(shown);
    else tabs.update();
  }

  /** @param {import("./subject.js").Subject} subject */
  function show(subject) {
    if (!shown) {
      controls = subject.session && sessionControls(subject.session, refresh);
      if (subject.hosts?.length) hostMenu = new Choice("host", "Host", [["", `All ${subject.hosts.length}`], ...subject.hosts.map((name) => /** @type {[string, string]} */ ([name, name]))]);
      hostMenu?.sync();
      fill(frame.tools, hostMenu?.element, controls?.tools, exportMenu(place, source));
      fill(frame.body, controls?.bar, tabs.list, tabs.panel);
    }
    document.title = `${subject.name} – ynp`;
    replaceIfChanged(frame.title, heading(subject));
    if (subject.session) controls?.show(subject.session);
    const startOver = !shown || shown.phase !== subject.phase || dataChanged;
    shown = subject;
    dataChanged = false;
    if (subject.phase === undefined) asking.stop();
    if (startOver) startViews(subject);
  }

  function showAbsence() {
    asking.stop();
    tabs.stop();
    const why = place === "files" ? "It is not among the files that `ynp ui` was given." : "It may have been deleted, or have expired.";
    fill(frame.tools);
    fill(frame.title, h("h1", null, "Not found"));
    fill(frame.body, empty(`There is no source '${source}'`, why, link({}, null, "See what there is")));
  }

  /** @type {import("./controls.js").Refresh} */
  function refresh(changed = false) {
    dataChanged ||= changed;
    return asking.now();
  }

  const asking = poll(
    (signal) => identify(place, source, overview, signal),
    (subject) => {
      reportConnection(null);
      if (subject) show(subject);
      else showAbsence();
    },
    (thrown) => {
      if (shown) reportConnection(thrown);
      else replaceIfChanged(frame.body, h("div", null, (explain(thrown).lost ? lost : error)(thrown)));
    },
  );

  fill(frame.body, tabs.panel);
  return {
    update,
    destroy() {
      asking.stop();
      tabs.stop();
    },
    press: (key) => /^[1-9]$/.test(key) && tabs.choose(Number(key) - 1),
    keys: () => tabs.keys(),
  };
}
