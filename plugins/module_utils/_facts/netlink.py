# SPDX-License-Identifier: GPL-3.0-or-later
"""What the running kernel tells only over rtnetlink. Asking it directly costs no process and needs no iproute2."""

# All that is needed, at a tenth of the cost of importing socket.
import _socket as socket
import contextlib
import struct
from typing import Dict, List, Optional, Tuple

from .._typing import NotRequired, TypedDict

RTM_GETLINK, RTM_GETADDR, RTM_GETRULE = 18, 22, 34
NLMSG_ERROR, NLMSG_DONE = 2, 3
REQUEST_DUMP = 0x301
IFA_ADDRESS, IFA_LOCAL = 1, 2
IFLA_LINKINFO, IFLA_INFO_KIND, IFLA_INFO_DATA, IFLA_IPOIB_MODE = 18, 1, 2, 2
FRA_SRC = 2
MESSAGE = struct.Struct("=IHHII")

Attributes = Dict[int, bytes]


def addresses() -> Optional[Dict[int, List[str]]]:
    """Addresses with their prefix length, by interface index."""
    messages = _dump(RTM_GETADDR, 8)
    if messages is None:
        return None
    found: Dict[int, List[str]] = {}
    for head, attributes in messages:
        family, length, index = struct.unpack("=BBxxI", head)
        packed = attributes.get(IFA_LOCAL) or attributes.get(IFA_ADDRESS)
        if packed and family in (socket.AF_INET, socket.AF_INET6):
            found.setdefault(index, []).append(f"{socket.inet_ntop(family, packed)}/{length}")
    return found


def ipoib_modes() -> Dict[int, str]:
    """Modes by interface index. Children made over netlink have no mode file."""
    found = {}
    for head, attributes in _dump(RTM_GETLINK, 16) or []:
        index = struct.unpack_from("=xxxxi", head)[0]
        info = _attributes(attributes.get(IFLA_LINKINFO, b""))
        if info.get(IFLA_INFO_KIND) == b"ipoib\0":
            mode = _attributes(info.get(IFLA_INFO_DATA, b"")).get(IFLA_IPOIB_MODE)
            if mode:
                found[index] = "connected" if any(mode) else "datagram"
    return found


def rule_sources() -> Optional[List[str]]:
    """The IPv4 sources that a routing rule selects."""
    messages = _dump(RTM_GETRULE, 12)
    if messages is None:
        return None
    return [
        f"{socket.inet_ntoa(attributes[FRA_SRC])}/{head[2]}"
        for head, attributes in messages
        if head[0] == socket.AF_INET and FRA_SRC in attributes
    ]


def _dump(request: int, head_size: int) -> Optional[List[Tuple[bytes, Attributes]]]:
    found: List[Tuple[bytes, Attributes]] = []
    try:
        with contextlib.closing(socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE)) as kernel:
            kernel.settimeout(10)
            kernel.send(MESSAGE.pack(MESSAGE.size + head_size, request, REQUEST_DUMP, 1, 0) + bytes(head_size))
            while True:
                data = kernel.recv(1 << 17)
                while data:
                    length, message_type = MESSAGE.unpack_from(data)[:2]
                    if message_type == NLMSG_DONE:
                        return found
                    if message_type == NLMSG_ERROR or length < MESSAGE.size:
                        return None
                    body = data[MESSAGE.size : length]
                    found.append((body[:head_size], _attributes(body[head_size:])))
                    data = data[(length + 3) & ~3 :]
    except (OSError, struct.error):
        return None


def _attributes(data: bytes) -> Attributes:
    found = {}
    while len(data) >= 4:
        length, number = struct.unpack_from("=HH", data)
        if length < 4:
            break
        found[number & 0x3FFF] = data[4:length]
        data = data[(length + 3) & ~3 :]
    return found


class Route(TypedDict):
    to: str
    via: Optional[str]
    metric: int
    table: NotRequired[int]
    src: NotRequired[str]


Rule = TypedDict("Rule", {"from": str, "table": int, "priority": int})
