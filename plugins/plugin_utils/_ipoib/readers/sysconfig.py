# SPDX-License-Identifier: GPL-3.0-or-later
"""The ifcfg files of Red Hat and of SUSE, with their routes and rules."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ....module_utils._facts.attributes import natural
from ....module_utils._ipoib.definitions import is_yes
from ....module_utils._system.formats import assignments, variables
from .. import addresses
from .found import Found, lines_of, whole

# What the role writes anew, and what follows from an address.
_REDHAT_OWN = (
    "DEVICE NAME TYPE HWADDR NM_CONTROLLED PKEY PKEY_ID PHYSDEV SLAVE BONDING_MASTER MASTER_UUID NETWORK[0-9]*"
)
_SUSE_OWN = "IPOIB IPOIB_DEVICE IPOIB_PKEY BONDING_MASTER NETWORK"
# Keeps the numbers of the rules that stay as they are clear of the role's.
APART = 100


class _Keys:
    """Whatever is not taken stays word for word."""

    def __init__(self, found: Found, text: str) -> None:
        self.found, self.raw = found, assignments(text)
        self.left = {name: value for name, value in variables(text).items() if value}
        rest = re.sub(r"""(?m)^[ \t]*(export[ \t]+)?\w+=("[^"]*"|'[^']*'|[^\s"'])*[ \t;]*""", "", text)
        found.lost += [f"the line {line}" for line in lines_of(rest)]
        found.lost += [f"{name}, which a shell must expand" for name in self.left if re.search(r"[$`]", self.raw[name])]

    def take(self, name: str) -> str | None:
        return self.left.pop(name, None)

    def numbered(self, pattern: str) -> list[str]:
        return sorted((name for name in self.left if re.fullmatch(pattern, name)), key=natural)

    def take_if(self, name: str, words: Iterable[str]) -> bool:
        return self.left.get(name, "").lower() in words and bool(self.take(name))

    def addresses(self, suffixes: str, prefix: str) -> None:
        for name in self.numbered("IPADDR" + suffixes):
            suffix, count = name.removeprefix("IPADDR"), len(self.found.addresses)
            masks = [self.take(prefix + suffix), self.take("NETMASK" + suffix)]
            self.found.add_address(self.take(name) or "", masks[0] or masks[1])
            broadcast = self.take("BROADCAST" + suffix)
            if broadcast not in (None, "+", *map(addresses.broadcast, self.found.addresses[count:])):
                self.found.lost.append(f"BROADCAST{suffix}={broadcast}")

    def finish(self, own: str) -> None:
        if self.found.set_mtu(self.left.get("MTU")):
            self.take("MTU")
        self.found.zone = self.take("ZONE")
        for name in self.left:
            if not re.fullmatch("|".join(own.split()), name):
                self.found.keep("ifcfg", f"{name}={self.raw[name]}")


