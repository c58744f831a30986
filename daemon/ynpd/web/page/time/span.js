// Stretches of time, in milliseconds since the epoch, and how they are kept in the URL.

import { clockTime, dateTime, duration } from "../format.js";
import { route } from "../route.js";

/** @typedef {{start: number, end: number}} Span */

/** @param {Span} span */
export function lengthOf(span) {
  return span.end - span.start;
}

/** @param {number} value @param {number} low @param {number} high */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(value, high));
}

/** The nearest span of this length, or less, within the whole. @param {number} start @param {number} length @param {Span} whole */
export function fitted(start, length, whole) {
  if (length >= lengthOf(whole)) return whole;
  const first = clamp(start, whole.start, whole.end - length);
  return { start: first, end: first + length };
}

/** @param {Span} span @param {number} time */
export function shareOf(span, time) {
  return (time - span.start) / (lengthOf(span) || 1);
}

/** @param {Span} span @param {number} share */
export function timeAt(span, share) {
  return span.start + share * lengthOf(span);
}

/** @param {Span} span */
export function describe(span) {
  const length = lengthOf(span);
  const ends = length < 10_000 ? [clockTime(span.start, 3), clockTime(span.end, 3)] : [dateTime(span.start), clockTime(span.end)];
  return `${ends.join(" to ")} (${duration(length * 1e6)})`;
}

/** Undefined for what is no date. @param {string} key */
export function routeTime(key) {
  const time = Number(route.get(key) || NaN);
  return time >= 0 && time < 1e14 ? time : undefined;
}

/** @param {string} startKey @param {string} endKey @returns {Span | undefined} */
export function routeSpan(startKey, endKey) {
  const [start, end] = [routeTime(startKey), routeTime(endKey)];
  return start !== undefined && end !== undefined && start < end ? { start, end } : undefined;
}

/** The range that every view of the source covers. */
export function selectedSpan() {
  return routeSpan("from", "to");
}

/** The changes to the route that select a range, or none. @param {Span} [span] */
export function selecting(span) {
  return { from: span && Math.floor(span.start), to: span && Math.ceil(span.end), at: null };
}
