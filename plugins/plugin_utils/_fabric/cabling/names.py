# SPDX-License-Identifier: GPL-3.0-or-later
"""Every name by which a plan may call a device of the fabric."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from .. import model, slurm
from ..model import Node
from .wiring import Wiring

# ibdiagnet calls a system that has no name S or H and its GUID, and ibnetdiscover puts a dash between them.
_GUID = re.compile(r"0x([0-9a-f]{1,16})|(?:[sh]-?)?([0-9a-f]{15,16})")


def _key(name: str) -> str:
    return " ".join(name.casefold().split())


def guid_in(name: str) -> str | None:
    found = _GUID.fullmatch(name.lower().replace(":", ""))
    return found and f"0x{found[1] or found[2]:0>16}"


class Names:
    def __init__(self, wiring: Wiring) -> None:
        self.wiring = wiring
        self._known: dict[str, dict[str, None]] = defaultdict(dict)
        for guid, node in wiring.nodes.items():
            for name in self._of(node):
                self.add(name, guid)
        for guid, name in slurm.switch_names(wiring.fabric).items():
            self._known.setdefault(_key(name), {guid: None})

    def _of(self, node: Node) -> Iterator[str]:
        guid, description = node["guid"], node["description"]
        yield guid
        if node["type"] == model.SWITCH:
            yield from filter(None, (description, model.switch_label(description)))
            return
        yield from (port["guid"] for port in node["ports"] if port["guid"])
        hosts = set(filter(None, (node.get("host"), self.wiring.host(guid))))
        described = model.host_of(description)
        # The description of an adapter that a host reported may be left over from another host.
        if "device" not in node or not described or described.lower() in map(str.lower, hosts):
            yield description
        for host in hosts:
            yield from (host, f"{host} {self.wiring.adapter(guid)}")

    def add(self, name: str, guid: str) -> None:
        self._known[_key(name)][guid] = None

    def find(self, *names: str) -> dict[str, None]:
        """The GUIDs that the first known name fits, in order."""
        for written in names:
            name = _key(written)
            if name in self._known:
                return self._known[name]
            # UFM knows `MF0;leaf1:MQM8700/U1` only as leaf1.
            if ";" in written and (label := _key(model.switch_label(written) or "")) in self._known and label:
                return self._known[label]
            host, _space, adapter = re.sub(r"[/:](?=\w[\w-]*$)", " ", name).partition(" ")
            for spelt in (guid_in(name), f"{host} {adapter}", f"{host.partition('.')[0]} {adapter}"):
                if spelt and spelt.strip() in self._known:
                    return self._known[spelt.strip()]
        return {}
