"""Routes the page's requests: to its files, to a daemon, or to the user's filter sets."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from google.protobuf import json_format
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

import ynp
from ynp.v1.analysis_pb2 import GetDiffRequest
from ynp.v1.heap_pb2 import GetHeapDiffRequest
from ynp.v1.view_pb2 import ExportRequest, ExportResponse
from ynpd.web import filters
from ynpd.web.diffs import DiffRequest, diff_across, method_of
from ynpd.web.failures import failure
from ynpd.web.packing import packed
from ynpd.web.relay import Relay
from ynpd.web.rpcs import RPCS

_PAGE = Path(__file__).with_name("page")
_MEDIA = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
_BYTES = "application/octet-stream"
_MAX_REQUEST_BYTES = 1 << 20

Handler = Callable[[Mapping[str, str], Any], Awaitable[Response]]


@dataclass(frozen=True)
class File:
    name: str
    path: str
    source: str
    heap: bool = False
    hosts: tuple[str, ...] = ()


@dataclass(frozen=True)
class Site:
    """What one `ynp ui` shows. page/api.js describes the fields."""

    places: Mapping[str, Relay]
    address: str | None
    folder: str | None
    files: Sequence[File]
    extensions: Mapping[str, str]  # by format
    add_file: Callable[[Path], str] | None  # gives a source in the place "files"


def create_app(site: Site) -> Starlette:
    async def overview(_: Mapping[str, str], body: Any) -> Response:
        files = [asdict(file) for file in site.files]
        return _json({"address": site.address, "folder": site.folder, "files": files})

    async def filter_sets(path: Mapping[str, str], body: Any) -> Response:
        # On the loop's own thread, so that two edits of the file cannot overlap.
        return _json(filters.act(path["action"], body))

    async def call(path: Mapping[str, str], body: Any) -> Response:
        if not (method := RPCS.get(path["rpc"])):
            raise ynp.NotFound(f"There is no call {path['rpc']!r}.", "Reload the page.")
        request = _filled(GetMessageClass(method.input_type)(), body)
        relay = _place(site, path["place"])
        if isinstance(request, GetDiffRequest | GetHeapDiffRequest):
            parts = await _diff(site, relay, request)
        else:
            parts = await relay.call(method, request)
        return Response(b"".join(parts), media_type=_BYTES)

    async def download(path: Mapping[str, str], body: Any) -> Response:
        request = ExportRequest()
        parts = await _place(site, path["place"]).call(RPCS["Export"], _filled(request, body))
        data = b"".join(ExportResponse.FromString(part).data for part in parts)
        return Response(data, 200, {"Ynp-File-Name": _file_name(site, request)}, _BYTES)

    api: dict[str, Handler] = {
        "overview": overview,
        "filters/{action}": filter_sets,
        "{place}/download": download,
        "{place}/{rpc}": call,
    }
    routes = [Route(f"/api/{path}", _endpoint(api[path]), methods=["POST"]) for path in api]
    return Starlette(routes=[*routes, Route("/{name:path}", _page_file)])


async def _page_file(request: Request) -> Response:
    name = request.path_params["name"] or "index.html"
    with suppress(FileNotFoundError):
        if name == "packed.js":
            text = packed(request.query_params.get("entry", ""), _page_text)
        else:
            text = _page_text(name)
        return Response(text, media_type=_MEDIA[Path(name).suffix])
    return failure(ynp.NotFound("The page has no such file.", "Open the URL of `ynp ui` again."))


def _page_text(name: str) -> str:
    # No part can be "..", or empty.
    if re.fullmatch(r"([a-z0-9_-]{1,50}/){0,5}[a-z0-9_-]{1,50}\.[a-z]{1,5}", name):
        path = _PAGE / name
        if path.suffix in _MEDIA and path.is_file():
            return path.read_text("utf-8")
    raise FileNotFoundError(name)


def _endpoint(handler: Handler) -> Callable[[Request], Awaitable[Response]]:
    """Gives the handler its JSON, and cancels it if the browser stops waiting."""

    async def respond(request: Request) -> Response:
        try:
            work = asyncio.ensure_future(handler(request.path_params, await _body(request)))
            gone = asyncio.ensure_future(request.receive())
            try:
                await asyncio.wait([work, gone], return_when=asyncio.FIRST_COMPLETED)
                return work.result() if work.done() else Response(status_code=204)
            finally:
                work.cancel()
                gone.cancel()
        except ClientDisconnect:
            return Response(status_code=204)
        except ynp.Error as error:
            return failure(error)
        except Exception as error:
            return failure(ynp.Error(f"Unexpected {error!r}.", "This is a bug. Please report it."))

    return respond


async def _body(request: Request) -> Any:
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > _MAX_REQUEST_BYTES:
            raise ynp.LimitExceeded("The request is larger than 1 MiB.", "Ask for less at once.")
    try:
        found = json.loads(body)
        json.dumps(found, ensure_ascii=False).encode()  # JSON allows half of a surrogate pair
    except (ValueError, RecursionError) as error:
        raise ynp.InvalidArgument(
            f"The request is not JSON text: {error}.", "Correct it."
        ) from None
    if not isinstance(found, dict):
        raise ynp.InvalidArgument("The request is not a JSON object.", "Correct it.")
    return found


def _filled(request: Message, body: Any) -> Message:
    try:
        json_format.ParseDict(body, request)
    except json_format.ParseError as error:
        cause = str(error).partition("\n")[0]
        raise ynp.InvalidArgument(cause, "Correct the value, or the page's URL.") from None
    filters.expand_sets(request)
    return request


def _place(site: Site, name: str) -> Relay:
    if name not in site.places:
        raise ynp.NotFound(f"There is no place {name!r}.", "Choose a source on the home page.")
    return site.places[name]


async def _diff(site: Site, relay: Relay, request: DiffRequest) -> list[bytes]:
    files = {file.source for file in site.files}
    held = [side for side in ("old_source", "new_source") if getattr(request, side) not in files]
    if site.address and site.add_file and len(held) == 1:
        places = site.places["daemon"], site.places["files"]
        return await diff_across(request, held[0], *places, site.add_file)
    return await relay.call(method_of(request), request)


def _file_name(site: Site, request: ExportRequest) -> str:
    name = next((file.name for file in site.files if file.source == request.source), request.source)
    stem = re.sub(r"[^A-Za-z0-9_.]+", "-", name.removesuffix(".ynp")).strip(".-")[:150]
    return (stem or "profile") + site.extensions.get(request.format.lower(), "")


def _json(value: object) -> Response:
    # Escaped, because a file's name need not be UTF-8.
    return Response(json.dumps(value), media_type="application/json")
