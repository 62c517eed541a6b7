# SPDX-License-Identifier: GPL-3.0-or-later
"""One host as the rules see it: its facts, and which of its ports somebody relies on."""

from typing import List, NamedTuple, Optional, Tuple

from .._facts import functions
from .._facts.attributes import port_name
from .._facts.interfaces import assigned as addresses
from .._facts.types import (
    Device,
    Facts,
    Interface,
    Pulse,
    Services,
)
from .._facts.types import Port as PortFacts


class Declared(NamedTuple):
    """What the inventory gives an interface. None is what it leaves open."""

    name: str
    addresses: Tuple[str, ...] = ()
    mode: Optional[str] = None
    mtu: Optional[int] = None


class Expect(NamedTuple):
    """What `ib_health_expect` and the inventory's other variables ask of a host.

    `counted` says that the user gave the number of ports, and so that any further ones are not what they meant.
    """

    ports: int = 1
    counted: bool = False
    rate_gbps: Optional[float] = None
    width: Optional[int] = None
    interfaces: Tuple[str, ...] = ()
    named_ports: Tuple[str, ...] = ()
    xeon_phi: bool = False
    declared: Tuple[Declared, ...] = ()
    gpu: bool = False


class Port:
    """`name` is the subject of its findings. `cable` is the fabric port whose cable it shares, if there is another."""

    def __init__(self, device: Device, facts: PortFacts) -> None:
        self.device, self.facts = device, facts
        self.function = functions.function_of(device, facts)
        self.cable: Optional[Port] = None
        self.interfaces: List[Interface] = []
        self.named = self.expected = False

    @property
    def name(self) -> str:
        return port_name(self.device["name"], self.facts["number"])

    @property
    def active(self) -> bool:
        return self.facts["state"] in ("ACTIVE", "ACTIVE_DEFER")

    @property
    def linked(self) -> bool:
        return self.active or self.facts["state"] in ("INIT", "ARMED")

    def fill(self, text: str) -> str:
        """Put this port into a command that holds DEVICE and PORT."""
        return text.replace("PORT", str(self.facts["number"])).replace("DEVICE", self.device["name"])

    @property
    def addressed(self) -> bool:
        return any(each.get("up") and addresses(each) for each in self.interfaces)


def ports_under(interface: Interface, interfaces: List[Interface]) -> List[Tuple[str, int]]:
    """Device and number of an interface's port, or of the ports of a bond's members."""
    names = interface.get("bond_members") or ()
    members = [each for name in names for each in interfaces if each["name"] == name] or [interface]
    return [(each["device"], each["port"] or 0) for each in members if each["device"]]


class Node:
    """`probe` is what `_ib_health/probe.py` saw, or {} without it.

    `rails` has one port for each cable. `ports` adds the other InfiniBand ports, but for idle virtual functions.
    """

    def __init__(self, facts: Facts, expect: Optional[Expect] = None, probe: Optional[Pulse] = None) -> None:
        self.facts = facts
        self.expect = expect or Expect()
        self.probe: Pulse = probe or {}
        # What another kind of copy lacks says nothing about the host.
        self.first_hand = bool(facts.get("live") or facts.get("captured"))
        self.devices = facts.get("devices") or []
        self.adapters = facts.get("adapters") or []
        self.interfaces = facts.get("interfaces") or []
        self.services = facts.get("services") or Services(opensm=None, slurmd=None, mpxyd=None, ufm=None)
        self.all_ports = [Port(device, port) for device in self.devices for port in device.get("ports") or []]
        self._by_name = {port.name: port for port in self.all_ports}
        for interface in self.interfaces:
            for port in self.ports_of(interface):
                port.interfaces.append(interface)
        self.rails = [self._by_name[port_name(d["name"], p["number"])] for d, p in functions.cables(self.devices)]
        self._choose_expected()
        counted = set(self.rails)
        self.ports = [
            port
            for port in self.all_ports
            if port.function in functions.DATA
            if port.function != functions.VIRTUAL or port in counted or port.named or port.addressed
        ]

    def interface(self, name: Optional[str]) -> Optional[Interface]:
        return next((each for each in self.interfaces if each["name"] == name), None)

    def ports_of(self, interface: Interface) -> List[Port]:
        names = [port_name(*place) for place in ports_under(interface, self.interfaces)]
        return [self._by_name[name] for name in names if name in self._by_name]

    @property
    def missing_ports(self) -> int:
        """How many of the expected ports the host does not have at all, up or down."""
        return max(0, self.expect.ports - len(self.rails))

    def _choose_expected(self) -> None:
        """The named ports, then the likeliest others up to the expected number. A spare port comes last."""
        ufm = self.services.get("ufm")
        used = {*self.expect.interfaces, ufm["fabric_interface"] if ufm else None}
        places = {functions.place(port.device, port.facts): port for port in self.all_ports}
        for port in self.all_ports:
            listed = {port.name, port.facts["guid"]} & set(self.expect.named_ports)
            port.named = bool(listed or port.facts["is_sm"]) or any(each["name"] in used for each in port.interfaces)
            port.cable = places.get(port.facts.get("fabric_port") or "")
        for port in self.all_ports:
            if port.named and port.function in functions.DATA:
                port.expected = (port.cable or port).named = True
        likeliest = sorted(self.rails, key=self._likelihood, reverse=True)
        for rank, port in enumerate(likeliest):
            port.expected = port.named or rank < self.expect.ports

    def _likelihood(self, port: Port) -> Tuple[int, ...]:
        fast = (port.facts["rate_gbps"] or 0) >= (self.expect.rate_gbps or 0)
        was_up = bool(port.facts["lid"] not in (None, 0, 0xFFFF) or (port.facts["counters"] or {}).get("port_rcv_data"))
        return (
            port.named,
            port.active,
            port.linked,
            port.linked and fast,
            port.addressed,
            was_up,
            -port.facts["number"],
        )
