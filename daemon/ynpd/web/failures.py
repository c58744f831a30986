"""Turns an error into a response that both a person and page/api.js can read."""

from starlette.responses import Response

import ynp

_STATUSES: dict[type[ynp.Error], int] = {
    ynp.InvalidArgument: 400,
    ynp.Unauthenticated: 403,
    ynp.Forbidden: 403,
    ynp.AccessDenied: 403,
    ynp.NotFound: 404,
    ynp.NoSuchProcess: 404,
    ynp.LimitExceeded: 413,
    ynp.Unavailable: 503,
}


def failure(error: ynp.Error) -> Response:
    return Response(
        f"{error}\n".encode(errors="backslashreplace"),
        _STATUSES.get(type(error), 422),
        {"Ynp-Error": type(error).__name__},
        "text/plain",
    )
