"""What is to be recorded on every host."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import ynp


@dataclass(frozen=True, slots=True)
class Plan:
    app: str
    options: Sequence[str]
    files: Mapping[str, str]
    seconds: float | None
    recordings: Sequence[str]
    start: Callable[[ynp.Session, float | None], None]  # starts them, for so many seconds
    wait: float  # how long a host may be silent when it is needed
