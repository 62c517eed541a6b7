# SPDX-License-Identifier: GPL-3.0-or-later
"""NetworkManager's keyfiles."""

from __future__ import annotations

import uuid

from ....module_utils._ipoib.types import Link
from ..types import Context
from .common import Files, file, runs, view
from .ifcfg import refuse_unread_rules


def usable(context: Context) -> bool:
    return runs(context, "NetworkManager")


def driver(context: Context) -> str:
    return "networkmanager"


def files(links: list[Link], context: Context) -> Files:
    refuse_unread_rules(links, context)
    return {
        f"/etc/NetworkManager/system-connections/ibstack-{link['name']}.nmconnection": file(
            "nmconnection", "0600", link=view(link), uuid=uuid.uuid5(uuid.NAMESPACE_OID, f"ibstack-{link['name']}")
        )
        for link in links
    }
