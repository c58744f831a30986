// The page's one state, kept in the URL's query string so that Back, reload and links work.

/** @typedef {Record<string, string | number | readonly string[] | null | undefined>} Changes */

let query = new URLSearchParams(location.search);
/** @type {Set<() => void>} */
const listeners = new Set();
/** @type {ReturnType<typeof setTimeout> | undefined} */
let unwritten;

/** @param {string} key */
function get(key) {
  return query.get(key);
}

/** @param {string} key */
function getAll(key) {
  return query.getAll(key);
}

/**
 * The address of this state with some keys changed. Null removes a key, and a list repeats it.
 * @param {Changes} changes
 * @param {{reset?: boolean}} [how] `reset` drops every other key
 */
function href(changes, { reset = false } = {}) {
  const next = new URLSearchParams(reset ? "" : query);
  for (const [key, value] of Object.entries(changes)) {
    if (value == null || typeof value === "object") {
      next.delete(key);
      for (const item of value ?? []) next.append(key, item);
    } else next.set(key, String(value));
  }
  return `?${next}`;
}

/**
 * Changes the state and tells the subscribers, unless it is the same as before.
 * @param {Changes} changes
 * @param {{replace?: boolean, reset?: boolean}} [how] `replace` adds no step to the history
 */
function set(changes, { replace = false, reset = false } = {}) {
  go(href(changes, { reset }), { replace });
}

/** As set, to what href returned. @param {string} address @param {{replace?: boolean}} [how] */
function go(address, { replace = false } = {}) {
  const next = new URLSearchParams(address);
  if (String(next) === String(query)) return;
  if (replace) {
    query = next;
    if (unwritten === undefined) write();
  } else {
    history.replaceState(null, "", `?${query}`);
    query = next;
    history.pushState(null, "", `?${query}`);
  }
  tell();
}

// Browsers ignore a page that rewrites its address too often, as a drag would.
function write() {
  const written = String(query);
  history.replaceState(null, "", `?${written}`);
  unwritten = setTimeout(() => {
    unwritten = undefined;
    if (String(query) !== written) write();
  }, 120);
}

function tell() {
  for (const listener of [...listeners]) if (listeners.has(listener)) listener();
}

/** @param {() => void} listener @returns {() => void} ends the subscription */
function subscribe(listener) {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

addEventListener("popstate", () => {
  query = new URLSearchParams(location.search);
  tell();
});

export const route = { get, getAll, href, set, go, subscribe };
