# SPDX-License-Identifier: GPL-3.0-or-later
"""The files of a subnet manager: where each packaging has them, and what goes into them."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

from ...module_utils._opensm import conf
from ...module_utils._opensm.installation import DEBIAN_PORTS, MARK, PROGRAM, UNITS
from .._core import steps
from .._core.published import Pairs
from .._core.render import render
from .._core.steps import Change, Step
from . import options
from .types import Own

if TYPE_CHECKING:
    from ...module_utils._opensm.launch import Launch
    from ...module_utils._opensm.probe import Probe
    from ...module_utils._opensm.types import (
        FileKind,
        ManagerFile,
        State,
        View,
    )
    from ...module_utils._system.release import System

# Until opensm is installed and can say where it looks.
DIRECTORIES = {"debian": "/etc/opensm", "redhat": "/etc/rdma", "suse": "/etc/opensm"}
# The unit of a host whose ports are not known, such as an image. opensm takes the first port with a link.
ANY_PORT = "auto"


def directory(probe: Probe, system: System) -> str:
    """The files stay where they are when a change of driver stack brings an opensm that looks elsewhere."""
    return probe["state"]["folder"] if probe["state"] else packaged_directory(probe, system)


def packaged_directory(probe: Probe, system: System) -> str:
    vendor = probe["service"] == "opensmd.service"
    return probe["build"]["directory"] or (
        "/etc/opensm" if vendor else DIRECTORIES.get(system["family"] or "", "/etc/opensm")
    )


def launches(probe: Probe) -> list[Launch]:
    """None once the role's units are there, since its files then have all that these had."""
    return [] if own_units(probe) else probe.get("launches", [])


def config_path(probe: Probe, system: System, launch: Launch | None) -> str:
    return (launch and launch["config"]) or f"{directory(probe, system)}/opensm.conf"


def view(probe: Probe, system: System, launch: Launch | None) -> View:
    """The options of one manager: its file, and over that its flags."""
    empty: View = {"content": None, "mode": None, "options": [], "kept": [], "digests": {}}
    found = probe["files"].get(config_path(probe, system, launch), empty).copy()
    flags = launch["options"] if launch else []
    for part in ("options", "kept"):
        found[part] = [pair for pair in found[part] if pair[0] not in dict(flags)] + flags
    # The role's own line only repeats the priority, and is no option that somebody chose.
    echo = [options.AS_MASTER, dict(found["options"]).get("sm_priority")]
    found["options"] = [pair for pair in found["options"] if pair != echo or pair in found["kept"]]
    return found


def main_view(probe: Probe, system: System) -> View:
    return view(probe, system, next(iter(launches(probe)), None))


def partition_paths(probe: Probe, system: System) -> list[str]:
    views = [view(probe, system, each) for each in launches(probe)] or [main_view(probe, system)]
    named = (dict(each["options"]).get("partition_config_file", "(null)") for each in views)
    usual = f"{directory(probe, system)}/partitions.conf"
    return list(dict.fromkeys(usual if path == "(null)" else path for path in named))


def partitions_in_use(probe: Probe, system: System) -> str | None:
    return _content(probe, partition_paths(probe, system)[0])


def _content(probe: Probe, path: str) -> str | None:
    return probe["files"][path]["content"] if path in probe["files"] else None


def kept_values(probe: Probe, system: System, taken: Collection[str]) -> dict[str, str]:
    main = main_view(probe, system)
    skip = {*taken, *options.RESERVED, *options.BASE}
    return {name: main["digests"].get(name, value) for name, value in main["kept"] if name not in skip}


def unit(guid: str) -> str:
    return f"opensm@{guid}.service"


def log(guid: str) -> str:
    return f"/var/log/opensm.{guid}.log"


def entry(path: str, content: str | None, kind: FileKind = "plain", mode: str | None = "0644") -> ManagerFile:
    return {"path": path, "content": content, "kind": kind, "mode": mode}


def companions(own: Own, partitions: str | None, place: str) -> dict[str, ManagerFile]:
    """Option to the file that it names."""
    found = {}
    if partitions:
        found["partition_config_file"] = entry(f"{place}/partitions.conf", partitions, "partitions")
    if own["root_guids"]:
        found["root_guid_file"] = entry(f"{place}/root-guids.conf", "\n".join([MARK, *own["root_guids"], ""]))
    if own["qos_policy"]:
        found["qos_policy_file"] = entry(f"{place}/qos-policy.conf", f"{MARK}\n{own['qos_policy']}\n")
    return found


