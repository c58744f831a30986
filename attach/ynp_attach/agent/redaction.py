"""Takes out of an event's texts whatever may be a secret. A text may have been cut anywhere."""

import re
from functools import lru_cache

# What is not closed runs to the end, as does what dialects close differently: \' and [it's].
# SQLite takes "text" for a string, so that is kept only where it must be a name.
_SQL = r"""
    (?P<comment> --[^\n]* | /\*(?:(?!/\*).)*?\*/ | /\*.* )
  | [eE]'(?:[^'\\]|\\.|'')*+(?:'|\\?\Z)
  | '(?:[^'\\]|''|\\(?!'))*+(?:'|\\'.*|\Z)
  | \[[\w ]+'.*
  | \$(?P<tag>(?:[^\W\d]\w*)?)\$.*?(?:\$(?P=tag)\$|\Z)
  | (?P<kept> "(?:[^"]|"")*+"(?=\.) | (?<=\.)"(?:[^"]|"")*+" | [$?:]\d+ | `[^`]*+`
      | (?i:from|join|into|update|table|as)\s+"(?:[^"]|"")*+"
      | (?!(?i:true|false)\b)[^\W\d][\w$]*+ )
  | "(?:[^"]|"")*+(?:"|\Z)
  | \.?\d(?:[eE][-+]|[\w.])*+ | (?i:true|false)
"""
_SQL_TOKENS = re.compile(_SQL, re.VERBOSE | re.DOTALL)
_PROGRAM = re.compile(r"\s*([\w./+@~-]*)(?:\s|\Z)")
_ABSOLUTE = re.compile(r"[a-zA-Z][\w+.-]*://(?:[^/]*@)?")
_AFTER_PATH = re.compile(r"[?#;]")


@lru_cache(maxsize=4096)
def redact(probe: str, subject: str, outcome: str) -> tuple[str, str]:
    match probe:
        case "sql":
            return _statement(subject), outcome
        case "subprocesses":
            program = _PROGRAM.match(subject)
            return program[1] if program else "<command>", outcome
        case "sockets":
            return subject, "" if outcome == "errno 0" else outcome
        case "http":
            server, _, target = subject.partition(" ")
            server = "" if _ABSOLUTE.match(target) else server.rpartition("@")[2]
            return server + _path(target), outcome
        case "requests":
            return _path(subject), outcome.partition(" ")[0]
    return subject, outcome


def _statement(text: str) -> str:
    def shown(token: re.Match[str]) -> str:
        return token["kept"] or (" " if token["comment"] else "?")

    return " ".join(_SQL_TOKENS.sub(shown, text).split())


def _path(target: str) -> str:
    """A request to a proxy names the server too."""
    if absolute := _ABSOLUTE.match(target):
        target = target[absolute.end() :]
    return _AFTER_PATH.split(target, maxsplit=1)[0]
