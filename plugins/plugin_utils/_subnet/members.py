# SPDX-License-Identifier: GPL-3.0-or-later
"""Between the names of the inventory and the members of a partition, whichever manager holds it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils._subnet.partition_file import DEFAULT, KEYWORDS
from .._core.context import Cluster, Description
from .._core.values import closest
from .._hostlist import natural
from .partitions import Partition

# More members than this get a group of their own.
MOST_LISTED = 8


def unknown_names(cluster: Cluster[Any], definitions: list[Partition]) -> list[tuple[str, str, str, str]]:
    """Refusals for the members that are neither a group nor a host."""
    known = {*cluster.inventory, *cluster.hosts}.union(*cluster.inventory.values())
    wrong = [(one["name"], name) for one in definitions for name in one["names"] if name not in known]
    found = []
    for partition, name in wrong[:10]:
        guess = closest(name, cluster.inventory, 0.75)
        remedy = f"Write {guess!r}" if guess else "Correct the name. If this is a slice of the inventory, run the whole"
        found.append((f"a member of {partition} in ib_partitions", name, "no group or host has that name", remedy))
    return found


def named_hosts(definition: Partition, inventory: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """A host's own mention goes before its groups', and between groups full wins."""
    hosts: dict[str, str] = {}
    for name, membership in definition["names"].items():
        for host in inventory.get(name, ()):
            hosts[host] = "full" if hosts.get(host) == "full" else membership
    return hosts | {name: membership for name, membership in definition["names"].items() if name not in inventory}


def usable_name(name: str, key: str, taken: list[str]) -> str:
    """One that ib_partitions takes. `taken` is in lower case."""
    if key == DEFAULT:
        return "Default"
    fits = re.fullmatch(r"\w[\w.-]{0,30}", name, re.ASCII) and name.lower() not in (*taken, "default")
    return name if fits else f"partition_{key[2:]}"


def in_words(
    members: dict[str, str], name: str, observed: Mapping[str, list[str]], found: Mapping[str, Description]
) -> list[str]:
    """For adopt.yml. A host stands for its ports where they are all members alike."""
    left, named = dict(members), dict[str, str]()
    for word in ("full", "limited"):
        hosts = [host for host, guids in observed.items() if guids and all(members.get(each) == word for each in guids)]
        for host in hosts:
            for guid in observed[host]:
                left.pop(guid, None)
        group = "partition_" + re.sub(r"\W", "_", name) + "_limited" * (word == "limited")
        for host in hosts if len(hosts) > MOST_LISTED else ():
            found[host].groups.append(group)
        named |= dict.fromkeys([group] if len(hosts) > MOST_LISTED else sorted(hosts, key=natural), word)
    ordered = sorted((named | left).items(), key=lambda pair: pair[0] not in KEYWORDS)
    return [member if word == "full" else f"{member}={word}" for member, word in ordered]
