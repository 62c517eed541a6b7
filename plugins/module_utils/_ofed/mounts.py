# SPDX-License-Identifier: GPL-3.0-or-later
"""The vendors' builds run programs from their scratch directories."""

import os
from typing import Iterable

from .._system.errors import Failure


def require_exec(directories: Iterable[str], program: str) -> None:
    for directory in directories:
        mount = os.path.realpath(directory)
        while not os.path.ismount(mount):
            mount = os.path.dirname(mount)
        if os.statvfs(directory if os.path.exists(directory) else mount).f_flag & os.ST_NOEXEC:
            raise Failure(
                f"{mount} is mounted noexec, and {program} runs programs in {directory}. The stack was not changed. "
                f"Run `mount -o remount,exec {mount}`, and run again."
            )
