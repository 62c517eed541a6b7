# SPDX-License-Identifier: GPL-3.0-or-later
"""`ib_partitions` as users write it, and what it means for one host."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Callable, Iterable
from typing import Any, Literal, TypedDict, cast

from ...module_utils._subnet.partition_file import DEFAULT, KEYWORDS
from .._core import values
from .._core.inputs import Inputs
from .._core.published import Doubt
from .._core.values import Invalid

MTU_CODES = {256: 1, 512: 2, 1024: 3, 2048: 4, 4096: 5}
RATE_CODES: dict[float, int] = {
    **{2.5: 2, 10: 3, 30: 4, 5: 5, 20: 6, 40: 7, 60: 8, 80: 9, 120: 10, 14: 11, 56: 12, 112: 13, 168: 14},
    **{25: 15, 100: 16, 200: 17, 300: 18, 28: 19, 50: 20, 400: 21, 600: 22, 800: 23, 1200: 24},
}
# The keywords that take in every host.
EVERY_HOST = ("ALL", "ALL_CAS")
CHILD_KEYS = ("parent", "network", "address_from", "offset", "mode")
KEYS = ("name", "pkey", "mtu", "members", "membership", "ipoib", "rate_gbps", "sl", "interfaces", *CHILD_KEYS)

# Chooses the members to read, each with its place in the list.
Pick = Callable[[list[Any]], Iterable[tuple[int, Any]]]

_MEMBERSHIP = values.choice("full", "limited")
# What is meant for a GUID, whether or not it is a good one.
GUID_LIKE = re.compile(r"0x.*|[0-9a-f]{16}|([0-9a-f]{2,4}:){3,7}[0-9a-f]{2,4}", re.I)
# Each host reads its variables in a process of its own, so it picks only its own lines from a longer list of members.
SHORT_LIST = 20


class ChildChoices(TypedDict):
    """As typed. The role ipoib checks them."""

    parent: Any
    network: object
    address_from: object
    offset: object
    mode: object


class Child(ChildChoices):
    partition: str
    pkey: str
    mtu: int | None
    doubt: Doubt | None


class Members(TypedDict):
    """Each maps members to full or limited. `names` are of hosts and groups."""

    keywords: dict[str, str]
    names: dict[str, str]
    guids: dict[str, str]


class Partition(Members):
    name: str
    pkey: str
    mtu: int
    ipoib: bool
    rate: int | None
    sl: int | None
    child: ChildChoices
    interfaces: bool
    given: list[str]  # The keys that the inventory gives. It has none for a default partition that it does not list.
    doubt: Doubt | None


Table = Literal["keywords", "names", "guids"]


class Reading:
    """One host's `ib_partitions` and `ib_port_guids`. `faults` are the refusals, which the role opensm reports."""

    def __init__(self, inputs: Inputs) -> None:
        self._raw = inputs.raw("ib_partitions")
        self._scratch = Inputs(inputs.host, {"ib_port_guids": inputs.raw("ib_port_guids")}, groups=inputs.groups)
        self.guids: list[str] = self._scratch.get("ib_port_guids", values.list_of(values.guid)) or []
        own = [] if values.is_blank(self._raw) else _parse(self._scratch, self._raw, self._own_members)
        self.listed = [one for one in own if one["given"]]
        self.joined = [one for one in own if membership(one, inputs.host, inputs.groups, self.guids)]
        self.faults = self._scratch.refusals

    def whole(self) -> tuple[list[Partition] | None, list[str]]:
        """The partitions in order of key, the default one included, or None if not set; and the refusals."""
        scratch = Inputs(self._scratch.host, {})
        return None if values.is_blank(self._raw) else _parse(scratch, self._raw, enumerate), scratch.refusals

    def _own_members(self, items: list[Any]) -> Iterable[tuple[int, Any]]:
        """All that could mean this host, and perhaps a few more."""
        if len(items) <= SHORT_LIST:
            return enumerate(items)
        names = [re.escape(name) + r"(?!\w)" for name in (self._scratch.host, *self._scratch.groups)]
        numbers = [int(guid, 16) for guid in self.guids]
        spellings = [*names, *EVERY_HOST, *map(str, numbers), *(":?".join(f"{number:x}") for number in numbers)]
        return itertools.compress(enumerate(items), map(re.compile("|".join(spellings), re.I).search, map(str, items)))


