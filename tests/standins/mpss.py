# SPDX-License-Identifier: GPL-3.0-or-later
"""The tarball of Intel MPSS 3: RPMs for one kernel, and source RPMs that rpmbuild really rebuilds for another."""

import shutil
import tempfile
from pathlib import Path

from . import drivers, packages, runtime
from .distribution import unit
from .mellanox import service_files
from .packages import Package

MICCTRL = """#!/bin/sh
echo "micctrl $*" >>/var/log/standin-calls.log
[ ! -e /etc/standin/micctrl.start ] || sh /etc/standin/micctrl.start "$@" || exit
case $1 in
    --initdefaults | --resetdefaults | --resetconfig | --cleanconfig | --network=* | --addbridge=*)
        [ ! -e /run/standin-mpss ] || { echo "not available when mpssd daemon is running" >&2; exit 1; } ;;
esac
case $1 in
    --initdefaults | --resetdefaults)
        mkdir -p /etc/mpss
        [ -e /etc/mpss/default.conf ] || echo "Version 1 1" >/etc/mpss/default.conf
        [ -e /etc/mpss/mic0.conf ] || echo "Include default.conf" >/etc/mpss/mic0.conf ;;
    -s | --status) echo "mic0: online (mode: linux image: /usr/share/mpss/boot/bzImage-knightscorner)" ;;
    --resetconfig | --cleanconfig | -b | --boot | -r | --reset | -R | --reboot | -S | --shutdown | -w | --wait) ;;
    --addbridge=*)
        ! grep -q "^Bridge ${1#*=} " /etc/mpss/default.conf || { echo "Bridge ${1#*=} already exists" >&2; exit 1; }
        echo "Bridge ${1#*=} Internal 172.31.1.254 24 64512" >>/etc/mpss/default.conf ;;
    --sshkeys=* | --network=*) ;;
    *) echo "micctrl: unknown option $1" >&2; exit 1 ;;
esac
"""
# KERNEL_VER and KVERSION are the macros of a community spec and of OFED's. Intel's own specs were not at hand.
SOURCE_SPEC = """%{{!?KERNEL_VER: %global KERNEL_VER %{{?KVERSION}}%{{!?KVERSION:%(uname -r)}}}}
%global debug_package %{{nil}}
%global __os_install_post %{{nil}}
Name: {name}
Version: {version}
Release: 1
Summary: Stand-in
License: GPL-3.0-or-later
Source0: build
BuildRequires: gcc, make
%description
Stand-in
%package %{{KERNEL_VER}}
Summary: Stand-in
AutoReqProv: no
Provides: {name}
%description %{{KERNEL_VER}}
Stand-in
%package {devel}-%{{KERNEL_VER}}
Summary: Stand-in
AutoReqProv: no
%description {devel}-%{{KERNEL_VER}}
Stand-in
%install
/usr/bin/python3 %{{SOURCE0}} %{{KERNEL_VER}} %{{buildroot}} %{{_builddir}}
%post %{{KERNEL_VER}}
depmod -a %{{KERNEL_VER}} || :
%postun %{{KERNEL_VER}}
depmod -a %{{KERNEL_VER}} || :
%files %{{KERNEL_VER}} -f %{{_builddir}}/0.list
%files {devel}-%{{KERNEL_VER}} -f %{{_builddir}}/1.list
"""
DEVEL = {"mpss-modules": "dev", "ofed-driver": "devel"}


def service(name, needs=None):
    """An init script and its unit. It logs its calls, and does not start before the service that it needs."""
    guard = f'[ -e /run/standin-{needs} ] || {{ echo "{needs} is not running"; exit 1; }}; ' if needs else ""
    header = (
        f"### BEGIN INIT INFO\n# Provides: {name}\n# Default-Start: 2 3 5\n# Default-Stop: 0 1 6\n### END INIT INFO"
    )
    script = (
        f'#!/bin/sh\n{header}\necho "{name} $*" >>{runtime.CALLS}\ncase $1 in\n'
        f"start | restart) {guard}touch /run/standin-{name} ;;\nstop | unload) rm -f /run/standin-{name} ;;\n"
        f"status) [ -e /run/standin-{name} ] || exit 3 ;;\n*) exit 2 ;;\nesac\n"
    )
    commands = (
        f"Type=oneshot\nRemainAfterExit=yes\nExecStart=/etc/init.d/{name} start\nExecStop=/etc/init.d/{name} stop"
    )
    return {f"/etc/init.d/{name}": script, f"/usr/lib/systemd/system/{name}.service": unit(name, commands)}


