# SPDX-License-Identifier: GPL-3.0-or-later
"""The compute rails: the InfiniBand ports that the GPUs use, and the partition on them."""

from __future__ import annotations

from ...module_utils._facts import functions, gpus
from ...module_utils._facts.functions import Pair
from ...module_utils._facts.types import Facts
from . import block
from .types import Context, Plan

# None where the hardware does not tell, so that what was written before stays.
Rails = list[Pair] | None


def name(pair: Pair) -> str:
    return f"{pair[0]['name']}:{pair[1]['number']}"


def of_topology(facts: Facts, listed: list[str]) -> list[Pair]:
    """A rail that is `listed` already stays one while its link is down, so that no other adapter takes its place."""
    ports = gpus.rail_ports(facts["devices"])
    adapters = gpus.carrying(facts["adapters"], ports)
    near = [gpus.nearest(gpu, adapters) for gpu in gpus.computing(facts["gpus"])]
    chosen: dict[str, Pair] = {}
    for nearest, _distance in sorted(near, key=lambda each: gpus.DISTANCES.index(each[1])):
        addresses = {each["address"] for each in nearest}
        own = [pair for pair in ports if pair[0]["pci"] in addresses]
        # A GPU that has lost its adapter borrows a rail, and makes none of the storage adapter.
        if not any(name(pair) in chosen for pair in own):
            cabled = [pair for pair in own if pair[1]["physical_state"] == "LinkUp" or name(pair) in listed]
            chosen.update({name(pair): pair for pair in cabled or own})
    # A slower card of another model is there for storage. One of the same model has a bad link.
    rates = {key: pair[1]["rate_gbps"] or 0 for key, pair in chosen.items() if pair[1]["physical_state"] == "LinkUp"}
    fast = [key for key in chosen if rates.get(key) == max(rates.values(), default=None)]
    known = [key for key in chosen if key in listed]
    all_down = known and not rates.keys() & known
    models = {chosen[key][0]["board_id"] for key in (known if all_down else known + fast)}
    found = [pair for pair in chosen.values() if pair[0]["board_id"] in models]
    return sorted(found, key=lambda pair: (pair[0]["pci"], pair[1]["number"]))


def choose(context: Context, found: Plan) -> Rails:
    own = context.settings["gpudirect"]
    if not own:
        return []
    live = context.common["activate"]
    # A chroot sees the hardware of the machine that builds the image.
    visible = live or context.system["systemd"]
    ports = {name(pair): pair for pair in functions.pairs(context.facts["devices"] if visible else ())}
    if live and not gpus.computing(context.facts["gpus"]):
        found["problem"] = "The host is in ib_gpu and shows no GPU. Look at lspci, or take it out of that group."
    if own["rails"]:
        absent = [each for each in own["rails"] if each not in ports]
        if absent and live and context.final:
            remedy = f"Choose among {', '.join(ports)}" if ports else "Load its driver first"
            context.refuse("gpudirect_rails", own["rails"], f"the host has no {', '.join(absent)}", remedy)
        return None if absent else [ports[each] for each in own["rails"]]
    rails = of_topology(context.facts, block.listed_rails(context)) if ports else []
    if not rails and context.final:
        why = "No GPU with an InfiniBand adapter on its PCI bus is in sight, so the compute rails are not known."
        found["notices"].append(f"{why} Run on the live host, or set gpudirect_rails.")
    elif not rails:
        found["notices"].append("The compute rails and their bridges are chosen once the adapters' driver is loaded.")
    return rails or None


def partition(context: Context, rails: Rails, wanted: int | None, found: Plan) -> tuple[int, int] | None:
    """The key and its index, which is all that NCCL takes. None while the key tables do not tell."""
    tables = {
        name(pair): {int(entry["pkey"], 16): entry["index"] for entry in reversed(pair[1]["pkey_table"])}
        for pair in rails or ()
        if pair[1]["state"] == "ACTIVE" and pair[1]["pkey_table"]
    }
    key = wanted or _only_choice(tables, found)
    if not key:
        return (0, 0) if tables else None
    indices = {rail: table.get(key | 0x8000) for rail, table in tables.items()}
    lacking = [rail for rail, index in indices.items() if index is None]
    if len(set(indices.values())) == 1 and not lacking:
        return key, next(iter(indices.values())) or 0
    if not tables:
        reason, remedy = "no compute rail is ACTIVE, so its index is not known", "Run again once the fabric is up"
    elif lacking:
        reason, remedy = f"it has no full member in {', '.join(lacking)}", "Make every compute rail one"
    else:
        places = ", ".join(f"{index} on {rail}" for rail, index in indices.items())
        reason, remedy = f"NCCL takes one index for its key, which is at {places}", "Give the rails the same partitions"
    # Links still train after a reboot. What is written holds, and the doctor waits for them.
    holds = not tables and block.written(context).get("UCX_IB_PKEY") == f"{key:#x}"
    if wanted and not holds and context.final and context.common["activate"]:
        context.refuse("gpudirect_partition", f"{key:#06x}", reason, remedy)
    elif context.final:
        found["notices"].append(f"NCCL_IB_PKEY is left as it is for partition {key:#06x}: {reason}. {remedy}.")
    return None


def _only_choice(tables: dict[str, dict[int, int]], found: Plan) -> int | None:
    """NCCL takes the first key, and two limited members of that cannot reach each other."""
    if all(key & 0x8000 for table in tables.values() for key, index in table.items() if index == 0):
        return None
    full = [key & 0x7FFF for key in set.intersection(*map(set, tables.values())) if key & 0x8000]
    if len(full) != 1:
        found["notices"].append("The rails are limited members of NCCL's default partition. Set gpudirect_partition.")
    return full[0] if len(full) == 1 else None
