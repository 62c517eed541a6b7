# SPDX-License-Identifier: GPL-3.0-or-later
"""The plan of a host in `ib_subnet_managers`."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, cast

from ...module_utils._opensm import conf
from ...module_utils._opensm.installation import DEBIAN_PORTS, SERVICES, UNITS
from ...module_utils._subnet.ports import of_facts
from .._core import published, steps
from .._core.published import Pairs
from .._core.refusals import HIDDEN
from .._core.steps import Change, Interruption, Step
from .._hostlist import fold
from .._subnet import ports
from .._subnet.ports import Chosen
from . import files, guards, in_place, inherited, membership, options
from .heritage import Heritage
from .settings import GROUP
from .types import Context, Plan

if TYPE_CHECKING:
    from ...module_utils._opensm.types import (
        Action,
        Due,
        ManagerFile,
        Spec,
        State,
        View,
    )

PACKAGES = ("opensm", "infiniband-diags")
# The files that opensm finds in its own directory unless an option names them.
FOUND_BY_NAME = (("partition_config_file", "partitions.conf"), ("qos_policy_file", "qos-policy.conf"))
LOG_INFO = 0x02
STATES: dict[Action | None, tuple[str, str, Interruption | None]] = {
    "start": ("stopped", "running", None),
    "reload": ("running", "reloaded", None),
    "restart": ("running", "restarted", "manager restart"),
}
_RANK = (None, "wait", "reload", "restart", "start")


class ManagerPlan:
    def __init__(self, context: Context) -> None:
        self.context, self.probe, self.share = context, context.probe, context.share
        self.own = context.settings["opensm"]
        self.live = context.common["activate"]
        self.state = self.probe["state"] or cast("State", {})
        # The ports on which no manager has come up yet, and those on which one has.
        self.untried = self.state.get("untried", [])
        self.proven = [guid for guid in self.state.get("ports", []) if guid not in self.untried]
        self.directory = files.directory(self.probe, context.system)
        self.heritage = Heritage(context)
        # By port, the managers that somebody else started and that still run.
        running = [each for each in self.probe["launches"] if each["process"]]
        self.foreign = inherited.by_port(self.probe, context.system, context.facts, running)
        self.companions = files.companions(self.own, self.share["partitions"], self.directory)
        self.running = {process["unit"]: process["id"] for process in self.probe["processes"]}
        self.launchers = [
            name
            for name in SERVICES
            if name in self.running or (name in context.units and context.units[name]["sub"] == "running")
        ]
        self.notices = guards.notices(context)
        self.wanted: list[ManagerFile] = list(self.companions.values())
        self.rekeyed: list[ManagerFile] = []
        self.keys: list[str] = []
        self.pending: dict[str, Due] = {}

    def make(self) -> Plan:
        context, service = self.context, self.probe["service"]
        for refusal in self.share["refusals"] if context.final else ():
            context.refuse(*refusal)
        if self.live and not context.system["systemd"]:
            context.refuse("ib_activate", True, "systemd does not run here", "Set it to false in a chroot or an image")
        chosen = self._ports()
        guids = [port["id"] for port in chosen if port["id"] != files.ANY_PORT]
        why = inherited.why_restart(context, chosen, self.foreign) if self.foreign else []
        processes = {guid: each["process"] for guid, each in self.heritage.launches.items() if each["process"]}
        if processes and not why and not self.own["allow_restart"] and all(one["unit"] for one in processes.values()):
            guards.other_subnets(context, guids)
            return in_place.plan(context, chosen, processes)
        inherited.refuse_units(context)
        if inherited.starts_on_every_port(self.probe, context.system) and not (
            self.heritage.launches or self.own["ports"]
        ):
            self.notices.append("PORTS=ALL started a manager on every port. For more than one, list opensm_ports.")
        instances = [self._instance(port, first=not index) for index, port in enumerate(chosen)]
        if self.live and chosen and not self.own["allow_restart"]:
            self._protect_foreign(instances, why)
        if chosen and not any(one["action"] for one in instances):
            guards.other_subnets(context, guids)
        stop = self._unwanted({one["unit"] for one in instances}) if chosen else []
        changes, links = self._changes([port["id"] for port in chosen], guids)
        memory: State = {**self.share["memory"], "ports": guids, "folder": self.directory, "pending": self.pending}
        memory["untried"] = [port["id"] for port in chosen if port["id"] in guids and not self._has_come_up(port)]
        self.heritage.record(memory)
        record = files.record(self.probe["state"], memory)
        acting = [one for one in instances if one["action"] and one["device"] and self.live]
        packages = [] if self.probe["installed"] else list(PACKAGES)

        found = steps.install(packages) + files.as_steps(self.probe, changes, links)
        if packages and context.system["family"] == "debian":
            # Its package would start a manager on every port.
            found[0].file = next(iter(files.debian_ports(self.probe, [])), files.entry(DEBIAN_PORTS, "PORTS=NONE\n"))
        found += record
        for unit in self.launchers + stop if self.live and chosen else ():
            found.append(Step(f"stop {unit}", Change(unit, "", "running", "stopped", "manager restart")))
        found += [self._step(one) for one in acting]
        found += (
            []
            if chosen
            else [Step("start the manager once the driver is up", Change("subnet manager", "", *STATES["start"]))]
        )
        if changes and self.share["unseen"] and self.state:
            self.notices.append(f"{fold(self.share['unseen'])}: not in this run, so it keeps its old configuration.")
        if self.pending and not self.live:
            self.notices.append("The running manager takes up its new files in a run with ib_activate: true.")
        return {
            "steps": found,
            "notices": self.notices,
            "guids": guids,
            "priority": self.share["priority"],
            "packages": packages,
            "configure": bool(changes or links or record),
            "files": changes,
            "links": links,
            "main": f"{self.directory}/opensm.conf",
            "memory": memory,
            "service": service,
            "instances": acting,
            "stop": stop if self.live else [],
            "peers": [host for host in self.share["managers"] if host not in self.share["unseen"]],
            "elsewhere": self.share["elsewhere"],
            "rekeys": bool(self._changed_keys()),
        }

    def _protect_foreign(self, instances: list[Spec], why: list[str]) -> None:
        """A standby that this run starts comes up first, and the host then checks that it is on the same subnet."""
        specs = {one["guid"]: one for one in instances if one["action"] in ("start", "restart")}
        for guid in self.foreign:
            if inherited.has_standby(self.context, guid):
                continue
            if guid in specs and self.share["idle"]:
                specs[guid]["needs_standby"] = True
            else:
                inherited.refuse_restart(self.context, guid, why)

    def _step(self, instance: Spec) -> Step:
        action = instance["action"]
        if action not in STATES:
            return Step(f"wait for the manager on {instance['guid']}", kind="wait")
        keys = [Change("subnet manager", name, HIDDEN, "as in opensm_keys") for name in self.keys]
        return Step(f"{action} the manager on {instance['guid']}", Change("subnet manager", "", *STATES[action]), *keys)

    def _has_come_up(self, port: Chosen) -> bool:
        return port["id"] in self.proven or (files.unit(port["id"]) in self.running and port.get("state") == "ACTIVE")

    def _changed_keys(self) -> set[str]:
        """The keys that a manager of this host has had, or has done without, and that are to be others."""
        if self.heritage.main["content"] is None and not self.running:
            return set()  # The file is lost, as with a change of stack, and tells nothing.
        old = self.heritage.main["digests"]
        new = {**{name: old[name] for name, _value in self.heritage.main["kept"] if name in old}, **self.own["digests"]}
        return {name for name in {*old, *new} if old.get(name) != new.get(name) and (self.state or self.running)}

    def _ports(self) -> list[Chosen]:
        context, wanted = self.context, self.own["ports"]
        interfaces = [one["name"] for one in published.interfaces(context.settings)]
        before = list(self.heritage.launches) or self.state.get("ports", [])
        able = ports.candidates(context.facts, before)
        gone = [guid for guid in self.heritage.launches if all(guid != port["id"] for port in able)]
        if gone and self.live and context.final and not wanted:
            self.notices.append(f"The earlier manager was set up for {', '.join(gone)}, which this host does not have.")
        if not self.live and not wanted and not self.running:
            # Perhaps an image, which must not take the GUID of the machine that builds it.
            return [_unseen(guid, []) for guid in before or self.own["guids"][:1] or [files.ANY_PORT]]
        chosen, missing = ports.select(wanted, context.facts, before, interfaces, self.untried if self.live else ())
        if not self.live and all(word.startswith("0x") for word in missing):
            chosen += [_unseen(item["port"], item["options"]) for item in wanted if item["port"] in missing]
            order = [item["port"] for item in wanted]
            chosen.sort(key=lambda port: order.index(port["id"]) if port["id"] in order else 0)
            return chosen or [_unseen(guid, []) for guid in before or [files.ANY_PORT]]
        if missing and (context.final or ports.candidates(context.facts)) and not context.is_due("ofed"):
            remedy = f"Its ports are: {ports.listing(context.facts)}" if self.live else "Give port GUIDs"
            context.refuse("opensm_ports", ", ".join(missing), "the host has no such InfiniBand port", remedy)
        elif not chosen and context.final:
            remedy = "Run doctor.yml to see why, or choose another host"
            if of_facts(context.facts.get("devices") or []):
                remedy = (
                    "A virtual function runs none, and a multi-plane port needs its SMI device. Choose another host"
                )
            context.refuse(GROUP, context.host, "the host has no InfiniBand port that can run a manager", remedy)
        return [] if missing else chosen

    def _instance(self, port: Chosen, first: bool) -> Spec:
        guid = port["id"]
        unit = files.unit(guid)
        path = f"{self.directory}/opensm.conf" if first else f"{self.directory}/opensm-{guid}.conf"
        given = self.own["options"] + port["options"]
        guards.known_options(self.context, given)
        for name in self.companions.keys() & dict(given).keys():
            reason = f"the role writes {self.companions[name]['path']} from the inventory"
            self.context.refuse(f"opensm_options.{name}", dict(given)[name], reason, "Leave the option out")
        kept, source = self.heritage.kept(guid, path, first)
        moved = self.directory != files.packaged_directory(self.probe, self.context.system)
        layers = [
            [[name, f"{self.directory}/{file}"] for name, file in FOUND_BY_NAME if moved and name not in dict(kept)],
            [[name, value] for name, value in options.BASE.items()] + self._priorities(guid, kept),
            [[name, file["path"]] for name, file in self.companions.items()],
            self.own["options"],
            port["options"],
            [[name, conf.HIDDEN] for name in sorted(self.own["digests"])],
        ]
        config = files.options_file(path, kept, layers)
        config["keys_from"] = source
        unit_file = files.instance_unit(guid, path, self.heritage.cache(guid, first), self.probe["service"])
        self.wanted += [config, unit_file]
        lines = conf.parse(config["content"] or "")
        old = self.probe["files"].get(path)
        keys = [name for name, digest in self.own["digests"].items() if old and old["digests"].get(name) != digest]
        self.rekeyed += [config] if keys else []
        self.keys += keys

        runs = unit in self.running and not self.launchers
        action: Action | None = self._change(config, unit_file, keys) if runs else "start"
        if runs and guid in self.foreign:
            action = "restart"
        due = self.state.get("pending", {}).get(unit)
        if runs and due and due["process"] == self.running[unit]:
            action = max(action, due["action"], key=_RANK.index)
        if runs and action:
            self.pending[unit] = {"action": action, "process": self.running[unit]}
        elif runs and port["device"] and port["physical_state"] == "LinkUp" and port["state"] != "ACTIVE":
            action = "wait"
        if self.live and port["device"]:
            self._guard(
                port, action, lines, self.heritage.main if self.heritage.launches else old or self.heritage.main
            )
        engine = dict(lines).get("routing_engine", "").partition(",")[0]
        return {
            "unit": unit,
            "guid": guid,
            "device": port["device"],
            "action": action,
            "log": files.log(guid) if _logs_sweeps(dict(lines)) else None,
            "engine": None if engine in ("", "(null)") else engine,
            "look_first": guards.second_look(self.context, port) if action == "start" else None,
        }

    def _priorities(self, guid: str, kept: Pairs) -> Pairs:
        """NVIDIA's opensm takes another priority once it is master. The declared order needs the two to be equal."""
        number, usual = self.heritage.priority(guid), self.probe["build"]["defaults"].get(options.AS_MASTER)
        chosen_earlier = dict(kept).get(options.AS_MASTER, usual) != usual
        return [["sm_priority", number], *([] if usual is None or chosen_earlier else [[options.AS_MASTER, number]])]

    def _change(self, config: ManagerFile, unit_file: ManagerFile, keys: list[str]) -> Action | None:
        """What a running manager needs in order to take up the files."""
        old = self.probe["files"].get(config["path"])
        partitions = self.share["partitions"]
        if (
            old is None
            or files.changed(self.probe, [unit_file])
            or options.needs_restart(old["options"], conf.parse(config["content"] or ""))
            or any(name not in options.LIVE for name in keys)
            or (
                partitions
                and membership.needs_restart(files.partitions_in_use(self.probe, self.context.system), partitions)
            )
        ):
            return "restart"
        differs = keys or old["options"] != conf.parse(config["content"] or "")
        return "reload" if differs or files.changed(self.probe, list(self.companions.values())) else None

    def _guard(self, port: Chosen, action: str | None, lines: Pairs, old: View) -> None:
        context = self.context
        ours = [unit for unit in self.running if unit in SERVICES or (unit or "").startswith("opensm@")]
        if action == "start" and port["is_sm"] and not (ours or self.launchers):
            pids = ", ".join(str(process["pid"]) for process in self.probe["processes"]) or "unknown"
            reason = f"{port['name']} has a manager that was not started by opensm's service (process {pids})"
            context.refuse(GROUP, context.host, reason, "It was left alone. Stop it, and run again")
        new_priority = dict(old["options"]).get("sm_priority", "0") != dict(lines)["sm_priority"]
        joins = action == "start" and port["id"] not in self.foreign
        self.notices += guards.other_managers(context, port, joins or new_priority)
        if action == "start" and not self.proven and not any((unit or "").startswith("opensm@") for unit in ours):
            guards.first_start(context)
        if action == "start" or not self.state:
            guards.subnet_prefix(context, port, lines)
        if "sm_key" in self._changed_keys():
            guards.key_change(context)
        if port["physical_state"] != "LinkUp" and not action:
            self.notices.append(f"The manager on {port['name']} has no link, so it cannot manage or take over.")

    def _unwanted(self, units: set[str]) -> list[str]:
        return sorted(unit for unit in self.running if unit and unit.startswith("opensm@") and unit not in units)

    def _changes(self, names: list[str], guids: list[str]) -> tuple[list[ManagerFile], dict[str, str | None]]:
        service = self.probe["service"]
        if not names:
            return files.changed(self.probe, self.wanted), {}
        wanted = [*self.wanted, files.service_unit(service, names), *files.debian_ports(self.probe, guids)]
        wanted += files.drop_ins(self.probe)
        paths = {file["path"] for file in wanted}
        further = [path for path in self.probe["files"] if re.search(r"/opensm-0x[0-9a-f]{16}\.conf$", path)]
        wanted += [files.entry(path, None) for path in files.own_units(self.probe) if path not in paths]
        wanted += [files.entry(path, None, "options") for path in further if path not in paths]
        changes = files.changed(self.probe, wanted)
        changes += [file for file in self.rekeyed if file not in changes]

        boot = f"{UNITS}/multi-user.target.wants/{service}"
        name = service.removesuffix(".service")
        links: dict[str, str | None] = {
            path: None for path in self.probe["links"] if not path.endswith((service, name))
        }
        return changes, links if boot in self.probe["links"] else {**links, boot: f"{UNITS}/{service}"}


def _unseen(guid: str, own_options: Pairs) -> Chosen:
    """A port that is known by its GUID alone."""
    return cast(Chosen, {"id": guid, "device": None, "options": own_options})


def _logs_sweeps(values: dict[str, str]) -> bool:
    flags = conf.key_text(values.get("log_flags", "3"))
    return values.get("force_log_flush") == "TRUE" and flags is not None and bool(int(flags, 16) & LOG_INFO)
