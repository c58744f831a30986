"""Answers the daemon's requests. A recording is a module with `start(settings)` and `stop()`.

`stop` undoes whatever `start` has done so far. It is also called at exit and in a forked child.
The modules stay for the next daemon, unless it brings other sources.
"""

import builtins
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

NATIVES: "dict[str, Any]" = globals()["NATIVES"]  # set by the C library

_PACKAGE = "ynp_attach.agent.resident"
_LAZY_ANNOTATIONS = 0x1000000  # CO_FUTURE_ANNOTATIONS
_Module: "Any" = type(sys)

_sources: "dict[str, str]" = {}
_modules: "dict[str, Any]" = {}
_started: "list[str]" = []


def _module(name: str) -> "Any":
    if name not in _modules:
        file = "<ynp>/" + name[len(_PACKAGE) + 1 :].replace(".", "/") + ".py"
        code = compile(_sources[name], file, "exec", _LAZY_ANNOTATIONS, dont_inherit=True)
        module = _modules[name] = _Module(name)
        module.__builtins__ = _builtins
        try:
            exec(code, vars(module))
        except BaseException:
            del _modules[name]
            raise
    return _modules[name]


def _import(name: str, scope: "Any", local: "Any", wanted: "Any", level: int) -> "Any":
    """Resident modules come from the daemon. Any other must be built in, or imported already."""
    if name in _modules or name in _sources:
        module = _module(name)
        for each in wanted or ():
            if f"{name}.{each}" in _modules or f"{name}.{each}" in _sources:
                setattr(module, each, _module(f"{name}.{each}"))
        return module
    if name in sys.builtin_module_names:
        return __import__(name)
    return sys.modules[name]


def _stand_in(name: str, members: "dict[str, Any]") -> None:
    _modules[name] = _Module(name)
    vars(_modules[name]).update(members)


def _take_sources(sources: "dict[str, str]") -> None:
    if sources != _sources:
        _sources.clear()
        _sources.update(sources)
        _modules.clear()
        _stand_in(f"{_PACKAGE}.native", NATIVES)
        _stand_in("__future__", {"annotations": None})
        _stand_in("typing", {"TYPE_CHECKING": False})


def _start(name: str, settings: "Any") -> None:
    _stop(name)
    _started.append(name)
    try:
        _module(f"{_PACKAGE}.{name}").start(settings)
    except BaseException:
        _stop(name)
        raise


def _stop(name: str) -> None:
    if name in _started:
        try:
            _module(f"{_PACKAGE}.{name}").stop()
        finally:
            _started.remove(name)


def _call(name: str, function: str, *arguments: "Any") -> "Any":
    return getattr(_module(f"{_PACKAGE}.{name}"), function)(*arguments)


_REQUESTS: "dict[str, Any]" = {
    "sources": _take_sources,
    "start": _start,
    "stop": _stop,
    "call": _call,
}


def answer(request: "tuple[Any, ...]") -> bytes:
    """Return "+" and the result, or "-", a cause, a line break and a remedy."""
    try:
        text = "+" + (_REQUESTS[request[0]](*request[1:]) or "")
    except BaseException as error:  # an audit hook of the application may raise anything
        if isinstance(error, _module(f"{_PACKAGE}.refusal").Refusal):
            text = "-" + "\n".join(error.args)
        else:
            text = f"-The agent failed: {error!r}.\nThis is a bug. Please report it."
    return text.encode("utf-8", "backslashreplace")


def shut_down() -> None:
    for name in _started[::-1]:
        answer(("stop", name))


# This outlasts a detach, so it leaves out data that the application has put among the built-ins.
_builtins = {name: value for name, value in vars(builtins).copy().items() if callable(value)}
_builtins["__import__"] = _import
