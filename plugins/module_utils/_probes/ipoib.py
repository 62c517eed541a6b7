# SPDX-License-Identifier: GPL-3.0-or-later
"""What the ipoib planner needs to know about a host."""

import os
import stat
from typing import Any, Dict, List

from .._files import read_state, state_path
from .._host import SYSTEM_PATH, Host
from .._ipoib import definitions, live, users
from .._ipoib.marks import MARK

UNITS = ("NetworkManager", "wicked", "systemd-networkd", "network", "networking")
PROGRAMS = ("ip", "nmcli", "netplan", "wicked", "networkctl", "ifquery", "dhclient")
OUR_FILES = (
    "/etc/sysconfig/network-scripts/*-*",
    "/etc/sysconfig/network/if*-*",
    "/etc/NetworkManager/*/*ibstack*",
    "/etc/netplan/*ibstack*",
    "/etc/systemd/network/*ibstack*",
    "/etc/systemd/network/*.d/ibstack.conf",
    "/etc/systemd/system/network.service.d/*ibstack*",
    "/etc/network/interfaces.d/*ibstack*",
    "/etc/systemd/networkd.conf.d/*ibstack*",
    "/etc/udev/rules.d/*ibstack-ipoib*",
    "/etc/sysctl.d/*ibstack-ipoib*",
)


def probe(host: Host, facts: Dict[str, Any], options: Dict[str, Any]) -> Dict[str, Any]:
    state = read_state(state_path("ipoib"), host) or {}
    ours = _our_files(host)
    if not (options["names"] or state.get("links") or state.get("applied") or ours):
        return {}
    links = live.read(host, facts["interfaces"]) if options["activate"] else {}
    names = set(options["names"]) | {each["name"] for each in facts["interfaces"]}
    theirs = [
        each
        for each in definitions.definitions(host)
        if each["file"] not in ours and (each["name"] in names or each["guid"])
    ]
    netplan = [path for top in ("lib", "etc", "run") for path in host.glob(f"/{top}/netplan/*.yaml")]
    ifupdown = definitions.ifupdown_files(host)
    return {
        "state": state,
        "ours": ours,
        "theirs": theirs,
        # Files that hold several interfaces. Latin-1 carries every byte there and back.
        "shared": {path: _bytes(host, path) for path in netplan + ifupdown if path not in ours},
        "live": links,
        "users": users.users(host, links),
        "session": users.session(host) if links else None,
        "units": _units(host, options["activate"]),
        "programs": [p for p in PROGRAMS if any(host.exists(os.path.join(d, p)) for d in SYSTEM_PATH.split(":"))],
        "ifcfg_plugin": any(
            host.glob(folder + "libnm-settings-plugin-ifcfg-rh.so")
            for folder in ("/usr/lib*/NetworkManager/", "/usr/lib*/NetworkManager/*/", "/usr/lib/*/NetworkManager/*/")
        ),
        "enhanced_switch": host.exists("/sys/module/ib_ipoib/parameters/ipoib_enhanced"),
        "networkd_files": [path for path in host.glob("/etc/systemd/network/*.net*") if path not in ours],
        "netdevs": host.listdir("/sys/class/net"),
    }


def _bytes(host: Host, path: str) -> str:
    return (host.read_bytes(path) or b"").decode("latin-1")


def _our_files(host: Host) -> Dict[str, Dict[str, str]]:
    found = {}
    for path in (path for pattern in OUR_FILES for path in host.glob(pattern)):
        status = host.stat(path)
        if status and not definitions.LEFTOVER.search(path) and MARK.encode() in (host.read_bytes(path, 200) or b""):
            found[path] = {"content": _bytes(host, path), "mode": f"{stat.S_IMODE(status.st_mode):04o}"}
    return found


def _units(host: Host, activate: bool) -> Dict[str, List[str]]:
    enabled = [name for name in UNITS if host.glob(f"/etc/systemd/system/*.wants/{name}.service")]
    if host.glob("/etc/rc.d/rc3.d/S*network"):
        enabled.append("network")
    answers = host.run(["systemctl", "is-active"] + [name + ".service" for name in UNITS]).out if activate else ""
    return {"enabled": enabled, "active": [name for name, word in zip(UNITS, answers.split()) if word == "active"]}