def redhat(found: Found, texts: list[list[str]]) -> None:
    keys = _Keys(found, texts[0][1])
    if "CONNECTED_MODE" in keys.left:
        found.set_mode("connected" if is_yes(keys.take("CONNECTED_MODE")) else "datagram")
    found.dormant = not is_yes(keys.take("ONBOOT") or "yes")
    found.dhcp = keys.take_if("BOOTPROTO", ("dhcp", "bootp"))
    keys.take_if("BOOTPROTO", ("none", "static"))
    # NetworkManager derives a missing UUID from the path, which is the role's too if it has the interface's name.
    found.profile = keys.take("UUID") or ("" if texts[0][0].endswith("/ifcfg-" + found.setting.name) else None)
    found.master = keys.take("MASTER")
    found.add_bond_options(keys.take("BONDING_OPTS") or "")
    keys.addresses("[0-9]*", "PREFIX")
    six = ("IPV6ADDR", "IPV6ADDR_SECONDARIES") if is_yes(keys.left.get("IPV6INIT", "yes")) else ()
    for address in " ".join(filter(None, map(keys.take, six))).split():
        found.add_address(address)
    servers = keys.numbered("DNS[0-9]+")
    if found.add_names([keys.left[name] for name in servers], keys.left.get("DOMAIN", "").split()):
        for name in (*servers, "DOMAIN"):
            keys.take(name)
    found.metric = whole(keys.left.get("IPV4_ROUTE_METRIC"))
    for switch, names in (("DEFROUTE", keys.numbered("GATEWAY[0-9]*")), ("IPV6_DEFROUTE", ["IPV6_DEFAULTGW"])):
        gateway = next(filter(None, map(keys.left.get, names)), None)
        if not found.reaches(gateway) or found.setting.gateway_device not in (None, "", found.setting.name):
            continue
        if (
            gateway
            and is_yes(keys.left.get(switch, "yes"))
            and found.add_route("default", gateway, keys.left.get("METRIC"))
        ):
            for name in (*names, "METRIC"):
                keys.take(name)
    for name in keys.numbered("ROUTING_RULE6?_[0-9]+"):
        stem, _sign, number = name.rpartition("_")
        if not found.add_ip_rule(keys.take(name) or ""):
            found.keep("ifcfg", f"{stem}_{int(number) + APART}={keys.raw[name]}")
    keys.finish(_REDHAT_OWN)
    for path, text in texts[1:]:
        _redhat_routes(found, path.rpartition("/")[2].partition("-")[0], text)


def _redhat_routes(found: Found, place: str, text: str) -> None:
    keys = variables(text)
    numbers = [name.removeprefix("ADDRESS") for name in keys if re.fullmatch(r"ADDRESS[0-9]+", name)]
    lines = [_numbered_route(keys, number, found.setting.name) for number in numbers] or lines_of(text)
    for line in lines:
        if not (found.add_ip_route if place.startswith("route") else found.add_ip_rule)(line):
            found.keep(place, line)


def _numbered_route(keys: dict[str, str], number: str, name: str) -> str:
    to = "/".join(filter(None, (keys["ADDRESS" + number], keys.get("NETMASK" + number))))
    given = (
        (word, keys.get(key + number)) for word, key in (("via ", "GATEWAY"), ("metric ", "METRIC"), ("", "OPTIONS"))
    )
    return " ".join([to, "dev", name, *(word + value for word, value in given if value)])


def suse(found: Found, texts: list[list[str]]) -> None:
    keys = _Keys(found, texts[0][1])
    found.set_mode(keys.take("IPOIB_MODE"))
    found.dormant = keys.take_if("STARTMODE", ("off", "manual"))
    keys.take_if("STARTMODE", ("auto", "onboot", "boot"))
    found.dhcp = keys.left.get("BOOTPROTO", "").lower().split("+")[0] in ("dhcp", "dhcp4")
    keys.take_if("BOOTPROTO", ("none", "static", "dhcp4"))
    found.add_bond_options(keys.take("BONDING_MODULE_OPTS") or "")
    found.members = [keys.take(name) or "" for name in keys.numbered(r"BONDING_SLAVE\w*")]
    keys.addresses(r"\w*", "PREFIXLEN")
    # Each belongs to an address by its suffix, and the role numbers the addresses anew.
    found.lost += [f"{name}={keys.take(name)}" for name in keys.numbered(r"(LABEL|REMOTE_IPADDR|SCOPE|IP_OPTIONS)\w*")]
    keys.finish(_SUSE_OWN)
    for path, text in texts[1:]:
        for line in lines_of(text):
            if "/ifrule-" in path and not found.add_ip_rule(re.sub(r"^ipv[46]\s+", "", line)):
                found.keep("rule", line)
            elif "/ifroute-" in path and not found.add_ip_route(_suse_route(line)):
                found.keep("route", line)


def _suse_route(line: str) -> str:
    """Its columns are destination, gateway, netmask, interface and options."""
    to, via, mask, name, *options = [word if word != "-" else "" for word in [*line.split(), "", "", ""]]
    return " ".join(
        [
            f"{to}/{mask}" if mask and "/" not in to and to != "default" else to,
            via and f"via {via}",
            name and f"dev {name}",
            *options,
        ]
    )
