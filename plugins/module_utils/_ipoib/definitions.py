# SPDX-License-Identifier: GPL-3.0-or-later
"""Which files define an interface, whether or not they start it. The planner reads what they say."""

import fnmatch
import os
import re
from typing import Dict, Iterable, Iterator, List, Optional, Sequence, Set

from .._system.formats import ini, variables
from .._system.host import Host
from .types import Definition

REDHAT = "/etc/sysconfig/network-scripts/"
SUSE = "/etc/sysconfig/network/"
INTERFACES = "/etc/network/interfaces"
# Copies that editors and package managers leave behind, and that the tools skip.
LEFTOVER = re.compile(r"(~|\.(bak|backup|old|orig|rej|save|swp|tmp|augnew|augtmp|rpm(new|save|orig)|dpkg-\w+))$")
# The kernel's names, systemd's, and those of RHEL 7's udev rules.
IPOIB_NAME = re.compile(r"(\w+_)?ib[Pdops]?[0-9][\w.]*")
IPOIB_KEY = re.compile(r"(?im)^[ \t]*(\[infiniband|\[IPoIB|(TYPE|Kind)=\W?(infiniband|ipoib)|IPOIB_|CONNECTED_MODE)")
BYTE_ORDER_MARK = "\xef\xbb\xbf"


def definitions(host: Host, names: Iterable[str]) -> List[Definition]:
    """Those with a file of their own, also several for one name. Patterns are tried on `names`."""
    return [*_keyfiles(host, sorted(names)), *_networkd(host, sorted(names)), *_redhat(host), *_suse(host)]


def text_of(host: Host, path: str) -> str:
    """Latin-1 carries every byte to the controller and back, which Ansible would not do for surrogates."""
    return (host.read_bytes(path) or b"").decode("latin-1")


def _text(host: Host, path: str) -> str:
    return re.sub("^" + BYTE_ORDER_MARK, "", text_of(host, path)).replace("\r\n", "\n")


def _definition(
    host: Host,
    backend: str,
    paths: Sequence[str],
    name: Optional[str],
    guid: Optional[str] = None,
    shared: bool = False,
) -> Definition:
    texts = [[path, _text(host, path)] for path in paths]
    return Definition(backend=backend, file=paths[0], name=name, guid=guid, texts=texts, pattern=shared)


def _guid(hardware_address: Optional[str]) -> Optional[str]:
    parts = (hardware_address or "").lower().split(":")
    return "0x" + "".join(parts[-8:]) if len(parts) in (8, 20) else None


def is_yes(text: Optional[str]) -> bool:
    return (text or "").lower() in ("yes", "y", "true", "t", "1", "on")


def _ifcfg_files(host: Host, directory: str, prefixes: Sequence[str]) -> Iterator[List[str]]:
    """Each with its files of routes and rules, which go by its name or its device's. Aliases are left to themselves."""
    for path in host.glob(directory + "ifcfg-*"):
        if not LEFTOVER.search(path) and not re.search(r":|-range[^/]*$", path):
            names = dict.fromkeys(filter(None, (path.partition("/ifcfg-")[2], _device(variables(_text(host, path))))))
            yield [path, *filter(host.exists, (directory + prefix + name for name in names for prefix in prefixes))]


def _device(keys: Dict[str, str]) -> Optional[str]:
    child = is_yes(keys.get("PKEY")) and keys.get("PHYSDEV") and keys.get("DEVICE") in (None, "", keys["PHYSDEV"])
    return _child(keys["PHYSDEV"], keys.get("PKEY_ID", ""), 0x8000) if child else keys.get("DEVICE")


def _child(parent: str, pkey: str, bit: int = 0) -> Optional[str]:
    known = re.fullmatch(r"[0-9]+|0x[0-9a-fA-F]+", pkey)
    return f"{parent}.{int(pkey, 16 if 'x' in pkey else 10) | bit:04x}" if known else None


def _redhat(host: Host) -> Iterator[Definition]:
    for paths in _ifcfg_files(host, REDHAT, ("route-", "route6-", "rule-", "rule6-")):
        keys = variables(_text(host, paths[0]))
        guid = _guid(keys.get("HWADDR"))
        name = _device(keys) or (None if guid else paths[0].partition("/ifcfg-")[2])
        yield _definition(host, "ifcfg", paths, name, None if is_yes(keys.get("PKEY")) else guid)


def _suse(host: Host) -> Iterator[Definition]:
    for paths in _ifcfg_files(host, SUSE, ("ifroute-", "ifrule-")):
        yield _definition(host, "wicked", paths, paths[0].partition("/ifcfg-")[2])


