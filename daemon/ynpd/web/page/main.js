// Starts the page.

import { h } from "./dom.js";
import { route } from "./route.js";
import "./theme.js";
import { views } from "./views/index.js";

const element = h("main", { id: "view" });
document.body.append(element);
const source = route.get("source");
if (source) {
  const view = await (views.find(({ id }) => id === route.get("view")) ?? views[0]).module();
  const place = route.get("place") === "files" ? "files" : "daemon";
  route.subscribe(view.default.mount(element, { place, source, live: false }).update);
}
