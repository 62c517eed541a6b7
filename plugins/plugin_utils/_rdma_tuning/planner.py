# SPDX-License-Identifier: GPL-3.0-or-later
"""Locked memory and node descriptions."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict

from .._core import context as core  # pylint: disable=unused-import
from .._core import published, steps, values
from .._core.context import Request, Role
from .._core.inputs import Inputs
from .._core.render import render
from .._core.steps import Change, Plan, Step

if TYPE_CHECKING:
    from ...module_utils._rdma_tuning.probe import Options, Probe

NAME = "rdma_tuning"
UNLIMITED = -1
LIMITS = "/etc/security/limits.d/90-ibstack-memlock.conf"
MEMLOCK = "/etc/systemd/system/{}.d/90-ibstack-memlock.conf"
NDD = "rdma-ndd.service"
DESCRIPTION = f"/etc/systemd/system/{NDD}.d/90-ibstack-description.conf"
DEFAULT_FORMAT = "%h %d"
# The attribute holds 64 bytes; rdma-ndd keeps one of them for the end of the string.
LONGEST_DESCRIPTION = 63


class Own(TypedDict):
    memlock: int | None
    services: list[str]
    description: str | None


class Settings(published.Settings):
    rdma_tuning: Own


Context: TypeAlias = "core.Context[Settings, Probe, None]"


def settings(inputs: Inputs) -> Own:
    limit = inputs.get("rdma_tuning_memlock", _kibibytes)
    services = inputs.get("rdma_tuning_memlock_services", values.list_of(_service))
    return {
        "memlock": limit,
        "services": [] if limit is None else services,
        "description": inputs.get("rdma_tuning_node_description", _format),
    }


def _kibibytes(value: Any) -> int | None:
    word = str(value).strip().lower()
    if word in ("unlimited", "infinity", "-1", "true", "yes"):
        return UNLIMITED
    if word in ("false", "no", "off"):
        return None
    size = re.fullmatch(r"([0-9]{1,12}) ?(?:([kmgt])(?:i?b)?)?", word)
    if not size or not int(size[1]):
        raise values.Invalid("it is not a size", "Write unlimited, a number of KiB, a size such as 64G, or false")
    return int(size[1]) << 10 * "kmgt".index(size[2] or "k")


def _service(value: Any) -> str:
    name = values.name(200, extra="@:")(value).removesuffix(".service")
    if name.endswith("@"):
        raise values.Invalid("it is a template", "Name an instance, such as slurmd@node1")
    return f"{name}.service"


def _format(value: Any) -> str:
    line = values.text(value)
    if re.search(r'%(?![hd])|["\\]|[^ -~]', line) or len(line) > LONGEST_DESCRIPTION:
        raise values.Invalid(
            "it is not a format that rdma-ndd takes",
            f"Use at most {LONGEST_DESCRIPTION} ASCII characters, no quote or backslash, and % only in %h and %d",
        )
    return line


def request(settings: Settings) -> Request[Options]:
    services = settings["rdma_tuning"]["services"]
    return Request(
        files=[LIMITS, MEMLOCK.format("*"), DESCRIPTION],
        units=[*services, NDD],
        probe={"services": services},
    )


def plan(context: Context) -> Plan:
    own = context.settings["rdma_tuning"]
    wanted = _files(own)
    ours = re.compile("|".join((re.escape(LIMITS), re.escape(DESCRIPTION), MEMLOCK.format("[^/]+"))))
    found = context.edits(
        {**wanted, **{path: None for path in context.files if ours.fullmatch(path) and path not in wanted}}
    )
    changed = {step.file["path"] for step in found if step.file}
    if context.common["activate"]:
        units = [context.units[name] for name in (*own["services"], NDD)]
        unread = any(unit["exists"] and unit["needs_reload"] for unit in units)
        found += [steps.reload_systemd()] if context.system["systemd"] and (unread or changed - {LIMITS}) else []
        found += _raise_limits(context) + _describe(context, DESCRIPTION in changed)
    lacks_ndd = own["description"] and context.final and not context.units[NDD]["exists"]
    notice = "rdma-ndd is not installed, so the node description will not outlast a reboot."
    return {"steps": found, "notices": [notice] if lacks_ndd else []}


def _files(own: Own) -> dict[str, str]:
    files = {}
    if own["memlock"] is not None:
        unlimited = own["memlock"] == UNLIMITED
        files[LIMITS] = render(NAME, "limits.conf.j2", limit="unlimited" if unlimited else own["memlock"])
        unit = render(NAME, "memlock.conf.j2", limit="infinity" if unlimited else f"{own['memlock']}K")
        files.update({MEMLOCK.format(service): unit for service in own["services"]})
    if own["description"]:
        files[DESCRIPTION] = render(NAME, "description.conf.j2", format=own["description"])
    return files


def _raise_limits(context: Context) -> list[Step]:
    """prlimit gives a running service the limit with no restart. A limit is never lowered under a running one."""
    limit = context.settings["rdma_tuning"]["memlock"]
    commands = []
    for service, now in context.probe["memlock"].items():
        if limit is not None and now != UNLIMITED and (limit == UNLIMITED or now < limit * 1024):
            value = "unlimited" if limit == UNLIMITED else limit * 1024
            argv = ["prlimit", "--pid", str(context.units[service]["pid"]), f"--memlock={value}:{value}"]
            change = Change(f"running {service}", "memlock", now, value)
            commands.append(steps.run(f"raise the locked memory of the running {service}", change, {"argv": argv}))
    return commands


def _describe(context: Context, format_changes: bool) -> list[Step]:
    chosen = context.settings["rdma_tuning"]["description"]
    host = context.system["hostname"].partition(".")[0]
    commands: list[Step] = []
    for device in context.facts["devices"]:
        now = device["node_description"]
        # A virtual function's description belongs to the hypervisor.
        if device["kind"] != "infiniband" or device["virtual_function"] or now is None:
            continue
        text = (chosen or DEFAULT_FORMAT).replace("%h", host).replace("%d", device["name"])
        text = text[:LONGEST_DESCRIPTION].strip()
        # Vendor stacks write "host HCA-1" at each boot. That serves, and replacing it would never converge.
        if now != text and (chosen or not re.match(rf"{re.escape(host)}(\W|$)", now)):
            argv = ["tee", f"/sys/class/infiniband/{device['name']}/node_desc"]
            change = Change(device["name"], "description", now, text)
            commands.append(steps.run(f"describe {device['name']} as {text}", change, {"argv": argv, "stdin": text}))
    if context.units[NDD]["active"] == "active" and (format_changes or (chosen and commands)):
        change = Change(NDD, "", "running", "restarted")
        commands.insert(0, steps.run(f"restart {NDD}", change, {"argv": ["systemctl", "try-restart", NDD]}))
    return commands


ROLE = Role("drivers", settings, request, plan)
