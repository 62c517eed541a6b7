# SPDX-License-Identifier: GPL-3.0-or-later
"""Plan the role `ipoib`."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from ...module_utils._ipoib.types import Edit, Links, Orders
from ...module_utils._system.files import File
from .._core import steps, values
from .._core.context import Cluster, Request, Role
from .._core.inputs import Inputs
from .._core.steps import Change, Step
from . import adopt, changes, detect, fitness, inventory, kept, links, takeover
from .backends import common
from .claims import Claim, find
from .types import Context, Own, Plan, Settings

if TYPE_CHECKING:
    from ...module_utils._ipoib.probe import Options


def settings(inputs: Inputs) -> Own:
    return {
        "interfaces": inventory.interfaces(inputs),
        "backend": inputs.get("ipoib_backend", values.choice("auto", *sorted(detect.BACKENDS))),
        "allow_restart": inputs.get("ipoib_allow_restart", values.boolean),
        "timeout": inputs.get("ipoib_timeout", values.integer(5, 3600)),
        "exclusive": inputs.get("ipoib_exclusive", values.boolean),
        "listed": inputs.is_set("ipoib_interfaces", "ipoib"),
        "near_miss": inputs.near_miss("ipoib_interfaces", "ib_partitions"),
    }


def request(settings: Settings) -> Request[Options]:
    names = [item["name"] for item in settings["ipoib"]["interfaces"]]
    probe: Options = {"names": names, "activate": settings["ib_common"]["activate"]}
    return Request(packages=["netplan.io", "NetworkManager", "systemd"], probe=probe)


def fleet(cluster: Cluster[Settings]) -> dict[str, None]:
    inventory.refuse_duplicates(cluster)
    return {}


def plan(context: Context) -> Plan:
    if not context.probe:
        return {"steps": []}
    activate, state = context.common["activate"], context.probe["state"]
    own = context.settings["ipoib"]
    # Children with no addressed port are a partition's, and go with it.
    given = [
        name for name, link in state["links"].items() if not link["parent"] and (link["addresses"] or link["dhcp"])
    ]
    if not own["listed"] and not own["interfaces"] and (given or not any(e["parent"] for e in state["links"].values())):
        names = ", ".join(state["links"]) or "every interface"
        return {"steps": [], "notices": [f"ipoib_interfaces is not set, so {names} stays. To remove, set it to []."]}
    current = fitness.current_names(context)
    claims = find(context, current)
    backend = detect.backend(context, claims)
    driver = detect.BACKENDS[backend].driver(context)
    wanted = links.build(context, current, claims, backend)
    records: Links = {link["name"]: link | {"backend": backend, "driver": driver} for link in wanted}
    fitness.check(context, records, current, claims)
    fitness.check_removals(context, records)

    files = detect.BACKENDS[backend].files(wanted, context) | common.files(wanted, driver) if wanted else {}
    edits: list[Edit] = [
        {"path": path, **file} for path, file in files.items() if context.probe["ours"].get(path) != file
    ]
    edits += [{"path": path, "content": None, "mode": None} for path in context.probe["ours"] if path not in files]
    edits += takeover.edits(context, claims, files)
    live = changes.plan(context, records, current, claims) if activate else changes.Changes()
    found = [steps.file(edit, _before(context, edit, claims)) for edit in edits] + live.steps
    if not found and state["links"] != records:
        found = [Step("record the interfaces", Change("record of the interfaces", "", "outdated", "current"))]
    if not found:
        return {"steps": [], "backend": backend}

    # The first time, what a link had is in no record of ours, and must outlast an interrupted run.
    first: Links = {name: old | {"backend": backend} for name, old in live.old.items() if old.get("first")}
    change: Orders = {
        "activate": activate,
        "driver": driver if records else None,
        "files": edits,
        "links": wanted,
        "records": records,
        "unfinished": state["applied"] | first,
        "touch": live.touch,
        "restart": live.restart,
        "old": list(live.old.values()),
        "renames": {old: new for new, old in current.items() if old != new},
        "expect_carrier": changes.expect_carrier(context),
        "retired_ids": [claim.name for claim in claims if claim.kind and not claim.pattern],
    }
    return Plan(
        steps=found, notices=_notices(claims, current, records), backend=backend, change=change,
        allow_restart=own["allow_restart"], timeout=own["timeout"],
    )  # fmt: skip


def _before(context: Context, edit: Edit, claims: list[Claim]) -> File | None:
    """The text of a file of somebody else's is not shown: it may hold the passwords of other interfaces."""
    theirs = edit.get("expect") or any(edit["path"] in claim.files for claim in claims)
    return {"content": None, "mode": edit["mode"]} if theirs else context.probe["ours"].get(edit["path"])


def _notices(claims: list[Claim], current: dict[str, str], records: Links) -> list[str]:
    found = []
    for claim in claims:
        keeps = ", ".join(kept.summary(records[claim.owner].get("kept", {})))
        found.append(
            f"{claim.owner} is taken over from {', '.join(claim.files)}{f', and keeps {keeps}' if keeps else ''}."
            + ("" if claim.pattern else " A copy goes to /var/lib/ibstack/ipoib/backups.")
        )
    by_order = [name for name in current if re.fullmatch(r"ib[0-9]+", name)]
    if by_order and any(new != old and re.fullmatch(r"ib[0-9]+", old) for new, old in current.items()):
        found.append(
            f"Once a port is renamed, the kernel may give {', '.join(by_order)} to other ports at boot. "
            "Select every port, and use names such as rail0."
        )
    return list(dict.fromkeys(found))


ROLE = Role(
    "network",
    settings,
    request,
    plan,
    fleet,
    reads=("opensm",),
    used=lambda own: bool(own["interfaces"]),
    survey=adopt.survey,
    describe=adopt.describe,
)