@functools.lru_cache(maxsize=1)
def reading(inputs: Inputs) -> Reading:
    """The roles opensm and ipoib both ask, and expanding the variable costs more than all the rest."""
    return Reading(inputs)


def membership(partition: Partition, host: str, groups: list[str], guids: list[str]) -> str | None:
    """The narrowest mention decides: a GUID, the host, its groups, ALL. Between two groups, full wins."""
    named, keywords = partition["names"], partition["keywords"]
    for table, names in ((partition["guids"], guids), (named, [host]), (named, groups), (keywords, EVERY_HOST)):
        found = {table[name] for name in names if name in table}
        if found:
            return "full" if "full" in found else "limited"
    return None


def summary(partition: Partition) -> str:
    """What a member and the managers must agree on."""
    return ", ".join(f"{key} {partition[key]}" for key in ("mtu", "ipoib", "rate", "sl"))


def children(inputs: Inputs) -> list[Child]:
    """The P_Key interfaces that the partitions imply for a host."""
    return [
        {
            "partition": one["name"],
            "pkey": f"0x{int(one['pkey'], 16) | 0x8000:04x}",
            "mtu": one["mtu"] if "mtu" in one["given"] else None,
            # Managers know whether the key is in use already.
            "doubt": None if inputs.members("ib_subnet_managers") else one["doubt"],
            **one["child"],
        }
        for one in reading(inputs).joined
        if one["pkey"] != DEFAULT and one["ipoib"] and one["interfaces"]
    ]


def _parse(inputs: Inputs, raw: Any, pick: Pick) -> list[Partition]:
    found: dict[str, Partition] = {}
    names: set[str] = set()
    for index, item in enumerate(values.sequence(raw)):
        label = f"ib_partitions[{index}]"
        entry = inputs.check(label, item, values.mapping(KEYS))
        one = None if entry is None else _partition(inputs, label, entry, pick)
        if one is None:
            continue
        if one["pkey"] in found:
            reason = f"partition {found[one['pkey']]['name']} has the same key (the bit 0x8000 does not count)"
            inputs.refuse(f"{label}.pkey", entry.get("pkey"), reason, "Give each partition a key of its own")
        elif one["name"].lower() in names:
            inputs.refuse(f"{label}.name", one["name"], "another partition has this name", "Choose another")
        else:
            found[one["pkey"]] = one
            names.add(one["name"].lower())
    default = found.pop(DEFAULT, None) or _partition(inputs, "", {"name": "Default"}, pick)
    return [*filter(None, [default]), *(found[key] for key in sorted(found))]


