# SPDX-License-Identifier: GPL-3.0-or-later
"""mlnxofedinstall and its companions. Flags, exit codes and the order of checks follow MLNX_OFED 5.0."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from . import drivers, packages, runtime
from .mellanox import BEYOND_BASIC, DEFAULT_STORAGE, STORAGE, Release, ofed_info
from .runtime import stop

PRODUCT = "MLNX_OFED_LINUX"
OWN = (
    r"(kmod-)?(mlnx-.*|srp|iser|isert)(-dkms|-modules|-kmp-default)?|ofed-scripts|rdma-core(-devel)?|ibverbs-.*|"
    r"lib(ibverbs|ibumad|ibmad|ibnetdisc|rdmacm|opensm|osmcomp|osmvendor|mlx[45]-).*|rdmacm-utils|infiniband-diags|"
    r"opensm(-libs)?|mstflint|perftest|ucx|ibacm|srptools|srp_daemon|rdma-ndd|qperf|openmpi"
)
OLD = OWN + r"|(lib)?dapl.*|compat-rdma.*|kernel-ib.*"
# The installer for debs takes a package for part of an old stack if its name holds one of these.
REMOVAL_WORDS = "fca ibsim mxm openmpi opensm"
SWITCHES = (
    "--all --hpc --basic --vma --vma-eth --vma-vpi --dpdk --guest --hypervisor --bluefield --msm --kernel-only "
    "--user-space-only --eth-only --upstream-libs --mlnx-libs --umad-dev-rw --umad-dev-na --force-fw-update "
    "--fw-update-only -q -v -vv -vvv --force --check-deps-only --add-kernel-support --add-kernel-support-build-only "
    "--auto-add-kernel-support --skip-repo --skip-distro-check -p|--print-available -h|--help"
)
VALUES = (
    "-k|--kernel -s|--kernel-sources -c|--config -n|--net --tmpdir --distro --fw-image-dir --post-start-delay "
    "--package-install-options"
)


def _file(media, package):
    """A package's newest file on the media."""
    pattern = re.compile(re.escape(package.name) + r"[-_]\d")
    found = [path for path in media.glob("[DR]*S/**/*") if pattern.match(path.name)]
    return (
        max(found, key=lambda path: path.stat().st_mtime) if found else stop(1, f"{package.name} is not on the media")
    )


def _supports(media, kernel):
    listed = media / ".supported_kernels"
    return listed.exists() and kernel in listed.read_text().split()


def _kmods_fit(release, media, kernel):
    return drivers.layout(kernel) == drivers.layout(release.system.kernel) and any(media.glob("RPMS/**/*km[op]*.rpm"))


def _refuse_lookalikes():
    alike = [name for name in runtime.installed("deb") if any(word in name for word in REMOVAL_WORDS.split())]
    if foreign := sorted(name for name in alike if not re.fullmatch(OLD + "|opensmtpd.*", name)):
        stop(174, f"Error: remove these first, or use --force: {' '.join(foreign)}")


def _check_modules(kernel):
    """DKMS has built for the kernels that the packages chose, which need not be the one that was named."""
    for module in ("ib_core", "ib_iser"):
        path = runtime.output("modinfo", "-k", kernel, "-n", module)
        package = "iser-dkms" if module == "ib_iser" else "mlnx-ofed-kernel-dkms"
        if package in runtime.installed("deb") and "/updates/" not in path:
            runtime.remove("deb", OWN, True, PRODUCT)
            stop(1, f"Error: {package} left no {module} for kernel {kernel}")


def _check_system(media, flags):
    wanted, arch = ((media / name).read_text().strip() for name in ("distro", ".arch"))
    if arch != os.uname().machine:
        stop(172, f"Error: The current {PRODUCT} is intended for a {arch} architecture")
    label = flags.get("--distro") or runtime.host_label()
    if wanted != label and "--skip-distro-check" not in flags and wanted != "skip-distro-check":
        stop(172, f"Error: The current {PRODUCT} is intended for {wanted}")


