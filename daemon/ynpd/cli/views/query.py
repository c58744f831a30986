"""What `ynp report` was asked for."""

from dataclasses import dataclass

import ynp

ROWS = 30
_ALL = 2**32 - 1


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
    class_name: str | None = None
    object: str | None = None
    subject: str = ""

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

    def heap_rows(self, screenful: int) -> int:
        """A heap has millions of objects, so scripts get the daemon's default, which is its 0."""
        if self.limit is not None:
            return self.limit or _ALL
        return 0 if self.json else screenful


PLAIN = Query({})
