"""One file with the web page's flame graph, tree and grid, which needs no server or network."""

import gzip
import hashlib
import json
import posixpath
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path

from google.protobuf.message import Message

from ynp.v1.view_pb2 import Coverage, GetGridResponse, GetTreeResponse

_PAGE = Path(__file__).parents[1] / "web" / "page"
_ENTRY = "unpack.js"
_IMPORT = re.compile(r'^(import\b[^";]*)"(\.[^"]+)"', re.MULTILINE)
_MAX_TITLE_NAMES = 3


def write(tree: GetTreeResponse, grid: GetGridResponse) -> Iterator[bytes]:
    """Of allocations and exceptions, the fields of nanoseconds hold the selection's weights."""
    # A command line may hold a password, and nobody would see that the file gives it away.
    for process in *tree.coverage.processes, *grid.coverage.processes:
        process.ClearField("command")
    modules = _modules()
    urls = {name: _data_url("text/javascript", text.encode()) for name, text in modules.items()}
    imports, start = json.dumps({"imports": urls}), f'import "{_ENTRY}";'
    style = "".join(path.read_text("utf-8") for path in _sheets(modules))
    policy = (
        f"default-src 'none'; script-src {_hash(imports)} {_hash(start)} data:; "
        f"style-src {_hash(style)}; img-src data:; base-uri 'none'; form-action 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    )
    yield f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>{escape(_title(tree.coverage))}</title>
<style>{style}</style>
<script type="importmap">{imports}</script>
<script type="module">{start}</script>
<script type="text/plain" id="ynp-tree">{_packed(tree)}</script>
<script type="text/plain" id="ynp-grid">{_packed(grid)}</script>
</head>
<body>
<p>This profile needs JavaScript. If it does not appear, save the file and open it in a browser.</p>
</body>
</html>
""".encode()


def _modules() -> dict[str, str]:
    """The entry and all that it imports. A data: URL has no folder, so they import by full name."""
    found: dict[str, str] = {}

    def add(name: str) -> None:
        def resolve(match: re.Match[str]) -> str:
            add(other := posixpath.normpath(posixpath.join(name, "..", match[2])))
            return f'{match[1]}"{other}"'

        if name not in found:
            found[name] = ""  # imports may form a circle
            found[name] = _IMPORT.sub(resolve, (_PAGE / name).read_text("utf-8"))

    add(_ENTRY)
    return found


def _sheets(modules: Iterable[str]) -> list[Path]:
    """The page's base styles, and those in the subfolders that the modules come from."""
    folders = sorted({(_PAGE / name).parent for name in modules} - {_PAGE})
    return [_PAGE / "style.css", *(path for at in folders for path in sorted(at.glob("*.css")))]


def _title(coverage: Coverage) -> str:
    names = list(dict.fromkeys(process.app_name for process in coverage.processes))
    more = " and more" * (len(names) > _MAX_TITLE_NAMES)
    return ", ".join(names[:_MAX_TITLE_NAMES]) + more or "Profile"


def _packed(reply: Message) -> str:
    """Base64 cannot end an element, whatever the names in the reply."""
    return b64encode(
        gzip.compress(reply.SerializeToString(deterministic=True), 6, mtime=0)
    ).decode()


def _data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
