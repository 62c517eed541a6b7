# SPDX-License-Identifier: GPL-3.0-or-later
"""What each port's manager keeps from before the role: from its old launch at a takeover, and later from the record."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, cast

from .._core.published import Pairs
from . import files, inherited
from .types import Context

if TYPE_CHECKING:
    from ...module_utils._opensm.launch import Launch
    from ...module_utils._opensm.types import State


class Heritage:
    """`launches` are by port, and `main` has the options of the first."""

    def __init__(self, context: Context) -> None:
        self.context, self.probe = context, context.probe
        self.state = self.probe["state"] or cast("State", {})
        self.main = files.main_view(self.probe, context.system)
        self.launches = inherited.by_port(self.probe, context.system, context.facts, files.launches(self.probe))
        self.apart: list[str] = []
        self.caches: dict[str, str] = {}
        self.port_priorities: dict[str, int] = {}

    def record(self, memory: State) -> None:
        """Only what there is, so that the record of a host with none stays as it was."""
        if self.apart:
            memory["apart"] = self.apart
        if self.caches:
            memory["caches"] = self.caches
        if self.port_priorities:
            memory["port_priorities"] = self.port_priorities

    def _launch(self, guid: str) -> Launch | None:
        return self.launches.get(guid) or next(iter(files.launches(self.probe)), None)

    def kept(self, guid: str, path: str, first: bool) -> tuple[Pairs, str]:
        """A port's options from before the role, and the file that has their keys. Most ports follow the first."""
        launch, system = self._launch(guid), self.context.system
        if launch:
            inherited.refuse_loss(self.context, launch)
        view, source = files.view(self.probe, system, launch), files.config_path(self.probe, system, launch)
        if first:
            self.main = view
        elif not launch and guid in self.state.get("apart", ()) and path in self.probe["files"]:
            view, source = self.probe["files"][path], path
            self.apart.append(guid)
        elif (view["kept"], view["digests"]) != (self.main["kept"], self.main["digests"]):
            self.apart.append(guid)
        return view["kept"], source

    def priority(self, guid: str) -> str:
        """Ports that were taken over with different priorities keep them, until the host gets another."""
        number, launch = self.context.share["priority"], self.launches.get(guid)
        if launch:
            number = inherited.port_priority(self.context, launch)
        elif (
            self.context.settings["opensm"]["priority"] is None
            and self.state.get("priorities", {}).get(self.context.host) == number
        ):
            number = self.state.get("port_priorities", {}).get(guid, number)
        if number != self.context.share["priority"]:
            self.port_priorities[guid] = number
        return str(number)

    def cache(self, guid: str, first: bool) -> str:
        """A manager keeps the LIDs that it, or the package's own service, handed out."""
        launch = self._launch(guid) if first or guid in self.launches else None
        cache = launch["cache"] if launch else self.state.get("caches", {}).get(guid)
        if cache and cache not in self.caches.values() and re.fullmatch(r"/[\w./@+-]+", cache):
            self.caches[guid] = cache
        return self.caches.get(guid) or ("/var/cache/opensm" if first else f"/var/cache/opensm-{guid}")
