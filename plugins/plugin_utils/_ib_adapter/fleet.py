# SPDX-License-Identifier: GPL-3.0-or-later
"""What one host cannot tell: whether the managers serve virtual ports, and whether any card has a declared PSID."""

from __future__ import annotations

from .._core.context import Cluster
from .types import Settings, Share

WITH_VIRTUAL_PORTS = ("mlnx_ofed", "doca")


def shares(cluster: Cluster[Settings], users: list[str]) -> dict[str, Share]:
    _refuse_idle_flash(cluster, [host for host in users if cluster.settings(host)["ib_adapter"]["allow_flash"]])
    if not any(cluster.settings(host)["ib_adapter"]["vfs"] for host in users):
        return {}
    verdicts = [_verdict(cluster, host) for host in cluster.members("ib_subnet_managers")]
    share: Share = {
        "served": all(each["served"] for each in verdicts) if verdicts else bool(cluster.members("ib_ufm")),
        # Any standby may become master.
        "objection": next((each["objection"] for each in verdicts if each["objection"]), None),
    }
    return dict.fromkeys(users, share)


def _verdict(cluster: Cluster[Settings], host: str) -> Share:
    settings, seen = cluster.settings(host), cluster.observation(host)
    manager, stack = settings["opensm"], settings["ofed"]["stack"]
    for options in (manager.get("options", []), *(port["options"] for port in manager.get("ports", ()))):
        for name, value in options:
            if name == "virt_enabled" and value != "2":
                return {"served": False, "objection": f"the subnet manager on {host} has virt_enabled {value}, not 2"}
    running = seen["facts"]["services"]["opensm"] if seen else None
    installed = (seen["facts"]["stack"]["installed"]["kind"] or "inbox") if seen else None
    stack = stack if stack != "auto" or installed is None else installed
    # A site may run the vendor's opensm on the inbox stack.
    served = not running["upstream"] if running and stack == installed else stack in WITH_VIRTUAL_PORTS
    if served or stack == "auto" or (not seen and stack == "inbox"):
        return {"served": served, "objection": None}
    return {
        "served": False,
        "objection": f"the subnet manager on {host} is upstream opensm, which has no virtual ports",
    }


def _refuse_idle_flash(cluster: Cluster[Settings], hosts: list[str]) -> None:
    """A misspelt PSID would otherwise give a green run that flashed nothing."""
    present: set[str] = set()
    hosts = [host for host in hosts if cluster.settings(host)["ib_adapter"]["firmware"]]
    for host in hosts:
        seen, settings = cluster.observation(host), cluster.settings(host)
        boards = {each["board_id"] for each in seen["facts"]["devices"] if each["board_id"]} if seen else set()
        declared = {image["psid"] for image in settings["ib_adapter"]["firmware"]}
        if not boards or boards & declared or not settings["ib_common"]["activate"]:
            return
        present |= boards
    for host in hosts:
        psids = [image["psid"] for image in cluster.settings(host)["ib_adapter"]["firmware"]]
        reason = f"no card in this run has one of these PSIDs; they have {', '.join(sorted(present))}"
        cluster.refuse(host, "ib_adapter_firmware", psids, reason, "Give an entry for a card's own PSID")
