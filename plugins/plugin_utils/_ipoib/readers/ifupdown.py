# SPDX-License-Identifier: GPL-3.0-or-later
"""ifupdown's interfaces files: read one interface's stanzas, and cut them out."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

from .. import addresses
from .found import Found

_KEYWORD = re.compile(r"iface|mapping|auto|allow-\S+|source|source-directory|rename|no-auto-down|no-scripts")
_LISTS = re.compile(r"auto|allow-\S+|no-auto-down|no-scripts")
_UP, _DOWN = ("pre-up", "up", "post-up"), ("pre-down", "down", "post-down")
_FORGIVING = re.compile(r"\s*(2>\s*/dev/null\s*)?(\|\|\s*(true|:)\s*)?$")


@dataclass
class Stanza:
    """`head` are the words of its first line. Each option is a name and the rest of its line."""

    file: str
    head: list[str]
    options: list[tuple[str, str]] = field(default_factory=list)

    @property
    def name(self) -> str | None:
        return self.head[1] if self.head[0] == "iface" and len(self.head) > 1 else None

    @property
    def template(self) -> str | None:
        return self.head[-1] if self.name and self.head[-2] == "inherits" else None


def _lines(text: str) -> Iterator[tuple[str, str]]:
    """Each line as it is written, with its continuations, and as ifupdown reads it. A comment does not go on."""
    for line in re.findall(r"[ \t]*#[^\n]*\n?|(?:[^\n]*\\\r?\n)*[^\n]*\n?", text):
        joined = re.sub(r"\\\r?\n", "", line).strip(" \t\r\n")
        yield line, "" if joined.startswith("#") else joined


def stanzas(texts: Mapping[str, str]) -> list[Stanza]:
    found: list[Stanza] = []
    for path, text in texts.items():
        for _line, joined in _lines(text):
            word, *rest = re.split(r"[ \t]+", joined, maxsplit=1)
            if _KEYWORD.fullmatch(word):
                found.append(Stanza(path, joined.split()))
            elif word and found and found[-1].file == path:
                found[-1].options.append((word, "".join(rest)))
    return found


def cut(text: str, names: Collection[str]) -> str:
    """Drop their stanzas and their names from `auto` lines. Every other byte stays, comments too."""
    kept, cutting = [], False
    for line, joined in _lines(text):
        words = joined.split()
        if words and _KEYWORD.fullmatch(words[0]):
            cutting = words[0] == "iface" and len(words) > 1 and words[1] in names
            if _LISTS.fullmatch(words[0]) and set(words[1:]) & set(names):
                listed = rf"[ \t]+({'|'.join(map(re.escape, names))})(?![^\s\\])"
                line = re.sub(listed, "", line) if set(words[1:]) - set(names) else ""
        if not cutting or not words:
            kept.append(line)
    return "".join(kept)


def dependents(everything: list[Stanza], name: str, ours: Collection[str]) -> list[str]:
    """The lines that would point at nothing without the interface's stanzas."""
    return [
        f"`{' '.join(each.head)}` in {each.file}"
        for each in everything
        if (each.template == name and each.name not in ours)
        or (each.head[0] == "mapping" and name in each.head)
        or (_LISTS.fullmatch(each.head[0]) and any(name in word.split("=") for word in each.head if "=" in word))
    ]


def read(found: Found, everything: list[Stanza], name: str) -> None:
    found.dormant = not any(re.match("auto|allow-", each.head[0]) and name in each.head for each in everything)
    for stanza in (each for each in everything if each.name == name):
        head, options = _with_templates(stanza, everything)
        family, method = [*head, "static"][2:4] if head[2:] else ("inet", "static")  # As ifupdown2 allows.
        if method not in ("static", "manual") and (family, method) != ("inet", "dhcp"):
            lines = [
                " ".join(["iface", found.setting.name, *head[2:]]),
                *(f"    {key} {value}" for key, value in options),
            ]
            found.keep("stanza", "\n".join(lines))
            continue
        found.dhcp |= method == "dhcp"
        keys, further = dict(options), any((":" in each) == (family == "inet6") for each in found.addresses)
        for key, value in options:
            if not _option(found, key.replace("_", "-"), value, keys):
                found.keep("pre-up" if key == "pre-up" else family, f"{key} {value}")
                if further and key in ("pointopoint", "scope", "broadcast", "preferred-lifetime"):
                    found.lost.append(f"`{key} {value}` of a further address")


