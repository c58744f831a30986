// Home's list of the files named on the command line.

import { h } from "../dom.js";
import { empty } from "../states.js";
import { Checks, compareButton } from "./checks.js";
import { link } from "./links.js";
import { Listing } from "./listing.js";

/** @typedef {{id: string, name: string, path: string, heap: boolean}} File */

/** @param {import("../api.js").Overview["files"]} named */
export function files(named) {
  const compare = compareButton("files", () => checks.checked);
  /** @type {Checks<File>} */
  const checks = new Checks((checked) => (compare.disabled = checked.length !== 2));
  /** @type {Listing<File>} */
  const listing = new Listing({
    title: "Files",
    rows: 50,
    tools: [compare],
    key: (file) => file.id,
    words: (file) => [file.path],
    empty: () => empty("No files"),
    onDraw: (matching) => checks.draw(matching),
    columns: [
      checks.column((file) => file.name),
      { title: "Name", cell: (file) => link({ place: "files", source: file.id }, { class: "main" }, file.name) },
      { title: "Path", cell: ({ path }) => h("span", { class: "mono muted", title: path }, path) },
    ],
  });
  listing.show(named.map(({ source, ...file }) => ({ id: source, ...file })));
  listing.element.hidden = !named.length;
  return listing;
}
