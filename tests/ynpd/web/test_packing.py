"""Packed modules behave as they do one by one."""

from pathlib import Path

import httpx
import pytest

from ynpd.web import packing

PAGE = Path(packing.__file__).with_name("page")
MODULES = {
    "main.js": """
import { runs as seen } from "./base/runs.js";
/** @type {import("./views/a.js").Kind} */
export const views = [() => import("./views/a.js"), () => import("./views/b.js")];
export function ran() { return seen; }
seen.push("main");
""",
    "base/runs.js": 'export const runs = ["runs"];',
    "views/shared.js": """
import { runs } from "../base/runs.js";
runs.push("shared");
export class Shared {}
export async function own() { return "shared"; } // the file ends in a comment""",
    "views/a.js": 'import { Shared } from "./shared.js";\nconst own = 1;\nexport default Shared;',
    "views/b.js": 'import {\n  Shared,\n} from "./shared.js";\nexport default new Shared();',
}


def test_each_module_runs_once_in_order_and_in_its_own_scope(ui, page):
    def answer(route):
        text = packing.packed(route.request.url.partition("entry=")[2], MODULES.__getitem__)
        route.fulfill(body=text, content_type="text/javascript")

    page.goto(f"{ui.url}dom.js")
    page.route(lambda url: "packed.js" in url, answer)
    found = page.evaluate("""async () => {
        const { views, ran } = (await import("./packed.js?entry=main.js")).default;
        const before = [...ran()];
        const [a, b] = await Promise.all(views.map((load) => load()));
        return [before, ran(), b.default instanceof a.default];
    }""")
    assert found == [["runs", "main"], ["runs", "main", "shared"], True]


def test_every_view_has_the_same_exports_packed(ui, page):
    page.goto(ui.url)
    names = sorted(f"views/{path.name}" for path in PAGE.glob("views/*.js"))
    both = """(names) => Promise.all(names.map(async (name) => [
        Object.keys(await import(`./${name}`)).sort(),
        Object.keys((await import(`./packed.js?entry=${name}`)).default).sort(),
    ]))"""
    for plain, packed in page.evaluate(both, names):
        assert packed == plain != []


@pytest.mark.parametrize("entry", ["", "missing.js", "../app.py", "../page/api.js", "a\0.js"])
def test_only_the_pages_own_modules_are_packed(ui, entry):
    response = httpx.get(f"{ui.url}packed.js", params={"entry": entry}, trust_env=False)
    assert response.status_code == 404
