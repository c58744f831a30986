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
    sort: str | None = None
    probes: tuple[str, ...] = ()
    stacks: bool = False

    @property
    def rows(self) -> int:
        """The limit of a view that can be long: a screenful for people, and none for scripts."""
        if self.limit is not None:
            return self.limit
        return 0 if self.json else ROWS

    @property
    def tree_rows(self) -> int:
        """A row is one call, and a web framework's way to a handler alone can take 30."""
        return 2 * self.rows if self.limit is None else self.limit


PLAIN = Query({})
