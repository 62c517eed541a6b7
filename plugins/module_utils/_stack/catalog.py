# SPDX-License-Identifier: GPL-3.0-or-later
"""Package and module names of the stacks, as data. Patterns are shell globs; the lists serve rpm and deb alike."""

import fnmatch
import re
from typing import Iterable, List, Optional, Sequence

from .._facts.stack_packages import MELLANOX_BUILD
from .._facts.types import Adapter
from .._kmod.names import rdma_driver
from .._system.release import System

INBOX = {
    "debian": "rdma-core ibverbs-providers ibverbs-utils rdmacm-utils infiniband-diags perftest",
    "redhat": "rdma-core libibverbs libibverbs-utils librdmacm librdmacm-utils libibumad infiniband-diags perftest",
    "suse": "rdma-core libibverbs libibverbs1 libmlx4-1 libmlx5-1 libibverbs-utils librdmacm1 librdmacm-utils "
    "libibumad3 infiniband-diags rdma-ndd perftest",
}
SRP_DAEMON = {"debian": "srptools", "redhat": "srp_daemon", "suse": "srp_daemon"}

MODULES_FILE = "/etc/modules-load.d/ibstack.conf"
MODULES = ("ib_umad", "ib_uverbs", "rdma_ucm", "ib_ipoib")
STORAGE_MODULES = {"nfs": "rpcrdma", "srp": "ib_srp", "iser": "ib_iser", "nvme": "nvme_rdma"}
# The module that makes an RDMA device of a PCI function, by the function's driver.
RDMA_DRIVERS = {"mlx5_core": "mlx5_ib", "mlx4_core": "mlx4_ib"}

# What every stack ships under the same names.
SHARED = """
rdma rdma-core rdma-core-devel rdma-ndd ibverbs-* libibverbs* librdmacm* rdmacm-utils libibumad* libibmad*
libibnetdisc* libibcm* libibdm* libmlx4* libmlx5* libmthca* libipathverbs* librxe* libefa1* libmana1* libhns1*
python3-pyverbs ibacm ibacm-* iwpmd infiniband-diags* perftest qperf srptools srp_daemon mstflint ibutils* ibsim*
libumad2sim* opensm opensm-* libopensm* libosmcomp* libosmvendor* dapl2-utils libdapl* compat-dapl* rds-tools
"""
# What only a vendor ships.
VENDOR = """
ofed-scripts ofed-docs compat-rdma compat-rdma-devel mlnx-ofed-* mlnx-ofa_kernel* kmod-mlnx-* mlnx-en mlnx-en-*
mlnx-tools mlnx-ethtool mlnx-iproute2 mlnx-fw-updater mlnx-nfsrdma* mlnx-nvme* mlnx-rdma-rxe* mlnxofed-docs doca-*
mft mft-* kernel-mft* kmod-kernel-mft* iser isert srp iser-* isert-* srp-dkms srp-modules srp-kmp-* kmod-iser
kmod-isert kmod-srp knem knem-* kmod-knem rshim-dkms rshim-modules ibdump ibarr ar[-_]mgr cc[-_]mgr dump[-_]pr
hcoll sharp mxm fca neohost-* libvma* libxlio* dpcp dpcp-* clusterkit multiperf mlx-steering-dump mlnx-dpdk*
"""
# What a vendor ships, and others too with no tie to a stack. Only the vendor's builds go.
OPTIONAL = "xpmem xpmem-* kmod-xpmem libxpmem* rshim"
# What an old OFED leaves behind. It goes before any vendor stack comes.
LEGACY = "kernel-ib kernel-ib-devel dapl dapl-devel dapl-devel-static dapl-utils infinipath-libs infinipath-devel"
# Applications that MLNX_OFED ships too. Its installer removes any other build of them.
APPLICATIONS = "*openmpi* ucx ucx-* libucx* openshmem mpitests* sockperf"
MPSS = "mpss-* libscif*"
# MPSS's driver is an RDMA core itself, built for the stack below it.
MPSS_OFED = "ofed-driver* ofed-ibpd* libibscif*"
MPSS_DAPL = "dapl dapl-*"
# These need only libibverbs.so.1, which every stack has, and the firewall and network tools need them.
ALWAYS_KEPT = "libpcap*"
# Without these a host does not boot, cannot be reached or cannot be fixed.
VITAL = """
systemd systemd-sysv systemd-udev udev dbus sudo openssh-server NetworkManager network-manager netplan.io ifupdown
wicked iproute iproute2 kernel kernel-core kernel-*-core kernel-rt kernel-64k kernel-uek kernel-default linux-image-*
python3 apt dnf yum zypper rpm
"""
# A vendor's repository may hold these, but other software needs them too.
NEVER_OWNED = ("dkms",)
KERNEL_PACKAGE = re.compile(r"(kmod-)?mlnx-ofa_kernel(-modules|-dkms|-kmp-\w+)?$|mlnx-ofed-kernel-(dkms|modules)")
# Beyond the libraries' marks: the release's number, as in 2.7.4-1.2507097, and the vendor's tag for a distribution.
VENDOR_BUILD = re.compile(MELLANOX_BUILD.pattern + r"|-\d+\.\d{5,7}(\.|$)|\.rhel\d+u\d", re.I)
# The vendor's rshim has no mark but a commit in its release.
OPTIONAL_BUILD = re.compile(VENDOR_BUILD.pattern + r"|-\d+\.g[0-9a-f]{7}", re.I)


