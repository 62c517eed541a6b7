# SPDX-License-Identifier: GPL-3.0-or-later
"""The layout of `ansible_facts.infiniband`. docs/facts.md says what each key means. None is unknown."""

from typing import Dict, List, Optional

from .._typing import NotRequired, TypedDict

Counters = Dict[str, Optional[int]]


class KeyEntry(TypedDict):
    index: int
    pkey: str
    membership: str


class Answer(TypedDict):
    """Whether a port's subnet manager answers. `runs` says that it is master though the question failed."""

    answers: Optional[bool]
    reason: Optional[str]
    runs: NotRequired[bool]


class Rate(TypedDict):
    rate_gbps: Optional[float]
    width: Optional[int]
    speed: Optional[str]


class Port(Rate):
    number: int
    kind: str
    function: str
    fabric_port: Optional[str]
    link_layer: Optional[str]
    state: Optional[str]
    physical_state: Optional[str]
    lid: Optional[int]
    sm_lid: Optional[int]
    lmc: Optional[int]
    is_sm: Optional[bool]
    sm_disabled: Optional[bool]
    gid: Optional[str]
    guid: Optional[str]
    subnet_prefix: Optional[str]
    pkeys: Optional[List[str]]
    pkey_table: Optional[List[KeyEntry]]
    netdevs: List[str]
    manager: Optional[Answer]
    umad: Optional[str]
    issm: Optional[str]
    counters: Counters
    hw_counters: Counters


class Device(TypedDict):
    name: str
    kind: Optional[str]
    node_type: Optional[str]
    node_guid: Optional[str]
    system_image_guid: Optional[str]
    node_description: Optional[str]
    firmware: Optional[str]
    board_id: Optional[str]
    model: Optional[str]
    pci: Optional[str]
    driver: Optional[str]
    uverbs: Optional[str]
    numa_node: Optional[int]
    virtual_function: Optional[bool]
    ports: List[Port]


class Profile(TypedDict):
    file: str
    mode: Optional[str]
    mtu: Optional[int]
    addresses: List[str]


class Interface(TypedDict):
    name: str
    index: Optional[int]
    device: Optional[str]
    port: Optional[int]
    parent: Optional[str]
    master: Optional[str]
    bond_members: Optional[List[str]]
    mode: Optional[str]
    connected_capable: Optional[bool]
    mtu: Optional[int]
    pkey: Optional[str]
    up: Optional[bool]
    carrier: Optional[bool]
    hardware_address: Optional[str]
    addresses: Optional[List[str]]
    arp_ignore: Optional[int]
    arp_filter: Optional[int]
    saved: List[Profile]


class Hop(TypedDict):
    address: str
    speed_gts: Optional[float]
    width: Optional[int]
    max_speed_gts: Optional[float]
    max_width: Optional[int]
    acs_redirect: Optional[bool]


class Function(TypedDict):
    address: str
    hops: List[Hop]


class Gpu(Function):
    vendor: Optional[str]
    device_id: Optional[str]
    driver: Optional[str]
    numa_node: Optional[int]
    nearest: List[str]
    distance: Optional[str]


_Classed = TypedDict("_Classed", {"class": Optional[str]})


class Adapter(Function, _Classed):
    vendor: Optional[str]
    device_id: Optional[str]
    driver: Optional[str]
    numa_node: Optional[int]
    physical_function: Optional[str]
    virtual_functions: List[Optional[str]]
    total_virtual_functions: Optional[int]
    port_types: List[Optional[str]]
    devices: List[str]


class DeviceNode(TypedDict):
    name: str
    mode: str
    uid: int
    gid: int


class Slurmd(TypedDict):
    pid: int
    memlock_unlimited: Optional[bool]
    memlock_bytes: Optional[int]
    memory_bytes: Optional[int]


class Mpxyd(TypedDict):
    running: Optional[bool]


class Ufm(TypedDict):
    config: str
    fabric_interface: str


class Opensm(TypedDict):
    version: str
    upstream: bool


class Services(TypedDict):
    opensm: Optional[Opensm]
    slurmd: Optional[Slurmd]
    mpxyd: Optional[Mpxyd]
    ufm: Optional[Ufm]


class Coprocessor(TypedDict):
    name: str
    pci: Optional[str]
    state: Optional[str]
    mode: Optional[str]
    family: Optional[str]
    sku: Optional[str]
    stepping: Optional[str]
    serialnumber: Optional[str]
    flashversion: Optional[str]


class StackPackage(TypedDict):
    version: str
    origin: Optional[str]
    library: bool


class InstalledStack(TypedDict):
    kind: Optional[str]
    version: Optional[str]
    doca_version: Optional[str]
    kinds: List[str]
    mpss: Optional[str]
    packages: Optional[Dict[str, StackPackage]]


class StaleModule(TypedDict):
    name: str
    reason: str


class LoadedStack(TypedDict):
    kind: Optional[str]
    version: Optional[str]
    modules: List[str]
    stale: List[StaleModule]


class KernelModule(TypedDict):
    path: Optional[str]
    origin: str
    dummy: bool


class Kernel(TypedDict):
    release: str
    present: bool
    origin: Optional[str]
    modules: Dict[str, KernelModule]
    signed: Optional[bool]
    signer: Optional[str]
    vermagic: Optional[str]


class Consumer(TypedDict):
    name: str
    path: Optional[str]
    problems: Optional[List[str]]
    rebuild: str
    loaded: NotRequired[bool]


class GpuDriver(TypedDict):
    version: Optional[str]
    open: bool
    peermem: Optional[str]
    dmabuf: bool


class Stack(TypedDict):
    installed: InstalledStack
    loaded: LoadedStack
    kernel: Optional[Kernel]
    next_kernel: Optional[Kernel]
    secure_boot: Optional[bool]
    signatures_enforced: Optional[bool]
    consumers: Optional[List[Consumer]]
    gpu_driver: Optional[GpuDriver]


class Holder(TypedDict):
    kind: str
    name: str
    detail: str
    pid: Optional[int]
    job: Optional[str]
    service: bool


class PathDevice(TypedDict):
    name: str
    driver: Optional[str]
    module: Optional[str]
    pci: Optional[str]


class Management(TypedDict):
    address: Optional[str]
    found_by: List[str]
    interfaces: List[str]
    devices: List[PathDevice]
    at_risk: Optional[bool]
    holders: List[Holder]


class Facts(TypedDict):
    format: int
    live: bool
    captured: bool
    devices_known: bool
    devices: List[Device]
    interfaces: List[Interface]
    adapters: List[Adapter]
    gpus: List[Gpu]
    device_nodes: Optional[List[DeviceNode]]
    modules: Dict[str, Optional[bool]]
    coprocessors: List[Coprocessor]
    services: Services
    rule_sources: Optional[List[str]]
    stack: Stack
    management: Management


class Growth(TypedDict):
    seconds: float
    growth: Dict[str, Dict[str, int]]


class Pulse(TypedDict, total=False):
    """What takes more than one look at sysfs, by port: whether its manager answers, and which errors grow."""

    managers: Dict[str, Answer]
    counters: Optional[Growth]
