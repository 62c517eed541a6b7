# SPDX-License-Identifier: GPL-3.0-or-later
"""The facts of this host. Those of its packages, boot loader and module files are slow to read and seldom change."""

import os
import time
from typing import Callable, Dict, List, Optional, Sequence, Tuple

from .._facts.collect import collect
from .._facts.types import Facts
from .._pkg.database import installed
from .._system.commands import Result
from .._system.host import BLOCK, Host
from . import memory

KEPT, KEPT_SECONDS = "stack", 3600
# A change of the stack touches one of these. Merely asking rpm touches its other files.
SIGNS = (
    "/var/lib/dpkg/status",
    "/var/lib/rpm/Packages",
    "/var/lib/rpm/Packages.db",
    "/var/lib/rpm/rpmdb.sqlite",
    "/lib/modules/*/modules.dep",
    "/boot",
    "/boot/grub*/grub.cfg",
    "/boot/grub*/grubenv",
)


class Watched(Host):
    """Tells `note` what it is about to wait for."""

    lazy = True

    def __init__(self, root: str, note: Callable[[str], None]) -> None:
        super().__init__(root)
        self.note = note
        self._values: Dict[str, Optional[str]] = {}

    def read_bytes(self, path: str, limit: int = -1) -> Optional[bytes]:
        self.note(path)
        return super().read_bytes(path, limit)

    def value(self, path: str) -> Optional[str]:
        """Read once, and in one call, in which sysfs gives all of an attribute."""
        if path not in self._values:
            self.note(path)
            try:
                descriptor = self._open(path)
                try:
                    data = os.read(descriptor, BLOCK)
                finally:
                    os.close(descriptor)
            except OSError:
                data = b""
            self._values[path] = data.decode("utf-8", "replace").strip() or None
        return self._values[path]

    def realpath(self, path: str) -> str:
        return self.resolved_once(path)

    def run(self, argv: Sequence[str], timeout: Optional[float] = 60) -> Result:
        self.note(argv[0])
        return super().run(argv, timeout)


def live(host: Host) -> Facts:
    signs, now = _signs(host), time.monotonic()
    kept = memory.recall(KEPT)
    if kept and kept["signs"] == signs and 0 <= now - kept["taken"] < KEPT_SECONDS:
        return collect(host, kept["packages"], in_use_only=True, earlier=kept["facts"])
    packages = installed(host)
    facts = collect(host, packages, in_use_only=True)
    slow = {"stack": facts["stack"], "management": facts["management"]}
    memory.keep(KEPT, {"signs": signs, "taken": now, "packages": packages, "facts": slow})
    return facts


def forget() -> None:
    memory.keep(KEPT, None)


def _signs(host: Host) -> List[Tuple[str, object]]:
    """With this release of the command, and each loaded module's name, size and address."""
    lines = [line.split() for line in (host.read("/proc/modules") or "").splitlines()]
    paths = [path for pattern in SIGNS for path in (host.glob(pattern) if "*" in pattern else [pattern])]
    files = [(path, host.stat(path)) for path in paths]
    return [
        (__file__, [words[:2] + words[5:] for words in lines]),
        *((path, (status.st_ino, status.st_mtime_ns)) for path, status in files if status),
    ]


def copy(root: str, note: Callable[[str], None]) -> Facts:
    """A directory or an archive, as `ib_facts` takes them."""
    from .._facts import sosreport

    if Host().isdir(root):
        return sosreport.read(Watched(root, note))
    from .._facts import archive

    with archive.opened(root) as directory:
        return sosreport.read(Host(directory))
