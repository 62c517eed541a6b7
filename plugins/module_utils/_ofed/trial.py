# SPDX-License-Identifier: GPL-3.0-or-later
"""A new stack is on trial until the controller has reached the host with it loaded. Meanwhile the guard is armed."""

from .._guard import timer
from .._stack import live, state
from .._stack.live import Running
from .._system.errors import Failure
from .._system.files import remove
from .._typing import Reply
from . import rollback
from .job import Job


def guard(job: Job) -> None:
    if job.options["activate"] and job.system["systemd"]:
        options = job.options
        timer.arm([state.RESTORE], options["reboot"], options["guard_timeout"], options["management_address"])


def guard_reboot(job: Job) -> Reply:
    """With no change on trial there is nothing to roll back to."""
    record = state.read()
    due = record["reboot"]
    if record["trial"] and due:
        guard(job)
    elif not record["trial"] and ((due and due["may_reload"]) or record["changed_in"] == job.host.boot_id()):
        # It was installed with ib_activate false, and has never been loaded.
        _begin(job)
    else:
        _end(record)
        return {"changed": False}
    return {"changed": True}


def _begin(job: Job) -> Running:
    """Put a stack that is on disk on trial. Gives what runs now."""
    running = live.snapshot(job.host)
    rollback.notes().write({**rollback.notes().read(), "running": running, "activate": True})
    guard(job)
    state.update(trial=True, changed_in=job.host.boot_id())
    return running


def confirm(job: Job) -> Reply:
    """That this runs at all shows that the management network works. After a boot the stack must work too."""
    record = state.read()
    remove(state.BUILD + ".tar", state.BUILD + ".sha256")
    if record["rolled_back"] and record["rolled_back"] == job.options["identity"]:
        raise Failure(
            "The host lost its management network with the new stack, and restored the old one by itself. See "
            f"{state.LOG} on it."
        )
    if record["trial"] and not record["pending"] and record["changed_in"] not in (None, job.host.boot_id()):
        running = rollback.notes().read()["running"]
        with rollback.on_failure(lambda: rollback.restore(job.shell, _is_free(job), job.options["identity"])):
            live.check(job.shell, running, job.modules, job.notices)
    _end(record)
    return {"changed": False}


def _is_free(job: Job) -> bool:
    return not live.reasons_to_wait(job.host, job.options["management_address"])


def _end(record: state.State) -> None:
    if record["trial"] and not record["reboot"] and not record["pending"]:
        timer.disarm()
        state.update(trial=False, changed_in=None)


def reload(job: Job) -> Reply:
    """Load a stack that had to wait."""
    if not state.read()["reboot"]:
        return {"changed": False}
    reasons = live.reasons_to_wait(job.host, job.options["management_address"])
    if reasons:
        return {"changed": False, "reboot": reasons}
    running = _begin(job)
    with rollback.on_failure(lambda: rollback.restore(job.shell, reload=True)):
        reasons = live.stop(job.shell, running) or live.start(job.shell, running, job.modules, job.notices)
    state.update(reboot=state.reboot_due(reasons))
    return {"changed": True, "reboot": reasons}


def undo(job: Job) -> Reply:
    """Roll back an interrupted change."""
    if not state.read()["pending"]:
        return {"changed": False}
    return {"changed": True, "reboot": rollback.restore(job.shell, job.options["activate"] and _is_free(job))}
