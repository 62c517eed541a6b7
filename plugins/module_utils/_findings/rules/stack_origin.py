# SPDX-License-Identifier: GPL-3.0-or-later
"""A host holds exactly one driver stack, on disk and in memory."""

from typing import Iterator, List

from ..._facts.types import (
    InstalledStack,
)
from ..._kmod.names import INBOX, MELLANOX, ORIGIN_OF_KIND, TITLES
from ..finding import Found, Kind
from ..node import Node

TWO = Kind(
    "two-stacks",
    "stack",
    "error",
    when="The kernel packages of two vendor stacks are installed.",
    cause="One stack was installed over another. Their modules have the same names and do not fit together.",
    fix="Name the one to keep in `ofed_stack`, set `ofed_allow_switch: true` and run site.yml.",
    explains=("stack-mixed-packages", "stack-not-reloaded", "module-for-another-core", "driver-not-bound"),
)
MIXED = Kind(
    "stack-mixed-packages",
    "stack",
    "warning",
    when="The RDMA libraries come partly from NVIDIA and partly from elsewhere.",
    cause="An update or a half-finished install replaced some packages of the stack and left the others.",
    fix="Name the wanted stack in `ofed_stack` and run site.yml. Keep the other stack's repository disabled.",
)
STALE = Kind(
    "stack-not-reloaded",
    "stack",
    "warning",
    when="A loaded RDMA module differs from its file on disk.",
    cause="The stack changed after it was loaded, or the initramfs holds the old one. Modules loaded from now on "
    "may fail with `Unknown symbol in module`.",
    fix="Refresh the initramfs (`dracut -f` or `update-initramfs -u`) and reboot, or run site.yml with `ib_reboot`.",
)
SHOWN = 4


def check(node: Node) -> Iterator[Found]:
    stack = node.facts.get("stack")
    if not stack:
        return
    installed = stack["installed"]
    if len(installed["kinds"]) > 1:
        yield TWO.found("driver stack", " and ".join(TITLES[kind] for kind in installed["kinds"]) + " are installed")
    strangers = _strangers(installed)
    if strangers:
        yield MIXED.found(
            "driver stack", f"{TITLES[installed['kind'] or INBOX]} is installed, but so are {_some(strangers)}"
        )
    stale = stack["loaded"]["stale"]
    if stale:
        names = _some([each["name"] for each in stale])
        yield STALE.found("driver stack", f"{names} differ from the disk; {stale[0]['name']}: {stale[0]['reason']}")


def _strangers(installed: InstalledStack) -> List[str]:
    packages = installed["packages"] or {}
    own = ORIGIN_OF_KIND.get(installed["kind"] or "")
    origins = {package["origin"] for package in packages.values()}
    # NVIDIA's libraries on the inbox driver are a supported set (--user-space-only), as long as all are NVIDIA's.
    if own == INBOX and INBOX not in origins:
        return []
    # So is NVIDIA's driver below the distribution's libraries (--kernel-only).
    if own == MELLANOX and not any(each["library"] and each["origin"] == MELLANOX for each in packages.values()):
        return []
    return [
        f"{name} {package['version']}"
        for name, package in sorted(packages.items())
        if package["origin"] in (INBOX, MELLANOX) and package["origin"] != own
    ]


def _some(names: List[str]) -> str:
    return ", ".join(names[:SHOWN]) + (f" and {len(names) - SHOWN} more" if len(names) > SHOWN else "")