def options_file(path: str, kept: Pairs, layers: list[Pairs]) -> ManagerFile:
    """A later layer replaces the options of an earlier one, and all replace what was `kept`."""
    own: Pairs = []
    for layer in layers:
        own = [pair for pair in own if pair[0] not in dict(layer)] + layer
    kept = [pair for pair in kept if pair[0] not in {*dict(own), *options.RESERVED}]
    text = render("opensm", "opensm.conf.j2", mark=MARK, kept=kept, own_part=conf.OWN_PART, own=own)
    return entry(path, text, "options", "0600")


def instance_unit(guid: str, config: str, cache: str, service: str) -> ManagerFile:
    text = render(
        "opensm",
        "instance.service.j2",
        mark=MARK,
        program=PROGRAM,
        service=service,
        guid=None if guid == ANY_PORT else guid,
        gid_end=":".join(re.findall("....", guid[2:])),
        config=config,
        log=log(guid),
        cache=cache,
    )
    return entry(f"{UNITS}/{unit(guid)}", text)


def service_unit(service: str, guids: list[str]) -> ManagerFile:
    return entry(f"{UNITS}/{service}", render("opensm", "group.service.j2", mark=MARK, units=map(unit, guids)))


def debian_ports(probe: Probe, guids: list[str]) -> list[ManagerFile]:
    """What Debian's own service and init script would start. The rest of the file stays."""
    old = _content(probe, DEBIAN_PORTS)
    if old is None:
        return []
    line = f'PORTS="{" ".join(guids)}"' if guids else "PORTS=NONE"
    text, count = re.subn(r"(?m)^[ \t]*PORTS=.*$", line, old)
    return [
        entry(DEBIAN_PORTS, text if count else f"{old.rstrip()}\n{line}\n", mode=probe["files"][DEBIAN_PORTS]["mode"])
    ]


def drop_ins(probe: Probe) -> list[ManagerFile]:
    """systemd would put these in place of the role's own command. Their flags are among the kept options."""
    started = re.compile(r"(?m)^[ \t]*(ExecStart|Type|PIDFile)[ \t]*=(.*\\\n)*.*\n?")
    return [
        entry(path, started.sub("", file["content"]), mode=file["mode"])
        for path, file in probe["files"].items()
        if ".service.d/" in path and file["content"] and not own_units(probe)
    ]


def own_units(probe: Probe) -> list[str]:
    return [
        path
        for path, file in probe["files"].items()
        if path.startswith(UNITS) and (file["content"] or "").startswith(MARK)
    ]


def changed(probe: Probe, wanted: list[ManagerFile]) -> list[ManagerFile]:
    def differs(file: ManagerFile) -> bool:
        old = probe["files"].get(file["path"])
        return (old["content"], old["mode"]) != (file["content"], file["mode"]) if old else file["content"] is not None

    return [file for file in wanted if differs(file)]


def as_steps(probe: Probe, changes: list[ManagerFile], links: Mapping[str, str | None]) -> list[Step]:
    found = []
    for file in changes:
        old = probe["files"].get(file["path"])
        found.append(steps.file(file, old))
        if old and file["content"] and file["kind"] == "options":
            before, after = dict(old["options"]), dict(conf.parse(file["content"]))
            names = [name for name in {**before, **after} if before.get(name) != after.get(name)]
            edits = tuple(Change(file["path"], name, before.get(name), after.get(name)) for name in names)
            found[-1].changes = edits or found[-1].changes
    for path, target in links.items():
        change = Change(path, "", None, f"link to {target}") if target else Change(path, "", "present", "absent")
        found.append(Step(f"{'link' if target else 'remove'} {path}", change, kind="file"))
    return found


def record(state: State | None, memory: State) -> list[Step]:
    if state and all(state.get(key) == value for key, value in memory.items() if key != "pending"):
        return []
    change = Change("record of the managers and members", "", "outdated" if state else None, "current")
    return [Step("record the ports of the managers and of the partitions' members", change)]
