# SPDX-License-Identifier: GPL-3.0-or-later
"""The packages of MLNX_OFED and DOCA-OFED: names, the form of versions and dependencies are the vendor's."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from . import drivers, kbuild, runtime
from .packages import Link, Package
from .platforms import platform

VENDOR = "Mellanox Technologies"
# package: its module. The first three are installed unless the user says otherwise.
STORAGE = {"srp": "ib_srp", "iser": "ib_iser", "isert": "ib_isert", "mlnx-nfsrdma": "rpcrdma", "mlnx-nvme": "nvme-rdma"}
DEFAULT_STORAGE = ("srp", "iser", "isert")
DOCA = {
    "2.8": ("24.07-0.6.1.0", "204000"),
    "2.9": ("24.10-1.1.4.0", "018000"),
    "2.10": ("25.01-0.6.0.0", "093000"),
    "3.0": ("25.04-0.6.1.0", "058000"),
    "3.1": ("25.07-0.9.7.0", "091000"),
    "3.2": ("25.10-1.7.1.0", "044000"),
}
OPENIB_CONF = "ONBOOT=yes\nALLOW_STOP=yes\nFORCE_MODE=no\nNODE_DESC=$(hostname -s)\nIPOIB_LOAD=yes\nMLX5_LOAD=yes\n"
OPENIBD_UNIT = """[Unit]
Description=openibd - configure Mellanox devices
DefaultDependencies=false
Before=network.target
After=local-fs.target systemd-udev-settle.service
[Service]
Type=oneshot
TimeoutSec=180
RemainAfterExit=yes
ExecStart=/etc/init.d/openibd start
ExecStop=/etc/init.d/openibd stop
[Install]
WantedBy=sysinit.target
"""
OPENSMD_UNIT = "[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n"
DKMS_POST = """[ -d /var/lib/dkms/{name}/{version} ] || dkms add -m {name} -v {version}
for kernel in $(uname -r) {more}; do
    [ ! -d /lib/modules/$kernel/build ] || dkms install --force -m {name} -v {version} -k $kernel || {failed}
