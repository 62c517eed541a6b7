# SPDX-License-Identifier: GPL-3.0-or-later
"""Read the role's variables."""

from __future__ import annotations

import re
from typing import Any

from .._core import values
from .._core.inputs import Inputs
from .._subnet import partitions
from .types import Own


def read(inputs: Inputs) -> Own:
    return {
        "method": inputs.get("gpudirect_method", _method),
        "disable_acs": inputs.get("gpudirect_disable_acs", values.boolean),
        "libraries": inputs.get("gpudirect_libraries", values.list_of(values.choice("nccl", "ucx"))),
        "rails": inputs.get("gpudirect_rails", values.list_of(_rail)),
        "pkey": inputs.get("gpudirect_partition", lambda value: _pkey(inputs, value)),
    }


def _method(value: Any) -> str:
    return values.choice("auto", "peermem", "dmabuf")(re.sub(r"(?i)^\s*nvidia|[-_]", "", str(value)))


def _rail(value: Any) -> str:
    found = re.fullmatch(r"(\w[\w.-]{0,62})(?:[:/]([1-9][0-9]{0,2}))?", str(value).strip(), re.A)
    if not found:
        raise values.Invalid("it is not a device or a port", "Write mlx5_0, or mlx5_0:1")
    return f"{found[1]}:{found[2] or 1}"


def _pkey(inputs: Inputs, value: Any) -> int:
    reading = partitions.reading(inputs)
    known = {one["name"].lower(): one for one in (*reading.listed, *reading.joined)}
    named = known.get(str(value).strip().lower())
    if named:
        if named not in reading.joined:
            raise values.Invalid("the host is not one of its members", "Add the host to them in ib_partitions")
        return int(named["pkey"], 16)
    if str(value).strip().lower() == "default":
        return 0x7FFF
    if not str(value).strip()[:1].isdigit():
        raise values.Invalid("ib_partitions has no such name", 'Write one of its names, or a key such as "0x0010"')
    if doubt := values.pkey_doubt(value):
        raise doubt
    return values.pkey(value) & 0x7FFF
