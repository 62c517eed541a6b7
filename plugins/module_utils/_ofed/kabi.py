# SPDX-License-Identifier: GPL-3.0-or-later
"""Whether kmod packages, built for one kernel, serve another: the kernel's own test of symbol versions."""

import os
import re
import shutil
from typing import List, Optional, Sequence

from .._kmod import compression, elf
from .._kmod.tree import SUFFIXES
from .._pkg import archive
from .._system.host import Host
from .job import Job

SYMVERS = ("/boot/symvers-{}.gz", "/lib/modules/{}/symvers*", "/lib/modules/{}/build/Module.symvers")


def kmods(job: Job, files: Sequence[str]) -> List[str]:
    """SUSE has one for each flavour of kernel."""
    wanted = re.compile(r"kmod-|.*-kmp-" + re.escape(job.kernel.rpartition("-")[2]) + "$")
    return [path for path in files if wanted.match(job.manager.name_of(path))]


def _exports(host: Host, kernel: str) -> elf.Symbols:
    for path in (path for pattern in SYMVERS for path in host.glob(pattern.format(kernel))):
        data = host.read_bytes(path) or b""
        rows = re.findall(rb"^0x([0-9a-f]+)\t(\S+)", compression.expand(data) or data, re.M)
        if rows:
            return {name.decode(): int(crc, 16) for crc, name in rows}
    return {}


def lacking(job: Job, files: Sequence[str]) -> Optional[List[str]]:
    """What the kmods among `files` need and the job's kernel lacks. None if there is no kmod, or no way to tell."""
    packages = kmods(job, files)
    needs = job.manager.kernel_needs(packages) if packages else []
    offered = _exports(job.host, job.kernel)
    if needs or not packages or not offered:
        return needs or None
    directory = os.path.join(job.work, "kabi")
    imports: elf.Symbols = {}
    for package in packages:
        archive.unpack(package, directory)
        for path in (os.path.join(top, name) for top, _below, names in os.walk(directory) for name in names):
            module = elf.read(path) if path.endswith(SUFFIXES) else None
            if module:
                imports.update(module.imports())
                offered.update(module.exports())
        shutil.rmtree(directory)
    versioned = {name: crc for name, crc in imports.items() if crc is not None}
    if not versioned:
        return None
    return sorted(name for name, crc in versioned.items() if name not in offered or offered[name] not in (crc, None))
