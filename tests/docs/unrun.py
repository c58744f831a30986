"""The blocks that tests/docs cannot run, by page and beginning: why, and what covers each."""

_INSTALL = (
    "installs a service on this machine: "
    "tests/test_packaging.py::test_make_install_sets_up_a_service_that_another_user_can_run"
)
_FLEET = "needs a broker: tests/ynpd/cli/test_hosts.py::test_the_recipe_in_the_docs_works"

UNRUN = {
    ("README.md", "make demo"): (
        "runs these tests: tests/test_packaging.py::test_the_demo_finds_the_hot_spots"
    ),
    ("docs/getting-started.md", "python tests/targets/shop.py"): "is started for every page",
    ("docs/service.md", "sudo make install"): _INSTALL,
    ("docs/service.md", "sudo /usr/bin/python3 -m venv"): _INSTALL,
    ("docs/service.md", "ynpd install --root"): (
        "without $DESTDIR, would write to this machine: "
        "tests/systemd/test_install.py::test_a_packager_chooses_where_the_files_go"
    ),
    ("docs/architecture.md", '"""Mail sent'): "imports a module that exists only within a target",
    ("docs/architecture.md", ".venv/bin/python -m"): "is for a version that does not exist yet",
    ("docs/development.md", "CI=true make test"): "runs the tests",
    ("docs/reference/fleet.md", "ynp certs init"): _FLEET,
    ("docs/reference/fleet.md", "export YNP_ADDRESS=nats"): _FLEET,
    ("docs/reference/page.md", "ssh -t -L"): "needs another host",
}


def is_unrun(page, block):
    return any(page == each and block.text.startswith(start) for each, start in UNRUN)
