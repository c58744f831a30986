// Talks to `ynp ui`. Every URL is relative, because the page's own path holds the token.

import { decode } from "./decode.js";

/** @typedef {import("./messages.js").Rpcs} Rpcs */
/** @typedef {{signal?: AbortSignal}} Options */
/**
 * @typedef {object} Overview
 * @property {string | null} address Of the daemon; null if it is embedded in `ynp ui`.
 * @property {string | null} folder Where an embedded daemon keeps snapshots. Its sessions end
 *   with `ynp ui`.
 * @property {{name: string, path: string, source: string, heap: boolean, hosts: string[]}[]} files Sources of the
 *   place "files". One with `heap` is a memory snapshot. A recording of many has the `hosts` with data.
 */
/**
 * @typedef {object} FilterSet
 * @property {string} name Without the "@".
 * @property {string[]} patterns Empty for a built-in set.
 * @property {boolean} on
 * @property {boolean} built_in It cannot be changed or deleted.
 * @property {string} description Of a built-in set.
 */
/** @typedef {{path: string, sets: FilterSet[]}} FilterSets */

const UNAVAILABLE = "Unavailable";

class ApiError extends Error {
  /**
   * @param {string} reason The name of the `ynp` package's error, such as "NotFound".
   * @param {string} cause
   * @param {string} remedy
   */
  constructor(reason, cause, remedy) {
    super(cause);
    this.name = "ApiError";
    this.reason = reason;
    /** @override */
    this.cause = cause;
    this.remedy = remedy;
    /** `ynp ui` or the daemon cannot be reached. */
    this.lost = reason === UNAVAILABLE;
  }
}

/**
 * An aborted request rejects with its signal's reason, and any other failure with an ApiError.
 * @param {string} path
 * @param {object} body
 * @param {AbortSignal} [signal]
 */
async function post(path, body, signal) {
  const headers = { "Content-Type": "application/json" };
  const request = { method: "POST", headers, body: JSON.stringify(body), signal };
  let response, bytes;
  try {
    response = await fetch(`api/${path}`, request);
    bytes = new Uint8Array(await response.arrayBuffer());
  } catch {
    signal?.throwIfAborted();
    const remedy = "If it has ended, run it again and open the URL that it prints.";
    throw new ApiError(UNAVAILABLE, "`ynp ui` does not answer.", remedy);
  }
  if (response.ok) return { bytes, headers: response.headers };
  const text = new TextDecoder().decode(bytes);
  const [cause = "", ...remedy] = text.trim().split("\n");
  const reason = response.headers.get("Ynp-Error") ?? "Error";
  throw new ApiError(reason, cause, remedy.join(" "));
}

/** @param {string} path @param {object} [body] @param {AbortSignal} [signal] */
async function json(path, body = {}, signal) {
  return JSON.parse(new TextDecoder().decode((await post(path, body, signal)).bytes));
}

/**
 * @template {keyof Rpcs} Name
 * @param {string} place "daemon" or "files".
 * @param {Name} rpc
 * @param {Rpcs[Name]["request"]} [request]
 * @param {Options} [options]
 * @returns {Promise<Rpcs[Name]["reply"]>}
 */
export async function call(place, rpc, request = {}, { signal } = {}) {
  return decode(rpc, (await post(`${encodeURIComponent(place)}/${rpc}`, request, signal)).bytes);
}

/** @param {Options} [options] @returns {Promise<Overview>} */
export function overview({ signal } = {}) {
  return json("overview", {}, signal);
}

/** @param {Options} [options] @returns {Promise<FilterSets>} */
export function filterSets({ signal } = {}) {
  return json("filters/list", {}, signal);
}

/** @param {string} name @param {string[]} patterns @returns {Promise<FilterSets>} */
export function saveFilterSet(name, patterns) {
  return json("filters/save", { name, patterns });
}

/** @param {string} name @returns {Promise<FilterSets>} */
export function deleteFilterSet(name) {
  return json("filters/delete", { name });
}

/** @param {string[]} names @param {boolean} on @returns {Promise<FilterSets>} */
export function switchFilterSets(names, on) {
  return json("filters/switch", { names, on });
}

/**
 * To the microsecond, which is about all that a Number of epoch milliseconds holds.
 * @param {number} epochMs
 * @returns {import("./messages.js").TimePoint}
 */
export function timePoint(epochMs) {
  const micros = Math.round(epochMs * 1e3);
  const whole = Math.floor(micros / 1e3);
  const rest = String(micros - whole * 1e3).padStart(3, "0");
  return { time: new Date(whole).toISOString().replace("Z", `${rest}Z`) };
}

/**
 * Has the browser save an export. It is fetched first, so that a failure is an ApiError.
 * @param {string} place
 * @param {string} source
 * @param {import("./messages.js").Selector} selector
 * @param {string} format
 * @param {Options} [options]
 */
export async function download(place, source, selector, format, { signal } = {}) {
  const request = { source, selector, format };
  const { bytes, headers } = await post(`${encodeURIComponent(place)}/download`, request, signal);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  link.download = headers.get("Ynp-File-Name") ?? "";
  link.click();
  URL.revokeObjectURL(link.href);
}
