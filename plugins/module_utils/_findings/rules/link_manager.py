# SPDX-License-Identifier: GPL-3.0-or-later
"""A cabled port that no subnet manager looks after."""

from typing import Iterator

from ..._facts.functions import FABRIC, VIRTUAL
from ..._facts.types import (
    Answer,
)
from ..finding import Found, Kind
from ..node import Node

NO_MANAGER = Kind(
    "no-subnet-manager",
    "link",
    "error",
    when="A cabled port is in INIT or ARMED, or it is ACTIVE and its manager no longer answers. "
    "A warning on a port that nobody expects.",
    cause="The cable is good, but no subnet manager has configured the port.",
    fix="Put one or two hosts in the group `ib_subnet_managers` and run site.yml, or start the manager on the "
    "switch or in UFM. If one should be running, read its log. If other ports are ACTIVE, the master may have "
    "missed this link: `pkill -HUP -x opensm` on its host makes it sweep.",
    explains=("ipoib",),
)
DEAF = Kind(
    "manager-not-serving",
    "link",
    "error",
    when="The master answers management packets, but not the queries that connections and IPoIB need.",
    cause="The manager's own port is no full member of the default partition, or the manager is overloaded or hung.",
    fix="End the Default rule of its partitions.conf with `SELF=full`. Otherwise read its log and restart it.",
    explains=("ipoib",),
)
NOT_ASKED = Kind(
    "manager-not-checked",
    "link",
    "warning",
    when="A port is ACTIVE and its manager could not be asked. "
    "Info in a guest, and from the filter, which sends nothing.",
    cause="A port stays ACTIVE after its subnet manager dies, so its state alone proves nothing.",
    fix="Run doctor.yml as root, with `ib_umad` loaded and infiniband-diags installed.",
)
GUEST = "it is a virtual function, and a guest may not ask the fabric"
ASK_THE_HOST = "Run the doctor on the host that has the card, or ask the fabric's operator."
FOR_A_FUNCTION = (
    "A virtual function can run no manager. The fabric needs one that serves virtual ports: NVIDIA's opensm with "
    "`virt_enabled 2`, UFM, or a switch's with virtualization on."
)
GONE = "The subnet manager has stopped. Ports stay ACTIVE, but new connections and rebooted hosts fail."
ARMED = "A subnet manager began to configure the port and did not finish."


def check(node: Node) -> Iterator[Found]:
    answers = node.probe.get("managers")
    unasked = Answer(answers=None, reason=None)
    is_guest = all(port.function == VIRTUAL for port in node.rails)
    for port in node.ports:
        severity = "error" if port.expected or port.addressed else "warning"
        answer = (answers or {}).get(port.name) or port.facts["manager"] or unasked
        if port.cable and not port.cable.active and port.cable.expected:
            continue
        if port.active and port.function != FABRIC:
            if port.function == VIRTUAL and port.expected and is_guest and (answers is not None or node.first_hand):
                yield NOT_ASKED.found(port.name, GUEST, fix=ASK_THE_HOST, severity="info", ports=[port.name])
        elif port.linked and not port.active:
            evidence = f"state {port.facts['state']}, physical state {port.facts['physical_state'] or 'unknown'}"
            cause = ARMED if port.facts["state"] == "ARMED" else None
            fix = FOR_A_FUNCTION if port.function == VIRTUAL else None
            yield NO_MANAGER.found(port.name, evidence, cause=cause, fix=fix, severity=severity, ports=[port.name])
        elif port.active and answer.get("answers") is False and answer.get("runs"):
            evidence = f"a master runs at LID {port.facts['sm_lid']}, but its subnet administrator is silent"
            yield DEAF.found(port.name, evidence, severity=severity, ports=[port.name])
        elif port.active and answer.get("answers") is False:
            evidence = f"state ACTIVE, but no master answers at LID {port.facts['sm_lid']}"
            yield NO_MANAGER.found(port.name, evidence, cause=GONE, severity=severity, ports=[port.name])
        elif port.active and answer.get("answers") is None:
            if answers is not None or answer is not unasked:
                yield NOT_ASKED.found(port.name, answer.get("reason") or "it was not asked", ports=[port.name])
            elif node.first_hand:
                yield NOT_ASKED.found(port.name, "facts alone cannot tell", severity="info", ports=[port.name])
