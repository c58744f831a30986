"""A temporary folder that goes even if ynp is killed. Run as a script, this file sees to that."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Self


class Scratch:
    """A child removes it when its input ends, as that does however this process ends."""

    def __enter__(self) -> Self:
        self.path = Path(tempfile.mkdtemp(prefix="ynp-hosts-"))
        self._sweeper = subprocess.Popen(
            [sys.executable, "-I", "-S", __file__, self.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # out of the reach of Ctrl-C, and of a kill of the job
        )
        return self

    def __exit__(self, *_: object) -> None:
        self._sweeper.communicate()

    def keep(self) -> None:
        self._sweeper.kill()


if __name__ == "__main__":
    sys.stdin.read()
    shutil.rmtree(sys.argv[1], ignore_errors=True)
