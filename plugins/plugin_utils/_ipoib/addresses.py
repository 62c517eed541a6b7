# SPDX-License-Identifier: GPL-3.0-or-later
"""Addresses as people type them, and the address that a host gets in a network."""

from __future__ import annotations

import functools
import re
import socket
from typing import Any

from .._core.published import Interface
from .._core.values import Invalid

try:
    import netaddr
except ImportError:
    HAS_NETADDR = False
else:
    HAS_NETADDR = True

EXAMPLE = "Write it like 10.254.0.7/16, 10.254.0.7/255.255.0.0 or fd00:1b::7/64"


def _ip(text: str) -> netaddr.IPAddress:
    """Strictly, whatever netaddr's release: old ones take 10.1 for an address and read 010 as octal."""
    if not HAS_NETADDR:
        raise Invalid("the controller lacks netaddr, which reads addresses", "Run pip install netaddr beside Ansible")
    six = ":" in text
    try:
        packed = socket.inet_pton(socket.AF_INET6 if six else socket.AF_INET, text)
    except (OSError, ValueError):
        raise Invalid("it is not an IP address", EXAMPLE) from None
    return netaddr.IPAddress(int.from_bytes(packed, "big"), 6 if six else 4)


@functools.lru_cache(maxsize=256)
def _cidr(text: str) -> netaddr.IPNetwork:
    address, _slash, mask = re.sub(r"\s*/\s*|[ \t]+", "/", text.strip()).partition("/")
    ip = _ip(address)
    if not mask:
        raise Invalid("it has no prefix length", EXAMPLE)
    if ip.version == 4 and "." in mask and _ip(mask).version == 4 and _ip(mask).is_netmask():
        mask = str(_ip(mask).netmask_bits())
    if not re.fullmatch(r"[0-9]{1,3}", mask) or int(mask) > width(ip.version):
        raise Invalid(f"{mask!r} is neither a prefix length nor a netmask", EXAMPLE)
    return netaddr.IPNetwork((int(ip), int(mask)), version=ip.version)


def width(version: int) -> int:
    return 32 if version == 4 else 128


def cidr(value: Any) -> netaddr.IPNetwork:
    return _cidr(str(value))


def text(ip: netaddr.IPAddress) -> str:
    """As the kernel prints it."""
    return socket.inet_ntop(socket.AF_INET if ip.version == 4 else socket.AF_INET6, ip.packed)


def subnet(address: str) -> str:
    found = cidr(address)
    return f"{text(found.network)}/{found.prefixlen}"


def _unusable(found: netaddr.IPNetwork) -> str | None:
    ip = found.ip
    if not found.prefixlen or not found.first:
        return "in no usable network"
    if ip.is_multicast() or ip.is_loopback() or (ip.version == 4 and int(ip) >> 28 == 15):
        return "a multicast, loopback or reserved address"
    if ip.version == 6 and ip.is_link_local():
        return "a link-local address, which the kernel assigns by itself"
    if found.size > 2 and int(ip) == found.first:
        return "the address of the network itself"
    if found.size > 2 and int(ip) == found.last and ip.version == 4:
        return "the network's broadcast address"
    return None


def address(value: Any) -> str:
    found = cidr(value)
    if fault := _unusable(found):
        raise Invalid(f"it is {fault}", "Give a host's address, or write network: to derive one for each host")
    return f"{text(found.ip)}/{found.prefixlen}"


def network(value: Any) -> str:
    found = cidr(value)
    if int(found.ip) != found.first:
        raise Invalid("it has host bits set", f"Write network: {subnet(str(value))}, or use address: for one host")
    return subnet(str(value))


def gateway(value: Any) -> str:
    return text(_ip(str(value).strip()))


def destination(value: Any) -> str:
    """A network, one host, or `default`."""
    word = str(value).strip().lower()
    if word == "default":
        return word
    if re.search(r"[/ ]", word):
        if int(cidr(word).ip) != cidr(word).first:
            raise Invalid("it has host bits set", f"Write {subnet(word)}")
        return subnet(word)
    return f"{gateway(word)}/{width(_ip(word).version)}"


def target(value: Any, via: str | None) -> str:
    """A route's destination as the kernel has it."""
    to = destination(value)
    return to if to != "default" else "::/0" if ":" in (via or "") else "0.0.0.0/0"


def domain(value: Any) -> str:
    """A ~ in front makes it a routing domain of systemd-resolved."""
    if not re.fullmatch(r"~?[\w.-]{1,253}", str(value).strip(), re.ASCII):
        raise Invalid("it is not a domain name", "Write it like ib.example.org")
    return str(value).strip()


def ip(address_with_prefix: str) -> str:
    return address_with_prefix.partition("/")[0]


def broadcast(address_with_prefix: str) -> str:
    return text(netaddr.IPAddress(cidr(address_with_prefix).last))


def of(item: Interface) -> list[str]:
    return [each for each in (item["address"], item["address6"], *item["addresses"]) if each]


def reaches(networks: list[str], gateway_ip: str) -> bool:
    return gateway_ip.startswith("fe80:") or any(contains(each, gateway_ip) for each in networks)


def contains(address_with_prefix: str, ip: str) -> bool:
    return bool(_ip(ip) in cidr(address_with_prefix))


def host_number(in_network: str, source: str, host: str, management: str | None) -> tuple[int, str]:
    """With where it comes from, in words."""
    if source == "hostname":
        digits = re.search(r"[0-9]+$", host.partition(".")[0])
        if not digits or re.fullmatch(r"[0-9.]+|.*:.*", host):
            remedy = "Use address_from: management, or give this host an address"
            raise Invalid(f"the host's short name does not end in a number ({host})", remedy)
        return int(digits[0]), f"the number in {host}"
    if management is None:
        raise Invalid(
            "the host has no management address to take the host bits from",
            "Set ib_management_address, or ansible_host to a literal address, or use address_from: hostname",
        )
    return int(_ip(management.partition("%")[0])) & (cidr(in_network).size - 1), f"the host bits of {management}"


def derive(in_network: str, source: str, offset: int, host: str, management: str | None) -> str:
    """From the host's own name or address alone, so that no other host can shift it."""
    found = cidr(in_network)
    number, origin = host_number(in_network, source, host, management)
    origin += f" with offset {offset}" if offset else ""
    remedy = "Use a larger network or another offset, or give this host an address"
    if not 0 <= number + offset < found.size:
        raise Invalid(f"host number {number + offset}, from {origin}, does not fit in it", remedy)
    derived = netaddr.IPNetwork((found.first + number + offset, found.prefixlen), version=found.version)
    if fault := _unusable(derived):
        raise Invalid(f"{text(derived.ip)}, from {origin}, is {fault}", remedy)
    return f"{text(derived.ip)}/{found.prefixlen}"
