# SPDX-License-Identifier: GPL-3.0-or-later
"""The options of the module ufm_partition as a partition."""

import re
from typing import Dict, List, Optional, Tuple

from .._system.errors import Failure
from .._typing import TypedDict
from .partitions import DEFAULT, Member, Partition, new


class Wish(TypedDict):
    """None leaves a thing as it is."""

    name: Optional[str]
    members: Optional[List[object]]
    membership: str
    append: bool
    index0: Optional[bool]
    ipoib: Optional[bool]
    mtu: Optional[int]
    rate_gbps: Optional[float]
    sl: Optional[int]


def pkey(value: object, deleting: bool = False) -> str:
    """YAML makes a number of 0x10, but also of 0010 and 8010. So a deletion takes none, and nothing takes the last."""
    plain = isinstance(value, int) and not (isinstance(value, bool) or deleting or 8000 <= value <= 9999)
    text = f"{value:#x}" if plain else str(value).strip().lower()
    key = int(text, 16) & 0x7FFF if re.fullmatch(r"0x[0-9a-f]{1,4}", text) else 0
    if not key:
        raise Failure(f'pkey is {value!r}: it is not a partition key. Write it in quotes, from "0x0001" to "0x7ffe".')
    if f"0x{key:04x}" == DEFAULT:
        raise Failure(f"pkey is {value!r}: UFM's API does not change the default partition. Set that in its gv.cfg.")
    return f"0x{key:04x}"


def _member(item: object, default: str) -> Tuple[str, str]:
    if isinstance(item, dict) and set(item) <= {"guid", "membership"}:
        given, membership = item.get("guid"), item.get("membership")
    else:
        given, _equals, membership = item.partition("=") if isinstance(item, str) else (item, "", "")
    word = f"{given:#x}" if isinstance(given, int) and not isinstance(given, bool) else str(given).strip().lower()
    membership = str(membership or default).strip().lower()
    is_guid = re.fullmatch(r"0x[0-9a-f]{1,16}|[0-9a-f]{16}", word.replace(":", "")) and int(word.replace(":", ""), 16)
    if not is_guid or membership not in ("full", "limited"):
        raise Failure(f'members has {item!r}: it is not a port GUID. Write "0x0002c903003178f1", or add =limited.')
    return f"0x{is_guid:016x}", membership


def wanted(key: str, old: Optional[Partition], wish: Wish) -> Partition:
    base = old or new(key, wish["name"])
    if wish["sl"] is not None and not 0 <= wish["sl"] <= 15:
        raise Failure(f"sl is {wish['sl']}: it is not a service level. Give 0 to 15.")
    given: Dict[str, str] = {}
    for guid, membership in (_member(item, wish["membership"]) for item in wish["members"] or ()):
        if given.setdefault(guid, membership) != membership:
            raise Failure(f"members has {guid} as both full and limited. Keep one.")
    kept = base["members"] if wish["append"] or wish["members"] is None else {}
    members: Dict[str, Member] = {guid: member.copy() for guid, member in kept.items()}
    for guid, membership in given.items():
        members[guid] = {
            "membership": membership,
            "index0": guid in base["members"] and base["members"][guid]["index0"],
        }
    for guid in () if wish["index0"] is None else members if wish["members"] is None else given:
        members[guid]["index0"] = bool(wish["index0"])
    if not members and (old is None or old["members"]):
        raise Failure(f"members is empty: UFM keeps no partition {key} without members. Give some, or state: absent.")
    return {
        **base,
        "members": members,
        "ipoib": base["ipoib"] if wish["ipoib"] is None else wish["ipoib"],
        "mtu": wish["mtu"] or base["mtu"],
        "rate_gbps": wish["rate_gbps"] or base["rate_gbps"],
        "sl": base["sl"] if wish["sl"] is None else wish["sl"],
    }
