# SPDX-License-Identifier: GPL-3.0-or-later
"""Turn the text of sysfs attributes into values. Text that makes no sense gives None."""

import os
import re
from typing import Any, List, Optional, Union

from .._system.host import Host

PCI_ADDRESS = re.compile(r"^[0-9a-f]{4,}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]$")


def integer(text: Optional[str]) -> Optional[int]:
    """Decimal, or hexadecimal after 0x."""
    try:
        return None if text is None else int(text, 16 if text.lower().startswith("0x") else 10)
    except ValueError:
        return None


def leading_number(text: Optional[str]) -> Union[int, float, None]:
    """The 8 of "8.0 GT/s PCIe" and the 2.5 of "2.5 Gb/sec"."""
    found = re.match(r"[0-9]{1,9}(\.[0-9]+)?", text or "")
    if not found:
        return None
    number = float(found.group())
    return int(number) if number.is_integer() else number


def label(text: Optional[str]) -> Optional[str]:
    """The ACTIVE of "4: ACTIVE"."""
    name = (text or "").rpartition(":")[2].strip()
    return None if name in ("", "<unknown>") else name


def guid(text: Optional[str]) -> Optional[str]:
    """The last 8 bytes of a GUID, GID or IPoIB address. All zero means that none is assigned."""
    digits = (text or "").replace(":", "").lower()
    if not re.fullmatch(r"[0-9a-f]{16,}", digits) or not int(digits[-16:], 16):
        return None
    return "0x" + digits[-16:]


def key(number: Optional[int]) -> Optional[str]:
    return None if number is None or not 0 <= number <= 0xFFFF else f"0x{number:04x}"


def link_name(host: Host, path: str) -> Optional[str]:
    """The last part of a link's target, which a capture keeps even where it drops the target."""
    return os.path.basename((host.readlink(path) or "").rstrip("/")) or None


def pci_address(host: Host, directory: str) -> Optional[str]:
    """The PCI function behind a class device."""
    for path in (host.realpath(directory + "/device"), host.realpath(directory)):
        found = [part for part in path.split("/") if PCI_ADDRESS.match(part)]
        if found:
            return found[-1]
    return None


def numbered(names: List[str]) -> List[str]:
    return sorted(filter(re.compile(r"[0-9]+").fullmatch, names), key=int)


def natural(name: str) -> List[Any]:
    """A sort key that puts mlx5_2 before mlx5_10, and cn2 before cn10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]{1,15})", name))]


def port_name(device: str, number: int) -> str:
    return f"{device} port {number}"
