# SPDX-License-Identifier: GPL-3.0-or-later
"""Upstream opensm in charge of links that it is known to get wrong."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._findings.finding import FABRIC, INFO, Found, Kind
from ..fleet import Fleet, Subnet

SPEEDS = ("NDR", "XDR")

UPSTREAM = Kind(
    "upstream-manager-on-ndr",
    FABRIC,
    INFO,
    "The master is upstream opensm on a host of the run, and its subnet has NDR or faster links.",
    "The first suspect is the manager: under upstream opensm, NDR fabrics have passed small packets and lost large.",
    "If large packets fail, use NVIDIA's opensm, a switch's manager or UFM.",
)


def check(fleet: Fleet) -> Iterator[Found]:
    for subnet, host, version in masters(fleet):
        speeds = " and ".join(sorted({link["speed"] or "" for link in subnet.fabric["links"]}.intersection(SPEEDS)))
        yield UPSTREAM.found(subnet.name, f"upstream opensm {version} manages {speeds} links", [host])


def masters(fleet: Fleet) -> Iterator[tuple[Subnet, str, str]]:
    """Each such subnet, with its master's host and version."""
    for subnet in fleet.subnets:
        for manager in subnet.managers or ():
            port = fleet.ports.get(manager["guid"]) if manager["state"] == "master" else None
            facts = fleet.members[port.host].facts if port else None
            opensm = facts["services"].get("opensm") if facts and "services" in facts else None
            if port and opensm and opensm["upstream"] and any(x["speed"] in SPEEDS for x in subnet.fabric["links"]):
                yield subnet, port.host, opensm["version"]
