# SPDX-License-Identifier: GPL-3.0-or-later
"""GPUDirect RDMA on the hosts of ib_gpu. The rest of this package is imported only for a host that needs it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._core.context import Cluster, Description, Request, Role
from .._core.inputs import Inputs

if TYPE_CHECKING:
    from ...module_utils._gpudirect.probe import Options
    from .types import Context, Own, Plan, Settings

GROUP = "ib_gpu"
NCCL, UCX = "/etc/nccl.conf", "/etc/ucx/ucx.conf"
MODULES = "/etc/modules-load.d/ibstack-gpudirect.conf"
PROGRAM = "/usr/libexec/ibstack/clear-acs"
UNIT = "/etc/systemd/system/ibstack-acs.service"
ENABLED = "/etc/systemd/system/multi-user.target.wants/ibstack-acs.service"
# The program notes there what each bridge had, until the next boot.
SAVED = "/run/ibstack-acs/"
MARK = "ibstack.infiniband (role gpudirect)"


def settings(inputs: Inputs) -> Own | None:
    if GROUP not in inputs.groups:
        return None
    from .settings import read

    return read(inputs)


def request(settings: Settings) -> Request[Options]:
    """Outside the group, only for what an earlier run has left."""
    files = [NCCL, UCX, MODULES, PROGRAM, UNIT, ENABLED, SAVED + "*"]
    options: Options = {"kernel": settings["ib_common"]["kernel"], "own_list": MODULES}
    return Request(files=files, probe=options if settings["gpudirect"] else None)


def has_traces(context: Context) -> bool:
    return any(path.startswith(SAVED) or MARK in (file["content"] or "") for path, file in context.files.items())


def plan(context: Context) -> Plan:
    found: Plan = {"steps": [], "notices": [], "reboot": [], "problem": ""}
    if context.settings["gpudirect"] or has_traces(context):
        from . import acs, libraries, peer_memory, rails

        chosen = rails.choose(context, found)
        libraries.plan(context, chosen, found)
        acs.plan(context, chosen, found)
        peer_memory.plan(context, found)
    return found


def describe(cluster: Cluster[Settings]) -> dict[str, Description]:
    from .adopt import described

    return {host: described(cluster.context(host, "gpudirect")) for host in cluster.playing}


ROLE = Role("network", settings, request, plan, joined_by=(GROUP,), group=GROUP, describe=describe)
