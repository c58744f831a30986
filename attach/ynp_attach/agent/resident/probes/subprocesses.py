"""Starting programs and waiting for them. The daemon keeps only the first word of a command."""

from ynp_attach.agent.resident.probes.rules import SHORTCUT, Watch, argument, own, result

_PROGRAM = [own("args"), own("args", 0), own("args", "_str"), own("args", 0, "_str")]

WATCHES = [
    Watch("subprocess", "Popen._execute_child", "start", late_subject=_PROGRAM, role=SHORTCUT),
    Watch("subprocess", "Popen.wait", "wait", _PROGRAM, outcome=[["exit ", result()]]),
    Watch("posix", "posix_spawn", "start", late_subject=[argument(0, ""), argument(0, "", "_str")]),
    Watch(
        "posix", "posix_spawnp", "start", late_subject=[argument(0, ""), argument(0, "", "_str")]
    ),
    Watch("posix", "system", "system", [argument(0, "command")], outcome=[["status ", result()]]),
    Watch("posix", "fork", "fork"),
]
