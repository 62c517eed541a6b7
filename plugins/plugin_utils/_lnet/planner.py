# SPDX-License-Identifier: GPL-3.0-or-later
"""Plan LNet's configuration, the readiness unit and the drop-ins of what waits for it."""

from __future__ import annotations

import fnmatch
from typing import TYPE_CHECKING

from .._core import steps, values
from .._core.context import Request, Role
from .._core.inputs import Inputs
from .._core.render import render
from .._core.steps import Plan
from . import interfaces, mounts, parse, service
from .adopt import LNET_CONF, MODPROBE, MODPROBE_FILES, definitions, describe, survey
from .types import Context, Network, Own, Settings

if TYPE_CHECKING:
    from ...module_utils._lnet.probe import Options

NAME = "lnet"
PROGRAM = "/usr/libexec/ibstack/ib-ready"
READY = "/etc/systemd/system/ib-ready.service"
DROP_IN = "/etc/systemd/system/{}.d/ibstack-ready.conf"
OURS = (PROGRAM, READY, DROP_IN.format("*"), MODPROBE)
FSTAB = "/etc/fstab"
LONGEST_WAIT = 120


def settings(inputs: Inputs) -> Own:
    return {
        "networks": inputs.get("lnet_networks", parse.networks),
        "packages": inputs.get("lnet_packages", values.list_of(values.name(extra="+"))),
        "options": inputs.get("lnet_options", parse.options),
        "o2ib_options": inputs.get("lnet_o2ib_options", parse.options),
        "allow_restart": inputs.get("lnet_allow_restart", values.boolean),
        "interfaces": inputs.get("lnet_ready_interfaces", values.list_of(parse.interface)),
        "services": inputs.get("lnet_ready_services", values.list_of(parse.service)),
        "mounts": inputs.get("lnet_ready_mounts", parse.mount_points),
        "timeout": inputs.get("lnet_ready_timeout", values.integer(0, 7 * 86400)),
    }


def _in_use(own: Own) -> bool:
    return bool(own["networks"] or own["interfaces"] or own["services"] or own["mounts"])


def request(settings: Settings) -> Request[Options]:
    own, common = settings["lnet"], settings["ib_common"]
    if not own["networks"]:
        return Request(files=[*OURS, FSTAB], units=_units(own))
    return Request(
        packages=own["packages"],
        files=[*OURS, FSTAB, LNET_CONF, MODPROBE_FILES],
        units=_units(own),
        probe={"kernel": common["kernel"], "live": common["activate"]},
    )


def _units(own: Own) -> list[str]:
    waiters = [name for name in own["services"] if "@." not in name] + [mounts.unit(each) for each in own["mounts"]]
    return ["ib-ready.service"] * _in_use(own) + [service.UNIT] * bool(own["networks"]) + waiters


def plan(context: Context) -> Plan:
    own = context.settings["lnet"]
    notices = _unknown_waiters(context)
    networks = interfaces.networks(context)
    needs = interfaces.needs(context, networks) if _in_use(own) else []
    wanted = _files(context, networks, needs, notices)
    remove = _stale(context, wanted, notices)
    edits = context.edits({**wanted, **dict.fromkeys(remove)}, programs=[PROGRAM])
    changed = [step.file["path"] for step in edits if step.file]
    packages = [name for name in own["packages"] if networks and name not in context.packages]

    commands = []
    if DROP_IN.format(service.UNIT) in remove:
        notices.append("LNet is no longer configured by this role. lnet.service is left as it is.")
    if service.is_live(context) and (changed or any(context.units[name]["needs_reload"] for name in _units(own))):
        commands.append(steps.reload_systemd())
    reboot: list[str] = []
    if networks:
        _refuse_other_definitions(context, networks)
        # A run must end, so it waits less long than a boot may.
        wait = [PROGRAM, str(min(own["timeout"] or LONGEST_WAIT, LONGEST_WAIT)), *needs]
        commands += service.plan(context, networks, wait, bool(packages), notices, reboot)
        if MODPROBE in changed and context.probe["networks"] and service.same(context.probe["networks"], networks):
            notices.append("LNet is running. Changed module options take effect when it next starts.")

    return {"steps": steps.install(packages) + edits + commands, "notices": notices, "reboot": reboot}


