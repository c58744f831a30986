"""Binds the server to Unix sockets."""

import os
import socket
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import grpc

from ynpd.server.locks import exclusive
from ynpd.sessions.errors import Reason, Refusal, refusing_os_errors

_MAX_PATH_BYTES = 107  # sockaddr_un.sun_path, less its NUL
_CHOOSE_ANOTHER = "Choose another path with socket=."


def grpc_address(path: Path) -> str:
    return f"unix:{quote(bytes(path))}"


def listen_in_private_folder(server: grpc.Server, path: Path) -> str:
    """Listen where the folder's mode keeps others out, and return the address."""
    remedy = "Set TMPDIR to a folder with a short path."
    _check_length(path, remedy)
    _bind(server, path, remedy)
    return f"unix:{path}"


@contextmanager
def private_socket(listen: Callable[[Path], object]) -> Iterator[Path]:
    """Have `listen` bind a path in a folder that no other user can enter."""
    with refusing_os_errors("make a temporary folder", "Make room, or choose one with tmpdir=."):
        temporary = tempfile.TemporaryDirectory(prefix="ynpd-")
    with temporary as folder:
        _check_length(path := Path(folder, "in.sock"), "Choose a shorter path with tmpdir=.")
        listen(path)
        yield path


@contextmanager
def listening(server: grpc.Server, path: Path, group: int | None) -> Iterator[None]:
    """Listen for the daemon's user, and for a group if one is given. gRPC removes the socket."""
    with exclusive(Path(f"{path}.lock"), f"the socket {path}", "socket"):
        _check_free(path)
        # bind() takes the mode from the umask, which nothing else needs while the daemon starts.
        umask = os.umask(0o177)
        try:
            _bind(server, path, _CHOOSE_ANOTHER)
        finally:
            os.umask(umask)
        if group is not None:
            remedy = "Name a group that the daemon's user is in with socket_group=."
            with refusing_os_errors(f"give the socket {path} to group {group}", remedy):
                os.chown(path, -1, group, follow_symlinks=False)
                path.chmod(0o660)
        yield


def check_socket_path(path: Path) -> None:
    _check_length(path, _CHOOSE_ANOTHER)
    if os.path.lexists(path) and not path.is_socket():
        raise Refusal(Reason.STORAGE, f"{path} exists and is not a socket.", _CHOOSE_ANOTHER)


def _check_free(path: Path) -> None:
    """gRPC replaces any socket at the path, even one that is in use."""
    check_socket_path(path)
    if not os.path.lexists(path):
        return
    with (
        refusing_os_errors(f"replace the socket {path}", _CHOOSE_ANOTHER),
        socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK) as probe,
    ):
        try:
            probe.connect(str(path))
        except ConnectionRefusedError:
            path.unlink()
            return
    raise Refusal(Reason.WRONG_STATE, f"Another program is listening on {path}.", _CHOOSE_ANOTHER)


def _check_length(path: Path, remedy: str) -> None:
    if len(bytes(path)) > _MAX_PATH_BYTES:
        cause = f"The socket's path is longer than {_MAX_PATH_BYTES} bytes: {path}"
        raise Refusal(Reason.STORAGE, cause, remedy)


def _bind(server: grpc.Server, path: Path, remedy: str) -> None:
    try:
        server.add_insecure_port(grpc_address(path))
    except RuntimeError:
        raise Refusal(Reason.STORAGE, f"Cannot listen on {path}.", remedy) from None
