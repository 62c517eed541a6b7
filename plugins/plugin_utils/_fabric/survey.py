# SPDX-License-Identifier: GPL-3.0-or-later
"""Choose the few hosts that survey the fabric, and turn what they saw into subnets."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import TypedDict

from ...module_utils._fabric.survey import Known, Place, Survey
from .._core.store import Key
from . import model, parse
from .fleet import OK, Fleet, Subnet
from .model import FabricError

# Hosts that seem to share their subnets are tried in turn, up to this many, in case one lacks the tools.
TRIES = 2
MOST_SURVEYORS = 16


class Surveyor(TypedDict):
    host: str
    ports: list[Place]
    managers: list[Known]


class Parsed(Survey, total=False):
    host: str
    fabric: model.Fabric


SURVEYS: Key[list[Parsed]] = Key("surveys")
# What UFM shows, or why it shows nothing.
FROM_UFM: Key[Subnet | str] = Key("ufm-survey")


def covered(surveys: Iterable[Parsed]) -> set[str]:
    return {guid for survey in surveys if "fabric" in survey for guid in model.port_guids(survey["fabric"])}


def choose(fleet: Fleet, surveys: list[Parsed], allowed: list[str]) -> list[Surveyor]:
    """Hosts with a cabled port that no survey has seen, and those ports. Subnet managers have the tools: they lead."""
    seen, tried = covered(surveys), {survey["host"] for survey in surveys}
    managers = set(fleet.intended_managers)
    members = [fleet.members[name] for name in allowed if name in fleet.members] if allowed else fleet.observed
    known: list[Known] = [
        {"guid": port.guid, "lid": port.port["lid"]} for port in fleet.ports.values() if port.port.get("is_sm")
    ]
    chosen: list[Surveyor] = []
    alike: Counter[frozenset[tuple[str | None, int | None]]] = Counter()
    for member in sorted(members, key=lambda member: member.name not in managers):
        ports = [port for port in member.cabled() if port.guid not in seen and member.can_survey(port)]
        if not ports or member.name in tried or member.status != OK or not member.live:
            continue
        subnets = frozenset((port.port.get("subnet_prefix"), port.port["sm_lid"]) for port in ports)
        alike[subnets] += 1
        # The first pass cannot tell subnets with equal numbers apart. What it leaves may be many small ones.
        if allowed or seen or alike[subnets] <= TRIES:
            wanted: list[Place] = [
                {"device": port.device["name"], "port": port.port["number"], "guid": port.guid} for port in ports
            ]
            chosen.append({"host": member.name, "ports": wanted, "managers": known})
    leaders = _spread([each for each in chosen if each["host"] in managers], MOST_SURVEYORS)
    return leaders + _spread([each for each in chosen if each["host"] not in managers], MOST_SURVEYORS - len(leaders))


def _spread(candidates: list[Surveyor], most: int) -> list[Surveyor]:
    """Neighbours in the inventory tend to share a subnet, so the first few would all show the same one."""
    if len(candidates) <= most:
        return candidates
    return [candidates[(2 * step + 1) * len(candidates) // (2 * most)] for step in range(most)]


def extend(surveys: list[Parsed], host: str, answers: list[Survey]) -> list[Parsed]:
    """Add what the module ib_survey saw, with its text parsed. In a record without `fabric`, `failure` says why."""
    surveys = list(surveys)
    for answer in answers:
        record: Parsed = {**answer, "host": host}
        try:
            if "text" in answer:
                record["fabric"] = parse.parse(record.pop("text"))
                _note_versions(record)
        except FabricError as error:
            record["failure"] = str(error)
        # A port that the first discovery missed, as when its link came up late, shows the same subnet again.
        again = _switches(record)
        surveys = [survey for survey in surveys if again.isdisjoint(_switches(survey))] + [record]
    return surveys


def _note_versions(survey: Parsed) -> None:
    from .._versions.hardware import switch_model

    firmware = survey.pop("firmware", {})
    for switch in survey["fabric"]["switches"]:
        switch["model"], switch["firmware"] = switch_model(switch), firmware.get(switch["guid"])


def _abilities(survey: Parsed) -> dict[tuple[str, int], model.Ability]:
    """The tools name an adapter by its port's GUID."""
    nodes = {guid: node["guid"] for guid, (node, _port) in model.port_guids(survey["fabric"]).items()}
    return {(nodes.get(each["guid"], each["guid"]), each["port"]): each for each in survey["abilities"]}


def _switches(survey: Parsed) -> set[str]:
    return {switch["guid"] for switch in survey["fabric"]["switches"]} if "fabric" in survey else set()


def add(fleet: Fleet, surveys: list[Parsed]) -> None:
    for survey in surveys:
        port = f"{survey['device']}/{survey['port']}"
        if "fabric" in survey:
            name = f"the subnet on {survey['host']} {port}"
            parts = (survey["managers"], survey["errors"], survey["problems"])
            fleet.subnets.append(Subnet(name, survey["fabric"], survey["host"], *parts))
            if survey.get("abilities"):
                fleet.subnets[-1].abilities = _abilities(survey)
        else:
            fleet.unsurveyed.append((survey["host"], port, survey["failure"]))
