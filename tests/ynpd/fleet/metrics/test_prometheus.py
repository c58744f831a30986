"""A real Prometheus scrapes the daemon, with the doc's configuration, query and alerts."""

import json
import os
import re
import subprocess
import sys

import httpx
import psutil
import pytest

from tests.conftest import TARGETS
from tests.waiting import until
from tests.ynpd.fleet.scraping import example, program, promtool

HOSTILE = 'a"} 1\nforged{b="\\n é\udcff'


@pytest.fixture
def query(daemon, spawn, tmp_path):
    scraping = example("scrape_configs").replace("9466", str(daemon.port))
    (tmp_path / "rules.yml").write_text(example("groups"))
    (tmp_path / "prometheus.yml").write_text(
        f"global: {{scrape_interval: 1s}}\nrule_files: [rules.yml]\n{scraping}"
    )
    options = (
        "--config.file=prometheus.yml --storage.tsdb.path=data --web.listen-address=127.0.0.1:0"
    )
    server = spawn(program("prometheus"), *options.split(), cwd=tmp_path, stderr=subprocess.DEVNULL)

    def ports():
        assert server.poll() is None
        sockets = psutil.Process(server.pid).net_connections("tcp")
        return [each.laddr.port for each in sockets if each.status == psutil.CONN_LISTEN]

    def ask(expression):
        reply = client.get("/api/v1/query", params={"query": expression})
        if reply.status_code == 503:  # it is starting
            return None
        return reply.raise_for_status().json()["data"]["result"]

    url = f"http://127.0.0.1:{until(ports)[0]}"
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
        yield ask


def test_prometheus_follows_a_target_with_a_hostile_name(daemon, query, spawn, tmp_path):
    script = tmp_path / f"{HOSTILE}.py"
    script.symlink_to(TARGETS / "dozing.py")
    target = spawn(sys.executable, os.fsencode(script))
    target.stdout.readline()
    session = daemon.attach(target.pid, "sampling")
    assert '"} 1' in session.app_name

    (threads,) = until(lambda: query("ynpd_target_threads"))
    assert threads["value"][1] == "20"
    assert threads["metric"]["application"] == session.app_name
    assert threads["metric"]["pid"] == str(target.pid)
    assert query("forged") == []
    (cores,) = until(lambda: query(example("sum by").strip() + " > 0"))
    assert cores["metric"] == {"application": session.app_name}
    assert until(lambda: query('ynpd_recording_achieved_rate_hertz{recording="sampling"} > 0'))

    target.kill()
    until(lambda: query(f'{{session="{session.id}"}}') == [] and query("up == 1"))


def test_each_alert_fires_when_it_should_and_only_then(tmp_path):
    recorder = ',recording="recorder"'
    cases = [  # an alert, its series with more labels, healthy values, and ailing ones
        ("PythonDeadlock", "ynpd_target_deadlocked_threads", "", "0+0", "2+0"),
        ("PythonLoopStalls", "ynpd_target_loop_stalls_total", "", "500+1", "0+5"),
        ("PythonGilContention", "ynpd_target_gil_wait_seconds_total", "", "0+30", "0+120"),
        ("YnpdNotRecording", "ynpd_session_overdue", "", "0+0", "1+0"),
        ("YnpdNotRecording", "ynpd_recording_failed", recorder, "0+0", "1+0"),
        ("YnpdFallsBehind", "ynpd_recording_achieved_rate_hertz", recorder, "9.5+0", "7+0"),
        (None, "ynpd_recording_allowed_rate_hertz", recorder, "10+0", None),
        ("YnpdDown", "up", ',job="ynpd"', "1+0", "0+0"),
    ]
    rules = example("groups")
    assert set(re.findall(r"alert: (\w+)", rules)) == {case[0] for case in cases} - {None}

    def scenario(ailing):
        series = []
        for case in cases:
            _, name, more, good, bad = case
            values = f"{bad if case is ailing else good}x20"
            series.append({"series": f'{name}{{session="s1"{more}}}', "values": values})
        firing = [{"labels": f'{{alertname="{ailing[0]}"}}', "value": 1}] if ailing else []
        check = {"expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "20m"}
        checks = [check | {"exp_samples": firing}]
        return {"interval": "1m", "input_series": series, "promql_expr_test": checks}

    tests = [scenario(None), *(scenario(case) for case in cases if case[0])]
    (tmp_path / "rules.yml").write_text(rules)
    (tmp_path / "test.yml").write_text(json.dumps({"rule_files": ["rules.yml"], "tests": tests}))
    promtool("check", "rules", tmp_path / "rules.yml")
    promtool("test", "rules", tmp_path / "test.yml")
