# SPDX-License-Identifier: GPL-3.0-or-later
"""Roll back to the packages that were there before MPSS changed. A copy of this code stays on the host."""

import subprocess
import sys
from typing import Dict, List, Optional, Sequence

from .._pkg import choice, copies
from .._stack import kernels, live, rescue
from .._stack import state as stack_state
from .._system.files import write_atomic
from .._system.host import Host
from .._system.shell import Shell
from .._system.state import Stored
from .._typing import TypedDict
from . import cards, state


class Notes(TypedDict):
    """What a rollback needs besides the packages. `swap` says that the RDMA core changes."""

    record: state.State
    kernel: str
    swap: bool
    running: live.Running
    enabled: List[str]
    active: List[str]
    settings: Dict[str, Optional[str]]


NOTES = Stored(f"{state.ROLLBACK}/{copies.MANIFEST}", Notes)


def restore(shell: Shell, reload: bool) -> List[str]:
    """Gives the reasons why a reboot is due. Until it has ended the record says `pending`, so it can be repeated."""
    host, saved, record = Host(), NOTES.read(), state.read()
    manager = choice.manager(shell)
    newcomers = list(record["pending"] or record["packages"])
    state.update(pending=newcomers)
    reasons = []
    if reload:
        cards.stop(shell)
        reasons = live.stop(shell, live.snapshot(host)) if saved["swap"] else []
    copies.restore(manager, state.ROLLBACK, newcomers)
    kernels.index(shell, [saved["kernel"]])
    if saved["swap"]:
        live.set_boot_services(shell, saved["running"])
        kernels.refresh_initramfs(shell, [saved["kernel"]])
    for name in saved["enabled"]:
        shell.run(["systemctl", "--root=/", "enable", name + ".service"])
    state.update(**saved["record"])
    if reload and not reasons:
        shell.run(["systemctl", "daemon-reload"])
        reasons = live.start(shell, saved["running"], []) if saved["swap"] else []
        for name in saved["active"]:
            shell.run(["systemctl", "start", name + ".service"])
    elif saved["swap"] and live.stale(host):
        reasons = reasons or ["the modules in memory are not the restored ones"]
    return reasons


def main(arguments: Sequence[str]) -> int:
    """For the guard. A change of stack that is on trial beneath MPSS is rolled back as well."""
    if arguments:
        sys.stderr.write(f"Usage: {state.RESTORE}\n")
        return 2
    own = rescue.exit_status(_by_itself)
    if own == rescue.FAILED or not Host().exists(stack_state.RESTORE):
        return own
    below = subprocess.call([stack_state.RESTORE])
    return own if below == rescue.NOTHING_TO_RESTORE or (not below and own == rescue.REBOOT_DUE) else below


def _by_itself() -> int:
    record = state.read()
    if not (record["pending"] or record["trial"]):
        return rescue.NOTHING_TO_RESTORE
    write_atomic(state.ROLLED_BACK, (record["identity"] or "") + "\n")
    return rescue.REBOOT_DUE if restore(Shell(state.LOG), not live.is_held()) else 0
