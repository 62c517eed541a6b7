# SPDX-License-Identifier: GPL-3.0-or-later
"""Roll back to the stack that was there. A copy of this code stays on the host, to run with no controller."""

import os
import sys
from typing import Callable, ContextManager, List, Optional, Sequence

from .._pkg import choice, copies
from .._stack import catalog, kernels, live, rescue, state
from .._system.errors import Failure
from .._system.host import Host
from .._system.shell import Shell
from .._system.state import Stored
from .._system.transaction import transaction
from .._typing import TypedDict
from . import dkms


class Notes(TypedDict):
    """What a rollback needs besides the packages."""

    title: str
    installed: Optional[state.Installed]
    untouched: List[str]
    kept: List[str]
    running: live.Running
    activate: bool
    vendor_kernels: List[str]
    kernels: List[str]
    openib_conf: Optional[str]


def notes() -> Stored[Notes]:
    return Stored(f"{state.ROLLBACK}/{copies.MANIFEST}", Notes)


def restore(shell: Shell, reload: bool, rolled_back: Optional[str] = None) -> List[str]:
    """Gives the reasons why a reboot is due. Until it has ended the record says `pending`, so it can be repeated."""
    host, manager, saved, record = Host(), choice.manager(shell), notes().read(), state.read()
    pending, installed = record["pending"], record["installed"]
    names = list((pending and pending["names"]) or (installed and installed["packages"]) or ())
    change = pending["change"] if pending else "install"
    state.update(pending={"identity": None, "change": change, "names": names}, rolled_back=rolled_back)
    shell.note("Restoring " + saved["title"])
    manager.wait()
    reasons = live.stop(shell, live.snapshot(host)) if reload else []
    dkms.forget()
    touched = kernels.with_vendor_modules(host) + saved["kernels"]
    newcomers = names + catalog.matching(manager.installed(), catalog.SHARED, catalog.VENDOR, catalog.LEGACY)
    copies.restore(manager, state.ROLLBACK, newcomers, saved["untouched"])
    for kernel in saved["vendor_kernels"] if os.path.isdir(dkms.TREE) else []:
        shell.run(["dkms", "autoinstall", "-k", kernel])
    live.set_boot_services(shell, saved["running"])
    kernels.index(shell, touched)
    kernels.refresh_initramfs(shell, touched)
    if reload and not reasons:
        try:
            reasons = live.start(shell, saved["running"], [])
        except Failure as error:
            reasons = [str(error)]
    elif saved["activate"] and not reasons and live.stale(host):
        reasons = ["the modules in memory are not the restored ones"]
    state.update(
        installed=saved["installed"], pending=None, trial=False, changed_in=None, reboot=state.reboot_due(reasons)
    )
    return reasons


def on_failure(roll_back: Callable[[], List[str]]) -> ContextManager[None]:
    def outcome() -> str:
        reasons = roll_back()
        return f"Restored what was there before: {notes().read()['title']}.{rescue.due(reasons)}"

    return transaction(outcome, f"Fix that, then run {state.RESTORE} on the host.")


def main(arguments: Sequence[str]) -> int:
    if list(arguments) not in ([], ["--force"]):
        sys.stderr.write(f"Usage: {state.RESTORE} [--force]\n")
        return 2
    return rescue.exit_status(lambda: _by_itself(force=bool(arguments)))


def _by_itself(force: bool) -> int:
    record = state.read()
    if not (record["pending"] or record["trial"] or force):
        sys.stdout.write("No change of stack is on trial, so nothing was restored. See --force.\n")
        return rescue.REBOOT_DUE if record["reboot"] else rescue.NOTHING_TO_RESTORE
    last = record["pending"] or record["installed"]
    identity = (last["identity"] if last else None) or record["rolled_back"]
    reasons = restore(Shell(state.LOG), notes().read()["activate"] and not live.is_held(), identity)
    sys.stdout.write(f"The stack is restored.{rescue.due(reasons)}\n")
    return rescue.REBOOT_DUE if reasons else 0
