# SPDX-License-Identifier: GPL-3.0-or-later
"""What UFM's installer and `ufmd` check. Each check yields what it finds wrong, so that all is told in one list."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ...module_utils._subnet.managers import describe
from ...module_utils._subnet.ports import NamedPort, of_facts
from .._core.published import interfaces
from . import platforms
from .types import Context

GIGABYTE = 10**9


class Fault(NamedTuple):
    """The parts of a refusal. `passing` marks what a step on another host may yet cure."""

    subject: str
    value: object
    reason: str
    remedy: str
    passing: bool = False


Faults = Iterator[Fault]


def fabric_interface(context: Context) -> str:
    return context.settings["ufm"]["fabric_interface"] or context.probe["fabric_interface"] or "ib0"


def fabric_port(context: Context) -> NamedPort | None:
    name = fabric_interface(context)
    return next((port for port in of_facts(context.facts["devices"]) if name in port["netdevs"]), None)


def missing_packages(context: Context) -> list[str]:
    given = context.settings["ufm"]["packages"]
    wanted = platforms.PACKAGES.get(platforms.name(context.system), []) if given is None else given
    return [name for name in wanted if name not in context.packages]


def system(context: Context) -> Faults:
    here, source = platforms.name(context.system), context.settings["ufm"]["source"]
    meant = platforms.of_media(source)
    if context.system["architecture"] != "x86_64":
        yield Fault("the architecture", context.system["architecture"], "UFM needs x86_64", "Choose another host")
    if source and meant and meant != here:
        yield Fault(
            "ufm_source", source.partition("?")[0], f"it is for {meant}, not {here}", "Give this system's media"
        )
    elif not meant and here not in platforms.SYSTEMS:
        yield Fault("the system", here, "UFM does not support it", "Use RHEL 7 to 9 or an LTS release of Ubuntu")


def stack(context: Context) -> Faults:
    installed = context.facts["stack"]["installed"]
    kind, major = installed["kind"], re.match(r"\d+", installed["version"] or "")
    if context.is_due("ofed") and context.plans["ofed"].get("stack") != "inbox":
        return
    remedy = "Set ofed_stack to doca or mlnx_ofed, with its media"
    if kind not in ("doca", "mlnx_ofed"):
        yield Fault("the driver stack", kind or "none", "UFM needs NVIDIA's", remedy)
    elif kind == "mlnx_ofed" and major and int(major[0]) < platforms.OLDEST_MLNX_OFED:
        yield Fault("the driver stack", f"{kind} {installed['version']}", "UFM needs 5.0 or later", remedy)


def names(context: Context) -> Faults:
    for name in context.probe["unresolved"]:
        if name not in context.settings["ufm"]["peers"]:
            yield Fault("the name to resolve", name, "it has no address on this host", "Add it to /etc/hosts or DNS")


def selinux(context: Context) -> Faults:
    mode = context.probe["selinux"]["running"]
    if mode != "disabled" and not context.settings["ufm"]["disable_selinux"]:
        yield Fault("SELinux", mode, "UFM needs it disabled", "Set ufm_disable_selinux: true, which takes a reboot")


def disk(context: Context) -> Faults:
    free, needed = context.probe["free_bytes"] / GIGABYTE, context.settings["ufm"]["disk_gb"]
    if free < needed:
        yield Fault("the free space for /opt/ufm", f"{free:.1f} GB", f"ufm_disk_gb asks for {needed:g}", "Free some")


def ports(context: Context) -> Faults:
    for one in context.probe["listeners"]:
        if not (one["port"] in platforms.WEB_PORTS and one["program"] in platforms.WEB_SERVERS):
            holder = one["program"] or "another program"
            yield Fault(
                f"{one['protocol']} port {one['port']}", f"held by {holder}", "UFM needs it", "Move or stop that"
            )


def basics(context: Context) -> Faults:
    probe = context.probe
    if not probe["timezone"]:
        yield Fault("/etc/localtime", "missing", "UFM needs a time zone", "Set one with timedatectl")
    if not probe["tmp_is_open"]:
        yield Fault("/tmp", "closed to others", "UFM's user writes there", "Run chmod 1777 /tmp")
    if probe["sudoers_included"] is None and "sudo" not in missing_packages(context):
        yield Fault("sudo", "not installed", "UFM needs it", "Add it to ufm_packages")
    elif probe["sudoers_included"] is False:
        yield Fault("/etc/sudoers.d", "not included", "UFM puts its rules there", "Add an #includedir line with visudo")


def license_(context: Context) -> Faults:
    probe, given = context.probe, context.settings["ufm"]["licenses"]
    remedy = "Set ufm_license to the .lic file from NVIDIA's licensing portal"
    if any(probe["licenses"].get(one["name"]) != one["sha256"] for one in given):
        return
    if probe["license_states"] and "Valid" not in probe["license_states"]:
        yield Fault("the licence", ", ".join(probe["license_states"]), "ufmlicense shows no valid one", remedy)
    elif not (probe["installed"] or probe["licenses"]):
        yield Fault("ufm_license", None, "UFM needs a licence", remedy)


def interface(context: Context) -> Faults:
    name, own = fabric_interface(context), context.settings["ufm"]
    subject = "the fabric interface (ufm_fabric_interface, else gv.cfg)"
    stops = f"so ufmd would stop with `Not valid IP address for fabric interface {name}`"
    remedy = f"Give {name} an address or network in this host's ipoib_interfaces. Other hosts need none"
    listed = next((one for one in interfaces(context.settings) if one["name"] == name), None)
    promised = bool(listed and (listed["address"] or listed["dhcp"]))
    found = next((one for one in context.facts["interfaces"] if one["name"] == name), None)
    others = ", ".join(one["name"] for one in context.facts["interfaces"])
    if listed and not promised:
        yield Fault(subject, name, f"ipoib_interfaces gives it no IPv4 address, {stops}", remedy)
    elif not context.common["activate"] or (promised and not context.final):
        pass
    elif found is None and others:
        yield Fault(subject, name, f"the host has no such IPoIB interface, only {others}", "Set ufm_fabric_interface")
    elif found is None or not any(":" not in address for address in found["addresses"] or ()):
        yield Fault(
            subject, name, f"it has no IPv4 address, {stops}", "Run the role ipoib first" if promised else remedy
        )
    elif not found["up"]:
        yield Fault(subject, name, "it is down", "Run the role ipoib first" if promised else remedy)
    management = own["management_interface"]
    if management and management not in context.probe["netdevs"] and context.common["activate"]:
        known = ", ".join(context.probe["netdevs"])
        yield Fault("ufm_management_interface", management, "the host has no such interface", f"Use one of {known}")


def other_manager(context: Context) -> Faults:
    port = fabric_port(context)
    seen = context.probe["managers"].get(port["id"] if port else "") or []
    for one in seen:
        if one["state"] != "inactive" and one["guid"] not in context.share.get("guids", ()):
            remedy = "Stop it, or take its host out of ib_subnet_managers. It was left alone"
            yield Fault(
                "the subnet's manager", describe(one), "UFM does not start beside another", remedy, passing=True
            )


def ha(context: Context) -> Faults:
    own, probe = context.settings["ufm"], context.probe
    if not own["ha_device"] or probe["ha_configured"]:
        return
    device = probe["ha_device"]
    if device is None:
        yield Fault("ufm_ha_device", own["ha_device"], "it is not a block device", "Give a spare disk or partition")
    elif device["used_by"]:
        reason = f"it is in use ({', '.join(device['used_by'])}), and setting up the pair formats it"
        yield Fault("ufm_ha_device", own["ha_device"], reason, "Give a spare disk or partition")
    for name in set(own["peers"]) & set(probe["unresolved"]):
        yield Fault("the other host of the pair", name, "its name has no address here", "Add it to /etc/hosts or DNS")
    installed = [*context.packages, *missing_packages(context)]
    lacking = [need for need, pattern in platforms.HA_PACKAGES.items() if not fnmatch.filter(installed, pattern)]
    if lacking:
        yield Fault("what an HA pair needs", ", ".join(lacking), "it is not installed", "Add it to ufm_packages")
    for subject, mine, theirs in context.share.get("differences", ()):
        yield Fault(subject, mine, f"the other host of the pair has {theirs}", "Make the two alike")


# Name to the check, and the steps that must not be taken while it fails.
CHECKS: dict[str, tuple[Callable[[Context], Faults], tuple[str, ...]]] = {
    "system": (system, ("install",)),
    "stack": (stack, ("install",)),
    "names": (names, ("install", "start")),
    "selinux": (selinux, ("install",)),
    "disk": (disk, ("install",)),
    "ports": (ports, ("install", "start")),
    "basics": (basics, ("install",)),
    "license": (license_, ("install", "start")),
    "interface": (interface, ("install", "start", "anything")),
    "other_manager": (other_manager, ("install", "start")),
    "ha": (ha, ("anything",)),
}
NAMES = tuple(CHECKS)