def _text(context: Context, path: str) -> str:
    return (context.files[path]["content"] or "") if path in context.files else ""


def _files(context: Context, networks: list[Network], needs: list[str], notices: list[str]) -> dict[str, str]:
    """In an order that is safe to interrupt: a unit is there before anything requires it."""
    own = context.settings["lnet"]
    if not _in_use(own):
        return {}
    files = {
        PROGRAM: render(NAME, "ib-ready.j2"),
        READY: render(NAME, "ib-ready.service.j2", program=PROGRAM, timeout=own["timeout"], needs=needs),
    }
    for unit, lustre in _waiters(context, bool(networks), notices).items():
        files[DROP_IN.format(unit)] = render(NAME, "waiter.conf.j2", lustre=lustre)
    if networks:
        modules = {"lnet": own["options"], "ko2iblnd": own["o2ib_options"]}
        files[MODPROBE] = render(NAME, "modprobe.conf.j2", networks=service.describe(networks), modules=modules)
        files[DROP_IN.format(service.UNIT)] = render(NAME, "lnet.conf.j2")
    return files


def _unknown_waiters(context: Context) -> list[str]:
    """No refusal: a later play may install them. In an image, a line of fstab has no unit yet."""
    own = context.settings["lnet"]
    listed = {entry.point for entry in mounts.fstab(_text(context, FSTAB))}
    named = [("lnet_ready_services", name, name) for name in own["services"]]
    named += [("lnet_ready_mounts", point, mounts.unit(point)) for point in own["mounts"] if point not in listed]
    return [
        f"{variable} names {name}, which this host does not have. Check the spelling, unless it comes later."
        for variable, name, unit in named
        if unit in context.units and not context.units[unit]["exists"]
    ]


def _waiters(context: Context, with_lnet: bool, notices: list[str]) -> dict[str, bool]:
    """Each unit that waits, and whether it waits for LNet too."""
    own = context.settings["lnet"]
    found = dict.fromkeys([*own["services"], *map(mounts.unit, own["mounts"])], False)
    for entry in mounts.fstab(_text(context, FSTAB)):
        lustre = with_lnet and entry.filesystem in ("lustre", "lustre_tgt")
        if entry.point in own["mounts"] and not entry.can_wait:
            reason = "/etc/fstab mounts it before the network, so waiting would break the boot"
            context.refuse("lnet_ready_mounts", entry.point, reason, "Add _netdev to its options")
        elif lustre and not entry.can_wait:
            notices.append(f"{entry.point} is mounted before the network is up. Add _netdev to it in /etc/fstab.")
        elif lustre:
            found[mounts.unit(entry.point)] = True
    return found


def _stale(context: Context, wanted: dict[str, str], notices: list[str]) -> list[str]:
    """Drop-ins first, so that nothing is left requiring a unit that is gone."""
    stale = [path for own in reversed(OURS) for path in fnmatch.filter(context.files, own) if path not in wanted]
    entries = mounts.fstab(_text(context, FSTAB))
    if READY in stale and any("ib-ready.service" in option for entry in entries for option in entry.options):
        notices.append("/etc/fstab still names ib-ready.service, so the unit stays. Set lnet_ready_interfaces.")
        return [path for path in stale if path not in (READY, PROGRAM)]
    return stale


def _refuse_other_definitions(context: Context, networks: list[Network]) -> None:
    """LNet does not start when its networks are defined twice."""
    value = service.describe(networks)
    for path, option, theirs in definitions(context):
        if path == LNET_CONF:
            remedy = "Take its net and ip2nets sections out; its routes and peers are still imported"
            context.refuse("lnet_networks", value, f"{LNET_CONF} defines networks too", remedy)
        elif path != MODPROBE and (option == "ip2nets" or not _means(theirs, networks)):
            remedy = "Take the option out of that file, or write the same networks in lnet_networks"
            context.refuse("lnet_networks", value, f"{path} already sets {option}={theirs}", remedy)


def _means(text: str, networks: list[Network]) -> bool:
    try:
        return parse.networks(text) == networks
    except values.Invalid:
        return False


ROLE = Role("network", settings, request, plan, reads=("ipoib",), used=_in_use, survey=survey, describe=describe)
