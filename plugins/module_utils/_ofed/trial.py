# SPDX-License-Identifier: GPL-3.0-or-later
"""A new stack is on trial until the controller has reached the host with it loaded. Meanwhile the guard is armed."""

import os
from typing import Any, Dict

from .. import _guard
from .._files import write_state
from . import live, restore, state, way_back
from .errors import Failure
from .job import Job

Record = Dict[str, Any]


def guard(job: Job) -> None:
    if job.options["activate"] and job.system["systemd"]:
        options = job.options
        _guard.arm([state.RESTORE], options["reboot"], options["guard_timeout"], options["management_address"])


def guard_reboot(job: Job) -> Record:
    """With no change on trial there is nothing to go back to."""
    record = state.read()
    due = record["reboot"]
    if record["trial"] and due:
        guard(job)
    elif not record["trial"] and ((due and due["may_reload"]) or record["changed_in"] == state.boot_id(job.host)):
        # It was installed with ib_activate false, and has never been loaded.
        _begin(job)
    else:
        _end(record)
        return {"changed": False}
    return {"changed": True}


def _begin(job: Job) -> Record:
    """Put a stack that is on disk on trial. Gives what runs now."""
    running = live.snapshot(job.host)
    saved = way_back.manifest(state.WAY_BACK)
    write_state(os.path.join(state.WAY_BACK, way_back.MANIFEST), dict(saved, running=running, activate=True))
    guard(job)
    state.update(trial=True, changed_in=state.boot_id(job.host))
    return running


def confirm(job: Job) -> Record:
    """That this runs at all shows that the management network works. After a boot the stack must work too."""
    record = state.read()
    for suffix in (".tar", ".sha256"):
        if os.path.exists(state.BUILD + suffix):
            os.unlink(state.BUILD + suffix)
    if record["rolled_back"] and record["rolled_back"] == job.options["identity"]:
        raise Failure(
            "The host lost its management network with the new stack, and restored the old one by itself. See "
            f"{state.LOG} on it."
        )
    if record["trial"] and not record["pending"] and record["changed_in"] not in (None, state.boot_id(job.host)):
        try:
            live.check(job.shell, way_back.manifest(state.WAY_BACK)["running"], job.modules, job.notices)
        except Failure as error:
            free = not live.reasons_to_wait(job.host, job.options["management_address"])
            raise restore.after(error, job.shell, free, job.options["identity"]) from None
    _end(record)
    return {"changed": False}


def _end(record: Record) -> None:
    if record["trial"] and not record["reboot"] and not record["pending"]:
        _guard.disarm()
        state.update(trial=False, changed_in=None)


def reload(job: Job) -> Record:
    """Load a stack that had to wait."""
    if not state.read()["reboot"]:
        return {"changed": False}
    reasons = live.reasons_to_wait(job.host, job.options["management_address"])
    if reasons:
        return {"changed": False, "reboot": reasons}
    running = _begin(job)
    try:
        reasons = live.stop(job.shell, running) or live.start(job.shell, running, job.modules, job.notices)
    except Failure as error:
        raise restore.after(error, job.shell, reload=True) from None
    state.update(reboot=state.reboot_due(reasons))
    return {"changed": True, "reboot": reasons}


def undo(job: Job) -> Record:
    """Take back an interrupted change."""
    if not state.read()["pending"]:
        return {"changed": False}
    free = job.options["activate"] and not live.reasons_to_wait(job.host, job.options["management_address"])
    return {"changed": True, "reboot": restore.restore(job.shell, free)}
