"""Where the daemon listens. All but loopback is tried in a network namespace of the test's own."""

import os
import socket
import subprocess
import sys

import psutil
import pytest

import ynp
from tests.interpreters import lacking
from tests.ynpd.server.harness import address, failed_start, port, reserved_port, stop, token


def sockets(daemon):
    connections = psutil.Process(daemon.process.pid).net_connections("tcp")
    return {
        (each.laddr.ip.removeprefix("::ffff:"), each.laddr.port)
        for each in connections
        if each.status == psutil.CONN_LISTEN
    }


def announced(daemon):
    """The TCP addresses in the start-up lines, and the line on the certificate that ends them."""
    addresses = []
    while (line := daemon.process.stderr.readline()).startswith("ynpd: listening on "):
        addresses.append(line.split()[-1])
    return addresses, line


@pytest.fixture
def network(spawn):
    """Make a network namespace with only `lo`, and return a prefix that runs a command in it."""
    if subprocess.run(["unshare", "-n", "ip", "link"], capture_output=True).returncode:
        lacking("unshare -n with ip")

    def make(*steps):
        script = " && ".join(["ip link set lo up", *steps, "echo ready", "exec cat"])
        holder = spawn("unshare", "-n", "sh", "-c", script)
        assert holder.stdout.readline() == "ready\n"
        return ["nsenter", f"--net=/proc/{holder.pid}/ns/net"]

    return make


def reach(prefix, daemon, *addresses):
    secrets = {"YNP_TOKEN": token(daemon, "viewer"), "YNP_CA": f"{daemon.state}/certificate.pem"}
    program = "import sys, ynp\nfor address in sys.argv[1:]: ynp.connect(address).sessions()"
    command = [*prefix, sys.executable, "-c", program, *addresses]
    subprocess.run(command, env=os.environ | secrets, check=True)


def test_none_opens_no_port(daemon):
    assert not sockets(daemon)
    assert not (daemon.state / "address").exists()


def test_a_restart_keeps_the_port_the_tokens_and_the_certificate(start_daemon, state):
    with reserved_port() as reserved:
        first = start_daemon("listen=127.0.0.1", f"port={reserved}")
        kept = {"token": token(first, "operator"), "ca": state / "copy.pem"}
        kept["ca"].write_bytes((state / "certificate.pem").read_bytes())
        where = address(first)
        with ynp.connect(where, **kept) as client:
            assert client.sessions() == []
            stop(first)
        assert not (state / "address").exists()
        start_daemon("listen=127.0.0.1", f"port={reserved}")
    with ynp.connect(where, **kept) as client:
        assert client.sessions() == []


def test_a_port_is_not_shared_with_a_listener_that_offers_to(state):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as other:
        taken = other.getsockname()[1]
        assert f"port {taken} of 127.0.0.1" in failed_start(state, f"port={taken}")


def test_nor_is_the_daemons_own(tcp_daemon):
    with pytest.raises(OSError, match="in use"):
        socket.create_server(("127.0.0.1", port(tcp_daemon)), reuse_port=True)


def occupy(spawn, prefix, *addresses):
    program = f"""
import socket
held = [socket.create_server(a, family=socket.getaddrinfo(*a)[0][0]) for a in {addresses}]
print(flush=True)
input()
"""
    assert spawn(*prefix, sys.executable, "-c", program).stdout.readline()


def test_localhost_takes_the_first_port_that_is_free_on_both(network, spawn, start_daemon):
    prefix = network()
    occupy(spawn, prefix, ("127.0.0.1", 10001), ("::1", 10002))
    daemon = start_daemon("listen=localhost", prefix=prefix)
    assert announced(daemon)[0] == ["127.0.0.1:10003", "[::1]:10003"]
    assert address(daemon) == "localhost:10003"
    reach(prefix, daemon, "[::1]:10003")


def test_only_the_default_range_falls_back_on_any_port(network, spawn, start_daemon, state):
    prefix = network()
    occupy(spawn, prefix, *(("127.0.0.1", each) for each in range(10001, 10011)))
    assert "ports 10001 to 10010" in failed_start(state, "port=10001-10010", prefix=prefix)
    daemon = start_daemon("listen=localhost", prefix=prefix)
    assert port(daemon) > 10010


@pytest.mark.parametrize(("listen", "bound"), [("localhost", "127.0.0.1"), ("all", "0.0.0.0")])
def test_without_ipv6(network, start_daemon, listen, bound):
    prefix = network("echo 1 > /proc/sys/net/ipv6/conf/all/disable_ipv6")
    daemon = start_daemon(f"listen={listen}", prefix=prefix)
    assert announced(daemon)[0] == [f"{bound}:10001"]
    reach(prefix, daemon, address(daemon))


def test_all_is_reached_by_each_address_of_the_host(network, start_daemon):
    prefix = network("ip addr add 198.51.100.7 dev lo", "ip addr add 2001:db8::7 dev lo nodad")
    daemon = start_daemon("listen=all", prefix=prefix)
    addresses, certificate = announced(daemon)
    assert addresses == ["0.0.0.0:10001", "[::]:10001"]
    assert certificate.endswith("localhost, 127.0.0.1, ::1, 198.51.100.7, 2001:db8::7\n")
    reach(prefix, daemon, "198.51.100.7:10001", "[2001:db8::7]:10001")


def test_one_address(start_daemon):
    daemon = start_daemon("listen=127.0.0.2", "port=0")
    assert sockets(daemon) == {("127.0.0.2", port(daemon))}
    assert announced(daemon)[0] == [address(daemon)] == [f"127.0.0.2:{port(daemon)}"]
    ca = daemon.state / "certificate.pem"
    with ynp.connect(address(daemon), token=token(daemon, "viewer"), ca=ca) as client:
        assert client.sessions() == []


def test_an_address_of_another_host_is_refused(network, state):
    said = failed_start(state, "listen=198.51.100.7", prefix=network())
    assert "Name an address of this host" in said
    assert not (state / "certificate.pem").exists()
