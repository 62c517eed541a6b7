# SPDX-License-Identifier: GPL-3.0-or-later
"""Read partitions.conf as opensm does.

opensm has no way to check this file without a fabric, and it answers a syntax error by making every port a full
member of one partition. `parse` refuses whatever opensm would.
"""

import re
from typing import Dict, List, NamedTuple, Optional, Tuple

from .._system.errors import Failure
from .._typing import TypedDict

DEFAULT = "0x7fff"
KEYWORDS = ("ALL", "ALL_CAS", "ALL_SWITCHES", "ALL_ROUTERS", "SELF")
LONGEST_LINE = 4094
# What a reload leaves as it is on a broadcast group that exists, with opensm's defaults.
GROUP_FLAGS = {"ipoib": "no", "mtu": "4", "rate": "3", "sl": "0", "scope": "2", "Q_Key": "", "TClass": ""}


class Rule(TypedDict):
    """`members` maps a keyword or GUID to full, limited or both."""

    flags: Dict[str, str]
    members: Dict[str, str]


class Source(NamedTuple):
    """One rule as it is written, with the comments above it. With no `key`, opensm picks one by the rule's place."""

    key: Optional[str]
    name: str
    text: str
    multicast: List[str]


# What opensm does with no file, and with one that it cannot parse.
OPEN = {DEFAULT: Rule(flags={"ipoib": ""}, members={"ALL": "full"})}


class BadFile(Failure):
    pass


def parse(text: str) -> Dict[str, Rule]:
    """By key. Rules with one key are merged."""
    rules: Dict[str, Rule] = {}
    rule = None
    membership = "limited"
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if len(line.encode()) > LONGEST_LINE:
                raise BadFile("it is longer than opensm's buffer")
            parts = line.partition("#")[0].split(";")
            for index, part in enumerate(parts):
                ends = index < len(parts) - 1
                if not part.strip(" \t"):
                    if ends:
                        raise BadFile("a ; has nothing before it")
                    continue
                if rule is None:
                    header, colon, part = part.partition(":")
                    if not colon:
                        raise BadFile("a rule's name and flags must be followed by : on the same line")
                    key, flags = _header(header, len(rules))
                    membership = _membership(flags.pop("defmember", "limited"))
                    rule = rules.setdefault(key, {"flags": {}, "members": {}})
                    rule["flags"].update(flags)
                _members(part, membership, rule["members"])
                if ends:
                    rule = None
        except BadFile as error:
            raise BadFile(f"line {number}: {error}") from None
    if not rules:
        raise BadFile("it has no rule")
    return rules


def sources(text: str) -> List[Source]:
    """The rules of a file that `parse` accepts, one by one."""
    found: List[Source] = []
    keys = {"Default": DEFAULT}
    for piece in re.findall(r"(?:[^#;]|#[^\n]*)*(?:;(?:[ \t]*#[^\n]*)?|\Z)", text):
        bare = re.sub(r"#[^\n]*", "", piece).strip()
        if not bare:
            continue
        name = _pair(bare.partition(":")[0].split(",")[0])[0]
        (key,) = list(parse(piece))
        key = keys.setdefault(name, key) if not key.startswith("0x") else key
        keys.setdefault(name, key)
        ending = "" if bare.endswith(";") else "\n    NONE;"
        multicast = [each.strip() for each in re.findall(r"\bmgid[ \t]*=[^;\n]*", bare)]
        found.append(Source(key if key.startswith("0x") else None, name, piece.strip() + ending, multicast))
    return found


def _number(text: str) -> Optional[int]:
    """As strtoul reads it."""
    for pattern, base in ((r"0[xX][0-9a-fA-F]+", 16), (r"0[0-7]*", 8), (r"[1-9][0-9]*", 10)):
        if re.fullmatch(pattern, text):
            return int(text, base)
    return None


def _pair(text: str) -> Tuple[str, Optional[str]]:
    name, equals, value = text.partition("=")
    return name.strip(" \t"), value.strip(" \t") if equals else None


def _header(text: str, position: int) -> Tuple[str, Dict[str, str]]:
    (name, key), *flags = [_pair(item) for item in text.split(",")]
    if key is None and name[:1].isdigit():
        key = name
    number = 0 if key is None else _number(key)
    if number is None:
        raise BadFile(f"{key!r} is not a partition key")
    # With no key, opensm picks one, or adds to the partition of that name.
    unkeyed = DEFAULT if name == "Default" else f"unkeyed-{position}"
    found = f"0x{number & 0x7FFF:04x}" if number & 0x7FFF else unkeyed
    # Each scope adds a broadcast group.
    scopes = ",scope=".join(value or "" for flag, value in flags if flag == "scope")
    return found, {flag: scopes if flag == "scope" else value or "" for flag, value in flags}


def _membership(word: str) -> str:
    return next((known for known in ("full", "both") if known.startswith(word)), "limited")


def _members(text: str, default: str, members: Dict[str, str]) -> None:
    for name, membership in map(_pair, text.split(",")):
        if name == "mgid":
            return
        if "NONE".startswith(name):
            continue
        member = next((keyword for keyword in KEYWORDS if keyword.startswith(name)), None)
        number = _number(name) or 0
        if not member and not number:
            raise BadFile(f"{name!r} is not a port GUID")
        # The last mention of a port decides, so the order is that of the last mentions.
        members.pop(member or f"0x{number:016x}", None)
        members[member or f"0x{number:016x}"] = default if membership is None else _membership(membership)
