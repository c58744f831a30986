// Starts an exported file: reads the replies that ynpd/export/html.py put in it, and shows them.

import { decode } from "./decode.js";
import { show } from "./standalone.js";

/** @param {string} id */
async function reply(id) {
  const text = atob(document.getElementById(id)?.textContent ?? "");
  const packed = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) packed[index] = text.charCodeAt(index);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

const tree = decode("GetTree", await reply("ynp-tree"));
const grid = decode("GetGrid", await reply("ynp-grid"));
document.body.replaceChildren();
show(document.body, { title: document.title, tree, grid });
