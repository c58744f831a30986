"""Who is who through a broker: hosts by their names, and clients by their certificates."""

from contextlib import ExitStack

import pytest

import ynp
from tests.waiting import until
from tests.ynpd.fleet import brokers
from tests.ynpd.server.harness import audited, check
from ynpd.server import authority
from ynpd.server.roles import Role


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """web2 has web1's certificate by mistake. db1 and db2 have self-signed ones."""
    pki = tmp_path_factory.mktemp("pki")
    authority.create(pki)
    (web1,) = authority.issue_hosts(pki, ["web1"])
    authority.issue_client(pki, "alice", Role.OPERATOR)
    issued = f"ssl_certificate={web1.path}", f"ssl_certificate_key={web1.path}"
    with ExitStack() as stack:
        cluster = stack.enter_context(brokers.cluster())
        hosts = {
            name: stack.enter_context(
                brokers.daemon(cluster, name, f"ssl_client_ca={pki}/ca.pem", *options, wait=False)
            )
            for name, options in {"web1": issued, "web2": issued, "db1": (), "db2": ()}.items()
        }
        for host in hosts.values():
            host.await_broker()
        trusted = pki / "ca.pem", hosts["db1"].ca, hosts["db2"].ca
        (pki / "all.pem").write_bytes(b"".join(path.read_bytes() for path in trusted))
        yield pki, cluster, hosts


@pytest.fixture
def hosts(fleet, monkeypatch):
    pki, cluster, hosts = fleet
    monkeypatch.chdir(pki)
    monkeypatch.setenv("YNP_BROKER_TOKEN", cluster.token)
    monkeypatch.setenv("YNP_CA", "all.pem")
    monkeypatch.setenv("YNP_CERTIFICATE", "clients/alice.pem")
    monkeypatch.delenv("YNP_TOKEN", raising=False)
    return hosts


@pytest.mark.parametrize("name", ["web1", "db1", "db2"])
def test_one_certificate_commands_each_host(hosts, name):
    host = hosts[name]
    with ynp.connect(host.address) as client, pytest.raises(ynp.NoSuchProcess):
        client.dump(2**31 - 1)
    until((host.state / "audit.log").exists)
    (line,) = until(lambda: [each for each in audited(host) if each["call"] == "Dump"])
    assert (line["caller"], line["peer"]) == ("CN=alice,OU=ynpd-operator", "broker")


def test_a_token_still_works(hosts, monkeypatch):
    monkeypatch.delenv("YNP_CERTIFICATE")
    with ynp.connect(hosts["web1"].address, token=hosts["web1"].token("viewer")) as client:
        assert client.sessions() == []
    with ynp.connect(hosts["web1"].address) as client, pytest.raises(ynp.Unauthenticated):
        client.sessions()


def test_a_host_cannot_command_another(hosts):
    with pytest.raises(ynp.Unauthenticated, match="a host's"):
        ynp.connect(hosts["db1"].address, certificate="hosts/web1.pem")
    with pytest.raises(ynp.Unauthenticated, match="not from an authority"):
        ynp.connect(hosts["db1"].address, certificate=hosts["db2"].state / "self-signed.pem")


def test_a_certificate_for_another_name_is_noticed_at_both_ends(hosts):
    with pytest.raises(ynp.UntrustedCertificate, match=r"not for the name web2.\n.*broker_name"):
        ynp.connect(hosts["web2"].address)
    assert hosts["web2"].said("does not name web2")
    assert not hosts["web1"].said("does not name")


def test_a_check_of_the_options_notices_it_too(hosts, fleet, tmp_path):
    issued = "ssl_certificate=hosts/web1.pem", "ssl_certificate_key=hosts/web1.pem"
    options = f"state_dir={tmp_path}", f"broker_url={fleet[1].url}", "broker_name=web2", *issued
    status, _, said = check(*options)
    assert status == 0
    assert said.startswith("ynpd: the certificate does not name web2")


def test_a_clients_certificate_on_a_host_is_noticed_at_both_ends(hosts, fleet):
    mistaken = (f"ssl_certificate{key}={fleet[0]}/clients/alice.pem" for key in ("", "_key"))
    with brokers.daemon(fleet[1], "web3", *mistaken) as host:
        assert host.said("is not a server's")
        with pytest.raises(ynp.UntrustedCertificate, match="is not a server's"):
            ynp.connect(host.address)


def test_a_self_signed_certificate_vouches_for_the_broker_name_alone(hosts):
    assert hosts["db1"].await_line("is valid until").endswith(" for db1")
