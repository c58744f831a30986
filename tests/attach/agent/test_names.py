"""The names of functions, classes, threads and files come from the agent as they are."""

import pytest

from ynp_attach.agent.records import AllocationsPlan, Kind, TracingPlan
from ynp_attach.agent.text import decode

# The last two surrogates stand for bytes that together would be "é".
ODD = "é😀\ud800\udfff\udc7f\udcff\udcc3\udca9"


def test_threads_that_ended_unseen_have_their_names(shared_host, python):
    host = shared_host(python)
    host.run("import threading")
    if python.free_threaded:  # where an allocator is no place to look a name up
        host.start(Kind.TRACING, TracingPlan(full=True))
    else:
        host.start(Kind.ALLOCATIONS, AllocationsPlan(each=1))
    host.script(f"""
        for number in range(50):
            thread = threading.Thread(target=lambda: bytearray(100), name={ODD!r} + str(number))
            thread.start()
            thread.join()
    """)
    names = {thread.name for thread in host.drain().threads.values()}
    assert names >= {f"{ODD}{number}" for number in range(50)}


@pytest.mark.parametrize("python", ["3.8", "3.12", "3.14t"], indirect=True)
def test_lone_surrogates_are_kept(shared_host, python):
    host = shared_host(python)
    host.script(f"""
        odd = {ODD!r}
        class Error(Exception):
            __qualname__ = __module__ = odd
        def fail():
            raise Error
        fields = {{"co_name", "co_qualname", "co_filename"}} & set(dir(fail.__code__))
        names = dict.fromkeys(fields, odd)
        fail = type(fail)(fail.__code__.replace(**names), {{"__name__": odd, "Error": Error}})
    """)
    host.start_everything()
    host.script("""
        for path in None, "/no/\\ud800", "/no/\\udcff", b"/no/\\xff":
            try:
                open(path) if path else fail()
            except Exception:
                pass
    """)
    batch = host.drain()
    seen = {(each.name, each.module, each.file) for each in batch.functions}
    assert seen >= {(ODD, ODD, ODD), (ODD, ODD, "")}
    # A path is the same file, whether it is given as text or as bytes.
    paths = [event.subject for event in batch.events if event.subject.startswith("/no/")]
    assert paths == ["/no/\ud800", "/no/\\xff", "/no/\\xff"]


def test_a_stray_byte_spoils_nothing_beside_it():
    assert decode(b"\xff\xed\xa0\x80\xc3\xa9\xed\xa0") == "\\xff\ud800é\\xed\\xa0"
