# SPDX-License-Identifier: GPL-3.0-or-later
"""opensm.conf with its keys hidden. A key leaves the host only as a slow digest."""

import hashlib
import re
from typing import Any, Dict, List, Mapping, Optional

from .types import View

HIDDEN = "(hidden)"
# Lines above this one were in the file before the role took it over.
OWN_PART = "# From the inventory"
DIGEST_ROUNDS = 50000

_SECRET = r"\w*_(?:key|seed)"
_SECRET_LINE = re.compile(rf"(?im)\b({_SECRET})([ \t=]+)[\"']?[0-9].*$")
_HIDDEN_LINE = re.compile(rf"(?m)^(\w+) {re.escape(HIDDEN)}$")


def is_secret(name: str) -> bool:
    return bool(re.fullmatch(_SECRET, name, re.I))


def key_text(value: Any) -> Optional[str]:
    """A 64-bit key as opensm.conf spells it, or None if the value is no such key."""
    word = str(value).strip().lower()
    if re.fullmatch(r"0x[0-9a-f]{1,16}|0|[1-9][0-9]{0,19}", word) and int(word, 0) < 1 << 64:
        return f"0x{int(word, 0):016x}"
    return None


def guid(value: str) -> Optional[str]:
    """None for 0, which leaves the choice of a port to opensm."""
    text = key_text(value)
    return text if text and int(text, 16) else None


def digest(name: str, value: Any) -> str:
    secret = key_text(value) or str(value)
    return hashlib.pbkdf2_hmac("sha256", secret.encode(), ("ibstack opensm " + name).encode(), DIGEST_ROUNDS).hex()


def parse(text: str) -> List[List[str]]:
    """[name, value] for each line that sets an option. A few options take one line for each service level."""
    rows = (line.partition("#")[0].split(None, 1) for line in text.lstrip("\ufeff").splitlines())
    return [[row[0], row[1].strip()] for row in rows if len(row) == 2]


def hide(text: str) -> str:
    """Also in comments, where people keep the key that they used before."""
    return _SECRET_LINE.sub(r"\1\2" + HIDDEN, text)


def reveal(text: str, keys: Mapping[str, str]) -> str:
    """Undo `hide` on the lines that set a key. Raises KeyError for a key that is not given."""
    return _HIDDEN_LINE.sub(lambda line: f"{line.group(1)} {keys[line.group(1)]}", text)


def secrets(text: str) -> Dict[str, str]:
    return {name: value for name, value in parse(text) if is_secret(name)}


def view(text: str, mode: Optional[str] = None) -> View:
    shown = hide(text)
    return {
        "content": shown,
        "mode": mode,
        "options": parse(shown),
        "kept": parse(shown.partition(OWN_PART)[0]),
        "digests": {name: digest(name, value) for name, value in secrets(text).items()},
    }
