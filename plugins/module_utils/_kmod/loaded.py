# SPDX-License-Identifier: GPL-3.0-or-later
"""The modules in the running kernel."""

import re
from typing import Dict, List, NamedTuple, Optional

from .._system.host import Host
from . import elf


# `references` counts the modules in `users` and every open file, mount or connection besides.
class Loaded(NamedTuple):
    references: int
    users: List[str]
    out_of_tree: bool


_LINE = re.compile(r"^(\S+) \d+ (\S+) (\S+) \S+ \S+(?: \((\S*)\))?", re.M)


def modules(host: Host) -> Optional[Dict[str, Loaded]]:
    listing = host.read("/proc/modules")
    if listing is None:
        return None
    return {
        name: Loaded(int(count) if count.isdigit() else 0, re.findall(r"(?<![\[\w])\w+", users), "O" in taint)
        for name, count, users, taint in _LINE.findall(listing)
    }


def same_build(host: Host, name: str, module: elf.Module) -> Optional[bool]:
    """By the sources where the kernel tells, so that a mere rebuild asks for no reboot."""
    directory = "/sys/module/" + name
    pairs = [
        (host.value(directory + "/version"), module.version),
        (host.value(directory + "/srcversion"), module.srcversion),
    ]
    if not all(pairs[1]):
        pairs.append((elf.build_id(host.read_bytes(directory + "/notes/.note.gnu.build-id")), module.build_id))
    known = [in_memory == on_disk for in_memory, on_disk in pairs if in_memory and on_disk]
    return all(known) if known else None
