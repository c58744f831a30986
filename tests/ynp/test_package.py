"""What `import ynp` offers, and what it loads."""

import subprocess
import sys

import pytest

import ynp


def printed(code):
    return subprocess.check_output([sys.executable, "-c", code], text=True).strip()


def test_every_public_name_is_there():
    assert [getattr(ynp, name).__name__ for name in ynp.__all__] == ynp.__all__
    assert set(ynp.__all__) <= set(dir(ynp))
    with pytest.raises(AttributeError, match="no attribute 'conect'"):
        _ = ynp.conect


def test_the_messages_alone_load_no_grpc():
    assert printed("import sys, ynp.v1.heap_pb2; print('grpc' in sys.modules)") == "False"


def test_the_messages_need_no_import_of_their_own():
    assert printed("import ynp; print(ynp.v1.common_pb2.Process(pid=7))") == "pid: 7"
