# SPDX-License-Identifier: GPL-3.0-or-later
"""RDMA devices and their ports, from /sys/class/infiniband."""

import re
from typing import Any, Dict, Iterable, Iterator, List, Optional, Tuple

from .._system.host import Host
from . import lazy
from .attributes import guid, integer, key, label, leading_number, link_name, natural, numbered, pci_address
from .types import Counters, Device, KeyEntry, Port, Rate

CLASS = "/sys/class/infiniband/"
IS_SUBNET_MANAGER, MANAGER_DISABLED = 0x2, 0x400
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

Nodes = Dict[Tuple[str, Optional[int]], str]


def names(host: Host) -> List[str]:
    return sorted(host.listdir(CLASS), key=natural)


def collect(host: Host, names: List[str]) -> List[Device]:
    """Not yet classified, and without what `add_tables` reads."""
    nodes = _character_devices(host, names)
    return [_device(host, name, nodes[name]) for name in names]


def _device(host: Host, name: str, nodes: Nodes) -> Device:
    directory = CLASS + name
    node_type = label(host.value(directory + "/node_type"))
    driver = link_name(host, directory + "/device/driver")
    kind = fixed_kind(name, driver, node_type)
    ports = [port(host, name, int(number), kind, nodes) for number in numbered(host.listdir(directory + "/ports"))]
    return {
        "name": name,
        "kind": kind or kind_of_ports(ports),
        "node_type": node_type,
        "node_guid": guid(host.value(directory + "/node_guid")),
        "system_image_guid": guid(host.value(directory + "/sys_image_guid")),
        "node_description": host.value(directory + "/node_desc"),
        "firmware": host.value(directory + "/fw_ver"),
        "firmware_next_boot": None,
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


def _character_devices(host: Host, names: List[str]) -> Dict[str, Nodes]:
    """The names of each device's umad, issm and uverbs nodes, by family and port."""
    found: Dict[str, Nodes] = {name: {} for name in names}
    for subsystem in ("infiniband_mad", "infiniband_verbs"):
        beside = [host.glob(f"{CLASS}{name}/device/{subsystem}/*") for name in names]
        if not all(beside):
            beside.append(host.glob(f"/sys/class/{subsystem}/*[0-9]"))
        for node, path in {path.rpartition("/")[2]: path for paths in beside for path in paths}.items():
            name = host.value(path + "/ibdev") or ""
            if name in found:
                found[name][node.rstrip("0123456789"), integer(host.value(path + "/port"))] = node
    return found


def port(host: Host, device: str, number: int, kind: Optional[str], nodes: Nodes) -> Port:
    directory = f"{CLASS}{device}/ports/{number}/"
    link_layer = host.value(directory + "link_layer")
    kind = kind or kind_of_link(link_layer)
    gid = host.value(directory + "gids/0")
    capabilities = integer(host.value(directory + "cap_mask"))
    record: Port = {
        "number": number,
        "kind": kind,
        "function": "",
        "fabric_port": None,
        "link_layer": link_layer,
        "state": label(host.value(directory + "state")),
        "physical_state": label(host.value(directory + "phys_state")),
        "lid": integer(host.value(directory + "lid")),
        "sm_lid": integer(host.value(directory + "sm_lid")),
        "lmc": integer(host.value(directory + "lid_mask_count")),
        "is_sm": None if capabilities is None else bool(capabilities & IS_SUBNET_MANAGER),
        "sm_disabled": None if capabilities is None else bool(capabilities & MANAGER_DISABLED),
        "gid": gid,
        "guid": guid(gid),
        "subnet_prefix": guid((gid or "")[:19]),
        "pkeys": None,
        "pkey_table": None,
        "netdevs": [],
        "manager": None,
        "umad": nodes.get(("umad", number)),
        "issm": nodes.get(("issm", number)),
        "counters": {},
        "hw_counters": {},
        **rate(host.value(directory + "rate"), kind),
    }
    if kind in ("roce", "iwarp"):
        record["netdevs"] = list(filter(None, [host.value(directory + "gid_attrs/ndevs/0")]))
    return record


def add_keys(host: Host, device: str, port: Port) -> None:
    table = port["pkey_table"] = _pkey_table(host, f"{CLASS}{device}/ports/{port['number']}/pkeys")
    port["pkeys"] = None if table is None else [entry["pkey"] for entry in table]


def add_tables(host: Host, device: str, port: Port) -> None:
    """Each key and each counter is a query of the adapter."""
    directory = f"{CLASS}{device}/ports/{port['number']}/"
    if host.lazy and port["kind"] not in NO_COUNTERS and integer(host.value(directory + "pkeys/0")) is not None:
        _add_lazy_tables(host, directory, port)
        return
    add_keys(host, device, port)
    port["hw_counters"] = counters(host, directory + "hw_counters", port["kind"])
    for name in ("counters", "counters_ext"):
        port["counters"].update(counters(host, directory + name, port["kind"]))


def _add_lazy_tables(host: Host, directory: str, port: Port) -> None:
    def values(*tables: str) -> Any:
        paths = {name: f"{directory}{table}/{name}" for table in tables for name in host.listdir(directory + table)}
        paths.pop("lifespan", None)
        return lazy.Values(paths, lambda path: integer(host.value(path)))

    table: Any = lazy.Entries(_in_use(_keys(host, directory + "pkeys")))
    keys: Any = lazy.Entries(entry["pkey"] for entry in table)
    port["pkey_table"], port["pkeys"] = table, keys
    port["hw_counters"], port["counters"] = values("hw_counters"), values("counters", "counters_ext")


def rate(text: Optional[str], kind: str) -> Rate:
    """The parts of "56 Gb/sec (4X FDR)". Old kernels do not name SDR."""
    lanes = re.search(r"\(([0-9]{1,2})X ?(\w*)\)", text or "")
    speed = (lanes.group(2) or ("SDR" if kind == "infiniband" else None)) if lanes else None
    return {"rate_gbps": leading_number(text), "width": int(lanes.group(1)) if lanes else None, "speed": speed}


def _pkey_table(host: Host, directory: str) -> Optional[List[KeyEntry]]:
    values = list(_keys(host, directory))
    return None if all(value is None for _index, value in values) else list(_in_use(values))


def _keys(host: Host, directory: str) -> Iterator[Tuple[int, Optional[int]]]:
    return ((int(index), integer(host.value(directory + "/" + index))) for index in numbered(host.listdir(directory)))


def _in_use(values: Iterable[Tuple[int, Optional[int]]]) -> Iterator[KeyEntry]:
    """The table can have holes, and 0x8000 is as free as 0x0000."""
    return (
        {"index": index, "pkey": f"0x{value:04x}", "membership": "full" if value & FULL_MEMBER else "limited"}
        for index, value in values
        if value and key(value) and value != FULL_MEMBER
    )


def counters(host: Host, directory: str, kind: str) -> Counters:
    return {
        name: None if kind in NO_COUNTERS else integer(host.value(directory + "/" + name))
        for name in host.listdir(directory)
        if name != "lifespan"
    }
