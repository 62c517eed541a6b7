# SPDX-License-Identifier: GPL-3.0-or-later
"""The settings of NCCL and UCX."""

from __future__ import annotations

import re

from .._core import steps
from . import block, rails
from .planner import MARK, NCCL, UCX
from .rails import Rails
from .types import Context, Own, Plan

FILES = {"nccl": NCCL, "ucx": UCX}
# UCX reads a line into 200 bytes, and takes what is left for the next line.
LONGEST_UCX_LINE = 198


def plan(context: Context, chosen: Rails, found: Plan) -> None:
    own = context.settings["gpudirect"]
    wanted = _keys(context, own, chosen, found) if own and own["libraries"] else {}
    for library, path in FILES.items():
        used = own and library in own["libraries"]
        _edit(context, path, {key: wanted[key] for key in wanted if used and key.startswith(library.upper())}, found)


def _keys(context: Context, own: Own, chosen: Rails, found: Plan) -> dict[str, str]:
    devices = ",".join(own["rails"] or [rails.name(pair) for pair in chosen or ()] or block.listed_rails(context))
    # Without the equals sign NCCL matches prefixes, and mlx5_1 takes mlx5_10 too.
    keys = {"NCCL_IB_HCA": f"={devices}", "UCX_NET_DEVICES": devices} if devices else {}
    if "ucx" in own["libraries"] and len(f"UCX_NET_DEVICES={devices}") > LONGEST_UCX_LINE:
        found["notices"].append(f"{UCX} has no room for {keys.pop('UCX_NET_DEVICES')}. Export UCX_NET_DEVICES in jobs.")
    known = rails.partition(context, chosen, own["pkey"], found)
    if known is None:
        keys |= {key: value for key, value in block.written(context).items() if key.endswith("_PKEY")}
        keys |= {"UCX_IB_PKEY": f"{own['pkey']:#x}"} if own["pkey"] else {}
    elif known[0]:
        keys |= {"NCCL_IB_PKEY": str(known[1]), "UCX_IB_PKEY": f"{known[0]:#x}"}
    return keys


def _edit(context: Context, path: str, wanted: dict[str, str], found: Plan) -> None:
    text = block.text_of(context, path)
    now, rest = block.split(text)
    theirs = block.pairs(rest, loose=path == UCX)
    keys = {key: value for key, value in wanted.items() if key not in theirs}
    found["notices"] += [
        f"{path} keeps the site's {key}={theirs[key]}. The role would write {key}={value}."
        for key, value in wanted.items()
        if theirs.get(key, value) != value
    ]
    if keys == now:
        return
    if fault := _fault(context, path, rest, bool(keys)):
        context.refuse(path, "a file that cannot be edited safely", *fault)
        return
    content = block.joined(keys, rest)
    step = steps.file({"path": path, "content": content or None, "mode": None}, context.files.get(path))
    differing = [key for key in now | keys if now.get(key) != keys.get(key)]
    step.changes = tuple(steps.Change(path, key, now.get(key), keys.get(key)) for key in differing)
    found["steps"].append(step)


def _fault(context: Context, path: str, rest: str, adds: bool) -> tuple[str, str] | None:
    if "\ufffd" in rest or (path in context.files and context.files[path]["content"] is None):
        return "it cannot be read as UTF-8", "Convert it"
    if MARK in rest:
        return "the role's block has lost its first or last line", "Take the rest of the block out"
    if adds and path == UCX and re.match(r"(?:[ \t\r]*(?:[#;].*)?\n)*[ \t]+[^\s#;]", rest.removeprefix(block.BOM)):
        return "UCX would take its indented first setting for a part of the line before", "Take the indent out"
    return None
