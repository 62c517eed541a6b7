# SPDX-License-Identifier: GPL-3.0-or-later
"""Turn the members of partitions into port GUIDs, and those into partitions.conf. Linear in the hosts."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypedDict

from ...module_utils._opensm.conf import OWN_PART
from ...module_utils._opensm.installation import MARK
from ...module_utils._subnet import partition_file
from ...module_utils._subnet.partition_file import DEFAULT, GROUP_FLAGS, KEYWORDS
from .._core.render import render
from .._hostlist import fold, natural
from .._subnet.members import named_hosts
from .._subnet.partitions import EVERY_HOST, MTU_CODES, Partition
from .kept_partitions import KEPT_PART, Kept
from .options import is_same
from .roster import Roster
from .types import Refusal

if TYPE_CHECKING:
    from ...module_utils._opensm.types import (
        Members,
    )


class Entry(TypedDict):
    membership: str
    note: str | None


class Rule(Partition):
    ports: dict[str, Entry]
    flags: dict[str, str]  # Inherited ones.
    multicast: list[str]


def rules_in(text: str | None) -> dict[str, partition_file.Rule]:
    """What opensm makes of a file. With none, or a bad one, every port is a full member of the default partition."""
    try:
        return partition_file.parse(text or "")
    except partition_file.BadFile:
        return partition_file.OPEN


def needs_restart(old: str | None, new: str) -> list[str]:
    """The keys whose broadcast group changes."""
    before, after = rules_in(old), rules_in(new)
    return [
        key
        for key in after
        if key in before
        and "ipoib" in before[key]["flags"]
        and any(
            not is_same(before[key]["flags"].get(flag, default), after[key]["flags"].get(flag, default))
            for flag, default in GROUP_FLAGS.items()
        )
    ]


class Table:
    """`in_force` has, by key, the members that the managers hand out now. It is empty for a new fabric."""

    def __init__(self, roster: Roster, kept: Kept, in_force: dict[str, dict[str, str]]) -> None:
        self.roster, self.kept, self.in_force, definitions = roster, kept, in_force, kept.definitions
        self.hosts: dict[str, list[str]] = {}
        self.memory: dict[str, Members] = {}
        self.notices: list[str] = []
        self.refusals: list[Refusal] = []
        self._elsewhere: set[str] = set()
        self._attributed = {
            guid for table in (roster.observed, roster.remembered) for g in table.values() for guid in g
        }
        keys = {one["pkey"] for one in definitions}
        self._removed = [rule for key, rule in roster.memory["partitions"].items() if key not in keys]
        self.rules = [self._rule(one) for one in definitions]
        self._judged = [key for key in in_force if key != DEFAULT and all(key != rule.key for rule in kept.rules)]
        if self._elsewhere:
            self.notices.append(
                f"{fold(self._elsewhere)}: not in this inventory, and still in the partitions. "
                "If gone for good, list in opensm_forget_hosts."
            )

    def _named_hosts(self, definition: Partition, before: Members) -> dict[str, str]:
        inventory = self.roster.cluster.inventory
        hosts = named_hosts(definition, inventory)
        groups = {name for name in definition["names"] if name in inventory}
        return {**hosts, **self._absent_hosts(definition, groups, before)} if groups else hosts

    def _absent_hosts(self, definition: Partition, groups: set[str], before: Members) -> dict[str, str]:
        """A host of another slice stays while its groups do. Whether it is in other groups, this run cannot tell."""
        # A new key may be a removed partition's successor.
        earlier = [before] if definition["pkey"] in self.roster.memory["partitions"] else self._removed
        absent = {h: was for rule in earlier for h, was in rule["hosts"].items() if self.roster.is_elsewhere(h)}
        if absent and not (before["groups"] and set(before["groups"]) <= groups):
            reason = "the partition's groups or its key change, and these hosts are not in this inventory"
            remedy = "Run the whole inventory, not a slice. If they are gone for good, list them in opensm_forget_hosts"
            subject, names = f"a member of {definition['name']} in ib_partitions", fold(absent)
            for host in self.roster.cluster.playing:
                self.roster.cluster.refuse(host, subject, names, reason, remedy)
        self._elsewhere.update(absent)
        return absent

    def _rule(self, definition: Partition) -> Rule:
        key = definition["pkey"]
        before = self.roster.memory["partitions"].get(key) or {"groups": [], "hosts": {}, "waiting": [], "carried": {}}
        leftover = self.kept.leftover(definition)
        if leftover and leftover["members"]:
            members = leftover["members"].items()
            definition = definition.copy()
            definition["keywords"] = {name: word for name, word in members if name in KEYWORDS}
            definition["guids"] = {name: word for name, word in members if name not in KEYWORDS}
        hosts = self._named_hosts(definition, before)
        ports: dict[str, Entry] = {}
        waiting = []
        for host in sorted(hosts, key=natural):
            if host not in self.hosts:
                self.hosts[host] = self.roster.guids(host)
            waiting += [] if self.hosts[host] else [host]
            ports.update({guid: {"membership": hosts[host], "note": _note(host)} for guid in self.hosts[host]})
        for guid, membership in sorted(definition["guids"].items()):
            ports[guid] = {"membership": membership, "note": ports[guid]["note"] if guid in ports else None}
        carried = self._carry(definition, waiting, before, ports) if waiting else {}
        ports.update({guid: {"membership": membership, "note": "kept"} for guid, membership in carried.items()})
        self.memory[key] = {
            "groups": sorted(name for name in definition["names"] if name in self.roster.cluster.inventory),
            "hosts": hosts,
            "waiting": waiting,
            "carried": carried,
        }
        if leftover:
            self.memory[key]["leftover"] = leftover
        keywords = dict(definition["keywords"])
        if key == DEFAULT and keywords != {"ALL": "full"}:
            # A limited member can reach only full ones, and every port must reach the manager.
            keywords["SELF"] = "full"
        return {
            **definition,
            "ports": ports,
            "flags": leftover["flags"] if leftover else {},
            "multicast": leftover["multicast"] if leftover else [],
            "keywords": {word: keywords[word] for word in KEYWORDS if word in keywords},
        }

    def _carry(
        self, definition: Partition, waiting: list[str], before: Members, ports: dict[str, Entry]
    ) -> dict[str, str]:
        """While the ports of some members are unknown, any GUID in the file that nobody claims may be theirs."""
        name, old = definition["name"], self.in_force.get(definition["pkey"], {})
        narrows = set(EVERY_HOST) & set(old) and not set(EVERY_HOST) & set(definition["keywords"])
        # Under --check, a host that answers but has no port has merely not got its driver yet.
        if narrows and not (self.roster.cluster.check_mode and set(waiting) <= set(self.roster.observed)):
            reason = f"the ports of these hosts are not known, so they would drop out of {name}"
            remedy = "Run once with them reachable and in --limit, or give each its ib_port_guids"
            self.refusals.append((f"a member of {name} in ib_partitions", fold(waiting), reason, remedy))
        source = before["carried"] if set(waiting) <= set(before["waiting"]) else old
        carried = {
            guid: membership
            for guid, membership in sorted(source.items())
            if guid.startswith("0x") and guid not in ports and guid not in self._attributed
        }
        self.notices.append(
            f"{fold(waiting)}: no port is known yet, so partition {name} cannot list it. Run again when it is up, "
            "or set its ib_port_guids."
            + (f" Until then, {len(carried)} GUIDs of no known host stay in {name}." if carried else "")
        )
        return carried

    def text(self) -> str:
        rules = [
            {"header": _header(rule), "members": _member_lines(rule), "multicast": rule["multicast"]}
            for rule in self.rules
        ]
        headings = {"mark": MARK, "kept_part": KEPT_PART, "own_part": OWN_PART}
        return render("opensm", "partitions.conf.j2", kept=self.kept.rules, rules=rules, **headings)

    def expected(self, guid: str, manager: bool) -> dict[str, str]:
        """A port's key table, as far as the partitions decide it."""
        table = {key: "absent" for key in self._judged if key.startswith("0x")}
        for rule in self.rules:
            everyone = [rule["keywords"][word] for word in EVERY_HOST if word in rule["keywords"]]
            fallback = everyone[-1] if everyone else "limited" if rule["pkey"] == DEFAULT else "absent"
            found = rule["ports"][guid]["membership"] if guid in rule["ports"] else fallback
            # SELF is whichever manager is master.
            if found == "both" or (manager and "SELF" in rule["keywords"]):
                table.pop(rule["pkey"], None)
            else:
                table[rule["pkey"]] = found
        return table


def _note(host: str) -> str:
    return "".join(sign if sign.isascii() and sign.isprintable() else "?" for sign in host[:100])


def _header(rule: Rule) -> str:
    flags = {"ipoib": "", "mtu": str(MTU_CODES[rule["mtu"]])} if rule["ipoib"] else {}
    flags |= {flag: str(rule[flag]) for flag in ("rate", "sl") if rule[flag] is not None} | rule["flags"]
    words = [f"{flag}={value}" if value else flag for flag, value in flags.items() if (flag, value) != ("ipoib", "no")]
    return ",".join([f"{rule['name']}={rule['pkey']}", *words])


def _member_lines(rule: Rule) -> list[dict[str, object]]:
    """From wide to narrow, since the last mention of a port decides. The master's own port comes last of all."""
    words: list[dict[str, object]] = [
        {"member": word, "membership": membership, "note": None} for word, membership in rule["keywords"].items()
    ]
    ports = [{"member": guid, **port} for guid, port in rule["ports"].items()]
    return sorted(words + ports, key=lambda line: line["member"] == "SELF")
