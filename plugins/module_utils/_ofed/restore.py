# SPDX-License-Identifier: GPL-3.0-or-later
"""Go back to the stack that was there. A copy of this code stays on the host, to run with no controller."""

import io
import os
import shlex
import sys
import zipfile
from typing import List, Optional, Sequence

from .. import _system
from .._files import write_atomic
from .._host import Host
from .._lock import host_lock
from . import catalog, dkms, kernels, live, packages, state, way_back
from .errors import Failure
from .shell import Shell

FAILED, REBOOT_DUE, NOTHING_TO_RESTORE = 1, 3, 4
SCRIPT = """#!/bin/sh
# Put back the InfiniBand stack that this host had before the last change. Written by ibstack.infiniband.
# After a change that has proved itself, only --force does so.
# Exit status: 0 done, 1 failed, 3 a reboot is due, 4 nothing to restore.
exec {python} -I -c {code} "$@"
"""


def keep_on_host(command: str = state.RESTORE, entry: str = __name__) -> None:
    """Write the `restore` command, which runs `main` of the module `entry`, with the modules of this process."""
    top = __name__.rsplit(".", 2)[0]
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as bundle:
        for name, module in sorted(sys.modules.items()):
            if name == top or name.startswith(top + "."):
                path = "ibstack" + name[len(top) :].replace(".", "/")
                if hasattr(module, "__path__"):
                    bundle.writestr(path + "/__init__.py", "")
                else:
                    bundle.writestr(path + ".py", module.__loader__.get_source(name))  # type: ignore[union-attr]
    write_atomic(command + ".zip", stream.getvalue(), 0o600)
    code = "import sys; sys.path.insert(0, {0!r}); from ibstack{1} import main; sys.exit(main(sys.argv[1:]))"
    code = code.format(command + ".zip", entry[len(top) :])
    write_atomic(command, SCRIPT.format(python=shlex.quote(sys.executable), code=shlex.quote(code)), 0o700)


def restore(shell: Shell, reload: bool, rolled_back: Optional[str] = None) -> List[str]:
    """Gives the reasons why a reboot is due. Until it has ended the record says `pending`, so it can be repeated."""
    host = Host()
    saved, record = way_back.manifest(state.WAY_BACK), state.read()
    manager = packages.manager(_system.describe(host)["package_manager"], shell)
    names = list((record["pending"] or {}).get("names") or (record["installed"] or {}).get("packages") or ())
    change = (record["pending"] or {}).get("change", "install")
    state.update(pending={"identity": None, "change": change, "names": names}, rolled_back=rolled_back)
    shell.note("Restoring " + saved["title"])
    running = live.snapshot(host)
    reasons = live.stop(shell, running) if reload else []
    dkms.forget()
    touched = kernels.with_vendor_modules(host) + saved["kernels"]
    newcomers = names + catalog.matching(manager.installed(), catalog.SHARED, catalog.VENDOR, catalog.LEGACY)
    way_back.restore(manager, state.WAY_BACK, newcomers, saved["untouched"])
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


def after(error: Exception, shell: Shell, reload: bool, rolled_back: Optional[str] = None) -> Failure:
    """Restore, and tell the user of both the fault and the outcome."""
    cause = str(error) if isinstance(error, Failure) else f"{type(error).__name__}: {error}"
    try:
        reasons = restore(shell, reload, rolled_back)
    except (Failure, OSError) as second:
        return Failure(
            f"{cause}\nThe old stack could NOT be restored: {second}\nMend that, then run {state.RESTORE} on the host."
        )
    due = f" A reboot is due: {'; '.join(reasons)}." if reasons else ""
    title = way_back.manifest(state.WAY_BACK)["title"]
    return Failure(f"{cause}\nRestored what was there before: {title}.{due}")


def main(arguments: Sequence[str]) -> int:
    if list(arguments) not in ([], ["--force"]):
        sys.stderr.write(f"Usage: {state.RESTORE} [--force]\n")
        return 2
    try:
        with host_lock():
            record = state.read()
            if not (record["pending"] or record["trial"] or arguments):
                sys.stdout.write("No change of stack is on trial, so nothing was restored. See --force.\n")
                return REBOOT_DUE if record["reboot"] else NOTHING_TO_RESTORE
            host = Host()
            # The management path is no reason to wait here: it is what has been lost.
            held = [h for h in live.management.collect(host, None)["holders"] if not h["service"]]
            reload = way_back.manifest(state.WAY_BACK)["activate"] and not held
            identity = (record["pending"] or record["installed"] or {}).get("identity") or record["rolled_back"]
            reasons = restore(Shell(state.LOG), reload, identity)
    except Failure as error:
        sys.stderr.write(f"{error}\n")
        return FAILED
    sys.stdout.write(f"The stack is restored.{' A reboot is due: ' + '; '.join(reasons) if reasons else ''}\n")
    return REBOOT_DUE if reasons else 0
