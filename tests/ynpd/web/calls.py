"""Calls the web server as the page does."""

import httpx

WEB = httpx.Client(trust_env=False, timeout=30, limits=httpx.Limits(max_keepalive_connections=0))


def post(ui, path, **body):
    return WEB.post(f"{ui.url}api/{path}", json=body)


def reason(response):
    assert len(response.text.splitlines()) == 2, response.text
    return response.headers["Ynp-Error"]
