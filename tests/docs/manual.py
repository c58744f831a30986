"""Reads the README and the pages under docs/: their blocks, commands and headings."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", *sorted(str(page.relative_to(ROOT)) for page in ROOT.glob("docs/**/*.md"))]
SHELLS = ("sh", "console")
CODE = (*SHELLS, "python")
DATA = ("text", "ini", "toml", "json", "yaml", "promql")

_FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Command:
    line: str
    output: tuple[str, ...] = ()


@dataclass(frozen=True)
class Block:
    language: str
    text: str

    @property
    def commands(self):
        text = self.text.replace("\\\n", "")
        if self.language == "sh":
            return [Command(line) for line in text.splitlines() if line and line[0] != "#"]
        if self.language == "console":
            before, *parts = (part.splitlines() for part in re.split(r"(?m)^\$ ", text))
            assert not before, f"a console block begins with `$ `, not with {before}"
            return [Command(line, tuple(output)) for line, *output in parts]
        return []


def read(page):
    return (ROOT / page).read_text()


def blocks(page):
    return [Block(kind, textwrap.dedent(text)) for _, kind, text in _FENCE.findall(read(page))]


def prose(page):
    return _FENCE.sub("", read(page))


def headings(page):
    return re.findall(r"(?m)^#+ (.*)", prose(page))