def _with_templates(stanza: Stanza, everything: list[Stanza]) -> tuple[list[str], list[tuple[str, str]]]:
    """A stanza's own options replace its template's, except that commands add up."""
    head, options, seen = stanza.head, stanza.options, [stanza]
    while seen[-1].template:
        head = head[:-2] if head[-2] == "inherits" else head
        like = [each for each in everything if each.name == seen[-1].template and each not in seen]
        like.sort(key=lambda each: each.head[2:3] != head[2:3])
        if not like:
            break
        seen.append(like[0])
        head = head + like[0].head[len(head) :] if len(head) < 4 else head
        options = [pair for pair in like[0].options if pair[0] in _UP + _DOWN or pair[0] not in dict(options)] + options
    return head, options


def _option(found: Found, key: str, value: str, keys: dict[str, str]) -> bool:
    match key:
        case "address":
            found.add_address(value, keys.get("netmask"), "128" if ":" in value else None)
        case "broadcast":
            return value in ("+", *map(addresses.broadcast, found.addresses))
        case "gateway":
            return found.add_route("default", value, keys.get("metric"))
        case "metric":
            return "gateway" in keys
        case "mtu":
            return found.set_mtu(value)
        case "dns-nameserver" | "dns-nameservers":
            return found.add_names(value.split(), [])
        case "dns-search":
            return found.add_names([], value.split())
        case "bond-slaves" | "slaves":
            found.members = [name for name in value.split() if name != "none"]
        case "bond-master":
            found.master = value
        case "bond-primary":
            found.primary = value.split()[0] if value else None
        case _ if key in _UP + _DOWN:
            command = _FORGIVING.sub("", re.sub(r"\$IFACE\b|\$\{IFACE\}", found.setting.name, value))
            if _FORGIVING.sub("", value) != value and re.search(r" add (default|\S+/0) ", value):
                return False  # It may well be meant to fail while another interface has the default route.
            return _command(found, " ".join(re.sub(r"^/\S+/|[\"']", "", command).split()), key in _UP)
        case _:
            return key in ("netmask", "network", "bond-mode") or (key, value) == ("bond-miimon", "100")
    return True


def _command(found: Found, command: str, up: bool) -> bool:
    """True for one that does nothing but what the role does too. One that undoes it goes with it."""
    name = re.escape(found.setting.name)
    if child := re.fullmatch(
        r"echo (?:0x)?([0-9a-fA-F]{1,4}) ?> ?/sys/class/net/([^/]+)/(?:create|delete)_child", command
    ):
        return f"{child[2]}.{int(child[1], 16) | 0x8000:04x}" in found.setting.ours
    if child := re.fullmatch(
        r"ip link (?:add link \S+ (?:name )?(\S+) type ipoib pkey \w+|del(?:ete)? (?:dev )?(\S+))", command
    ):
        return (child[1] or child[2]) in found.setting.ours
    if change := re.fullmatch(
        r"ip (?:-[46] )?(r|ro|route|rule|a|addr|address) (add|replace|del|delete) ([^;&|]+)", command
    ):
        return _change(found, change[1], change[3], adds=not change[2].startswith("del"), up=up)
    mode = re.search(rf"echo (?:-n )?(connected|datagram) ?(?:>|\| ?tee) ?/sys/class/net/{name}/mode", command)
    mtu = re.search(
        rf"(?:ip link set (?:dev )?|ifconfig ){name} mtu ([0-9]+)|echo ([0-9]+) ?> ?/sys/class/net/{name}/mtu", command
    )
    if up:
        found.set_mode(mode and mode[1])
        found.set_mtu(mtu and (mtu[1] or mtu[2]))
    return up and any(each and each[0] == command for each in (mode, mtu))


def _change(found: Found, kind: str, rest: str, adds: bool, up: bool) -> bool:
    target = found if adds else Found(found.setting, addresses=list(found.addresses))
    if adds != up:
        return False
    if kind.startswith("a"):
        address = re.fullmatch(rf"(\S+/[0-9]+)(?: (?:brd|broadcast) \+)? dev {re.escape(found.setting.name)}", rest)
        if address:
            target.add_address(address[1])
        return bool(address) and all(each in found.addresses for each in target.addresses)
    if kind == "rule":
        return target.add_ip_rule(rest) and all(each in found.rules for each in target.rules)
    return target.add_ip_route(rest) and target.routes[-1]["to"] in [each["to"] for each in found.routes]
