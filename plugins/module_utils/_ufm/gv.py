# SPDX-License-Identifier: GPL-3.0-or-later
"""Read and edit UFM's gv.cfg by key. Every other byte stays: comments, order, spacing and line ends."""

import hashlib
import re
from typing import List, NamedTuple, Optional, Sequence

from .._system.errors import Failure


# `first` and `end` are line numbers: a value can go on over indented lines.
class Entry(NamedTuple):
    section: str
    key: str
    value: str
    first: int
    end: int


# Section, key, value. With no section, the key is set wherever the file has it.
Setting = Sequence[Optional[str]]

_SECTION = re.compile(r"\ufeff?\s*\[([^\]]+)\]")
# Indent, key, sign, value, and the comment with the line's end.
_KEY = re.compile(
    r"([ \t]*)([^\s#;=:\[][^=:]*?)([ \t]*[=:](?:[ \t]+(?![ \t#;]))?)(.*?)((?:[ \t]+[#;].*?)?[ \t]*\r?\n?)\Z", re.S
)
# Where a key goes that is located by name and that the file lacks.
HOME = {"fabric_interface": "Server"}


class Unplaced(Failure):
    """The file has no place for a setting."""


def _lines(text: str) -> List[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def entries(text: str) -> List[Entry]:
    """A section's header is an entry with no key."""
    found: List[Entry] = []
    section, indent = "", None
    for number, line in enumerate(_lines(text)):
        if not line.strip() or line.lstrip("\ufeff \t").startswith(("#", ";")):
            continue
        header, pair = _SECTION.match(line), _KEY.match(line)
        if indent is not None and len(line) - len(line.lstrip()) > indent:
            found[-1] = found[-1]._replace(value=found[-1].value + "\n" + line.strip(), end=number + 1)
        elif header:
            section, indent = header.group(1).strip(), None
            found.append(Entry(section, "", "", number, number + 1))
        elif pair:
            indent = len(pair.group(1))
            found.append(Entry(section, pair.group(2), pair.group(4), number, number + 1))
    return found


def _matching(text: str, section: Optional[str], key: Optional[str]) -> List[Entry]:
    return [
        entry
        for entry in entries(text)
        if (section is None or entry.section.lower() == section.lower())
        and (key is None or entry.key.lower() == key.lower())
    ]


def value(text: str, key: str, section: Optional[str] = None) -> Optional[str]:
    return next((entry.value for entry in reversed(_matching(text, section, key))), None)


def digest(wanted: str) -> str:
    return hashlib.sha256(wanted.encode("utf-8", "backslashreplace")).hexdigest()


def differs(text: str, section: Optional[str], key: str, wanted_digest: str) -> bool:
    """Whether `edit` would change the text. Raises Unplaced where it would."""
    _set(text, section, key, "")
    return {digest(entry.value) for entry in _matching(text, section, key)} != {wanted_digest}


def edit(text: str, settings: Sequence[Setting]) -> str:
    for section, key, wanted in settings:
        text = _set(text, section, key or "", wanted or "")
    return text


def _set(text: str, section: Optional[str], key: str, wanted: str) -> str:
    lines = _lines(text)
    present = _matching(text, section, key)
    for entry in reversed(present):
        pair = _KEY.match(lines[entry.first])
        if pair and entry.value != wanted:
            indent, name, sign, old, tail = pair.groups()
            # "key =" gets the space that it would have had with a value.
            sign += " " if not old and sign.startswith(" ") and not sign.endswith(" ") else ""
            lines[entry.first : entry.end] = [indent + name + sign + wanted + tail]
    if present:
        return "".join(lines)
    home = section or HOME.get(key)
    if not home:
        raise Unplaced(f"it has no key {key}")
    neighbours = _matching(text, home, None)
    if not neighbours:
        known = ", ".join(entry.section for entry in entries(text) if not entry.key)
        raise Unplaced(f"it has no section [{home}], only {known or 'none'}")
    newline = "\r\n" if "\r\n" in text else "\n"
    last = neighbours[-1]
    if not lines[last.end - 1].endswith("\n"):
        lines[last.end - 1] += newline
    indent = lines[last.first][: len(lines[last.first]) - len(lines[last.first].lstrip(" \t"))]
    lines.insert(last.end, f"{indent}{key} = {wanted}{newline}")
    return "".join(lines)
