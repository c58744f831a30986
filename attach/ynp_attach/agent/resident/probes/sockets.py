"""Connecting, accepting, sending and receiving, with and without TLS."""

from ynp_attach.agent.resident.native import probe_descriptor, probe_local, probe_peer, probe_size
from ynp_attach.agent.resident.probes.rules import NAMED_CALL, Watch, argument, own, result

_PEER = [own(probe_descriptor, probe_peer), own(probe_descriptor, probe_local)]
_TLS_PEER = [
    own("owner", probe_descriptor, probe_peer),
    own("owner", probe_descriptor, probe_local),
]
_ADDRESS = [[argument(1, "", 0), ":", argument(1, "", 1)], argument(1, "")]
_DESTINATION = [[argument(at, "", 0), ":", argument(at, "", 1)] for at in (2, 3)]
_SENDER = [[result(1, 0), ":", result(1, 1)], result(1)]

WATCHES = [
    Watch("_socket", "socket.connect", "connect", _ADDRESS),
    Watch("_socket", "socket.connect_ex", "connect", _ADDRESS, outcome=[["errno ", result()]]),
    Watch("_socket", "socket._accept", "accept", [own(probe_descriptor, probe_local)]),
    Watch("_socket", "socket.send", "send", _PEER, amount=result()),
    Watch("_socket", "socket.sendall", "send", _PEER, amount=argument(1, "", probe_size)),
    Watch("_socket", "socket.sendmsg", "send", _PEER, amount=result()),
    Watch("_socket", "socket.sendto", "send", [*_DESTINATION, *_PEER], amount=result()),
    Watch("_socket", "socket.recv", "receive", _PEER, amount=result(probe_size)),
    Watch("_socket", "socket.recv_into", "receive", _PEER, amount=result()),
    Watch("_socket", "socket.recvmsg", "receive", _PEER, amount=result(0, probe_size)),
    Watch(
        "_socket",
        "socket.recvfrom",
        "receive",
        late_subject=[*_SENDER, *_PEER],
        amount=result(0, probe_size),
    ),
    Watch(
        "_socket",
        "socket.recvfrom_into",
        "receive",
        late_subject=[*_SENDER, *_PEER],
        amount=result(0),
    ),
    # TLS over memory buffers, as in asyncio, has no socket: its plain sends are seen instead.
    Watch("_ssl", "_SSLSocket.do_handshake", "handshake", _TLS_PEER, role=NAMED_CALL),
    Watch("_ssl", "_SSLSocket.write", "send", _TLS_PEER, amount=result(), role=NAMED_CALL),
    Watch(
        "_ssl", "_SSLSocket.read", "receive", _TLS_PEER, amount=result(probe_size), role=NAMED_CALL
    ),
]
