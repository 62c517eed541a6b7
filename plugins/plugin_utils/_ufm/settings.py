# SPDX-License-Identifier: GPL-3.0-or-later
"""The inventory's word on a UFM host."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path
from typing import Any

from .._core import values
from .._core.inputs import Inputs
from .._core.media import location
from .._core.values import Invalid
from .checks import NAMES
from .types import Config, License, Own

GROUP = "ib_ufm"
_INTERFACE = values.name(longest=15)


def read(inputs: Inputs) -> Own:
    if GROUP not in inputs.groups:
        return {}
    if "ib_subnet_managers" in inputs.groups:
        reason = "the host is in ib_subnet_managers too, and UFM does not start beside another subnet manager"
        inputs.refuse(GROUP, inputs.host, reason, "Take it out of one of the two groups")
    config = _config(inputs)
    named = next((value for _section, key, value in config if key.lower() == "fabric_interface"), None)
    fabric = inputs.get("ufm_fabric_interface", _INTERFACE)
    if fabric and named and fabric != named:
        inputs.refuse("ufm_fabric_interface", fabric, f"ufm_config says {named}", "Keep one of the two")
    management = inputs.get("ufm_management_interface", _INTERFACE)
    by_name = {"fabric_interface": fabric, "mgmt_interface": management, "ufma_interfaces": management}
    given = {key.lower() for _section, key, _value in config}
    device = inputs.get("ufm_ha_device", values.path)
    if device and len(inputs.members(GROUP)) != 2:
        reason = f"an HA pair is two hosts, and {GROUP} has {len(inputs.members(GROUP))}"
        inputs.refuse("ufm_ha_device", device, reason, "List both, and run the whole inventory rather than a slice")
    return {
        "fabric_interface": fabric or named,
        "management_interface": management,
        "config": [*((None, key, value) for key, value in by_name.items() if value and key not in given), *config],
        "source": inputs.get("ufm_source", location),
        "checksum": inputs.get("ufm_checksum", values.checksum),
        "remote_src": inputs.get("ufm_remote_src", values.boolean),
        "licenses": _licenses(inputs),
        "packages": inputs.get("ufm_packages", values.list_of(values.name(extra="+"))),
        "disk_gb": inputs.get("ufm_disk_gb", values.number()),
        "disable_selinux": inputs.get("ufm_disable_selinux", values.boolean),
        "open_firewall": inputs.get("ufm_open_firewall", values.boolean),
        "start": inputs.get("ufm_start", values.boolean),
        "allow_restart": inputs.get("ufm_allow_restart", values.boolean),
        "ignore": inputs.get("ufm_ignore_checks", values.list_of(values.choice(*NAMES))) or [],
        "timeout": inputs.get("ufm_timeout", values.integer(1)),
        "ha_device": device,
        "peers": [str(host) for host in inputs.members(GROUP) if host != inputs.host] if device else [],
    }


def _config(inputs: Inputs) -> Config:
    found: Config = []
    for section, keys in (inputs.get("ufm_config", values.mapping(), secret=True) or {}).items():
        label = f"ufm_config.{section}"
        if not isinstance(keys, dict):
            inputs.refuse(label, keys, "it is not a section of gv.cfg", "Put keys under their section, such as Server")
            continue
        for key, value in values.mapping()(keys).items():
            if inputs.check(f"a key of {label}", key, values.name()):
                found.append((section, key, inputs.check(f"{label}.{key}", value, _value, secret=True)))
    return found


def _value(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(_value, value))
    if isinstance(value, (bool, float)):
        return str(value).lower()
    word = "" if values.is_blank(value) else values.text(value)
    if re.search(r"(^|\s)[#;]", word):
        raise Invalid("gv.cfg would take part of it for a comment", "Leave out the # or ;")
    return word


def _licenses(inputs: Inputs) -> list[License]:
    def parse(value: Any) -> License:
        given = Path(values.text(value)).expanduser()
        places = [given, Path(inputs.raw("inventory_dir") or ".", given)]
        path = next((place for place in places if place.is_file()), given).absolute()
        if path.suffix != ".lic":
            raise Invalid("its name does not end in .lic", "Give the licence file under the name that NVIDIA gave it")
        try:
            return {"path": str(path), "name": path.name, "sha256": hashlib.sha256(path.read_bytes()).hexdigest()}
        except OSError as error:
            raise Invalid(f"it cannot be read on the controller ({error.strerror})", "Correct the path") from None

    found = (inputs.check("ufm_license", item, parse) for item in values.sequence(inputs.raw("ufm_license")))
    return [one for one in found if one]
