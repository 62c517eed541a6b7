# SPDX-License-Identifier: GPL-3.0-or-later
"""Intel's RDMA core also drives ConnectX Ethernet ports, so it is on trial until the host is reached with it loaded."""

import os
import shutil
from typing import Optional

from .._guard import timer
from .._stack import live, rescue
from .._stack import state as stack_state
from .._system.errors import Failure
from .._system.host import Host
from . import rollback, state


def begin(reboot: bool, timeout: int, address: Optional[str]) -> None:
    rescue.keep_on_host(state.RESTORE, rollback.__name__)
    timer.arm([state.RESTORE], reboot=reboot, timeout=timeout, address=address)


def confirm() -> None:
    """That this runs at all shows that the management network works."""
    host, record = Host(), state.read()
    shutil.rmtree(state.STAGED, ignore_errors=True)
    if host.exists(state.ROLLED_BACK):
        raise Failure(
            "The host lost its management network with MPSS's RDMA core, and restored the old one by itself. See "
            f"{state.LOG} on it."
        )
    loaded = any(name.endswith("-" + os.uname().release) for name in record["packages"]) and not live.stale(host)
    if record["trial"] and loaded and not record["pending"]:
        state.update(trial=False)
        if not stack_state.read()["trial"]:
            timer.disarm()
