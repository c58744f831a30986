// What the heap's views share: their controls, loading when the route asks for something else, and the status line.

import { fill, h } from "../dom.js";
import { route } from "../route.js";
import { cancel, load } from "../states.js";

/**
 * @template Reply
 * @typedef {object} Content
 * @property {HTMLElement} element
 * @property {Node[]} controls
 * @property {string[]} keys those of the route that `fetch` reads
 * @property {(signal: AbortSignal) => Promise<Reply>} fetch
 * @property {(reply: Reply) => {status?: Node[], notice?: HTMLElement | false}} show a notice takes the element's place
 * @property {() => void} sync follows the route
 * @property {() => void} destroy
 */

/**
 * @template Reply
 * @param {HTMLElement} element @param {Content<Reply>} content
 * @returns {import("../views/index.js").Mounted}
 */
export function mountHeap(element, content) {
  const notice = h("div", { class: "profile-part", hidden: true });
  const status = h("div", { class: "statusbar", hidden: true });
  const body = h("div", { class: "profile-part" }, content.element, notice, status);
  content.element.hidden = true;
  fill(element, h("div", { class: "toolbar" }, content.controls), body);
  let asked = "";

  /** @param {Reply} reply */
  function render(reply) {
    const shown = content.show(reply);
    content.element.hidden = Boolean(shown.notice);
    notice.hidden = !shown.notice;
    status.hidden = !shown.status;
    fill(notice, shown.notice);
    fill(status, shown.status);
  }

  function update() {
    const wanted = JSON.stringify(content.keys.map(route.get));
    if (wanted !== asked) load(body, content.fetch, render);
    asked = wanted;
    content.sync();
  }

  update();
  return {
    update,
    destroy() {
      cancel(body);
      content.destroy();
    },
  };
}
