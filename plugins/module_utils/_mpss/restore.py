# SPDX-License-Identifier: GPL-3.0-or-later
"""Go back to the packages that were there before MPSS changed. A copy of this code stays on the host."""

import subprocess
import sys
from typing import List, Sequence

from .. import _system
from .._files import write_atomic
from .._host import Host
from .._lock import host_lock
from .._ofed import kernels, live, way_back
from .._ofed import restore as stack_restore
from .._ofed import state as stack_state
from .._ofed.errors import Failure
from .._ofed.rpm import Rpm
from .._ofed.shell import Shell
from . import cards, state


def restore(shell: Shell, reload: bool) -> List[str]:
    """Gives the reasons why a reboot is due. Until it has ended the record says `pending`, so it can be repeated."""
    host, saved, record = Host(), way_back.manifest(state.WAY_BACK), state.read()
    manager = Rpm(_system.describe(host)["package_manager"], shell)
    newcomers = list(record["pending"] or record["packages"])
    state.update(pending=newcomers)
    reasons = []
    if reload:
        cards.stop(shell)
        reasons = live.stop(shell, live.snapshot(host)) if saved["swap"] else []
    way_back.restore(manager, state.WAY_BACK, newcomers)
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
    """For the guard. A change of stack that is on trial beneath MPSS is taken back as well."""
    if arguments:
        sys.stderr.write(f"Usage: {state.RESTORE}\n")
        return 2
    reasons: List[str] = []
    try:
        with host_lock():
            record = state.read()
            undone = bool(record["pending"] or record["trial"])
            if undone:
                held = [each for each in live.management.collect(Host(), None)["holders"] if not each["service"]]
                write_atomic(state.ROLLED_BACK, (record["identity"] or "") + "\n")
                reasons = restore(Shell(state.LOG), not held)
    except Failure as error:
        sys.stderr.write(f"{error}\n")
        return stack_restore.FAILED
    nothing = stack_restore.NOTHING_TO_RESTORE
    below = subprocess.call([stack_state.RESTORE]) if Host().exists(stack_state.RESTORE) else nothing
    if undone and below == nothing:
        below = 0
    return below or (stack_restore.REBOOT_DUE if reasons else 0)
