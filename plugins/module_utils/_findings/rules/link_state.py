# SPDX-License-Identifier: GPL-3.0-or-later
"""A port that is DOWN."""

from typing import Iterator

from ..._facts.functions import VIRTUAL
from ..finding import Found, Kind
from ..node import Node, Port

FOLLOWS = ("ipoib", "link-slow", "ufm-interface-not-ready")

DOWN = Kind(
    "link-down",
    "link",
    "error",
    when="An expected port has no link, or no port with an address has one. A warning on another addressed port.",
    cause="The port hears nothing from the other end: the cable is out or broken, or the switch port is off.",
    fix="Reseat or replace the cable, and look at the switch port with `iblinkinfo` from a working host.",
    explains=FOLLOWS,
)
DISABLED = Kind(
    "link-disabled",
    "link",
    "error",
    when="An expected port is in the physical state Disabled.",
    cause="The port was switched off, or the adapter found no usable cable or module in it.",
    fix="Enable it with `ibportstate -C DEVICE -P PORT -D 0 PORT enable`. If it stays off, check the cable.",
    explains=FOLLOWS,
)
UNREADABLE = Kind(
    "port-not-checked",
    "link",
    "error",
    when="The state of an expected port cannot be read. A warning on another port.",
    cause="The driver does not answer for this port, as after a firmware failure, or the capture leaves it out.",
    fix="Read `dmesg` for the driver's errors. A failed adapter needs a power cycle.",
    explains=FOLLOWS,
)
NO_GUID = Kind(
    "virtual-function-no-guid",
    "link",
    "error",
    when="An expected virtual function is DOWN and lacks its node or port GUID. A warning on another addressed one.",
    cause="A new virtual function has no GUID, and stays DOWN until it is given one.",
    fix="On the host that has the card, run `ip link set PHYSICAL_INTERFACE vf N node_guid GUID` and the same with "
    "`port_guid`, then unbind and bind the function's driver.",
    explains=FOLLOWS,
)
VIRTUAL_DOWN = Kind(
    "virtual-function-down",
    "link",
    "error",
    when="An expected virtual function is DOWN, and physically LinkUp or Disabled. A warning on another addressed one.",
    cause="The subnet manager does not serve virtual ports, or the function's link policy keeps it down.",
    fix="Use NVIDIA's opensm with `virt_enabled 2`, UFM, or a switch's manager with virtualization on: upstream opensm "
    "has none. On the host that has the card, set the policy with `ip link set PHYSICAL_INTERFACE vf N state auto`.",
    explains=FOLLOWS,
)
HELD_DOWN = "The link has trained, but the subnet manager or the adapter's firmware keeps the port DOWN."
RELEASE = (
    "Look for the port's GUID in the manager's log, and read `dmesg`. "
    "If the port shares its card, as with Socket Direct or Multi-Host, check the manager's `virt_enabled`."
)
TRAINING = "Both ends see each other but cannot agree on a link: a bad or unsupported cable, or no common speed."


def check(node: Node) -> Iterator[Found]:
    carries_ip = any(port.linked and port.addressed for port in node.ports)
    for port in node.ports:
        severity = "error" if port.expected or (port.addressed and not carries_ip) else "warning"
        if port.facts["state"] is None:
            yield UNREADABLE.found(port.name, "its state could not be read", severity=severity, ports=[port.name])
        elif not port.linked and (port.expected or port.addressed) and not _cable_reports(port):
            yield _down(node, port, severity)


def _cable_reports(port: Port) -> bool:
    return bool(port.cable and port.cable.expected and not port.cable.linked)


def _down(node: Node, port: Port, severity: str) -> Found:
    physical = port.facts["physical_state"]
    kind, cause, fix = DISABLED if physical == "Disabled" else DOWN, None, None
    if port.function == VIRTUAL and not (port.facts["guid"] and port.device["node_guid"]):
        kind = NO_GUID
    elif port.function == VIRTUAL and physical in ("LinkUp", "Disabled"):
        kind = VIRTUAL_DOWN
    elif physical == "LinkUp":
        cause, fix = HELD_DOWN, RELEASE
    elif physical in ("PortConfigurationTraining", "LinkErrorRecovery"):
        cause = TRAINING
    fix = fix or port.fill(kind.fix)
    return kind.found(port.name, _evidence(node, port), cause=cause, fix=fix, severity=severity, ports=[port.name])


def _evidence(node: Node, port: Port) -> str:
    evidence = f"state {port.facts['state']}, physical state {port.facts['physical_state'] or 'unknown'}"
    spares = [other.name for other in node.rails if not other.linked and not other.expected]
    if port.expected and not port.named and spares:
        evidence += f"; also down, and perhaps the one that is meant: {', '.join(spares)}"
    return evidence
