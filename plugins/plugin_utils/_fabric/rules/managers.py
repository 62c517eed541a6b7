# SPDX-License-Identifier: GPL-3.0-or-later
"""Each subnet has one master, the intended one, and a standby."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ....module_utils._findings.finding import ERROR, FABRIC, INFO, WARNING, Found, Kind
from ....module_utils._subnet.managers import Manager
from ..._hostlist import fold
from ..fleet import Fleet, Subnet

NO_MASTER = Kind(
    "no-master",
    FABRIC,
    ERROR,
    "No manager on a subnet is master, or no port in a saved file has a LID.",
    "No subnet manager is in charge. Ports that are ACTIVE stay so, but a port that restarts stays in INIT.",
    "Start opensm: put one or two hosts in ib_subnet_managers and run site.yml, or enable the manager on a switch.",
)
TWO_MASTERS = Kind(
    "two-masters",
    FABRIC,
    ERROR,
    "Two managers say that they are master, or the hosts of one subnet follow different ones.",
    "Managers that do not accept each other, as with different sm_key values, both configure the subnet.",
    "Stop the manager that does not belong, or give all of them the same sm_key.",
)
UNINTENDED_MASTER = Kind(
    "unintended-master",
    FABRIC,
    ERROR,
    "The master is not on a host of ib_subnet_managers or ib_ufm, although such a host is on the subnet.",
    "A manager that the inventory does not list is in charge, so its partitions and routing apply instead of yours.",
    "Stop that manager or lower its priority. If it should be in charge, correct ib_subnet_managers.",
)
UNINTENDED_STANDBY = Kind(
    "unintended-standby",
    FABRIC,
    WARNING,
    "A standby is not on a host of ib_subnet_managers or ib_ufm, although such a host is on the subnet.",
    "A manager that the inventory does not list would take over, with its own configuration.",
    "Stop and disable that manager, or add its host to ib_subnet_managers.",
)
NO_STANDBY = Kind(
    "no-standby",
    FABRIC,
    INFO,
    "A subnet has a master and no standby. It is a warning if the inventory lists several managers.",
    "Nothing takes over when the master stops.",
    "Have two hosts of this subnet in ib_subnet_managers, and run site.yml.",
)
NO_LID = Kind(
    "port-without-lid",
    FABRIC,
    WARNING,
    "In a saved file, some cabled adapter ports have no LID while others have one.",
    "The subnet manager had not configured these ports when the file was saved, so no packet could reach them.",
    "Save the file again after a minute. If they still have no LID, look for their GUIDs in the manager's log.",
)


def check(fleet: Fleet) -> Iterator[Found]:
    for subnet in fleet.subnets:
        if subnet.managers is not None:
            yield from _judge(fleet, subnet, subnet.managers)
        elif subnet.surveyor is None and subnet.fabric["links"]:
            yield from _by_lids(fleet, subnet)


def _by_lids(fleet: Fleet, subnet: Subnet) -> Iterator[Found]:
    """All that a saved file says of its manager."""
    without = [node for node, port in subnet.ports.values() if not port["lid"]]
    if len(without) == len(subnet.ports) and not any(switch["lid"] for switch in subnet.fabric["switches"]):
        yield NO_MASTER.found(subnet.name, "no port has a LID")
    elif without:
        hosts = (fleet.owners[node["guid"]] for node in without if node["guid"] in fleet.owners)
        evidence = f'{len(without):,} of {len(subnet.ports):,} ports, such as one of "{without[0]["description"]}"'
        yield NO_LID.found(subnet.name, evidence, hosts)


def _judge(fleet: Fleet, subnet: Subnet, managers: list[Manager]) -> Iterator[Found]:
    masters = [manager for manager in managers if manager["state"] == "master"]
    others = [manager for manager in managers if manager["state"] != "master"]
    followed = _followers(fleet, subnet)
    if not masters:
        states = "; ".join(f"{_text(fleet, subnet, manager)} is in state {manager['state']}" for manager in others)
        # Of several subnets, the hosts say which one is meant.
        adapters = subnet.fabric["adapters"] if len(fleet.subnets) > 1 else []
        hosts = (fleet.owners[node["guid"]] for node in adapters if node["guid"] in fleet.owners)
        yield NO_MASTER.found(subnet.name, states or "no manager answers", hosts)
        return
    if len(masters) > 1:
        yield TWO_MASTERS.found(subnet.name, " and ".join(_text(fleet, subnet, master) for master in masters))
        return
    if len(followed) > 1:
        yield TWO_MASTERS.found(
            subnet.name, "; ".join(f"{fold(hosts)} follow LID {lid}" for lid, hosts in followed.items())
        )
        return
    # Where no listed manager has a port, as on a second subnet, the list says nothing about who should be in charge.
    here = {fleet.owners.get(node["guid"]) for node in subnet.fabric["adapters"]}
    intended = [name for name in fleet.intended_managers if name in here and _serves(fleet, subnet, name)]
    unplaced = _unplaced(fleet)
    if intended and not any(fleet.manager(name).defers for name in (*intended, *unplaced)):
        for manager in managers:
            if _is_stranger(fleet, subnet, manager, unplaced):
                kind = UNINTENDED_MASTER if manager["state"] == "master" else UNINTENDED_STANDBY
                yield kind.found(subnet.name, f"{_text(fleet, subnet, manager)}; the inventory lists {fold(intended)}")
    if not any(manager["state"] == "standby" for manager in others):
        evidence = f"the only manager is {_text(fleet, subnet, masters[0])}"
        idle = [name for name in intended if name != _host(fleet, subnet, masters[0])]
        if len(intended) > 1:
            yield NO_STANDBY.found(subnet.name, f"{evidence}; none answers on {fold(idle)}", severity=WARNING)
        else:
            yield NO_STANDBY.found(subnet.name, evidence)


def _serves(fleet: Fleet, subnet: Subnet, host: str) -> bool:
    """False for a manager whose opensm is meant for other subnets only."""
    member = fleet.manager(host)
    if member.picks_ports and not member.facts:
        return any(_host(fleet, subnet, manager) == host for manager in subnet.managers or ())
    return not member.manager_ports or any(guid in subnet.ports for guid in member.manager_ports)


def _unplaced(fleet: Fleet) -> list[str]:
    """The listed managers that this run did not reach, and that no adapter is named after."""
    found = set(fleet.owners.values())
    return [name for name in fleet.intended_managers if not fleet.manager(name).facts and name not in found]


def _followers(fleet: Fleet, subnet: Subnet) -> dict[int, list[str]]:
    found = defaultdict(list)
    for guid in subnet.ports:
        seen = fleet.ports.get(guid)
        if seen and seen.port["state"] == "ACTIVE" and seen.port["sm_lid"]:
            found[seen.port["sm_lid"]].append(seen.host)
    return dict(sorted(found.items()))


def _host(fleet: Fleet, subnet: Subnet, manager: Manager) -> str | None:
    node = subnet.ports.get(manager["guid"])
    return fleet.owners.get(node[0]["guid"]) if node else None


def _is_stranger(fleet: Fleet, subnet: Subnet, manager: Manager, unplaced: list[str]) -> bool:
    """An adapter with no name, or with another than the inventory's, might be that of a host this run did not reach."""
    host = _host(fleet, subnet, manager)
    if manager["guid"] in subnet.ports and manager["guid"] not in fleet.ports:
        if host is None:
            return all(fleet.manager(name).facts for name in fleet.intended_managers)
        if unplaced:
            return False
    return host not in fleet.intended_managers


def _text(fleet: Fleet, subnet: Subnet, manager: Manager) -> str:
    switch = next((each for each in subnet.fabric["switches"] if each["guid"] == manager["guid"]), None)
    place = f'switch "{switch["description"]}"' if switch else _host(fleet, subnet, manager) or "port"
    return f"{place} ({manager['guid']}, LID {manager['lid']}, priority {manager['priority']})"
