# SPDX-License-Identifier: GPL-3.0-or-later
"""The role's variables, as people write them."""

from __future__ import annotations

import posixpath
import re
from typing import Any

from .._core import values
from .._core.values import Invalid
from .types import Network

NETWORK = re.compile(r"(o2ib|tcp)([0-9]{0,4})")
# These bring the fabric or the login up. Made to wait for the fabric, they would wait for themselves.
EARLY = re.compile(
    r"(opensmd?|openibd|rdma|ufm|ufmd|network|networking|NetworkManager|wicked\w*|systemd|sshd?|dbus|ib-ready)\b"
)
interface = values.name(15)


def networks(value: Any) -> list[Network]:
    found: list[Network] = []
    for item in values.sequence(value):
        found += [_from_mapping(item)] if isinstance(item, dict) else _from_text(values.text(item))
    names = [each["name"] for each in found]
    used = [(each["name"].rstrip("0123456789"), name) for each in found for name in each["interfaces"]]
    if len(set(names)) < len(names):
        raise Invalid("it names a network twice", "Give each network once, with all its interfaces")
    if any(not each["interfaces"] and not is_o2ib(each) for each in found):
        raise Invalid("a tcp network names no interface", "Write it like tcp(eth0)")
    if len([each for each in found if is_o2ib(each)]) > 1 and not all(each["interfaces"] for each in found):
        raise Invalid("it has several o2ib networks, and one names no interface", "Write them like o2ib1(ib1)")
    if found and not any(kind == "o2ib" for kind, _name in used) and all(each["interfaces"] for each in found):
        raise Invalid("it has no o2ib network", "Add one, such as o2ib(ib0)")
    return found


def is_o2ib(network: Network) -> bool:
    return bool(network["name"].startswith("o2ib"))


def _from_mapping(item: Any) -> Network:
    given = values.mapping(["name", "interfaces"])(item)
    return _network(given.get("name") or "o2ib", given.get("interfaces"))


def _from_text(text: str) -> list[Network]:
    text = text.strip("\"'")
    parts = re.findall(r"\s*(\w+)\s*(?:\(([^()]*)\))?\s*(?:,|$|(?<=\s))|(.)", text)
    if any(stray for _name, _interfaces, stray in parts):
        raise Invalid("it is not a list of LNet networks", "Write it like o2ib(ib0) or o2ib0(ib0,ib1),tcp(eth0)")
    return [_network(name, interfaces) for name, interfaces, _stray in parts]


def _network(name: Any, interfaces: Any) -> Network:
    match = NETWORK.fullmatch(str(name).strip().lower())
    if not match:
        raise Invalid(f"{name!r} is not an LNet network", "Write o2ib or tcp, with a number or without")
    return {"name": f"{match[1]}{int(match[2] or 0) or ''}", "interfaces": values.list_of(interface)(interfaces)}


def options(value: Any) -> dict[str, str]:
    """Values as a line of modprobe.d takes them."""
    found = {}
    for name, item in values.mapping()(value).items():
        if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
            raise Invalid(f"{name!r} is not the name of a module option", "Use lower-case letters, digits and _")
        if name in ("networks", "ip2nets"):
            raise Invalid(f"it sets {name}", "Name the networks in lnet_networks")
        text = str(int(item)) if isinstance(item, bool) else values.text(item).strip('"')
        if re.search(r'["\\]', text):
            raise Invalid(f"the value of {name} holds a double quote or a backslash", "Leave it out")
        found[name] = text if re.fullmatch(r"[\w.-]+", text, re.ASCII) else f'"{text}"'
    return found


def service(value: Any) -> str:
    name = values.name(200, extra="@:")(value).removesuffix(".service")
    if name.endswith((".mount", ".target", ".socket", ".timer", ".automount")):
        raise Invalid("it is not a service", "Name services here, and mount points in lnet_ready_mounts")
    if EARLY.match(name):
        raise Invalid("the fabric or the login depends on that service, so it cannot wait", "Take it out")
    return f"{name}.service"


def mount_points(value: Any) -> list[str]:
    value = values.structure(value)
    items = re.split(r"\s*,\s*(?=/)|\s+(?=/)", value.strip()) if isinstance(value, str) else values.sequence(value)
    points = [clean_path(values.path(item)) for item in items]
    if {"/", "/usr", "/etc", "/var"} & set(points):
        raise Invalid("the system needs that file system before it has a network", "Take it out")
    return list(dict.fromkeys(points))


def clean_path(path: str) -> str:
    return posixpath.normpath("/" + path.strip("/"))
