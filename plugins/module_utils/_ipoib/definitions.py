# SPDX-License-Identifier: GPL-3.0-or-later
"""Which files define an interface, whether or not they start it: those that a takeover must move away."""

import os
import re
import shlex
from typing import Dict, Iterable, Iterator, List, Optional, Sequence

from .._system.host import Host
from .types import Definition

REDHAT = "/etc/sysconfig/network-scripts/"
SUSE = "/etc/sysconfig/network/"
INTERFACES = "/etc/network/interfaces"
# Copies that editors and package managers leave behind, and that the tools skip.
LEFTOVER = re.compile(r"(~|\.(bak|backup|old|orig|rej|save|swp|tmp|augnew|augtmp|rpm(new|save|orig)|dpkg-\w+))$")
STANZA = re.compile(r"(iface|mapping|auto|allow-\S+|source|source-directory|rename|no-auto-down|no-scripts)$")

Ini = Dict[str, List[str]]


def definitions(host: Host) -> List[Definition]:
    """Every definition, also several for one name."""
    readers = (_keyfiles, _networkd, _redhat, _suse, _ifupdown)
    return [each for reader in readers for each in reader(host)]


def _definition(
    backend: str, file: str, name: Optional[str], guid: Optional[str] = None, mode: Optional[str] = None,
    mtu: Optional[str] = None, companions: Sequence[str] = (),
) -> Definition:  # fmt: skip
    mode = mode if mode in ("datagram", "connected") else None
    size = int(mtu) or None if mtu and re.fullmatch(r"[0-9]+", mtu) else None
    return Definition(backend=backend, file=file, name=name, guid=guid, mode=mode, mtu=size, companions=[*companions])


def _text(host: Host, path: str) -> str:
    return (host.read(path) or "").lstrip("\ufeff").replace("\r\n", "\n")


def _guid(hardware_address: Optional[str]) -> Optional[str]:
    parts = (hardware_address or "").lower().split(":")
    return "0x" + "".join(parts[-8:]) if len(parts) in (8, 20) else None


def _yes(text: Optional[str]) -> bool:
    return (text or "").lower() in ("yes", "y", "true", "t", "1", "on")


def variables(text: str) -> Dict[str, str]:
    """The assignments of a shell-style file."""
    found = {}
    for name, value in re.findall(r"^[ \t]*(?:export[ \t]+)?(\w+)=(.*)$", text, re.M):
        try:
            found[name] = " ".join(shlex.split(value, comments=True))
        except ValueError:
            continue
    return found


def _ifcfg_files(host: Host, directory: str) -> List[str]:
    return [path for path in host.glob(directory + "ifcfg-*") if not LEFTOVER.search(path)]


def _companions(host: Host, directory: str, prefixes: Iterable[str], suffix: str) -> List[str]:
    return [directory + prefix + suffix for prefix in prefixes if host.exists(directory + prefix + suffix)]


def _redhat(host: Host) -> Iterator[Definition]:
    for path in _ifcfg_files(host, REDHAT):
        keys, suffix = variables(_text(host, path)), path.partition("/ifcfg-")[2]
        guid = _guid(keys.get("HWADDR"))
        infiniband = keys.get("TYPE", "").lower() == "infiniband" or "CONNECTED_MODE" in keys
        yield _definition(
            "ifcfg",
            path,
            keys.get("DEVICE") or (None if guid else suffix),
            guid=None if _yes(keys.get("PKEY")) else guid,
            mode=("connected" if _yes(keys.get("CONNECTED_MODE")) else "datagram") if infiniband else None,
            mtu=keys.get("MTU"),
            companions=_companions(host, REDHAT, ("route-", "route6-", "rule-", "rule6-"), suffix),
        )


def _suse(host: Host) -> Iterator[Definition]:
    for path in _ifcfg_files(host, SUSE):
        keys, name = variables(_text(host, path)), path.partition("/ifcfg-")[2]
        yield _definition(
            "wicked",
            path,
            name,
            mode=keys.get("IPOIB_MODE"),
            mtu=keys.get("MTU"),
            companions=_companions(host, SUSE, ("ifroute-", "ifrule-", "ifsysctl-"), name),
        )


