# SPDX-License-Identifier: GPL-3.0-or-later
"""Wait for the package database. apt waits for its lock, but dpkg and rpm fail at once."""

import contextlib
import fcntl
import os
import re
import struct
import time
from typing import Callable, List, Optional, TypeVar

from .._system.commands import Result, run
from .._system.errors import Failure
from .._system.host import Host
from .._system.shell import Done

TIMEOUT = 600
DPKG = ["/var/lib/dpkg/lock-frontend", "/var/lib/dpkg/lock"]
# apt does not wait for the lock of its cache, which is all that another apt holds while it only downloads.
REFUSED = re.compile(
    r"^dpkg: error: .*locked by another process|^error: can't create transaction lock.*temporar"
    r"|^E: Could not get lock .*",
    re.M,
)
FLOCK = "hhqqi4x"

Answer = TypeVar("Answer", Done, Result)


def _paths(program: str) -> List[str]:
    return DPKG if program == "apt" else run(["rpm", "--eval", "%{_rpmlock_path}"]).out.split()


def _holder(path: str) -> Optional[int]:
    """Only asks: to take the lock, however briefly, could fail another program."""
    with contextlib.suppress(OSError), open(path, "rb") as stream:
        answer = fcntl.fcntl(stream, fcntl.F_GETLK, struct.pack(FLOCK, fcntl.F_WRLCK, os.SEEK_SET, 0, 0, 0))
        kind, _whence, _start, _length, pid = struct.unpack(FLOCK, answer)
        return None if kind == fcntl.F_UNLCK else int(pid)
    return None


def wait(program: str, deadline: Optional[float] = None) -> None:
    """`program` is the host's package manager."""
    deadline = deadline or time.monotonic() + TIMEOUT
    paths = _paths(program)
    while True:
        held = [(path, pid) for path, pid in zip(paths, map(_holder, paths)) if pid is not None]
        if not held:
            return
        if time.monotonic() > deadline:
            path, pid = held[0]
            name = Host().value(f"/proc/{pid}/comm") or "Another program"
            raise Failure(f"{name} (process {pid}) has held {path} for {TIMEOUT} s. Let it finish, and run again.")
        time.sleep(0.5)


def patiently(program: str, attempt: Callable[[], Answer]) -> Answer:
    """Run dpkg or rpm once the lock is free, and again if another program was quicker. No answer is about the lock."""
    deadline = time.monotonic() + TIMEOUT
    while True:
        wait(program, deadline)
        answer = attempt()
        refusal = REFUSED.search(answer.out + getattr(answer, "err", "")) if answer.rc != 0 else None
        if not refusal:
            return answer
        if time.monotonic() > deadline:
            raise Failure(f"The package database has been busy for {TIMEOUT} s ({refusal.group()}). Run again later.")
        time.sleep(0.5)