def _dependencies(release, flags, use_dkms):
    needed = {"pciutils", "lsof"} | ({"dkms", "make"} if use_dkms else set())
    if release.kind == "rpm" and "--basic" not in flags:
        needed |= {"tcl", "tk", "gcc-gfortran"}
    missing = sorted(needed - runtime.installed(release.kind))
    if not missing or "--without-depcheck" in flags:
        return
    # Only the installer for debs fetches what it lacks.
    if release.kind == "rpm" or "--check-deps-only" in flags:
        tool = {"debian": "apt-get", "redhat": "yum", "suse": "zypper"}[release.system.family]
        stop(
            172,
            f"Error: Required packages are missing.\nRun:\n{tool} install {' '.join(missing)}",
        )
    if subprocess.call(["apt-get", "install", "-y", "-qq", "--no-install-recommends", *missing]):
        stop(1, f"Failed command: apt-get install -y {' '.join(missing)}")


def _rebuild_and_install(release, media, flags, argv):
    kernel, sources = runtime.kernel_and_sources(flags)
    directory = Path(flags.get("--tmpdir", "/tmp"), f"{PRODUCT}-{release.version}-{kernel}")
    name = f"{PRODUCT}-{release.version}-{runtime.host_label()}-ext"
    command = [media / "mlnx_add_kernel_support.sh", "-m", media, "-k", kernel, "-s", sources, "-t", directory]
    code = subprocess.call([*command, "--name", name, "--yes", *["--skip-repo"] * ("--skip-repo" in flags)])
    if code not in (0, 30):
        stop(1, f"Failed to build {PRODUCT} for {kernel}")
    if "--add-kernel-support-build-only" in flags:
        stop(
            0, f"New image ready at: {directory}/{name}.tgz" if code == 0 else f"Kernel {kernel} is already supported."
        )
    if code == 0:
        runtime.remove(release.kind, OLD, "--force" in flags, PRODUCT)
        packages.call("tar", "xzf", f"{name}.tgz", cwd=directory)
        rest = [word for word in argv if "add-kernel-support" not in word]
        if subprocess.call([directory / name / "mlnxofedinstall", "--force", "--without-dkms", *rest]):
            stop(1, f"Failed to install {name} for {kernel}")
        sys.exit(0)


def _selection(release, media, flags, kernel, use_dkms):
    chosen = release.user_space() + ([] if "--basic" in flags else release.hpc())
    if release.kind == "rpm" and "--all" not in flags:
        asked = {flag.removeprefix("--with-") for flag in flags}
        asked |= {"infiniband-diags", "perftest"} if "--hpc" in flags else set()
        asked |= {"opensm-libs"} if "opensm" in asked else set()
        chosen = [package for package in chosen if package.name not in set(BEYOND_BASIC) - asked]
    if "--kernel-only" in flags:
        chosen = [package for package in chosen if package.name in (release.utilities, "ofed-scripts")]
    if "--user-space-only" not in flags:
        kmp = _kmods_fit(release, media, kernel)
        halves = release.dkms() if use_dkms else release.modules(release.system.kernel if kmp else kernel, kmp=kmp)
        asked = {"mlnx-nfsrdma": "--with-nfsrdma", "mlnx-nvme": "--with-nvmf"}
        for key, package in halves.items():
            usual = key in DEFAULT_STORAGE or key not in STORAGE
            if (usual or asked[key] in flags) and f"--without-{key}" not in flags:
                chosen.append(package)
    return [package for package in chosen if f"--without-{package.name}" not in flags]


