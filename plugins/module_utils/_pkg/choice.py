# SPDX-License-Identifier: GPL-3.0-or-later
"""Choose the package manager."""

from .._system.host import Host
from .._system.release import describe
from .._system.shell import Shell
from .deb import Deb
from .manager import Manager
from .rpm import Rpm


def manager(shell: Shell) -> Manager:
    program = describe(Host())["package_manager"] or ""
    return Deb(program, shell) if program == "apt" else Rpm(program, shell)
