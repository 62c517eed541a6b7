# SPDX-License-Identifier: GPL-3.0-or-later
"""systemd-networkd."""

import time
from typing import List, Optional

from ..._system.commands import run
from ..._system.host import Host
from ..._system.units import is_active, systemctl
from .. import live
from ..kernel import complete, set_link
from ..types import Link
from . import networkd_reload
from .base import Driver

RELOAD_TAKES = 5


class Networkd(Driver):
    daemon = True
    settled = 0.0

    def reload(self, names: List[str]) -> None:
        if not is_active("systemd-networkd.service"):
            systemctl("start", "systemd-networkd.service")
        networkd_reload.reload(names)
        self.settled = time.monotonic() + RELOAD_TAKES

    def up(self, link: Link, have: Optional[Link], in_use: bool) -> None:
        """The reload reaches the links whose files changed. One that drifted from its file needs more."""
        name = link["name"]
        while have and live.differences(link, have) and time.monotonic() < self.settled:
            time.sleep(0.3)
            have = live.read(Host()).get(name)
        if not have or not live.differences(link, have):
            return
        if in_use:
            complete(link, have)  # To reconfigure a link, networkd first drops its addresses.
            return
        if not link["master"]:
            set_link(name, "up")
        # It refuses a link that udev has yet to announce, and then configures that link unasked.
        run(["networkctl", "reconfigure", name])
