"""Writes docs/options.md from the table: `python -m ynpd.server.options.reference`."""

from collections.abc import Iterable

from ynpd.server.options.files import MAX_DEPTH, MAX_FILES, MAX_ITEMS
from ynpd.server.options.help import meaning
from ynpd.server.options.table import DAEMON_OPTIONS, NEEDS, SESSION_OPTIONS, Option
from ynpd.sessions.settings import MAX_FILE_BYTES

_PAGE = """\
<!-- Generated: python -m ynpd.server.options.reference > docs/options.md -->
# Options

```sh
ynpd port=10001,telemetry_limit=2h 'auto_attach=unit:shop*'
ynp attach 1234 sampling periodic_perf=5m
```

An option is `name=value` or a flag. Give each as an argument, or join them with commas. The last one
wins, except that a repeatable option collects its values.

| | |
|---|---|
| Names | Case, `_` and `-` do not matter: `--TelemetryLimit` is `telemetry_limit` |
| Flags | `sampling` is `sampling=on`. `sampling=off` takes back an earlier one |
| Quotes | `app_name="shop, eu"` or `'shop, eu'`, around the whole value. There are no escapes |
| Variables | `${{VAR}}` is expanded by the program that reads the text, in quotes too. An unset name is an error; `${{HOSTNAME}}` always works |
| Durations | `500ms`, `90s`, `5m`, `2h`, `30d`, `1h30m` |
| Sizes | `4096` bytes, `64K`, `512M`, `1.5G`, `1T`, in powers of 1024. `MB` and `MiB` both mean `M` |
| Paths | `~` is the home folder. A relative path starts at the options file that holds it, or else at the working directory |

## Daemon options

{daemon}

{needs}

## Session options

Given to `ynpd`, each is the default for every session. `ynp attach` and `ynp record -O` take them for
one session. `ynp` reads the files that they name and sends the content once: the daemon opens no path
for a client. [Triggers](reference/triggers.md) describes the triggers file.

{session}

## Options files

`@PATH` and `options_file=PATH` stand for the options in a file, which may name further files.

```ini
# /etc/ynpd/options
auto_attach = unit:shop*.service
auto_attach = "command:*celery worker*"
sampling, periodic_perf = 10m     # several on a line need commas
dir = snapshots/{{app_name}}        # beside this file
```

`#` begins a comment at the start of a line, or after a space, a comma or a quote, unless it is within
quotes. Files are UTF-8, with or without a BOM, with any line ending. An unquoted value that seems to
hold another option, as in `dir=/data sampling`, is refused.

Any settings file may have {size} KiB. Options files nest {depth} deep, up to {files} files and {items:,} options in all.

## Sampling settings

The file of `sampling_settings_path` has `key=value` lines and `#` comments. The daemon reads it each
time that sampling starts. A rate or clock given with the start overrides it.

| Key | Meaning | Default |
|---|---|---|
| `time=cpu\\|wall` | The clock that views use unless they name one | wall |
| `sampling_period_ms=N` | The mean time between samples, from 0.1 to 10000 | 10 |

`adaptive`, `adaptive_min_method_invocation_count` and `adaptive_max_average_method_time_ns` are keys
for tracing, and are refused in this file.

## Checking

```console
$ ynpd --check @/etc/ynpd/options
The options are valid.
$ ynpd --check port=70000
ynpd: '70000' is not a valid port.
Use a port from 1 to 65535, a range such as 10001-10010, or 0 for any.
```

`--check` reads the options, the triggers, the sampling settings and the TLS files, and sees whether
its user could write to the folders and make the socket. It stops at the first mistake. It creates, binds
and attaches to nothing, so it can run beside the daemon, and cannot tell whether a port is free.

| Exit status | |
|---|---|
| 0 | All is well |
| 1 | A folder, the socket or a TLS file cannot be used |
| 2 | A mistake in the options, the triggers or the sampling settings |
"""  # noqa: E501


def reference_page() -> str:
    needs = (f"`{one}` needs `{other}`." for one, other in NEEDS)
    return _PAGE.format(
        daemon=_table(DAEMON_OPTIONS),
        session=_table(SESSION_OPTIONS),
        needs="\n".join(needs),
        size=MAX_FILE_BYTES // 1024,
        depth=MAX_DEPTH,
        files=MAX_FILES,
        items=MAX_ITEMS,
    )


def _table(options: Iterable[Option]) -> str:
    rows = ["| Option | Meaning | Default |", "|---|---|---|"]
    for option in options:
        cells = f"`{option.usage}`", meaning(option), option.default
        # Two dollar signs on a line would be taken for a formula.
        escaped = (cell.replace("|", r"\|").replace("$", r"\$") for cell in cells)
        rows.append(f"| {' | '.join(escaped)} |")
    return "\n".join(rows)


if __name__ == "__main__":
    print(reference_page(), end="")
