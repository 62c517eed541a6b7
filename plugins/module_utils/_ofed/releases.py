# SPDX-License-Identifier: GPL-3.0-or-later
"""What a vendor release is made for and what it has dropped. The planner asks by file name, the host by content."""

import re
from typing import Iterable, List, Optional, Tuple, cast

from .._facts.types import Adapter
from .._pkg.control import order
from .._system.errors import Objection
from .._system.release import System
from .._typing import TypedDict

TITLES = {"inbox": "the inbox stack", "mlnx_ofed": "MLNX_OFED", "doca": "DOCA-OFED", "ofed": "OFED"}
ARCHITECTURES = {"amd64": "x86_64", "arm64": "aarch64", "ppc64el": "ppc64le"}
ARCHITECTURE = r"(?P<architecture>x86_64|aarch64|ppc64le|ppc64|i686|amd64|arm64|ppc64el)"
FILE_NAMES = {
    "mlnx_ofed": r"MLNX_OFED_LINUX-(?P<version>\d[\d.]*-\d[\d.]*)-(?P<label>[a-z][\w.]*)(-" + ARCHITECTURE + r")?[-.]",
    "doca": r"doca-host[-_](?P<version>\d[\d.]*-\d+)[-_](?P<driver>[\d.]+)[-_](?P<label>[a-z]+\d+(sp\d)?)[._]"
    + ARCHITECTURE,
    "ofed": r"OFED-(?P<version>\d[\w.-]*?)\.(tgz|tar)",
}
DOCA_DRIVERS = {(2, 8): "24.07", (2, 9): "24.10", (2, 10): "25.01", (3, 0): "25.04", (3, 1): "25.07", (3, 2): "25.10"}
# The first driver release without the card, its PCI ids, and its name.
DROPPED = [
    ((5, 1), ("1003", "1004", "1007"), "ConnectX-3", "MLNX_OFED 4.9"),
    ((5, 1), ("1011", "1012"), "Connect-IB", "MLNX_OFED 4.9"),
    ((5, 1), ("1002", "6340", "634a", "6354", "6732", "673c", "6746"), "ConnectX-2", "an older MLNX_OFED"),
    ((25, 1), ("1013", "1014"), "ConnectX-4", "DOCA 2.9 or MLNX_OFED 24.10"),
]
NO_CONNECTED_MODE = (23, 7)
LABEL_FAMILIES = {
    "rhel": "redhat",
    "centos": "redhat",
    "ol": "redhat",
    "sles": "suse",
    "debian": "debian",
    "ubuntu": "debian",
}


def numbers(version: str) -> Tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d+", version))


def same_release(wanted: str, found: str) -> bool:
    """Whether `found` starts with all the fields of `wanted`: 24.10 takes in 24.10-1.1.4.0, and 2.1 not 2.10."""
    fields = [order(version.split(":")[-1]) for version in (wanted, found)]
    return fields[1][: len(fields[0])] == fields[0]


def title(stack: Optional[str], version: Optional[str] = None) -> str:
    name = TITLES.get(stack or "", "no stack")
    return name + " " + version if version and stack != "inbox" else name


class Named(TypedDict, total=False):
    """As far as the vendor's file name tells."""

    version: Optional[str]
    driver: Optional[str]
    label: Optional[str]
    architecture: Optional[str]


def from_file_name(stack: str, name: str) -> Named:
    match = re.match(FILE_NAMES[stack], name)
    found = match.groupdict() if match else {}
    return cast(Named, {key: found.get(key) for key in Named.__annotations__})


def driver_release(stack: str, version: Optional[str]) -> Optional[Tuple[int, ...]]:
    """The MLNX_OFED release that a stack's drivers come from, such as (24, 10)."""
    release = numbers(version or "")[:2]
    if stack == "doca" and release:
        earlier = [driver for doca, driver in sorted(DOCA_DRIVERS.items()) if doca <= release]
        return numbers(earlier[-1]) if earlier else None
    return release if stack == "mlnx_ofed" and release else None


def dropped_cards(stack: str, version: Optional[str], adapters: Iterable[Adapter]) -> List[Objection]:
    release = driver_release(stack, version)
    return [
        Objection(
            f"{title(stack, version)} has no driver for the {card} at {adapter['address']}",
            f"Use {instead} or the inbox stack",
        )
        for adapter in adapters
        for since, ids, card, instead in DROPPED
        if release
        and release >= since
        and adapter.get("vendor") == "0x15b3"
        and (adapter.get("device_id") or "")[2:] in ids
    ]


def lacks_connected_mode(stack: str, version: Optional[str]) -> bool:
    return (driver_release(stack, version) or ()) >= NO_CONNECTED_MODE


def wrong_architecture(architecture: Optional[str], system: System) -> Optional[str]:
    if not architecture or ARCHITECTURES.get(architecture, architecture) == system["architecture"]:
        return None
    return f"Wrong architecture: the media are for {architecture} and this host is {system['architecture']}"


def wrong_distribution(label: Optional[str], system: System) -> Optional[str]:
    """`label` is the vendor's: rhel9.4, rhel94, rhel9, ubuntu22.04, ubuntu2204, debian12.5 or sles15sp5."""
    match = re.fullmatch(r"([a-z]+)(\d[\d.]*(?:sp\d+)?)", label or "")
    if not match or match.group(1) not in LABEL_FAMILIES:
        return None
    name, digits = match.group(1), re.sub(r"\D", "", match.group(2))
    version = re.findall(r"\d+", str(system["version"]))[:2]
    fits = LABEL_FAMILIES[name] == system["family"]
    if system["family"] == "debian":
        fits = fits and (name == "ubuntu") == (system["distribution"] == "ubuntu")
    if version:
        # Debian 12 and CentOS 7 do not give their minor release; DOCA from 3.2 on is not made for one.
        fits = fits and (
            digits in (version[0], "".join(version)) or (len(version) == 1 and digits.startswith(version[0]))
        )
    if fits:
        return None
    return (
        f"Wrong distribution: the media are for {label} and this host runs {system['distribution']} {system['version']}"
    )


def no_connected_mode(stack: str, version: Optional[str]) -> Objection:
    reason = f"{title(stack, version)} has no connected mode, which ipoib_interfaces asks for"
    return Objection(reason, "Use datagram mode, or a driver release before 23.07")
