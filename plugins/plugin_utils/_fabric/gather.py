# SPDX-License-Identifier: GPL-3.0-or-later
"""Build the fleet from a run's store or from saved files."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._core import fleet as cluster
from .._core import published, refusals
from .._core.roles import GROUPS
from .._core.store import FAILURE, OBSERVATION, PLANS, SETTINGS, Store
from .._core.variables import plain
from .._subnet import ports
from . import files, survey
from .fleet import FAILED, LISTED, REFUSED, UNREACHABLE, Fleet, Member, Subnet
from .model import FabricError
from .options import OPTIONS, Options
from .traffic import TRAFFIC

_STATUS = {"unreachable": UNREACHABLE, "refused": REFUSED}


def from_store(store: Store, variables: Mapping[str, Any]) -> Fleet:
    """A few small files for each host, and a look at `hostvars` only for the managers that are not in the run."""
    remaining = set(plain(variables["ansible_play_hosts"]))
    members = {name: _member(store, name) for name in plain(variables["ansible_play_hosts_all"])}
    # One host's bad input stops all hosts before they are planned. That is not their failure.
    stopped = not remaining and any(member.status == REFUSED for member in members.values())
    for name, member in members.items():
        if name not in remaining and not member.reasons and not (stopped and store.find(PLANS, name) is None):
            member.drop_out(FAILED, "a task failed, or the connection was lost")
    fleet = Fleet(members, _members(variables, "ib_subnet_managers", "ib_ufm"), traffic=store.find(TRAFFIC))
    options = store.find(OPTIONS)
    fleet.survey_wanted = bool(options and options["survey"])
    if options:
        fleet.plan_files, fleet.pattern_wanted = options.get("plan", []), options.get("pattern", True)
    for name in fleet.intended_managers if fleet.survey_wanted else ():
        if name not in members:
            fleet.absent_managers[name] = Member(name, LISTED)
            _note_manager(fleet.absent_managers[name], cluster.settings(store, name, variables))
    survey.add(fleet, store.find(survey.SURVEYS) or [])
    from_ufm = store.find(survey.FROM_UFM)
    if isinstance(from_ufm, str):
        fleet.ufm_failure = from_ufm
    elif from_ufm:
        fleet.subnets.append(from_ufm)
    return fleet


def _members(variables: Mapping[str, Any], *groups: str) -> list[str]:
    return list(dict.fromkeys(name for group in groups for name in plain(variables["groups"].get(group, []))))


def _member(store: Store, name: str) -> Member:
    reading, observation, plans = (
        store.find(SETTINGS, name),
        store.find(OBSERVATION, name),
        store.find(PLANS, name) or {},
    )
    health = plans.get("ib_health") or {}
    member = Member(
        name,
        findings=health.get("findings") or [],
        reboot=[reason for plan in plans.values() for reason in plan.get("reboot") or ()],
        notices=[(role, text) for role, plan in plans.items() for text in plan.get("notices") or ()],
        pending=[role for role, plan in plans.items() if plan.get("steps")],
        live=bool(health.get("checked")),
    )
    if observation:
        member.facts, member.system = observation["facts"], observation["system"]
    if reading:
        member.declared_stack = reading["settings"]["ofed"]["stack"]
        member.management_address = reading["settings"]["ib_common"]["management_address"]
        member.compatibility = reading["settings"]["ib_common"]["compatibility"]
        _note_manager(member, reading["settings"])
    if health.get("unchecked"):
        member.notices.append(("ib_health", f"not checked: {health['unchecked']}"))
    failure = store.find(FAILURE, name)
    if failure:
        member.drop_out(_STATUS.get(failure["kind"], FAILED), failure["message"].strip())
    return member


def _note_manager(member: Member, settings: published.Everything) -> None:
    opensm = settings.get("opensm") or {}
    if not opensm.get("manager"):
        return
    member.defers = opensm["other_manager"] == "standby"
    member.picks_ports = bool(opensm["ports"]) and all(item["port"] != "all" for item in opensm["ports"])
    if member.facts:
        interfaces = [each["name"] for each in settings["ipoib"]["interfaces"]]
        chosen, _missing = ports.select(opensm["ports"], member.facts, interfaces=interfaces)
        member.manager_ports = [port["id"] for port in chosen]


def from_files(paths: list[str], variables: Mapping[str, Any]) -> Fleet:
    """An inventory is optional. Its hosts are looked for on the fabric by name."""
    if not paths:
        remedy = "Run with -e ib_fabric_file=FILE, where FILE holds the output of ibnetdiscover"
        raise FabricError(refusals.sentence("ib_fabric_file", None, "there is nothing to report on", remedy))
    members = {name: Member(name, LISTED) for name in _members(variables, *GROUPS)}
    return Fleet(members, subnets=saved_subnets(paths))


def saved_subnets(paths: list[str]) -> list[Subnet]:
    return [Subnet(Path(path).name, files.read(Path(path))["fabric"]) for path in paths]


def check_plan(options: Options) -> None:
    """A plan that cannot be read stops the run before the survey."""
    if options["plan"]:
        from .cabling import plan_file

        plan_file.read(options["plan"])


def snapshot(options: Options) -> files.Saved | None:
    """What to compare the cabling with. Nothing, when the cabling as it is now is to be saved."""
    if options["snapshot"] is None:
        return None
    path = Path(options["snapshot"])
    if not path.exists():
        if options["save_snapshot"]:
            return None
        remedy = "Correct the path, or run once with ib_fabric_save_snapshot=true"
        raise FabricError(refusals.sentence("ib_fabric_snapshot", str(path), "there is no such file", remedy))
    saved = files.read(path)
    if options["save_snapshot"] and saved["kind"] != files.SNAPSHOT:
        reason = "that file is no snapshot, and saving would replace it"
        raise FabricError(refusals.sentence("ib_fabric_snapshot", str(path), reason, "Choose another name"))
    return None if options["save_snapshot"] else saved
