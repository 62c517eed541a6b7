# SPDX-License-Identifier: GPL-3.0-or-later
"""Stand-ins for the vendors' media, built on first use and cached. They hold none of the vendors' code.

From a shell: python -m tests.standins.media mlnx_ofed el9 5.8-5.1.1.2

The packages are real RPMs and debs with the vendors' names, forms of version and main dependencies: about 20 where a
real stack has over 100. Their tools, such as ibstat, do nothing. They follow:

    mlnx_ofed  the flags, exit codes and layout of the 5.0 media for Ubuntu, and the sets and kernel test of 5.9's RPMs
    doca       NVIDIA's manual and public install logs
    ofed       OFED's release notes, and the prerequisites and sets of 4.8's install.pl
    mpss       Intel's readme and public file lists

In containers a kernel module is an ELF file with vermagic and symbol versions but no code. For the VM lab mlx_compat is
compiled, and the kernel's RDMA modules are relinked to depend on it. Neither says anything of NVIDIA's drivers.

The events of `hook`:

    <program>.start, <program>.end               around each installer, builder and uninstaller
    mlnxofedinstall.removed, install.pl.removed  the old stack is gone, and the new one is not yet there
    post-install                                 in the script of the package with the kernel modules
    dkms-build                                   in DKMS's make
    openibd.start, openibd.stop                  after the modules load; before they unload
"""

import hashlib
import json
import shlex
import shutil
import sys
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import quote

from tests.support import cache

from . import mellanox, mellanox_programs, openfabrics, packages, runtime, signing
from . import mpss as intel
from .packages import call, write_tree
from .platforms import platform

HERE = Path(__file__).parent
KEY = "RPM-GPG-KEY-Mellanox"
# For a hook: the installer says that all went well, and the modules are gone.
DROP_MODULES = (
    "for tree in /lib/modules/*; do find $tree/updates $tree/extra -name '*.ko*' -delete; depmod ${tree##*/}; done; :"
)


def _cached(name, build, *more):
    inputs = [*more, *sorted(HERE.glob("*.py")), *sorted(HERE.glob("files/*")), signing.key() / "public.asc"]
    return cache.directory(name, inputs, build)


def _repository(kind, contents, directory, pool="."):
    paths = [shutil.copy(path, _made(directory / pool)) for path in map(partial(cached_package, kind), contents)]
    with signing.signer() as signer:
        if kind == "rpm":
            signer.rpms(paths)
        packages.index(kind, directory)
        signer.repository(kind, directory)


def _made(directory):
    directory.mkdir(parents=True, exist_ok=True)
    return directory


def cached_package(kind, package):
    """Platforms and releases share most packages, and each takes an rpmbuild."""
    directory = cache.directory(f"{kind}-{package.name}", [package], partial(packages.build, kind, [package]))
    return next(directory.iterdir())


def _split(kind, pool):
    """Up to 5.0 the repositories sit one level down, and link to the packages that they share."""
    upstream = pool.rename(pool.with_name("UPSTREAM_LIBS"))
    upstream = upstream.rename(_made(pool) / upstream.name)
    for path in sorted(upstream.glob(f"*.{kind}")):
        if any(word in path.name for word in ("kernel", "dkms", "kmod", "kmp", "fw-updater")):
            path.rename(_made(pool / "COMMON") / path.name)
            path.symlink_to(f"../COMMON/{path.name}")
    shutil.copytree(upstream, pool / "MLNX_LIBS", symlinks=True)


def mlnx_ofed(system, version="5.8-5.1.1.2", real_kernel=None):
    """`real_kernel` is (release, headers, root of its package): the media then have modules that it loads."""
    release = mellanox.Release(platform(system).name, version)
    name = f"MLNX_OFED_LINUX-{version}-{release.system.label}-x86_64"
    pool, split = f"{release.kind.upper()}S", mellanox.numbers(version) < (5, 1)

    def build(into):
        top = into / name
        contents = release.mlnx_ofed()
        if real_kernel:
            kernel, headers, root = real_kernel
            contents += release.modules(kernel, headers, root=root).values()
            write_tree(top, {".supported_kernels": f"{kernel}\n"})
        _repository(release.kind, contents, top / pool)
        if split:
            _split(release.kind, top / pool)
        program = partial(runtime.executable, "mellanox_programs")
        listed = f"my @remove_debs = qw({mellanox_programs.REMOVAL_WORDS});\n" * (release.kind == "deb")
        files = {
            ".mlnx": f"{version}\n",
            ".arch": "x86_64\n",
            "distro": f"{release.system.label}\n",
            KEY: (signing.key() / "public.asc").read_text(),
            "mlnxofedinstall": program("mlnxofedinstall", release.system_name, version, preamble=listed),
            "mlnx_add_kernel_support.sh": program("add_kernel_support", release.system_name, version),
            "uninstall.sh": program("uninstall", release.kind, version),
            f"src/MLNX_OFED_SRC-{version}.tgz": "stand-in\n",
        }
        if release.kind == "rpm":
            files[".supported_kernels"] = f"{release.system.kernel}\n"
        write_tree(top, files)
        call("tar", "czf", f"{name}.tgz", f"./{name}", cwd=into)
        call("xorriso", "-as", "mkisofs", "-quiet", "-R", "-J", "-o", into / f"{name}.iso", top)

    home = _cached(name, build, *map(str, real_kernel or ()))
    repository = home / name / pool / ("UPSTREAM_LIBS" if split else "")
    tgz, iso = home / f"{name}.tgz", home / f"{name}.iso"
    return SimpleNamespace(
        version=version, directory=home / name, tgz=tgz, iso=iso, repository=repository, key=home / name / KEY
    )


