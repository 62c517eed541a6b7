# SPDX-License-Identifier: GPL-3.0-or-later
"""Draw a fabric as SVG: tiers of labelled switches, each with a dot for every adapter, and the bad cables on top.

A large tier wraps into rows, so the labels keep their size. Where the good cables would cover the picture they are
counted between the tiers instead, and the page draws those of one switch when it is chosen.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from html import escape
from itertools import takewhile
from typing import Any, NamedTuple

from ...module_utils._findings.finding import ERROR, WARNING, Finding, count
from .._fabric import model
from .._fabric.model import Fabric, Link, Repair
from .._hostlist import natural

WIDTH, MARGIN, GAP, TIER_GAP, LABEL_HEIGHT, DOT, LETTER = 1160, 12, 8, 72, 22, 7, 6.7
MOST_LINES, LONGEST_LABEL = 250, 30
# An adapter port as a square, which the style leaves hollow if it is missing, or as a cross.
_DOTS = {"": "h5v5h-5z", "gone": "h5v5h-5z", "misplaced": "l5 5m0 -5l-5 5"}


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int


class Picture:
    """`svg` is the drawing. `data` lets the page's script list and draw the cables of one box."""

    def __init__(self, fabric: Fabric, findings: list[Finding]) -> None:
        self.marks: dict[str, str] = {}
        for finding in findings:
            if "link" in finding and finding["severity"] in (ERROR, WARNING):
                self.marks.setdefault(finding["link"], finding["severity"])
        self.nodes = model.by_guid(fabric)
        # Adapters hang under their switch. Those that have none get a box themselves.
        self.hanging: dict[str, list[Link]] = defaultdict(list)
        self.between: list[Link] = []
        for link in fabric["links"]:
            if link["a"]["type"] != model.SWITCH or link["b"]["type"] == model.SWITCH:
                self.between.append(link)
            elif not model.is_aggregation_node(link["b"]["description"]):
                self.hanging[link["a"]["guid"]].append(link)
        self.misplaced: dict[str, str] = {}
        self.absent: set[str] = set()
        self._add_missing(findings)
        self.peers: dict[str, set[str]] = {g: set() for g, node in self.nodes.items() if node["type"] == model.SWITCH}
        for link in self.between:
            for near, far in ((link["a"], link["b"]), (link["b"], link["a"])):
                self.peers.setdefault(near["guid"], set()).add(far["guid"])
        self.peers = self.peers or {guid: set() for guid in self.nodes}
        self.names = {guid: self._name(guid) for guid in self.peers}
        self.prefix = _common_prefix(list(self.names.values()))
        self.index = {guid: number for number, guid in enumerate(self.peers)}
        self.tiers = self._tiers()
        self.boxes: dict[str, Box] = {}
        self.bands: list[tuple[int, int]] = []
        self._place()
        self.bundles = Counter((link["a"]["guid"], link["b"]["guid"]) for link in self.between if not link.get("gone"))
        self.all_drawn = len(self.bundles) <= MOST_LINES

    def _add_missing(self, findings: list[Finding]) -> None:
        """A cable that ought to be there is drawn too, and so is a switch at its end."""
        missing: list[tuple[Link, str]] = [(each["was"], each["severity"]) for each in findings if "was" in each]
        for finding in (each for each in findings if "repair" in each):
            repair: Repair = finding["repair"]
            taken = {(link[side]["guid"], link[side]["port"]) for link in repair["wrong"] for side in model.SIDES}
            for key in map(model.link_key, repair["wrong"]):
                self.marks.setdefault(key, finding["severity"])
                self.misplaced[key] = "unplanned" if finding["id"] == "cable-unplanned" else "miswired"
            # The dot of an adapter is where the adapter is now.
            for link in repair["wanted"]:
                ends = {(link[side]["guid"], link[side]["port"]) for side in model.SIDES}
                if link["b"]["type"] == model.SWITCH or taken.isdisjoint(ends):
                    missing.append((link, finding["severity"]))
        for link, severity in missing:
            if link["a"]["type"] != model.SWITCH:
                continue
            self.marks.setdefault(model.link_key(link), severity)
            for end in (link["a"], link["b"]):
                if end["type"] == model.SWITCH and end["guid"] not in self.nodes:
                    self.nodes[end["guid"]] = {"type": end["type"], "description": end["description"]}
                    self.absent.add(end["guid"])
            among = self.between if link["b"]["type"] == model.SWITCH else self.hanging[link["a"]["guid"]]
            among.append({**link, "gone": True})

    def _name(self, guid: str) -> str:
        node = self.nodes[guid]
        named = model.switch_label(node["description"]) if node["type"] == model.SWITCH else node["description"]
        return named or guid

    def _tiers(self) -> list[list[str]]:
        """The top tier first."""
        tiers = model.tiers(self.peers, {guid: len(links) for guid, links in self.hanging.items()})
        placed = {guid for tier in tiers for guid in tier}
        tiers.append([guid for guid in self.peers if guid not in placed])
        return [sorted(tier, key=lambda g: (natural(self.names[g]), g)) for tier in reversed(tiers) if tier]

    def _label(self, guid: str) -> str:
        label = self.names[guid].removeprefix(self.prefix)
        return label if len(label) <= LONGEST_LABEL else "\u2026" + label[1 - LONGEST_LABEL :]

    def _place(self) -> None:
        top = MARGIN + LABEL_HEIGHT
        for tier in self.tiers:
            width = max(72, round(LETTER * max(len(self._label(guid)) for guid in tier)) + 12)
            most = max(len(self.hanging.get(guid, ())) for guid in tier)
            height = LABEL_HEIGHT + (-(-most // ((width - 8) // DOT)) * DOT + 4 if most else 0)
            columns = min(len(tier), (WIDTH - 2 * MARGIN + GAP) // (width + GAP))
            step = (WIDTH - 2 * MARGIN + GAP) / columns
            for number, guid in enumerate(tier):
                row, column = divmod(number, columns)
                x = round(MARGIN + step * column + (step - GAP - width) / 2)
                self.boxes[guid] = Box(x, top + row * (height + GAP), width, height)
            bottom = self.boxes[tier[-1]].y + height
            self.bands.append((top, bottom))
            top = bottom + TIER_GAP

    def _path(self, one: str, other: str) -> str:
        upper, lower = sorted((self.boxes[one], self.boxes[other]), key=lambda box: box.y)
        start, end = upper.x + upper.width // 2, lower.x + lower.width // 2
        if upper.y == lower.y:
            return f"M{start} {upper.y}Q{(start + end) // 2} {upper.y - 50} {end} {lower.y}"
        return f"M{start} {upper.y + upper.height}L{end} {lower.y}"

    def _mark(self, link: Link) -> str:
        return self.marks.get(model.link_key(link), "") if self.marks else ""

    def _state(self, link: Link) -> str:
        return "gone" if link.get("gone") else "misplaced" if self._misplaced(link) else ""

    def _misplaced(self, link: Link) -> str:
        return self.misplaced.get(model.link_key(link), "") if self.misplaced else ""

    def svg(self) -> str:
        height = self.bands[-1][1] + MARGIN
        parts = [
            f'<svg viewBox="0 0 {WIDTH} {height}" role="group" aria-label="The switches and cables of the fabric">'
        ]
        if self.all_drawn:
            parts.append(f'<path class="cables" d="{"".join(self._path(*pair) for pair in self.bundles)}"/>')
        parts += self._captions()
        bad = [(link, mark) for link in self.between if (mark := self._mark(link))]
        worst = {
            link[side]["guid"]: mark for link, mark in sorted(bad, key=lambda b: b[1] == ERROR) for side in model.SIDES
        }
        # The bad cables run over the sound boxes, and under those whose labels somebody has to read.
        marked = {*worst, *(guid for guid, links in self.hanging.items() if any(map(self._mark, links)))}
        parts += [self._box(guid, "") for guid in self.boxes if guid not in marked]
        for link, mark in bad:
            path, title = self._path(link["a"]["guid"], link["b"]["guid"]), escape(model.link_text(link))
            parts.append(f'<path class="bad {mark} {self._state(link)}" d="{path}"><title>{title}</title></path>')
        parts += [self._box(guid, worst.get(guid, "")) for guid in self.boxes if guid in marked]
        return "".join(parts) + '<path id="chosen-cables" d=""/></svg>'

    def _captions(self) -> list[str]:
        tier_of = {guid: number for number, tier in enumerate(self.tiers) for guid in tier}
        crossing = Counter(
            max(tier_of[a], tier_of[b]) for (a, b) in self.bundles.elements() if abs(tier_of[a] - tier_of[b]) == 1
        )
        parts = []
        for number, (tier, (top, _bottom)) in enumerate(zip(self.tiers, self.bands, strict=True)):
            adapters = sum(not link.get("gone") for guid in tier for link in self.hanging.get(guid, ()))
            text = count(len(set(tier) - self.absent), self.nodes[tier[0]]["type"]) + (
                f", {count(adapters, 'adapter port')}" * (adapters > 0)
            )
            parts.append(f'<text class="caption" x="{MARGIN}" y="{top - 8}">{text}</text>')
            if crossing[number] and not self.all_drawn:
                y, cables = top - TIER_GAP + 12, count(crossing[number], "cable")
                parts.append(
                    f'<rect class="band" x="{MARGIN}" y="{y}" width="{WIDTH - 2 * MARGIN}" height="26" rx="13"/>'
                )
                parts.append(f'<text class="middle" x="{WIDTH // 2}" y="{y + 17}">\u2195 {cables}</text>')
        return parts

    def _box(self, guid: str, mark: str) -> str:
        x, y, width, height = self.boxes[guid]
        dots: dict[tuple[str, str], list[str]] = defaultdict(list)
        for number, link in enumerate(sorted(self.hanging.get(guid, ()), key=lambda link: link["a"]["port"] or 255)):
            row, column = divmod(number, (width - 8) // DOT)
            state = self._state(link)
            dots[self._mark(link), state].append(
                f"M{x + 5 + column * DOT} {y + LABEL_HEIGHT + row * DOT}{_DOTS[state]}"
            )
        marks = {mark, *(severity for severity, _state in dots)}
        mark = next((severity for severity in (ERROR, WARNING) if severity in marks), "") + " gone" * (
            guid in self.absent
        )
        return (
            f'<g class="node {mark}" data-node="{self.index[guid]}" tabindex="0" role="button">'
            f"<title>{escape(self.nodes[guid]['description'])} {escape(guid)}</title>"
            f'<rect x="{x}" y="{y}" width="{width}" height="{height}" rx="3"/>'
            f'<text x="{x + width // 2}" y="{y + 15}">{escape(self._label(guid))}</text>'
            + "".join(f'<path class="dots {" ".join(kind)}" d="{"".join(found)}"/>' for kind, found in dots.items())
            + "</g>"
        )

    def data(self) -> list[dict[str, Any]]:
        """For each box its name and cables: port, peer (a box's number, or a description), peer's port, rate, mark."""
        cables: dict[str, list[list[Any]]] = {guid: [] for guid in self.index}
        for link in [*self.between, *(link for links in self.hanging.values() for link in links)]:
            mark, remark = self._mark(link), self._misplaced(link)
            rate = "missing" if link.get("gone") else model.rate_text(link) + f", {remark}" * bool(remark)
            for near, far in ((link["a"], link["b"]), (link["b"], link["a"])):
                if near["guid"] in cables:
                    peer = self.index.get(far["guid"], far["description"])
                    cables[near["guid"]].append([near["port"], peer, far["port"], rate, mark])
        return [
            {"name": self.names[guid], "guid": guid, "cables": sorted(found, key=lambda cable: cable[0])}
            for guid, found in cables.items()
        ]


def _common_prefix(names: list[str]) -> str:
    """What all names start with, up to a separator, if leaving it out gains room."""
    if len(names) < 2 or max(map(len, names)) <= 16:
        return ""
    shared = "".join(
        a for a, b in takewhile(lambda pair: pair[0] == pair[1], zip(min(names), max(names), strict=False))
    )
    return shared[: max(shared.rfind(sign, 0, min(map(len, names)) - 1) for sign in "-_ ") + 1]
