# SPDX-License-Identifier: GPL-3.0-or-later
"""The part of a RHEL-family or SUSE repository that the roles ask for: the real names and dependencies."""

import gzip
import os

from . import drivers
from .packages import Link, Package

BUILD_TOOLS = (
    "gcc gcc-c++ make perl perl-interpreter python3-devel rpm-build createrepo createrepo_c libtool autoconf automake "
    "bison flex tcl tcl-devel tk tcsh zlib-devel glibc-devel libstdc++-devel pciutils fuse-libs libusbx lsof patch "
    "gcc-gfortran elfutils-libelf-devel kernel-rpm-macros redhat-rpm-config ethtool tar bsdtar xorriso chkconfig "
    "libnl3 libnl3-devel numactl-libs pkgconfig mokutil kernel-syms insserv-compat NetworkManager network-scripts "
    "initscripts wicked cmake ninja pkg-config"
)
HEADERS = ("Makefile", ".config", "include/linux/version.h")
DEPMOD = "depmod -a {0} 2>/dev/null || :"
SUSE_NAMES = {"libibumad": "libibumad3", "librdmacm": "librdmacm1"}


def program(name, body=""):
    """A script that adds its call to the log that tests read, and then runs `body`."""
    return f'#!/bin/sh\necho "{name} $*" >>/var/log/standin-tools.log\n{body}\n'


def unit(description, service, install=True):
    wanted = "[Install]\nWantedBy=multi-user.target\n" * install
    return f"[Unit]\nDescription={description}\n[Service]\n{service}\n{wanted}"


def library(name):
    return {f"/usr/lib64/{name}": f"stand-in for {name}\n"}


def soname(name):
    return f"{name}()(64bit)"


def _rdma(system):
    version = {7: "22.4-6", 8: "48.0-1", 9: "51.0-1", 10: "54.0-1", 15: "42.0-150500.1"}[system.major]
    version += f".el{system.major}" * (system.family == "redhat")
    units = "/usr/lib/systemd/system"
    oneshot = "Type=oneshot\nRemainAfterExit=yes\nExecStart=/bin/true"
    daemon = "ExecStart=/bin/sleep infinity"
    core = {f"{units}/rdma-load-modules@.service": unit("Load RDMA modules", oneshot, install=False)}
    core["/etc/rdma/modules/infiniband.conf"] = "ib_ipoib\nib_umad\n"
    core["/etc/rdma/modules/rdma.conf"] = "ib_iser\nib_uverbs\nrdma_ucm\nxprtrdma\nsvcrdma\n"
    ndd = {f"{units}/rdma-ndd.service": unit("RDMA node descriptions", daemon, install=False)}
    if system.major == 7:
        core[f"{units}/rdma.service"] = unit("Initialize the RDMA stack", oneshot)
        core["/etc/rdma/rdma.conf"] = "IPOIB_LOAD=yes\nSRP_LOAD=yes\nISER_LOAD=yes\nXPRTRDMA_LOAD=yes\n"
    suse = system.family == "suse"
    verbs, umad, cm = (soname(name) for name in ("libibverbs.so.1", "libibumad.so.3", "librdmacm.so.1"))
    same = [f"rdma-core = {version}"]

    def tools(*names):
        return {f"/usr/sbin/{name}": program(name, "exit 1") for name in names}

    found = [
        Package("rdma-core", version, core if suse else {**core, **ndd}, provides=["rdma"]),
        Package("libibverbs", version, library("libibverbs.so.1"), same, [verbs]),
        Package("libibumad", version, library("libibumad.so.3"), same, [umad]),
        Package("librdmacm", version, library("librdmacm.so.1"), [verbs, *same], [cm]),
        Package("rdma-core-devel", version, {}, [verbs, umad, cm, *same], ["libibverbs-devel", "librdmacm-devel"]),
        Package("libibverbs-utils", version, tools("ibv_devinfo"), [verbs]),
        Package("librdmacm-utils", version, tools("rping"), [cm]),
        Package("infiniband-diags", version, tools("ibstat", "sminfo", "ibnetdiscover"), [umad]),
        Package("ibacm", version, tools("ibacm"), [verbs, umad]),
        Package("srp_daemon", version, tools("srp_daemon"), [verbs, umad]),
        Package("perftest", "4.5.0-1", tools("ib_write_bw", "ib_write_lat"), [verbs, cm]),
        Package("qperf", "0.4.9-1", tools("qperf"), [verbs, cm]),
        Package("mstflint", "4.25.0-1", tools("mstflint", "mstconfig")),
        Package("opensm-libs", "3.3.24-2", library("libopensm.so.9"), [umad]),
        Package(
            "opensm",
            "3.3.24-2",
            {
                **tools("opensm"),
                f"{units}/opensm.service": unit("InfiniBand subnet manager", daemon),
                "/etc/rdma/opensm.conf": "# The port GUID on which the OpenSM is running\nguid 0x0000000000000000\n",
                "/etc/sysconfig/opensm": '#GUIDS=""\n#PRIORITY=15\n',
            },
            ["opensm-libs = 3.3.24-2"],
        ),
        Package("openmpi", "4.1.1-7", {"/usr/lib64/openmpi/bin/mpirun": program("mpirun")}, [verbs, cm]),
        Package("qemu-kvm", "8.2.0-11", {"/usr/libexec/qemu-kvm": program("qemu-kvm")}, [verbs, cm]),
        Package("libvirt-daemon-kvm", "10.0.0-6", {}, ["qemu-kvm"]),
    ]
    if suse:
        for package in found:
            package.name = SUSE_NAMES.get(package.name, package.name)
        found += [Package(name, version, {}, [verbs]) for name in ("libibverbs1", "libmlx4-1", "libmlx5-1")]
        found.append(Package("rdma-ndd", version, ndd, same))
    return found


