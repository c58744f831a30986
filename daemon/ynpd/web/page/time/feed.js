// Keeps an overview of a recording, and finer data for the part of it that is on screen.

import { cancel, load } from "../states.js";

/** @typedef {import("./span.js").Span} Span */

const POLL_MS = 1000;
const SETTLE_MS = 60;
const REST = 4; // times as long as a query took, so that an open page leaves the daemon mostly idle

/** How long to wait before asking again. @param {number} started when the query was sent, by `performance.now` */
export function nextPoll(started) {
  return Math.max(POLL_MS, REST * (performance.now() - started));
}

/**
 * It asks for one thing at a time, since the daemon works on at a query that was dropped.
 * @template Data
 */
export class Feed {
  /** @type {Data | undefined} */
  overview;
  /** @type {Data | undefined} */
  detail;
  #question = "";
  #detailKey = "";
  #outdated = true;
  #busy = false;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #settling;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #polling;

  /**
   * @param {object} parts
   * @param {HTMLElement} parts.element where loading and failure show
   * @param {{live: boolean}} parts.context
   * @param {import("./viewport.js").Viewport} parts.viewport
   * @param {(span: Span | undefined, signal: AbortSignal) => Promise<Data>} parts.fetch
   * @param {() => void} parts.changed
   */
  constructor(parts) {
    this.parts = parts;
  }

  /** Call it after any change. @param {string} question whatever the data depends on, apart from time */
  want(question) {
    if (question !== this.#question) {
      [this.#question, this.#outdated, this.#detailKey] = [question, true, ""];
      this.#fetch(undefined, false);
    }
    this.parts.element.dataset.refined = String(!this.#outdated && !this.#missing());
    clearTimeout(this.#settling);
    this.#settling = setTimeout(() => this.#next(), SETTLE_MS);
  }

  stop() {
    clearTimeout(this.#settling);
    clearTimeout(this.#polling);
    cancel(this.parts.element);
  }

  #missing() {
    const { zoomed, span } = this.parts.viewport;
    return zoomed && JSON.stringify(span) !== this.#detailKey ? span : undefined;
  }

  #next() {
    const missing = this.#missing();
    if (missing && !this.#busy) this.#fetch(missing, this.parts.viewport.following);
  }

  /** @param {Span | undefined} span @param {boolean} quiet */
  #fetch(span, quiet) {
    const { element, fetch, changed, viewport } = this.parts;
    this.#busy = true;
    let started = 0;
    /** @param {AbortSignal} signal */
    const ask = (signal) => {
      started = performance.now();
      return fetch(span, signal);
    };
    /** @param {Data} data */
    const keep = (data) => {
      this.#busy = false;
      if (span) [this.detail, this.#detailKey] = [data, JSON.stringify(span)];
      else {
        if (this.#outdated || !viewport.zoomed) [this.detail, this.#detailKey] = [undefined, ""];
        [this.overview, this.#outdated] = [data, false];
        this.#poll(nextPoll(started));
      }
      changed();
      element.dataset.refined = String(!this.#missing());
      this.#next();
    };
    load(element, ask, keep, { quiet });
  }

  /** @param {number} delay */
  #poll(delay) {
    clearTimeout(this.#polling);
    if (!this.parts.context.live) return;
    this.#polling = setTimeout(() => {
      if (this.#busy || document.hidden) this.#poll(POLL_MS);
      else this.#fetch(undefined, true);
    }, delay);
  }
}
