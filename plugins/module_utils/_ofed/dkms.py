# SPDX-License-Identifier: GPL-3.0-or-later
"""Build DKMS modules on one host, and let the other hosts' DKMS take those instead of compiling.

DKMS reads /etc/dkms/<module>-<version>-<kernel>.conf after a module's own dkms.conf. For the length of an install,
that file turns the build into a copy. DKMS still signs with the host's own key, installs, and builds for later
kernels as ever.
"""

import contextlib
import os
import re
import shlex
from typing import Iterable, Iterator, List, Sequence

from .._kmod import compression
from .._system.files import write_atomic
from .._system.host import Host
from . import headers
from .job import Job

TREE = "/var/lib/dkms"
MARK = "# ibstack: take the modules that another host has built."
OVERRIDE = """{mark}
if [ -d {directory} ]; then
    for index in 0 "${{!MAKE[@]}}"; do MAKE[$index]={copy}; done
    for index in "${{!BUILT_MODULE_NAME[@]}}"; do
        BUILT_MODULE_NAME[$index]="${{DEST_MODULE_NAME[$index]:-${{BUILT_MODULE_NAME[$index]}}}}"
        BUILT_MODULE_LOCATION[$index]="./"
    done
    PRE_BUILD=""
    POST_BUILD=""
    CLEAN="true"
fi
"""


def in_packages(job: Job, paths: Iterable[str]) -> List[List[str]]:
    """Name and version of each module whose source these packages hold, the RDMA core first."""
    names = {job.manager.name_of(path): path for path in paths}
    found = set()
    for package, path in names.items():
        # To list a deb is to unpack it.
        if job.manager.form == "rpm" or re.search("dkms|source", package):
            listing = "\n".join(job.manager.contents(path))
            for name, version, conf in re.findall(r"^/usr/src/([^/\n]+?)-(\d[^/\n]*)(/dkms\.conf)?$", listing, re.M):
                # The source may be in another package, behind a link.
                if name + "-dkms" in names or (conf and "dkms" in package):
                    found.add((name, version))
    return sorted(map(list, found), key=lambda module: (not re.search("ofed-kernel|ofa_kernel", module[0]), module))


def present(modules: Sequence[Sequence[str]]) -> List[List[str]]:
    return [[name, version] for name, version in modules if os.path.isdir(f"/usr/src/{name}-{version}")]


def _kept(job: Job, kernel: str, name: str) -> str:
    return os.path.join(job.build, "dkms", kernel, name)


@contextlib.contextmanager
def taking(job: Job, modules: Sequence[Sequence[str]], kernels: Sequence[str]) -> Iterator[None]:
    for kernel in kernels:
        for name, version in modules:
            directory = _kept(job, kernel, name)
            path = f"/etc/dkms/{name}-{version}-{kernel}.conf"
            if job.passed_on and os.path.isdir(directory) and (Host().read(path) or MARK).startswith(MARK):
                copy = shlex.quote(f"cp -r {directory}/. .")
                write_atomic(path, OVERRIDE.format(mark=MARK, directory=shlex.quote(directory), copy=copy))
    try:
        yield
    finally:
        forget()


def forget() -> None:
    host = Host()
    for path in host.glob("/etc/dkms/*.conf"):
        if (host.read(path) or "").startswith(MARK):
            os.unlink(path)


def install(job: Job, modules: Sequence[Sequence[str]], kernels: Sequence[str]) -> None:
    """A package's own script builds for the kernels that it thinks of. See to the others."""
    for kernel in kernels:
        for name, version in present(modules):
            which = ["-m", name, "-v", version, "-k", kernel]
            if ": installed" not in job.shell.run(["dkms", "status", *which]).out:
                causes = {10: "the modules do not compile for kernel " + kernel}
                job.shell.check(["dkms", "install", *which, "--force"], causes, job.signing())
    if job.passed_on:
        headers.install(job, kernels)


def keep(job: Job, modules: Sequence[Sequence[str]], kernels: Sequence[str]) -> None:
    for kernel in kernels:
        for name, version in modules:
            for path in job.host.glob("/".join([TREE, name, version, kernel, "*/module/*.ko*"])):
                data = job.host.read_bytes(path) or b""
                target = os.path.join(_kept(job, kernel, name), re.sub(r"\.ko.*", ".ko", os.path.basename(path)))
                write_atomic(target, compression.expand(data) or data)
    headers.keep(job, kernels)
