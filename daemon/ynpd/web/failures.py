"""Turns an error into a response that both a person and page/api.js can read."""

import re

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
    words = re.findall("[A-Z][a-z]+", type(error).__name__.removesuffix("Error") or "Unspecified")
    return Response(
        f"{error}\n".encode(errors="backslashreplace"),
        _STATUSES.get(type(error), 422),
        {"Ynp-Reason": f"ERROR_REASON_{'_'.join(words).upper()}"},
        "text/plain",
    )
