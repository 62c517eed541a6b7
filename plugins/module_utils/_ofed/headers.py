# SPDX-License-Identifier: GPL-3.0-or-later
"""Hand on the headers and symbol versions that the core's DKMS build leaves for Lustre and others.

A kernel's tree is <kernel> or <architecture>/<kernel> in ofa_kernel. From 25.10 on that is a link into ofa_kernel-dkms.
"""

import os
import shutil
from typing import List, Sequence

from .._system.files import copy_file, remove
from .._system.host import Host
from .job import Job

SOURCES = "/usr/src"
DEFAULT = "ofa_kernel/default"
# The vendor's packages remove the alternatives of this priority.
ALTERNATIVE, PRIORITY = "ofa_kernel_headers", "17"


def _trees(top: str, kernels: Sequence[str]) -> List[str]:
    patterns = [f"{top}/ofa_kernel{end}/{level}" for end in ("-dkms", "") for level in ("", "*/")]
    found = [path for pattern in patterns for kernel in kernels for path in Host().glob(pattern + kernel)]
    return [os.path.relpath(path, top) for path in found]


def _replace(source: str, target: str) -> None:
    if os.path.isdir(target) and not os.path.islink(target):
        shutil.rmtree(target)
    remove(target)
    if os.path.islink(source):
        copy_file(source, target)
    else:
        shutil.copytree(source, target, symlinks=True)


def keep(job: Job, kernels: Sequence[str]) -> None:
    for name in [*_trees(SOURCES, kernels), DEFAULT]:
        if os.path.lexists(f"{SOURCES}/{name}"):
            _replace(f"{SOURCES}/{name}", f"{job.build}/headers/{name}")


def install(job: Job, kernels: Sequence[str]) -> None:
    kept, default = job.build + "/headers", f"{SOURCES}/{DEFAULT}"
    trees = _trees(kept, kernels)
    for name in trees:
        _replace(f"{kept}/{name}", f"{SOURCES}/{name}")
    if "/alternatives/" in (job.host.readlink(f"{kept}/{DEFAULT}") or ""):
        for name in (name for name in trees if name.startswith("ofa_kernel/")):
            job.shell.check(["update-alternatives", "--install", default, ALTERNATIVE, f"{SOURCES}/{name}", PRIORITY])
    elif os.path.lexists(f"{kept}/{DEFAULT}"):
        _replace(f"{kept}/{DEFAULT}", default)
