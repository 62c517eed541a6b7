# SPDX-License-Identifier: GPL-3.0-or-later
"""Where the role keeps things on a host, and its record there."""

import os
from typing import TYPE_CHECKING, Dict, List, Optional

from .._system.host import Host
from .._system.state import Stored, state_path
from .._typing import TypedDict

if TYPE_CHECKING:
    from typing_extensions import Unpack

FILE = state_path("mpss")
HOME = os.path.dirname(FILE)
# Format 1 gave the directory its name.
ROLLBACK = os.path.join(HOME, "way-back")
WORK = os.path.join(HOME, "work")
# What the controller puts here or fetches from here.
STAGED = os.path.join(HOME, "staged")
BUILD = os.path.join(STAGED, "built")
RESTORE = os.path.join(HOME, "restore")
# Holds the identity of an install that the host rolled back by itself.
ROLLED_BACK = os.path.join(HOME, "rolled-back")
LOG = "/var/log/ibstack/mpss.log"


class State(TypedDict, total=False):
    identity: Optional[str]  # The media and choices that were installed.
    version: Optional[str]
    packages: Dict[str, List[str]]
    pending: Optional[List[str]]  # The packages that a change brings, from its start to its end.
    trial: bool  # From a change of the RDMA core until the host has been reached with it loaded.
    micctrl: List[List[str]]  # The commands that configured the cards.
    ssh_key: Optional[str]  # The public key that the role made for root, once the cards have it.


EMPTY = State(identity=None, version=None, packages={}, pending=None, trial=False, micctrl=[], ssh_key=None)


def read(host: Optional[Host] = None) -> State:
    return Stored(FILE, State, EMPTY).read(host)


def update(**changes: "Unpack[State]") -> None:
    Stored(FILE, State).write({**read(), **changes})
