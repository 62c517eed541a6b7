# SPDX-License-Identifier: GPL-3.0-or-later
"""The host's record, the modules in memory, and the modules of a kernel that is not the running one."""

from typing import List, Optional

from .._facts.observation import Known
from .._facts.types import Kernel
from .._kmod import loaded
from .._kmod.tree import Tree
from .._stack import state
from .._stack.state import State
from .._system.host import Host
from .._typing import TypedDict


class Options(TypedDict):
    kernel: Optional[str]
    modules: List[str]


class Probe(TypedDict):
    state: State
    not_loaded: List[str]
    kernel: Optional[Kernel]


def probe(host: Host, facts: Known, options: Options) -> Probe:
    in_memory = set(loaded.modules(host) or ())
    absent = [name for name in options["modules"] if name not in in_memory and not host.isdir("/sys/module/" + name)]
    return {
        "state": state.read(host),
        "not_loaded": absent,
        "kernel": Tree(host, options["kernel"]).describe() if options["kernel"] else None,
    }
