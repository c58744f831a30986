"""What `ynp report` was asked for."""

from dataclasses import dataclass

import ynp

ROWS = 30


@dataclass(frozen=True)
class Query:
    selectors: ynp.Selectors
    json: bool = False
    limit: int | None = None  # 0 is all
    at: str | None = None
    by: str | None = None
    of: str = ""

    @property
    def rows(self) -> int:
        """The limit of a view that can be long: a screenful for people, and none for scripts."""
        if self.limit is not None:
            return self.limit
        return 0 if self.json else ROWS
