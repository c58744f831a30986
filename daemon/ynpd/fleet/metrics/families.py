"""Gathers samples under their metrics, as the exposition format wants them."""

from collections.abc import Iterable, Mapping

from prometheus_client import Metric

from ynpd.sessions.text import cut_to_bytes

_MAX_LABEL_BYTES = 200


def label_text(text: str) -> str:
    """A target chooses its name, and each of its series repeats it."""
    return cut_to_bytes(text, _MAX_LABEL_BYTES)


class Families:
    def __init__(self) -> None:
        self._by_name: dict[str, Metric] = {}

    def add(
        self, name: str, meaning: str, value: float | None, labels: Mapping[str, str] | None = None
    ) -> None:
        """A name that ends in _total is a counter's. An unknown value makes no sample."""
        if value is None:
            return
        name = f"ynpd_{name}"
        if name not in self._by_name:
            kind = "counter" if name.endswith("_total") else "gauge"
            self._by_name[name] = Metric(name.removesuffix("_total"), meaning, kind)
        self._by_name[name].add_sample(name, dict(labels or {}), value)

    def collect(self) -> Iterable[Metric]:
        return self._by_name.values()
