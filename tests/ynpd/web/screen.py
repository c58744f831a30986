"""Finds the parts of the page that several views have."""

from urllib.parse import parse_qs, urlsplit

HOSTILE = "</script><img src=x onerror=alert(1)>"
# A task posted from a frame's callback runs once that frame has been laid out and painted.
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def agree(page, verb):
    page.get_by_role("dialog").get_by_role("button", name=verb).click()


def tree(page):
    return page.get_by_role("treegrid")


def grid(page, name="Functions"):
    return page.get_by_role("grid", name=name, exact=True)


def rows(table):
    return table.locator(".rows-shown > *")


def names(table):
    return table.locator(".frame-name")


def selected(table):
    return table.locator("[aria-selected=true]")


def in_url(page, key):
    page.wait_for_url(lambda url: key in parse_qs(urlsplit(url).query))
    return parse_qs(urlsplit(page.url).query)[key][0]


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=2)
    page.mouse.up()


def export_pprof(page):
    button(page, "Export").click()
    with page.expect_download() as download:
        press(page, "ArrowDown", "ArrowDown", "Enter")
    return download.value
