// Where the profile's components keep their selection, zoom, sort and search.

/**
 * @typedef {object} State
 * @property {(key: string) => string | null} get
 * @property {(changes: Record<string, string | null>, options?: {step?: boolean}) => void} set `step` makes it one that Back undoes
 */

/** For a page without a route of its own. @returns {State} */
export function memoryState() {
  /** @type {Record<string, string | null | undefined>} */
  const values = {};
  return { get: (key) => values[key] ?? null, set: (changes) => void Object.assign(values, changes) };
}