def matching(names: Iterable[str], *patterns: str) -> List[str]:
    words = " ".join(patterns).split()
    if not words:
        return []
    wanted = re.compile("|".join(map(fnmatch.translate, words)))
    return sorted(name for name in names if wanted.match(name))


def plain_name(name: str) -> str:
    """A file name that is safe in the vendors' scripts, which quote nothing."""
    return "source-" + re.sub(r"[^A-Za-z0-9._-]", "_", name)[-100:]


def inbox_packages(family: Optional[str], storage: Sequence[str]) -> List[str]:
    return INBOX[family or ""].split() + ([SRP_DAEMON[family or ""]] if "srp" in storage else [])


def inbox_kernel_package(system: System, kernel: str) -> Optional[str]:
    """Where a distribution keeps the InfiniBand drivers apart from the kernel."""
    if system["distribution"] == "ubuntu":
        return "linux-modules-extra-" + kernel
    if system["family"] == "redhat" and (system["major"] or 0) >= 8:
        return _redhat_package("modules", kernel)
    return None


def headers_package(family: Optional[str], kernel: str) -> str:
    if family == "suse":
        version, _dash, flavour = kernel.rpartition("-")
        return f"kernel-{flavour}-devel<{version}.99999"
    return "linux-headers-" + kernel if family == "debian" else _redhat_package("devel", kernel)


def _redhat_package(part: str, kernel: str) -> str:
    """The flavour moves into the name. It follows a plus, or is in the release of UEK and older real-time kernels."""
    version, _plus, flavour = kernel.partition("+")
    flavours = (
        re.findall(r"\.(rt)\d+\.", version) + re.findall(r"\.el\d+(uek)\.", version) + re.findall(r"[^_-]+", flavour)
    )
    return "-".join(["kernel", *dict.fromkeys(flavours), part, version])


def modules(storage: Sequence[str]) -> List[str]:
    return [*MODULES, *(STORAGE_MODULES[name] for name in storage)]


def drivers(adapters: Iterable[Adapter]) -> List[str]:
    """The RDMA drivers of the fitted cards. A function that is given to a guest or to DPDK needs none."""
    found = set()
    for adapter in adapters:
        by_id = rdma_driver(adapter.get("vendor"), adapter.get("device_id"))
        bound = adapter.get("driver")
        found.add(RDMA_DRIVERS.get(bound, by_id if bound == by_id else None) if bound else by_id)
    return sorted(filter(None, found))
