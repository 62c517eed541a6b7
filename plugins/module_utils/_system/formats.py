# SPDX-License-Identifier: GPL-3.0-or-later
"""The two formats that most configuration files have: a shell's assignments, and sections of keys."""

import re
import shlex
from typing import Dict, List, NamedTuple, Tuple

_ASSIGNMENT = re.compile(r"""^[ \t]*(?:export[ \t]+)?(\w+)=((?:"[^"]*"|'[^']*'|[^\s"'])*)""", re.M | re.ASCII)


class Section(NamedTuple):
    name: str
    pairs: List[Tuple[str, str]]


def assignments(text: str) -> Dict[str, str]:
    """Each value as it is written, with its quotes."""
    return dict(_ASSIGNMENT.findall(text))


def variables(text: str) -> Dict[str, str]:
    return {name: " ".join(shlex.split(value.rstrip("\\"))) for name, value in assignments(text).items()}


def sections(text: str) -> List[Section]:
    """In the file's order. Sections and keys may repeat."""
    found = [Section("", [])]
    for line in (each.strip(" \t\r") for each in re.sub(r"(?m)^([^#;\n]*)\\\r?\n", r"\1 ", text).split("\n")):
        if line.startswith("["):
            found.append(Section(line.strip("[]"), []))
        elif "=" in line and not line.startswith(("#", ";")):
            key, _sign, value = line.partition("=")
            found[-1].pairs.append((key.strip(" \t"), value.strip(" \t")))
    return found


def ini(text: str) -> Dict[str, List[str]]:
    """Values by "section.key"."""
    found: Dict[str, List[str]] = {}
    for section in sections(text):
        for key, value in section.pairs:
            found.setdefault(f"{section.name}.{key}", []).append(value)
    return found
