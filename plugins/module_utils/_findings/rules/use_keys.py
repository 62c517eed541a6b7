# SPDX-License-Identifier: GPL-3.0-or-later
"""Verbs programs that are told nothing else use the key at index 0."""

from typing import Iterator, List

from ..._facts.types import KeyEntry
from ..finding import Found, Kind
from ..node import Node

UNUSABLE = Kind(
    "verbs-default-key-unusable",
    "use",
    "warning",
    when="Index 0 of an expected port's key table is empty or a limited membership, and another index is a full one.",
    cause="Programs that use index 0, as NCCL, NVSHMEM and perftest do by default, cannot reach other limited members, "
    "and hang.",
    fix="Give jobs those settings: NCCL takes the index and UCX the key. "
    "Or have the manager put the key at index 0, with the partition's flag `indx0`.",
)


def check(node: Node) -> Iterator[Found]:
    for port in node.ports:
        table = port.facts["pkey_table"] or []
        first = next((entry for entry in table if entry["index"] == 0), None)
        if port.active and port.expected and way_round(table) and not (first and first["membership"] == "full"):
            state = f"holds {first['pkey']}, a limited membership" if first else "is empty"
            yield UNUSABLE.found(port.name, f"index 0 {state}{way_round(table)}", ports=[port.name])


def way_round(table: List[KeyEntry]) -> str:
    """The end of an evidence: the first key that reaches every member of its partition, if there is one."""
    for entry in table:
        if entry["membership"] == "full":
            index, partition = entry["index"], int(entry["pkey"], 16) & 0x7FFF
            return f"; index {index} holds {entry['pkey']} (NCCL_IB_PKEY={index}, UCX_IB_PKEY=0x{partition:04x})"
    return ""
