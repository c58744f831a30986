"""The flags of `ynp start`, and which recording each one is for."""

from collections.abc import Mapping
from typing import Annotated

from typer import Option

import ynp
from ynp.v1.common_pb2 import Recording
from ynpd.cli import wording

Mode = Annotated[
    str | None, Option("--mode", metavar="MODE", help="Tracing: dynamic or full. Default: dynamic.")
]
Adaptive = Annotated[
    bool | None,
    Option("--adaptive/--no-adaptive", help="Dynamic tracing: drop short, hot functions."),
]
NoInlining = Annotated[
    bool, Option("--no-inlining", help="Tracing: fold no function into its caller.")
]
ConcreteClasses = Annotated[
    bool, Option("--concrete-classes", help="Tracing: name a method by the class it was called on.")
]
Each = Annotated[
    str | None, Option("--each", metavar="N", help="Alloc: record each Nth. Default: 1000.")
]
SizeLimit = Annotated[
    str | None, Option("--size-limit", metavar="SIZE", help="Alloc: also record all this large.")
]
CountOnly = Annotated[bool, Option("--count-only", help="Alloc: count, without stacks.")]
On = Annotated[
    list[str] | None, Option("--on", metavar="GLOB", help="Probes: turn these on. Default: all.")
]
Auto = Annotated[
    list[str] | None,
    Option("--auto", metavar="GLOB", help="Probes: on while sampling or tracing. It beats --on."),
]
Off = Annotated[
    list[str] | None,
    Option("--off", metavar="GLOB", help="Probes: turn these off. It beats --on and --auto."),
]

_FOR = {
    ("sampling", "tracing", "alloc", "exceptions", "probes"): ("duration",),
    ("sampling", "tracing"): ("clock",),
    ("sampling",): ("rate", "blocking", "tasks"),
    ("tracing",): ("mode", "adaptive", "no_inlining", "concrete_classes"),
    ("alloc",): ("each", "size_limit", "count_only"),
    ("probes",): ("on", "auto", "off"),
}


def check_flags(recording: Recording.ValueType, given: Mapping[str, object]) -> None:
    name = wording.enum_word(Recording, recording)
    for takers, flags in _FOR.items():
        for flag in () if name in takers else flags:
            if given[flag] or (flag == "adaptive" and given[flag] is False):
                remedy = "Leave it out."
                if name in ("telemetry", "recorder"):
                    remedy = "Set the recorder's rate with `ynp attach PID recorder_rate=HZ`."
                cause = f"--{flag.replace('_', '-')} is for {', '.join(takers)} only."
                raise ynp.InvalidArgument(cause, remedy)


def number(option: str, text: str | None) -> int | None:
    """Read a flag's value as the option of the same meaning is read."""
    from ynpd.server.options import OptionError
    from ynpd.server.options.parsing import parse_session_options

    try:
        return None if text is None else int(parse_session_options([f"{option}={text}"])[option])
    except OptionError as error:
        raise ynp.InvalidArgument(error.cause, error.remedy) from error
