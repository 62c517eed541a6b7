# SPDX-License-Identifier: GPL-3.0-or-later
"""What the network configuration files would give an interface at the next boot, whoever wrote them.

Only what a file says outright is reported. netplan is read through the files that it generates under /run.
"""

import ipaddress
import re
from typing import Dict, Iterator, List, Optional, Tuple

from .._system.formats import ini
from .._system.host import Host
from .attributes import integer
from .types import Profile

YES = ("yes", "true", "y", "1", "on")
NO = ("no", "false", "n", "0", "off", "manual")
MODES = ("connected", "datagram")
BACKUP = re.compile(r".*(~|\.(bak|old|orig|rej|rpmnew|rpmorig|rpmsave|save|swp|tmp|dpkg-\w+))$")

Named = Tuple[Optional[str], Profile]


def collect(host: Host) -> Dict[str, List[Profile]]:
    """The profiles that start at boot, by interface name."""
    found: Dict[str, List[Profile]] = {}
    for reader, patterns in (
        (_ifcfg, ("/etc/sysconfig/network-scripts/ifcfg-*", "/etc/sysconfig/network/ifcfg-*")),
        (_keyfile, ("/etc/NetworkManager/system-connections/*", "/run/NetworkManager/system-connections/*")),
        (_networkd, ("/etc/systemd/network/*.network", "/run/systemd/network/*.network")),
        (_ifupdown, ("/etc/network/interfaces", "/etc/network/interfaces.d/*")),
    ):
        for path in (path for pattern in patterns for path in host.glob(pattern) if not BACKUP.match(path)):
            # A drop-in can override anything, so such a file says nothing for certain.
            # That of the ipoib role holds none of these settings.
            drop_ins = f"/etc/systemd/network/{path.rpartition('/')[2]}.d"
            if reader is _networkd and set(host.listdir(drop_ins)) - {"ibstack.conf"}:
                continue
            for name, profile in reader(path, (host.read(path) or "").lstrip("\ufeff").replace("\r", "")):
                if name:
                    found.setdefault(name, []).append(profile)
    return found


def _profile(path: str, mode: Optional[str], mtu: Optional[str], addresses: List[str]) -> Profile:
    mode = (mode or "").lower()
    return {
        "file": path,
        "mode": mode if mode in MODES else None,
        "mtu": integer(mtu) or None,
        "addresses": [address for address in map(_address, addresses) if address],
    }


def _address(text: str) -> Optional[str]:
    """In the kernel's spelling, with a prefix length only if the file gives one."""
    text = text.strip().rstrip("/")
    try:
        parsed = ipaddress.ip_interface(text)
    except ValueError:
        return None
    return None if parsed.ip.is_unspecified else str(parsed if "/" in text else parsed.ip)


def _ifcfg(path: str, text: str) -> Iterator[Named]:
    keys = dict(re.findall(r"""^[ \t]*(\w+)=["']?([^"'#\s]*)""", text, re.M))
    if keys.get("ONBOOT", keys.get("STARTMODE", "yes")).lower() in NO:
        return
    mode = keys.get("IPOIB_MODE")
    if keys.get("CONNECTED_MODE"):
        mode = "connected" if keys["CONNECTED_MODE"].lower() in YES else "datagram"
    addresses = []
    for name, address in keys.items():
        if name.startswith("IPADDR") and keys.get("BOOTPROTO", "").lower() != "dhcp":
            masks = [keys.get(stem + name[len("IPADDR") :]) for stem in ("PREFIX", "PREFIXLEN", "NETMASK")]
            addresses.append(address if "/" in address else address + "/" + next(filter(None, masks), ""))
    yield keys.get("DEVICE") or path.partition("ifcfg-")[2], _profile(path, mode, keys.get("MTU"), addresses)


def _keyfile(path: str, text: str) -> Iterator[Named]:
    keys = {name: values[-1] for name, values in ini(text).items()}
    if keys.get("connection.autoconnect", "true").lower() not in NO:
        addresses = [
            re.split("[,;]", value)[0] for name, value in keys.items() if re.fullmatch(r"ipv[46]\.address\d*", name)
        ]
        profile = _profile(path, keys.get("infiniband.transport-mode"), keys.get("infiniband.mtu"), addresses)
        yield keys.get("connection.interface-name"), profile


def _networkd(path: str, text: str) -> Iterator[Named]:
    given = ini(text)
    keys = {name: values[-1] for name, values in given.items()}
    if keys.get("Link.Unmanaged", "no").lower() in NO and keys.get("Link.ActivationPolicy", "up").endswith("up"):
        addresses = given.get("Network.Address", []) + given.get("Address.Address", [])
        for name in keys.get("Match.Name", "").split():
            yield name, _profile(path, keys.get("IPoIB.Mode"), keys.get("Link.MTUBytes"), addresses)


def _ifupdown(path: str, text: str) -> Iterator[Named]:
    started = " ".join(re.findall(r"^[ \t]*(?:auto|allow-\w+)[ \t]+(.*)", text, re.M)).split()
    for stanza in re.split(r"^[ \t]*iface[ \t]+", text, flags=re.M)[1:]:
        head = stanza.split()[:2]
        if head[1:] == ["inet"] and head[0] in started:
            keys = dict(re.findall(r"^[ \t]*(address|netmask|mtu)[ \t]+(\S+)", stanza, re.M))
            mode = re.search(r"^[^#\n]*echo +(\w+) *> */sys/class/net/\S+/mode", stanza, re.M)
            address = keys.get("address", "")
            addresses = [address if "/" in address else address + "/" + keys.get("netmask", "")]
            yield head[0], _profile(path, mode.group(1) if mode else None, keys.get("mtu"), addresses)