def _old():
    """What an earlier OFED left behind. Both architectures of infinipath can be installed at once."""
    found = [
        Package("dapl", "2.0.34-1", library("libdat2.so.2"), [soname("libibverbs.so.1")]),
        *(Package(f"dapl-{part}", "2.0.34-1", {}, ["dapl = 2.0.34-1"]) for part in ("devel", "utils")),
        Package("dapl-devel-static", "2.0.34-1", {}, ["dapl-devel = 2.0.34-1"]),
        Package("kernel-ib", "1.5.4.1-1", {"/etc/infiniband/info": "#!/bin/sh\necho prefix=/usr\n"}),
        Package("kernel-ib-devel", "1.5.4.1-1", {}, ["kernel-ib = 1.5.4.1-1"]),
    ]
    for arch in ("x86_64", "i686"):
        found.append(Package("infinipath-libs", "3.1-420", arch=arch))
        found.append(Package("infinipath-devel", "3.1-420", requires=["infinipath-libs = 3.1-420"], arch=arch))
    return found


def kernel_packages(system, kernel):
    """The image, modules and headers of one kernel. Packages can also be asked for as <name>-<uname -r>."""
    suse = system.family == "suse"
    base, _, release = kernel.removesuffix(".x86_64").removesuffix("-default").partition("-")
    version = f"{base}-{release.replace('-', '_') or 1}"
    headers = f"/usr/src/kernels/{kernel}"
    boot = {f"/boot/vmlinuz-{kernel}": f"stand-in for {kernel}\n", f"/lib/modules/{kernel}/build": Link(headers)}
    boot.update({f"/lib/modules/{kernel}/modules.{name}": "" for name in ("order", "builtin", "builtin.modinfo")})
    exported = f"{drivers.layout(kernel):#010x}\tmodule_layout\tvmlinux\tEXPORT_SYMBOL\n"
    boot[f"/boot/symvers-{kernel}.gz"] = gzip.compress(exported.encode(), mtime=0)
    devel = {f"{headers}/{name}": "" for name in HEADERS}
    devel[f"{headers}/Module.symvers"] = drivers.symvers("inbox")

    def package(name, files, *requires):
        provides = ["installonlypkg(kernel)", "multiversion(kernel)", f"{name}-{kernel}"]
        if kernel.count("-") == 1:
            provides.append(f"{name}-uname-r = {kernel}")
        if f"/boot/vmlinuz-{kernel}" in files:
            provides.append(drivers.kernel_symbol(system.family, kernel))
        needs = [f"{other} = {version}" for other in requires]
        return Package(name, version, files, needs, provides, post=DEPMOD.format(kernel) * ("devel" not in name))

    if suse or system.major == 7:
        name = "kernel-default" if suse else "kernel"
        return [package(name, {**boot, **drivers.inbox(kernel)}), package(f"{name}-devel", devel)]
    return [
        package("kernel-core", boot),
        package("kernel-modules", drivers.inbox(kernel), "kernel-core"),
        package("kernel-modules-extra", {}, "kernel-modules"),
        package("kernel", {}, "kernel-core", "kernel-modules"),
        package("kernel-devel", devel),
    ]


def packages(system):
    """A container runs this machine's kernel, so the repository has stand-ins for that one too."""
    kernels = [system.kernel, system.next_kernel, os.uname().release]
    dracut = {"/usr/bin/dracut": program("dracut")}
    return [
        Package("standin-base", "1-1", dracut, provides=["/bin/sh", "/bin/bash", "systemd", "python3", "dracut"]),
        *(Package(name, "1-1") for name in BUILD_TOOLS.split()),
        Package("dkms", "3.2.1-1", {"/usr/sbin/dkms": Link("../lib/dkms/dkms")}, ["gcc", "make"], arch="noarch"),
        *_rdma(system),
        *_old(),
        *(package for kernel in kernels for package in kernel_packages(system, kernel)),
    ]


def debs(system):
    """What Debian's own archive has too, but too large for a test: kernels and the programs that use RDMA."""
    found = [
        Package("initramfs-tools", "0.142", {"/usr/sbin/update-initramfs": program("update-initramfs")}, arch="noarch"),
        Package("openmpi-bin", "4.1.4-3", {"/usr/bin/mpirun": program("mpirun")}, ["libibverbs1", "librdmacm1"]),
        Package("qemu-system-x86", "7.2-7", {"/usr/bin/kvm": program("kvm")}, ["libibverbs1", "librdmacm1"]),
        Package("libdapl2", "2.1.10.1-1", {}, ["libibverbs1", "librdmacm1"]),
        Package("dapl2-utils", "2.1.10.1-1", {}, ["libdapl2 = 2.1.10.1-1"]),
    ]
    return found + kernel_debs(system.kernel) + kernel_debs(system.next_kernel)


def kernel_debs(kernel):
    headers, version = f"/usr/src/linux-headers-{kernel}", kernel.removesuffix("-amd64")
    image = {f"/boot/vmlinuz-{kernel}": f"stand-in for {kernel}\n", **drivers.inbox(kernel)}
    image.update({f"/lib/modules/{kernel}/modules.{name}": "" for name in ("order", "builtin", "builtin.modinfo")})
    devel = {f"/lib/modules/{kernel}/build": Link(headers), **{f"{headers}/{name}": "" for name in HEADERS}}
    return [
        Package(f"linux-image-{kernel}", version, image, ["initramfs-tools"], post=DEPMOD.format(kernel)),
        Package(f"linux-headers-{kernel}", version, devel),
    ]
