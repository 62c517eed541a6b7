# SPDX-License-Identifier: GPL-3.0-or-later
"""systemd-networkd's .network and .netdev files, with their drop-ins."""

from __future__ import annotations

from ....module_utils._ipoib.definitions import is_yes
from ....module_utils._system.formats import Section, sections
from .found import Found

_ROUTE = {"Destination": "to", "Gateway": "via", "Metric": "metric", "Table": "table", "PreferredSource": "src"}
# What the role writes anew.
_OWN = ("NetDev.Name", "NetDev.Kind", "Bond.Mode", "IPoIB.PartitionKey")


def read(found: Found, texts: list[list[str]]) -> None:
    for section in sections("\n".join(text for _path, text in texts)):
        if section.name in ("Route", "RoutingPolicyRule", "Address"):
            left = [] if _whole(found, section) else section.pairs
        else:
            left = [pair for pair in section.pairs if section.name != "Match" and not _one(found, section.name, *pair)]
        if left:
            place = "netdev" if section.name in ("NetDev", "Bond") else "network"
            found.keep(place, "\n".join([f"[{section.name}]", *(f"{key}={value}" for key, value in left)]))


def _whole(found: Found, section: Section) -> bool:
    """A section that stands for one route, rule or address."""
    keys = dict(section.pairs)
    if section.name == "Address":
        found.add_address(keys.get("Address", ""))
        return len(keys) == 1
    if section.name == "RoutingPolicyRule":
        known = "From" in keys and keys.keys() <= {"From", "Table", "Priority"}
        return known and found.add_rule(keys["From"], keys.get("Table"), keys.get("Priority"))
    if keys.get("Scope") == "link" and "Gateway" not in keys:
        del keys["Scope"]
    return keys.keys() <= _ROUTE.keys() and found.add_route(
        **{"to": "default"} | {_ROUTE[key]: keys[key] for key in keys}
    )


def _one(found: Found, section: str, key: str, value: str) -> bool:
    """An empty value clears a list."""
    match f"{section}.{key}":
        case "Link.MTUBytes" | "NetDev.MTUBytes":
            return found.set_mtu(value)
        case "Link.Unmanaged":
            found.dormant = is_yes(value)
        case "Link.ActivationPolicy" if not value.endswith("up"):
            found.dormant = True
        case "IPoIB.Mode":
            found.set_mode(value)
        case "Network.Address":
            found.add_address(value) if value else found.addresses.clear()
        case "Network.Gateway":
            return found.add_route("default", value)
        case "Network.DNS":
            found.dns = found.dns if value else []
            return found.add_names(value.split(), [])
        case "Network.Domains":
            found.dns_search = found.dns_search if value else []
            return found.add_names([], value.split())
        case "Network.DHCP":
            found.dhcp = value == "ipv4" or is_yes(value)
            if value == "ipv6" or is_yes(value):
                found.keep("network", f"[Network]\nDHCP={'yes' if found.dhcp else 'ipv6'}")
        case "Network.Bond":
            found.master = value
        case "Network.PrimarySlave":
            found.primary = found.setting.name if is_yes(value) else None
        case "Network.IPoIB":
            return value in found.setting.ours
        case other:
            return other in _OWN
    return True
