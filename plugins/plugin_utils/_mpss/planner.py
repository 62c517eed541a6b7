# SPDX-License-Identifier: GPL-3.0-or-later
"""Plan Intel MPSS on the hosts of ib_xeon_phi: its packages, its configuration and its services."""

from __future__ import annotations

import hashlib
import json
from typing import TYPE_CHECKING, TypeAlias, TypedDict

from ...module_utils._kmod.names import TITLES, rdma_driver
from ...module_utils._mpss import catalog, micctrl, state
from ...module_utils._stack import catalog as stack_catalog
from ...module_utils._stack import risks
from .._core import context as core  # pylint: disable=unused-import
from .._core import steps
from .._core.context import Request, Role
from .._core.media import Staged, file_name, is_url, on_controller
from .._core.render import render
from .._core.steps import Change, Interruption, Step
from .settings import GROUP, Settings, settings

if TYPE_CHECKING:
    from ...module_utils._mpss.install import Orders
    from ...module_utils._mpss.probe import Options, Probe

BLACKLIST = "/etc/modprobe.d/ibstack-mpss.conf"
DROP_IN = "/etc/systemd/system/{}.service.d/ibstack-mpss.conf"


class Start(TypedDict):
    step: str
    micctrl: list[list[str]]
    timeout: int


class Plan(steps.Plan, total=False):
    """The controller keeps the modules that one host builds at `build`, and passes them on to `passed`."""

    install: Orders | None
    stage: list[Staged]
    gpg_keys: list[str]
    build: str
    passed: str
    start: Start | None
    reboot_now: bool
    reboot_timeout: int


Context: TypeAlias = "core.Context[Settings, Probe, None]"


def request(settings: Settings) -> Request[Options]:
    if not settings["mpss"]:
        return Request()
    return Request(
        packages=["mpss-daemon", "ofed-driver-*"],
        files=[BLACKLIST, *map(DROP_IN.format, catalog.SERVICES)],
        units=[f"{name}.service" for name in catalog.SERVICES],
        probe={"kernel": settings["ib_common"]["kernel"], "keep": settings["ofed"]["keep"]},
    )


def plan(context: Context) -> Plan:
    own = context.settings["mpss"]
    if not own or not _supported(context):
        return {}
    parts = _with_ofed_parts(context)
    install = _install(context, parts)
    # Before the install, what it will bring; afterwards, what it did bring.
    services = list(catalog.SERVICES if parts else catalog.SERVICES[:1]) if install else list(context.probe["enabled"])
    edits = context.edits(_files(services))
    live = context.common["activate"] and context.system["systemd"]
    # An ofed-mic that runs has reached the cards with what root has.
    needs_key = own["ssh_key"] and "ofed-mic" in services and (install or not _is_active(context, "ofed-mic"))
    ssh_key = bool(live and needs_key and not context.probe["ssh_key"])
    new_key = bool(ssh_key or (needs_key and context.probe["key_undelivered"]))
    start, restart, reboot = _activation(context, services, bool(install), new_key) if live else (False, False, [])
    reload = live and (bool(edits) or any(unit["needs_reload"] for unit in context.units.values()))

    found = (_install_steps(context, install) if install else []) + edits + [steps.reload_systemd()] * reload
    found += [steps.enable(f"{name}.service", not live) for name in services if not context.probe["enabled"].get(name)]
    if ssh_key:
        argv = ["ssh-keygen", "-q", "-t", "rsa", "-N", "", "-C", micctrl.KEY_COMMENT, "-f", micctrl.KEY]
        made = Change(micctrl.KEY, "", "absent", "present")
        found.append(steps.run("make root an ssh key for the cards", made, {"argv": argv, "creates": micctrl.KEY}))
    verb, names = "restart" if restart else "start", ", ".join(services)
    change = (
        Change(names, "", "running", "restarted", "service restart")
        if restart
        else Change(names, "", "stopped", "running")
    )
    found += [Step(f"{verb} {names} and wait for the cards", change)] * start
    reboot_now = bool(reboot and context.common["reboot"] and not context.probe["users"])
    return {
        "steps": found + [steps.reboot()] * reboot_now,
        "notices": _notices(context, parts, bool(install)),
        "reboot": reboot,
        "reboot_now": reboot_now,
        "reboot_timeout": context.settings["ofed"]["reboot_timeout"],
        "install": install,
        **(_staging(context, install) if install else Plan()),
        "start": {"step": verb, "micctrl": own["micctrl"], "timeout": own["timeout"]} if start else None,
    }


