# SPDX-License-Identifier: GPL-3.0-or-later
"""The role's block at the top of a file that is the site's. NCCL and UCX both read KEY=value lines."""

from __future__ import annotations

import re

from .planner import MARK, NCCL, UCX
from .types import Context

# No line of these may hold an equals sign: older NCCL knows no comments.
BEGIN, END = f"# BEGIN {MARK}. Set a key outside this block to have your own value.", f"# END {MARK}"
BOM = "\ufeff"
_BLOCK = re.compile(rf"# BEGIN {re.escape(MARK)}.*\n((?:.*\n)*?){re.escape(END)}.*\n?")


def text_of(context: Context, path: str) -> str:
    return (context.files[path]["content"] or "") if path in context.files else ""


def pairs(text: str, loose: bool = False) -> dict[str, str]:
    """UCX is `loose`: it allows spaces, and a colon for the equals sign."""
    pattern = r"^[ \t]*(\w+)[ \t]*[=:](.*)" if loose else r"^(\w+)=(.*)"
    return {key: value.strip() for key, value in re.findall(pattern, text.removeprefix(BOM * loose), re.M)}


def split(text: str) -> tuple[dict[str, str], str]:
    """The block's keys, and all else."""
    return pairs("".join(_BLOCK.findall(text))), _BLOCK.sub("", text)


def joined(keys: dict[str, str], rest: str) -> str:
    """At the top, since a later line of ucx.conf may be in a section that holds for other machines only."""
    lines = [BEGIN, *(f"{key}={value}" for key, value in keys.items()), END, ""] if keys else []
    return BOM * rest.startswith(BOM) + "\n".join(lines) + rest.removeprefix(BOM)


def written(context: Context) -> dict[str, str]:
    return {key: value for path in (NCCL, UCX) for key, value in split(text_of(context, path))[0].items()}


def listed_rails(context: Context) -> list[str]:
    keys = written(context)
    return re.findall(r"[^=,]+", keys.get("NCCL_IB_HCA") or keys.get("UCX_NET_DEVICES") or "")
