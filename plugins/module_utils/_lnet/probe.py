# SPDX-License-Identifier: GPL-3.0-or-later
"""Whether Lustre's modules fit the RDMA core, and what the running LNet has."""

import re
from typing import Dict, List, Optional

from .._facts.observation import Known
from .._facts.types import Consumer
from .._kmod import boot, symbols
from .._kmod.tree import Tree
from .._system.commands import TIMED_OUT, Result
from .._system.host import Host
from .._typing import TypedDict

LNETCTL = "/usr/sbin/lnetctl"


class Options(TypedDict):
    kernel: Optional[str]
    live: bool


class Probe(TypedDict):
    installed: bool
    driver: Optional[Consumer]
    networks: Dict[str, List[str]]
    down: List[str]
    hangs: bool
    mounted: bool


def probe(host: Host, facts: Known, options: Options) -> Probe:
    consumers = facts["stack"]["consumers"] or []
    if options["kernel"] and options["kernel"] != boot.running_kernel(host):
        tree = Tree(host, options["kernel"])
        consumers = symbols.consumers(tree, symbols.core_of_tree(tree), facts["stack"]["installed"]["kind"])
    installed = host.exists(LNETCTL)
    # It fails while LNet is not loaded or not configured.
    shown = host.run([LNETCTL, "net", "show"], timeout=20) if installed and options["live"] else Result(0, "", "")
    return {
        "installed": installed,
        "driver": next((each for each in consumers if each["name"] == "ko2iblnd"), None),
        "networks": networks(shown.out),
        "down": down(shown.out),
        "hangs": shown.rc == TIMED_OUT,
        "mounted": bool(re.search(r"^\S+ \S+ lustre(_tgt)? ", host.read("/proc/mounts") or "", re.M)),
    }


def networks(shown: str) -> Dict[str, List[str]]:
    """From the YAML of `lnetctl net show`. LNet prints o2ib0 as o2ib."""
    found: Dict[str, List[str]] = {}
    current: Optional[List[str]] = None
    for network, interface in re.findall(r"^[ -]*(?:net(?: type)?: +(\S+)|\d+: +(\S+)) *$", shown, re.M):
        if network:
            current = None if network == "lo" else found.setdefault(network, [])
        elif current is not None:
            current.append(interface)
    return found


def down(shown: str) -> List[str]:
    """The interfaces of each NID that has `status: down`."""
    blocks = re.split(r"^[ -]*nid:", shown, flags=re.M)
    failed = [block for block in blocks if re.search(r"^ *status: +down *$", block, re.M)]
    return [name for block in failed for name in re.findall(r"^ *\d+: +(\S+) *$", block, re.M)]
