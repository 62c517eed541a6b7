# SPDX-License-Identifier: GPL-3.0-or-later
"""The parts of a role's settings that other roles may read. Its own type of settings adds the rest."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypedDict

if TYPE_CHECKING:
    from ...module_utils._facts.netlink import Route, Rule
    from .expect import Declared

Pairs = list[list[str]]
# The refusal of an ambiguous value, unless an earlier run has acted on it: variable, value, reason and remedy.
Doubt = tuple[str, str, str, str]


class Common(TypedDict):
    activate: bool
    reboot: bool
    kernel: str | None
    groups: list[str]
    management_address: str | None


class Stack(TypedDict):
    stack: str
    keep: list[str]
    remove_bystanders: list[str]
    build_cache: str
    guard_timeout: int
    reboot_timeout: int


class Selector(TypedDict, total=False):
    guid: str
    pci: str
    adapter: str
    port: int


class Interface(TypedDict):
    """An entry of `ipoib_interfaces`, at `label`, or one that is `implied` by a child, a bond or a partition."""

    name: str
    label: str
    implied: bool
    address: str | None
    address6: str | None
    addresses: list[str]  # Further ones.
    bare: bool  # Its address is given as none.
    open_mode: bool  # Its mode is only that of a new child.
    dhcp: bool
    mode: str | None
    mtu: int | None
    parent: str | None
    pkey: str | None
    master: str | None
    members: list[str]
    primary: str | None
    routes: list[Route]
    open_metrics: list[str]  # The destinations of the routes that give no metric.
    rules: list[Rule] | None
    dns: list[str] | None
    dns_search: list[str] | None
    zone: str | None
    doubt: Doubt | None
    select: Selector | None


class Network(TypedDict):
    interfaces: list[Interface]


class Adapters(TypedDict):
    vfs: dict[str, int]  # By the name of a port, or `all`.


class ManagerPort(TypedDict):
    port: str
    options: Pairs


class Managers(TypedDict, total=False):
    manager: bool
    options: Pairs
    ports: list[ManagerPort]
    other_manager: str


class Checks(TypedDict):
    expect: Declared


class Settings(TypedDict):
    """By role. A role that reads no other's starts from this."""

    ib_common: Common


class WithNetwork(Settings, total=False):
    ipoib: Network


class Everything(WithNetwork, total=False):
    ofed: Stack
    ib_adapter: Adapters
    opensm: Managers


def interfaces(settings: WithNetwork) -> list[Interface]:
    return settings["ipoib"]["interfaces"] if "ipoib" in settings else []
