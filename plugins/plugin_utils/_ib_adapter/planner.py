# SPDX-License-Identifier: GPL-3.0-or-later
"""Firmware, port types, firmware parameters and virtual functions.

Most clusters use none of them, and every run compiles what is imported here. So the rest is imported when it is needed.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from .._core.context import Cluster, Description, Request, Role
from .settings import in_use
from .settings import read as settings
from .types import PORTS, PROGRAM, UNIT, UNIT_FILE, Context, Plan, Settings, Share

if TYPE_CHECKING:
    from ...module_utils._ib_adapter.types import Options

LINK_TYPES = [f"LINK_TYPE_P{number}" for number in range(1, 9)]


def request(settings: Settings) -> Request[Options]:
    own = settings["ib_adapter"]
    if not in_use(own):
        return Request()
    names = sorted({name for each in own["parameters"].values() for name in each}) + LINK_TYPES * bool(
        own["port_types"]
    )
    options: Options = {
        "psids": [image["psid"] for image in own["firmware"]],
        "parameters": names or None,
        "functions": max(own["vfs"].values(), default=None),
    }
    return Request(
        packages=["mstflint", "mft"],
        files=[f"{PORTS}*", PROGRAM, UNIT_FILE] if own["vfs"] else (),
        units=[UNIT] if own["vfs"] else (),
        probe=options if settings["ib_common"]["activate"] else None,
    )


def plan(context: Context) -> Plan:
    if not in_use(context.settings["ib_adapter"]):
        return {}
    from .host import make

    return make(context)


def fleet(cluster: Cluster[Settings]) -> Mapping[str, Share]:
    users = [host for host in cluster.playing if in_use(cluster.settings(host)["ib_adapter"])]
    if not users:
        return {}
    from .fleet import shares

    return shares(cluster, users)


def survey(settings: Settings) -> Request[Options]:
    return Request(files=[f"{PORTS}*"])


def describe(cluster: Cluster[Settings]) -> Mapping[str, Description]:
    from .adopt import description

    return {host: description(cluster.context(host, "ib_adapter")) for host in cluster.playing}


ROLE = Role("drivers", settings, request, plan, fleet, reads=("ofed",), used=in_use, survey=survey, describe=describe)
