# SPDX-License-Identifier: GPL-3.0-or-later
"""What MPSS has on this host, and what installing its OFED parts would remove."""

from typing import Dict, List, Optional

from .._facts.observation import Known
from .._kmod.tree import Tree
from .._pkg import choice
from .._system.host import Host
from .._system.shell import Shell
from .._typing import TypedDict
from . import cards, catalog, micctrl, removal, state


class Options(TypedDict):
    kernel: Optional[str]
    keep: List[str]


class Probe(TypedDict):
    kernel: str
    record: state.State
    intact: bool
    rolled_back: Optional[str]
    modules: List[str]
    running_kernel_has_mic: bool
    displaced: List[str]
    bystanders: List[str]
    enabled: Dict[str, bool]
    fitted: Optional[Dict[str, int]]
    unconfigured: List[str]
    stale: bool
    users: List[str]
    daemon: bool
    ssh_key: bool
    key_undelivered: bool


def probe(host: Host, facts: Known, options: Options) -> Probe:
    system, installed = facts["system"], facts["packages"] or {}
    coming = facts["stack"]["next_kernel"]
    kernel = options["kernel"] or (coming["release"] if coming else system["kernel"])
    record = state.read(host)
    services = cards.services(host)
    offline = [] if system["systemd"] else ["--root=/"]
    # For an init script, systemctl asks chkconfig and says so first.
    enabled = {name: host.run(["systemctl", *offline, "is-enabled", name + ".service"]).rc == 0 for name in services}
    displaced = [name for name in catalog.displaced(installed) if installed[name] != record["packages"].get(name)]
    bystanders = []
    if displaced and system["family"] != "debian":
        manager = choice.manager(Shell(state.LOG))
        bystanders = removal.plan(manager, displaced, catalog.DAPL, options["keep"]).bystanders
    tree = Tree(host, kernel)
    return {
        "kernel": kernel,
        "record": record,
        "intact": all(installed.get(name) == versions for name, versions in record["packages"].items()),
        "rolled_back": host.value(state.ROLLED_BACK),
        "modules": [name for name in ("mic", "ibscif") if tree.path(name)],
        "running_kernel_has_mic": Tree(host, system["kernel"]).path("mic") is not None,
        "displaced": displaced,
        "bystanders": bystanders,
        "enabled": enabled,
        "fitted": None if facts["coprocessors"] else cards.fitted(host),
        "unconfigured": cards.unconfigured(host),
        "stale": cards.stale(host, system["kernel"]),
        "users": cards.users(host),
        "daemon": cards.daemon_runs(host),
        "ssh_key": host.exists(micctrl.KEY),
        "key_undelivered": bool(micctrl.undelivered_key(host, record)),
    }
