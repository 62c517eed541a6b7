# SPDX-License-Identifier: GPL-3.0-or-later
"""What the role's planner, its probe and its transaction say to each other."""

from typing import Dict, List, Optional

from .._facts.netlink import Route, Rule
from .._system.files import Wanted
from .._typing import NotRequired, TypedDict


class Match(TypedDict, total=False):
    """How udev knows a port."""

    guid: Optional[str]
    pci: str
    port: int


class Kept(TypedDict, total=False):
    """What an interface had before the role took it over, and still has since the inventory says nothing of it."""

    addresses: List[str]
    routes: List[Route]
    rules: List[Rule]
    dhcp: bool
    dns: List[str]
    dns_search: List[str]
    zone: str
    primary: str
    metrics: Dict[str, int]  # By destination, for the inventory's routes that give none.
    replaced: List[str]  # The addresses that gave way to the inventory's.
    lease: bool  # DHCP may set a default route and name servers.
    # The rest holds under this backend alone: NetworkManager's UUID, and pairs of a place in the files and a line.
    backend: str
    profile: str
    lines: List[List[str]]


class Link(TypedDict):
    """A wanted link and a live one have the same keys, so that a snapshot can be put back like any other wish."""

    name: str
    parent: Optional[str]
    pkey: Optional[str]
    master: Optional[str]
    members: List[str]
    primary: Optional[str]
    mode: Optional[str]
    mtu: Optional[int]
    addresses: List[str]
    routes: List[Route]
    rules: List[Rule]
    sysctl: Dict[str, Optional[str]]
    dhcp: NotRequired[bool]
    # Only a live one has these.
    up: NotRequired[Optional[bool]]
    carrier: NotRequired[Optional[bool]]
    bond_mode: NotRequired[Optional[str]]
    leases: NotRequired[List[str]]
    # Only a planned one has these. `first` marks what a link had before the role ever touched it.
    match: NotRequired[Optional[Match]]
    backend: NotRequired[str]
    driver: NotRequired[Optional[str]]
    first: NotRequired[bool]
    dns: NotRequired[List[str]]
    dns_search: NotRequired[List[str]]
    zone: NotRequired[str]
    kept: NotRequired[Kept]


Links = Dict[str, Link]


class State(TypedDict):
    """`links` is what the files say, and `applied` what the kernel has been seen to have."""

    links: Links
    applied: Links


class Definition(TypedDict):
    """A file of somebody else's for an interface. `guid` is the port that it is tied to, if any.

    `texts` pairs its path, and those of its routes, rules and drop-ins, with their text. A `pattern` serves others too.
    """

    backend: str
    file: str
    name: Optional[str]
    guid: Optional[str]
    texts: List[List[str]]
    pattern: bool


class Edit(Wanted):
    """Text is Latin-1, which carries any byte. `expect` is the text that the new content was derived from."""

    expect: NotRequired[str]


class Orders(TypedDict):
    activate: bool
    driver: Optional[str]
    files: List[Edit]
    links: List[Link]
    touch: List[str]  # The links to bring to their settings.
    restart: List[str]  # All that go down for it, those of others too.
    old: List[Link]  # What each had from the role, or from the files that it takes over.
    renames: Dict[str, str]
    expect_carrier: List[str]
    retired_ids: List[str]  # netplan entries whose generated files must go.
    records: Links  # To store.
    unfinished: Links  # To store until the links are verified.
