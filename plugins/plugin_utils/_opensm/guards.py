# SPDX-License-Identifier: GPL-3.0-or-later
"""What must hold before a subnet manager is started or changed, and what its owner should know."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...module_utils._facts.functions import SOCKET_DIRECT
from ...module_utils._subnet import partition_file
from ...module_utils._subnet.managers import describe, is_named_after
from ...module_utils._subnet.ports import of_facts
from .._core.published import Pairs
from .._core.refusals import HIDDEN
from .._core.values import closest
from .._hostlist import fold
from .._subnet import ports
from .._subnet.ports import Chosen
from . import files, options
from .settings import GROUP
from .types import Context

if TYPE_CHECKING:
    from ...module_utils._opensm.installation import Build
    from ...module_utils._opensm.types import (
        Peers,
    )
    from ...module_utils._subnet.managers import Manager

DEFAULT_PREFIX = "0xfe80000000000000"
# The first upstream release that knows each speed. None knows XDR.
FIRST_RELEASE = {"HDR": "3.3.21", "NDR": "3.3.24", "XDR": None}


def strangers(context: Context, port: Chosen) -> list[Manager]:
    """The managers on a port's subnet that the inventory does not account for."""
    return [
        one
        for one in context.probe["managers"].get(port["id"]) or ()
        if one["guid"] not in context.share["known"] and one["state"] != "inactive"
        if not any(is_named_after(one.get("description"), host) for host in context.share["nameless"])
    ]


def other_managers(context: Context, port: Chosen, contends: bool) -> list[str]:
    """Refuses a manager that `contends` (starts, or changes priority) beside a master that is not ours."""
    policy, priority = context.settings["opensm"]["other_manager"], context.share["priority"]
    found = strangers(context, port)
    blind = context.probe["installed"] and context.probe["managers"].get(port["id"], []) is None
    if contends and blind and context.final and policy != "displace":
        reason = f"a manager has configured {port['name']}, and the host cannot ask whether it still runs"
        context.refuse(GROUP, context.host, reason, "Install infiniband-diags and load ib_umad")
    for one in found:
        if not contends or one["state"] != "master":
            continue
        seen = f"{port['name']} already has a manager that the inventory does not know: {describe(one)}"
        if policy == "refuse":
            remedy = f"It was left alone. Take the host out of {GROUP}, or set this to standby or displace"
            context.refuse("opensm_other_manager", policy, seen, remedy)
        elif policy == "standby" and priority >= one["priority"]:
            remedy = f"Priority {priority} could displace it. Raise its priority, or lower opensm_priority"
            context.refuse("opensm_other_manager", policy, seen, remedy)
        elif policy == "displace" and priority <= one["priority"]:
            remedy = f"Priority {priority} does not beat it. Stop it, lower its priority, or raise opensm_priority"
            context.refuse("opensm_other_manager", policy, seen, remedy)
    if policy != "refuse":
        return []
    return [f"{port['name']} sees a manager that the inventory does not know: {describe(one)}." for one in found]


def first_start(context: Context) -> None:
    """A manager that has never run here may become master, so it must bring all that the others have."""
    share = context.share
    for what, remedy in share["differences"]:
        context.refuse(GROUP, context.host, f"a manager that starts here could change the fabric, since {what}", remedy)
    # A member that answers but has no port may yet get its driver.
    settled = context.final and not context.check_mode
    waiting = [host for host, reached in share["waiting"].items() if settled or not reached]
    if not share["heard"]:
        # A manager that is down when the cluster is first set up must not keep the others from starting.
        waiting = [host for host in waiting if host not in share["unseen"]]
    remedy = f"Run with {fold(share['unseen'])} reachable and in --limit"
    if waiting and share["unseen"]:
        reason = f"a manager that starts here knows no port of {fold(waiting)}, and would drop them from partitions"
        context.refuse(GROUP, context.host, reason, f"{remedy}, or give those members their ib_port_guids")
    if share["heard"] and share["partitions"]:
        reason = f"{fold(share['heard'])} may have inherited partitions, which a manager that starts here would lack"
        context.refuse(GROUP, context.host, reason, remedy)
    for host, one in share["heard"].items() if context.settings["opensm"]["priority"] is None else ():
        if one["state"] == "master" and one["priority"] <= share["priority"]:
            reason = f"a manager that starts here could take over from {host}, whose files this run cannot compare"
            context.refuse(GROUP, context.host, reason, remedy)


