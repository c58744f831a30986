"""Chooses the export format from `-f` or from a file's extension."""

import ynp

# The first extension of each is the one that ynp gives.
EXTENSIONS = {
    "ynp": (".ynp",),
    "collapsed": (".collapsed", ".folded", ".txt"),
    "html": (".html", ".htm"),
    "pprof": (".pb.gz", ".pprof", ".pprof.gz", ".pb"),
    "speedscope": (".speedscope.json", ".speedscope"),
    "firefox": (".firefox.json",),
    "chrome": (".trace.json", ".chrome.json"),
    "pstats": (".pstats", ".prof"),
}
# A snapshot under such a name would only puzzle whatever opens it.
_MISLEADING = (".json", ".svg", ".gz")


def promises_another(path: str) -> bool:
    """Whether a snapshot should not have this name."""
    others = (each for format in EXTENSIONS if format != "ynp" for each in EXTENSIONS[format])
    return path.lower().endswith((*others, *_MISLEADING))


def choose(format: str | None, path: str | None) -> str:
    remedy = f"Choose one with -f: {', '.join(EXTENSIONS)}."
    if format is not None:
        if format.lower() not in EXTENSIONS:
            raise ynp.InvalidArgument(f"There is no format called '{format}'.", remedy)
        return format.lower()
    name = (path or "").lower()
    for candidate, extensions in EXTENSIONS.items():
        if name.endswith(extensions):
            return candidate
    if name.endswith(_MISLEADING):
        raise ynp.InvalidArgument(f"No format goes with the extension of '{path}'.", remedy)
    return "ynp"
