"""Each heading of the troubleshooting page is a message that the product still has."""

import ast
import re

from tests.docs.manual import ROOT, prose


def texts():
    """Every string in the product, with `{}` for each value that is filled in."""
    for folder in "attach", "daemon", "proto":
        for path in (ROOT / folder).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.JoinedStr):
                    parts = node.values
                    yield "".join(p.value if isinstance(p, ast.Constant) else "{}" for p in parts)
                elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                    yield node.value.partition("\n")[0]


def test_each_heading_is_a_message():
    product = "\n".join(texts())
    headings = re.findall(r"(?m)^### (.*)", prose("docs/troubleshooting.md"))
    assert len(headings) > 20

    def exists(heading):
        parts = re.split(r"…|\bN\b", heading.strip("`").strip("… "))
        return re.search(".+".join(map(re.escape, parts)), product)

    assert not [heading for heading in headings if not exists(heading)]
