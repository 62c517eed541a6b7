# SPDX-License-Identifier: GPL-3.0-or-later
"""What netplan and ifupdown themselves make of the other interfaces in the files that the role cuts."""

import glob
import os
import re
from typing import Collection, Dict, List, Sequence

from .._system.commands import run
from .._system.host import Host
from . import definitions
from .drivers import netplan


def describe(paths: Sequence[str], ours: Collection[str]) -> Dict[str, str]:
    """By interface. `paths` are the shared files that change. A program that is missing or fails describes none."""
    host = Host()
    found = _netplan() if set(paths) & set(definitions.netplan_files(host)) else {}
    if set(paths) & set(definitions.ifupdown_files(host)):
        found.update(_ifupdown(host))
    return {name: text for name, text in found.items() if name not in ours}


def changed(before: Dict[str, str], after: Dict[str, str]) -> List[str]:
    return sorted(name for name in before if before[name] != after.get(name))


def _netplan() -> Dict[str, str]:
    found: Dict[str, str] = {}
    with netplan.scratch_root() as root:
        run(["netplan", "generate", "--root-dir", root], env=netplan.OFFLINE)
        for pattern in netplan.GENERATED:
            for path in sorted(glob.glob(root + pattern.format("*"))):
                name = os.path.splitext(os.path.basename(path).partition("netplan-")[2])[0]
                found[name] = found.get(name, "") + definitions.text_of(Host(), path)
    return found


def _ifupdown(host: Host) -> Dict[str, str]:
    text = "\n".join(definitions.text_of(host, path) for path in definitions.ifupdown_files(host))
    started = {group: run(["ifquery", "--list", "--allow", group]).out.split() for group in ("auto", "hotplug")}
    answers = {name: run(["ifquery", name]) for name in set(re.findall(r"^[ \t]*iface[ \t]+(\w\S*)", text, re.M))}
    return {
        name: answer.out + " ".join(group for group, names in started.items() if name in names)
        for name, answer in answers.items()
        if not answer.rc
    }
