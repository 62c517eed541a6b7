# SPDX-License-Identifier: GPL-3.0-or-later
"""Plan Intel MPSS on the hosts of ib_xeon_phi: its packages, its configuration and its services."""

from __future__ import annotations

import hashlib
import json
import posixpath
import re
import shlex
from typing import Any

from ...module_utils._kmod.names import TITLES, rdma_driver
from ...module_utils._mpss import catalog, micctrl, state
from ...module_utils._stack import catalog as stack_catalog
from ...module_utils._stack import risks
from .._core import values
from .._core.context import Context, Record, Request
from .._core.inputs import Inputs
from .._core.render import render
from .._core.values import Invalid
from .._ofed.settings import file_name, is_url, location, on_controller

ROLE = "mpss"
GROUP = "ib_xeon_phi"
BLACKLIST = "/etc/modprobe.d/ibstack-mpss.conf"
DROP_IN = "/etc/systemd/system/{}.service.d/ibstack-mpss.conf"


def settings(inputs: Inputs) -> Record:
    if GROUP not in inputs.groups:
        return {}
    own = {
        "source": inputs.get("mpss_source", location),
        "checksum": inputs.get("mpss_checksum", values.checksum),
        "remote_src": inputs.get("mpss_remote_src", values.boolean),
        "gpg_keys": inputs.get("mpss_gpg_keys", lambda value: [values.text(key) for key in values.sequence(value)]),
        "ofed": inputs.get("mpss_ofed", _auto),
        "exclude": inputs.get("mpss_exclude", values.list_of(_pattern)),
        "micctrl": inputs.get("mpss_micctrl", lambda value: [_command(each) for each in values.sequence(value)]),
        "ssh_key": inputs.get("mpss_ssh_key", values.boolean),
        "timeout": inputs.get("mpss_boot_timeout", values.integer(1, 3600)),
    }
    if own["source"] and values.is_blank(inputs.raw("mpss_checksum")):
        inputs.refuse("mpss_checksum", None, "mpss_source needs one", "Write sha256: and what sha256sum prints")
    if own["source"] and own["remote_src"] and not own["source"].startswith("/") and not is_url(own["source"]):
        inputs.refuse("mpss_source", own["source"], "mpss_remote_src needs a path on the host", "Start it with /")
    return own


def _auto(value: Any) -> bool | None:
    try:
        return None if str(value).strip().lower() == "auto" else values.boolean(value)
    except Invalid:
        raise Invalid("it is not a known choice", "Write auto, true or false") from None


def _pattern(value: Any) -> str:
    pattern = values.text(value)
    if not re.fullmatch(r"[\w.+*?-]+", pattern):
        raise Invalid("it is not a package name", "Give names, with * where you need it")
    if stack_catalog.matching(["mpss-daemon"], pattern):
        raise Invalid("it would leave out mpss-daemon", "Name only what the cards can do without")
    return pattern


def _command(value: Any) -> list[str]:
    try:
        words = [values.text(word) for word in value] if isinstance(value, list) else shlex.split(values.text(value))
    except ValueError as error:
        raise Invalid(f"a command cannot be read ({error})", "Give each as one line of micctrl's arguments") from None
    words = words[1:] if words[:1] == ["micctrl"] else words
    if not words or not words[0].startswith("-"):
        raise Invalid("a command starts with no option", "Write it like --addbridge=br0 --type=internal")
    return words


def request(settings: Record) -> Request:
    if not settings[ROLE]:
        return Request()
    return Request(
        packages=["mpss-daemon", "ofed-driver-*"],
        files=[BLACKLIST, *map(DROP_IN.format, catalog.SERVICES)],
        units=[f"{name}.service" for name in catalog.SERVICES],
        probe={"kernel": settings["ib_common"]["kernel"], "keep": settings["ofed"]["keep"]},
    )


def plan(context: Context) -> Record:
    own = context.settings[ROLE]
    if not own or not _supported(context):
        return {}
    parts = _with_ofed_parts(context)
    install = _install(context, parts)
    # Before the install, what it will bring; afterwards, what it did bring.
    services = list(catalog.SERVICES if parts else catalog.SERVICES[:1]) if install else list(context.probe["enabled"])
    write = [change for path, text in _files(services).items() if (change := context.file_change(path, text))]
    enable = [f"{name}.service" for name in services if not context.probe["enabled"].get(name)]
    live = context.settings["ib_common"]["activate"] and context.system["systemd"]
    # An ofed-mic that runs has reached the cards with what root has.
    needs_key = own["ssh_key"] and "ofed-mic" in services and (install or not _is_active(context, "ofed-mic"))
    ssh_key = bool(live and needs_key and not context.probe["ssh_key"])
    new_key = bool(ssh_key or (needs_key and context.probe["key_undelivered"]))
    start, restart, reboot = _activation(context, services, bool(install), new_key) if live else (False, False, [])
    reload = live and (bool(write) or any(unit["needs_reload"] for unit in context.units.values()))

    steps = _install_steps(context, install) if install else []
    steps += [f"write {change['path']}" for change in write] + ["reload systemd"] * reload
    steps += [f"enable {unit}" for unit in enable] + ["make root an ssh key for the cards"] * ssh_key
    steps += [f"{'restart' if restart else 'start'} {', '.join(services)} and wait for the cards"] * start
    reboot_now = bool(reboot and context.settings["ib_common"]["reboot"] and not context.probe["users"])
    steps += ["reboot"] * reboot_now
    return {
        "steps": steps,
        "notices": _notices(context, parts, bool(install)),
        "reboot": reboot,
        "reboot_now": reboot_now,
        "reboot_timeout": context.settings["ofed"]["reboot_timeout"],
        "install": install,
        **(_staging(context, install) if install else {}),
        "folders": [posixpath.dirname(change["path"]) for change in write if change["path"] not in context.files],
        "write": write,
        "reload": reload,
        "enable": ["systemctl", *([] if live else ["--root=/"]), "enable", *enable] if enable else [],
        "ssh_key": ssh_key,
        "key_comment": micctrl.KEY_COMMENT,
        "start": {"step": "restart" if restart else "start", "micctrl": own["micctrl"], "timeout": own["timeout"]}
        if start
        else None,
    }


