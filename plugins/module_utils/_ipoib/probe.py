# SPDX-License-Identifier: GPL-3.0-or-later
"""What the ipoib planner needs to know about a host."""

import os
from typing import Dict, List, Optional

from .._facts.management import Session, ssh_session
from .._facts.observation import Known
from .._system.commands import SYSTEM_PATH
from .._system.files import File
from .._system.formats import variables
from .._system.host import Host
from .._typing import NotRequired, TypedDict
from . import definitions, live, users
from .files import STATE
from .marks import MARK
from .types import Definition, Links, State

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


class Options(TypedDict):
    names: List[str]
    activate: bool
    survey: NotRequired[bool]  # Read every IPoIB interface's files, also with no such interface in the kernel.


class Probe(TypedDict, total=False):
    """Empty for a host that has no interface of the role's and is to have none."""

    state: State
    ours: Dict[str, File]
    theirs: List[Definition]
    shared: Dict[str, str]  # The files that hold several interfaces.
    tables: Dict[str, int]
    gateway_device: Optional[str]  # The only interface whose ifcfg file may give the default route.
    live: Links
    users: Dict[str, List[str]]
    session: Optional[Session]
    units: Dict[str, List[str]]
    programs: List[str]
    ifcfg_plugin: bool
    enhanced_switch: bool
    networkd_files: List[str]
    netdevs: List[str]


def probe(host: Host, facts: Known, options: Options) -> Probe:
    state = STATE.read(host)
    ours = _our_files(host)
    if not (options["names"] or options.get("survey") or state["links"] or state["applied"] or ours):
        return {}
    links = live.read(host, facts["interfaces"]) if options["activate"] else {}
    names = set(options["names"]) | {each["name"] for each in facts["interfaces"]}
    written = [each for each in definitions.definitions(host, names) if each["file"] not in ours]
    names |= definitions.ipoib_names(written) if options.get("survey") else set()
    theirs = [each for each in written if each["name"] in names or each["guid"]]
    shared = definitions.netplan_files(host) + definitions.ifupdown_files(host)
    return {
        "state": state,
        "ours": ours,
        "theirs": theirs,
        "shared": {path: definitions.text_of(host, path) for path in shared if path not in ours},
        "tables": definitions.route_tables(host),
        "gateway_device": variables(host.read("/etc/sysconfig/network") or "").get("GATEWAYDEV"),
        "live": links,
        "users": users.users(host, links),
        "session": ssh_session(host) if links else None,
        "units": _units(host, options["activate"]),
        "programs": [p for p in PROGRAMS if any(host.exists(os.path.join(d, p)) for d in SYSTEM_PATH.split(":"))],
        "ifcfg_plugin": any(
            host.glob(directory + "libnm-settings-plugin-ifcfg-rh.so")
            for directory in (
                "/usr/lib*/NetworkManager/",
                "/usr/lib*/NetworkManager/*/",
                "/usr/lib/*/NetworkManager/*/",
            )
        ),
        "enhanced_switch": host.exists("/sys/module/ib_ipoib/parameters/ipoib_enhanced"),
        "networkd_files": [path for path in host.glob("/etc/systemd/network/*.net*") if path not in ours],
        "netdevs": host.listdir("/sys/class/net"),
    }


def _our_files(host: Host) -> Dict[str, File]:
    paths = [path for pattern in OUR_FILES for path in host.glob(pattern) if not definitions.LEFTOVER.search(path)]
    marked = [path for path in paths if MARK.encode() in (host.read_bytes(path, 200) or b"")]
    return {path: {"content": definitions.text_of(host, path), "mode": host.mode(path)} for path in marked}


def _units(host: Host, activate: bool) -> Dict[str, List[str]]:
    enabled = [name for name in UNITS if host.glob(f"/etc/systemd/system/*.wants/{name}.service")]
    if host.glob("/etc/rc.d/rc3.d/S*network"):
        enabled.append("network")
    answers = host.run(["systemctl", "is-active"] + [name + ".service" for name in UNITS]).out if activate else ""
    return {"enabled": enabled, "active": [name for name, word in zip(UNITS, answers.split()) if word == "active"]}
