# SPDX-License-Identifier: GPL-3.0-or-later
"""Cables that moved, vanished or appeared since a snapshot."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._findings.finding import ERROR, FABRIC, INFO, WARNING, Found, Kind, count
from .. import held, model
from ..fleet import Fleet
from ..model import End, Fabric, Link
from .presence import NOT_CHECKED

_ACCEPT = "If the change is meant, run with ib_fabric_save_snapshot=true."
CABLE_VANISHED = Kind(
    "cable-vanished",
    FABRIC,
    ERROR,
    "A cable of ib_fabric_snapshot is not on the fabric.",
    "A cable of the snapshot has no link now: it is out or broken, or a device at its end is off.",
    f"Check the cable and both devices. {_ACCEPT}",
    explains=("ports-uneven", "uplinks-uneven"),
)
CABLE_MOVED = Kind(
    "cable-moved",
    FABRIC,
    WARNING,
    "A port of ib_fabric_snapshot is cabled to another port now.",
    "A cable leads elsewhere than in the snapshot, which can upset routing and Slurm's topology.",
    f"Put the cable back. {_ACCEPT}",
    explains=("rail-crossed", "uplinks-uneven"),
)
CABLE_SLOWED = Kind(
    "cable-slowed",
    FABRIC,
    WARNING,
    "A cable's rate is below that in ib_fabric_snapshot.",
    "A cable runs slower than in the snapshot.",
    f"Reseat both ends, then replace the cable. {_ACCEPT}",
    explains=("cable-slow",),
)
CABLE_NEW = Kind(
    "cable-new",
    FABRIC,
    INFO,
    "A cable is not in ib_fabric_snapshot.",
    "The snapshot does not have this cable.",
    _ACCEPT,
)

_Place = tuple[str, int]


class _Cabling:
    """Adapters go by port GUID, which both forms of ibnetdiscover's output give."""

    def __init__(self, fabric: Fabric) -> None:
        self.guids = {(node["guid"], port["number"]): guid for guid, (node, port) in model.port_guids(fabric).items()}
        self.adapters = set(self.guids.values())
        self.seen = self.adapters | {switch["guid"] for switch in fabric["switches"]}
        links = [link for link in fabric["links"] if not model.is_aggregation_node(link["b"]["description"])]
        self.links = {frozenset((self.place(link["a"]), self.place(link["b"]))): link for link in links}

    def place(self, end: End) -> _Place:
        return self.guids.get((end["guid"], end["port"])) or end["guid"], end["port"]


def check(fleet: Fleet) -> Iterator[Found]:
    if fleet.snapshot is None:
        return
    then, now = _Cabling(fleet.snapshot["fabric"]), _Cabling(fleet.fabric or model.merge([]))
    # Either end shows whether a cable is there. One with neither end in sight may be in the part that was not read.
    unread = [] if fleet.read_in_full else [ends for ends in then.links if now.seen.isdisjoint(g for g, _port in ends)]
    if unread:
        evidence = f"{len(unread):,} of its {count(len(then.links), 'cable')} could not be compared"
        yield NOT_CHECKED.found("the snapshot", f"{evidence}, such as {model.link_text(then.links[unread[0]])}")
    for ends in unread:
        del then.links[ends]
    new = {ends: link for ends, link in now.links.items() if ends not in then.links}
    at = {place: ends for ends in new for place in ends}
    explained, short = set(), held.shortfalls(*fleet.subnets)
    for ends, old in then.links.items():
        if ends in now.links:
            link = now.links[ends]
            if link["rate_gbps"] and link["rate_gbps"] < (old["rate_gbps"] or 0):
                slowed = _finding(CABLE_SLOWED, fleet, link, f"{model.rate_text(link)}, was {model.rate_text(old)}")
                yield held.explained(slowed, short)
            continue
        # The adapter's end says where a host went. The switch's end may have been taken by another host.
        moved = at.get(then.place(old["b"])) or at.get(then.place(old["a"]))
        if moved and (old["b"]["type"] == model.SWITCH or then.place(old["b"]) in moved or _is_swap(then, moved)):
            explained.add(moved)
            yield _finding(CABLE_MOVED, fleet, new[moved], f"was {model.link_text(old)}")
        else:
            gone = _finding(CABLE_VANISHED, fleet, old, "it is in the snapshot and not on the fabric")
            gone.said["was"] = old
            yield gone
    for ends, link in new.items():
        if ends not in explained:
            yield _finding(CABLE_NEW, fleet, link, f"runs at {model.rate_text(link)}")


def _is_swap(then: _Cabling, ends: frozenset[_Place]) -> bool:
    """Whether the adapter on this cable is one that the snapshot has nowhere: a replaced card."""
    return then.adapters.isdisjoint(guid for guid, _port in ends)


def _finding(kind: Kind, fleet: Fleet, link: Link, evidence: str) -> Found:
    named = [model.host_of(link[side]["description"]) for side in model.SIDES if link[side]["type"] == model.ADAPTER]
    hosts = fleet.hosts_on(link) or [fleet.short_names.get(name.lower(), name) for name in named if name]
    switches = [link[side]["guid"] for side in model.SIDES if link["b"]["type"] == model.SWITCH]
    return kind.found(model.link_text(link), evidence, hosts, ports=switches, link=model.link_key(link))