def ini(text: str) -> Ini:
    """Values by "section.key". A key may repeat."""
    found: Ini = {}
    section = ""
    for line in map(str.strip, text.splitlines()):
        if line.startswith("["):
            section = line.strip("[]")
        elif "=" in line and not line.startswith(("#", ";")):
            key, _sign, value = line.partition("=")
            found.setdefault(section + "." + key.strip(), []).append(value.strip())
    return found


def _last(keys: Ini, name: str) -> Optional[str]:
    return keys[name][-1] if name in keys else None


def _keyfiles(host: Host) -> Iterator[Definition]:
    for path in host.glob("/etc/NetworkManager/system-connections/*"):
        if LEFTOVER.search(path) or os.path.basename(path).startswith("."):
            continue
        keys = ini(_text(host, path))
        name, parent = _last(keys, "connection.interface-name"), _last(keys, "infiniband.parent")
        pkey = _last(keys, "infiniband.p-key") or "-1"
        if not name and parent and re.fullmatch(r"[0-9]+|0x[0-9a-fA-F]+", pkey):
            name = f"{parent}.{int(pkey, 16 if 'x' in pkey else 10):04x}"
        yield _definition(
            "networkmanager",
            path,
            name,
            guid=_guid(_last(keys, "infiniband.mac-address")) if pkey == "-1" else None,
            mode=_last(keys, "infiniband.transport-mode"),
            mtu=_last(keys, "infiniband.mtu") or _last(keys, "ethernet.mtu"),
        )


def _networkd(host: Host) -> Iterator[Definition]:
    """Only files for one interface by name. Ours sort ahead of those with patterns."""
    for path in host.glob("/etc/systemd/network/*.net*"):
        if not path.endswith((".network", ".netdev")):
            continue
        extras = host.glob(path + ".d/*.conf")
        keys = ini("\n".join(_text(host, each) for each in [path, *extras]))
        names = " ".join(keys.get("Match.Name", keys.get("NetDev.Name", []))).split()
        if len(names) == 1 and not re.search(r"[*?\[!]", names[0]):
            yield _definition(
                "networkd",
                path,
                names[0],
                mode=_last(keys, "IPoIB.Mode"),
                mtu=_last(keys, "Link.MTUBytes"),
                companions=extras,
            )


def ifupdown_files(host: Host, path: str = INTERFACES, seen: Optional[List[str]] = None) -> List[str]:
    """The main file and all that it includes."""
    seen = [] if seen is None else seen
    if path not in seen and host.exists(path) and not host.isdir(path):
        seen.append(path)
        for keyword, target in re.findall(r"^[ \t]*(source|source-directory)[ \t]+(\S+)", _text(host, path), re.M):
            pattern = os.path.join(os.path.dirname(path), target)
            for each in host.glob(pattern if keyword == "source" else pattern + "/*"):
                if keyword == "source" or re.fullmatch(r"[\w-]+", os.path.basename(each)):
                    ifupdown_files(host, each, seen)
    return seen


def _ifupdown(host: Host) -> Iterator[Definition]:
    for path in ifupdown_files(host):
        stanzas: Dict[str, Dict[str, str]] = {}
        options: Dict[str, str] = {}
        for words in map(str.split, _text(host, path).replace("\\\n", " ").splitlines()):
            if words and STANZA.match(words[0]):
                options = stanzas.setdefault(words[1], {}) if words[0] == "iface" and len(words) > 1 else {}
            elif words and not words[0].startswith("#"):
                line = " ".join(words)
                options.update(("mtu", each) for each in re.findall(r"\bmtu ([0-9]+)", line))
                options.update(("mtu", each) for each in re.findall(r"echo ([0-9]+) ?> ?\S+/mtu", line))
                options.update(("mode", each) for each in re.findall(r"\b(connected|datagram)\b", line))
        for name, known in stanzas.items():
            yield _definition("ifupdown", path, name, mode=known.get("mode"), mtu=known.get("mtu"))
