# SPDX-License-Identifier: GPL-3.0-or-later
"""What the role's planner, its probe and its module say to each other."""

from typing import Dict, List, Optional

from .._typing import Literal, TypedDict

INFINIBAND, ETHERNET = "infiniband", "ethernet"
Activation = Literal["reboot", "reset"]


class Port(TypedDict):
    """A socket of a card. `number` is that of its LINK_TYPE_P parameter.

    Socket Direct gives it two `functions`, the fabric's first. On ConnectX-3 both ports share one, and are told apart
    by `within`, their number in sysfs. `used_by` is what uses it as an Ethernet port.
    """

    number: int
    within: int
    functions: List[str]
    devices: List[str]
    interfaces: List[str]
    type: Optional[str]
    management: bool
    manager: bool
    used_by: Optional[str]


class Card(TypedDict):
    """`address` is that of its first function. `bridge` cards manage NVLink switches, and `legacy` ones run on mlx4.

    `numbered` is false where a hypervisor's addresses hide which port is which.
    """

    address: str
    name: str
    psid: Optional[str]
    running: Optional[str]
    bridge: bool
    legacy: bool
    numbered: bool
    ports: List[Port]


class Parameter(TypedDict):
    """As mstconfig prints them, such as IB(1). Old cards do not tell the current value."""

    current: Optional[str]
    next_boot: str
    read_only: bool


class Obstacle(TypedDict):
    """Why a tool could not read a card. No other tool lifts one that is `lasting`."""

    reason: str
    remedy: str
    lasting: bool


class Flash(TypedDict):
    psid: Optional[str]
    stored: Optional[str]
    obstacle: Optional[Obstacle]


class Configuration(TypedDict):
    parameters: Dict[str, Parameter]
    obstacle: Optional[Obstacle]


class Virtual(TypedDict):
    """`ready` is false while it waits for a driver. Only a driver of ours shows its `guid`."""

    number: int
    address: str
    guid: Optional[str]
    ready: bool
    visible: bool
    used_by: Optional[str]
    management: bool


class Sriov(TypedDict):
    most: int
    functions: List[Virtual]


class Attempt(TypedDict):
    """`waiting` has the keys of what a reset or a reboot was to load."""

    how: str
    boot_id: Optional[str]
    waiting: List[str]


class State(TypedDict):
    """By card: a flash that has begun and not ended, and the boot in which parameters were last set."""

    flashing: List[str]
    set_in: Dict[str, Optional[str]]
    attempt: Optional[Attempt]


class Options(TypedDict):
    """`parameters` is None if no configuration need be read. `functions` is the most that any port is to have."""

    psids: List[str]
    parameters: Optional[List[str]]
    functions: Optional[int]


class Probe(TypedDict):
    """`flash` and `configuration` are by card, and `sriov` by physical function."""

    tools: bool
    cards: List[Card]
    flash: Dict[str, Flash]
    configuration: Dict[str, Configuration]
    sriov: Dict[str, Sriov]
    state: State


class Burn(TypedDict):
    """`label` is the entry of ib_adapter_firmware, and `file` its image on the host."""

    label: str
    cards: List[str]
    psid: str
    version: str
    file: str
    checksum: str
    staged: bool
    allow_downgrade: bool


class Functions(TypedDict):
    address: str
    count: int
    prefix: str
    allow_destroy: bool


class Orders(TypedDict):
    """`parameters` is by card. `returning` are the functions whose RDMA devices must come back."""

    burns: List[Burn]
    parameters: Dict[str, Dict[str, str]]
    waiting: List[str]
    resets: List[str]
    returning: List[str]
    functions: List[Functions]
    management_address: Optional[str]
