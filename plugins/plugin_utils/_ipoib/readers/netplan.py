# SPDX-License-Identifier: GPL-3.0-or-later
"""netplan's files: find an interface's entries, read them, and cut them out."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Mapping
from typing import NamedTuple

from ....module_utils._ipoib.definitions import is_yes
from . import keyfile, yaml_text
from .found import Found
from .yaml_text import Unreadable, Value, below

KINDS = ("ethernets", "bonds", "nm-devices")
_ROUTE = {"to": "to", "via": "via", "metric": "metric", "table": "table", "from": "src"}


class Entry(NamedTuple):
    """One id, merged from the `files` that have it."""

    kind: str
    key: str
    files: list[str]
    keys: dict[str, Value]


def is_file(path: str) -> bool:
    return bool(re.fullmatch(r"/\w+/netplan/.*\.yaml", path))


@functools.lru_cache(maxsize=32)
def load(text: str) -> Value | Unreadable:
    try:
        return yaml_text.value(yaml_text.parse(text))
    except Unreadable as error:
        return error


def documents(shared: Mapping[str, str]) -> dict[str, Value | Unreadable]:
    """In the order that netplan reads them. A file in /run hides one of its name in /etc, and that one in /lib."""
    paths = {path.rpartition("/")[2]: path for path in shared if is_file(path)}
    return {paths[name]: load(shared[paths[name]]) for name in sorted(paths)}


def entries(shared: Mapping[str, str]) -> list[Entry]:
    found: dict[tuple[str, str], Entry] = {}
    for path, document in documents(shared).items():
        for kind in below(document, "network"):
            for key, keys in below(document, "network", kind).items():
                if key != "renderer":
                    old = found.get((kind, key)) or Entry(kind, key, [], {})
                    found[kind, key] = Entry(
                        kind, key, [*old.files, path], below(yaml_text.merge(old.keys, below(keys)))
                    )
    return list(found.values())


def cut(text: str, kind: str, key: str) -> str:
    """Every other byte stays. The result lacks an anchor if the entry had one that others use."""
    return yaml_text.cut(text, ("network", kind, key), "version: 2")


def lower(entry: Entry) -> list[Value]:
    """The ids that an entry stands on."""
    return [*_items(entry.keys.get("interfaces")), *_items(entry.keys.get("link"))]


def _items(given: Value | None) -> list[Value]:
    return given if isinstance(given, list) else [given] if given else []


def read(found: Found, entry: Entry) -> None:
    left = {key: rest for key, given in entry.keys.items() if (rest := _take(found, key, given)) not in (None, "")}
    text = json.dumps(left, ensure_ascii=False)
    if yaml_text.MASK in text:
        found.lost.append("a value that is not ASCII")
    if found.setting.managed:  # The role's own are passed through, and would replace these.
        found.lost += [f"{key}: {json.dumps(left[key])}" for key in ("routes", "routing-policy") if key in left]
    for key, rest in left.items():
        found.keep(key, json.dumps(rest))


def _take(found: Found, key: str, given: Value) -> Value | None:
    """Gives what is left of it."""
    match key, given:
        case "addresses", list(items):
            for item in items:
                for address in item if isinstance(item, dict) else [str(item)]:
                    found.add_address(address)
            return [item for item in items if isinstance(item, dict)] or None
        case "dhcp4", str(word):
            found.dhcp = is_yes(word)
        case "gateway4" | "gateway6", str(gateway):
            return None if found.add_route("default", gateway) else given
        case "routes", list(items):
            return [item for item in items if not _route(found, _texts(item))] or None
        case "routing-policy", list(items):
            return [item for item in items if not _rule(found, _texts(item))] or None
        case "nameservers", dict(names):
            servers, search = ([*map(str, _items(names.get(each)))] for each in ("addresses", "search"))
            return None if found.add_names(servers, search) else given
        case "mtu", _:
            return None if found.set_mtu(given) else given
        case "infiniband-mode", _:
            found.set_mode(given)
        case "activation-mode", _:
            found.dormant = True
        case "renderer", _:
            found.lost += [f"renderer: {given}"] * ((given == "NetworkManager") != found.setting.managed)
        case "interfaces", list(items):
            found.members = [*map(str, items)]
        case "parameters", dict(keys):
            found.primary = str(keys.get("primary") or "") or None
            return {name: item for name, item in keys.items() if name not in ("mode", "primary")} or None
        case "networkmanager", dict(keys):
            passed: Value = {**keyfile.take(found, _texts(keys.get("passthrough")))}
            return {"passthrough": passed} if passed else None
        case (("addresses" | "routes" | "routing-policy" | "interfaces" | "parameters" | "networkmanager"), _):
            found.lost += [f"{key}: {json.dumps(given)}, which netplan does not accept"] * bool(given)
        case _:
            return None if key in ("match", "set-name") else given
    return None


def _texts(given: Value | None) -> dict[str, str]:
    return {key: str(item) for key, item in below(given).items()}


def _route(found: Found, keys: dict[str, str]) -> bool:
    if keys.get("scope") == ("global" if "via" in keys else "link"):
        del keys["scope"]
    return "to" in keys and keys.keys() <= _ROUTE.keys() and found.add_route(**{_ROUTE[key]: keys[key] for key in keys})


def _rule(found: Found, keys: dict[str, str]) -> bool:
    known = "from" in keys and keys.keys() <= {"from", "table", "priority"}
    return known and found.add_rule(keys["from"], keys.get("table"), keys.get("priority"))
