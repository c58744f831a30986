"""Fuzzes the parsers of options, settings and triggers. Nothing that they accept is acted on."""

import json
import os
from pathlib import Path

from tests.fuzz import damage
from tests.ynpd.sessions.triggers.test_parsing import CLEAN
from ynpd.server.options import OptionError, parsing
from ynpd.server.options.table import DAEMON_OPTIONS, SESSION_OPTIONS
from ynpd.sessions.agent.options import applied
from ynpd.sessions.agent.tracing_settings import parse_tracing_settings
from ynpd.sessions.errors import Refusal
from ynpd.sessions.sampling_settings import parse_sampling_settings
from ynpd.sessions.settings import SessionSettings, TextFile
from ynpd.sessions.triggers.actions import ACTIONS
from ynpd.sessions.triggers.events import EVENTS
from ynpd.sessions.triggers.parsing import read_triggers

_VALUES = [
    *("on", "off", "1", "100", "2.5", "80%", "1.5G", "64MiB", "500ms", "1m30s", "2h", "7-9", "a=b"),
    *("127.0.0.1", "[::1]:7", "nats://a:b@localhost:7", "http://localhost:7/a", "unit:a*", "all"),
    *("user:root", "{app_name}-{date}", "app.*", "full", "states", "sql", "a/b", ""),
]
_SETTINGS = {
    parse_sampling_settings: "time=cpu\nsampling_period_ms=2.5 # often\n",
    parse_tracing_settings: "time=wall, adaptive=true\nadaptive_min_method_invocation_count=100\n"
    "adaptive_max_average_method_time_ns=2000\n",
}


def _outcome(parse, *arguments):
    try:
        parse(*arguments)
    except (OptionError, Refusal) as error:
        assert error.cause and (error.cause + error.remedy).isprintable(), error.args
        return "refused"
    return "accepted"


def _request(items):
    settings = applied(SessionSettings(), parsing.parse_session_options(items))
    parsing.session_items(settings)
    stored = json.dumps(settings.to_json(), allow_nan=False)
    assert SessionSettings.from_json(json.loads(stored)) == settings


def _open_only_in(folder):
    """Damage can turn any item into the path of an options file."""
    load = TextFile._load
    TextFile._load = lambda file: load(file) if Path(file.name).parent == folder else b""


def options(folder):
    _open_only_in(folder.resolve())
    os.chdir(folder)
    os.environ.clear()
    os.environ["HOME"] = str(folder)

    def item(rng, table):
        option = rng.choice(table)
        value = damage.text(rng, rng.choice([*_VALUES, *[option.default] * 5]), _VALUES)
        whole = rng.choice([option.name, *[f"{option.name}={value}"] * 5])
        return damage.text(rng, whole) if rng.random() < 0.1 else whole

    def case(rng):
        way = rng.choice(["request", "arguments", "file"])
        table = SESSION_OPTIONS if way == "request" else DAEMON_OPTIONS + SESSION_OPTIONS
        items = [item(rng, table) for _ in range(rng.choice([1, 1, 1, 2, 4]))]
        if way == "request":
            return _outcome(_request, items)
        if way == "file":
            data = "\n".join(items).encode()
            (folder / "given").write_bytes(damage.binary(rng, data) if rng.random() < 0.2 else data)
            items = ["@given"]
        elif rng.random() < 0.1:  # as Python gives an argument that is not UTF-8
            items[0] += "\udcff"
        return _outcome(parsing.parse_daemon_options, items)

    yield case


def settings(_):
    def case(rng):
        parse, clean = rng.choice(list(_SETTINGS.items()))
        return _outcome(parse, TextFile(damage.text(rng, clean, _VALUES), damage.text(rng, "a")))

    yield case


def triggers(_):
    words = [*(f"{form.words} " for form in (*EVENTS, *ACTIONS)), " for ", " max ", *_VALUES]

    def line(rng, forms):
        form = rng.choice(forms)
        return f"{form.words} {rng.choice(_VALUES) if form.value else ''}"

    def case(rng):
        clean = rng.choice([CLEAN, f"{line(rng, EVENTS)}\n  {line(rng, ACTIONS)}\n"])
        return _outcome(
            read_triggers, TextFile(damage.text(rng, clean, words), damage.text(rng, "a"))
        )

    yield case
