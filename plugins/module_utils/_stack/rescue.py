# SPDX-License-Identifier: GPL-3.0-or-later
"""The `restore` command, which rolls a stack back with no controller in reach."""

import io
import shlex
import sys
import zipfile
from typing import Callable, List

from .._system.errors import explain
from .._system.files import write_atomic
from .._system.lock import host_lock

FAILED, REBOOT_DUE, NOTHING_TO_RESTORE = 1, 3, 4
SCRIPT = """#!/bin/sh
# Put back the InfiniBand stack that this host had before the last change. Written by ibstack.infiniband.
# After a change that has proved itself, only --force does so.
# Exit status: 0 done, 1 failed, 3 a reboot is due, 4 nothing to restore.
exec {python} -I -c {code} "$@"
"""


def keep_on_host(command: str, entry: str) -> None:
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


def exit_status(roll_back: Callable[[], int]) -> int:
    try:
        with host_lock():
            return roll_back()
    except Exception as error:
        sys.stderr.write(explain(error) + "\n")
        return FAILED


def due(reasons: List[str]) -> str:
    return f" A reboot is due: {'; '.join(reasons)}." if reasons else ""
