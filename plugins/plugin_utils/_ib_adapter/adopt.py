# SPDX-License-Identifier: GPL-3.0-or-later
"""A host's adapters in the inventory's words."""

from __future__ import annotations

import re

from ...module_utils._facts import functions
from .._core.context import Description
from .._subnet.virtual import guid_prefix
from .types import PORTS, Context


def description(context: Context) -> Description:
    """With no image and no consent, the firmware is only compared. Types and parameters stay without being named."""
    said, versions = Description(), dict[str, set[str]]()
    if not context.common["activate"]:
        return said
    for device, _port in functions.having(context.facts["devices"], functions.FABRIC):
        psid, version = device["board_id"] or "", device["firmware"] or ""
        if device["pci"] and re.fullmatch(r"[A-Z0-9_]{4,16} [0-9]+\.[0-9]+\.[0-9]+", f"{psid} {version}"):
            versions.setdefault(psid, set()).add(version)
    if agreed := [{"psid": psid, "version": min(found)} for psid, found in sorted(versions.items()) if len(found) == 1]:
        said.variables["ib_nodes"]["ib_adapter_firmware"] = agreed
    for psid, found in sorted(versions.items()):
        if len(found) > 1:
            said.notes.append(f"No firmware is declared for {psid}: the cards run {' and '.join(sorted(found))}.")
    counts = {}
    for adapter in context.facts["adapters"]:
        address, count = adapter["address"], len(adapter["virtual_functions"])
        file = context.files.get(PORTS + address)
        if file and f"\n{count} {guid_prefix(context.host, address)}\n" in (file["content"] or ""):
            counts[address] = count
        elif count and adapter["class"] != "0x0200":
            said.notes.append(
                f"The virtual functions of {address} are left alone: ib_adapter_vfs would change their GUIDs."
            )
    if counts:
        said.variables["ib_nodes"]["ib_adapter_vfs"] = counts
    return said
