# SPDX-License-Identifier: GPL-3.0-or-later
"""The plan of a host that is to run no subnet manager, and what every host expects of the fabric."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...module_utils._facts.functions import VIRTUAL
from ...module_utils._opensm.installation import SERVICES
from ...module_utils._subnet import ports as host_ports
from .._core.steps import Change, Step
from .._hostlist import fold
from . import files
from .settings import GROUP
from .types import Context, Plan, Wait

if TYPE_CHECKING:
    from ...module_utils._opensm.probe import Probe
    from ...module_utils._opensm.types import (
        ManagerFile,
        Spec,
    )

_LEFT_ALONE = f"opensm runs here, though the host is not in {GROUP}. It was left alone."
DISARM = Step(
    "keep the installed opensm from starting at boot", Change("opensm", "at boot", "starts", "does not start")
)


def plan(context: Context) -> Plan:
    probe, own = context.probe, context.settings["opensm"]
    if probe and probe["state"] and probe["state"].get("in_place"):
        forget = Step("forget the manager", Change("record of the managers and members", "", "present", "absent"))
        return {**_configure([forget], [], {}), "retire": True, "notices": [_LEFT_ALONE]}
    if probe and probe["state"]:
        return _retire(context)
    if not probe:
        return {}
    # UFM has an opensm of its own, and would not start beside the package's.
    has_ufm = "ib_ufm" in context.common["groups"]
    if any(not has_ufm or (process["unit"] or "").startswith("opensm") for process in probe["processes"]):
        return {"notices": [_LEFT_ALONE]}
    changes, links = _disarmed(probe)
    if (changes or links) and not (own["has_managers"] or own["has_ufm"]):
        return {"notices": [f"opensm starts here at boot, though the host is not in {GROUP}. It was left alone."]}
    return _configure([DISARM] if changes or links else [], changes, links)


def _disarmed(probe: Probe) -> tuple[list[ManagerFile], dict[str, str | None]]:
    """Debian's service starts nothing with PORTS=NONE. Any other must be taken out of the boot."""
    debian = files.debian_ports(probe, [])
    harmless = "opensm.service" if debian and not probe["state"] else "/"
    return files.changed(probe, debian), {path: None for path in probe["links"] if not path.endswith(harmless)}


def _configure(found: list[Step], changes: list[ManagerFile], links: dict[str, str | None]) -> Plan:
    return {"steps": found, "configure": bool(found), "files": changes, "links": links}


def _retire(context: Context) -> Plan:
    """The role ran a manager here, and the host has left the group."""
    probe = context.probe
    live = context.common["activate"]
    units = {process["unit"] for process in probe["processes"]}
    running: list[Spec] = [
        {"unit": files.unit(port["id"]), "guid": port["id"], "device": port["device"], "action": "stop"}
        for port in host_ports.of_facts(context.facts.get("devices") or [])
        if files.unit(port["id"]) in units or (port["is_sm"] and files.unit(files.ANY_PORT) in units)
    ]
    if running and not live:
        return {"notices": [f"The host has left {GROUP}. Its manager stops in a run with ib_activate: true."]}
    changes, links = _disarmed(probe)
    changes += [files.entry(path, None) for path in files.own_units(probe)]
    stop = Change("subnet manager", "", "running", "stopped", "manager restart")
    found = [Step(f"stop the manager on {one['guid']}", stop) for one in running]
    found.append(
        Step(
            "remove the manager's units",
            *(one for step in files.as_steps(probe, changes, links) for one in step.changes),
        )
    )
    return {
        **_configure(found, changes, links),
        "retire": True,
        "retiring": running if live else [],
        "ufm_hosts": context.share.get("ufm_hosts", []),
        "service": next(
            (name for name in SERVICES if any(path.endswith(name) for path in files.own_units(probe))), probe["service"]
        ),
    }


def expectation(context: Context) -> tuple[list[Step], Wait | None]:
    """Nothing where the ports are as they should be."""
    own, share = context.settings["opensm"], context.share
    if not context.common["activate"]:
        return [], None
    found = host_ports.of_facts(context.facts.get("devices") or [])
    physical = [port["id"] for port in found if port["function"] != VIRTUAL]
    if own["has_managers"]:
        expected = {guid: table for guid, table in share.get("expected", {}).items() if guid in physical}
        names = fold(share.get("managers", ()))
        advice = {
            "manager": f"Run with {names} too. If that manager runs, this host is on a subnet that it does not "
            "reach: add a port on it to opensm_ports",
            "partitions": f"Run with this host and {names} in one run, not in separate slices or limits",
        }
    else:
        needed = dict.fromkeys(own["member_of"], "any")
        tables = context.plans.get("ufm_partitions", {}).get("key_tables") or {guid: {} for guid in physical if needed}
        expected = {
            guid: table | {key: word for key, word in needed.items() if table.get(key, "absent") == "absent"}
            for guid, table in tables.items()
            if guid in physical
        }
        advice = {
            "manager": f"Add one or two hosts to the group {GROUP}, or start the manager of a switch or of UFM. "
            "If this is a slice of the inventory, run the managers' slice first",
            "partitions": f"{GROUP} is empty, so add the port to the partition on the switch, or set ufm_url. "
            "If this is a slice of the inventory, run the whole",
        }
    # UFM starts later in the run, and needs IPoIB first.
    waiting = [] if own["has_ufm"] and not own["has_managers"] else host_ports.unmanaged(found)
    waits = [Step(f"wait for a subnet manager to configure {port['name']}", kind="wait") for port in waiting[:1]]
    waits += [
        Step(f"wait for the key table ({fault})", kind="keys") for fault in host_ports.wrong_keys(found, expected)[:1]
    ]
    return waits, {
        "partitions": expected,
        "advice": {key: f"{text}." for key, text in advice.items()},
    } if waits else None
