"""Builds the C core as a plain shared library: it uses no Python API, so one build serves all."""

from pathlib import Path

from setuptools import Extension, setup

CORE = Path("attach/ynp_attach/core")
WARNINGS = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Werror"]

setup(
    ext_modules=[
        Extension(
            "ynp_attach.core.libynp",
            sources=sorted(map(str, CORE.glob("*.c"))),
            depends=sorted(map(str, CORE.glob("*.h"))),
            define_macros=[("_GNU_SOURCE", None)],
            extra_compile_args=["-std=gnu11", "-O2", "-fvisibility=hidden", *WARNINGS],
            extra_link_args=["-pthread"],
            py_limited_api=True,
        )
    ],
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
