# SPDX-License-Identifier: GPL-3.0-or-later
"""RDMA devices and their ports, from /sys/class/infiniband."""

import re
from typing import Dict, List, Optional, Tuple

from .._system.host import Host
from .attributes import guid, integer, key, label, leading_number, link_name, natural, numbered, pci_address
from .types import Counters, Device, KeyEntry, Port, Rate

CLASS = "/sys/class/infiniband/"
IS_SUBNET_MANAGER = 0x2
FULL_MEMBER = 0x8000

# What a device is where its ports' link_layer misleads: matched against its name, then its driver.
KINDS = (
    ("scif", r"scif\d+|ibscif"),
    ("management", r"(.*_)?smi(_?\d+)?"),
    ("omnipath", r"hfi\d.*|opa[Pposx]\w+"),
    ("iwarp", r"(i40iw|cxgb[34]|nes|siw|erdma).*|iw[Pposx]\w+"),
    ("other", r"(efa|usnic|rdma[Ppos]\d).*"),
)
# Asking these for a counter sends a query that nothing answers.
NO_COUNTERS = ("scif", "management")
# The mark, in a card's vital product data, of a function that only manages NVLink switches.
SWITCH_MANAGEMENT = b"SW_MNG"

Nodes = Dict[Tuple[str, Optional[int]], str]


def names(host: Host) -> List[str]:
    return sorted(host.listdir(CLASS), key=natural)


def collect(host: Host, name: str, beside_gpus: bool) -> Device:
    directory = CLASS + name
    node_type = label(host.value(directory + "/node_type"))
    driver = link_name(host, directory + "/device/driver")
    kind = fixed_kind(name, driver, node_type)
    # Vital product data is slow to read, and such functions exist only on GPU boards.
    if kind is None and (beside_gpus or not host.live) and _manages_switches(host, directory):
        kind = "management"
    nodes = _character_devices(host, name)
    ports = [port(host, name, int(number), kind, nodes) for number in numbered(host.listdir(directory + "/ports"))]
    return {
        "name": name,
        "kind": kind or kind_of_ports(ports),
        "node_type": node_type,
        "node_guid": guid(host.value(directory + "/node_guid")),
        "system_image_guid": guid(host.value(directory + "/sys_image_guid")),
        "node_description": host.value(directory + "/node_desc"),
        "firmware": host.value(directory + "/fw_ver"),
        "board_id": host.value(directory + "/board_id"),
        "model": host.value(directory + "/hca_type"),
        "pci": pci_address(host, directory),
        "driver": driver,
        "uverbs": nodes.get(("uverbs", None)),
        "numa_node": None,
        "virtual_function": None,
        "ports": ports,
    }


def fixed_kind(name: str, driver: Optional[str], node_type: Optional[str]) -> Optional[str]:
    for kind, pattern in KINDS:
        if re.fullmatch(pattern, name) or re.fullmatch(pattern, driver or ""):
            return kind
    if node_type == "RNIC":
        return "iwarp"
    return None if node_type in (None, "CA") else "other"


def kind_of_link(link_layer: Optional[str]) -> str:
    """Kernels from before RoCE name no link layer."""
    return {"InfiniBand": "infiniband", None: "infiniband", "Ethernet": "roce"}.get(link_layer, "other")


def kind_of_ports(ports: List[Port]) -> Optional[str]:
    kinds = [each["kind"] for each in ports]
    return "infiniband" if "infiniband" in kinds else next(iter(kinds), None)


def _manages_switches(host: Host, directory: str) -> bool:
    return SWITCH_MANAGEMENT in (host.read_bytes(directory + "/device/vpd", 1024) or b"")


def _character_devices(host: Host, name: str) -> Nodes:
    """The names of a device's umad, issm and uverbs nodes, by family and port."""
    found: Nodes = {}
    for subsystem in ("infiniband_mad", "infiniband_verbs"):
        beside = host.glob(f"{CLASS}{name}/device/{subsystem}/*")
        for path in beside or host.glob(f"/sys/class/{subsystem}/*[0-9]"):
            if host.value(path + "/ibdev") == name:
                node = path.rpartition("/")[2]
                found[node.rstrip("0123456789"), integer(host.value(path + "/port"))] = node
    return found


def port(host: Host, device: str, number: int, kind: Optional[str], nodes: Nodes) -> Port:
    directory = f"{CLASS}{device}/ports/{number}/"
    link_layer = host.value(directory + "link_layer")
    kind = kind or kind_of_link(link_layer)
    gid = host.value(directory + "gids/0")
    capabilities = integer(host.value(directory + "cap_mask"))
    table = _pkey_table(host, directory + "pkeys")
    record: Port = {
        "number": number,
        "kind": kind,
        "link_layer": link_layer,
        "state": label(host.value(directory + "state")),
        "physical_state": label(host.value(directory + "phys_state")),
        "lid": integer(host.value(directory + "lid")),
        "sm_lid": integer(host.value(directory + "sm_lid")),
        "lmc": integer(host.value(directory + "lid_mask_count")),
        "is_sm": None if capabilities is None else bool(capabilities & IS_SUBNET_MANAGER),
        "gid": gid,
        "guid": guid(gid),
        "subnet_prefix": guid((gid or "")[:19]),
        "pkeys": None if table is None else [entry["pkey"] for entry in table],
        "pkey_table": table,
        "netdevs": [],
        "manager": None,
        "umad": nodes.get(("umad", number)),
        "issm": nodes.get(("issm", number)),
        "counters": counters(host, directory + "counters", kind),
        "hw_counters": counters(host, directory + "hw_counters", kind),
        **rate(host.value(directory + "rate"), kind),
    }
    record["counters"].update(counters(host, directory + "counters_ext", kind))
    if kind in ("roce", "iwarp"):
        record["netdevs"] = list(filter(None, [host.value(directory + "gid_attrs/ndevs/0")]))
    return record


def rate(text: Optional[str], kind: str) -> Rate:
    """The parts of "56 Gb/sec (4X FDR)". Old kernels do not name SDR."""
    lanes = re.search(r"\(([0-9]{1,2})X ?(\w*)\)", text or "")
    speed = (lanes.group(2) or ("SDR" if kind == "infiniband" else None)) if lanes else None
    return {"rate_gbps": leading_number(text), "width": int(lanes.group(1)) if lanes else None, "speed": speed}


def _pkey_table(host: Host, directory: str) -> Optional[List[KeyEntry]]:
    """The entries in use. The table can have holes, and 0x8000 is as free as 0x0000."""
    values = [(int(index), integer(host.value(directory + "/" + index))) for index in numbered(host.listdir(directory))]
    if all(value is None for _index, value in values):
        return None
    return [
        {"index": index, "pkey": f"0x{value:04x}", "membership": "full" if value & FULL_MEMBER else "limited"}
        for index, value in values
        if value and key(value) and value != FULL_MEMBER
    ]


def counters(host: Host, directory: str, kind: str) -> Counters:
    return {
        name: None if kind in NO_COUNTERS else integer(host.value(directory + "/" + name))
        for name in host.listdir(directory)
        if name != "lifespan"
    }
