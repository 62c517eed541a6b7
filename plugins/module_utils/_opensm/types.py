# SPDX-License-Identifier: GPL-3.0-or-later
"""What the role's planner, its probe and its modules say to each other."""

from typing import Dict, List, Optional

from .._system.files import File, Wanted
from .._typing import Literal, NotRequired, TypedDict

Pairs = List[List[str]]
FileKind = Literal["plain", "options", "partitions"]
Action = Literal["wait", "reload", "restart", "start", "stop"]


class View(File, total=False):
    """What the controller may know of a file. Only an opensm.conf has these, with its keys hidden."""

    options: Pairs
    kept: Pairs
    digests: Dict[str, str]


class ManagerFile(Wanted):
    kind: FileKind
    keys_from: NotRequired[str]  # The file that has its kept keys, if that is not the main one.


class Due(TypedDict):
    action: Action
    process: str


class Leftover(TypedDict):
    """What a partition had before ib_partitions named it, and still has since ib_partitions says nothing of it."""

    flags: Dict[str, str]
    members: Dict[str, str]
    multicast: List[str]


class Members(TypedDict):
    """Of one partition. `waiting` hosts have no known port, and `carried` GUIDs no known host."""

    groups: List[str]
    hosts: Dict[str, str]
    waiting: List[str]
    carried: Dict[str, str]
    leftover: NotRequired[Leftover]


class Memory(TypedDict):
    """What the managers remember of the cluster."""

    managers: List[str]
    hosts: Dict[str, List[str]]
    partitions: Dict[str, Members]
    priorities: NotRequired[Dict[str, int]]
    defers: NotRequired[bool]


class State(Memory):
    ports: List[str]
    untried: NotRequired[List[str]]  # The ports on which no manager has come up yet.
    folder: str  # The directory of opensm.conf. Format 1 gave the key its name.
    pending: Dict[str, Due]  # By unit.
    written: NotRequired[float]
    in_place: NotRequired[bool]  # The managers still run as somebody else started them.
    apart: NotRequired[List[str]]  # The further ports that keep other options than the first.
    port_priorities: NotRequired[Dict[str, int]]  # Those that are not the host's.
    caches: NotRequired[Dict[str, str]]  # By port, where that is not the role's own choice.


class Peers(TypedDict):
    """The GUIDs and host names of the inventory's managers, and the service that starts them."""

    known: List[str]
    names: List[str]
    service: str


class Spec(TypedDict):
    """What to do with the manager of one port."""

    unit: str
    guid: str
    device: Optional[str]
    action: Optional[Action]
    log: NotRequired[Optional[str]]
    engine: NotRequired[Optional[str]]
    look_first: NotRequired[Optional[Peers]]
    process: NotRequired[str]  # Of a manager that stays in place.
    needs_standby: NotRequired[bool]
