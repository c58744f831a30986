"""The metrics of each live session: its target's telemetry, and its recordings' health."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from ynpd.fleet.metrics.families import Families, label_text

if TYPE_CHECKING:  # these load NumPy, which a daemon with no session does without
    from ynpd.sessions.session import Session
    from ynpd.sessions.vitals import RecordingVitals

# A metric's name and meaning, and its value in Vitals.target, or a label and a value for each.
_TARGET: tuple[tuple[str, str, str | tuple[str, Mapping[str, str]]], ...] = (
    ("last_reading_timestamp_seconds", "When the last reading was taken.", "time_ns"),
    ("observed_seconds_total", "The time that the readings cover.", "span_ns"),
    ("cpu_seconds_total", "CPU time.", "cpu_ns"),
    ("system_cpu_seconds_total", "The part of the CPU time spent in the kernel.", "system_ns"),
    ("resident_memory_bytes", "Resident memory.", "rss_bytes"),
    ("threads", "Threads.", "threads"),
    ("open_fds", "Open file descriptors.", "open_files"),
    (
        "page_faults_total",
        "Page faults.",
        ("kind", {"minor": "minor_faults", "major": "major_faults"}),
    ),
    ("context_switches_total", "Context switches.", "context_switches"),
    (
        "io_bytes_total",
        "Bytes passed to read and write calls, on any kind of file.",
        ("direction", {"read": "read_bytes", "write": "write_bytes"}),
    ),
    (
        "disk_bytes_total",
        "Bytes read from storage and written to it.",
        ("direction", {"read": "disk_read_bytes", "write": "disk_write_bytes"}),
    ),
    (
        "gc_collections_total",
        "Garbage collections.",
        ("generation", {each: f"{each}_collections" for each in ("young", "middle", "full")}),
    ),
    ("gil_held_seconds_total", "Time with the GIL held, estimated from samples.", "gil_held_ns"),
    ("gil_wait_seconds_total", "Threads' waits for the GIL, estimated likewise.", "gil_wait_ns"),
    ("frozen_threads", "Threads that have stood still for frozen_after.", "frozen_threads"),
    ("deadlocked_threads", "Frozen threads that are in a deadlock.", "deadlocked_threads"),
    ("loop_stalls_total", "Callbacks that held an event loop for stall_after.", "stalls"),
)


def add_sessions(families: Families, sessions: Iterable["Session"]) -> None:
    told = set()  # one session speaks for a process, or sums over processes would count it twice
    for session in sorted(sessions, key=lambda each: not each.origin.shared):
        process, vitals = session.process, session.vitals()
        labels = _labels(
            session=session.id,
            pid=str(session.pid),
            application=process.app_name,
            unit=process.unit,
        )
        facts = _labels(
            user=process.user,
            python_version=process.python_version,
            python_flavor=process.python_flavor,
            parent=session.origin.parent_id,
        )
        families.add("session_info", "An attached session. Always 1.", 1, labels | facts)
        families.add(
            "session_overdue", "1 while readings that are due do not come.", vitals.overdue, labels
        )
        families.add(
            "session_buffer_bytes", "What its buffers hold.", session.holdings.size_bytes, labels
        )
        for recording in vitals.recordings:
            _add_recording(families, recording, labels | {"recording": recording.name})
        if vitals.target and session.origin.process not in told:
            told.add(session.origin.process)
            _add_target(families, vitals.target, labels)


def _labels(**texts: str) -> dict[str, str]:
    return {name: label_text(text) for name, text in texts.items() if text}


def _add_target(families: Families, values: Mapping[str, int], labels: dict[str, str]) -> None:
    for name, meaning, source in _TARGET:
        if isinstance(source, str):
            series = {source: labels}
        else:
            series = {key: labels | {source[0]: text} for text, key in source[1].items()}
        for key, its_labels in series.items():
            value = _seconds(values.get(key)) if key.endswith("_ns") else values.get(key)
            families.add(f"target_{name}", meaning, value, its_labels)


def _add_recording(families: Families, vitals: "RecordingVitals", labels: dict[str, str]) -> None:
    for name, meaning, value in (
        ("running", "1 while it records.", vitals.running),
        ("failed", "1 if an error has stopped it.", vitals.failed),
        ("requested_rate_hertz", "The rate asked for.", vitals.requested_hz),
        ("allowed_rate_hertz", "The rate that cpu_budget allows.", vitals.allowed_hz),
        ("achieved_rate_hertz", "The rate of the last 10 to 20 seconds.", vitals.achieved_hz),
        ("ticks_total", "Ticks taken. Each samples every thread.", vitals.ticks),
        ("sampled_seconds_total", "The time that the ticks stand for.", _seconds(vitals.ticked_ns)),
        ("cpu_seconds_total", "What its samplers have cost.", _seconds(vitals.cpu_ns)),
    ):
        families.add(f"recording_{name}", meaning, value, labels)
    for name, meaning, counts in (
        ("lost_ticks_total", "Ticks that were not taken or not kept.", vitals.lost_ticks),
        ("failed_reads_total", "Samples whose stack could not be read.", vitals.failed_reads),
        ("lost_events_total", "What the agent saw and was not kept.", vitals.lost_events),
    ):
        for reason, count in counts.items():
            families.add(f"recording_{name}", meaning, count, labels | {"reason": reason})


def _seconds(nanoseconds: int | None) -> float | None:
    return None if nanoseconds is None else nanoseconds / 1e9
