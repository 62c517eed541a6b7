# SPDX-License-Identifier: GPL-3.0-or-later
"""A host's IPoIB interfaces in the words of `ipoib_interfaces`, for adopt.yml."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple, cast

from ...module_utils._ipoib.definitions import IPOIB_NAME
from ...module_utils._ipoib.types import Link, Route
from .._core.context import Cluster, Description, Request
from .._core.values import Invalid
from . import addresses, claims, detect, item, links
from .readers import ifupdown, netplan
from .readers.found import MAIN_TABLE
from .routing import ROUTE_METRIC
from .types import Context, Settings

if TYPE_CHECKING:
    from ...module_utils._ipoib.probe import Options

Entry = dict[str, object]


class Derivation(NamedTuple):
    network: str
    address_from: str
    offset: int

    def entry(self, suffix: str = "") -> Entry:
        return {f"network{suffix}": self.network, "address_from": self.address_from} | (
            {"offset": self.offset} if self.offset else {}
        )


def survey(settings: Settings) -> Request[Options]:
    return Request(probe={"names": [], "activate": settings["ib_common"]["activate"], "survey": True})


def describe(cluster: Cluster[Settings]) -> dict[str, Description]:
    found = {host: Description() for host in cluster.playing}
    seen = {host: _links(cluster.context(host, "ipoib"), said.notes) for host, said in found.items()}
    fits = {
        (host, each): list(_derivations(host, cluster.settings(host)["ib_common"]["management_address"], each))
        for host, own in seen.items()
        for link in own
        for each in link["addresses"]
    }
    votes = Counter(rule for rules in fits.values() for rule in rules)
    for host, own in seen.items():
        rules = {}
        for address in (each for link in own for each in link["addresses"]):
            # Any address is some offset away from its host's number. One host alone shows no rule.
            likely = [rule for rule in fits[host, address] if votes[rule] > 1 or not rule.offset]
            rules[address] = max(likely, key=lambda rule: (votes[rule], not rule.offset), default=None)
        found[host].variables["ib_nodes"]["ipoib_interfaces"] = [
            _entry(link, own, rules) for link in own if not link["master"]
        ]
    return found


def _derivations(host: str, management: str | None, address: str) -> Iterator[Derivation]:
    network = addresses.subnet(address)
    for source in ("hostname", "management"):
        with suppress(Invalid):
            number = addresses.host_number(network, source, host, management)[0]
            yield Derivation(network, source, int(addresses.cidr(address).ip) - addresses.cidr(network).first - number)


def _names(context: Context) -> dict[str, list[str]]:
    """Every IPoIB interface that the kernel or a file knows, with its members."""
    probe, shared = context.probe, context.probe["shared"]
    found = {each["name"]: each["bond_members"] or [] for each in context.facts["interfaces"]}
    found = {name: link["members"] for name, link in probe["state"]["links"].items()} | found
    if context.common["activate"]:
        return found
    stanzas = ifupdown.stanzas({path: text for path, text in shared.items() if not netplan.is_file(path)})
    lower: dict[str, list[str]] = defaultdict(list)
    ports = {each.name for each in stanzas if each.name and IPOIB_NAME.fullmatch(each.name)}
    for name, key, value in ((each.name, *option) for each in stanzas if each.name for option in each.options):
        ports |= {name} if re.search(rf"/sys/class/net/({re.escape(name)}|\$\{{?IFACE\}}?)/mode", value) else set()
        lower[name] += value.split() if key in ("bond-slaves", "slaves") else []
        lower[value] += [name] * (key == "bond-master")
    for each in netplan.entries(shared):
        name = str(each.keys.get("set-name") or each.key)
        ports |= {name} if IPOIB_NAME.fullmatch(name) or "infiniband-mode" in each.keys else set()
        lower[name] += map(str, netplan.lower(each) if each.kind == "bonds" else ())
    bonds = {name for name, names in lower.items() if any(one in ports or IPOIB_NAME.fullmatch(one) for one in names)}
    names = ports | bonds | {each["name"] for each in probe["theirs"] if each["name"]}
    return {name: [] for name in sorted(names) if ":" not in name} | found


def _links(context: Context, notes: list[str]) -> list[Link]:
    """What the role would keep of each if the inventory gave only its name, corrected by what the kernel has."""
    probe, members = context.probe, _names(context)
    for each in context.facts["interfaces"]:
        if each["parent"] and each["name"] != f"{each['parent']}.{(each['pkey'] or '')[2:]}":
            notes.append(f"{each['name']} is left alone: the role would name that child of {each['parent']} otherwise.")
            del members[each["name"]]
    context.settings["ipoib"].update({"interfaces": [], "exclusive": False, "backend": "auto"})
    first = claims.find(context, {name: name for name in members})
    profiles = {claim.found.profile: claim.owner for claim in first if claim.found.profile}
    for claim in first:
        claim.found.master = profiles.get(claim.found.master or "", claim.found.master)
        members[claim.owner] = members[claim.owner] or claim.found.members
        if claim.found.master in members and claim.owner not in members[claim.found.master]:
            members[claim.found.master] = [*members[claim.found.master], claim.owner]
    masters = {member: bond for bond, names in members.items() for member in names}
    names = {**dict.fromkeys(masters), **members}
    items = [item.blank(name, name) | {"members": members.get(name, []), "master": masters.get(name)} for name in names]
    context.settings["ipoib"]["interfaces"] = items
    theirs = claims.find(context, {name: name for name in names})
    backend = detect.backend(context, theirs)
    built = links.build(context, {name: name for name in names}, theirs, backend, routed=False)
    # Their text quotes lines of the host's files, which may hold a secret.
    refused = [name for name in names if any(line.startswith(f"{name} is ") for line in context.refusals)]
    notes += [f"{name} has something that the role cannot keep. site.yml --check names it." for name in refused]
    notes += [f"{each.owner} cannot be taken over: {why}." for each in theirs for why in each.obstacles]
    found = []
    for link in built:
        name, live = link["name"], probe["live"].get(link["name"])
        own = [each for each in theirs if each.owner == name]
        link = _without_rail_routing(probe["state"]["links"][name]) if name in probe["state"]["links"] else link
        starts = link["master"] or name in probe["state"]["links"] or any(not each.found.dormant for each in own)
        up = live["up"] if live else starts
        used = own or name in probe["state"]["links"] or link["master"] or link["members"] or link["parent"]
        if live and up:
            _correct(link, live, notes)
        if up and (used or link["addresses"] or link["dhcp"]):
            found.append(link)
        elif own:
            notes.append(f"{name} is left alone: it is down.")
        if up and link.get("kept", {}).get("lines"):
            words = (
                re.sub(r"^\[.*\]\s", "", line) if backend != "netplan" else place
                for place, line in link["kept"]["lines"]
            )
            keys = dict.fromkeys(re.split(r"[\s=]", word)[0] for word in words)
            notes.append(f"{name} keeps the lines of its file that start with {', '.join(keys)}.")
    aliases = {
        each.name for each in ifupdown.stanzas(probe["shared"]) if each.name and each.name.partition(":")[0] in names
    }
    notes += [f"The alias {name} is left alone." for name in sorted(aliases - {*names})]
    parents = {link["parent"] for link in found} - {link["name"] for link in found}
    found += [link for link in built if link["name"] in parents]
    return sorted(found, key=lambda link: (bool(link["members"]), bool(link["parent"]), link["name"]))


def _without_rail_routing(stored: Link) -> Link:
    """The role adds that again by itself."""
    own = {rule["table"] for rule in stored["rules"] if rule["table"] == rule["priority"] >= links.FIRST_TABLE}
    link = stored.copy()
    link["routes"] = [route for route in stored["routes"] if route["table"] not in own]
    link["rules"] = [rule for rule in stored["rules"] if rule["table"] not in own]
    return link


def _correct(link: Link, live: Link, notes: list[str]) -> None:
    name = link["name"]
    if not {*link["addresses"]} & {*live["addresses"]} and live["addresses"]:
        notes.append(f"{name} has its addresses from no file. Take a floating one out of the inventory.")
        if link["addresses"]:
            notes.append(f"{name}'s file gives {', '.join(link['addresses'])}. site.yml adds all but one of those.")
        link["addresses"], link["routes"], link["rules"] = live["addresses"], live["routes"], live["rules"]
    if extra := [each for each in live["addresses"] if each not in link["addresses"]]:
        notes.append(f"{name} has {', '.join(extra)} from an alias or from no file. The role leaves that alone.")
    lacking = [each for each in link["addresses"] if each not in live["addresses"]]
    lacking += [f"the route to {each['to']}" for each in link["routes"] if each not in live["routes"]]
    if lacking:
        notes.append(f"{name} lacks what its file has, and site.yml will add it: {', '.join(lacking)}.")


def _entry(link: Link, everything: list[Link], rules: dict[str, Derivation | None]) -> Entry:
    entry: Entry = {"name": link["name"]}
    if link["members"]:
        entry |= {"members": link["members"]} | ({"primary": link["primary"]} if link["primary"] else {})
    further: list[object] = []
    for address in link["addresses"]:
        rule, suffix = rules[address], "6" * (":" in address)
        # address_from and offset hold for both families of an entry.
        taken = {"address" + suffix, "network" + suffix} & entry.keys() or (link["dhcp"] and not suffix)
        if taken or (rule and "address_from" in entry):
            further.append(
                rule.entry() | {"offset": rule.offset}
                if rule and "offset" in entry
                else rule.entry()
                if rule
                else address
            )
        else:
            entry |= rule.entry(suffix) if rule else {"address" + suffix: address}
    routes = [_route(route) for route in link["routes"] if _is_sayable(route, link)]
    given = {"addresses": further, "dhcp": link["dhcp"], "mode": link["mode"], "mtu": link["mtu"], "routes": routes}
    entry |= {key: value for key, value in given.items() if value}
    subnets = [addresses.subnet(each) for other in everything if other is not link for each in other["addresses"]]
    if link["rules"] or (any(addresses.subnet(each) in subnets for each in link["addresses"]) and not link["sysctl"]):
        entry["rules"] = [{**rule, "from": _own(link, rule["from"])} for rule in link["rules"]]
    for route in (each for each in routes if "src" in each):
        route["src"] = _own(link, cast(str, route["src"]))
    return entry | {key: link.get(key) for key in ("dns", "dns_search", "zone") if link.get(key)}


def _own(link: Link, ip: str) -> str:
    """The network of one of its addresses, where that tells which: then all hosts can share the line."""
    first = next((each for each in link["addresses"] if addresses.contains(each, ip)), None)
    return addresses.subnet(first) if first and addresses.ip(first) == ip else ip


def _is_sayable(route: Route, link: Link) -> bool:
    """Any other stays all the same."""
    own = [each for each in link["addresses"] if (":" in each) == (":" in route["to"])]
    return bool(own) and (not route["via"] or addresses.reaches(own, route["via"]))


def _route(route: Route) -> Entry:
    usual = {"via": None, "metric": ROUTE_METRIC, "table": MAIN_TABLE}
    said = {key: route.get(key) for key in ("to", "via", "metric", "table", "src") if route.get(key) != usual.get(key)}
    return said | ({"to": "default"} if route["to"].endswith("/0") and route["via"] else {})
