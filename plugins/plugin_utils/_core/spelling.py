# SPDX-License-Identifier: GPL-3.0-or-later
"""How a number was typed. YAML reads 0010 as 8, though its author copied it from a hexadecimal P_Key or GUID."""

from __future__ import annotations

import functools
import re
from contextlib import suppress
from pathlib import Path

import yaml

try:
    from ansible._internal._datatag._tags import Origin
except ImportError:  # Before ansible-core 2.19.
    Origin = None

_PKEY = re.compile(r"""\bpkey["']?\s*:\s*(0[xX][0-9a-fA-F]+|[0-9]+)\b""")
_GUID = re.compile(r"""(?<![\w:"'])(?:[0-9]{16}|[0-9]{2}(?::[0-9]{2}){7})(?![\w:])""")


class Typed(int):
    """YAML's reading of `text`."""

    text: str


def file_of(value: object) -> str | None:
    """The file from which Ansible loaded a list, a dictionary or a string, and from 2.19 on a number."""
    if Origin is None:
        return (getattr(value, "ansible_pos", None) or [None])[0]
    origin = Origin.get_tag(value)
    return origin.path if origin else None


@functools.lru_cache(maxsize=16)
def _numbers(path: str, pattern: re.Pattern[str]) -> dict[object, str]:
    with suppress(OSError):
        return {yaml.safe_load(word): word for word in set(pattern.findall(Path(path).read_text("latin-1")))}
    return {}


def typed(number: int, path: str | None, is_pkey: bool) -> int:
    """A Typed, where the file shows how it was. A program wrote the GUIDs of a JSON file, and meant their value."""
    if not path or not (is_pkey or (number >> 16 and not path.endswith(".json"))):
        return int(number)
    text = _numbers(path, _PKEY if is_pkey else _GUID).get(number)
    if text is None:
        return int(number)
    found = Typed(number)
    found.text = text
    return found
