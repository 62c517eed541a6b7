# SPDX-License-Identifier: GPL-3.0-or-later
"""Find what others wrote for our interfaces, and take it out of their files."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import Any

import yaml

from ...module_utils._facts import attributes
from ...module_utils._ipoib.definitions import INTERFACES, STANZA
from ...module_utils._ipoib.types import Edit
from .backends import ifupdown, netplan
from .types import Claim, Context

NETPLAN_KINDS = ("ethernets", "bonds", "nm-devices")


def claims(context: Context, current: dict[str, str]) -> list[Claim]:
    owners = {name: name for name in current} | {old: new for new, old in current.items()}
    guids = {
        guid: owners[each["name"]]
        for each in context.facts["interfaces"]
        if each["name"] in owners and not each["parent"] and each["bond_members"] is None
        if (guid := attributes.guid(each["hardware_address"]))
    }
    found: list[Claim] = [
        {**each, "owner": owners.get(each["name"] or "") or guids.get(each["guid"] or "")}
        for each in context.probe["theirs"]
    ]
    for path, document in netplan.documents(context.probe).items():
        for kind in NETPLAN_KINDS:
            for key, entry in netplan.section(document, kind).items():
                found.append(_netplan_claim(path, kind, key, netplan.below(entry), owners, guids))
    return [each for each in found if each["owner"]]


def _netplan_claim(path: str, kind: str, key: str, entry: Any, owners: dict[str, str], guids: dict[str, str]) -> Claim:
    match = netplan.below(entry, "match")
    guid = attributes.guid(str(match.get("macaddress")))
    passed = netplan.below(entry, "networkmanager", "passthrough")
    name = entry.get("set-name") or passed.get("connection.interface-name") or (match.get("name") if match else key)
    mtu = str(entry.get("mtu"))
    return {
        "backend": "netplan",
        "file": path,
        "place": (kind, key),
        "name": str(name),
        "owner": owners.get(str(name)) or guids.get(guid or ""),
        "renames": "set-name" in entry,
        "mode": entry.get("infiniband-mode"),
        "mtu": int(mtu) if mtu.isdecimal() else None,
        "companions": [],
    }


def edits(context: Context, found: list[Claim], files: Collection[str]) -> list[Edit]:
    """The changes to the files of others. `files` are the paths that we write."""
    shared: dict[str, str] = context.probe["shared"]
    texts = dict(shared)
    changes: dict[str, Edit] = {}
    for claim in found:
        if claim["backend"] == "netplan":
            texts[claim["file"]] = cut_netplan(texts[claim["file"]], *claim["place"])
        elif claim["backend"] != "ifupdown":
            gone = [path for path in [claim["file"], *claim["companions"]] if path not in files]
            changes.update({path: {"path": path, "content": None, "mode": None} for path in gone})
    names = {claim["name"] or "" for claim in found if claim["backend"] == "ifupdown"}
    for path in (path for path in shared if names and path not in netplan.documents(context.probe)):
        texts[path] = cut_ifupdown(texts[path], names)
    if ifupdown.FILE in files and not any(ifupdown.includes(text) for text in shared.values()):
        texts[INTERFACES] = texts.get(INTERFACES, "").rstrip("\n") + f"\n\nsource {ifupdown.FILE}\n"
    for path, text in texts.items():
        if text != shared.get(path):
            changes[path] = {"path": path, "content": text, "mode": None, "expect": shared.get(path, "")}
    return list(changes.values())


def cut_ifupdown(text: str, names: Collection[str]) -> str:
    """Drop their stanzas and their names from `auto` lines. Every other byte stays, comments too."""
    kept, cutting = [], False
    for line in re.findall(r"(?:[^\n]*\\\r?\n)*[^\n]*\n?", text):
        words = line.replace("\\", " ").split()
        if words and STANZA.match(words[0]):
            cutting = words[0] == "iface" and len(words) > 1 and words[1] in names
            if re.match(r"auto|allow-|no-", words[0]) and set(words[1:]) & set(names):
                others = [word for word in words[1:] if word not in names]
                line = " ".join([words[0], *others]) + "\n" if others else ""
        if not cutting or not words or words[0].startswith("#"):
            kept.append(line)
    return "".join(kept)


def cut_netplan(text: str, kind: str, key: str) -> str:
    """Drop one entry. Comments and layout stay if cutting its lines gives the right document."""
    wanted = netplan.load(text)
    del wanted["network"][kind][key]
    emptied = not wanted["network"][kind]
    if emptied:
        del wanted["network"][kind]
    if not wanted["network"]:
        wanted["network"] = {"version": 2}
    name = re.escape(kind if emptied else str(key))
    block = re.compile(rf"""^( +)["']?{name}["']?[ \t]*:.*\n?(?:(?:[ \t]*(?:#.*)?\r?\n)*\1 .*\n?)*""", re.M)
    for found in block.finditer(text):
        shorter = text[: found.start()] + text[found.end() :]
        if netplan.load(shorter) == wanted:
            return shorter
    return str(yaml.safe_dump(wanted, sort_keys=False))
