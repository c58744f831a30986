"""The sampling settings file."""

import pytest

from ynp.v1.common_pb2 import CLOCK_CPU
from ynp.v1.session_pb2 import SamplingSettings
from ynpd.sessions.errors import Refusal
from ynpd.sessions.sampling_settings import parse_sampling_settings
from ynpd.sessions.settings import TextFile


@pytest.mark.parametrize(
    "text",
    [
        "time=cpu\nsampling_period_ms=2.5\n",
        "\ufeff# fast, please\r\n\r\n Time = CPU \r\nSampling-Period-MS\t=2.5 ms # why",
        'time=wall\rtime="cpu", samplingperiodms=2.50',
    ],
)
def test_however_it_was_saved(text):
    assert parse_sampling_settings(TextFile(text)) == SamplingSettings(clock=CLOCK_CPU, rate_hz=400)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("time=sesame", "cpu or wall"),
        ("sesame", "not key=value"),
        ("sesame=1", "no such key"),
        ("sampling_period=5", "Did you mean sampling_period_ms?"),
        ("sampling_period_ms=2,5", "not key=value"),
        *[(f"sampling_period_ms={bad}", "0.1 to 10000") for bad in ("0", "nan", "1s", "10001")],
        ("adaptive=true", "adaptive is for tracing"),
    ],
)
def test_a_mistake_names_its_line_and_repeats_no_text(line, message):
    with pytest.raises(Refusal) as caught:
        parse_sampling_settings(TextFile(f"time=cpu\r\n\r\n{line}", "s.txt"))
    assert caught.value.cause.startswith("s.txt, line 3: ")
    assert message in str(caught.value)
    assert "sesame" not in str(caught.value)


def test_a_path_is_read_anew_and_only_a_default_may_be_missing(tmp_path):
    path = tmp_path / "sampling.txt"
    default = TextFile.at(path, optional=True)
    assert parse_sampling_settings(default) == SamplingSettings()
    with pytest.raises(Refusal, match="No such file"):
        parse_sampling_settings(TextFile.at(path))
    for period, rate in (0.1, 10_000), (10_000, 0.1):
        path.write_text(f"sampling_period_ms={period}")
        assert parse_sampling_settings(default) == SamplingSettings(rate_hz=rate)
