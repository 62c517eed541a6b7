# SPDX-License-Identifier: GPL-3.0-or-later
"""Parsers for values as people type them. Each returns the clean value or raises Invalid."""

from __future__ import annotations

import difflib
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, TypeVar

import yaml

from ...module_utils._system.errors import Failure
from .spelling import Typed

T = TypeVar("T")
Parser = Callable[[Any], T]

_TRUE = ("true", "yes", "on", "y", "t", "1")
_FALSE = ("false", "no", "off", "n", "f", "0")


class Invalid(Failure, ValueError):
    """`reason` says what is wrong with the value, and `remedy` what to write instead."""

    def __init__(self, reason: str, remedy: str) -> None:
        super().__init__(f"{reason}. {remedy}")
        self.reason = reason
        self.remedy = remedy


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def optional(parser: Parser[T]) -> Parser[T | None]:
    """Null and the empty string mean "not set"."""
    return lambda value: None if is_blank(value) else parser(value)


def text(value: Any) -> str:
    """One line. A float is refused because YAML has already turned 24.10 into 24.1."""
    if isinstance(value, (bool, float)):
        raise Invalid("YAML did not read it as text", "Put it in quotes")
    if not isinstance(value, (str, int)) or is_blank(value):
        raise Invalid("it is not a line of text", "Give one line of text")
    line = str(value).strip()
    if re.search(r"[\x00-\x1f\x7f\x85\u2028\u2029]", line):
        raise Invalid("it holds a line break or a control character", "Give one line of plain text")
    return line


