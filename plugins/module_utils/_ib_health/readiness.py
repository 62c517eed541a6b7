# SPDX-License-Identifier: GPL-3.0-or-later
"""Wait for ports and interfaces to come up, reading little and asking the subnet manager seldom."""

import random
import time
from typing import List

from .._facts import hardware
from .._facts.attributes import label, numbered, port_name
from .._facts.devices import CLASS
from .._subnet.answers import Places, ask_managers
from .._system.host import Host

POLL_SECONDS = 0.5
ASK_SECONDS = 3.0


def wait(host: Host, devices: List[str], count: int, ports: List[str], interfaces: List[str], timeout: float) -> bool:
    """Until `count` ports of `devices`, `ports` among them, have a manager, and `interfaces` have carrier."""
    deadline = time.monotonic() + timeout
    while True:
        active = _active_ports(host, devices)
        pause = POLL_SECONDS
        carriers = [host.value(f"/sys/class/net/{name}/carrier") for name in interfaces]
        if _enough(list(active), count, ports) and all(carrier == "1" for carrier in carriers):
            answers = ask_managers(host, active, hardware.read(host).devices)
            if _enough([name for name, answer in answers.items() if answer["answers"] is not False], count, ports):
                return True
            # Uneven pauses keep a thousand hosts from greeting a new manager at the same moment.
            pause = ASK_SECONDS * (0.5 + random.random())
        left = deadline - time.monotonic()
        if left <= 0:
            return False
        time.sleep(min(pause, left))


def _enough(good: List[str], count: int, ports: List[str]) -> bool:
    return len(good) >= count and set(ports) <= set(good)


def _active_ports(host: Host, devices: List[str]) -> Places:
    found = {}
    for device in devices:
        for number in numbered(host.listdir(CLASS + device + "/ports")):
            directory = f"{CLASS}{device}/ports/{number}/"
            state = label(host.value(directory + "state")) or ""
            if state.startswith("ACTIVE") and host.value(directory + "link_layer") != "Ethernet":
                found[port_name(device, int(number))] = (device, int(number))
    return found