def kernel_packages(name, version, kernel):
    """The modules of mpss-modules or ofed-driver, and their headers."""
    depmod = f"depmod -a {kernel} 2>/dev/null || :"
    if name == "mpss-modules":
        files = {f"/lib/modules/{kernel}/extra/mic.ko": drivers.consumer("mic", kernel, "", [], version=version)}
        headers = {f"/lib/modules/{kernel}/scif.symvers": ""}
    else:
        abi = f"mpss-{version}"
        built = drivers.stack(kernel, abi, "compat")
        for module in ("ibscif", "ibp_server", "ibp_cm_server", "ibp_sa_server"):
            built[f"drivers/infiniband/ibp/{module}.ko"] = drivers.consumer(module, kernel, abi, ["ib_core"])
        files = {f"/lib/modules/{kernel}/updates/{path}": data for path, data in built.items()}
        files.update(service("ofed-mic", "mpss"))
        # It takes the place of the base stack's kernel package, openibd included.
        files.update(service_files(version))
        files["/etc/mpss/ipoib.conf"] = "ipoib_enabled=no\n"
        headers = {f"/usr/src/ofed-driver-{kernel}/Module.symvers": drivers.symvers(abi)}
    return [
        Package(f"{name}-{kernel}", f"{version}-1", files, provides=[name], post=depmod, postun=depmod),
        Package(f"{name}-{DEVEL[name]}-{kernel}", f"{version}-1", headers),
    ]


def rebuild(name, version, argv):
    kernel, root, lists = argv
    runtime.begin("rpmbuild", version, [name, kernel])
    runtime.kernel_and_sources({"--kernel": kernel})
    for number, package in enumerate(kernel_packages(name, version, kernel)):
        packages.write_tree(root, package.files)
        Path(lists, f"{number}.list").write_text("\n".join(package.files) + "\n")


def source_rpm(name, version, directory):
    with tempfile.TemporaryDirectory() as scratch:
        spec = SOURCE_SPEC.format(name=name, version=version, devel=DEVEL[name])
        builder = runtime.executable("mpss", "rebuild", name, version)
        packages.write_tree(scratch, {f"{name}.spec": spec, "SOURCES/build": builder})
        defines = [f"--define=_topdir {scratch}", f"--define=_dbpath {scratch}/db"]
        packages.call("rpmbuild", "-bs", "--nodeps", *defines, f"{scratch}/{name}.spec")
        shutil.copytree(f"{scratch}/SRPMS", directory, dirs_exist_ok=True)


def layout(version, kernel):
    """{directory of the tarball: packages}"""
    own = f"{version}-1.glibc2.12"
    dapl = "2.1.9-1"
    verbs = "libibverbs.so.1()(64bit)"
    proxy = {**service("mpxyd", "ofed-mic"), "/etc/mpxyd.conf": "log_level 1\n"}
    return {
        ".": [
            Package("mpss-daemon", own, {**service("mpss"), "/usr/sbin/micctrl": MICCTRL}, ["libscif0"]),
            Package("libscif0", own, {"/usr/lib64/libscif.so.0": "stand-in\n"}),
            Package("mpss-boot-files", own, {"/usr/share/mpss/boot/bzImage-knightscorner": "stand-in\n"}),
            Package("mpss-miccheck", own, {"/usr/bin/miccheck": "#!/bin/sh\nexit 1\n"}, ["mpss-daemon"]),
            Package("mpss-license", own),
        ],
        "modules": kernel_packages("mpss-modules", version, kernel),
        "ofed": [
            Package("dapl", dapl, proxy, [verbs, "libscif0"]),
            *(Package(f"dapl-{part}", dapl, {}, [f"dapl = {dapl}"]) for part in ("utils", "devel")),
            Package("dapl-devel-static", dapl, {}, [f"dapl-devel = {dapl}"]),
            Package("libibscif", "1.0.0-1", {"/usr/lib64/libibscif-rdmav2.so": "stand-in\n"}, [verbs]),
            Package("libibscif-devel", "1.0.0-1", {}, ["libibscif = 1.0.0-1"]),
            Package("ofed-ibpd", f"{version}-r0.glibc2.12", {"/usr/sbin/ibpd": "#!/bin/sh\n"}),
        ],
        "ofed/modules": kernel_packages("ofed-driver", version, kernel),
        "dbg": [Package("mpss-daemon-dbg", own, {}, ["mpss-daemon"])],
        "ganglia": [Package("mpss-ganglia-web", own, {}, ["ganglia-web"])],
    }
