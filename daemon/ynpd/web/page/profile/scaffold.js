// What the profile's views share: the toolbar, loading when the selection changes, refreshing and the status line.

import { fill, h } from "../dom.js";
import { route } from "../route.js";
import { selector, withFilters } from "../selector.js";
import { cancel, explain, load } from "../states.js";
import { Toolbar } from "./toolbar.js";

const REFRESH_MS = 3000;
const SELECTING_KEYS = ["sets", "group"];

/**
 * @template Reply
 * @typedef {object} Content
 * @property {HTMLElement} element
 * @property {Node[]} controls
 * @property {boolean} [groups] it can be grouped by thread or process
 * @property {() => HTMLElement} [whenMissing] the notice for a source without the view's recording
 * @property {string[]} [keys] those of the route that `fetch` reads, beside the selector's
 * @property {(selector: import("../selector.js").Selector, signal: AbortSignal) => Promise<Reply>} fetch
 * @property {(reply: Reply) => {status?: Node[], notice?: HTMLElement | false}} show a notice takes the element's place
 * @property {() => void} sync follows the route
 * @property {() => void} destroy
 */

/**
 * @template Reply
 * @param {HTMLElement} element @param {import("../views/index.js").Context} context @param {Content<Reply>} content
 * @returns {import("../views/index.js").Mounted}
 */
export function mountContent(element, context, content) {
  const toolbar = new Toolbar(context, { groups: content.groups, onRefresh: () => reload() });
  const notice = h("div", { class: "profile-part", hidden: true });
  const status = h("div", { class: "statusbar", hidden: true });
  const body = h("div", { class: "profile-part" }, content.element, notice, status);
  content.element.hidden = true;
  fill(element, toolbar.element, h("div", { class: "toolbar" }, content.controls, toolbar.refresher), body);
  let asked = "";
  let blank = false;
  let extras = new AbortController();

  /** @param {AbortSignal} signal @returns {Promise<() => ReturnType<Content<Reply>["show"]>>} */
  async function fetch(signal) {
    try {
      const reply = await content.fetch(await withFilters(selector()), signal);
      return () => content.show(reply);
    } catch (thrown) {
      const { whenMissing } = content;
      if (!whenMissing || explain(thrown).reason !== "WrongState") throw thrown;
      return () => ({ notice: whenMissing() });
    }
  }

  /** @param {Awaited<ReturnType<typeof fetch>>} show */
  function render(show) {
    // The content scrolls its selection into the room that it will have.
    content.element.hidden = status.hidden = false;
    notice.hidden = true;
    const shown = show();
    content.element.hidden = blank = Boolean(shown.notice);
    notice.hidden = !blank;
    status.hidden = !shown.status;
    fill(notice, shown.notice);
    fill(status, shown.status);
  }

  async function reload(quiet = false) {
    extras.abort();
    const { signal } = (extras = new AbortController());
    await load(body, fetch, render, { quiet });
    // The menus wait for the picture. If the server refuses them, it has refused the picture too, and that says why.
    if (!signal.aborted) await toolbar.complete(signal).catch(explain);
  }

  function update() {
    toolbar.sync();
    const wanted = JSON.stringify([selector(), [...SELECTING_KEYS, ...(content.keys ?? [])].map(route.get)]);
    if (wanted !== asked) reload();
    asked = wanted;
    content.sync();
  }

  const timer = setInterval(() => {
    const wanted = blank || route.get("refresh") === "1";
    if (context.live && wanted && !document.hidden && !body.hasAttribute("aria-busy")) reload(true);
  }, REFRESH_MS);
  update();
  return {
    update,
    destroy() {
      clearInterval(timer);
      extras.abort();
      cancel(body);
      toolbar.destroy();
      content.destroy();
    },
  };
}
