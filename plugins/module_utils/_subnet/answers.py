# SPDX-License-Identifier: GPL-3.0-or-later
"""Whether the subnet manager of each ACTIVE port lives."""

import threading
from typing import Dict, List, Tuple

from .._facts import functions
from .._facts.attributes import integer, port_name
from .._facts.devices import CLASS
from .._facts.types import Answer, Device
from .._system.host import Host
from .managers import manager_at, master

DEFAULT_PARTITION = 0x7FFF

# By a port's name: its device and its number.
Places = Dict[str, Tuple[str, int]]


def ask_managers(host: Host, ports: Places, devices: List[Device]) -> Dict[str, Answer]:
    """One packet a fabric port, since equal prefixes and LIDs do not prove that two rails share a subnet.

    Side by side, so that eight dead rails cost one timeout.
    """
    fabric = {
        port_name(device["name"], port["number"]): functions.smi(devices, device, port) is not None
        for device, port in functions.having(devices, functions.FABRIC)
    }
    # Silence on a virtual function proves nothing: the fabric's operator may drop a guest's questions.
    answers = {name: Answer(answers=None, reason="only a fabric port asks") for name in ports if name not in fabric}

    def ask(name: str, place: Tuple[str, int]) -> None:
        answers[name] = _ask(host, *place, has_smi=fabric[name])

    threads = [threading.Thread(target=ask, args=item) for item in ports.items() if item[0] in fabric]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return answers


def _ask(host: Host, device: str, number: int, has_smi: bool) -> Answer:
    """The first question travels in the partition at index 0, which the manager's port need not be a member of."""
    answer = master(device, number)
    if answer.alive is not False:
        return {"answers": answer.alive, "reason": answer.reason}
    directory = f"{CLASS}{device}/ports/{number}/"
    lid, first_key = (integer(host.value(directory + name)) for name in ("sm_lid", "pkeys/0"))
    apart = (first_key or 0) & DEFAULT_PARTITION not in (0, DEFAULT_PARTITION)
    if apart and not has_smi:
        return {"answers": None, "reason": "it is outside the default partition, and may send no management packets"}
    manager = manager_at(device, number, lid) if lid else None
    runs = manager is not None and manager["state"] == "master"
    return {"answers": runs and apart, "reason": None, "runs": runs}
