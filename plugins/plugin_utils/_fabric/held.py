# SPDX-License-Identifier: GPL-3.0-or-later
"""Which end holds a link below what both ends support."""

from __future__ import annotations

from typing import NamedTuple

from ...module_utils._findings.finding import Found
from . import model
from .fleet import Subnet
from .model import LANE_GBPS, Ability, Link

CAUSE = "The port's own settings do not allow the rate that both ends support. A new cable would not help."
FIX = (
    "Enable the speed or width on that port: in a managed switch's configuration, or with `ibportstate` and a reset of "
    "the port. Check force_link_speed, force_link_speed_ext and force_link_width of the subnet manager too."
)
# Chips also offer 8 and 12 lanes, which take other cables.
_LANES = 4


class Shortfall(NamedTuple):
    """`limits` has, for each end, the most that it allows of what falls short. It is empty where the end allows all."""

    link: Link
    best: str
    limits: tuple[str, str]

    @property
    def held(self) -> bool:
        return any(self.limits)

    @property
    def meant(self) -> bool:
        """Both ends are held down alike, as a subnet manager does when it is told to."""
        return self.held and self.limits[0] == self.limits[1]

    def text(self) -> str:
        if not self.held:
            return f"both ends allow {self.best}, so neither is held down"
        if self.meant:
            return f"both ends support {self.best}, and both are held down to {self.limits[0]}"
        ends = zip((self.link["a"], self.link["b"]), self.limits, strict=True)
        held = [f"{model.end_text(end)} is held down to {limit}" for end, limit in ends if limit]
        return f"both ends support {self.best}, but {', and '.join(held)}"


def shortfalls(*subnets: Subnet) -> dict[str, Shortfall]:
    """By link_key, the links whose two ends have both told what they can do, and that run below it."""
    found = {}
    for subnet in subnets:
        for link in subnet.fabric["links"] if subnet.abilities else ():
            a, b = (subnet.abilities.get((link[side]["guid"], link[side]["port"])) for side in model.SIDES)
            if (
                a
                and b
                and not model.is_aggregation_node(link["b"]["description"])
                and (short := _shortfall(link, a, b))
            ):
                found[model.link_key(link)] = short
    return found


def explained(slow: Found, short: dict[str, Shortfall]) -> Found:
    """The finding about a slow cable, with what its ports say."""
    if known := short.get(slow.said["link"]):
        slow.said["evidence"] += f"; {known.text()}"
        if known.held:
            slow.said["cause"], slow.said["fix"] = CAUSE, FIX
    return slow


def _gbps(speed: str) -> float:
    return LANE_GBPS.get(speed, 0)


def _shortfall(link: Link, a: Ability, b: Ability) -> Shortfall | None:
    speed, width = link["speed"], link["width"]
    if not (speed and width and _gbps(speed)):
        return None
    fastest = max([speed, *sorted(set(a["supported_speeds"]) & set(b["supported_speeds"]))], key=_gbps)
    widest = max([width, *(n for n in a["supported_widths"] if n in b["supported_widths"] and n <= _LANES)])
    if (fastest, widest) == (speed, width):
        return None

    def limit(end: Ability) -> str:
        """An empty list says nothing. Nor does one that forbids what runs: it holds only from the next training."""
        speeds = [each for each in end["enabled_speeds"] if _gbps(each) <= _gbps(fastest)]
        most_speed = max(speeds, key=_gbps, default=fastest)
        most_width = max((each for each in end["enabled_widths"] if each <= widest), default=widest)
        lanes = f"{most_width}x" if width <= most_width < widest else ""
        return lanes + (most_speed if _gbps(speed) <= _gbps(most_speed) < _gbps(fastest) else "")

    limits = limit(a), limit(b)
    allowed = all(fastest in end["enabled_speeds"] and widest in end["enabled_widths"] for end in (a, b))
    return Shortfall(link, f"{widest}x{fastest}", limits) if any(limits) or allowed else None
