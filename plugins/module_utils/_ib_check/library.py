# SPDX-License-Identifier: GPL-3.0-or-later
"""Put the command's sources on the host. Each release has a directory of its own, so no run finds half of one."""

import marshal
import os
import py_compile
import re
import shutil
from typing import Sequence

from . import compiled
from .probe import PACKAGE, Sources


def install(directory: str, sources: Sources) -> None:
    """Compiled at once, since a node may boot from a read-only image."""
    unfinished = directory + ".new"
    remove(unfinished)
    modules = {}
    for name, text in sources.items():
        path = f"{PACKAGE}/{name}"
        _write(f"{unfinished}/{path}", text.encode("utf-8"))
        code = compile(text, f"{directory}/{path}", "exec", dont_inherit=True)
        modules[re.sub(r"(/__init__)?\.py$", "", path).replace("/", ".")] = (code.co_filename, marshal.dumps(code))
    _write(f"{unfinished}/{compiled.NAME}", marshal.dumps(modules))
    for first in ("__init__.py", "_ib_check/__init__.py", "_ib_check/compiled.py"):
        py_compile.compile(f"{unfinished}/{PACKAGE}/{first}", doraise=True)
    remove(directory)
    os.rename(unfinished, directory)


def _write(path: str, content: bytes) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as stream:
        stream.write(content)


def prune(top: str, keep: Sequence[str]) -> None:
    for name in set(os.listdir(top)).difference(keep):
        remove(os.path.join(top, name))


def remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)
