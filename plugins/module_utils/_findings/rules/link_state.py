# SPDX-License-Identifier: GPL-3.0-or-later
"""A port with no physical link."""

from typing import Iterator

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
TRAINING = "Both ends see each other but cannot agree on a link: a bad or unsupported cable, or no common speed."


def check(node: Node) -> Iterator[Found]:
    carries_ip = any(port.linked and port.addressed for port in node.ports)
    for port in node.ports:
        severity = "error" if port.expected or (port.addressed and not carries_ip) else "warning"
        if port.facts["state"] is None:
            yield UNREADABLE.found(port.name, "its state could not be read", severity=severity, ports=[port.name])
        elif not port.linked and (port.expected or port.addressed):
            kind = DISABLED if port.facts["physical_state"] == "Disabled" else DOWN
            training = port.facts["physical_state"] in ("PortConfigurationTraining", "LinkErrorRecovery")
            yield kind.found(
                port.name,
                _evidence(node, port),
                cause=TRAINING if training else None,
                fix=port.fill(kind.fix),
                severity=severity,
                ports=[port.name],
            )


def _evidence(node: Node, port: Port) -> str:
    evidence = f"state {port.facts['state']}, physical state {port.facts['physical_state'] or 'unknown'}"
    spares = [other.name for other in node.rails if not other.linked and not other.expected]
    if port.expected and not port.named and spares:
        evidence += f"; also down, and perhaps the one that is meant: {', '.join(spares)}"
    return evidence
