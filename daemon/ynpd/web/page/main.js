// Starts the page: the header, the keys that work everywhere, and the screen that the URL names.

import { overview } from "./api.js";
import { fill, h, isTyping } from "./dom.js";
import { route } from "./route.js";
import { readOnlyBadge } from "./shell/actions.js";
import { showKeys } from "./shell/dialogs.js";
import { home } from "./shell/home.js";
import { followLink, link } from "./shell/links.js";
import { banner, notices, reportConnection } from "./shell/notices.js";
import { sourceScreen } from "./shell/source.js";
import { preloadView } from "./shell/tabs.js";
import { load } from "./states.js";
import { isDark, onThemeChange, toggleTheme } from "./theme.js";

/**
 * @typedef {import("./api.js").Overview} Overview
 * @typedef {[title: string, keys: [keys: string, action: string][]]} KeyGroup
 * @typedef {object} Shown
 * @property {() => void} update
 * @property {() => void} destroy
 * @property {(key: string) => boolean} press whether the key was its own
 * @property {() => KeyGroup[]} keys
 * @typedef {(frame: Record<"title" | "tools" | "body", HTMLElement>, overview: Overview) => Shown} Screen
 */

const frame = { title: h("div", { id: "title" }), tools: h("div", { id: "tools" }), body: h("main") };
/** @type {Shown | undefined} */
let screen;
/** @type {string | undefined} */
let screenName;

/** @type {Record<string, [action: string, run: () => unknown]>} */
const KEYS = {
  "?": ["Show these keys", help],
  h: ["Go to Home", () => route.set({}, { reset: true })],
  t: ["Switch between light and dark", toggleTheme],
};

function help() {
  /** @type {KeyGroup} */
  const everywhere = ["Everywhere", Object.entries(KEYS).map(([key, [action]]) => [key, action])];
  showKeys([everywhere, ...(screen?.keys() ?? [])]);
}

/** @param {KeyboardEvent} event */
function press(event) {
  if (event.defaultPrevented || isTyping(event)) return;
  KEYS[event.key]?.[1]();
  if (event.key in KEYS || screen?.press(event.key)) event.preventDefault();
}

/** @param {Overview} about */
function show(about) {
  const source = route.get("source");
  const name = source ? `${route.get("place") ?? "daemon"} ${source}` : "";
  if (name === screenName) return screen?.update();
  screen?.destroy();
  reportConnection(null);
  for (const part of Object.values(frame)) fill(part);
  screenName = name;
  screen = (source ? sourceScreen : home)(frame, about);
}

function themeSwitch() {
  const button = h("button", { class: "quiet icon", id: "theme", onclick: toggleTheme });
  const name = () => (button.title = button.ariaLabel = `Switch to the ${isDark() ? "light" : "dark"} theme`);
  onThemeChange(name);
  name();
  return button;
}

const header = h(
  "header",
  { id: "header" },
  link({}, { id: "brand", "aria-label": "Home", title: "Home" }, h("img", { src: document.querySelector("link[rel=icon]")?.getAttribute("href"), alt: "" }), "ynp"),
  frame.title,
  readOnlyBadge,
  frame.tools,
  h("span", { class: "icons" }, themeSwitch(), h("button", { class: "quiet icon", "aria-label": "Keyboard help", title: "Keyboard help", onclick: help }, "?")),
);
document.body.append(header, banner, frame.body, notices);
addEventListener("click", followLink);
addEventListener("keydown", press);
if (route.get("source")) preloadView();
load(frame.body, (signal) => overview({ signal }), (about) => {
  route.subscribe(() => show(about));
  show(about);
});