def _partition(inputs: Inputs, label: str, entry: dict[str, Any], pick: Pick) -> Partition | None:
    before = len(inputs.refusals)

    def field(key: str, parser: Any, default: Any = None) -> Any:
        return default if values.is_blank(entry.get(key)) else inputs.check(f"{label}.{key}", entry[key], parser)

    name = field("name", values.name(longest=31))
    named_default = str(name).lower() == "default"
    key = field("pkey", values.pkey, 0x7FFF if named_default else None)
    pkey = f"0x{(key or 0) & 0x7FFF:04x}"
    if values.is_blank(entry.get("pkey")) and not named_default:
        inputs.refuse(f"{label}.pkey", None, "a partition needs a key", 'Give one from "0x0001" to "0x7ffe"')
    elif key and named_default and pkey != DEFAULT:
        inputs.refuse(f"{label}.pkey", entry["pkey"], "the default partition's key is 0x7fff", "Choose another name")
    if values.is_blank(entry.get("name")) and pkey != DEFAULT:
        inputs.refuse(f"{label}.name", None, "a partition needs a name", "Give one, such as storage")
    members = entry.get("members")
    if values.is_blank(members) and pkey != DEFAULT:
        inputs.refuse(f"{label}.members", None, "a partition needs members", "List groups, hosts or GUIDs, or ALL")
    members = "ALL" if values.is_blank(members) else members
    one: Partition = {
        "name": name or "Default",
        "pkey": pkey,
        "mtu": field("mtu", _mtu, 2048),
        "ipoib": field("ipoib", values.boolean, True),
        "rate": field("rate_gbps", _rate),
        "sl": field("sl", values.integer(0, 15)),
        "child": cast(ChildChoices, {key: entry.get(key) for key in CHILD_KEYS}),
        "interfaces": field("interfaces", values.boolean, True),
        "given": sorted(key for key in entry if label and not values.is_blank(entry[key])),
        "doubt": doubt(f"{label}.pkey", entry.get("pkey")),
        **_members(inputs, label, members, field("membership", _MEMBERSHIP), pick),
    }
    for unused in (key for key, value in one["child"].items() if not values.is_blank(value)):
        if pkey == DEFAULT:
            reason = "the default partition has no child interfaces: it is on the ports themselves"
            inputs.refuse(f"{label}.{unused}", entry[unused], reason, "Take it out, and use ipoib_interfaces")
        elif False in (one["ipoib"], one["interfaces"]):
            reason = f"a partition with {'interfaces' if one['ipoib'] else 'ipoib'}: false has no interfaces"
            inputs.refuse(f"{label}.{unused}", entry[unused], reason, "Take out one of the two")
    return one if len(inputs.refusals) == before else None


def doubt(label: str, pkey: object) -> Doubt | None:
    found = values.pkey_doubt(pkey)
    return (label, getattr(pkey, "text", str(pkey)), found.reason, found.remedy) if found else None


def _mtu(value: Any) -> int:
    size = values.integer()(value)
    if size not in MTU_CODES:
        hint = f"Write {size + 4}: IPoIB takes 4 of those bytes" if size + 4 in MTU_CODES else "Write 2048 or 4096"
        raise Invalid("a partition's MTU is 256, 512, 1024, 2048 or 4096 bytes", hint)
    return size


def _rate(value: Any) -> int:
    code = RATE_CODES.get(values.number()(value))
    if code is None:
        raise Invalid("it is not an InfiniBand rate", f"Write one of {', '.join(map(str, sorted(RATE_CODES)))}")
    return code


def _members(inputs: Inputs, label: str, raw: Any, default: str | None, pick: Pick) -> Members:
    tables: Members = {"keywords": {}, "names": {}, "guids": {}}
    raw = values.structure(raw)
    items = re.findall(r"[^,\s=]+(?:\s*=\s*[^,\s]*)?", raw) if isinstance(raw, str) else values.sequence(raw)
    for index, item in pick(items):
        member: tuple[Table, str, str | None] | None = inputs.check(f"{label}.members[{index}]", item, _member)
        if member:
            table, name, given = member
            wanted = given or default or "full"
            if tables[table].setdefault(name, wanted) != wanted:
                inputs.refuse(f"{label}.members[{index}]", item, "it is listed as both full and limited", "Keep one")
    return tables


def _member(item: Any) -> tuple[Table, str, str | None]:
    """`gpu`, `gpu=limited`, `{group: gpu, membership: limited}` and `{gpu: limited}` are the same."""
    kind, given = None, None
    if isinstance(item, dict):
        if len(item) == 1 and str(next(iter(item.values()))).strip().lower() in ("full", "limited"):
            ((item, given),) = item.items()
        else:
            entry = values.mapping(("group", "host", "guid", "membership"))(item)
            given = entry.pop("membership", None)
            if len(entry) != 1:
                raise Invalid("it does not name one member", "Give one of group, host and guid")
            ((kind, item),) = entry.items()
    elif isinstance(item, str) and "=" in item:
        item, _equals, given = item.partition("=")
    given = None if given is None else _MEMBERSHIP(given)
    word = values.text(item)
    if kind == "guid" or (kind is None and (isinstance(item, int) or GUID_LIKE.fullmatch(word))):
        return "guids", values.guid(item), given
    if word.upper() in KEYWORDS and (kind is None or word == "all"):
        return "keywords", word.upper(), given
    return "names", word, given
