"""A bare WSGI site that runs the fault named in the path, for uWSGI's own Python."""

import faults


def application(environ, start_response):
    faults.plant(environ["PATH_INFO"].lstrip("/"))
    start_response("200 OK", [])
    return []
