# SPDX-License-Identifier: GPL-3.0-or-later
"""Find the definitions that others wrote for our interfaces, and read them."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ...module_utils._facts import attributes
from .backends import ifcfg as ifcfg_backend
from .backends import netplan as netplan_backend
from .readers import ifupdown, keyfile, netplan, networkd, sysconfig
from .readers.found import Found, Setting
from .readers.yaml_text import below
from .types import Context

_READERS = {
    "ifcfg": sysconfig.redhat,
    "wicked": sysconfig.suse,
    "networkmanager": keyfile.read,
    "networkd": networkd.read,
}


@dataclass
class Claim:
    """Somebody else's definition under `name`, and the `owner` among our interfaces that it is for."""

    owner: str
    backend: str
    files: list[str]
    name: str
    found: Found
    guid: str | None = None
    renames: bool = False
    pattern: bool = False  # It serves other interfaces too, and stays.
    idle: bool = False  # Another one is in force instead.
    kind: str = ""  # netplan's section.
    obstacles: list[str] = field(default_factory=list)  # Why it can be neither cut out nor overruled.


class _Search:
    def __init__(self, context: Context, current: dict[str, str]) -> None:
        self.context, self.current = context, current
        self.owners = {name: name for name in current} | {old: new for new, old in current.items()}
        self.guids = {
            guid: self.owners[each["name"]]
            for each in context.facts["interfaces"]
            if each["name"] in self.owners and not each["parent"] and each["bond_members"] is None
            if (guid := attributes.guid(each["hardware_address"]))
        }

    def found(self, owner: str, managed: bool) -> Found:
        probe, items = self.context.probe, self.context.settings["ipoib"]["interfaces"]
        bond = any(item["name"] == owner and item["members"] for item in items)
        name = self.current[owner]
        return Found(
            Setting(name, self.owners, probe["tables"], probe["live"].get(name), managed, bond, probe["gateway_device"])
        )

    def own_files(self) -> Iterator[Claim]:
        for each in self.context.probe["theirs"]:
            backend, owner = each["backend"], self.owners.get(each["name"] or "") or self.guids.get(each["guid"] or "")
            if owner:
                managed = backend == "networkmanager" or (backend == "ifcfg" and ifcfg_backend.is_managed(self.context))
                found = self.found(owner, managed)
                _READERS[backend](found, each["texts"])
                paths = [path for path, _text in each["texts"]]
                claim = Claim(
                    owner, backend, paths, each["name"] or owner, found, each["guid"], pattern=each["pattern"]
                )
                if (
                    backend == "networkd"
                    and claim.pattern
                    and each["file"].rpartition("/")[2] < f"05-ibstack-{owner}.network"
                ):
                    claim.obstacles.append("its name sorts before 05-ibstack, and networkd uses only the first match")
                yield claim

    def from_ifupdown(self) -> Iterator[Claim]:
        shared = self.context.probe["shared"]
        stanzas = ifupdown.stanzas({path: text for path, text in shared.items() if not netplan.is_file(path)})
        for name, owner in self.owners.items():
            if paths := list(dict.fromkeys(each.file for each in stanzas if each.name == name)):
                claim = Claim(owner, "ifupdown", paths, name, self.found(owner, False))
                ifupdown.read(claim.found, stanzas, name)
                claim.obstacles = [f"{line} needs it" for line in ifupdown.dependents(stanzas, name, self.owners)]
                yield claim

    def from_netplan(self) -> Iterator[Claim]:
        entries = netplan.entries(self.context.probe["shared"])
        managed = netplan_backend.is_managed(self.context)
        claims = []
        for entry in (each for each in entries if each.kind in netplan.KINDS):
            for owner, pattern in self._netplan_owners(entry):
                claims.append(
                    Claim(owner, "netplan", entry.files, entry.key, self.found(owner, managed), kind=entry.kind)
                )
                claims[-1].renames, claims[-1].pattern = "set-name" in entry.keys, pattern
                netplan.read(claims[-1].found, entry)
        ids = {claim.name: claim.owner for claim in claims if not claim.pattern}
        for claim in claims:
            claim.found.members = [ids.get(name, name) for name in claim.found.members]
            claim.found.primary = ids.get(claim.found.primary or "", claim.found.primary)
            if claim.pattern and f"{claim.name}.network" < f"{claim.owner}.network":
                claim.obstacles.append(
                    f"the id {claim.name} sorts before {claim.owner}, and only the first match is used"
                )
            elif not claim.pattern and claim.name != claim.owner:
                above = [each.key for each in entries if each.key not in ids and claim.name in netplan.lower(each)]
                claim.obstacles += [f"{key} refers to its id {claim.name}" for key in above]
        yield from claims

    def _netplan_owners(self, entry: netplan.Entry) -> list[tuple[str, bool]]:
        """Each with whether the entry is a pattern."""
        match, passed = below(entry.keys, "match"), below(entry.keys, "networkmanager", "passthrough")
        name = entry.keys.get("set-name") or passed.get("connection.interface-name")
        name = str(name or (match.get("name", "*") if match else entry.key))
        owner = self.owners.get(name) or self.guids.get(attributes.guid(str(match.get("macaddress"))) or "")
        if owner or not match or "macaddress" in match or not re.search("ipoib", str(match.get("driver", "ipoib"))):
            return [(owner, False)] if owner else []
        return [(owner, True) for owner, now in self.current.items() if fnmatch.fnmatchcase(now, name)]


def find(context: Context, current: dict[str, str]) -> list[Claim]:
    """A pattern, or a second definition that does not start, is left where it is. It counts only for a takeover."""
    search, stored = _Search(context, current), context.probe["state"]["links"]
    found = [*search.own_files(), *search.from_ifupdown(), *search.from_netplan()]
    networks = [each for each in found if each.backend == "networkd" and each.files[0].endswith(".network")]
    for claim in found:
        rivals = [each for each in found if each.owner == claim.owner and each is not claim]
        if claim.pattern and claim.backend == "networkmanager":
            claim.found.profile, claim.idle = None, not _is_active(claim, found)
        elif claim.found.dormant and claim.backend not in ("networkd", "ifupdown"):
            claim.idle = claim.owner in stored or any(not each.found.dormant for each in rivals)
        elif any(claim is each for each in networks):
            claim.idle = claim is not next(each for each in networks if each.owner == claim.owner)
        elif claim.pattern:
            claim.idle = any(each.backend == "netplan" and each.name < claim.name for each in rivals)
    return [
        each
        for each in found
        if not (each.idle and (each.pattern or each.found.dormant))
        and not (each.pattern and each.owner in stored and not each.obstacles)
    ]


def _is_active(claim: Claim, found: list[Claim]) -> bool:
    """NetworkManager gives a profile with no interface's name to one port that has none of its own."""
    live = claim.found.setting.live
    if any(each.owner == claim.owner and not each.pattern for each in found) or claim.found.dormant:
        return False
    if live and claim.found.addresses:
        return claim.found.addresses[0] in live["addresses"]
    return claim is next(each for each in found if each.files == claim.files)
