# SPDX-License-Identifier: GPL-3.0-or-later
"""What an earlier rollout left, and whether the wanted kernel is installed."""

from typing import Optional

from .._facts.observation import Known
from .._system.host import Host
from .._typing import TypedDict
from .state import STATE, State


class Options(TypedDict):
    kernel: Optional[str]


class Probe(TypedDict):
    state: State
    kernel_installed: bool


def probe(host: Host, facts: Known, options: Options) -> Probe:
    installed = bool(options["kernel"]) and host.exists(f"/lib/modules/{options['kernel']}/modules.dep")
    return {"state": STATE.read(host), "kernel_installed": installed}
