# SPDX-License-Identifier: GPL-3.0-or-later
"""The books of one run of a rollout, in the run's store. What must outlast the run is on the hosts and in Slurm."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, cast

from ...module_utils._facts import functions
from ...module_utils._typing import Reply
from .._core import published, roles
from .._core import steps as core
from .._core.steps import Step
from .._core.store import CHANGED, FAILURE, OBSERVATION, PLANS, RUN, SETTINGS, Key, Store
from .._hostlist import fold
from .batches import COMPUTE, CONTROLLER, MASTER, STANDBY, UNDRAINED, Candidate, arrange
from .planner import slurm_names
from .types import Entry, Outcome, Plan, Schedule, Settings, Size

if TYPE_CHECKING:
    from ...module_utils._facts.types import Facts
    from ...module_utils._system.slurm import Node

SCHEDULE: Key[Schedule] = Key("rollout")
ENTRY: Key[Entry] = Key("rollout-entry")
OUTCOME: Key[Outcome] = Key("rollout-outcome")
# Its files change with every release of the collection, and no job notices.
MONITOR = "ib_check"
MONITOR_LEFT = "No host is drained for ibstack-check alone. To bring it up to date, run site.yml --tags ib_check."
LOST = "the connection to the host was lost"
KEYS_FIRST = (
    "its partition keys must come from the subnet managers, which go last. Run site.yml --tags opensm first, "
    "or with UFM --tags ufm_partitions"
)
REKEY_FIRST = "managers with different keys would each be master until the last one. Run site.yml --tags opensm first"
SLICED = (
    "another run could take {} down at the same time. "
    "Run the whole inventory, or list a manager that is gone for good in opensm_forget_hosts"
)


def _rank(settings: published.Settings, facts: Facts, controller: bool, drains: bool) -> int:
    managing = [port for _device, port in functions.having(facts["devices"], *functions.DATA) if port["is_sm"]]
    if any(port["lid"] and port["lid"] == port["sm_lid"] for port in managing):
        return MASTER
    if managing or {"ib_subnet_managers", "ib_ufm"} & set(settings["ib_common"]["groups"]):
        return STANDBY
    if controller:
        return CONTROLLER
    return COMPUTE if drains else UNDRAINED


def _obstacle(plans: dict[str, core.Plan], steps: Sequence[Step], rank: int) -> tuple[str, str] | None:
    """What keeps the whole rollout from starting: the words for the summary, and those for this host."""
    opensm = plans.get("opensm", {})
    if steps and opensm.get("elsewhere"):
        return "the inventory lacks a subnet manager, as a slice does", SLICED.format(fold(opensm["elsewhere"]))
    if opensm.get("rekeys"):
        return "the keys of the subnet managers would change", REKEY_FIRST
    if rank < STANDBY and any(step.kind == "keys" for step in steps):
        return "the partitions are not as the inventory has them", KEYS_FIRST
    return None


def _largest(limit: Size, hosts: int) -> int:
    return limit.get("hosts") or max(1, int(hosts * limit["percent"] / 100))


class Ledger:
    def __init__(self, store: Store) -> None:
        self._store = store

    @property
    def schedule(self) -> Schedule:
        return self._store.load(SCHEDULE)

    def _entry(self, host: str) -> Entry | None:
        return self._store.find(ENTRY, host)

    def enlist(self, host: str, work: Sequence[str], slurm: Node) -> Reply:
        """Work out whether a host takes part, from its plans and from what Slurm says of it."""
        plans = self._store.load(PLANS, host)
        own = cast(Plan, plans["ib_rollout"])
        grave = [role for role in roles.changing(work) if role != MONITOR]
        steps = [step for role in grave for step in plans[role]["steps"]] + own["steps"]
        reasons = [reason for plan in plans.values() for reason in plan["reboot"]]
        steps += [core.reboot(f"reboot, as {reason}") for reason in reasons]
        if slurm.get("ours") and not own["unfinished"]:  # A diskless host forgets when it reboots.
            steps.append(Step("finish what an earlier run began"))
        monitor = plans[MONITOR]["steps"] if MONITOR in work else []
        steps += monitor if steps else []
        settings, facts = self._store.load(SETTINGS, host)["settings"], self._store.load(OBSERVATION, host)["facts"]
        # The host's note remembers a slurmctld that did not come back in an earlier run.
        controller = own["scheduler"] == "slurm" and bool(slurm.get("controller") or own["controller"])
        rank = _rank(settings, facts, controller, drains=bool(slurm.get("name")) or own["scheduler"] == "hooks")
        entry: Entry = {
            "steps": list(steps),
            "rank": rank,
            "controller": controller,
            "obstacle": _obstacle(plans, steps, rank),
            "canary": own["canary"] or bool(slurm.get("canary")),
            "unfinished": own["unfinished"] or bool(slurm.get("ours")),
            "aside": bool(slurm.get("theirs")),
            "node": slurm.get("name", ""),
            "needs_consent": bool(own["due"] or reasons) and not settings["ib_common"]["reboot"],
            "witness": {"host": host, "path": own["slurm"]["path"]} if own["slurm"] else None,
            "scheduler": own["scheduler"],
            "max_batch": own["max_batch"],
            "max_failures": own["max_failures"],
        }
        self._store.save(ENTRY, host, entry)
        self._store.drop(OUTCOME, host)
        unused = [
            role
            for role in roles.site()
            if role in settings and not (role in work or roles.planners()[role].used(settings.get(role)))
        ]
        return {
            "node": entry["node"],
            "hooks": own["hooks"],
            "manager": rank >= STANDBY,
            "controller": controller,
            "unused": unused,
            "warning": MONITOR_LEFT if monitor and not steps else "",
        }

    def roll_call(self, playing: Sequence[str]) -> Reply | None:
        """A host that can ask Slurm about the missing ones, and the `names` to ask for. None if there is no need."""
        entries = {host: self._entry(host) for host in playing}
        missing = [host for host, entry in entries.items() if not entry and self._is_unreachable(host)]
        names = [name for host in missing for name in self._slurm_names(host)]
        witness = next((each["witness"] for each in entries.values() if each and each["witness"]), None)
        return {**witness, "names": names} if witness and names else None

    def _is_unreachable(self, host: str) -> bool:
        failure = self._store.find(FAILURE, host)
        return failure is not None and failure["kind"] == "unreachable"

    def _slurm_names(self, host: str) -> list[str]:
        own = cast(Settings, self._store.load(SETTINGS, host)["settings"]).get("ib_rollout")
        return slurm_names(host, own) if own and own["scheduler"] == "slurm" else []

    def _suspects(self, unreachable: Sequence[str], nodes: Sequence[Node]) -> tuple[list[str], list[str]]:
        """Those that an earlier run may have lost, and those of them that may be its canary. Only Slurm can tell."""
        known = {node["name"]: node for node in nodes}
        found = {host: next(filter(None, map(known.get, self._slurm_names(host))), None) for host in unreachable}
        return (
            [host for host, node in found.items() if not node or node["ours"]],
            [host for host, node in found.items() if not node or node["canary"]],
        )

    def make_schedule(self, playing: Sequence[str], nodes: Sequence[Node], check_mode: bool) -> Schedule:
        """`nodes` is what Slurm says of the missing hosts."""
        entries = {host: entry for host in playing if (entry := self._entry(host))}
        unreachable = [host for host in playing if host not in entries and self._is_unreachable(host)]
        refused = sorted(set(playing) - set(entries) - set(unreachable))
        suspects, lost_canaries = self._suspects(unreachable, nodes)
        # Where groups disagree, the most careful setting holds.
        limit = min(entry["max_failures"] for entry in entries.values())
        largest = min(_largest(entry["max_batch"], len(playing)) for entry in entries.values())
        # With no scheduler anywhere, nothing tells a server from a compute host.
        alike = all(entry["scheduler"] == "none" for entry in entries.values())
        ranks = {
            host: COMPUTE if alike and each["rank"] == UNDRAINED else each["rank"] for host, each in entries.items()
        }
        candidates = [
            Candidate(host, ranks[host], entry["canary"], entry["unfinished"], entry["aside"])
            for host, entry in entries.items()
            if entry["steps"]
        ]
        batches, canaries = arrange(candidates, largest)
        obstacles = {host: entry["obstacle"] for host, entry in entries.items() if entry["obstacle"]}
        for host, (_summary, reason) in obstacles.items():
            self.record(host, "held", reason)
        stopped = "; ".join(dict.fromkeys(summary for summary, _reason in obstacles.values()))
        if refused:
            stopped = f"{fold(refused)} could not be planned (see above). Fix that, or leave them out with --limit"
        elif lost_canaries and batches:
            stopped = (
                f"{fold(lost_canaries)} cannot be reached, and may be the canary of an earlier run. "
                "Fix that, or leave them out with --limit"
            )
        elif len(suspects) >= limit and batches:
            stopped = (
                f"{fold(suspects)} cannot be reached, and may have failed in an earlier run. "
                "Fix that, leave them out with --limit, or raise ib_rollout_max_failures"
            )
        schedule: Schedule = {
            "batches": batches,
            "canaries": canaries,
            "servers": [host for host, entry in entries.items() if ranks[host] == UNDRAINED or entry["controller"]],
            "limit": limit,
            "failures": suspects,
            "unreachable": unreachable,
            "current": [host for host, entry in entries.items() if not entry["steps"]],
            "need_consent": [host for host, entry in entries.items() if entry["needs_consent"]],
            "witnesses": [entry["witness"] for entry in entries.values() if entry["witness"]],
            "stopped": stopped,
            "check_mode": check_mode,
        }
        self._store.save(SCHEDULE, RUN, schedule)
        return schedule

    def steps(self) -> dict[str, list[str]]:
        return {host: self._store.load(ENTRY, host)["steps"] for batch in self.schedule["batches"] for host in batch}

    def versions(self) -> list[tuple[str, str]]:
        """What is known of the new stack on each host that gets one."""
        plans = {host: self._store.load(PLANS, host).get("ofed", {}) for host in self.steps()}
        return [(host, line) for host, plan in plans.items() for line in plan.get("versions", ())]

    def batches_to_run(self) -> list[list[str]]:
        schedule = self._store.find(SCHEDULE)
        return schedule["batches"] if schedule and not schedule["stopped"] and not schedule["check_mode"] else []

    def record(self, host: str, kind: Literal["done", "held", "failed"], reason: str) -> str:
        """The reason of a host that is done is that of an administrator's drain."""
        self._store.save(OUTCOME, host, Outcome(kind=kind, reason=reason))
        return reason

    def outcome(self, host: str) -> Outcome | None:
        return self._store.find(OUTCOME, host)

    def outcomes(self) -> dict[str, Outcome | None]:
        return {host: self.outcome(host) for batch in self.schedule["batches"] for host in batch}

    def forget(self, host: str) -> None:
        """Jobs, hooks and reboots change a host behind the back of the roles. Each role asks anew for its reboot."""
        self._store.stamp(CHANGED)
        plans = self._store.load(PLANS, host)
        for plan in plans.values():
            plan["reboot"] = []
        self._store.save(PLANS, host, plans)

    def take_stock(self, member: str) -> dict[str, object]:
        """End the batch that `member` is in: who failed, whom Slurm must be told about, and whether to stop."""
        schedule = self.schedule
        number, batch = next((n, batch) for n, batch in enumerate(schedule["batches"], 1) if member in batch)
        outcomes = {
            host: self.outcome(host) or {"kind": "failed", "reason": self.record(host, "failed", LOST)}
            for host in batch
        }
        failed = [host for host in batch if outcomes[host]["kind"] == "failed"]
        schedule["failures"] += failed
        unproven = [host for host in batch if host in schedule["canaries"] and outcomes[host]["kind"] != "done"]
        if unproven:
            schedule["stopped"] = f"the canary, {fold(unproven)}, did not pass"
        elif servers := [host for host in failed if host in schedule["servers"]]:
            schedule["stopped"] = f"the server {fold(servers)} failed, and its failover partner may be next"
        elif len(schedule["failures"]) >= schedule["limit"]:
            count = len(schedule["failures"])
            schedule["stopped"] = f"{count} failed, and ib_rollout_max_failures is {schedule['limit']}"
        self._store.save(SCHEDULE, RUN, schedule)

        sound = next((each for each in schedule["witnesses"] if each["host"] not in schedule["failures"]), None)
        entries = {host: self._store.load(ENTRY, host) for host in failed}
        drain = [
            {
                "node": entry["node"],
                "reason": f"failed: {outcomes[host]['reason']}",
                "canary": host in schedule["canaries"],
                "witness": sound or entry["witness"],
            }
            for host, entry in entries.items()
            if entry["node"]
        ]
        parts = [
            f"{fold(hosts)} {kind}"
            for kind in ("done", "held", "failed")
            if (hosts := [host for host in batch if outcomes[host]["kind"] == kind])
        ]
        progress = f"Batch {number} of {len(schedule['batches'])}: {', '.join(parts)}."
        return {"stop": bool(schedule["stopped"]), "drain": drain, "progress": progress}