def mlnxofedinstall(system, version, argv):
    release, media = Release(system, version), runtime.here()
    runtime.begin("mlnxofedinstall", version, argv)
    flags = runtime.options(
        argv,
        SWITCHES + " --dkms --force-dkms" * (release.kind == "deb"),
        VALUES,
        lambda word: stop(22, f"Unsupported installation option: '{word}'"),
        ("--with-", "--without", "--enable-", "--disable"),
    )
    if "--help" in flags:
        stop(0, f"Usage: mlnxofedinstall [OPTIONS]\n{SWITCHES}\n{VALUES}")
    logs = Path(flags.get("--tmpdir", "/tmp"), f"{PRODUCT}.{os.getpid()}.logs")
    packages.write_tree(logs, {"general.log": f"Install command: {' '.join(sys.argv)}\n"})
    print(f"Logs dir: {logs}\nGeneral log file: {logs}/general.log")
    _check_system(media, flags)
    kernel = flags.get("--kernel", os.uname().release)
    if "--kernel" in flags and "--kernel-sources" not in flags:
        runtime.kernel_and_sources(flags)
    rebuild = any(flag.startswith("--add-kernel-support") for flag in flags)
    use_dkms = release.kind == "deb" and "--without-dkms" not in flags and not rebuild
    use_dkms = use_dkms and ("--force-dkms" in flags or f"linux-image-{os.uname().release}" in runtime.installed("deb"))
    supported = _supports(media, kernel) or _kmods_fit(release, media, kernel)
    lacking = not (use_dkms or "--user-space-only" in flags or supported)
    if rebuild or (lacking and "--auto-add-kernel-support" in flags):
        _rebuild_and_install(release, media, flags, argv)
    elif lacking:
        stop(1, f"The {kernel} kernel is installed, {PRODUCT} does not have drivers available for this kernel.")
    if not {"-q", "--force", "--check-deps-only"} & set(flags):
        print("Do you want to continue?[y/N]:", end="")
        if sys.stdin.read(1).lower() != "y":
            return 1
    _dependencies(release, flags, use_dkms)
    if "--check-deps-only" in flags:
        return 0

    files = [_file(media, package) for package in _selection(release, media, flags, kernel, use_dkms)]
    if release.kind == "deb" and "--force" not in flags:
        _refuse_lookalikes()
    runtime.remove(release.kind, OLD, "--force" in flags, PRODUCT)
    runtime.hook("mlnxofedinstall.removed", version)
    runtime.install(release.kind, files, logs / "packages")
    if use_dkms:
        _check_modules(kernel)
    if "--without-mlnx-fw-updater" not in flags:
        os.environ["RUN_FW_UPDATER"] = "no" if "--without-fw-update" in flags else "yes"
        runtime.install(release.kind, [_file(media, release.firmware())])
    Path("/usr/bin/ofed_info").write_text(ofed_info(f"{PRODUCT}-{version}", version))
    limits = Path("/etc/security/limits.conf")
    if "memlock unlimited" not in limits.read_text():
        limits.write_text(limits.read_text() + "* soft memlock unlimited\n* hard memlock unlimited\n")
    runtime.hook("mlnxofedinstall.end", version)
    print(f"Installation {'passed' if release.kind == 'deb' else 'finished'} successfully")
    return 0


def add_kernel_support(system, version, argv):
    release = Release(system, version)
    runtime.begin("mlnx_add_kernel_support.sh", version, argv)
    usage = "Usage: mlnx_add_kernel_support.sh -m|--mlnx_ofed <path to MLNX_OFED directory> [--make-iso|--make-tgz]"
    flags = runtime.options(
        argv,
        "--make-tgz --kmp -v|--verbose -y|--yes --force --skip-repo",
        "-m|--mlnx_ofed -k|--kernel -s|--kernel-sources -t|--tmpdir -n|--name --distro --ofed-sources",
        lambda word: stop(1, usage),
        ("--without-",),
    )
    media = Path(flags.get("--mlnx_ofed") or stop(1, usage))
    if "--yes" not in flags and sys.stdin.read(1).lower() != "y":
        return 0
    if not (media / ".mlnx").exists():
        stop(1, f"ERROR: {media} is not a supported {PRODUCT} directory")
    kernel, sources = runtime.kernel_and_sources(flags)
    if _supports(media, kernel) and not any(media.glob("RPMS/**/*km[op]*.rpm")):
        stop(30, f"Required kernel ({kernel}) is already supported by {PRODUCT}")
    if not any(media.glob("src/*_SRC*tgz")) and "--ofed-sources" not in flags:
        stop(1, "ERROR: OFED tgz package not found under src directory")
    _check_build_tools(release)
    directory = Path(flags.get("--tmpdir", os.environ.get("TMP", "/tmp")))
    name = flags.get("--name") or f"{PRODUCT}-{version}-{runtime.host_label()}-x86_64-ext"
    directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=directory) as scratch:
        copy = Path(shutil.copytree(media, Path(scratch, name), symlinks=True))
        for replaced in [*copy.glob("RPMS/**/*km[op]*.rpm"), *copy.glob("RPMS/**/mlnx-ofa_kernel-devel*.rpm")]:
            replaced.unlink()
        pool = copy / f"{release.kind.upper()}S"
        pool = pool / "COMMON" if (pool / "COMMON").is_dir() else pool
        packages.build(release.kind, release.modules(kernel, sources).values(), pool)
        (copy / ".supported_kernels").write_text(f"{kernel}\n")
        if "--distro" in flags:
            (copy / "distro").write_text("skip-distro-check\n")
        if "--skip-repo" not in flags:
            packages.index(release.kind, pool)
        with tarfile.open(directory / f"{name}.tgz", "w:gz") as archive:
            archive.add(copy, name)
    runtime.hook("mlnx_add_kernel_support.sh.end", version)
    print(f"Created {directory}/{name}.tgz")
    return 0


