# SPDX-License-Identifier: GPL-3.0-or-later
"""The mounts, processes and modules that keep the RDMA modules from unloading, or would break if they did."""

import ipaddress
import re
from typing import Dict, Iterator, List, Optional, Tuple

from .._kmod import loaded, names
from .._system.host import Host
from .types import Holder

# Daemons that belong to a stack: whoever reloads it stops and starts them.
SERVICES = ("opensm", "ibacm", "rdma-ndd", "srp_daemon", "iwpmd", "mpxyd", "ibpd")
# The modules behind the files in /dev/infiniband.
OPENED = ("ib_uverbs", "ib_umad", "rdma_ucm", "ib_ucm")

Modules = Dict[str, loaded.Loaded]


def collect(host: Host, ipoib_addresses: List[str]) -> List[Holder]:
    modules = loaded.modules(host) or {}
    return _mounts(host, modules, ipoib_addresses) + _storage(host) + _modules(modules) + _processes(host, modules)


def _holder(kind: str, name: str, detail: str, pid: Optional[int] = None, job: Optional[str] = None) -> Holder:
    service = kind == "process" and name in SERVICES
    return {"kind": kind, "name": name, "detail": detail, "pid": pid, "job": job, "service": service}


def _mounts(host: Host, modules: Modules, ipoib_addresses: List[str]) -> List[Holder]:
    found = []
    for line in (host.read("/proc/mounts") or host.read("/proc/self/mounts") or "").splitlines():
        fields = line.split()
        if len(fields) < 4:
            continue
        source, point, filesystem, options = fields[:4]
        if (
            (filesystem != "cgroup" and re.search(r"(^|,)(proto=)?rdma6?(,|$)", options))
            or "@o2ib" in source
            or (filesystem == "lustre" and "ko2iblnd" in modules)
            or (filesystem in ("beegfs", "gpfs") and "ib_core" in modules)
        ):
            transport = "RDMA"
        elif _on_network([source, *re.findall(r"(?:^|,)(?:client)?addr=([^,]+)", options)], ipoib_addresses):
            transport = "IPoIB"
        else:
            continue
        point = re.sub(r"\\([0-7]{3})", lambda code: chr(int(code.group(1), 8)), point)
        found.append(_holder("mount", point, f"{filesystem} mount of {source} over {transport}"))
    return found


def _on_network(texts: List[str], own: List[str]) -> bool:
    """Whether an address among the texts lies in the network of one of the host's own."""
    for candidate in re.findall(r"\d+(?:\.\d+){3}|[0-9a-f]*:[0-9a-f]*:[0-9a-f:]+", " ".join(texts)) if own else []:
        try:
            if any(ipaddress.ip_address(candidate) in ipaddress.ip_interface(each).network for each in own):
                return True
        except ValueError:
            continue
    return False


def _storage(host: Host) -> List[Holder]:
    """Remote disks, which need not show in a module's reference count."""
    found: List[Holder] = []
    for pattern, wanted, detail in (
        ("/sys/class/nvme/*/transport", "rdma", "NVMe over Fabrics controller"),
        ("/sys/class/scsi_host/*/proc_name", "ib_srp", "SRP target"),
        ("/sys/class/scsi_host/*/proc_name", "iscsi_iser", "iSER session"),
    ):
        paths = [path for path in host.glob(pattern) if host.value(path) == wanted]
        found.extend(_holder("storage", path.split("/")[-2], detail) for path in paths)
    return found


def _busy(module: loaded.Loaded) -> bool:
    return module.references > len(module.users)


def _modules(modules: Modules) -> List[Holder]:
    found = [_holder("module", name, "in use") for name in names.STORAGE if name in modules and _busy(modules[name])]
    used = {user: name for name in reversed(names.CORE) if name in modules for user in modules[name].users}
    # The vendor's NVMe driver serves the host's own disks and is never unloaded, so neither is what it stands on.
    if used.get("nvme") == "mlx_compat":
        found.append(_holder("module", "nvme", "holds mlx_compat"))
    for user, name in sorted(used.items()):
        # The kernel's own drivers unload with the stack. `compat` is shared with other backports.
        if name == "compat" or names.of_a_stack(user) or user not in modules:
            continue
        if user in names.CONSUMERS or modules[user].out_of_tree or modules[user].references:
            found.append(_holder("module", user, "holds " + name))
    return found


def _processes(host: Host, modules: Modules) -> List[Holder]:
    # Walking every process is slow on a busy host. An open file counts as a reference, so most hosts are spared it.
    if "ib_uverbs" in modules and not any(_busy(modules[n]) for n in OPENED if n in modules):
        return []
    if not host.isdir("/dev/infiniband"):
        return []
    return [holder for holder, _nodes in with_open_nodes(host)]


def with_open_nodes(host: Host) -> Iterator[Tuple[Holder, List[str]]]:
    """Each process that has files of /dev/infiniband open, and their paths."""
    for pid in sorted(filter(str.isdigit, host.listdir("/proc")), key=int):
        directory = "/proc/" + pid
        targets = {host.readlink(directory + "/fd/" + number) or "" for number in host.listdir(directory + "/fd")}
        nodes = sorted(target for target in targets if target.startswith("/dev/infiniband/"))
        if nodes:
            job = re.search(r"/job_(\w+)", host.read(directory + "/cgroup") or "")
            name = host.value(directory + "/comm") or pid
            detail = f"has {', '.join(nodes)} open"
            yield _holder("process", name, detail, int(pid), job.group(1) if job else None), nodes
