# SPDX-License-Identifier: GPL-3.0-or-later
"""Debian's ifupdown and Red Hat's network-scripts."""

import glob
from typing import List, Optional

from ..._system.commands import must, run
from ..types import Link
from .base import Driver
from .networkd import Networkd

LEASES = "/etc/systemd/network/05-ibstack-*.network"


class Scripts(Driver):
    def down(self, name: str) -> None:
        run(["ifdown", name])

    def up(self, link: Link, have: Optional[Link], in_use: bool) -> None:
        if have and (in_use or have["addresses"] or have["leases"]):
            return
        if link.get("dhcp") and have and not have["up"]:
            self.down(link["name"])  # ifup would skip a link that it believes to be up.
        must(["ifup", link["name"]])


class Ifupdown(Scripts):
    """systemd-networkd gets its DHCP leases."""

    leased = False

    def remember(self, names: List[str]) -> None:
        self.leased = bool(glob.glob(LEASES))

    def reload(self, names: List[str]) -> None:
        must(["ifquery", "--list"])
        self.leased = self.leased or bool(glob.glob(LEASES))
        if self.leased:
            Networkd().reload(names)
