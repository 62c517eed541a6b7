# SPDX-License-Identifier: GPL-3.0-or-later
"""The host's record of its driver stack. The role ofed writes it, and whatever builds on the stack may read it."""

import os
from typing import TYPE_CHECKING, Dict, List, Optional

from .._system.host import Host
from .._system.state import Stored, state_path
from .._typing import TypedDict

if TYPE_CHECKING:
    from typing_extensions import Unpack

FILE = state_path("ofed")
HOME = os.path.dirname(FILE)
# Format 1 gave the directory its name.
ROLLBACK = os.path.join(HOME, "way-back")
WORK = os.path.join(HOME, "work")
BUILD = os.path.join(HOME, "build")
RESTORE = os.path.join(HOME, "restore")
LOG = "/var/log/ibstack/ofed.log"


class Installed(TypedDict):
    """`identity` names the media with the `selection` of packages. `serial` is new with each change."""

    stack: str
    version: Optional[str]
    identity: str
    selection: Optional[str]
    serial: str
    method: Optional[str]
    dkms: List[List[str]]
    packages: Dict[str, List[str]]


class Pending(TypedDict):
    identity: Optional[str]
    change: str
    names: List[str]


class Reboot(TypedDict):
    """`may_reload` says that no reload has been tried: a later run may do one, once nothing is in its way."""

    boot_id: Optional[str]
    reasons: List[str]
    may_reload: bool


class State(TypedDict, total=False):
    installed: Optional[Installed]  # What this role installed.
    pending: Optional[Pending]  # A change that has begun and not ended.
    trial: Optional[bool]  # From a change until the host has been reached with the new stack loaded.
    changed_in: Optional[str]  # The boot id of a change, until its trial has ended or it is rolled back.
    reboot: Optional[Reboot]  # While the stack in memory is not the one on disk.
    rolled_back: Optional[str]  # The identity of a stack that the host rolled back by itself.


EMPTY = State(installed=None, pending=None, trial=None, changed_in=None, reboot=None, rolled_back=None)


def read(host: Optional[Host] = None) -> State:
    found = Stored(FILE, State, EMPTY).read(host)
    if found["reboot"] and found["reboot"]["boot_id"] != (host or Host()).boot_id():
        found["reboot"] = None
    return found


def reboot_due(reasons: List[str], may_reload: bool = False) -> Optional[Reboot]:
    return {"boot_id": Host().boot_id(), "reasons": reasons, "may_reload": may_reload} if reasons else None


def update(**changes: "Unpack[State]") -> None:
    Stored(FILE, State).write({**read(), **changes})
