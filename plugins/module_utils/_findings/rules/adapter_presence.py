# SPDX-License-Identifier: GPL-3.0-or-later
"""Fewer InfiniBand ports than expected, and where the others went."""

from typing import Iterator, List, Optional

from ..._facts import functions
from ..._facts.pci import ETHERNET_CLASS, is_virtual
from ..._facts.types import (
    Adapter,
    Device,
)
from ..finding import Found, Kind
from ..node import Node, Port

FOLLOWS = ("ipoib-missing", "ufm-interface-not-ready")
INFINIBAND_CLASSES = ("0x0207", "0x0c06", "0x0280")
GUEST_DRIVERS = ("vfio-pci", "mlx5_vfio_pci", "pci-stub", "pciback")
# ConnectX-4 Lx, -6 Dx and -6 Lx, by PCI device id. They have no InfiniBand mode.
ETHERNET_ONLY = (0x1015, 0x1016, 0x101D, 0x101F)
MOST_NAMED = 24
RDMA_MODULES = {"mlx5_core": "mlx5_ib", "mlx4_core": "mlx4_ib"}

ABSENT = Kind(
    "adapter-absent",
    "adapter",
    "error",
    when="The host has fewer InfiniBand ports than expected, or lacks one that the inventory names.",
    cause="An adapter is not fitted, or has dropped off the PCI bus.",
    fix="Look for it with `lspci` and in `dmesg`, then power-cycle or reseat it. "
    "If the host has all that it should, correct `ib_health_expect.ports`.",
    explains=FOLLOWS,
)
NOT_BOUND = Kind(
    "driver-not-bound",
    "adapter",
    "error",
    when="An InfiniBand PCI function has no driver or no RDMA device. A warning if no port is missed.",
    cause="No driver has taken the adapter: its module is missing or blacklisted, or its probe failed.",
    fix="Run site.yml to install and load the driver. If it is loaded, `dmesg` says why it refused the adapter.",
    explains=FOLLOWS,
)
ETHERNET = Kind(
    "port-in-ethernet-mode",
    "link",
    "error",
    when="InfiniBand ports are missing, and a port that could be one runs Ethernet.",
    cause="The port is configured for Ethernet, or the card is an Ethernet-only model.",
    fix="Name the port in `ib_adapter_port_type`, or run `mstconfig -d PCI_ADDRESS set LINK_TYPE_PPORT=1` and reboot. "
    "If the host is meant to run RoCE alone, set `ib_health_expect.ports` to 0.",
    explains=FOLLOWS,
)
UNKNOWN = Kind(
    "adapter-not-checked",
    "adapter",
    "error",
    when="Nothing says which RDMA devices the host has.",
    cause="sysfs is not mounted, or the capture holds neither sys/class/infiniband nor the output of ibstat.",
    fix="Mount /sys. For a sosreport, install infiniband-diags on the host and collect it again.",
    explains=("stack", "link", "ipoib", "use"),
)


def check(node: Node) -> Iterator[Found]:
    if node.facts.get("devices_known") is False:
        yield UNKNOWN.found("host", "no list of RDMA devices could be read")
        return
    known = {
        name for port in node.all_ports if port.facts["kind"] != "roce" for name in (port.name, port.facts["guid"])
    }
    lost = [name for name in node.expect.named_ports if name not in known]
    missing = max(node.missing_ports, len(lost))

    idle = [adapter for adapter in node.adapters if _idle(adapter)]
    unbound = [adapter for adapter in idle if adapter["class"] in INFINIBAND_CLASSES]
    for adapter in unbound:
        yield _not_bound(adapter, "error" if missing else "warning")
    if not missing or unbound:
        return

    ethernet = sorted((port for port in node.all_ports if _could_be_infiniband(node, port)), key=lambda p: p.active)
    for port in ethernet[:missing]:
        fix = port.fill(ETHERNET.fix.replace("PCI_ADDRESS", port.device.get("pci") or "DEVICE"))
        yield ETHERNET.found(port.name, f"link layer {port.facts['link_layer']}; {_count(node)}", fix=fix)
    missing -= len(ethernet)

    # With no RDMA device, only the PCI class tells the mode.
    others = [each for each in idle if int(each["device_id"] or "0", 16) not in ETHERNET_ONLY and not is_virtual(each)]
    for adapter in others[: max(missing, 0)]:
        if adapter["driver"] is None:
            yield _not_bound(adapter, "error")
        else:
            fix = ETHERNET.fix.replace("PCI_ADDRESS", adapter["address"]).replace("PPORT", "P1")
            yield ETHERNET.found(adapter["address"], f"PCI class {ETHERNET_CLASS}; {_count(node)}", fix=fix)
    if missing > len(others):
        yield ABSENT.found("host", _absence(node, lost))


def _idle(adapter: Adapter) -> bool:
    """Functions that wait for a guest, or belong to one, have no RDMA device on purpose."""
    return not (adapter["devices"] or adapter["physical_function"] or adapter["driver"] in GUEST_DRIVERS)


def _not_bound(adapter: Adapter, severity: str) -> Found:
    driver = adapter["driver"]
    card = f"{adapter['vendor']}:{adapter['device_id']}".replace("0x", "")
    if driver is None:
        return NOT_BOUND.found(adapter["address"], f"PCI device {card} has no driver", severity=severity)
    return NOT_BOUND.found(
        adapter["address"],
        f"PCI device {card} is bound to {driver} and has no RDMA device",
        cause="The driver's RDMA half is not loaded, or failed to start.",
        fix=f"Run `modprobe {RDMA_MODULES.get(driver, driver)}` and read `dmesg`. site.yml loads it at every boot.",
        severity=severity,
    )


def _could_be_infiniband(node: Node, port: Port) -> bool:
    """Not a bond, a virtual function, an Ethernet-only model, or another kind of card at work beside the others."""
    device = port.device
    model = device.get("model") or ""
    mellanox = (device.get("driver") or device["name"]).startswith("mlx") or model.startswith("MT")
    if port.facts["kind"] != "roce" or not mellanox or "bond" in device["name"]:
        return False
    if device.get("virtual_function") or model in [f"MT{number}" for number in ETHERNET_ONLY]:
        return False
    cards = {(each.device.get("model"), each.device.get("board_id")) for each in node.ports}
    return not (port.active and cards and (device.get("model"), device.get("board_id")) not in cards)


def _count(node: Node) -> str:
    return f"{len(node.rails)} InfiniBand port{'' if len(node.rails) == 1 else 's'}, {node.expect.ports} expected"


def _absence(node: Node, lost: List[str]) -> str:
    parts = [_count(node)]
    if lost:
        parts.append(f"the inventory names {', '.join(lost)}")
    if node.devices:
        named = [f"{each['name']} ({_what(each)})" for each in node.devices]
        more = f" and {len(named) - MOST_NAMED} more" if len(named) > MOST_NAMED else ""
        parts.append("it has " + ", ".join(named[:MOST_NAMED]) + more)
    return "; ".join(parts)


def _what(device: Device) -> Optional[str]:
    """Why a device does not count, where its kind does not say."""
    found = {functions.function_of(*pair) for pair in functions.pairs([device])}
    return min(found - {functions.FABRIC, functions.ETHERNET, functions.OTHER}, default=device.get("kind"))
