"""`ynp certs`: keeps an authority, and issues hosts' and clients' certificates."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import ynp
from ynpd.cli import parameters, terminal
from ynpd.cli.context import wants_json

if TYPE_CHECKING:
    from ynpd.server.authority import Issued

# What each action takes besides DIR.
_USAGE = {
    "init": "[--days N]",
    "host": "NAME[,ALIAS...]... [--days N] [--renew]",
    "client": "NAME --role viewer|operator [--days N] [--renew]",
    "revoke": "NAME",
}
_MAX_DAYS = 36500


def certs(
    context: typer.Context,
    action: Annotated[str, typer.Argument(metavar="|".join(_USAGE))],
    folder: Annotated[str, typer.Argument(metavar="DIR", help="The authority's folder.")],
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...")] = None,
    role: Annotated[
        str | None, typer.Option("--role", metavar="ROLE", help="A client's: viewer or operator.")
    ] = None,
    days: Annotated[
        str | None,
        typer.Option(
            "--days",
            metavar="N",
            help="How long it is valid. Default: 3650 for init, 825 for a host, 90 for a client.",
        ),
    ] = None,
    renew: Annotated[bool, typer.Option("--renew", help="Replace the name's file.")] = False,
) -> None:
    """Issue certificates, so that one client can use many hosts.

    \b
    init DIR                     make an authority: DIR/ca.pem and DIR/ca.key
    host DIR NAME[,ALIAS...]...  one for each host: DIR/hosts/NAME.pem
    client DIR NAME --role ROLE  one for a person or script: DIR/clients/NAME.pem
    revoke DIR NAME              list that client's certificates as revoked in DIR/ca.pem
    """
    from ynpd.sessions.errors import Reason, Refusal

    action = parameters.one_of("The action", action, list(_USAGE))
    try:
        made = _run(action, Path(folder).expanduser(), list(names or ()), role, _days(days), renew)
    except Refusal as refusal:
        kind = ynp.InvalidArgument if refusal.reason is Reason.INVALID_ARGUMENT else ynp.Error
        raise kind(refusal.cause, refusal.remedy) from refusal
    if wants_json(context):
        rows = [
            {"path": str(each.path), "subject": each.subject, "expires": f"{each.expiry:%FT%TZ}"}
            for each in made
        ]
        terminal.say(json.dumps({"certificates": rows}, indent=2))
        return
    state = "revoked; it was valid" if action == "revoke" else "valid"
    lines = [f"{each.path}: {each.subject}, {state} until {each.expiry:%F}" for each in made]
    terminal.say(*map(terminal.plain, [*lines, _next_step(action, made[0].path)]))


def _run(
    action: str, folder: Path, names: list[str], role: str | None, days: int | None, renew: bool
) -> list["Issued"]:
    from ynpd.server import authority
    from ynpd.server.roles import Role

    match action, names, role:
        case "init", [], None if not renew:
            return [authority.create(folder, days or authority.AUTHORITY_DAYS)]
        case "host", [_, *_], None:
            return authority.issue_hosts(folder, names, days or authority.HOST_DAYS, renew=renew)
        case "client", [name], str(word):
            chosen = Role[parameters.one_of("--role", word, ["viewer", "operator"]).upper()]
            days = days or authority.CLIENT_DAYS
            return [authority.issue_client(folder, name, chosen, days, renew=renew)]
        case "revoke", [name], None if not (days or renew):
            return authority.revoke(folder, name)
    raise ynp.InvalidArgument(
        f"These are not the arguments of `ynp certs {action}`.",
        f"Write: ynp certs {action} DIR {_USAGE[action]}",
    )


def _days(text: str | None) -> int | None:
    if text is not None and not (text.isdecimal() and len(text) < 9 and 0 < int(text) <= _MAX_DAYS):
        raise ynp.InvalidArgument(f"'{text}' is not a number of days.", f"Give 1 to {_MAX_DAYS}.")
    return None if text is None else int(text)


def _next_step(action: str, path: Path) -> str:
    if action == "init":
        return "Give ca.pem to every daemon and client. Keep ca.key to yourself."
    if action == "revoke":
        return "A daemon admits this client until it has the new ca.pem and has been restarted."
    if action == "host":
        return (
            "Give each host its own file, and start it with"
            " ssl_certificate=FILE ssl_certificate_key=FILE ssl_client_ca=ca.pem"
        )
    authority = path.parents[1] / "ca.pem"
    return f"It holds the key too. Use it with YNP_CERTIFICATE={path} YNP_CA={authority}"
