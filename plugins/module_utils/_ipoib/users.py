# SPDX-License-Identifier: GPL-3.0-or-later
"""Who would notice if a link went down: mounts, jobs, and the connection that runs this code."""

import ipaddress
import re
import socket
import struct
from typing import Dict, List, Set

from .._facts.management import bare, ssh_session
from .._system.host import Host
from .types import Link

# One of these runs for each job on a node: Slurm, Grid Engine, LSF's MPI launcher, Open MPI, MPICH.
JOB_PROCESSES = ("slurmstepd", "sge_shepherd", "blaunch", "orted", "prted", "hydra_pmi_proxy")
JOB_FILES = ("/var/spool/pbs/mom_priv/jobs/*.JB", "/var/spool/torque/mom_priv/jobs/*.JB")
# Their mount lines do not tell which interface they use.
CLUSTER_FILESYSTEMS = ("gpfs", "beegfs", "wekafs", "panfs")
ESTABLISHED = "01"
SSH_PORT = 22


def session_links(host: Host, links: Dict[str, Link]) -> List[str]:
    """The links that hold this connection's address or carry its replies."""
    current = ssh_session(host)
    if not current:
        return []
    route = host.run(["ip", "route", "get", current["client"], "from", current["server"]]).out
    leaving = re.findall(r"\bdev (\S+)", route)
    return [name for name, link in links.items() if name in leaving or current["server"] in _own(link)]


def users(host: Host, links: Dict[str, Link]) -> Dict[str, List[str]]:
    """By link, in words. A job counts on every link with an address: nothing says which one it will use next."""
    addressed = {name: link for name, link in links.items() if link["up"] and _own(link)}
    if not addressed:
        return {}
    mounts = [line.split() for line in (host.read("/proc/1/mounts") or host.read("/proc/mounts") or "").splitlines()]
    jobs, peers = _jobs(host), _peers(host)
    found = {}
    for name, link in addressed.items():
        used = ["the mount " + row[1] for row in mounts if len(row) > 3 and _carries(link, row)] + jobs
        connected = sorted({peer for address in _own(link) for peer in peers.get(address, ())})
        if connected:
            used.append("connections with " + ", ".join(connected[:3]) + (" and others" if connected[3:] else ""))
        if used:
            found[name] = used
    return found


def _own(link: Link) -> List[str]:
    return [each.partition("/")[0] for each in link["addresses"] + link["leases"]]


def _carries(link: Link, mount: List[str]) -> bool:
    source, _point, kind, options = mount[:4]
    # LNet may reach its servers through routers, so their addresses say nothing.
    if kind in CLUSTER_FILESYSTEMS or (kind == "lustre" and ("@o2ib" in source or source.startswith("/"))):
        return True
    texts = link["addresses"] + link["leases"] + [each["to"] for each in link["routes"]]
    networks = [ipaddress.ip_network(each, strict=False) for each in texts]
    named = re.findall(r"addr=([0-9a-fA-F.:]+)", options) + re.findall(r"\d+(?:\.\d+){3}", source)
    for text in named:
        try:
            if any(ipaddress.ip_address(text) in network for network in networks):
                return True
        except ValueError:
            continue
    return False


def _jobs(host: Host) -> List[str]:
    running: Set[str] = set()
    for pid in filter(str.isdigit, host.listdir("/proc")):
        name = host.value("/proc/" + pid + "/comm") or ""
        # Under cgroup v2, Slurm keeps one idle slurmstepd to hold its scope open.
        if name in JOB_PROCESSES and "infinity" not in (host.read("/proc/" + pid + "/cmdline") or ""):
            running.add(name)
    if any(host.glob(pattern) for pattern in JOB_FILES):
        running.add("PBS")
    return [f"a job ({name})" for name in sorted(running)]


def _peers(host: Host) -> Dict[str, Set[str]]:
    """Other machines with an open TCP connection, by local address. Logins outlive a short restart."""
    session = ssh_session(host)
    logins = {SSH_PORT, session["port"] if session else None}
    found: Dict[str, Set[str]] = {}
    for table in ("tcp", "tcp6"):
        for row in map(str.split, (host.read("/proc/net/" + table) or "").splitlines()[1:]):
            if len(row) > 3 and row[3] == ESTABLISHED and int(row[1].partition(":")[2], 16) not in logins:
                local, remote = _address(row[1]), _address(row[2])
                if local != remote:
                    found.setdefault(local, set()).add(remote)
    return found


def _address(field: str) -> str:
    words = [int(word, 16) for word in re.findall(".{8}", field.partition(":")[0])]
    packed = struct.pack(f"={len(words)}I", *words)
    return bare(socket.inet_ntop(socket.AF_INET if len(words) == 1 else socket.AF_INET6, packed))
