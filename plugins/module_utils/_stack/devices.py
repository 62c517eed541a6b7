# SPDX-License-Identifier: GPL-3.0-or-later
"""The RDMA devices of a host, and which of them a new stack must bring back."""

from typing import Collection, List, Optional, Sequence

from .._facts.attributes import PCI_ADDRESS, link_name
from .._system.host import Host
from .._typing import TypedDict

CLASS = "/sys/class/infiniband/"
SOFTWARE = ("rxe", "siw", "scif")
# The drivers of the cards that a stack is installed for.
FABRIC = ("mlx5_core", "mlx4_core", "ib_mthca", "ib_qib", "ib_ipath", "hfi1")
# Ethernet cards that can do RDMA, and the modules that make them so.
ETHERNET = {
    "bnxt_en": ("bnxt_re",),
    "ice": ("irdma",),
    "i40e": ("irdma", "i40iw"),
    "qede": ("qedr",),
    "cxgb4": ("iw_cxgb4",),
    "be2net": ("ocrdma",),
}


class Present(TypedDict):
    """`function` is the PCI address, if there is one. `virtual` ones are made at run time, by others than the stack."""

    name: str
    function: Optional[str]
    driver: Optional[str]
    virtual: bool


def present(host: Host) -> List[Present]:
    found: List[Present] = []
    for name in host.listdir(CLASS):
        if name.startswith(SOFTWARE):
            continue
        directory = CLASS + name + "/device"
        parent = host.realpath(directory).rpartition("/")[2]
        found.append(
            {
                "name": name,
                "function": parent if PCI_ADDRESS.match(parent) else None,
                "driver": link_name(host, directory + "/driver"),
                "virtual": bool(link_name(host, directory + "/physfn")) or ".sf." in parent,
            }
        )
    return found


def owed(before: Sequence[Present], on_the_core: Collection[str]) -> List[Present]:
    """`on_the_core` are the modules that have linked against the new ib_core: no dummy, and none of the old stack."""

    def has_driver(device: Present) -> bool:
        modules = ETHERNET.get(device["driver"] or "", (device["driver"] or "",))
        return not device["function"] or device["driver"] in FABRIC or any(name in on_the_core for name in modules)

    return [device for device in before if not device["virtual"] and has_driver(device)]


def missing(before: Sequence[Present], now: Sequence[Present]) -> List[Present]:
    """Names differ between stacks, so a device is known by its PCI function. Those without one are counted."""
    functions = {device["function"] for device in now}
    # The ports of a bonded card may come back as one device, such as mlx5_bond_0.
    bonded = {device["function"][:-1] for device in now if device["function"] and "_bond_" in device["name"]}
    functions |= {device["function"] for device in before if (device["function"] or " ")[:-1] in bonded}
    nameless = [[each for each in group if not (each["function"] or each["virtual"])] for group in (before, now)]
    gone = [device for device in before if device["function"] and device["function"] not in functions]
    return gone + nameless[0][len(nameless[1]) :]
