# SPDX-License-Identifier: GPL-3.0-or-later
"""Judge a host by the node rules. It has no steps; at most it waits for what may still come up."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeAlias, TypedDict

from ...module_utils._facts.attributes import port_name
from ...module_utils._facts.functions import DATA
from ...module_utils._findings.diagnosis import diagnose
from ...module_utils._findings.finding import Finding
from ...module_utils._findings.node import Declared, Expect, Node, addresses
from .._core import context as core  # pylint: disable=unused-import
from .._core import expect, published, steps, values
from .._core.context import Cluster, Description, Request, Role
from .._core.inputs import Inputs
from .._subnet import ports as manager_ports
from .._subnet.virtual import guid_prefix

if TYPE_CHECKING:
    from ...module_utils._facts.types import Pulse
    from ...module_utils._ib_health.probe import Options

# What a link that is still training, or a manager that is still sweeping, looks like.
MAY_PASS = (
    "link-down",
    "link-disabled",
    "virtual-function-down",
    "no-subnet-manager",
    "manager-not-serving",
    "ipoib-no-carrier",
    "pkey-missing",
    "pkey-index-zero",
)


class Own(published.Checks):
    wait: int
    interval: int


class Settings(published.Everything):
    ib_health: Own


class Wait(TypedDict):
    """The arguments of _ib_wait."""

    devices: list[str]
    count: int
    ports: list[str]
    interfaces: list[str]
    timeout: int


class Plan(steps.Plan, total=False):
    expected: list[str]
    wait: Wait | None
    errors: list[str]
    remarks: list[str]


Context: TypeAlias = "core.Context[Settings, Pulse | None, None]"


def settings(inputs: Inputs) -> Own:
    return {
        "expect": inputs.get("ib_health_expect", expect.parse) or {},
        "wait": inputs.get("ib_health_wait", values.integer(0, 3600)),
        "interval": inputs.get("ib_health_interval", values.integer(0, 3600)),
    }


def request(settings: Settings) -> Request[Options]:
    return Request(probe={"interval": settings["ib_health"]["interval"]} if settings["ib_common"]["activate"] else None)


def plan(context: Context) -> Plan:
    own = context.settings["ib_health"]
    unchecked = _why_unchecked(context)
    if unchecked:
        nothing: Plan = {"findings": [], "expected": [], "wait": None, "errors": []}
        return {"checked": False, "unchecked": unchecked, "remarks": [f"Not checked: {unchecked}."], **nothing}
    node = Node(context.facts, _expect(context), context.probe or {"managers": {}})
    findings = diagnose(node)
    errors = [finding for finding in findings if finding["severity"] == "error"]
    waits = own["wait"] and not context.check_mode and any(error["id"] in MAY_PASS for error in errors)
    return {
        "checked": True,
        "unchecked": None,
        "findings": findings,
        "expected": [f"{port.device['name']}/{port.facts['number']}" for port in node.ports if port.expected],
        "settling": bool(waits),
        "wait": _wait(node, own["wait"]) if waits else None,
        "errors": [sentence(each) for each in errors],
        "remarks": [sentence(each) for each in findings if each["severity"] == "warning"],
    }


def sentence(finding: Finding) -> str:
    return "{id}: {subject}: {evidence}. {cause} {fix}".format(**finding)


def _why_unchecked(context: Context) -> str | None:
    if not context.common["activate"]:
        return "ib_activate is false"
    return None if context.final else "it has changes that are not applied yet"


def _expect(context: Context) -> Expect:
    """What the user declared, and every port and interface that another role is told to use."""
    declared = Expect(**context.settings["ib_health"]["expect"])
    groups = context.common["groups"]
    interfaces = published.interfaces(context.settings)
    rails = [each for each in interfaces if not each["parent"] and not each["members"]]
    return declared._replace(
        ports=max(declared.ports, _cables(context, [each["name"] for each in rails])),
        interfaces=tuple(each["name"] for each in interfaces),
        named_ports=_manager_ports(context) + _virtual_ports(context),
        xeon_phi="ib_xeon_phi" in groups,
        gpu="ib_gpu" in groups,
        declared=tuple(map(_declared, interfaces)),
    )


def _lasting(context: Context) -> Expect:
    """For ibstack-check, without the ports that were chosen for having a link now.

    A virtual function may also go to a guest at any time, and the rules see by themselves where a manager runs.
    """
    devices = [port["device"] for port in manager_ports.candidates(context.facts)]
    items = (context.settings.get("opensm") or {}).get("ports") or ()
    wanted = [item for item in items if item["port"] != "all" and devices.count(item["port"]) < 2]
    # A chroot sees the hardware of the machine that builds the image.
    visible = context.common["activate"] or context.system["systemd"]
    ports = manager_ports.select(wanted, context.facts)[0] if wanted and visible else []
    return _expect(context)._replace(named_ports=tuple(port["id"] for port in ports))


def _cables(context: Context, interfaces: list[str]) -> int:
    """How many cables these interfaces need. One that the host lacks is taken to have its own."""
    if len(interfaces) < 2:
        return len(interfaces)
    node = Node(context.facts)
    ports = {each["name"]: port for port in node.all_ports for each in port.interfaces}
    found = {ports[name].cable or ports[name] for name in interfaces if name in ports}
    return len(found.intersection(node.rails)) + sum(
        name not in ports or ports[name].function not in DATA for name in interfaces
    )


def _declared(item: published.Interface) -> Declared:
    given = tuple(filter(None, (item["address"], item["address6"], *item["addresses"])))
    open_mode = item["open_mode"]
    return Declared(item["name"], given, None if open_mode else item["mode"], None if open_mode else item["mtu"])


def _manager_ports(context: Context) -> tuple[str, ...]:
    """Those that the opensm role chose in this run, and for a run without it those that `opensm_ports` names."""
    guids = list(context.plans["opensm"].get("guids", ())) if "opensm" in context.plans else []
    wanted = (context.settings.get("opensm") or {}).get("ports")
    if wanted:
        guids += [port["id"] for port in manager_ports.select(wanted, context.facts)[0]]
    return tuple(dict.fromkeys(guids))


def _virtual_ports(context: Context) -> tuple[str, ...]:
    """One function that ib_adapter made on each active port. It shows whether the manager serves them all."""
    if not ("ib_adapter" in context.settings and context.settings["ib_adapter"]["vfs"]):
        return ()
    devices = context.facts["devices"]
    active = [each["pci"] for each in devices if any(port["state"] == "ACTIVE" for port in each["ports"])]
    prefixes = {f"0x{guid_prefix(context.host, address)}" for address in active if address}
    made = {(each["node_guid"] or "")[:-2]: each["name"] for each in reversed(devices)}
    return tuple(port_name(name, 1) for prefix, name in made.items() if prefix in prefixes)


def _wait(node: Node, seconds: int) -> Wait:
    """It asks for no more than the host has, so that it can end early."""
    used = [
        each["name"]
        for each in node.interfaces
        if each["up"]
        and (each["name"] in node.expect.interfaces or addresses(each))
        and any(port.expected and (port.named or port.linked) for port in node.ports_of(each))
        and (addresses(each) or not any(other["parent"] == each["name"] for other in node.interfaces))
    ]
    return {
        "devices": list(dict.fromkeys(port.device["name"] for port in node.ports if port.named or port in node.rails)),
        "count": sum(port.expected for port in node.ports),
        "ports": [port.name for port in node.ports if port.named],
        "interfaces": used,
        "timeout": seconds,
    }


def describe(cluster: Cluster[Settings]) -> dict[str, Description]:
    found = {host: Description() for host in cluster.playing}
    for host, said in found.items():
        context = cluster.context(host, "ib_health")
        node = Node(context.facts)
        rates = [port.facts["rate_gbps"] for port in node.rails if port.active and port.facts["rate_gbps"]]
        if rates:
            lowest = int(min(rates)) if min(rates) == int(min(rates)) else min(rates)
            said.variables["ib_nodes"]["ib_health_expect"] = {"ports": len(rates), "rate_gbps": lowest}
        elif node.rails and context.common["activate"]:
            said.notes.append("No port is ACTIVE, so none is expected with its rate.")
    return found


ROLE = Role("health", settings, request, plan, reads=("ipoib", "opensm", "ufm"), expects=_lasting, describe=describe)
