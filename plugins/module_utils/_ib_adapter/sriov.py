# SPDX-License-Identifier: GPL-3.0-or-later
"""The virtual functions of a physical one, and who uses them."""

from typing import Dict, List, Optional

from .._facts import holders, pci
from .._facts.attributes import integer
from .._facts.types import Adapter
from .cards import Survey
from .types import Sriov, Virtual

PROGRAM = "/usr/local/sbin/ibstack-vfs"


def read(survey: Survey) -> Dict[str, Sriov]:
    host, by_address = survey.host, {each["address"]: each for each in survey.adapters}
    opened: Dict[str, str] = {}
    if any(each["virtual_functions"] for each in survey.adapters):
        for holder, nodes in holders.with_open_nodes(host):
            user = f"{holder['name']} (process {holder['pid']}) has it open"
            opened.update({} if holder["service"] else {path.rpartition("/")[2]: user for path in nodes})
    found: Dict[str, Sriov] = {}
    for physical in survey.adapters:
        if not pci.is_virtual(physical):
            addresses = [address for address in physical["virtual_functions"] if address in by_address]
            found[physical["address"]] = {
                "most": physical["total_virtual_functions"] or 0,
                "functions": [
                    _virtual(survey, physical, number, by_address[address or ""], opened)
                    for number, address in enumerate(addresses)
                ],
            }
    return found


def _virtual(survey: Survey, physical: Adapter, number: int, function: Adapter, opened: Dict[str, str]) -> Virtual:
    address, driver = function["address"], function["driver"]
    devices, interfaces = survey.devices.get(address, []), survey.interfaces(address)
    ours = driver == physical["driver"]
    user: Optional[str] = None
    if driver and not ours:
        user = f"it is bound to {driver}"
    elif ours and not interfaces and survey.interfaces(physical["address"]) and _has_hidden_interface(survey, address):
        user = "its interface is in another network namespace"
    else:
        user = survey.use_of(interfaces) or next(
            filter(None, (opened.get(each["uverbs"] or "") for each in devices)), None
        )
    probes = integer(survey.host.value(pci.BUS + physical["address"] + "/sriov_drivers_autoprobe")) != 0
    return {
        "number": number,
        "address": address,
        "guid": devices[0]["node_guid"] if devices else None,
        "ready": bool(driver) or not probes,
        "visible": bool(devices),
        "used_by": user,
        "management": any(each["pci"] == address for each in survey.path["devices"]),
    }


def _has_hidden_interface(survey: Survey, address: str) -> bool:
    """sysfs hides the interfaces of other namespaces, but not the directory that holds them."""
    return survey.host.isdir(pci.BUS + address + "/net")


def guid(prefix: str, number: int) -> str:
    return f"0x{prefix}{number:02x}"


def unassigned(sriov: Sriov, prefix: str) -> List[Virtual]:
    """Those that are seen to lack their GUID, or whose driver a run that was cut off did not bind again."""
    return [
        each
        for each in sriov["functions"]
        if not each["ready"] or (each["visible"] and each["guid"] != guid(prefix, each["number"]))
    ]
