"""Rules that begin sessions. Each can match only the test's own processes."""

import json
import os
import secrets
import signal
import subprocess
import sys

from tests.conftest import TARGETS
from tests.interpreters import lacking
from tests.ynpd.server.harness import RUNNING, YNPD, kill, stop
from tests.ynpd.sessions.families import live, session_on, worker
from tests.ynpd.sessions.unattended import until


def test_a_rule_finds_old_new_and_late_pythons_and_respects_a_detach(start_daemon, launch, spawn):
    word = secrets.token_hex()
    rule = f"auto_attach=command:*prefork.py {word}"
    old, detached = launch("prefork.py", word), launch("prefork.py", word)
    launch("prefork.py", "unmatched")
    late = spawn(
        "sh", "-c", 'read word; exec "$0" "$1" $word', sys.executable, TARGETS / "prefork.py"
    )
    daemon = start_daemon(rule, "sampling")
    session = session_on(daemon, old.pid)
    assert session.rule == rule.partition("=")[2]
    daemon.until_sampled(session)
    daemon.detach(session_on(daemon, detached.pid), discard=True)

    print(word, file=late.stdin, flush=True)
    new = launch("prefork.py", word)
    until(lambda: set(live(daemon)) == {old.pid, late.pid, new.pid})
    assert daemon.attach(old.pid, shared=True).id == session.id

    kill(daemon)
    youngest = launch("prefork.py", word)
    daemon = start_daemon(rule)
    session_on(daemon, youngest.pid)
    assert sorted(each.pid for each in daemon.sessions()) == sorted(
        each.pid for each in (old, late, new, youngest)
    )


def test_with_children_a_rule_leaves_the_workers_to_their_master(start_daemon, launch):
    word = secrets.token_hex()
    master = launch("prefork.py", word)
    pid = worker(master)
    daemon = start_daemon(f"auto_attach=command:*{word}", "children")
    until(lambda: session_on(daemon, pid).parent_id == session_on(daemon, master.pid).id)
    assert len(daemon.sessions()) == 2


def test_a_worker_that_a_rule_holds_joins_the_family_in_the_same_session(start_daemon, launch):
    word = secrets.token_hex()
    master = launch("prefork.py", word)
    pid = worker(master)
    daemon = start_daemon(f"auto_attach=command:*{word}")
    held = session_on(daemon, pid)
    parent = daemon.attach(master.pid, "children", "sampling", "app_name=shop", shared=True)
    for _ in ("now", "after a restart"):
        (child,) = [each for each in daemon.sessions() if each.pid == pid]
        assert (child.id, child.parent_id, child.app_name) == (held.id, parent.id, "shop")
        daemon.until_sampled(child)
        kill(daemon)
        daemon = start_daemon()


def test_a_worker_attached_by_hand_joins_its_session_or_keeps_its_own(daemon, launch):
    master = launch("prefork.py")
    early = daemon.attach(worker(master), "sampling", shared=True)
    late = worker(master)
    parent = daemon.attach(master.pid, "children", shared=True)
    member = session_on(daemon, late)
    assert (daemon.attach(late, shared=True).id, member.parent_id) == (member.id, parent.id)
    daemon.detach(parent, discard=True)
    assert daemon.status(early).recordings[0].state == RUNNING


def test_a_worker_attached_by_hand_before_its_parent_has_looked_is_one_of_the_family(
    daemon, launch
):
    master = launch("prefork.py")
    parent = daemon.attach(master.pid, "children", shared=True)
    members = [daemon.attach(worker(master, how), shared=True) for how in ("forked", "spawned")]
    assert [each.parent_id for each in members] == [parent.id] * 2
    session_on(daemon, worker(master))
    assert len(daemon.sessions()) == 4


def test_a_worker_whose_own_session_has_ended_joins_that_of_the_family(daemon, launch):
    master = launch("prefork.py")
    own = daemon.attach(worker(master), shared=True)
    parent = daemon.attach(master.pid, "children", shared=True)
    member = until(lambda: next((s for s in daemon.sessions() if s.parent_id == parent.id), None))
    assert daemon.attach(own.pid, shared=True).id == own.id
    daemon.detach(own, discard=True)
    assert daemon.attach(own.pid, shared=True).id == member.id


def test_a_family_is_saved_by_the_name_of_its_head_though_a_member_is_older(start_daemon, launch):
    master = launch("prefork.py")
    seconds = f"60.{secrets.randbits(128)}"  # what tells this worker's command from all others
    pid = worker(master, "spawned", seconds)
    daemon = start_daemon(f"auto_attach=command:*{seconds}", "sampling")
    daemon.until_sampled(held := session_on(daemon, pid))
    parent = daemon.attach(master.pid, "children", shared=True)
    until(lambda: daemon.status(held).parent_id == parent.id)
    os.kill(pid, signal.SIGKILL)
    until(lambda: pid not in live(daemon))
    daemon.attach(master.pid, "snapshot_name_format=mine-{pid}", shared=True)
    stop(daemon)
    assert [path.stem for path in daemon.state.rglob("snapshots/*.ynp")] == [f"mine-{master.pid}"]


def test_each_session_of_a_rule_is_saved_by_its_own_name_format(start_daemon, launch):
    word = secrets.token_hex()
    pids = [launch("prefork.py", word).pid for _ in range(2)]
    daemon = start_daemon(f"auto_attach=command:*{word}", "sampling", "snapshot_name_format=rule")
    _, newest = sorted(
        (session_on(daemon, pid) for pid in pids), key=lambda s: s.start_time.ToNanoseconds()
    )
    for session in daemon.sessions():
        daemon.until_sampled(session)
    daemon.attach(newest.pid, "snapshot_name_format=mine", shared=True)
    stop(daemon)
    assert sorted(path.stem for path in daemon.state.rglob("snapshots/*.ynp")) == ["mine", "rule"]


IN_A_NAMESPACE = """
ynp="$(dirname "$0")/ynp"
"$0" "state_dir=$1" listen=none "auto_attach=$2" 2>/dev/null &
export YNP_ADDRESS="unix:$1/ynpd.sock"
"$3" "$4" --worker first 60 >/dev/null & first=$!
until "$ynp" status pid:$first >/dev/null 2>&1; do sleep 0.1; done
"$ynp" record $first --blocking -o "$1/out.ynp" >/dev/null &
until "$ynp" sessions | grep -q sampling; do sleep 0.1; done
"$3" "$4" --worker last 60 >/dev/null & last=$!
until "$ynp" status pid:$last >/dev/null 2>&1; do sleep 0.1; done
"$ynp" sessions --json
"""


def test_all_spares_the_daemon_its_helpers_and_its_clients(spawn, state):
    namespace = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    if subprocess.run([*namespace, "true"], capture_output=True).returncode:
        lacking("unshare with PID namespaces")
    arguments = YNPD, state, "all", sys.executable, TARGETS / "prefork.py"
    shell = spawn(*namespace, "sh", "-c", IN_A_NAMESPACE, *arguments)
    sessions = json.loads(shell.communicate(timeout=60)[0])["sessions"]
    found = [(each["process"]["command"][-2], each["rule"]) for each in sessions]
    assert found == [("first", "all"), ("first", ""), ("last", "all")]