def _check_build_tools(release):
    needed = {"gcc", "make", "rpm-build"} if release.kind == "rpm" else {"make"}
    if missing := sorted(needed - runtime.installed(release.kind)):
        stop(1, f"Error: One or more required packages for building are missing: {' '.join(missing)}")


def uninstall(kind, version, argv):
    runtime.begin("ofed_uninstall.sh", version, argv)
    switches = "--force --unload-modules --keep-mft --dry-run -q|--quiet -v|--verbose"
    # The real one, too, does nothing and exits 0 on a flag that it does not know.
    flags = runtime.options(argv, switches, "", lambda word: stop(0, f"Usage: ofed_uninstall.sh {switches}"))
    if "--force" not in flags and "--quiet" not in flags and sys.stdin.read(1).lower() != "y":
        return 1
    if "--dry-run" in flags:
        return 0
    if "--unload-modules" in flags and subprocess.call(["/etc/init.d/openibd", "stop"]):
        return 1
    runtime.remove(kind, OWN, "--force" in flags, "MLNX_OFED")
    runtime.hook("ofed_uninstall.sh.end", version)
    print("Uninstall finished successfully")
    return 0


def doca_kernel_support(system, version, doca_version, argv):
    release = Release(system, version)
    runtime.begin("doca-kernel-support", version, argv)
    flags = runtime.options(
        argv, "-v|--verbose", "-k|--kernel -s|--kernel-sources", lambda word: stop(1, f"unrecognized option '{word}'")
    )
    kernel, sources = runtime.kernel_and_sources(flags)
    _check_build_tools(release)
    scratch = Path(tempfile.mkdtemp(prefix="DOCA."))
    dotted = re.sub(r"[-_+]", ".", kernel)
    built = release.modules(kernel, sources)
    usual = [package for key, package in built.items() if key in ("core", "devel", *DEFAULT_STORAGE)]
    meta = release.meta(f"doca-kernel-{dotted}", f"{doca_version}-1", usual)
    packages.build(release.kind, [*built.values(), meta], scratch / "repo")
    packages.index(release.kind, scratch / "repo")
    home = f"/usr/share/doca-host-{doca_version}/Modules/{kernel}"
    files = packages.read_tree(scratch / "repo", home)
    if release.kind == "rpm":
        text = f"[doca-kernel-{dotted}]\nname=DOCA kernel\nbaseurl=file://{home}\nenabled=1\ngpgcheck=0\n"
        files[f"/etc/yum.repos.d/doca-kernel-{dotted}.repo"] = text
    else:
        files[f"/etc/apt/sources.list.d/doca-kernel-{dotted}.list"] = f"deb [trusted=yes] file:{home} ./\n"
    single = release.package("doca-kernel-repo", f"{doca_version}-1.kver.{dotted}", files)
    (path,) = packages.build(release.kind, [single], scratch)
    shutil.rmtree(scratch / "repo")
    runtime.hook("doca-kernel-support.end", version)
    print(f"doca-kernel-support: Built single package: {path}\ndoca-kernel-support: Done")
    return 0
