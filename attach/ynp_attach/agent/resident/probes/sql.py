"""Statements sent through sqlite3, psycopg and psycopg2. The daemon takes their literals out."""

from ynp_attach.agent.resident.native import probe_size
from ynp_attach.agent.resident.probes.rules import (
    CALL,
    COROUTINE,
    GENERATOR,
    SHORTCUT,
    Watch,
    argument,
    own,
    result,
)

_SQL = [argument(1, "query")]
_METHODS = ("execute", "executemany", "executescript")
_ROWS = result(probe_size)
_COLUMNS = own("description")  # sqlite3 makes a new tuple for each query

# psycopg's blocking and async classes drive the same private generators. That of `executemany`
# ends before the server has answered, so there the public methods are watched.
_PSYCOPG = [
    ("psycopg._cursor_base", "BaseCursor._execute_gen", "execute", GENERATOR),
    ("psycopg._server_cursor_base", "ServerCursorMixin._declare_gen", "declare", GENERATOR),
    ("psycopg.cursor", "Cursor.executemany", "executemany", CALL),
    ("psycopg.cursor_async", "AsyncCursor.executemany", "executemany", COROUTINE),
]

WATCHES = [
    *(
        Watch("_sqlite3", f"Cursor.{m}", m, _SQL, amount=own("rowcount"), topic=_COLUMNS)
        for m in _METHODS[:2]
    ),
    Watch("_sqlite3", "Cursor.executescript", "executescript", _SQL),
    *(
        Watch(
            "_sqlite3",
            f"Connection.{m}",
            m,
            _SQL,
            amount=result("rowcount"),
            topic=result("description"),
            role=SHORTCUT,
        )
        for m in _METHODS
    ),
    # SQLite does most of a query's work as the rows are fetched.
    Watch("_sqlite3", "Cursor.fetchall", "fetch", amount=_ROWS, topic=_COLUMNS),
    Watch("_sqlite3", "Cursor.fetchmany", "fetch", amount=_ROWS, topic=_COLUMNS),
    Watch("_sqlite3", "Connection.commit", "commit"),
    Watch("_sqlite3", "Connection.rollback", "rollback"),
    Watch("_sqlite3", "Connection.__exit__", "end transaction", role=SHORTCUT),
    *(
        Watch(
            module,
            name,
            operation,
            _SQL,
            late_subject=[result("_query", "query")],  # one that was composed
            amount=None if operation == "declare" else own("_rowcount"),
            role=role,
        )
        for module, name, operation, role in _PSYCOPG
    ),
    Watch("psycopg.transaction", "BaseTransaction._exit_gen", "end transaction", role=GENERATOR),
    Watch("psycopg._connection_base", "BaseConnection._commit_gen", "commit", role=GENERATOR),
    Watch("psycopg._connection_base", "BaseConnection._rollback_gen", "rollback", role=GENERATOR),
    *(
        Watch("psycopg2._psycopg", f"cursor.{m}", m, _SQL, amount=own("rowcount"))
        for m in _METHODS[:2]
    ),
    Watch("psycopg2._psycopg", "connection.commit", "commit"),
    Watch("psycopg2._psycopg", "connection.rollback", "rollback"),
]
