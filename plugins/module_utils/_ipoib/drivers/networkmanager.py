# SPDX-License-Identifier: GPL-3.0-or-later
"""NetworkManager, whichever files it reads its profiles from."""

import time
from typing import Dict, List, Optional

from ..._system.commands import must, run
from ..._system.errors import Failure
from .. import live
from ..types import Link
from .base import Driver

STILL_ACTIVATING = 3


def _active(field: str) -> Dict[str, str]:
    listing = run(
        ["nmcli", "--terse", "--escape", "no", "--fields", "DEVICE," + field, "connection", "show", "--active"]
    )
    return dict(line.split(":", 1) for line in listing.out.splitlines() if ":" in line)


class NetworkManager(Driver):
    daemon = True
    makes_children = True
    prefix = "ibstack-"

    def __init__(self) -> None:
        self.before: Dict[str, str] = {}

    def remember(self, names: List[str]) -> None:
        self.before = _active("UUID")

    def reload(self, names: List[str]) -> None:
        must(["systemctl", "reload", "NetworkManager.service"])
        must(["nmcli", "connection", "reload"])

    def down(self, name: str) -> None:
        run(["nmcli", "--wait", "20", "device", "disconnect", name])

    def up(self, link: Link, have: Optional[Link], in_use: bool) -> None:
        name = link["name"]
        active = _active("NAME").get(name) == self.prefix + name
        if active and link.get("kept", {}).get("profile") is not None and not live.differences(link, have):
            # The profile that was taken over is still active. What it cannot take up now waits for its next start.
            run(["nmcli", "device", "reapply", name])
        else:
            self._activate(name, ["id", self.prefix + name], active, have, in_use)

    def restore(self, link: Link, have: Optional[Link], in_use: bool) -> None:
        name = link["name"]
        # The profile that it makes up for a link set up by hand is gone by now, and is not missed.
        if name in self.before and not run(["nmcli", "connection", "show", "uuid", self.before[name]]).rc:
            self._activate(
                name, ["uuid", self.before[name]], _active("UUID").get(name) == self.before[name], have, in_use
            )

    def _activate(self, name: str, profile: List[str], active: bool, have: Optional[Link], in_use: bool) -> None:
        if active and have and have["up"] and not run(["nmcli", "device", "reapply", name]).rc:
            return
        if in_use:
            raise Failure(
                f"{name}: NetworkManager cannot make this change without a restart of the interface, which is in use. "
                "Drain the host, or set ipoib_allow_restart: true."
            )
        if have:
            run(["nmcli", "device", "set", name, "managed", "yes"])
        # A link that was just renamed, made or handed over takes a moment to become available.
        for pause in (1, 2, 4, 0):
            result = run(["nmcli", "--wait", "5", "connection", "up", *profile])
            if result.rc in (0, STILL_ACTIVATING):
                return
            time.sleep(pause)
        raise Failure(f"{name}: NetworkManager did not activate its profile: {result.err.strip()}")
