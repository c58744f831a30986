"""The manual's links and paths lead somewhere, and so do the code's references to it."""

import os
import re

import pytest

from tests.docs.manual import PAGES, ROOT, headings, prose

FOLDERS = ("attach", "daemon", "proto", "systemd", "tests", ".ci")


def links(page):
    """Each relative one, as a path from the root and an anchor."""
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = target.partition("#")
        place = (ROOT / page).parent / path if path else ROOT / page
        yield os.path.relpath(place, ROOT), anchor


def anchors(page):
    """As GitHub makes them."""
    return [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings(page)]


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_one_place(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links(page)
        if not (ROOT / path).exists() or (anchor and anchors(path).count(anchor) != 1)
    ]
    assert not broken


@pytest.mark.parametrize("page", PAGES)
def test_paths_in_the_checkout_exist(page):
    named = re.findall(rf"`((?:{'|'.join(FOLDERS)})/[\w./-]*)`", prose(page))
    assert not [path for path in named if not (ROOT / path).exists()]


def test_the_readme_leads_to_every_page():
    assert not set(PAGES[1:]) - {path for path, _ in links("README.md")}


def test_pages_that_the_code_names_exist():
    files = [path for folder in FOLDERS for path in (ROOT / folder).rglob("*") if path.is_file()]
    files = [path for path in files if path.suffix not in (".pyc", ".so", ".ynp")]
    named = {
        (page.decode(), path)
        for path in [*files, ROOT / "Makefile", ROOT / "pyproject.toml"]
        for page in re.findall(rb"\bdocs/[\w/-]+\.md", path.read_bytes())
    }
    assert named
    assert not [(page, path) for page, path in named if page not in PAGES]
