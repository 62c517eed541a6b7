# SPDX-License-Identifier: GPL-3.0-or-later
"""Change links in the running kernel."""

import os
from typing import Dict, List, Optional

from .._system.commands import must, run
from .._system.errors import Failure
from .._system.host import Host
from .marks import PARTITION_MTUS
from .types import Link, Route, Rule

NET = "/sys/class/net/"
CONF = "/proc/sys/net/ipv4/conf/"
_read = Host().value


def _write(path: str, value: str) -> None:
    try:
        with open(path, "wb", buffering=0) as stream:
            stream.write(value.encode() + b"\n")
    except OSError as error:
        raise Failure(f"The kernel refused {value!r} for {path}: {error.strerror}.") from error


def exists(name: str) -> bool:
    return os.path.isdir(NET + name)


def set_link(name: str, *words: str) -> None:
    must(["ip", "link", "set", "dev", name, *list(words)])


def rename(old: str, new: str) -> None:
    set_link(old, "down")
    # The new name may be among the link's alternative names, where older kernels count it as taken.
    run(["ip", "link", "property", "del", "dev", old, "altname", new])
    set_link(old, "name", new)


def create(link: Link) -> None:
    """A child or a bond. udev or the backend may be making the same one."""
    try:
        if exists(link["name"]):
            return
        if link["parent"]:
            _write(NET + link["parent"] + "/create_child", str(link["pkey"]))
        elif link["members"]:
            must(["ip", "link", "add", link["name"], "type", "bond", "mode", "active-backup", "miimon", "100"])
    except Failure:
        if not exists(link["name"]):
            raise


def delete(link: Link) -> None:
    name = link["name"]
    if os.path.exists(NET + name + "/parent"):
        _write(f"{NET}{link['parent']}/delete_child", str(link["pkey"]))
    elif exists(name):
        must(["ip", "link", "delete", "dev", name])


def set_mode(link: Link) -> None:
    path = NET + link["name"] + "/mode"
    if not link["mode"] or link["members"] or not exists(link["name"]):
        return
    if not os.path.exists(path):
        set_link(link["name"], "type", "ipoib", "mode", link["mode"])
    elif _read(path) != link["mode"]:
        set_link(link["name"], "down")  # NVIDIA's driver changes the mode only then.
        _write(path, link["mode"])


def set_mtu(link: Link) -> None:
    """Refuses an MTU that does not stick, and says which limit it met."""
    name, mtu = link["name"], link["mtu"]
    if not mtu or _read(NET + name + "/mtu") in (None, str(mtu)):
        return
    result = run(["ip", "link", "set", "dev", name, "mtu", str(mtu)])
    now = _read(NET + name + "/mtu")
    if result.rc:
        raise Failure(
            f"{name}: the port is the limit. The driver refuses MTU {mtu} in {link['mode']} mode "
            f"({result.err.strip()}), and it is {now} now. Lower mtu in ipoib_interfaces."
        )
    if now != str(mtu) and int(now or 0) in PARTITION_MTUS and _read(NET + name + "/carrier") == "1":
        raise Failure(
            f"{name}: the partition is the limit. The port takes MTU {mtu}, but the kernel lowered it to {now}, the "
            f"most that the broadcast group of partition {_partition(name)} allows. Give that partition mtu: 4096 in "
            f"ib_partitions (mtu=5 on a manager that runs elsewhere), or set mtu: {now}."
        )


def _partition(name: str) -> str:
    digits = "".join((_read(NET + name + "/broadcast") or "").split(":")[8:10])
    return f"0x{int(digits or '0', 16) & 32767:04x}"


def _family(address: str) -> str:
    return "-6" if ":" in address else "-4"


def _route(verb: str, name: str, route: Route) -> List[str]:
    words = [route["to"]] + (["via", route["via"]] if route["via"] else []) + ["dev", name]
    tail = ["metric", str(route["metric"]), "table", str(route["table"])]
    tail += ["src", route["src"]] if "src" in route else []
    return ["ip", _family(route["to"]), "route", verb, *words, *tail]


def _rule(verb: str, rule: Rule) -> List[str]:
    words = ["from", rule["from"], "table", str(rule["table"]), "priority", str(rule["priority"])]
    return ["ip", _family(rule["from"]), "rule", verb, *words]


def strip(old: Link, new: Optional[Link]) -> None:
    """Remove what `old` has and `new` has not. It may be gone already."""
    name = old["name"]
    keep: Link = new or {**old, "rules": [], "routes": [], "addresses": [], "sysctl": {}}
    for rule in (each for each in old["rules"] if each not in keep["rules"]):
        run(_rule("del", rule))
    if not exists(name):
        return
    for route in (each for each in old["routes"] if each not in keep["routes"]):
        run(_route("del", name, route))
    for address in (each for each in old["addresses"] if each not in keep["addresses"]):
        run(["ip", "address", "del", address, "dev", name])
    set_sysctl(name, {key: _read(CONF + "default/" + key) for key in old["sysctl"] if key not in keep["sysctl"]})


def set_sysctl(name: str, values: Dict[str, Optional[str]]) -> None:
    for key, value in values.items():
        if value is not None and _read(CONF + name + "/" + key) not in (None, value):
            _write(CONF + name + "/" + key, value)
            run(["ip", "neighbour", "flush", "dev", name])


def join(link: Link, have: Link) -> None:
    """Put a link into its bond, or take it out."""
    if link["master"] != have["master"]:
        set_link(link["name"], "down")
        set_link(link["name"], *(["master", link["master"]] if link["master"] else ["nomaster"]))


def complete(link: Link, have: Link) -> None:
    """Add the addresses, routes and rules that a link lacks."""
    name = link["name"]
    if link["members"] and link["primary"] != have["primary"]:
        _write(NET + name + "/bonding/primary", link["primary"] or "")
    for address in (each for each in link["addresses"] if each not in have["addresses"]):
        must(["ip", "address", "replace", address, "dev", name] + ([] if ":" in address else ["broadcast", "+"]))
    if not link.get("dhcp") or have["leases"]:
        # A route through a gateway needs the route to that gateway first.
        for route in sorted((r for r in link["routes"] if r not in have["routes"]), key=lambda r: bool(r["via"])):
            must(_route("append", name, route))
    for rule in (each for each in link["rules"] if each not in have["rules"]):
        run(_rule("del", rule))  # It is hidden from `have` while its address is missing.
        must(_rule("add", rule))
