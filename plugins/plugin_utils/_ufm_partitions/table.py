# SPDX-License-Identifier: GPL-3.0-or-later
"""What UFM's partitions are to be. No host remembers anything for this, so what the run cannot explain stays."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...module_utils._ufm_api import partitions as api
from ...module_utils._ufm_api.partitions import DEFAULT, Member
from .._hostlist import fold
from .._subnet.members import named_hosts
from .._subnet.partitions import EVERY_HOST, RATE_CODES, Partition

RATES = {code: float(rate) for rate, code in RATE_CODES.items()}
Refusal = tuple[str, object, str, str]


class Edit(NamedTuple):
    """None is a partition that is not there."""

    pkey: str
    name: str
    old: api.Partition | None
    new: api.Partition | None


@dataclass
class Table:
    """`ports` has those of each host of `everyone` that the run has seen, and
     `declared` gives any host's ib_port_guids.

    `on_the_fabric` gives the hosts' ports that UFM knows. It is asked only when there is a port to add.
    """

    inventory: Mapping[str, Sequence[str]]
    everyone: Sequence[str]
    ports: Mapping[str, list[str]]
    declared: Callable[[str], list[str]]
    on_the_fabric: Callable[[], set[str]]
    exclusive: bool
    edits: list[Edit] = field(default_factory=list)
    # Of each listed partition, as they are to be.
    members: dict[str, dict[str, Member]] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)
    # The members that the run has seen, and of whose ports UFM knows none.
    undiscovered: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.owners = {guid: host for host, guids in self.ports.items() for guid in guids}

    def compare(self, definitions: list[Partition], present: Mapping[str, api.Partition]) -> None:
        listed = {one["pkey"]: one for one in definitions if one["given"]}
        for key, definition in listed.items():
            old = present.get(key)
            if self._is_sayable(definition, old) and key != DEFAULT:
                new = self._wanted(definition, old)
                self.members[key] = new["members"]
                if not new["members"] and (old is None or old["members"]):
                    self._leave_empty(definition, old)
                elif not api.holds(old, new):
                    self.edits.append(Edit(key, definition["name"], old, new))
        for key, old in present.items() if self.exclusive else ():
            if key not in listed and key != DEFAULT:
                self.edits.append(Edit(key, old["name"] or key, old, None))

    def _leave_empty(self, one: Partition, old: api.Partition | None) -> None:
        if old and not named_hosts(one, self.inventory):
            reason = "they hold no host, and UFM keeps no empty partition"
            remedy = "Delete it with the module ufm_partition and state: absent, and take it out here"
            self.refusals.append((f"the members of {one['name']} in ib_partitions", [*one["names"]], reason, remedy))
        else:
            self.notices.append(f"Partition {one['name']} is left as it is: no member has a port in UFM yet.")

    def _is_sayable(self, one: Partition, old: api.Partition | None) -> bool:
        label, before = f"partition {one['name']} in ib_partitions", len(self.refusals)
        if one["pkey"] == DEFAULT:
            narrowed = one["names"] or one["guids"] or one["keywords"] != {"ALL": "full"}
            if narrowed or (old and not api.holds(old, _options(one, old))):
                reason = "UFM's API does not change the default partition"
                self.refusals.append((label, one["given"], reason, "Set it in UFM's gv.cfg, and take it out here"))
        elif others := sorted(set(one["keywords"]) - set(EVERY_HOST)):
            self.refusals.append((f"a member of {label}", others[0], "UFM takes only ports of hosts", "Take it out"))
        elif one["mtu"] not in api.MTUS:
            self.refusals.append((f"the mtu of {label}", one["mtu"], "UFM has no such MTU", "Write 2048 or 4096"))
        elif one["doubt"] and not old:
            self.refusals.append(one["doubt"])
        return len(self.refusals) == before

    def _wanted(self, one: Partition, old: api.Partition | None) -> api.Partition:
        had = old["members"] if old else {}
        hosts, words = named_hosts(one, self.inventory), dict[str, str]()
        if everyone := [one["keywords"][word] for word in EVERY_HOST if word in one["keywords"]]:
            words = dict.fromkeys([*had, *self.on_the_fabric()], everyone[-1])
            # A port of no known host may be that of one with a membership of its own.
            if any(not self.ports.get(host) for host in hosts) or self.inventory.keys() & one["names"]:
                words |= {guid: member["membership"] for guid, member in had.items() if guid not in self.owners}
        unknown, elsewhere = [], set()
        for host, word in hosts.items():
            seen = self.ports.get(host, [])
            # UFM may refuse a whole request for one port that it has never seen, such as a spare.
            usable = [guid for guid in seen if guid in had or guid in self.on_the_fabric()]
            guids = [*usable, *self.declared(host)]
            words |= dict.fromkeys(guids, word)
            unknown += [] if guids else [host]
            self.undiscovered |= {host} if seen and not guids else set()
            elsewhere |= {host} if usable and len(usable) < len(seen) else set()
        words |= one["guids"]
        members: dict[str, Member] = {
            guid: {"membership": word, "index0": guid in had and had[guid]["index0"]} for guid, word in words.items()
        }
        # A GUID of no known host may be that of one outside the run, or of a group's host in another slice.
        unseen = any(not self.ports.get(host) for host in (*hosts, *self.everyone))
        if unseen or (self.inventory.keys() & one["names"] and not self.exclusive):
            kept = {guid: member for guid, member in had.items() if guid not in members and guid not in self.owners}
            members |= kept
            if kept and not unseen:
                self.notices.append(
                    f"{len(kept)} GUIDs of no host in this inventory stay in partition {one['name']}, such as "
                    f"{min(kept)}. List them, or drop them with the module ufm_partition."
                )
        if waiting := [host for host in unknown if host in self.ports or not had]:
            self.notices.append(
                f"{fold(waiting)}: no port is known to UFM yet, so partition {one['name']} cannot list it. "
                "Run again when it is up, or set its ib_port_guids."
            )
        if had and all(each["index0"] for each in had.values()) and members.keys() - had.keys():
            self.notices.append(f"The new members of partition {one['name']} do not get index0, which the others have.")
        if elsewhere:
            self.notices.append(f"{fold(elsewhere)}: ports that UFM does not know are not in partition {one['name']}.")
        return {**_options(one, old or api.new(one["pkey"], one["name"])), "members": members}


def _options(one: Partition, base: api.Partition) -> api.Partition:
    """What the inventory does not give stays, but members that get interfaces need the broadcast group."""
    stated = "ipoib" in one["given"] or (one["interfaces"] and one["pkey"] != DEFAULT)
    return {
        **base,
        "ipoib": one["ipoib"] if stated else base["ipoib"],
        "mtu": one["mtu"] if "mtu" in one["given"] else base["mtu"],
        "rate_gbps": base["rate_gbps"] if one["rate"] is None else RATES[one["rate"]],
        "sl": base["sl"] if one["sl"] is None else one["sl"],
    }
