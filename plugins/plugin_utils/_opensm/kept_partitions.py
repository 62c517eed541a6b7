# SPDX-License-Identifier: GPL-3.0-or-later
"""What the managers' partitions.conf has from somebody else, and ib_partitions does not speak of."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import TYPE_CHECKING

from ...module_utils._opensm.conf import OWN_PART
from ...module_utils._opensm.installation import MARK
from ...module_utils._subnet import partition_file
from ...module_utils._subnet.partition_file import DEFAULT, Source
from .._hostlist import fold
from .._subnet.partitions import Partition
from . import files
from .roster import Roster

if TYPE_CHECKING:
    from ...module_utils._opensm.types import Leftover

KEPT_PART = "# Kept from the earlier file. These rules may be edited or deleted."
# The keys of ib_partitions that replace something of an inherited rule, and the flag of each.
STATED = {"mtu": "mtu", "ipoib": "ipoib", "rate_gbps": "rate", "sl": "sl", "members": ""}
_HEADINGS = re.compile(rf"(?m)^({'|'.join(map(re.escape, (MARK, KEPT_PART, OWN_PART)))}).*\n?")
_OPEN = "Default=0x7fff, ipoib : ALL=full;"  # What opensm does with no file.
_CONSENT = "set ib_partitions_exclusive: true to drop it"


def inherited(text: str, recorded: set[str] | None) -> tuple[list[Source], set[str]]:
    """The rules of others, and the keys of the role's. A rule that was added by hand is in no record of the role's."""
    if not text.startswith(MARK):
        theirs, ours = text, ""
    else:
        theirs, _heading, ours = text.partition(OWN_PART) if KEPT_PART in text else ("", "", text)
    rules = partition_file.sources(_HEADINGS.sub("", ours))
    written = {rule.key for rule in rules if rule.key and (recorded is None or rule.key in recorded)}
    added = [rule for rule in rules if rule.key not in written]
    return partition_file.sources(_HEADINGS.sub("", theirs)) + added, written


def has_rules(text: str) -> bool:
    return bool(re.search(r"(?m)^[ \t]*[^#\s]", text))


class Kept:
    """`rules` stay as they are written. `definitions` lose the default partition if that is not the role's to write."""

    def __init__(self, roster: Roster, managers: list[str], definitions: list[Partition], exclusive: bool) -> None:
        self.roster, self.exclusive = roster, exclusive
        self._theirs: dict[str, list[Source]] = {}
        self._written: set[str] = set()
        self._named = {one["pkey"] for one in definitions if one["given"]}
        found = {} if exclusive else self._files(managers)
        self._merge(found)
        self.rules = [rule for key, rules in self._theirs.items() if key not in self._named for rule in rules]
        # A file with no rule for the default partition makes every port a limited member of it.
        theirs = bool(found) and DEFAULT not in self._written and DEFAULT not in self._named
        self.definitions = [one for one in definitions if one["pkey"] != DEFAULT or not theirs]

    def _files(self, managers: list[str]) -> dict[str, str]:
        """What a package left on a new manager does not count beside a file that is in force."""
        probes = {host: probe for host, probe in self.roster.probes.items() if host in managers or probe["state"]}
        texts = {host: files.partitions_in_use(probe, self.roster.system(host)) or "" for host, probe in probes.items()}
        for host, probe in probes.items():
            paths = files.partition_paths(probe, self.roster.system(host))
            if len(paths) > 1:
                reason = f"the managers of this host read different files ({', '.join(paths)}), and would get one"
                self._refuse([host], reason, "Leave ib_partitions unset, or set ib_partitions_exclusive: true")
        if not any(map(has_rules, texts.values())):
            return {}
        in_force = {
            host: text if has_rules(text) else _OPEN for host, text in texts.items() if probes[host]["processes"]
        }
        texts = {host: text for host, text in texts.items() if has_rules(text)}
        return {host: text for host, text in texts.items() if probes[host]["state"]} | in_force or texts

    def _merge(self, texts: dict[str, str]) -> None:
        versions: dict[str, dict[str, list[Source]]] = defaultdict(dict)
        for host, text in texts.items():
            state = self.roster.states.get(host)
            try:
                partition_file.parse(text)
            except partition_file.BadFile as error:
                reason = f"opensm rejects the partitions.conf of {host} ({error}), so its rules cannot be kept"
                self._refuse([host], reason, f"Correct that file, or {_CONSENT}")
                continue
            rules, written = inherited(text, set(state["partitions"]) if state else None)
            self._written |= written
            for rule in rules:
                if rule.key:
                    versions[rule.key].setdefault(host, []).append(rule)
                else:
                    reason = f"partition {rule.name} in partitions.conf has no key, and opensm might give it another"
                    self._refuse([host], reason, f"Write the key that it has into that file, or {_CONSENT}")
        for key, by_host in versions.items():
            first = next(iter(by_host.values()))
            # A file that the role wrote gets what another has.
            lacking = [host for host, text in texts.items() if host not in by_host and not text.startswith(MARK)]
            if key not in self._named and (
                lacking or any(_effect(each) != _effect(first) for each in by_host.values())
            ):
                reason = (
                    f"{fold([*by_host, *lacking])} differ in partition {first[0].name} ({key}), which it does not list"
                )
                self._refuse(list(by_host), reason, f"List it, make it the same in each partitions.conf, or {_CONSENT}")
            self._theirs[key] = first

    def _refuse(self, hosts: list[str], reason: str, remedy: str) -> None:
        for host in hosts:
            self.roster.cluster.refuse(host, "ib_partitions", sorted(self._named), reason, remedy)

    def leftover(self, definition: Partition) -> Leftover | None:
        """Of a partition that the inventory lists. Once it has given a flag, the flag is the inventory's."""
        key, remembered = definition["pkey"], self.roster.memory["partitions"].get(definition["pkey"])
        found = None if self.exclusive or not remembered else remembered.get("leftover")
        if key in self._theirs:
            found = _meaning(self._theirs[key])
            # A rule without the flag has no broadcast group.
            found["flags"].setdefault("ipoib", "no")
        if not found:
            return None
        stated = {STATED[name] for name in definition["given"] if name in STATED}
        if any(name in definition["given"] for name in ("network", "parent", "mode", "mtu")):
            stated.add("ipoib")
        left: Leftover = {
            "flags": {flag: value for flag, value in found["flags"].items() if flag not in stated},
            "members": {} if {"members", "membership"} & {*definition["given"]} else found["members"],
            "multicast": found["multicast"],
        }
        if left["flags"].get("ipoib") == "no" and definition["interfaces"] and key != DEFAULT:
            del left["flags"]["ipoib"]  # Its members are about to get interfaces.
        left["flags"] = {flag: value for flag, value in left["flags"].items() if (flag, value) != ("ipoib", "")}
        return left if any(left.values()) else None


def _meaning(rules: list[Source]) -> Leftover:
    found: Leftover = {"flags": {}, "members": {}, "multicast": [line for rule in rules for line in rule.multicast]}
    for rule in (one for each in rules for one in partition_file.parse(each.text).values()):
        found["flags"].update(rule["flags"])
        found["members"].update(rule["members"])
    return found


def _effect(rules: list[Source]) -> Leftover:
    found = _meaning(rules)
    return {**found, "flags": partition_file.GROUP_FLAGS | found["flags"]}
