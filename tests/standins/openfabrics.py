# SPDX-License-Identifier: GPL-3.0-or-later
"""OpenFabrics OFED: install.pl builds RPMs on the host, keeps them under RPMS/ and installs them."""

import os
import sys

from . import drivers, packages, runtime
from .mellanox import DISABLE, ENABLE, OPENSMD_UNIT, numbers, ofed_info, service_files, tool
from .packages import Package
from .runtime import stop

OWN = (
    r"compat-rdma(-devel)?|kernel-ib(-devel)?|ofed-scripts|rdma-core(-devel)?|lib(ibverbs|ibumad|rdmacm|mlx[45]-).*|"
    r"infiniband-diags|opensm(-libs)?|perftest|mstflint|ibacm|srp_daemon|qperf|rdma-ndd|dapl.*|infinipath-.*"
)


def kernel_name(version):
    return "kernel-ib" if numbers(version) < (3,) else "compat-rdma"


def catalogue(version, kernel, basic):
    name, short = kernel_name(version), version.partition("-")[0]
    built = f"{short}-{kernel.removesuffix('.x86_64').replace('-', '_')}"
    depmod = f"depmod -a {kernel} 2>/dev/null || :"
    modules = drivers.stack(kernel, f"ofed-{version}", "compat" if name == "compat-rdma" else None)
    files = {f"/lib/modules/{kernel}/updates/{path}": data for path, data in modules.items()}
    files.update(service_files(version))
    files["/etc/infiniband/info"] = f"#!/bin/sh\necho prefix=/usr\necho Kernel={kernel}\n"
    headers = f"/usr/src/{'ofa_kernel' if name == 'kernel-ib' else name}/Module.symvers"
    scripts = {
        "/usr/bin/ofed_info": ofed_info(f"OFED-{version}", version),
        "/usr/sbin/ofed_uninstall.sh": runtime.executable("openfabrics", "uninstall", version),
    }
    post = f"{depmod}\n{ENABLE}\n{runtime.hook_line('post-install', version)}"
    found = [
        Package(name, built, files, post=post, preun=DISABLE, postun=depmod),
        Package(f"{name}-devel", built, {headers: drivers.symvers(f"ofed-{version}")}, [f"{name} = {built}"]),
        Package("ofed-scripts", f"{short}-1", scripts),
    ]
    for soname in ("libibverbs.so.1", "libibumad.so.3", "librdmacm.so.1"):
        library = {f"/usr/lib64/{soname}": f"stand-in for {soname} of OFED {version}\n"}
        found.append(Package(soname.partition(".")[0], "16.2-1", library, provides=[f"{soname}()(64bit)"]))
    found.append(Package("libibverbs-utils", "16.2-1", tool("ibv_devinfo"), ["libibverbs = 16.2-1"]))
    if not basic:
        opensm = {**tool("opensm"), "/usr/lib/systemd/system/opensmd.service": OPENSMD_UNIT}
        found += [
            Package("infiniband-diags", "2.0.0-1", tool("ibstat"), ["libibumad"]),
            Package("opensm-libs", "3.3.20-1", {}, ["libibumad"]),
            Package("opensm", "3.3.20-1", opensm, ["opensm-libs = 3.3.20-1"]),
            Package("perftest", "4.1-0.2", tool("ib_write_bw"), ["libibverbs", "librdmacm"]),
            Package("dapl", "2.1.10-1", {}, ["libibverbs", "librdmacm"]),
            Package("dapl-utils", "2.1.10-1", {}, ["dapl = 2.1.10-1"]),
        ]
    return found


def install_pl(version, argv):
    runtime.begin("install.pl", version, argv)
    flags = runtime.options(
        argv,
        "--all --hpc --basic --force --with-xeon-phi --umad-dev-rw --build32 -q -v -vv -vvv -p|--print-available",
        "-c|--config -n|--net -l|--prefix -k|--kernel -s|--kernel-sources --builddir",
        lambda word: stop(1, "Usage: install.pl [-c <packages config_file>|--all|--hpc|--basic] [-n <network config>]"),
        ("--without-",),
    )
    if not {"--all", "--hpc", "--basic", "--config"} & set(flags):
        print("OFED Distribution Software Installation Menu\n\nSelect Option [1-6]:")
        sys.stdin.read(1)
        return 1
    print(f"Logs dir: /tmp/OFED.{os.getpid()}.logs")
    kernel, _sources = runtime.kernel_and_sources(flags)
    if numbers(version) < (3,) and numbers(kernel) >= (3, 10):
        stop(1, "error: 'struct rpc_xprt' has no member named 'shutdown'\nFailed to build ofa_kernel RPM")
    directory = runtime.here() / "RPMS" / runtime.output("rpm", "-qf", "/usr/lib/os-release").strip() / "x86_64"
    wanted = [item for item in catalogue(version, kernel, "--basic" in flags) if f"--without-{item.name}" not in flags]
    paths = [directory / f"{item.name}-{item.version}.x86_64.rpm" for item in wanted]
    lacking = [item for item, path in zip(wanted, paths, strict=True) if not path.exists()]
    tools = {"gcc", "make", "rpm-build"} | ({"cmake", "libnl3-devel"} if numbers(version) >= (4, 8) else set())
    missing = sorted(tools - runtime.installed("rpm"))
    if lacking and missing and "--without-depcheck" not in flags:
        stop(1, "\n".join(f"{name} rpm is required to build {lacking[0].name}" for name in missing))
    runtime.remove("rpm", OWN, "--force" in flags, "OFED")
    runtime.hook("install.pl.removed", version)
    if lacking:
        runtime.begin("install.pl-build", version, [kernel])
        packages.build("rpm", lacking, directory)
    runtime.install("rpm", paths)
    runtime.hook("install.pl.end", version)
    print("Installation finished successfully.")
    return 0


def uninstall(version, argv):
    runtime.begin("ofed_uninstall.sh", version, argv)
    flags = runtime.options(argv, "--force --unload-modules", "", lambda word: stop(0, "Usage: ofed_uninstall.sh"))
    if "--force" not in flags and sys.stdin.read(1).lower() != "y":
        return 1
    runtime.remove("rpm", OWN, "--force" in flags, "OFED")
    runtime.hook("ofed_uninstall.sh.end", version)
    return 0