def second_look(context: Context, port: Chosen) -> Peers | None:
    """A port that no manager has reached yet shows none, though a switch's may be a sweep away."""
    if port.get("sm_lid") or context.settings["opensm"]["other_manager"] != "refuse":
        return None
    return {
        "known": context.share["known"],
        "names": context.share["nameless"],
        "service": context.probe["service"],
    }


def subnet_prefix(context: Context, port: Chosen, lines: Pairs) -> None:
    """RHEL's launcher gives each port a prefix on the command line, which no file shows."""
    unusual = port["state"] == "ACTIVE" and port["subnet_prefix"] not in (None, DEFAULT_PREFIX)
    if unusual and "subnet_prefix" not in dict(lines):
        reason = f"the subnet of {port['name']} has the prefix {port['subnet_prefix']}, which would change"
        context.refuse("subnet_prefix in opensm_ports", None, reason, "Set it to that, or to the one you want")


def other_subnets(context: Context, guids: list[str]) -> None:
    """Every manager runs and has swept, so a cabled port that is not ACTIVE is on a subnet that has none."""
    own, share = context.settings["opensm"], context.share
    found = ports.candidates(context.facts, guids)
    # `rails` counts interfaces, and each half of a Socket Direct card has its own.
    halves = [port for port in of_facts(context.facts.get("devices") or []) if port["function"] == SOCKET_DIRECT]
    up = {port["id"] for port in found + halves if port["state"] == "ACTIVE"}
    waiting = ", ".join(port["name"] for port in found if port["state"] == "INIT")
    settled = context.final and context.common["activate"] and not share["idle"] and set(guids) <= up
    if settled and waiting and len(up) < share["rails"] and not own["ports"] and not own["has_ufm"]:
        reason = f"{waiting} has a link to another subnet, which no manager serves"
        context.refuse("opensm_ports", None, reason, "Set opensm_ports: all")


def key_change(context: Context) -> None:
    """Managers with different SM_Keys ignore each other, and each becomes master."""
    if context.share["unseen"]:
        reason = f"sm_key changes here but not on {fold(context.share['unseen'])}, which would give two masters"
        context.refuse("opensm_keys", HIDDEN, reason, f"Run with all of {GROUP} reachable and in --limit")


def known_options(context: Context, lines: Pairs) -> None:
    build = context.probe["build"]
    if not build["options"]:
        return
    for name, value in lines:
        if name not in build["options"] and name not in options.UNLISTED and not build["vendor"]:
            guess = closest(name, build["options"], 0.8)
            remedy = f"Write {guess}" if guess else "Leave it out, or install NVIDIA's opensm if it is one of theirs"
            context.refuse(f"opensm_options.{name}", value, f"opensm {build['version']} has no such option", remedy)
        if name == "routing_engine" and not build["vendor"] and set(value.split(",")) & set(options.VENDOR_ENGINES):
            reason = f"opensm {build['version']} lacks that engine and would quietly use another"
            context.refuse("opensm_routing_engine", value, reason, "Choose another, or install NVIDIA's opensm")


def notices(context: Context) -> list[str]:
    probe, own = context.probe, context.settings["opensm"]
    found = [*context.share["notices"], *_too_old(probe["build"], context.share["speeds"])]
    if probe["numbered"] and files.own_units(probe):
        found.append(f"{', '.join(probe['numbered'])}: no longer read. Change the settings in opensm_ports.")
    text = files.partitions_in_use(probe, context.system)
    if not own["partitions"] and text is not None:
        try:
            partition_file.parse(text)
        except partition_file.BadFile as error:
            found.append(f"opensm rejects partitions.conf ({error}), so every port can reach every other.")
    if any(one["sl"] for one in own["partitions"] or ()) and dict(own["options"]).get("qos") != "TRUE":
        found.append("A partition's sl counts only with opensm_qos: true.")
    return found


def _too_old(build: Build, speeds: list[str]) -> list[str]:
    def release(text: str) -> list[int]:
        return [int(part) for part in text.split(".")]

    if build["vendor"] or not build["version"]:
        return []
    return [
        f"opensm {build['version']} is too old for this fabric's {speed} links, and misjudges their rate. "
        + (f"Use {first} or later, NVIDIA's opensm" if first else "Use NVIDIA's opensm")
        + ", a switch's manager or UFM."
        for speed, first in FIRST_RELEASE.items()
        if speed in speeds and (first is None or release(build["version"]) < release(first))
    ]
