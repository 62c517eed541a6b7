# SPDX-License-Identifier: GPL-3.0-or-later
"""One transaction at a time on a host. The kernel drops the lock when its holder dies."""

import contextlib
import fcntl
import os
import time
from typing import Iterator, Set

from .errors import Failure

LOCK = "/run/ibstack.lock"

_held: Set[str] = set()


class LockTimeout(Failure):
    pass


@contextlib.contextmanager
def host_lock(timeout: float = 3600, path: str = LOCK) -> Iterator[None]:
    """Wait for other runs. Read the host again inside: the other run may have done the work. Nesting is fine."""
    if path in _held:
        yield
        return
    os.makedirs(os.path.dirname(path), exist_ok=True)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        _acquire(descriptor, path, timeout)
        _held.add(path)
        yield
    finally:
        _held.discard(path)
        os.close(descriptor)


def _acquire(descriptor: int, path: str, timeout: float) -> None:
    deadline = time.monotonic() + timeout
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return
        except BlockingIOError:
            if time.monotonic() >= deadline:
                raise LockTimeout(
                    f"Another run has been changing this host for over {timeout:.0f} s (it holds {path}). Let it "
                    "finish, then run again."
                ) from None
            time.sleep(0.2)