def doca(system, version="2.9.1"):
    driver, number = mellanox.DOCA[version.rpartition(".")[0]]
    release = mellanox.Release(platform(system).name, driver)
    kind, label = release.kind, release.system.label.replace(".", "")
    # Where an offline deb has its index.
    suite = "main/" if kind == "deb" and mellanox.numbers(version) < (3,) else ""

    def build(into):
        _repository(kind, release.doca(version), into / "repository", "Packages" if kind == "rpm" else "pool")
        shutil.copy(signing.key() / "public.asc", into / "GPG-KEY-Mellanox.pub")
        if kind == "rpm":
            full, home = f"{version}-{number}_{release.short}_{label}", f"/usr/share/doca-host-{version}/repo"
            definition = (
                f"[doca]\nname=DOCA\nbaseurl=file://{home}\nenabled=1\ngpgcheck=1\ngpgkey=file://{home}/{KEY}\n"
            )
            files = {
                "/etc/yum.repos.d/doca.repo": definition,
                f"{home}/{KEY}": (signing.key() / "public.asc").read_text(),
            }
        else:
            full = f"{version}-{number}-{release.short}-{label}"
            home = f"/usr/share/doca-host-{full}/repo"
            line = f"deb [signed-by={home}/doca_keyring.gpg] file:{home} {suite or './'}\n"
            files = {"/etc/apt/sources.list.d/doca.list": line}
            files[f"{home}/doca_keyring.gpg"] = (signing.key() / "public.gpg").read_bytes()
        for path, data in packages.read_tree(into / "repository", home).items():
            files[path if "/pool/" in path else path.replace(f"{home}/", f"{home}/{suite}")] = data
        packages.build(kind, [release.package("doca-host", full, files)], into)

    home = _cached(f"doca-{version}-{release.system_name}", build)
    package, key = next(home.glob("doca-host*")), home / "GPG-KEY-Mellanox.pub"
    return SimpleNamespace(version=version, driver=driver, repository=home / "repository", package=package, key=key)


def ofed(system, version="4.8-2"):
    """One tarball serves every system; it builds RPMs only."""
    name = f"OFED-{version}"

    def build(into):
        files = {
            "BUILD_ID": f"{name}:\n",
            "install.pl": runtime.executable("openfabrics", "install_pl", version),
            "uninstall.sh": runtime.executable("openfabrics", "uninstall", version),
        }
        source = "ofa_kernel" if openfabrics.kernel_name(version) == "kernel-ib" else "compat-rdma"
        files[f"SRPMS/{source}-{version.partition('-')[0]}-1.src.rpm"] = "stand-in\n"
        if mellanox.numbers(version) >= (4, 8):
            files["SRPMS/rdma-core-16.2-1.src.rpm"] = "stand-in\n"
        write_tree(into / name, files)
        call("tar", "czf", f"{name}.tgz", name, cwd=into)

    home = _cached(name, build)
    return SimpleNamespace(version=version, directory=home / name, tgz=home / f"{name}.tgz")


def mpss(system, version="3.8.6"):
    name = f"mpss-{version}"

    def build(into):
        for directory, contents in intel.layout(version, platform(system).kernel).items():
            for package in contents:
                shutil.copy(cached_package("rpm", package), _made(into / name / directory))
        for source in intel.DEVEL:
            intel.source_rpm(source, version, into / name / "src")
        call("tar", "cf", f"{name}-linux.tar", name, cwd=into)

    home = _cached(f"{name}-{platform(system).name}", build)
    return SimpleNamespace(version=version, directory=home / name, tar=home / f"{name}-linux.tar")


def other_key():
    """A public key that signed nothing."""
    return signing.key("stranger") / "public.asc"


def checksum(path):
    return "sha256:" + hashlib.sha256(Path(path).read_bytes()).hexdigest()


def calls(node):
    """The command lines of the stand-in programs that ran on a container or VM, oldest first."""
    return node.run(f"cat {runtime.CALLS} 2>/dev/null || :").stdout.splitlines()


def hook(node, event, script):
    """Run shell text at an event, with the stack's version as $1; if it fails, so does the program. None removes it."""
    if script is None:
        node.run(f"rm -f {shlex.quote(f'{runtime.HOOKS}/{event}')}")
    else:
        node.run(f"mkdir -p {runtime.HOOKS}")
        node.write(f"{runtime.HOOKS}/{event}", script + "\n")


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *ignored):
        pass


@contextmanager
def serve(address, root=None):
    """Serve the media over HTTP on one of this machine's addresses. Gives a function from a path to its URL."""
    root = Path(root or cache.ROOT / "standins")
    with ThreadingHTTPServer((address, 0), partial(_Quiet, directory=root)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield lambda path: f"http://{address}:{server.server_port}/{quote(str(Path(path).relative_to(root)))}"
        finally:
            server.shutdown()


if __name__ == "__main__":
    found = vars({"mlnx_ofed": mlnx_ofed, "doca": doca, "ofed": ofed, "mpss": mpss}[sys.argv[1]](*sys.argv[2:]))
    sums = {
        f"{key}_checksum": checksum(path) for key, path in found.items() if isinstance(path, Path) and path.is_file()
    }
    print(json.dumps({**found, **sums}, default=str, indent=1))
