# SPDX-License-Identifier: GPL-3.0-or-later
"""Netplan, in front of either renderer.

`netplan apply` restarts every interface, and `netplan generate` rewrites every file, which makes networkd
reconfigure them all. So generate into a scratch root, and carry over only the files of our links.
"""

import contextlib
import os
import shutil
import tempfile
from typing import Iterator, List

from ..._system.commands import must, run
from ..._system.host import Host
from ..definitions import netplan_files
from .networkd import Networkd
from .networkmanager import NetworkManager

# From 1.0.1 netplan reloads systemd even for another root, and so has its generator rewrite the real files.
OFFLINE = {"SYSTEMD_OFFLINE": "1"}
GENERATED = (
    "/run/systemd/network/10-netplan-{0}.network",
    "/run/systemd/network/10-netplan-{0}.netdev",
    "/run/systemd/network/10-netplan-{0}.link",
    "/run/NetworkManager/system-connections/netplan-{0}.nmconnection",
)


@contextlib.contextmanager
def scratch_root() -> Iterator[str]:
    """With a copy of netplan's files."""
    with tempfile.TemporaryDirectory(dir="/run") as root:
        for path in filter(os.path.isfile, netplan_files(Host())):
            os.makedirs(os.path.dirname(root + path), exist_ok=True)
            shutil.copy(path, root + path)
        yield root


def generate(names: List[str]) -> None:
    with scratch_root() as root:
        must(["netplan", "generate", "--root-dir", root], env=OFFLINE)
        for path in (pattern.format(name) for name in names for pattern in GENERATED):
            if not os.path.exists(root + path):
                if os.path.exists(path):
                    os.unlink(path)
            elif run(["cmp", "-s", root + path, path]).rc:
                os.makedirs(os.path.dirname(path), mode=0o755, exist_ok=True)
                os.replace(root + path, path)


class NetplanNetworkd(Networkd):
    def reload(self, names: List[str]) -> None:
        generate(names)
        super().reload(names)


class NetplanNetworkManager(NetworkManager):
    prefix = "netplan-"

    def reload(self, names: List[str]) -> None:
        generate(names)
        super().reload(names)