def _supported(context: Context) -> bool:
    system = context.system
    if system["family"] == "debian" or system["architecture"] != "x86_64":
        reason = f"MPSS runs on RHEL and SUSE for x86_64, and this is {system['name']} on {system['architecture']}"
        context.refuse("group", GROUP, reason, "Take the host out of the group")
        return False
    fitted = context.probe["fitted"]
    if context.settings["ib_common"]["activate"] and fitted and not fitted["x100"]:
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
    chosen, stack = context.settings[ROLE]["ofed"], _stack(context)
    if chosen and stack != "ofed":
        reason = f"Intel's OFED parts go on OpenFabrics OFED, and this host has {TITLES[stack]}"
        context.refuse("mpss_ofed", True, reason, "Set ofed_stack: ofed, or mpss_ofed: auto")
    if chosen is not None:
        return bool(chosen and stack == "ofed")
    # OFED 3.12-1 and later build the same parts themselves under --with-xeon-phi.
    built_in = "ibscif" in context.probe["modules"] and not catalog.has(context.packages, catalog.DRIVER)
    return stack == "ofed" and not built_in


def _install(context: Context, parts: bool) -> Record | None:
    """The options of ib_mpss_install, if it has work."""
    own, probe, stack = context.settings[ROLE], context.probe, context.settings["ofed"]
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
        reason = "the host lost its management network with this MPSS and took it back"
        context.refuse("mpss_source", own["source"], reason, f"Mend the cause, then remove {state.ROLLED_BACK} there")
    allowed = stack["remove_bystanders"]
    unwelcome = sorted(set(probe["bystanders"]) - set(stack_catalog.matching(probe["bystanders"], *allowed)))
    if parts and unwelcome and context.final:
        reason = f"Intel's OFED parts would also remove {', '.join(unwelcome)}"
        context.refuse("ofed_remove_bystanders", allowed, reason, "List them there, or in ofed_keep_packages")
    common = context.settings["ib_common"]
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


def _staging(context: Context, install: Record) -> Record:
    """What to put on the host first, and where the controller keeps the modules that one host builds for its like."""
    own, system = context.settings[ROLE], context.system
    source = on_controller(own["source"])
    media = {"source": source, "checksum": own["checksum"], "remote_src": False, "dest": install["source"]}
    key = "-".join(["mpss", install["identity"], system["distribution"], system["version"], install["kernel"]])
    return {
        "stage": [] if install["source"] == own["source"] else [media],
        "gpg_keys": [on_controller(path) for path in own["gpg_keys"]],
        "handed": f"{state.STAGED}/handed.tar",
        "build": f"{context.settings['ofed']['build_cache']}/{key}",
    }


def _install_steps(context: Context, install: Record) -> list[str]:
    name = file_name(context.settings[ROLE]["source"])
    going = context.probe["displaced"] + context.probe["bystanders"] if install["ofed"] else []
    parts = ", with its OFED parts" * install["ofed"]
    return [f"remove {', '.join(going)}"] * bool(going) + [f"install {name} for kernel {install['kernel']}{parts}"]


def _files(services: list[str]) -> dict[str, str]:
    files = {DROP_IN.format(name): render(ROLE, f"{name}.conf.j2") for name in services}
    return {BLACKLIST: render(ROLE, "modprobe.conf.j2"), **files}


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
    commands = micctrl.pending(context.settings[ROLE]["micctrl"], probe["record"]["micctrl"])
    reconfigure = probe["unconfigured"] or commands or new_key
    up = running or probe["daemon"] or context.units["mpss.service"]["active"] in catalog.UP
    restart = bool(probe["stale"] or (up and reconfigure))
    if restart and probe["users"]:
        return False, False, [f"the cards must restart, but {'; '.join(probe['users'])}"]
    return bool(restart or reconfigure or running != services), restart, []


def _notices(context: Context, parts: bool, installing: bool) -> list[str]:
    stack = _stack(context)
    if installing and not parts and stack != "ofed" and context.settings[ROLE]["ofed"] is None:
        return [f"MPSS goes on without its OFED parts, which do not fit {TITLES[stack]}: the cards get no InfiniBand."]
    return []
