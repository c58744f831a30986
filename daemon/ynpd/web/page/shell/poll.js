// Asks again and again while the page is visible, one request at a time.

const PERIOD_MS = 1000;
// A slow answer is asked for less often, so that a large list takes little of the daemon's time.
const REST_FACTOR = 5;
const LONGEST_REST_MS = 10_000;

/**
 * @template T
 * @param {(signal: AbortSignal) => Promise<T>} fetch
 * @param {(reply: T) => void} onReply
 * @param {(thrown: unknown) => void} onFailure
 * @returns {{now: () => Promise<void>, stop: () => void}} `now` drops an answer that is on its way
 */
export function poll(fetch, onReply, onFailure) {
  let controller = new AbortController();
  let stopped = false;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let timer;

  async function now() {
    clearTimeout(timer);
    controller.abort();
    if (stopped) return;
    controller = new AbortController();
    const { signal } = controller;
    const began = performance.now();
    const tell = await fetch(signal).then(
      (reply) => () => onReply(reply),
      (thrown) => () => onFailure(thrown),
    );
    if (signal.aborted) return;
    const rest = Math.min(LONGEST_REST_MS, Math.max(PERIOD_MS, REST_FACTOR * (performance.now() - began)));
    timer = setTimeout(ifVisible, rest);
    tell();
  }

  function ifVisible() {
    if (!document.hidden) now();
  }

  document.addEventListener("visibilitychange", ifVisible);
  now();
  return {
    now,
    stop() {
      stopped = true;
      document.removeEventListener("visibilitychange", ifVisible);
      now();
    },
  };
}
