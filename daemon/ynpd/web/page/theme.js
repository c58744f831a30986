// Light and dark: the system's choice or the user's, and the colours for canvases.

const system = matchMedia("(prefers-color-scheme: dark)");
const root = document.documentElement;
/** @type {Set<() => void>} */
const listeners = new Set();
/** @type {Map<string, string>} */
const colors = new Map();

// A cookie outlives the port, which changes from one `ynp ui` to the next; local storage does not.
let chosen = /(?:^|; )ynp-theme=(light|dark)/.exec(document.cookie)?.[1];

export function isDark() {
  return chosen ? chosen === "dark" : system.matches;
}

function apply() {
  root.dataset.theme = isDark() ? "dark" : "light";
  colors.clear();
  for (const listener of listeners) listener();
}

/** Going back to the system's choice follows the system again. */
export function toggleTheme() {
  chosen = isDark() !== system.matches ? undefined : isDark() ? "light" : "dark";
  document.cookie = `ynp-theme=${chosen ?? ""}; max-age=${chosen ? 365 * 86400 : 0}; samesite=strict`;
  apply();
}

/** The present value of a token of style.css, such as "--running". @param {string} token */
export function color(token) {
  const value = colors.get(token) || getComputedStyle(root).getPropertyValue(token).trim();
  colors.set(token, value);
  return value;
}

/** @param {() => void} listener @returns {() => void} ends the subscription */
export function onThemeChange(listener) {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

system.addEventListener("change", apply);
apply();
