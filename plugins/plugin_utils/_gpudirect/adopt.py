# SPDX-License-Identifier: GPL-3.0-or-later
"""A GPU host as it is, in words that leave its jobs as they are."""

from __future__ import annotations

from ...module_utils._facts import gpus
from .._core.context import Description
from . import block, rails
from .libraries import FILES
from .planner import GROUP, UNIT, has_traces
from .types import Context


def described(context: Context) -> Description:
    said, driver = Description(), context.facts["stack"]["gpu_driver"]
    if not has_traces(context):
        if not gpus.computing(context.facts["gpus"]):
            return said
        if not driver or not (driver["peermem"] or driver["dmabuf"]):
            said.notes.append(f"Its GPUs have no peer-memory path. To set GPUDirect up, add the host to {GROUP}.")
            return said
    said.groups.append(GROUP)
    own = said.variables[GROUP]
    if driver and (driver["peermem"] or driver["dmabuf"]):
        own["gpudirect_method"] = "peermem" if driver["peermem"] else "dmabuf"
    if UNIT in context.files:
        own["gpudirect_disable_acs"] = True
    libraries = [name for name, path in FILES.items() if block.split(block.text_of(context, path))[0]]
    if libraries != list(FILES):
        own["gpudirect_libraries"] = libraries
        said.notes.append("NCCL's or UCX's settings are left alone. Drop gpudirect_libraries to have them written.")
    listed = block.listed_rails(context)
    chosen = rails.of_topology(context.facts, listed)
    if listed and listed != [rails.name(pair) for pair in chosen]:
        own["gpudirect_rails"] = listed
    keys = block.written(context)
    tables = [port["pkey_table"] or [] for _device, port in chosen]
    at_index = [entry["pkey"] for table in tables for entry in table if str(entry["index"]) == keys.get("NCCL_IB_PKEY")]
    if pkey := keys.get("UCX_IB_PKEY") or next(iter(at_index), None):
        own["gpudirect_partition"] = pkey
    return said
