"""What the fuzzers have found, each as a small case."""

import numpy as np
import pytest

from tests.attach.heap.census import Census
from tests.attach.heap.test_scan_garbage import Damaged
from tests.attach.staging import order
from ynp_attach.heap.roots import find_roots
from ynp_attach.heap.scan import scan
from ynpd.server.options import OptionError
from ynpd.server.options.parsing import parse_daemon_options, parse_session_options
from ynpd.sessions.errors import Refusal


def test_a_line_break_in_the_path_of_an_options_file_is_spelled_out(tmp_path):
    with pytest.raises(OptionError, match=r"a\\nb: No such file") as caught:
        parse_daemon_options([f"@{tmp_path}/a\nb"])
    assert len(str(caught.value).splitlines()) == 2


@pytest.mark.parametrize("option", ["triggers", "sampling_settings_path", "tracing_settings_path"])
def test_control_characters_in_the_name_of_a_sent_file_are_spelled_out(option):
    with pytest.raises(Refusal) as caught:
        parse_session_options([f"{option}=a\n\x1bb"], {option: "wrong"})
    assert caught.value.cause.startswith(r"a\n\x1bb, line 1: ")


def test_a_control_character_in_a_duration_of_a_trigger_is_spelled_out():
    with pytest.raises(Refusal) as caught:
        parse_session_options(["triggers=a"], {"triggers": "every 1\x1bs\n  capture"})
    assert r"1\x1bs" in caught.value.cause


@pytest.mark.parametrize("python", ["3.12"], indirect=True)
def test_untouched_memory_does_not_let_damaged_lists_multiply(launch, python, tmp_path):
    process = launch("obedient.py", python=python)
    order(process, "import mmap; spare = mmap.mmap(-1, 1 << 28, mmap.MAP_PRIVATE)")
    order(process, "long, short = [None] * 99_991, [[None] for _ in range(1000)]")
    with Census(process, tmp_path).copy() as (copy, runtime):
        memory, roots = Damaged(copy), find_roots(copy, runtime, process.pid)
    whole, layout = scan(memory, runtime, roots, dict_keys=False), runtime.layout
    is_list = np.array([each.name == "list" for each in whole.classes])[whole.node_class]
    lengths = np.diff(whole.node_edges_end, prepend=0)
    [long] = whole.node_address[is_list & (lengths == 99_991)].tolist()
    for short in whole.node_address[is_list & (lengths == 1)].tolist():
        fields = slice(layout.object_size, layout.list_items + 16)  # up to `allocated`
        memory.write(short + fields.start, memory.read(long, fields.stop)[fields])
    graph = scan(memory, runtime, roots, dict_keys=False)
    assert len(graph.edge_kind) <= len(whole.edge_kind) + memory.filled_bytes // 4 < 20_000_000
    assert graph.skipped["unreadable contents"]