def _supported(context: Context) -> bool:
    system = context.system
    if system["family"] == "debian" or system["architecture"] != "x86_64":
        reason = f"MPSS runs on RHEL and SUSE for x86_64, and this is {system['name']} on {system['architecture']}"
        context.refuse("group", GROUP, reason, "Take the host out of the group")
        return False
    fitted = context.probe["fitted"]
    if context.common["activate"] and fitted and not fitted["x100"]:
        reason = "its cards are x200, which need MPSS 4" if fitted["x200"] else "its PCI bus has no Xeon Phi x100"
        remedy = "Take the host out of the group; a socketed Knights Landing needs no MPSS"
        context.refuse("group", GROUP, reason, remedy)
        return False
    return True


def _stack(context: Context) -> str:
    """The stack that will be there when this role runs."""
    wanted = context.settings["ofed"]["stack"]
    return (context.facts["stack"]["installed"]["kind"] or "inbox") if context.final or wanted == "auto" else wanted


def _with_ofed_parts(context: Context) -> bool:
    chosen, stack = context.settings["mpss"]["ofed"], _stack(context)
    if chosen and stack != "ofed":
        reason = f"Intel's OFED parts go on OpenFabrics OFED, and this host has {TITLES[stack]}"
        context.refuse("mpss_ofed", True, reason, "Set ofed_stack: ofed, or mpss_ofed: auto")
    if chosen is not None:
        return bool(chosen and stack == "ofed")
    # OFED 3.12-1 and later build the same parts themselves under --with-xeon-phi.
    built_in = "ibscif" in context.probe["modules"] and not catalog.has(context.packages, catalog.DRIVER)
    return stack == "ofed" and not built_in


def _install(context: Context, parts: bool) -> Orders | None:
    """The options of ib_mpss_install, if it has work."""
    own, probe, stack = context.settings["mpss"], context.probe, context.settings["ofed"]
    kernel, record = probe["kernel"], probe["record"]
    if not own["source"]:
        if "mpss-daemon" not in context.packages or "mic" not in probe["modules"] or record["pending"]:
            reason = f"the host is in {GROUP} and has no MPSS for kernel {kernel}"
            context.refuse("mpss_source", None, reason, "Give mpss-<version>-linux.tar, and its mpss_checksum")
        return None
    identity = hashlib.sha256(json.dumps([own["checksum"], parts, sorted(own["exclude"])]).encode()).hexdigest()[:16]
    whole = "mic" in probe["modules"] and not (parts and (probe["displaced"] or "ibscif" not in probe["modules"]))
    if record["identity"] == identity and probe["intact"] and whole and not record["pending"]:
        return None
    named = catalog.FILE_NAME.search(file_name(own["source"]))
    if named and (unfit := catalog.unfit(named[1], kernel)):
        context.refuse("mpss_source", own["source"], *unfit)
    if probe["rolled_back"] == identity:
        reason = "the host lost its management network with this MPSS and rolled it back"
        context.refuse("mpss_source", own["source"], reason, f"Fix the cause, then remove {state.ROLLED_BACK} there")
    allowed = stack["remove_bystanders"]
    unwelcome = sorted(set(probe["bystanders"]) - set(stack_catalog.matching(probe["bystanders"], *allowed)))
    if parts and unwelcome and context.final:
        reason = f"Intel's OFED parts would also remove {', '.join(unwelcome)}"
        context.refuse("ofed_remove_bystanders", allowed, reason, "List them there, or in ofed_keep_packages")
    common = context.common
    drivers = {rdma_driver(each["vendor"], each["device_id"]) for each in context.facts["adapters"]}
    on_host = own["remote_src"] and not is_url(own["source"])
    return {
        "source": own["source"] if on_host else f"{state.STAGED}/mpss.tar",
        "checksum": own["checksum"],
        "identity": identity,
        "kernel": kernel,
        "ofed": parts,
        "exclude": own["exclude"],
        "keep": stack["keep"],
        "remove_bystanders": allowed,
        "drivers": sorted(filter(None, drivers)) if common["activate"] else [],
        "activate": bool(common["activate"] and context.system["systemd"]),
        "reboot": common["reboot"],
        "guard_timeout": stack["guard_timeout"],
        "management_address": common["management_address"],
    }


