# SPDX-License-Identifier: GPL-3.0-or-later
"""What must happen to a host's live links, and whether it may."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...module_utils._ipoib.live import Difference, differences
from ...module_utils._ipoib.types import Link, Links
from .._core.steps import Change, Interruption, Step
from . import detect, ports
from .claims import Claim
from .kept import is_replaced
from .types import Context


@dataclass
class Changes:
    steps: list[Step] = field(default_factory=list)
    touch: list[str] = field(default_factory=list)
    restart: list[str] = field(default_factory=list)
    old: Links = field(default_factory=dict)


def plan(context: Context, records: Links, current: dict[str, str], claims: list[Claim]) -> Changes:
    live, state = context.probe["live"], context.probe["state"]
    applied = state["links"] | state["applied"]
    changes = Changes()
    down: set[str] = set()
    for name, link in records.items():
        have = live.get(current[name])
        theirs = [claim for claim in claims if claim.owner == name]
        old = _old(context, applied.get(current[name]), have, theirs, link)
        if old:
            changes.old[current[name]] = old
        found = differences(link, have)
        if current[name] != name:
            found.insert(0, Difference("name", current[name], name, f"it is named {current[name]}"))
        if old and have:
            going = [each for each in old["addresses"] if each in have["addresses"] and each not in link["addresses"]]
            found += [Difference("address", each, None, f"{each} must go") for each in going]
        if not found and (theirs or state["applied"].get(name) != link):
            found = [Difference("settings", "as found", "the inventory's", "its settings are new")]
        if found:
            changes.touch.append(name)
            restarts = bool(have and old and _needs_restart(link, have, old, bool(theirs)))
            down |= {current[name]} if restarts else set()
            changes.steps.append(_configure(link, have, found, restarts))
    for name, link in applied.items():
        if name not in current.values():
            changes.old[name] = link | {"driver": detect.old_driver(context, link["backend"])}
            changes.steps.append(
                Step(f"remove {name}", Change(name, "", "configured", "removed", _cut(live.get(name))))
            )
            down.add(name)
    changes.restart = _with_dependents(down, live)
    along = [
        Change(name, "link", "up", "restarted", "link down")
        for name in changes.restart
        if name not in down and _cut(live[name])
    ]
    if along:
        changes.steps[-1].changes += tuple(along)
    changes.touch = [name for name in records if name in changes.touch or current[name] in changes.restart]
    affected = {*changes.restart, *(current[name] for name in changes.touch)}
    changes.old = {name: changes.old[name] for name in _ordered(changes.old) if name in affected}
    _refuse_harm(context, changes, records)
    return changes


def _cut(have: Link | None) -> Interruption | None:
    return "link down" if have and have["up"] else None


def _configure(link: Link, have: Link | None, found: list[Difference], restarts: bool) -> Step:
    words = [each.words for each in (found if have and have["up"] else found[:1])]
    if have is None:
        found = found + [Difference("address", None, each, "") for each in link["addresses"]]
    # The addresses that go and those that come are one change.
    settings = {each.setting: [other for other in found if other.setting == each.setting] for each in found}
    changes = [
        Change(
            link["name"],
            setting,
            _merged([each.old for each in same]),
            _merged([each.new for each in same]),
            _cut(have) if restarts else None,
        )
        for setting, same in settings.items()
    ]
    return Step(f"configure {link['name']} ({', '.join(dict.fromkeys(words))})", *changes)


def _merged(values: list[object]) -> object:
    given = list(dict.fromkeys(value for value in values if value is not None))
    return given[0] if len(given) == 1 else " ".join(map(str, given)) or None


def _old(context: Context, ours: Link | None, have: Link | None, theirs: list[Claim], link: Link) -> Link | None:
    """What may go from a link: what we put there, and the first time what the inventory replaces."""
    holder = theirs[0].backend if theirs else ours["backend"] if ours else None
    driver = detect.old_driver(context, holder) if holder else None
    if ours:
        return ours | {"driver": driver}
    if not have:
        return None
    old = have | {"driver": driver, "sysctl": {}, "dhcp": any(":" not in a for a in have["leases"]), "first": True}
    if not context.settings["ipoib"]["exclusive"]:
        gone = [*link["addresses"], *link.get("kept", {}).get("replaced", ())]
        old["addresses"] = [each for each in have["addresses"] if each in gone or link["master"]]
        old["routes"] = [each for each in have["routes"] if is_replaced(each, link["routes"])]
        old["rules"] = [each for each in have["rules"] if each in link["rules"]]
    return old


def _needs_restart(link: Link, have: Link, old: Link, taken_over: bool) -> bool:
    """An MTU, a route or a further address can change on a link that stays up."""
    new_profile = (link["driver"] or "").endswith("networkmanager") and (taken_over or old.get("first"))
    new_profile = new_profile and "profile" not in link.get("kept", {})
    return bool(
        link["name"] != have["name"]
        or link["master"] != have["master"]
        or (have["mode"] and link["mode"] != have["mode"])
        or (link["members"] and have["bond_mode"] != "active-backup")
        or link["dhcp"] != old["dhcp"]
        or any(each in have["addresses"] and each not in link["addresses"] for each in old["addresses"])
        or old["driver"] not in (None, link["driver"])
        or (new_profile and have["up"])
    )


def _ordered(links: Links) -> list[str]:
    return sorted(links, key=lambda name: (bool(links[name]["members"]), bool(links[name]["parent"]), name))


def _with_dependents(names: set[str], live: Links) -> list[str]:
    """A parent takes its children down, and a bond goes down with its members."""
    found = names & live.keys()
    while True:
        more = {name for name, link in live.items() if {link["parent"], link["master"], *link["members"]} & found}
        if more <= found:
            return _ordered({name: live[name] for name in found})
        found |= more


def _refuse_harm(context: Context, changes: Changes, records: Links) -> None:
    probe = context.probe
    for name in changes.restart:
        if probe["users"].get(name) and not context.settings["ipoib"]["allow_restart"]:
            reason = f"{name} must go down for this change, and it carries {'; '.join(probe['users'][name])}"
            context.refuse("ipoib_allow_restart", False, reason, "Drain the host first, or set it to true")
    server = probe["session"]["server"] if probe["session"] else None
    kept = {address.partition("/")[0] for link in records.values() for address in link["addresses"]}
    for name, old in changes.old.items():
        leases = (
            probe["live"][name]["leases"]
            if name in probe["live"] and not (name in records and records[name]["dhcp"])
            else []
        )
        if server not in kept and server in [each.partition("/")[0] for each in old["addresses"] + leases]:
            reason = f"the change would take {server} from {name}, and Ansible is connected to that address"
            remedy = "Keep the address, or connect to this host over another network for this run"
            context.refuse("ipoib_interfaces", sorted(records), reason, remedy)


def expect_carrier(context: Context) -> list[str]:
    """The links whose port is ACTIVE and holds their key."""
    items = context.settings["ipoib"]["interfaces"]
    active = {
        (device["name"], port["number"]): {int(key, 16) | 0x8000 for key in port["pkeys"] or ()}
        for device, port in ports.all_ports(context.facts)
        if port["state"] == "ACTIVE"
    }
    found: list[str] = []
    for item in items:
        keys = [active[place] for place in ports.ports_of(item, items, context.facts) if place in active]
        lit = set(item["members"]) & set(found) if item["members"] else keys
        if lit and (not item["pkey"] or int(item["pkey"], 16) in keys[0]):
            found.append(item["name"])
    return found
