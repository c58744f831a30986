"""Outgoing requests, until the head of the response: http.client, which urllib3 uses, and httpx."""

from ynp_attach.agent.resident.probes.rules import (
    BEGIN,
    CALL,
    COROUTINE,
    END,
    STEP,
    Watch,
    argument,
    own,
    result,
)

# A space parts the server from the path, for the daemon. urllib3's `host` is a property.
_CLIENT_URL = [
    [own(host), ":", own(port), " ", argument(2, "url")]
    for host, port in (("_tunnel_host", "_tunnel_port"), ("_dns_host", "port"), ("host", "port"))
]


def _url(part: str) -> "tuple[object, ...]":
    return argument(1, "request", "url", "_uri_reference", part)


_HTTPX_URL = [
    [_url("host"), ":", _url("port"), " ", _url("path")],
    [_url("host"), " ", _url("path")],
]

WATCHES = [
    Watch(
        "http.client",
        "HTTPConnection.putrequest",
        argument(1, "method"),
        _CLIENT_URL,
        key=own(),
        role=BEGIN,
    ),
    Watch("http.client", "HTTPConnection.send", key=own(), role=STEP),
    Watch(
        "http.client", "HTTPConnection.getresponse", outcome=[result("status")], key=own(), role=END
    ),
    *(
        Watch(
            "httpx._client",
            f"{client}._send_single_request",
            argument(1, "request", "method"),
            _HTTPX_URL,
            outcome=[result("status_code")],
            role=role,
        )
        for client, role in (("Client", CALL), ("AsyncClient", COROUTINE))
    ),
]
