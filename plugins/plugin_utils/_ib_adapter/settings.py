# SPDX-License-Identifier: GPL-3.0-or-later
"""The role's variables."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, TypedDict, TypeVar

from .._core import media, published, values
from .._core.inputs import Inputs
from .._core.values import Invalid
from .._subnet.virtual import MOST_FUNCTIONS

T = TypeVar("T")
ALL = "all"
_TYPES = {"infiniband": "infiniband", "ib": "infiniband", "ethernet": "ethernet", "eth": "ethernet"}


class Image(TypedDict):
    label: str
    psid: str
    version: str
    source: str | None
    checksum: str | None
    remote_src: bool


class Own(published.Adapters):
    """The mappings are by the name of a port, or `all`."""

    firmware: list[Image]
    allow_flash: bool
    allow_downgrade: bool
    port_types: dict[str, str]
    parameters: dict[str, dict[str, str]]
    allow_destroy: bool
    reset: bool


def in_use(own: Own) -> bool:
    return bool(own["firmware"] or own["port_types"] or own["parameters"] or own["vfs"])


def read(inputs: Inputs) -> Own:
    flash = inputs.get("ib_adapter_allow_flash", values.boolean)
    return {
        "firmware": _firmware(inputs, flash),
        "allow_flash": flash,
        "allow_downgrade": inputs.get("ib_adapter_allow_downgrade", values.boolean),
        "port_types": inputs.get("ib_adapter_port_type", _by_port(_port_type)) or {},
        "parameters": inputs.get("ib_adapter_settings", _parameters) or {},
        "vfs": inputs.get("ib_adapter_vfs", _by_port(values.integer(0, MOST_FUNCTIONS))) or {},
        "allow_destroy": inputs.get("ib_adapter_allow_destroy_vfs", values.boolean),
        "reset": inputs.get("ib_adapter_activation", values.choice("reboot", "reset")) == "reset",
    }


def _firmware(inputs: Inputs, flash: bool) -> list[Image]:
    found: dict[str, Image] = {}
    for index, item in enumerate(values.sequence(inputs.raw("ib_adapter_firmware"))):
        label, faults = f"ib_adapter_firmware[{index}]", len(inputs.refusals)
        entry = inputs.check(label, item, values.mapping(("psid", "version", "source", "checksum", "remote_src")))
        if entry is None:
            continue
        image: Image = {
            "label": label,
            "psid": inputs.check(f"{label}.psid", entry.get("psid"), _psid),
            "version": inputs.check(f"{label}.version", entry.get("version"), _version),
            "source": inputs.check(f"{label}.source", entry.get("source"), values.optional(media.location)),
            "checksum": inputs.check(f"{label}.checksum", entry.get("checksum"), values.optional(values.checksum)),
            "remote_src": bool(
                inputs.check(f"{label}.remote_src", entry.get("remote_src"), values.optional(values.boolean))
            ),
        }
        if len(inputs.refusals) > faults:
            continue
        if image["source"] and not image["checksum"] and flash:
            inputs.refuse(f"{label}.checksum", None, "a flash needs it", "Give sha256: and the output of sha256sum")
        if found.setdefault(image["psid"], image) is not image:
            reason = f"{found[image['psid']]['label']} has it too"
            inputs.refuse(f"{label}.psid", image["psid"], reason, "Keep one entry for each PSID")
    return list(found.values())


def _psid(value: Any) -> str:
    word = str(value).strip().upper()
    if value is None or not re.fullmatch(r"[A-Z0-9_][A-Z0-9_.-]{3,15}", word):
        raise Invalid("it is not a PSID", "Give the card's board_id from /sys/class/infiniband, such as MT_0000000838")
    return word


def _version(value: Any) -> str:
    found = re.fullmatch(r"v?([0-9]{1,5})[._]([0-9]{1,5})[._]([0-9]{1,5})", str(value).strip().lower())
    if not found:
        raise Invalid("it is not a firmware version", 'Give its three numbers, such as "28.39.1002"')
    return "{}.{}.{:04}".format(*map(int, found.groups()))


def _port_type(value: Any) -> str:
    if str(value).strip().lower() not in _TYPES:
        raise Invalid("it is not a port type", "Write infiniband or ethernet")
    return _TYPES[str(value).strip().lower()]


def _port(key: str) -> str:
    """A PCI address or a name, with `/` before the number of a port."""
    found = re.fullmatch(r"(?:([0-9a-f]{4,8}):)?([0-9a-f]{2}:[0-9a-f]{2}\.[0-7](?:/[12])?)", key.lower())
    if found:
        return f"{found[1] or '0000'}:{found[2]}"
    if re.fullmatch(r"[0-9.]+", key):
        raise Invalid(f"YAML has read a PCI address as the number {key}", "Put the address in quotes")
    if not re.fullmatch(r"[A-Za-z][\w.-]*([/:][12])?", key, re.ASCII):
        raise Invalid(f"{key!r} does not name a port", "Give a PCI address, mlx5_0, mlx4_0/2, an interface, or all")
    return ALL if key.lower() == ALL else key.replace(":", "/")


def _by_port(parser: Callable[[Any], T]) -> Callable[[Any], dict[str, T]]:
    def parse(value: Any) -> dict[str, T]:
        value = values.structure(value)
        given = values.mapping()(value) if isinstance(value, dict) else {ALL: value}
        return {_port(key): parser(item) for key, item in given.items() if not values.is_blank(item)}

    return parse


def _parameters(value: Any) -> dict[str, dict[str, str]]:
    """Parameters for all cards may stand beside the names of cards with their own."""
    found: dict[str, dict[str, str]] = {}
    for key, item in values.mapping()(value).items():
        scope, given = (_port(key), values.mapping()(item)) if isinstance(item, dict) else (ALL, {key: item})
        for name, wanted in given.items():
            if not values.is_blank(wanted):
                found.setdefault(scope, {})[_name(name)] = _value(name, wanted)
    return found


def _name(name: str) -> str:
    if not re.fullmatch(r"[A-Z][A-Z0-9_]{0,79}(\[[0-9]{1,4}\])?", name.upper()):
        raise Invalid(
            f"{name!r} is not the name of a parameter", "Write it as mstconfig does, and NAME[0] for an array"
        )
    if name.upper().startswith("LINK_TYPE_P"):
        raise Invalid(f"{name} has a variable of its own", "Use ib_adapter_port_type")
    return name.upper()


def _value(name: str, value: Any) -> str:
    word = str(int(value)) if isinstance(value, int) else str(value).strip()
    # As copied from mstconfig's table: True(1).
    found = re.fullmatch(r"\w+\(([0-9]+)\)|(\w[\w.:-]{0,127})", word, re.ASCII)
    if not found or isinstance(value, float):
        raise Invalid(f"{name} is given {value!r}", "Give a whole number, or one of mstconfig's words for a value")
    word = found[1] or found[2]
    return {"true": "1", "yes": "1", "on": "1", "false": "0", "no": "0", "off": "0"}.get(word.lower(), word)
