# SPDX-License-Identifier: GPL-3.0-or-later
"""YAML as netplan reads it: every scalar is text, and repeated keys add up. And cutting a key out of the text."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import yaml

from ....module_utils._ipoib.definitions import BYTE_ORDER_MARK
from ....module_utils._system.errors import Failure

Value: TypeAlias = "str | list[Value] | dict[str, Value]"
DEEPEST, MOST_NODES = 32, 200_000
# Stands for each byte that is not ASCII, so that a position in the YAML is one in the file.
MASK = "\xbf"
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class Unreadable(Failure):
    pass


@dataclass
class Node:
    """A mapping's `children` are its keys and values in turn. An alias has those of its anchor, at its own place."""

    kind: str
    start: int
    end: int
    text: str = ""
    flow: bool = False
    children: list[Node] = field(default_factory=list)
    size: int = 1

    def pairs(self) -> list[tuple[Node, Node]]:
        return list(zip(self.children[::2], self.children[1::2], strict=True)) if self.kind == "mapping" else []


def parse(text: str, dangling: bool = False) -> Node | None:
    """From Latin-1. With `dangling`, an alias needs no anchor."""
    masked = re.sub(r"[^\x00-\x7f]", MASK, re.sub("^" + BYTE_ORDER_MARK, "# \n", text))
    try:
        events = iter(yaml.parse(masked, _LOADER))
        first = next((each for each in events if isinstance(each, yaml.NodeEvent)), None)
        node = _node(first, events, {}, 0, dangling) if first else None
        list(events)
    except yaml.YAMLError as error:
        raise Unreadable(" ".join(str(error).replace('in "<unicode string>",', "at").split())) from None
    return node


def _node(
    event: yaml.Event, events: Iterator[yaml.Event], anchors: dict[str, Node], depth: int, dangling: bool
) -> Node:
    start, end = _span(event)
    anchor = getattr(event, "anchor", None) or ""
    if isinstance(event, yaml.AliasEvent):
        if anchor not in anchors and not dangling:
            raise Unreadable(f"*{anchor} has no anchor")
        like = anchors.get(anchor) or Node("scalar", 0, 0)
        return Node("alias " + like.kind, start, end, like.text, children=like.children, size=like.size)
    if isinstance(event, yaml.ScalarEvent):
        node = Node("scalar", start, end, event.value)
    else:
        kind = "mapping" if isinstance(event, yaml.MappingStartEvent) else "sequence"
        node = Node(kind, start, end, flow=bool(getattr(event, "flow_style", False)))
        while not isinstance(child := next(events), yaml.CollectionEndEvent):
            if depth > DEEPEST or node.size > MOST_NODES:
                raise Unreadable(f"it is nested deeper than {DEEPEST}, or has more than {MOST_NODES:,} values")
            node.children.append(_node(child, events, anchors, depth + 1, dangling))
            node.size += node.children[-1].size
        node.end = _span(child)[1] if node.flow else node.children[-1].end
    anchors[anchor] = node
    return node


def _span(event: yaml.Event) -> tuple[int, int]:
    return (event.start_mark.index, event.end_mark.index) if event.start_mark and event.end_mark else (0, 0)


def value(node: Node | None) -> Value:
    if node is None or node.kind.endswith("scalar"):
        return node.text if node else ""
    if node.kind.endswith("sequence"):
        return [value(child) for child in node.children]
    found: dict[str, Value] = {}
    for key, item in zip(node.children[::2], node.children[1::2], strict=True):
        found[key.text] = merge(found.get(key.text, ""), value(item))
    return found


def merge(old: Value, new: Value) -> Value:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: merge(old.get(key, ""), item) for key, item in new.items()}
    if isinstance(old, list) and isinstance(new, list):
        return old + [item for item in new if item not in old]
    return new


def below(document: object, *keys: str) -> dict[str, Value]:
    """Empty where the file has something else than a mapping."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def cut(text: str, path: Sequence[str], filler: str) -> str:
    """Without each pair at that path. A block that it leaves empty goes too, or at the top gets the `filler`."""
    while chain := _find(parse(text, dangling=True), path):
        mapping, key, item = chain.pop()
        if mapping.flow:
            text = _cut_flow(text, key, item)
            continue
        spans = [_lines(text, key.start, max(item.end, key.end))]
        while len(mapping.children) == 2 and len(chain) > 1:
            mapping, key, _item = chain.pop()
            spans.append(_lines(text, key.start, key.end))
        for start, end in spans:
            last = len(mapping.children) == 2 and start == spans[-1][0]
            ending = "\r\n" if text[:end].endswith("\r\n") else "\n"
            text = text[:start] + (text[start : key.start] + filler + ending) * last + text[end:]
    return text


def _find(node: Node | None, path: Sequence[str]) -> list[tuple[Node, Node, Node]]:
    for key, item in node.pairs() if node else ():
        rest = _find(item, path[1:]) if key.text == path[0] and path[1:] else []
        if node and key.text == path[0] and (rest or not path[1:]):
            return [(node, key, item), *rest]
    return []


def _lines(text: str, start: int, end: int) -> tuple[int, int]:
    return text.rfind("\n", 0, start) + 1, text.find("\n", end - 1) + 1 or len(text)


def _cut_flow(text: str, key: Node, item: Node) -> str:
    """With the comma after it, or else the one before."""
    after = re.compile(r"\s*,[ \t]*").match(text, item.end)
    before = None if after else re.search(r",[ \t]*\Z", text[: key.start])
    return text[: before.start() if before else key.start] + text[after.end() if after else item.end :]


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        """Numbers and truth values as they were typed: with no quotes, and 010 as 010."""
        tag = "int" if re.fullmatch(r"0[0-7]*|[1-9][0-9]*", data) else "bool" if data in ("true", "false") else "str"
        return self.represent_scalar(f"tag:yaml.org,2002:{tag}", data)


_Dumper.add_representer(str, _Dumper.represent_str)


def dump(document: Value) -> str:
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, width=1000)
