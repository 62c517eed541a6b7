# SPDX-License-Identifier: GPL-3.0-or-later
"""Which interfaces LNet uses, and what the readiness unit waits for on each."""

from __future__ import annotations

import ipaddress

from .._core.published import Interface, interfaces
from .parse import is_o2ib
from .types import Context, Network

ADD_ADDRESS = "Give it `address` or `network` in ipoib_interfaces"


def networks(context: Context) -> list[Network]:
    """The networks with every interface named. o2ib makes its NIDs from IPv4 addresses."""
    chosen: list[Network] = []
    for network in context.settings["lnet"]["networks"]:
        names = network["interfaces"] or _first_subnet(interfaces(context.settings))
        if not names:
            reason = "it names no interface, and none in ipoib_interfaces has an IPv4 address"
            context.refuse("lnet_networks", network["name"], reason, f"{ADD_ADDRESS}, or write o2ib(ib0)")
        for name in names if is_o2ib(network) else []:
            if _need(context, "lnet_networks", name) != "ipv4":
                context.refuse("lnet_networks", name, "o2ib needs an IPv4 address on the interface", ADD_ADDRESS)
        chosen.append({"name": network["name"], "interfaces": names})
    return chosen


def needs(context: Context, chosen: list[Network]) -> list[str]:
    """The arguments of ib-ready, such as ib0=ipv4."""
    found = {name: "ipv4" for network in chosen if is_o2ib(network) for name in network["interfaces"]}
    for name in context.settings["lnet"]["interfaces"]:
        found.setdefault(name, _need(context, "lnet_ready_interfaces", name))
    if not found and not chosen:
        # A bond is ready with one member, so its members are not waited for.
        own = {item["name"]: _wants(item) for item in interfaces(context.settings) if not item["master"]}
        found = {name: need for name, need in own.items() if need != "link"} or own
        if not found:
            reason = "there is no interface to wait for"
            context.refuse("lnet_ready_interfaces", [], reason, "Name one here or in ipoib_interfaces")
    return [f"{name}={need}" for name, need in found.items()]


def _wants(item: Interface) -> str:
    return "ipv4" if item["address"] or item["dhcp"] else "ipv6" if item["address6"] else "link"


def _first_subnet(items: list[Interface]) -> list[str]:
    """Rails of one subnet make one multi-rail network. What the user listed comes before a partition's child."""
    addressed = sorted((item for item in items if _wants(item) == "ipv4"), key=lambda item: item["implied"])

    def subnet(item: Interface) -> object:
        return ipaddress.ip_interface(item["address"]).network if item["address"] else item["name"]

    return [item["name"] for item in addressed if subnet(item) == subnet(addressed[0])]


def _need(context: Context, variable: str, name: str) -> str:
    """The inventory decides. An interface that something else configures must be there, and is asked for IPv4."""
    for item in interfaces(context.settings):
        if item["name"] == name:
            return _wants(item)
    present = [each["name"] for each in context.facts["interfaces"]]
    if name not in present and context.final and context.common["activate"]:
        remedy = f"Add it to ipoib_interfaces, or name one that the host has ({', '.join(present) or 'none'})"
        context.refuse(variable, name, "the host has no such IPoIB interface", remedy)
    return "ipv4"
