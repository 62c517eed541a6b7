# SPDX-License-Identifier: GPL-3.0-or-later
"""Put the command's sources on the host. Each release has a directory of its own, so no run finds half of one."""

import compileall
import os
import shutil
from typing import Sequence

from .._system.errors import Failure
from .probe import PACKAGE, Sources


def install(directory: str, sources: Sources) -> None:
    """Compiled at once, since a node may boot from a read-only image."""
    unfinished = directory + ".new"
    remove(unfinished)
    for name, text in sources.items():
        path = os.path.join(unfinished, PACKAGE, name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "w", encoding="utf-8") as stream:
            stream.write(text)
    if not compileall.compile_dir(unfinished, ddir=directory, quiet=2):
        raise Failure(f"The sources in {unfinished} could not be compiled. Free some space there, and run again.")
    remove(directory)
    os.rename(unfinished, directory)


def prune(top: str, keep: Sequence[str]) -> None:
    for name in set(os.listdir(top)).difference(keep):
        remove(os.path.join(top, name))


def remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)
