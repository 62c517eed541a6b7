# SPDX-License-Identifier: GPL-3.0-or-later
"""What a reload of the RDMA stack would cut: the path by which the host is managed, and whatever holds the modules."""

import os
import re
from typing import Dict, List, Optional

from .._system.host import Host
from .._typing import TypedDict
from . import holders, netlink
from .attributes import link_name, pci_address
from .types import Management, PathDevice

CLASS = "/sys/class/net/"
SOS_ADDRESSES = "/sos_commands/networking/ip_-o_addr"
INFINIBAND = "32"
# openibd unloads these, though they drive Ethernet ports too.
RELOADED = ("mlx5_core", "mlx4_core", "mlx4_en", "cxgb3", "cxgb4", "iw_nes")
MAX_ANCESTORS = 64


class Session(TypedDict):
    client: str
    server: str
    port: int


def collect(host: Host, address: Optional[str]) -> Management:
    """The path starts at `address` and at this ssh session; where those lead to no hardware, at the default route."""
    addresses = addresses_by_interface(host)
    current = ssh_session(host)
    session = current["server"] if current else None
    found_by: List[str] = []
    path: List[str] = []
    for source, wanted in (("address", address), ("ssh", session)):
        owners = [name for name, own in addresses.items() if bare(wanted) in map(bare, own)]
        if owners:
            found_by.append(source)
            _descend(host, owners, path)
    if not _devices(host, path):
        routed = _default_routes(host)
        if routed:
            found_by.append("default-route")
            _descend(host, routed, path)
    devices = _devices(host, path)
    over_ipoib = any(host.value(CLASS + name + "/type") == INFINIBAND for name in path)
    reloaded = any(device["driver"] in RELOADED or device["module"] in RELOADED for device in devices)
    ipoib = [
        each for name, own in addresses.items() if host.value(CLASS + name + "/type") == INFINIBAND for each in own
    ]
    return {
        "address": address or session,
        "found_by": found_by,
        "interfaces": path,
        "devices": devices,
        "at_risk": over_ipoib or reloaded if path else None,
        "holders": holders.collect(host, ipoib),
    }


def bare(address: Optional[str]) -> str:
    return re.sub(r"^::ffff:(?=.*\.)|[/%].*", "", (address or "").strip().lower())


def addresses_by_interface(host: Host) -> Dict[str, List[str]]:
    found: Dict[str, List[str]] = {}
    if host.live:
        by_index = netlink.addresses() or {}
        for name in host.listdir(CLASS):
            index = host.value(CLASS + name + "/ifindex")
            if index and int(index) in by_index:
                found[name] = by_index[int(index)]
    else:
        for name, address in re.findall(r"^\d+: (\S+)\s+inet6? (\S+/\d+)", host.read(SOS_ADDRESSES) or "", re.M):
            found.setdefault(name, []).append(address)
    return found


def ssh_session(host: Host) -> Optional[Session]:
    """The connection that this process runs under. sudo drops the variable, but the shell above it still has it."""
    process = str(os.getpid()) if host.live else "0"
    for _step in range(MAX_ANCESTORS):
        if process in ("0", "1"):
            break
        found = re.search(r"(?:^|\0)SSH_CONNECTION=(\S+) \d+ (\S+) (\d+)", host.read(f"/proc/{process}/environ") or "")
        if found:
            return {"client": bare(found.group(1)), "server": bare(found.group(2)), "port": int(found.group(3))}
        parent = re.search(r"^PPid:\s*(\d+)", host.read("/proc/" + process + "/status") or "", re.M)
        process = parent.group(1) if parent else "0"
    return None


def _default_routes(host: Host) -> List[str]:
    """The interfaces of the best default route; of IPv6 only where IPv4 has none."""
    four = re.findall(
        r"^(\S+)\s+0{8}\s+\S+\s+\S+\s+\S+\s+\S+\s+(\d+)\s+0{8}\b", host.read("/proc/net/route") or "", re.M
    )
    six = re.findall(r"^0{32} 00 \S+ \S+ \S+ ([0-9a-f]+) .* (\S+)$", host.read("/proc/net/ipv6_route") or "", re.M)
    routes = [(int(metric), name) for name, metric in four if name != "*"]
    routes = routes or [(int(metric, 16), name) for metric, name in six if name != "lo"]
    return [name for metric, name in routes if metric == min(routes)[0]]


def _descend(host: Host, names: List[str], path: List[str]) -> None:
    for name in names:
        if name not in path:
            path.append(name)
            _descend(host, _below(host, name), path)


def _below(host: Host, name: str) -> List[str]:
    directory = CLASS + name
    lower = [entry[len("lower_") :] for entry in host.listdir(directory) if entry.startswith("lower_")]
    # Kernels before 3.13 have no lower_ links.
    lower += (host.value(directory + "/bonding/slaves") or "").split() + host.listdir(directory + "/brif")
    lower += re.findall(r"^Device: (\S+)", host.read("/proc/net/vlan/" + name) or "", re.M)
    # Open vSwitch hangs the ports of all its bridges under one device, so any of them may carry this one.
    if (
        not lower
        and name not in ("lo", "ovs-system")
        and not _physical(host, name)
        and host.isdir(CLASS + "ovs-system")
    ):
        return ["ovs-system"]
    return lower


def _physical(host: Host, name: str) -> bool:
    return host.readlink(CLASS + name + "/device") is not None


def _devices(host: Host, path: List[str]) -> List[PathDevice]:
    return [
        {
            "name": name,
            "driver": link_name(host, CLASS + name + "/device/driver"),
            "module": link_name(host, CLASS + name + "/device/driver/module"),
            "pci": pci_address(host, CLASS + name),
        }
        for name in path
        if _physical(host, name)
    ]
