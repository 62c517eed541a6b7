# SPDX-License-Identifier: GPL-3.0-or-later
"""UFM Enterprise on `ib_ufm`: its prerequisites always, and with the user's media the product too."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from ...module_utils._subnet.ports import of_facts
from ...module_utils._system.steps import Command
from ...module_utils._ufm import gv, product
from .._core import refusals, steps
from .._core.context import Cluster, Request, Role
from .._core.media import file_name, on_controller
from .._core.steps import Change, Step
from . import checks, platforms
from .settings import GROUP
from .settings import read as settings
from .types import Context, Own, Plan, Settings, Share

if TYPE_CHECKING:
    from ...module_utils._facts.observation import Observation
    from ...module_utils._ufm.probe import Options, Probe

MEDIA = "/var/cache/ibstack/ufm/media"
FIREWALLS = {
    "firewalld": (["firewall-cmd", "--add-service={}"], ["firewall-cmd", "--permanent", "--add-service={}"]),
    "ufw": (["ufw", "allow", "{}"],),
}


ACTIONS = {
    "enable": Step("enable UFM", Change("UFM", "", "disabled", "enabled")),
    "start": Step("start UFM", Change("UFM", "", "stopped", "running")),
    "restart": Step("restart UFM", Change("UFM", "", "running", "restarted", "manager restart")),
    "wait": Step("wait for UFM", kind="wait"),
}


def request(settings: Settings) -> Request[Options]:
    own = settings["ufm"]
    if not own:
        return Request()
    packages = [name for names in platforms.PACKAGES.values() for name in names]
    return Request(
        packages=[*packages, *(own["packages"] or ()), *platforms.HA_PACKAGES.values()],
        units=product.UNITS,
        probe={
            # Ansible writes a module's arguments to the host's log, and a value may be a password.
            "digests": [(section, key, gv.digest(value or "")) for section, key, value in own["config"]],
            "ports": platforms.PORTS,
            "rest_port": next((value for _section, key, value in own["config"] if key.lower() == "rest_port"), None),
            "peers": own["peers"],
            "ha_device": own["ha_device"],
            "live": settings["ib_common"]["activate"],
        },
    )


def fleet(cluster: Cluster[Settings]) -> dict[str, Share]:
    hosts = list(cluster.members(GROUP))
    seen = {host: cluster.observation(host) for host in hosts}
    traits = {host: _traits(cluster.settings(host)["ufm"], seen[host]) for host in hosts}
    shares: dict[str, Share] = {}
    for host in hosts:
        own = cluster.settings(host)["ufm"]
        shares[host] = {
            "guids": [
                port["id"] for peer in own["peers"] if (one := seen[peer]) for port in of_facts(one["facts"]["devices"])
            ],
            "unseen": [peer for peer in own["peers"] if not seen[peer]],
            "differences": [
                (subject, mine, traits[peer][subject])
                for peer in own["peers"]
                for subject, mine in traits[host].items()
                if traits[peer].get(subject, mine) != mine
            ],
        }
    return shares


def _traits(own: Own, observation: Observation | None) -> dict[str, str]:
    """What the two hosts of a pair must have in common."""
    found = {"ufm_ha_device": own["ha_device"] or "none"}
    probe = cast("Probe | None", observation["probes"].get("ufm")) if observation else None
    if observation and probe:
        found["the system"] = f"{observation['system']['distribution']} {observation['system']['version']}"
        found["the fabric interface"] = own["fabric_interface"] or probe["fabric_interface"] or "ib0"
        if probe["ha_device"]:
            found["the size of ufm_ha_device"] = f"{probe['ha_device']['bytes']} bytes"
    return found


def plan(context: Context) -> Plan:
    own, probe = context.settings["ufm"], context.probe
    if not own:
        return {"steps": []}
    live = context.common["activate"]
    install = bool(own["source"]) and not probe["installed"] and live
    present = probe["installed"] or install
    # pacemaker starts and stops the UFM of a pair.
    serves = present and own["start"] and not (own["ha_device"] or probe["ha_configured"])
    start = serves and live and not probe["running"]
    notices = _judge(context, {"anything", *(["install"] if install else []), *(["start"] if start else [])})
    for key, reason in probe["unplaced"]:
        context.refuse("a key for gv.cfg", key, reason, "Correct ufm_config, or set it there under its section")

    selinux = own["disable_selinux"] and probe["selinux"]["configured"] not in (None, "disabled")
    reboot = live and own["disable_selinux"] and probe["selinux"]["running"] != "disabled"
    may_reboot = reboot and context.common["reboot"] and bool(selinux or not probe["installed"])
    if reboot and not may_reboot and install:
        install = present = serves = start = False
        notices.append("UFM will be installed by the first run after the reboot.")
    packages = [] if probe["installed"] and own["packages"] is None else checks.missing_packages(context)
    firewall = _firewall(context, notices)
    # The standby of a pair has neither gv.cfg nor licences: they are on the disk that the master has mounted.
    has_files = bool(probe["config"]) or install
    licenses = [one for one in own["licenses"] if has_files and probe["licenses"].get(one["name"]) != one["sha256"]]
    keys = probe["differing"] or ([key for _section, key, _value in own["config"]] if install else [])
    actions = _actions(context, keys, serves, start, notices)

    found = steps.install(packages)
    found += [Step("disable SELinux", Change("SELinux", "", probe["selinux"]["configured"], "disabled"))] * selinux
    found += [steps.reboot()] * may_reboot + firewall
    found += [Step("install UFM", Change("UFM", "", None, file_name(own["source"] or "")))] * install
    for name in (one["name"] for one in licenses):
        old = "another file" if name in probe["licenses"] else None
        found.append(Step(f"install the licence {name}", Change("UFM", "licence", old, name)))
    # A value may be a password, so the old one stays on the host.
    edits = [Change("gv.cfg", key, "as found", "as in the inventory") for key in keys]
    found += [Step(f"set {', '.join(keys)} in gv.cfg", *edits)] * bool(keys)
    found += [ACTIONS[action] for action in actions if action in ACTIONS]
    address = context.common["management_address"] or context.system["hostname"]
    location = f"{f'[{address}]' if ':' in address else address}{product.WEB_PATH}"
    if probe["web"]:
        notices.append(f"UFM's web interface is at {probe['protocol']}://{location}")
    elif not present and not own["source"]:
        notices.append("UFM is not installed. Set ufm_source and ufm_license, or run its installer yourself.")
    elif own["source"] and not live and not probe["installed"]:
        notices.append("UFM's installer needs the adapter, so it runs only with ib_activate: true.")
    port = checks.fabric_port(context)
    source = own["source"] or ""
    source = on_controller(source) if install and not own["remote_src"] else source
    return {
        "steps": found,
        "brings_manager": bool(probe["running"] or ("start" in actions and not context.refusals)),
        "notices": notices,
        "reboot": ["SELinux is disabled for UFM from the next boot"] if reboot else [],
        "may_reboot": may_reboot,
        "selinux": selinux,
        "install": install,
        "media": {"source": source, "checksum": own["checksum"], "remote_src": own["remote_src"], "dest": MEDIA},
        "licenses": licenses,
        "license_directory": product.LICENSES,
        "actions": actions,
        "config": own["config"],
        "running": probe["running"],
        "fabric_interface": checks.fabric_interface(context),
        "guid": port["guid"] if port else None,
        "timeout": own["timeout"],
        "location": location,
    }


def _judge(context: Context, stages: set[str]) -> list[str]:
    """Refuses what would stop one of the `stages`. Before UFM is installed, the rest is returned as notices."""
    own = context.settings["ufm"]
    fatal, notices = [], []
    for name, (check, stops) in checks.CHECKS.items():
        if name not in own["ignore"] and stages & set(stops):
            fatal += [(name, fault) for fault in check(context)]
        elif name not in own["ignore"] and not context.probe["installed"]:
            notices += [f"For UFM, {refusals.sentence(*fault[:4])}" for fault in check(context)]
    if context.final or not all(fault.passing for _name, fault in fatal):
        for name, fault in fatal:
            context.refuse(*fault[:3], f"{fault.remedy} (UFM check: {name})")
    for peer in context.share.get("unseen", ()):
        notices.append(f"{peer}, the other host of the pair, is not in this run and was not compared with this one.")
    return notices


def _firewall(context: Context, notices: list[str]) -> list[Step]:
    found = context.probe["firewall"]
    if not found or not found["closed"]:
        return []
    if not context.settings["ufm"]["open_firewall"]:
        closed = " and ".join(found["closed"])
        notices.append(f"{found['program']} keeps {closed} from UFM's web interface. Set ufm_open_firewall: true.")
        return []
    commands = FIREWALLS[found["program"]]
    argvs = [[word.format(service) for word in command] for service in found["closed"] for command in commands]
    change = Change(found["program"], " ".join(found["closed"]), "closed", "open")
    return [steps.run("open the firewall", change, *(Command(argv=argv) for argv in argvs))]


def _actions(context: Context, keys: list[str], serves: bool, start: bool, notices: list[str]) -> list[str]:
    """The steps of the module ib_ufm that follow the installation."""
    own, probe = context.settings["ufm"], context.probe
    live = context.common["activate"]
    unit = context.units.get(probe["unit"] or "")
    enabled = (unit and unit.get("enabled") == "enabled") or probe["boots"]
    outdated = probe["running"] and bool(keys or probe["outdated"])
    restart = outdated and serves and live and own["allow_restart"]
    if outdated and not restart:
        how = "Set ufm_allow_restart: true" if serves else "Restart it yourself"
        notices.append(f"UFM runs with its earlier gv.cfg until it restarts. {how}.")
    wanted = {
        "configure": keys,
        "enable": serves and not enabled,
        "start": start,
        "restart": restart,
        "wait": serves and live and (start or restart or not probe["web"]),
    }
    return [action for action, due in wanted.items() if due]


ROLE = Role("network", settings, request, plan, fleet, watches=True, reads=("ipoib", "opensm"), group=GROUP)
