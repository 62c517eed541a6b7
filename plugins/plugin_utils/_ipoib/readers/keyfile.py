# SPDX-License-Identifier: GPL-3.0-or-later
"""NetworkManager's keyfiles, and the keys that netplan passes through to them."""

from __future__ import annotations

import re

from ....module_utils._facts.attributes import natural
from ....module_utils._ipoib.definitions import is_yes
from ....module_utils._system.formats import ini
from .found import Found, whole
from .sysconfig import APART

# What the role writes anew.
_OWN = re.compile(
    r"connection\.(id|type|interface-name|timestamp|slave-type|port-type|autoconnect-(slaves|ports))"
    r"|infiniband\.(parent|p-key)|bond\.mode"
)


def read(found: Found, texts: list[list[str]]) -> None:
    keys = {key: values[-1] for key, values in ini(texts[0][1]).items()}
    if not any(key.startswith(("ipv4.address", "connection.master", "connection.controller")) for key in keys):
        keys.setdefault("ipv4.method", "auto")
    found.profile = keys.get("connection.uuid")
    for key, value in take(found, keys).items():
        section, _dot, name = key.partition(".")
        found.keep(section, f"{name}={value}")


def take(found: Found, given: dict[str, str]) -> dict[str, str]:
    """Gives the keys that are left."""
    keys = {key: value for key, value in given.items() if value and not _OWN.fullmatch(key)}
    keys.pop("connection.uuid", None)
    found.dormant |= not is_yes(keys.pop("connection.autoconnect", "true"))
    found.zone = keys.pop("connection.zone", None)
    found.master = keys.pop("connection.master", None) or keys.pop("connection.controller", None)
    found.primary = keys.pop("bond.primary", found.primary)
    found.set_mode(keys.pop("infiniband.transport-mode", None))
    for key in ("infiniband.mtu", "ethernet.mtu", "802-3-ethernet.mtu"):
        found.set_mtu(keys.pop(key, None))
    found.dhcp |= keys.get("ipv4.method") == "auto"
    for key, usual in (
        ("ipv4.method", ("auto", "manual", "disabled")),
        ("ipv6.method", ("manual",)),
        ("bond.miimon", ("100",)),
    ):
        if keys.get(key) in usual:
            del keys[key]
    for family in ("ipv4", "ipv6"):
        _family(found, family, keys)
    return keys


def _family(found: Found, family: str, keys: dict[str, str]) -> None:
    def numbered(stem: str) -> list[str]:
        return sorted((key for key in keys if re.fullmatch(rf"{family}\.{stem}[0-9]*", key)), key=natural)

    found.metric, gateway = whole(keys.get(f"{family}.route-metric")), keys.pop(f"{family}.gateway", None)
    for key in numbered("address(es)?"):
        address, *rest = re.split(r"[,;]", keys.pop(key))
        if rest and whole(rest[0]) is not None:
            address += "/" + rest.pop(0)
        found.add_address(address, bare="24" if family == "ipv4" else "64")
        gateway = gateway or next((each for each in rest if each not in ("", "0.0.0.0", "::")), None)
    if gateway and not is_yes(keys.get(f"{family}.never-default")):
        found.add_route("default", gateway, table=keys.get(f"{family}.route-table"))
    for number, key in enumerate(numbered("routes?"), APART):
        route, options = keys.pop(key), keys.pop(f"{key}_options", "")
        to, via, metric = [*re.split(r"[,;]", route), "", ""][:3]
        given = {"table": keys.get(f"{family}.route-table", "main")}
        given.update(each.partition("=")[::2] for each in options.split(",") if each)
        if not (given.keys() <= {"table", "src"} and found.add_route(to, via, metric or None, **given)):
            keys[f"{family}.route{number}"] = route
            keys.update({f"{family}.route{number}_options": options} if options else {})
    for number, key in enumerate(numbered("routing-rule"), APART):
        if not found.add_ip_rule(rule := keys.pop(key)):
            keys[f"{family}.routing-rule{number}"] = rule
    names = [f"{family}.dns", f"{family}.dns-search"]
    if found.add_names(*(re.findall(r"[^;,\s]+", keys.get(key, "")) for key in names)):
        for key in names:
            keys.pop(key, None)
