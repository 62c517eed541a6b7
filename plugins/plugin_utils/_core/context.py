# SPDX-License-Identifier: GPL-3.0-or-later
"""What a role's `request`, `fleet` and `plan` give and take."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar, cast

from . import refusals, steps
from .published import Common, Settings
from .steps import Plan, Step

if TYPE_CHECKING:
    from ...module_utils._facts.observation import Observation
    from ...module_utils._facts.types import Facts
    from ...module_utils._findings.node import Expect
    from ...module_utils._system.files import File
    from ...module_utils._system.release import System
    from ...module_utils._system.units import Unit
    from .inputs import Inputs

# A role's types: the settings that it reads, its own among them, its probe's options and answer, and its share.
S = TypeVar("S", bound=Settings)
Own = TypeVar("Own")
Options = TypeVar("Options")
Probe = TypeVar("Probe")
Share = TypeVar("Share")
Play = Literal["drivers", "managers", "network", "health"]


def _unknown() -> Any:
    return {}


@dataclass
class Request(Generic[Options]):
    """What a role wants read. Packages and files may be globs. `probe` goes to `module_utils/_<role>/probe.py`."""

    packages: Sequence[str] = ()
    files: Sequence[str] = ()
    units: Sequence[str] = ()
    probe: Options | None = None


@dataclass
class Cluster(Generic[S]):
    """The whole inventory, for `fleet`.

    `hosts` has every member, also those outside --limit; `playing` has those of this play. `observation(host)` is None
    for a host that is unreachable or not in the run.
    """

    hosts: Sequence[str]
    playing: Sequence[str]
    settings: Callable[[str], S]
    observation: Callable[[str], Observation | None] = lambda host: None
    inventory: Mapping[str, Sequence[str]] = field(default_factory=dict)
    check_mode: bool = False
    # A host's variable, for what is too secret or too long to be kept in the settings of each.
    variable: Callable[[str, str], object] = lambda host, name: None
    refusals: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def members(self, group: str) -> Sequence[str]:
        return self.inventory.get(group, ())

    def context(self, host: str, role: str) -> Context[S, Any, Any]:
        """Of a host that has been observed."""
        seen = cast("Observation", self.observation(host))
        parts = seen["facts"], seen["system"], seen["packages"], seen["files"], seen["units"]
        return Context(host, self.settings(host), *parts, seen["probes"].get(role))

    def refuse(self, host: str, variable: str, value: object, reason: str, remedy: str) -> None:
        """Stops the whole run, if the host is in it."""
        self.refusals[host].append(refusals.sentence(variable, value, reason, remedy))


@dataclass
class Context(Generic[S, Probe, Share]):
    """One host, for `plan`.

    `final` is false while an earlier role has steps that are not carried out, as under --check. The plan must then
    not refuse the host for lacking what those steps bring. `plans` has the latest plan of the other roles.
    """

    host: str
    settings: S
    facts: Facts = field(default_factory=_unknown)
    system: System = field(default_factory=_unknown)
    packages: dict[str, list[str]] = field(default_factory=dict)
    files: dict[str, File] = field(default_factory=dict)
    units: dict[str, Unit] = field(default_factory=dict)
    probe: Probe = field(default_factory=_unknown)
    share: Share = field(default_factory=_unknown)
    plans: dict[str, Plan] = field(default_factory=dict)
    check_mode: bool = False
    final: bool = True
    refusals: list[str] = field(default_factory=list)

    @property
    def common(self) -> Common:
        return self.settings["ib_common"]

    def refuse(self, variable: str, value: object, reason: str, remedy: str) -> None:
        """Stops this host before the role changes it. The planner goes on, to find the other faults."""
        self.refusals.append(refusals.sentence(variable, value, reason, remedy))

    def is_due(self, role: str) -> bool:
        """Whether an earlier role has steps that this plan must count on."""
        return not self.final and role in self.plans and bool(self.plans[role].get("steps"))

    def edits(self, wanted: Mapping[str, str | None], programs: Sequence[str] = ()) -> list[Step]:
        """A step for each file that is not as wanted. The files must have been requested. None is no file."""
        found = []
        for path, content in wanted.items():
            old, mode = self.files.get(path), "0755" if path in programs else "0644"
            if old != (None if content is None else {"content": content, "mode": mode}):
                found.append(steps.file({"path": path, "content": content, "mode": mode}, old))
        return found


@dataclass
class Description:
    """One host as it is. `variables` are by the group that they belong to, and `notes` are what they cannot say."""

    variables: dict[str, dict[str, object]] = field(default_factory=lambda: defaultdict(dict))
    groups: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Role(Generic[S, Own, Options, Probe, Share]):
    """What `plugin_utils/_<role>/planner.py` declares as ROLE."""

    play: Play | None  # Where site.yml runs it.
    settings: Callable[[Inputs], Own]
    request: Callable[[S], Request[Options]]
    plan: Callable[[Context[S, Probe, Share]], Plan]
    # Checks what spans hosts, and gives each host its share.
    fleet: Callable[[Cluster[S]], Mapping[str, Share]] | None = None
    # Whether `fleet` reads observations, and so must run again after each.
    watches: bool = False
    # It stops for bad input to these roles, and for no other's.
    reads: tuple[str, ...] = ()
    # Whether the steps of an earlier role can give it work on this host.
    used: Callable[[Own], bool] = bool
    # Members of these groups run it whenever any host has work for it, or for an earlier role.
    joined_by: tuple[str, ...] = ()
    # The only group that it sets anything up on, and whether it checks the live hosts outside that group.
    group: str | None = None
    checks_others: bool = False
    # What ibstack-check is to expect of a host. The role that runs the node rules gives it.
    expects: Callable[[Context[S, Any, Any]], Expect] | None = None
    # For adopt.yml: what to read when the inventory says nothing, and then each host in the inventory's words.
    survey: Callable[[S], Request[Options]] | None = None
    describe: Callable[[Cluster[S]], Mapping[str, Description]] | None = None
