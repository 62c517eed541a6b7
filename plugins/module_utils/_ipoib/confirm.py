# SPDX-License-Identifier: GPL-3.0-or-later
"""Undo a change to the link that Ansible connects over, unless Ansible gets through again to confirm it."""

import os
import tempfile
import time
from typing import Callable

from .._system.lock import host_lock

DIRECTORY = "/run"
PREFIX = "ibstack-ipoib-unconfirmed-"


def arm(undo: Callable[[], object], seconds: float) -> str:
    """Start a watcher that outlives the module and its connection. Returns the token for `claim`.

    Call it without the host's lock, which the watcher would inherit.
    """
    descriptor, path = tempfile.mkstemp(prefix=PREFIX, dir=DIRECTORY)
    os.close(descriptor)
    token = os.path.basename(path)[len(PREFIX) :]
    child = os.fork()
    if child:
        os.waitpid(child, 0)
        return token
    try:
        os.setsid()
        if not os.fork():
            nowhere = os.open(os.devnull, os.O_RDWR)
            for stream in (0, 1, 2):
                os.dup2(nowhere, stream)
            deadline = time.monotonic() + seconds
            while os.path.exists(path) and time.monotonic() < deadline:
                time.sleep(0.5)
            if claim(token):
                with host_lock():
                    undo()
    finally:
        os._exit(0)


def claim(token: str) -> bool:
    """True for whichever of the watcher and the controller comes first."""
    try:
        os.unlink(os.path.join(DIRECTORY, PREFIX + os.path.basename(token)))
    except FileNotFoundError:
        return False
    return True
