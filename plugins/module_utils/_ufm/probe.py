# SPDX-License-Identifier: GPL-3.0-or-later
"""A UFM host: the product if it is there, and what its installer and `ufmd` would check."""

import hashlib
import os
import re
from typing import Dict, List, Optional, Tuple

from .._facts.observation import Known
from .._subnet import managers
from .._subnet.managers import Manager
from .._system.host import Host
from .._typing import TypedDict
from . import gv, product, surroundings


class Options(TypedDict):
    digests: List[Tuple[Optional[str], str, str]]
    ports: Dict[str, List[int]]
    rest_port: Optional[str]
    peers: List[str]
    ha_device: Optional[str]
    live: bool


class Probe(TypedDict):
    """gv.cfg itself stays on the host, as it can hold passwords. `differing` and `unplaced` name keys of it."""

    installed: bool
    unit: Optional[str]
    running: bool
    boots: bool
    outdated: bool
    config: Optional[str]
    fabric_interface: Optional[str]
    protocol: str
    web: bool
    licenses: Dict[str, str]
    license_states: List[str]
    unresolved: List[str]
    selinux: surroundings.Selinux
    free_bytes: int
    listeners: List[surroundings.Listener]
    sudoers_included: Optional[bool]
    tmp_is_open: bool
    timezone: bool
    firewall: Optional[surroundings.Firewall]
    netdevs: List[str]
    managers: Dict[str, Optional[List[Manager]]]
    ha_configured: bool
    ha_device: Optional[surroundings.Disk]
    differing: List[str]
    unplaced: List[List[str]]


# Made when the pair is configured: by UFM's HA package, and by pcs for its older releases.
HA_FILES = ("/var/lib/ufm_ha/ha_state", "/etc/corosync/corosync.conf")
# Of the web server behind Apache. The installer does not test it.
REST_PORT = 8000


def probe(host: Host, facts: Known, options: Options) -> Probe:
    state = product.STATE.read(host)
    text, unit = product.read_config(host), product.unit(host)
    running = (unit in facts["units"] and facts["units"][unit]["active"] == "active") or product.manager_runs(host)
    protocol = product.protocol(host)
    names = ["localhost", facts["system"]["hostname"], *options["peers"]]
    differing, unplaced = [], []
    for section, key, digest in options["digests"] if text is not None else ():
        try:
            differing += [key] if gv.differs(text or "", section, key, digest) else []
        except gv.Unplaced as error:
            unplaced.append([key, str(error)])
    return {
        "installed": product.is_installed(host),
        "unit": unit,
        "running": running,
        "boots": bool(host.glob("/etc/rc[35].d/S??ufmd")),
        "outdated": bool(running and unit and state["outdated"] == product.run_id(host, unit)),
        "config": product.config_path(host),
        "fabric_interface": gv.value(text or "", "fabric_interface"),
        "protocol": protocol,
        "web": running and host.live and product.web_answers(protocol),
        "licenses": _licenses(host),
        "license_states": [] if running else _license_states(host),
        "unresolved": [name for name in names if not surroundings.resolves(host, name)],
        "selinux": surroundings.selinux(host),
        "free_bytes": surroundings.free_bytes(host),
        "listeners": [] if running else surroundings.listeners(host, _ports(options, text or "")),
        "sudoers_included": surroundings.sudoers_included(host),
        "tmp_is_open": surroundings.tmp_is_open(host),
        "timezone": host.exists("/etc/localtime"),
        "firewall": surroundings.firewall(host) if options["live"] else None,
        "netdevs": host.listdir("/sys/class/net"),
        "managers": managers.by_port(facts["devices"]) if options["live"] and host.live and not running else {},
        "ha_configured": host.exists(HA_FILES[0]) or (host.exists(HA_FILES[1]) and bool(host.glob("/dev/drbd[0-9]*"))),
        "ha_device": surroundings.block_device(host, options["ha_device"]) if options["ha_device"] else None,
        "differing": differing,
        "unplaced": unplaced,
    }


def _ports(options: Options, config: str) -> Dict[str, List[int]]:
    moved = options["rest_port"] or gv.value(config, "rest_port", "Server") or ""
    return {**options["ports"], "tcp": [*options["ports"]["tcp"], int(moved) if moved.isdecimal() else REST_PORT]}


def _licenses(host: Host) -> Dict[str, str]:
    return {
        os.path.basename(path): hashlib.sha256(host.read_bytes(path) or b"").hexdigest()
        for path in host.glob(product.LICENSES + "/*.lic")
    }


def _license_states(host: Host) -> List[str]:
    """The last column of the table that `ufmlicense` prints."""
    cells = re.findall(r"(?m)\|\s*([A-Za-z][A-Za-z ]*?)\s*\|\s*$", host.run(["ufmlicense"], timeout=30).out)
    return [cell for cell in cells if cell != "Status"]
