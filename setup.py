"""Builds the C parts as plain shared libraries, without Python's headers: one build serves all."""

from pathlib import Path

from setuptools import Extension, setup

FOLDERS = {"ynp_attach": "attach", "ynpd": "daemon"}
WARNINGS = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Werror"]


def library(name: str, compiling: list[str], linking: list[str]) -> Extension:
    package, *inner, _ = name.split(".")
    folder = Path(FOLDERS[package], package, *inner)
    return Extension(
        name,
        sources=sorted(map(str, folder.glob("*.c"))),
        depends=sorted(map(str, folder.glob("*.h"))),
        define_macros=[("_GNU_SOURCE", None)],
        extra_compile_args=["-std=gnu11", "-O2", "-fvisibility=hidden", *WARNINGS, *compiling],
        extra_link_args=linking,
        py_limited_api=True,
    )


setup(
    ext_modules=[
        library("ynp_attach.core.libynp", [], ["-pthread"]),
        library("ynp_attach.heap.native.libynp_heap", [], []),
        library("ynpd.analysis.heap.native.libynp_graph", [], []),
        # It names no C library or symbol version, and so binds to whichever the target has.
        library(
            "ynp_attach.agent.native.libynp_agent",
            ["-fno-strict-aliasing", "-fno-stack-protector", "-U_FORTIFY_SOURCE"],
            ["-nostdlib", "-Wl,-z,nodelete", "-Wl,-z,noexecstack"],
        ),
    ],
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