done
"""
NEWEST = "$(ls /boot | sed -n 's/^vmlinuz-//p' | sort -V | tail -1 | grep -vxF $(uname -r) || :)"
# As weak-modules does, for the other kernels of the same ABI.
WEAK = """for kernel in $(ls /lib/modules | grep -vxF {kernel}); do
    if zcat /boot/symvers-$kernel.gz 2>/dev/null | grep -q {layout:#010x}; then
        weak=/lib/modules/$kernel/weak-updates; {action}; depmod -a $kernel
    fi
done
"""
# The RPMs of the basic set lack these, which the debs have.
BEYOND_BASIC = ("infiniband-diags", "opensm", "opensm-libs", "perftest")
ENABLE = "systemctl enable openibd.service >/dev/null 2>&1 || :"
DISABLE = 'case "$1" in 0|remove) systemctl disable openibd.service >/dev/null 2>&1 || : ;; esac'


def numbers(version):
    return tuple(map(int, re.findall(r"\d+", version)))


def service_files(version):
    return {
        "/etc/init.d/openibd": runtime.source("files/openibd").replace("@VERSION@", version),
        "/etc/infiniband/openib.conf": OPENIB_CONF,
        "/usr/lib/systemd/system/openibd.service": OPENIBD_UNIT,
    }


def ofed_info(label, number):
    return (
        f'#!/bin/bash\nif [ "X$1" == "X-s" ]; then echo {label}:; exit 0; fi\n'
        f'if [ "X$1" == "X-n" ]; then echo {number}; exit 0; fi\ncat << EOF\n{label}:\nEOF\n'
    )


def tool(name):
    return {f"/usr/sbin/{name}": f'#!/bin/sh\necho "{name} $*" >>/var/log/standin-tools.log\nexit 1\n'}


@dataclass(frozen=True)
class Release:
    system_name: str
    version: str  # of the driver: 5.8-5.1.1.2

    @property
    def system(self):
        return platform(self.system_name)

    @property
    def kind(self):
        return self.system.kind

    @property
    def short(self):
        return self.version.partition("-")[0]

    @property
    def internal(self):
        return ".".join(self.version.split(".")[:4])

    @property
    def driver(self):
        """The version of the kernel packages."""
        tag = f"OFED.{self.internal.replace('-', '.')}.1"
        return (
            f"{self.short}.{tag}-1" if self.kind == "deb" and numbers(self.short) >= (23, 10) else f"{self.short}-{tag}"
        )

    @property
    def build(self):
        return re.sub(r"\D", "", self.internal)

    @property
    def utilities(self):
        return "mlnx-ofed-kernel-utils" if self.kind == "deb" else "mlnx-ofa_kernel"

    def package(self, name, version, files=None, requires=(), **more):
        return Package(name, version, files or {}, list(requires), vendor=VENDOR, **more)

    def user_space(self):
        """The basic set, with BEYOND_BASIC."""
        core = self.short.replace(".", "") + (".0.11-1" if numbers(self.short) >= (25, 10) else f"mlnx1-1.{self.build}")
        subnet = f"5.{sum(numbers(self.short))}.0.MLNX20240101-0.1.{self.build}"
        deb = self.kind == "deb"
        names = ("libibverbs1", "libibumad3", "librdmacm1") if deb else ("libibverbs", "libibumad", "librdmacm")
        verbs, umad, cm = (f"{name} = {core}" for name in names)
        found = [self.package("rdma-core", core, {"/etc/rdma/modules/infiniband.conf": "ib_ipoib\nib_umad\n"})]
        for name, soname in zip(names, ("libibverbs.so.1", "libibumad.so.3", "librdmacm.so.1"), strict=True):
            files = {f"/usr/lib64/{soname}": f"stand-in for {soname} {core}\n"}
            needs, gives = ([], []) if deb else ([f"rdma-core = {core}"], [f"{soname}()(64bit)"])
            found.append(self.package(name, core, files, needs, provides=gives))
        scripts = {
            "/usr/bin/ofed_info": ofed_info(f"OFED-internal-{self.internal}", self.internal),
            "/usr/sbin/ofed_uninstall.sh": runtime.executable(
                "mellanox_programs", "uninstall", self.kind, self.version
            ),
        }
        opensm = {**tool("opensm"), "/usr/lib/systemd/system/opensmd.service": OPENSMD_UNIT}
        library = "libopensm" if deb else "opensm-libs"
        return [
            *found,
            *([self.package("ibverbs-providers", core, {}, [verbs])] if deb else []),
            self.package("ibverbs-utils" if deb else "libibverbs-utils", core, tool("ibv_devinfo"), [verbs]),
            self.package("rdmacm-utils" if deb else "librdmacm-utils", core, tool("rping"), [cm]),
            self.package("infiniband-diags", core, tool("ibstat"), [umad]),
            self.package(library, subnet, {}, [umad]),
            self.package("opensm", subnet, opensm, [f"{library} = {subnet}"]),
            self.package("mstflint", f"4.16.1-2.{self.build}", tool("mstflint")),
            self.package("perftest", f"{self.short}.0-0.1.{self.build}", tool("ib_write_bw"), [verbs, cm]),
            self.package("ofed-scripts", self.driver, scripts),
            self.package(
                self.utilities,
                self.driver,
                {**service_files(self.version), "/etc/modprobe.d/mlnx.conf": f"# Options of {self.version}\n"},
                ["pciutils", "lsof"],
                post=ENABLE,
                preun=DISABLE,
            ),
        ]

    def hpc(self):
        needs = ["libibverbs1" if self.kind == "deb" else "libibverbs"]
        return [
            self.package("ucx", f"1.14.0-1.{self.build}", tool("ucx_info"), needs),
            self.package("openmpi", f"4.1.7a1-1.{self.build}", {"/usr/mpi/gcc/openmpi/README": "stand-in\n"}, ["ucx"]),
        ]

    def firmware(self):
        """As the real one, it flashes as it is installed unless the installer forbids that."""
        post = f'[ "$RUN_FW_UPDATER" = no ] || echo "mlnx_fw_updater.pl flash" >>{runtime.CALLS}'
        return self.package("mlnx-fw-updater", self.version, post=post)

    def dkms(self):
        """{"core", "source" or a key of STORAGE: package}"""
        version = self.driver.partition("-")[0]
        core = "mlnx-ofed-kernel" if self.kind == "deb" else "mlnx-ofa_kernel"
        found = {}
        for key, name, only in [("core", core, None), *((name, name, module) for name, module in STORAGE.items())]:
            # Each builds for the running kernel, and the core's deb for the newest too. An RPM ignores a failure.
            more, failed = ("" if only else NEWEST, "exit") if self.kind == "deb" else ("", ":")
            post = DKMS_POST.format(name=name, version=version, more=more, failed=failed)
            post += "" if only else runtime.hook_line("post-install", self.version)
            preun = f"dkms remove -m {name} -v {version} --all || :"
            needs = ["dkms", "make", f"{core}-dkms" if only else self.utilities]
            files = kbuild.dkms_source(name, version, self.version, only)
            if self.kind == "rpm" and not only:
                source = kbuild.dkms_source(name, version, self.version, None, f"/usr/src/ofa_kernel-{version}/source")
                files = {path: source.pop(path) for path in list(source) if path.endswith(".force")}
                source[f"/usr/src/{name}-{version}"] = Link(f"ofa_kernel-{version}/source")
                found["source"] = self.package(f"{name}-source", self.driver, source)
                needs.append(f"{name}-source")
            found[key] = self.package(f"{name}-dkms", self.driver, files, needs, post=post, preun=preun, arch="noarch")
        return found

    def modules(self, kernel, sources=None, kmp=False, root="/"):
        """The same keys and "devel", for one kernel. With `sources` they are built on this host."""
        suse, deb = self.system.family == "suse", self.kind == "deb"
        directory = f"/lib/modules/{kernel}/{'updates' if suse or deb else 'extra'}"
        tag = kernel.replace("_", "-") if deb else kernel.replace("-", "_")
        version = f"{self.driver}.{self.system.label.replace('.', 'u')}" if kmp else f"{self.driver}.kver.{tag}"
        depmod = f"depmod -a {kernel} 2>/dev/null || :"

        def package(name, files, needs, after=""):
            if kmp:
                title = f"{name}-kmp-default" if suse else f"kmod-{name}"
            else:
                title = f"{name}-modules" if deb or "kernel" in name else name
            # depmod prefers the kernel's own modules to those in weak-updates, unless it is told otherwise.
            overrides = "".join(f"override {p.stem} * weak-updates/{name / p.parent}\n" for p in map(Path, files))
            files = {f"{directory}/{name}/{path}": data for path, data in files.items()}
            post, postun = f"{depmod}\n", f"{depmod}\n"
            if kmp:
                files[f"/etc/depmod.d/zz01-{name}.conf"] = overrides
                needs = [*needs, drivers.kernel_symbol(self.system.family, kernel)]
                weak = partial(WEAK.format, kernel=kernel, layout=drivers.layout(kernel))
                post += weak(action=f"mkdir -p $weak; cp -rsf {directory}/{name} $weak")
                postun += weak(action=f"rm -rf $weak/{name}")
            return self.package(title, version, files, needs, post=post + after, postun=postun)

        built = (
            kbuild.modules(kernel, sources, self.version, root) if sources else kbuild.codeless(kernel, self.version)
        )
        name = "mlnx-ofed-kernel" if deb else "mlnx-ofa_kernel"
        found = {"core": package(name, built, [self.utilities], runtime.hook_line("post-install", self.version))}
        abi = f"mellanox-{self.version}"
        for name, module in STORAGE.items():
            data = drivers.consumer(module, kernel, abi, ["mlx_compat"])
            found[name] = package(name, {f"{module}.ko": data}, [found["core"].name])
        headers = {f"/usr/src/ofa_kernel/x86_64/{kernel}/Module.symvers": drivers.symvers(abi)}
        headers["/usr/src/ofa_kernel/default"] = Link(f"x86_64/{kernel}")
        if deb:
            found["core"].files.update(headers)
        else:
            found["devel"] = self.package("mlnx-ofa_kernel-devel", version, headers, [self.utilities])
        return found

    def meta(self, name, version, members):
        needs = [f"{member.name} >= {member.version}" for member in members]
        return self.package(name, version, {}, needs, arch="noarch")

    def _kernel_half(self, use_dkms):
        found = self.dkms() if use_dkms else self.modules(self.system.kernel, kmp=True)
        return list(found.values()), [found[key] for key in ("core", "devel", *DEFAULT_STORAGE) if key in found]

    def mlnx_ofed(self):
        every, usual = self._kernel_half(self.kind == "deb")
        basic, hpc = self.user_space(), self.hpc()
        version = self.version if self.kind == "deb" else f"{self.version}.{self.system.label}"
        utilities = [package for package in basic if package.name in (self.utilities, "ofed-scripts")]
        metas = [self.meta("mlnx-ofed-kernel-only", version, usual + utilities)]
        least = [package for package in basic if self.kind == "deb" or package.name not in BEYOND_BASIC]
        for name, members in {"basic": least, "hpc": basic + hpc, "all": basic + hpc}.items():
            metas.append(self.meta(f"mlnx-ofed-{name}", version, members + usual))
            metas.append(self.meta(f"mlnx-ofed-{name}-user-only", version, members))
        return [*basic, *hpc, *every, self.firmware(), *metas]

    def doca(self, doca_version):
        version = f"{doca_version}-{DOCA[doca_version.rpartition('.')[0]][1]}"
        every, usual = self._kernel_half(self.kind == "deb" or numbers(doca_version) >= (3, 2))
        members = self.user_space() + self.hpc()
        metas = [self.meta("doca-ofed-userspace", version, members), self.meta("doca-kernel", version, usual)]
        sos = self.package("doca-sosreport", "4.8.0-1", obsoletes=["sosreport" if self.kind == "deb" else "sos"])
        profiles = [self.meta(f"doca-{name}", version, members + usual) for name in ("ofed", "roce", "networking")]
        profiles.append(self.meta("doca-all", version, [*members, *usual, sos]))
        for_ufm = [package for package in members if package.name in ("infiniband-diags", "ofed-scripts")]
        profiles.append(self.meta("doca-ufm", version, for_ufm))
        support = runtime.executable(
            "mellanox_programs", "doca_kernel_support", self.system_name, self.version, doca_version
        )
        extra = self.package(
            "doca-extra", "0.1.7-1", {"/opt/mellanox/doca/tools/doca-kernel-support": support}, arch="noarch"
        )
        return [*members, *every, self.firmware(), *metas, *profiles, sos, extra]
