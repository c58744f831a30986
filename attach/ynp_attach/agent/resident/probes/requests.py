"""Incoming WSGI and ASGI requests, watched in the server: that sees a streamed body to its end."""

from ynp_attach.agent.resident.probes.rules import COROUTINE, NOTE, Watch, argument, own

_STATUS = [argument(1, "status")]
_GUNICORN = [
    ("sync", "SyncWorker", 2),
    ("gthread", "ThreadWorker", 1),
    ("base_async", "AsyncWorker", 2),
]
_UVICORN = [f"uvicorn.protocols.http.{parser}_impl" for parser in ("h11", "httptools", "zttp")]

WATCHES = [
    # Django's development server is one of these.
    Watch(
        "wsgiref.handlers",
        "BaseHandler.run",
        own("base_env", "REQUEST_METHOD"),
        [own("base_env", "PATH_INFO")],
        key=own(),
    ),
    Watch("wsgiref.handlers", "BaseHandler.start_response", outcome=_STATUS, key=own(), role=NOTE),
    # Flask's development server.
    Watch(
        "werkzeug.serving", "WSGIRequestHandler.run_wsgi", own("command"), [own("path")], key=own()
    ),
    Watch(
        "http.server",
        "BaseHTTPRequestHandler.send_response",
        outcome=[argument(1, "code")],
        key=own(),
        role=NOTE,
    ),
    *(
        Watch(
            f"gunicorn.workers.{module}",
            f"{worker}.handle_request",
            argument(at, "req", "method"),
            [argument(at, "req", "path")],
            key=argument(at, "req"),
        )
        for module, worker, at in _GUNICORN
    ),
    Watch(
        "gunicorn.http.wsgi", "Response.start_response", outcome=_STATUS, key=own("req"), role=NOTE
    ),
    *(
        Watch(
            module,
            "RequestResponseCycle.run_asgi",
            own("scope", "method"),
            [own("scope", "path")],
            key=own(),
            role=COROUTINE,
        )
        for module in _UVICORN
    ),
    *(
        Watch(
            module,
            "RequestResponseCycle.send",
            outcome=[argument(1, "message", "status")],
            key=own(),
            role=NOTE,
        )
        for module in _UVICORN
    ),
]
