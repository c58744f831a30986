"""The automatic name is the one that a person would give."""

import pytest

from ynp_attach.process.info import app_name


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (["python3", "app.py", "-m", "other"], "app"),
        (["/opt/my env/bin/python3.14t", "-uB", "/srv/my app.py"], "my app"),
        (["python", "-X", "dev", "-Wignore", "-uW", "error", "app.py"], "app"),
        (["python", "--check-hash-based-pycs", "never", "app.py"], "app"),
        (["python", "--", "-odd.py"], "-odd"),
        (["python", "-m", "http.server", "80"], "http.server"),
        (["python", "-Imshop.__main__"], "shop"),
        (["python", "-uc", "import app"], "python-c"),
        (["python"], "python-stdin"),
        (["python", "-", "argument"], "python-stdin"),
        (["python", "tools/billing/__main__.py"], "billing"),
        (["python", "__main__.py"], "shop"),
        (["python", "."], "shop"),
        (["python3.11-dbg", "/usr/bin/gunicorn", "shop:app"], "gunicorn"),
        (["/usr/bin/uwsgi", "--ini", "shop.ini"], "uwsgi"),
        (["gunicorn: worker [shop/api]"], "gunicorn"),
        (["[celeryd: celery@host:MainProcess] -active- (worker)"], "celeryd"),
        (["python3 app.py --port 80"], "app"),
        ([" "], ""),
        ([], ""),
    ],
)
def test_app_name(command, name):
    assert app_name(command, "/srv/shop") == name