def boolean(value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in _TRUE + _FALSE:
        raise Invalid("it is neither true nor false", "Write true or false")
    return word in _TRUE


def integer(minimum: int | None = None, maximum: int | None = None) -> Parser[int]:
    limits = [f"{word} {limit}" for word, limit in (("at least", minimum), ("at most", maximum)) if limit is not None]
    remedy = ", ".join(["Give a whole number", *limits])

    def parse(value: Any) -> int:
        word = str(value).strip().lower()
        if re.fullmatch(r"0x[0-9a-f]{1,32}", word):
            number = int(word, 16)
        elif re.fullmatch(r"[+-]?[0-9]{1,40}(\.0*)?", word):
            number = int(word.partition(".")[0])
        else:
            raise Invalid("it is not a whole number", remedy)
        if (minimum is not None and number < minimum) or (maximum is not None and number > maximum):
            raise Invalid("it is out of range", remedy)
        return number

    return parse


def number(minimum: float = 0) -> Parser[float]:
    def parse(value: Any) -> float:
        word = str(value).strip()
        if not re.fullmatch(r"[+-]?[0-9]{1,40}(\.[0-9]*)?", word) or float(word) < minimum:
            raise Invalid("it is not a number in range", f"Give a number, at least {minimum:g}")
        return float(word)

    return parse


def choice(*words: str) -> Parser[str]:
    """Case, and hyphen against underscore, do not matter."""
    known = {word.lower().replace("-", "_"): word for word in words}

    def parse(value: Any) -> str:
        word = str(value).strip().lower().replace("-", "_")
        if word not in known:
            raise Invalid("it is not a known choice", f"Write one of {', '.join(words)}")
        return known[word]

    return parse


def name(longest: int = 255, extra: str = "") -> Parser[str]:
    """Letters, digits, `_`, `.`, `-` and `extra`: safe in a path, a command and a config file."""
    pattern = re.compile(rf"[A-Za-z0-9_][A-Za-z0-9_.{re.escape(extra)}-]*")
    signs = " ".join("_.-" + extra)

    def parse(value: Any) -> str:
        word = str(value).strip(" \t") if isinstance(value, (str, int)) and not isinstance(value, bool) else ""
        if not pattern.fullmatch(word):
            _refuse_broken_json(word)
            raise Invalid("it is not a plain name", f"Use letters, digits and {signs} only, a letter or digit first")
        if len(word) > longest:
            raise Invalid(f"it is longer than {longest} characters", "Choose a shorter name")
        return word

    return parse


def path(value: Any) -> str:
    line = text(value)
    if not line.startswith("/"):
        raise Invalid("it is not an absolute path", "Start it with /")
    return line


def place(value: Any) -> str:
    """A path on the controller. A relative one starts where ansible-playbook was started."""
    return os.path.abspath(os.path.expanduser(text(value)))


def checksum(value: Any) -> str:
    """`sha256:` and 64 digits, from that, a bare digest, or a line of sha256sum."""
    found = re.fullmatch(r"(?:sha-?256\s*[:=]\s*)?([0-9a-f]{64})(?:\s.*)?", str(value).strip().lower())
    if not found:
        raise Invalid("it is not a SHA-256 checksum", "Write sha256: and the 64 digits that sha256sum prints")
    return f"sha256:{found[1]}"


def guid(value: Any) -> str:
    """`0x` and 16 digits, from that, sysfs's four groups, eight colon-separated bytes, or YAML's integer."""
    if isinstance(value, Typed):
        if value.text == str(int(value)):
            reason = f"it could be the hexadecimal 0x{value.text}, or the decimal number of 0x{value:016x}"
            raise Invalid(reason, "Write the one that you mean, in quotes and with its 0x")
        value = value.text
    word = str(value).strip().lower()
    found = 0
    if isinstance(value, int) and not isinstance(value, bool):
        found = value
    elif re.fullmatch(r"0x[0-9a-f]{1,16}|[0-9a-f]{16}|([0-9a-f]{4}:){3}[0-9a-f]{4}|([0-9a-f]{2}:){7}[0-9a-f]{2}", word):
        found = int(word.replace(":", ""), 16)
    if not 0 < found < 1 << 64:
        raise Invalid("it is not a GUID", 'Write it in quotes, like "0x0002c903003178f1"')
    return f"0x{found:016x}"


def pkey(value: Any) -> int:
    """A P_Key with its membership bit as given. Text without `0x` is read as it would be without its quotes."""
    remedy = 'Write it in quotes, from "0x0001" to "0x7fff" (or with the membership bit, up to "0xffff")'
    if isinstance(value, str) and re.fullmatch(r"0[0-9]+", value.strip()):
        raise pkey_doubt(value) or Invalid("it could be decimal, octal or hexadecimal", remedy)
    try:
        key = integer(1, 0xFFFF)(value)
    except Invalid:
        key = 0
    if not key & 0x7FFF:
        raise Invalid("it is not a partition key", remedy)
    return key


def pkey_doubt(value: object) -> Invalid | None:
    """Interface names and sysfs show P_Keys as four hexadecimal digits, so four digits alone may mean either."""
    if isinstance(value, (str, Typed)):
        digits = value.text if isinstance(value, Typed) else value.strip()
    else:  # It may have been typed in any base.
        digits = str(value) if isinstance(value, int) and value >= 8000 else ""
    if not re.fullmatch(r"[0-9]{4}|0[0-9]{2}", digits):
        return None
    other = int(value) if isinstance(value, int) else int(digits)
    if other == int(digits, 16):
        return None
    base = "decimal" if other == int(digits) else "octal"
    reason = f"{digits} could be the hexadecimal {int(digits, 16):#06x}, or the {base} number of {other:#06x}"
    return Invalid(reason, f'Write "{int(digits, 16):#06x}" or "{other:#06x}", in quotes')


def structure(value: Any) -> Any:
    """`-e name=value` and INI inventories give a list or a dictionary as text."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(yaml.YAMLError, ValueError, RecursionError):
            return yaml.safe_load(value)
    return value


def _refuse_broken_json(value: object) -> None:
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        remedy = "Correct it. -e name=value ends at a space, so write -e '{\"name\": [...]}'"
        raise Invalid("it starts like JSON, but is cut short or malformed", remedy)


def sequence(value: Any) -> list[Any]:
    """A list. Null is an empty one, and a lone item stands for a list of it."""
    value = structure(value)
    if is_blank(value):
        return []
    return list(value) if isinstance(value, (list, tuple)) else [value]


def list_of(parser: Parser[T]) -> Parser[list[T]]:
    """A list of simple values, or one string of them with commas or spaces between; repeats are dropped."""

    def parse(value: Any) -> list[T]:
        value = structure(value)
        items = re.findall(r"[^, ]+", value.strip()) if isinstance(value, str) else sequence(value)
        parsed = []
        for item in items:
            try:
                parsed.append(parser(item))
            except Invalid as error:
                raise Invalid(f"for {item!r}, {error.reason}", error.remedy) from None
        return list(dict.fromkeys(parsed))

    return parse


def mapping(keys: Iterable[str] | None = None) -> Parser[dict[str, Any]]:
    """A dictionary, with no key but `keys` if those are given. Null is an empty one."""
    known = None if keys is None else list(keys)

    def parse(value: Any) -> dict[str, Any]:
        if is_blank(value):
            return {}
        value = structure(value)
        if not isinstance(value, dict):
            _refuse_broken_json(value)
            raise Invalid("it is not a dictionary", "Give keys and values" + (f": {', '.join(known)}" if known else ""))
        found = {str(key).strip(): item for key, item in value.items()}
        for key in found:
            if known is not None and key not in known:
                guess = closest(key, known)
                remedy = f"Write {guess!r}, or another of" if guess else "Use only"
                raise Invalid(f"{key!r} is not a known key", f"{remedy} {', '.join(known)}")
        return found

    return parse


def closest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    return next(iter(difflib.get_close_matches(word.lower(), list(known), 1, cutoff)), None)