def _keyfiles(host: Host, candidates: Sequence[str]) -> Iterator[Definition]:
    for path in host.glob("/etc/NetworkManager/system-connections/*"):
        if LEFTOVER.search(path) or os.path.basename(path).startswith("."):
            continue
        keys = {key: values[-1] for key, values in ini(_text(host, path)).items()}
        parent, pkey = keys.get("infiniband.parent"), keys.get("infiniband.p-key") or "-1"
        name = keys.get("connection.interface-name") or (_child(parent, pkey) if parent else None)
        guid = _guid(keys.get("infiniband.mac-address")) if pkey == "-1" else None
        patterns = re.findall(r"[^;]+", keys.get("match.interface-name", ""))
        if name or guid or pkey != "-1" or keys.get("connection.type") != "infiniband":
            yield _definition(host, "networkmanager", [path], name, guid)
            continue
        for each in (each for each in candidates if "." not in each and _matches(each, patterns)):
            yield _definition(host, "networkmanager", [path], each, shared=patterns != [each])


def _matches(name: str, patterns: Sequence[str]) -> bool:
    """A ! before the first turns them all round."""
    found = any(fnmatch.fnmatchcase(name, each.lstrip("!")) for each in patterns)
    return not patterns or found != patterns[0].startswith("!")


def _networkd(host: Host, candidates: Sequence[str]) -> Iterator[Definition]:
    """Where networkd runs, it says itself which file a link has."""
    links = {name: f"/run/systemd/netif/links/{host.value(f'/sys/class/net/{name}/ifindex')}" for name in candidates}
    in_force = {name: variables(_text(host, state)).get("NETWORK_FILE") for name, state in links.items()}
    hostname = host.value("/proc/sys/kernel/hostname") or ""
    for path in host.glob("/etc/systemd/network/*.net*"):
        if not path.endswith((".network", ".netdev")):
            continue
        paths = [path, *host.glob(path + ".d/*.conf")]
        keys = ini("\n".join(_text(host, each) for each in paths))
        names = " ".join(keys.get("NetDev.Name" if path.endswith(".netdev") else "Match.Name", [])).split()
        guid = _guid(" ".join(keys.get("Match.MACAddress", keys.get("Match.PermanentMACAddress", []))))
        if path not in in_force.values() and not _matches(hostname, keys.get("Match.Host", [])):
            continue
        if guid or (len(names) == 1 and not re.search(r"[*?\[!]", names[0])):
            yield _definition(host, "networkd", paths, None if guid else names[0], guid)
        elif path.endswith(".network"):
            for name in candidates:
                if in_force[name] == path or (_may_match(keys) and _matches(name, names)):
                    yield _definition(host, "networkd", paths, name, shared=True)


def _may_match(keys: Dict[str, List[str]]) -> bool:
    """Whether the conditions other than Name hold for every IPoIB port."""
    wanted = {"Match.Type": "infiniband", "Match.Driver": "ib_ipoib"}
    conditions = {key: " ".join(values).split() for key, values in keys.items() if key.startswith("Match.")}
    return bool(conditions) and all(
        key in ("Match.Name", "Match.Host") or wanted.get(key) in words for key, words in conditions.items()
    )


def ifupdown_files(host: Host) -> List[str]:
    """The main file and all that it includes, each once."""
    found: Dict[str, str] = {}
    due = [INTERFACES]
    while due:
        path = os.path.normpath(due.pop(0))
        if host.realpath(path) in found or not host.exists(path) or host.isdir(path):
            continue
        found[host.realpath(path)] = path
        for keyword, targets in re.findall(r"^[ \t]*(source|source-directory)[ \t]+(.*)", _text(host, path), re.M):
            for target in targets.split():
                pattern = os.path.join(os.path.dirname(path), target.strip("\"'"))
                if keyword == "source":
                    due += host.glob(pattern)
                else:
                    due += [each for each in host.glob(pattern + "/*") if re.search(r"/[\w-]+$", each, re.ASCII)]
    return list(found.values())


def netplan_files(host: Host) -> List[str]:
    return [path for top in ("lib", "etc", "run") for path in host.glob(f"/{top}/netplan/*.yaml")]


def route_tables(host: Host) -> Dict[str, int]:
    """By name."""
    patterns = ("/usr/*/iproute2/rt_tables", "/etc/iproute2/rt_tables", "/etc/iproute2/rt_tables.d/*.conf")
    text = "\n".join(_text(host, path) for pattern in patterns for path in host.glob(pattern))
    return {name: int(number) for number, name in re.findall(r"^[ \t]*([0-9]+)[ \t]+([^\s#]+)", text, re.M)}


def ipoib_names(found: Sequence[Definition]) -> Set[str]:
    """The interfaces that look like IPoIB by their name or their files, and the bonds of those."""
    texts = [(each["name"], each["texts"][0][1]) for each in found if each["name"] and ":" not in each["name"]]
    ports = {name for name, text in texts if IPOIB_NAME.fullmatch(name) or IPOIB_KEY.search(text)}
    lower = r"(?m)^[ \t]*(?:MASTER|master|controller|Bond|BONDING_SLAVE\w*)[ \t]*=[ \t\"']*([\w.-]+)"
    bonds = {bond for name, text in texts if name in ports for bond in re.findall(lower, text)}
    bonds |= {name for name, text in texts if bonds & {*re.findall(r"(?mi)^uuid=\W?([\w-]+)", text)}}
    return (
        ports | bonds | {name for name, text in texts if "BONDING_SLAVE" in text and ports & {*re.findall(lower, text)}}
    )