def _staging(context: Context, install: Orders) -> Plan:
    """What to put on the host first, and where the controller keeps the modules that one host builds for its like."""
    own, system = context.settings["mpss"], context.system
    source = on_controller(own["source"] or "")
    media: Staged = {"source": source, "checksum": own["checksum"], "remote_src": False, "dest": install["source"]}
    key = f"mpss-{install['identity']}-{system['distribution']}-{system['version']}-{install['kernel']}"
    return {
        "stage": [] if install["source"] == own["source"] else [media],
        "gpg_keys": [on_controller(path) for path in own["gpg_keys"]],
        "passed": f"{state.STAGED}/passed.tar",
        "build": f"{context.settings['ofed']['build_cache']}/{key}",
    }


def _install_steps(context: Context, install: Orders) -> list[Step]:
    name = file_name(context.settings["mpss"]["source"] or "")
    going = context.probe["displaced"] + context.probe["bystanders"] if install["ofed"] else []
    parts = ", with its OFED parts" * install["ofed"]
    reload: Interruption | None = "driver reload" if install["activate"] and install["ofed"] else None
    removal = Step(f"remove {', '.join(going)}", Change("packages", "", " ".join(going), None))
    change = Change("MPSS", "", context.probe["record"]["version"], name + parts, reload)
    return [removal] * bool(going) + [Step(f"install {name} for kernel {install['kernel']}{parts}", change)]


def _files(services: list[str]) -> dict[str, str]:
    files = {DROP_IN.format(name): render("mpss", f"{name}.conf.j2") for name in services}
    return {BLACKLIST: render("mpss", "modprobe.conf.j2"), **files}


def _is_active(context: Context, service: str) -> bool:
    return bool(context.units[f"{service}.service"]["active"] == "active")


def _activation(context: Context, services: list[str], installing: bool, new_key: bool) -> tuple[bool, bool, list[str]]:
    """Whether to start the services, whether to stop them first, and the reasons for a reboot."""
    probe = context.probe
    if installing:
        waits = probe["users"] + (risks.reasons(context.facts["management"]) if probe["displaced"] else [])
        return not waits, False, waits
    if not probe["running_kernel_has_mic"]:
        return False, False, [f"MPSS has modules for kernel {probe['kernel']}, not for the running one"]
    if "ofed-mic" in services and context.facts["stack"]["loaded"]["stale"]:
        return False, False, ["the RDMA core in memory is not the one that ofed-mic is built for"]
    running = [name for name in services if _is_active(context, name)]
    commands = micctrl.pending(context.settings["mpss"]["micctrl"], probe["record"]["micctrl"])
    reconfigure = probe["unconfigured"] or commands or new_key
    up = running or probe["daemon"] or context.units["mpss.service"]["active"] in catalog.UP
    restart = bool(probe["stale"] or (up and reconfigure))
    if restart and probe["users"]:
        return False, False, [f"the cards must restart, but {'; '.join(probe['users'])}"]
    return bool(restart or reconfigure or running != services), restart, []


def _notices(context: Context, parts: bool, installing: bool) -> list[str]:
    stack = _stack(context)
    if installing and not parts and stack != "ofed" and context.settings["mpss"]["ofed"] is None:
        return [f"MPSS goes on without its OFED parts, which do not fit {TITLES[stack]}: the cards get no InfiniBand."]
    return []


ROLE = Role("drivers", settings, request, plan, reads=("ofed",), group=GROUP)
