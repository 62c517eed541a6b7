# SPDX-License-Identifier: GPL-3.0-or-later
"""NetworkManager's keyfiles."""

from __future__ import annotations

import uuid

from ....module_utils._ipoib.types import Link
from ....module_utils._system.files import File
from ....module_utils._system.formats import sections
from ..types import Context
from .common import Files, View, file, runs, view
from .ifcfg import refuse_unread_rules


def usable(context: Context) -> bool:
    return runs(context, "NetworkManager")


def driver(context: Context) -> str:
    return "networkmanager"


def files(links: list[Link], context: Context) -> Files:
    refuse_unread_rules(links, context)
    found = {}
    for link in (view(each, "networkmanager") for each in links):
        name = f"ibstack-{link['name']}"
        ours = file("nmconnection", "0600", link=link, uuid=link["profile"] or uuid.uuid5(uuid.NAMESPACE_OID, name))
        found[f"/etc/NetworkManager/system-connections/{name}.nmconnection"] = _with_kept(ours, link)
    return found


def _with_kept(ours: File, link: View) -> File:
    """The kept keys replace ours, except for a method that would ignore the link's addresses."""
    if not any(link["lines"].values()):
        return ours
    heading, _end, text = (ours["content"] or "").partition("\n")
    groups = {section.name: dict(section.pairs) for section in sections(text)[1:]}
    for name, lines in link["lines"].items():
        for key, _sign, value in (line.partition("=") for line in lines):
            keys = groups.setdefault(name, {})
            if key != "method" or value in ("auto", "dhcp", "shared") or "address1" not in keys:
                keys[key] = value
    blocks = (
        "\n".join([f"[{name}]", *map("=".join, keys.items())])
        for name, keys in groups.items()
        if not (link["master"] and name.startswith("ipv"))
    )
    return {**ours, "content": heading + "\n" + "\n\n".join(blocks) + "\n"}
