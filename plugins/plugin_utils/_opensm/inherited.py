# SPDX-License-Identifier: GPL-3.0-or-later
"""The managers that somebody else set up on a host: their ports and priority, and whether they may be restarted."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from ...module_utils._opensm import conf
from ...module_utils._opensm.installation import DEBIAN_PORTS, UNITS
from ...module_utils._system.formats import ini, variables
from .._core.published import Pairs
from .._core.refusals import HIDDEN
from .._subnet import ports
from .._subnet.ports import Chosen
from . import files, membership, options
from .settings import GROUP
from .types import Context

if TYPE_CHECKING:
    from ...module_utils._facts.types import Facts
    from ...module_utils._opensm.launch import Launch
    from ...module_utils._opensm.probe import Probe
    from ...module_utils._system.release import System


def by_port(probe: Probe, system: System, facts: Facts, launches: list[Launch]) -> dict[str, Launch]:
    """A manager that runs with no GUID has a port that no other names."""
    named = [each["guid"] or conf.guid(_option(probe, system, each, "guid")) for each in launches]
    bound = {each["unit"] for each in probe["processes"]} - {
        each["process"]["unit"] for each in launches if each["process"]
    }
    held = (port["id"] for port in ports.candidates(facts) if port["is_sm"])
    rest = (guid for guid in held if guid not in named and files.unit(guid) not in bound)
    guids = [
        guid or (next(rest, None) if each["process"] else None) for guid, each in zip(named, launches, strict=True)
    ]
    if not any(guids) and starts_on_every_port(probe, system) and system["systemd"] and launches:
        return {port["id"]: launches[0] for port in ports.select([{"port": "all", "options": []}], facts)[0]}
    return {guid: each for guid, each in zip(guids, launches, strict=True) if guid}


def starts_on_every_port(probe: Probe, system: System) -> bool:
    """PORTS=ALL is what Debian's package brings, so it counts only where somebody has written an opensm.conf too."""
    debian = probe["files"].get(DEBIAN_PORTS)
    configured = files.launches(probe) and not probe["processes"] and files.main_view(probe, system)["kept"]
    return bool(configured and debian and variables(debian["content"] or "").get("PORTS") == "ALL")


def refuse_units(context: Context) -> None:
    """The site's own that the role's would replace, or run beside."""
    for path, file in context.probe["files"].items() if not files.own_units(context.probe) else ():
        commands = [line for line in ini(file["content"] or "").get("Service.ExecStart", ()) if line and UNITS in path]
        plain = [line for line in commands if re.match(r"\S*\bopensm(\s|$)", line)]
        if plain and not re.match(rf"{UNITS}/opensm(d|@\w*)?\.service", path):
            reason, remedy = (
                f"{path} starts opensm too",
                "Move its flags to opensm.conf and opensm_ports, and remove it",
            )
            context.refuse(GROUP, context.host, reason, remedy)
        elif any(".service.d/" in path or re.search(r"\s\S*/opensm\s", line) for line in commands if line not in plain):
            reason = f"{path} starts opensm through another program, which the role's own unit would lose"
            context.refuse(GROUP, context.host, reason, "Move its flags to opensm.conf, and take its ExecStart out")


def _option(probe: Probe, system: System, launch: Launch, name: str) -> str:
    """Not from the part of a file that the role wrote when the host was a manager before."""
    return dict(files.view(probe, system, launch)["options" if launch["process"] else "kept"]).get(name, "0")


def priority(probe: Probe, system: System) -> int | None:
    """0 is opensm's default, and says nothing of a manager that does not run."""
    numbers = [options.number(_option(probe, system, each, "sm_priority")) or 0 for each in files.launches(probe)]
    highest = max(numbers, default=0)
    return highest if highest or any(each["process"] for each in files.launches(probe)) else None


def port_priority(context: Context, launch: Launch) -> int:
    """A host's managers keep their different priorities, unless the host is given one."""
    given = context.settings["opensm"]["priority"] is not None
    if given or context.share["priority"] != priority(context.probe, context.system):
        return context.share["priority"]
    return options.number(_option(context.probe, context.system, launch, "sm_priority")) or 0


def why_restart(context: Context, chosen: list[Chosen], running: dict[str, Launch]) -> list[str]:
    """What the inventory wants that the running managers do not have, and that new partitions alone would not give."""
    own, probe, system = context.settings["opensm"], context.probe, context.system
    if {port["id"] for port in chosen} != set(running):
        return ["opensm_ports"]
    found = [f"opensm_{name}" for name in ("root_guids", "qos_policy") if own[name]]
    for port in chosen:
        launch = running[port["id"]]
        view = files.view(probe, system, launch)
        has: Pairs = [[name, value] for name, value in probe["build"]["defaults"].items()] + view["options"]
        wanted = [["sm_priority", str(port_priority(context, launch))], *own["options"], *port["options"]]
        found += options.differing([["sm_priority", "0"], *has], wanted)
        found += [
            name for name, digest in own["digests"].items() if (view["digests"] | launch["digests"]).get(name) != digest
        ]
    if context.share["partitions"]:
        keys = membership.needs_restart(files.partitions_in_use(probe, system), context.share["partitions"])
        found += [f"the broadcast group of partition {key}" for key in keys]
        found += ["ib_partitions"] * (len(files.partition_paths(probe, system)) > 1)
    return list(dict.fromkeys(found))


def refuse_loss(context: Context, launch: Launch) -> None:
    """Of what only its command line has."""
    own, name = context.settings["opensm"], "the command line of opensm"
    if launch["unknown"]:
        reason = "the role knows no option of opensm.conf for it, so its own unit would lose it"
        context.refuse(name, " ".join(launch["unknown"]), reason, "Move it to opensm.conf")
    for key in launch["digests"].keys() - own["digests"].keys():
        context.refuse(name, HIDDEN, f"it has the {key}, which the role's own unit would lose", "Add it to opensm_keys")


def has_standby(context: Context, guid: str) -> bool:
    mine = {port["id"] for port in ports.candidates(context.facts)}
    seen = context.probe["managers"].get(guid) or ()
    return any(one["guid"] not in mine and one["state"] in ("standby", "master") for one in seen)


def refuse_restart(context: Context, guid: str, why: list[str]) -> None:
    reason = (
        f"the role did not start the manager on {guid}, no standby can take over, and it must be restarted for "
        + (", ".join(why) or "the role's units")
    )
    remedy = "Add a second host to ib_subnet_managers, or set it to true: new connections wait during the restart"
    context.refuse("opensm_allow_restart", False, reason, remedy)
