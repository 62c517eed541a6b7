# SPDX-License-Identifier: GPL-3.0-or-later
"""The inventory's word on one host. Only subnet managers carry more than a few values."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

from ...module_utils._opensm import conf
from ...module_utils._subnet.partition_file import DEFAULT
from .._core import values
from .._core.inputs import Inputs
from .._core.published import ManagerPort, Pairs
from .._core.refusals import HIDDEN
from .._core.roles import GROUPS
from .._core.values import Invalid
from .._subnet import partitions
from . import options
from .types import Own

GROUP = "ib_subnet_managers"


def read(inputs: Inputs) -> Own:
    reading = partitions.reading(inputs)
    found: Own = {
        "manager": GROUP in inputs.groups,
        "has_managers": len(inputs.members(GROUP)) > 0,
        "has_ufm": len(inputs.members("ib_ufm")) > 0,
        "timeout": inputs.get("opensm_timeout", values.integer(1)),
        "guids": reading.guids,
        "ports": [],
        "listed": {one["pkey"]: partitions.summary(one) for one in reading.listed},
        "member_of": [one["pkey"] for one in reading.joined if one["pkey"] != DEFAULT],
    }
    if found["manager"]:
        found.update(_manager(inputs))
    # With no manager, one copy is enough for `fleet` to check the members.
    if found["manager"] or (not found["has_managers"] and inputs.host == first_member(inputs.members)):
        found["partitions"], found["partition_faults"] = reading.whole()
    inputs.refusals += dict.fromkeys([*reading.faults, *found.get("partition_faults", ())])
    return found


def first_member(members: Callable[[str], Sequence[str]]) -> str | None:
    return next((members(group)[0] for group in GROUPS if len(members(group))), None)


def _manager(inputs: Inputs) -> Own:
    policy = inputs.get("opensm_qos_policy", _policy)
    own = {"routing_engine": ",".join(inputs.get("opensm_routing_engine", options.engines) or ())}
    qos = inputs.get("opensm_qos", values.boolean)
    if policy and qos is False:
        inputs.refuse("opensm_qos", qos, "opensm would ignore opensm_qos_policy", "Set it to true, or drop the policy")
    if policy or qos is not None:
        own["qos"] = "FALSE" if qos is False else "TRUE"
    free = _options(inputs, "opensm_options", inputs.raw("opensm_options"))
    for name, value in free:
        if own.get(name, value) not in (value, ""):
            inputs.refuse(f"opensm_options.{name}", value, f"opensm_{name} says {own[name]}", "Keep one of the two")
    return {
        "ports": _ports(inputs),
        "priority": inputs.get("opensm_priority", values.integer(0, 15)),
        "other_manager": inputs.get("opensm_other_manager", values.choice("refuse", "standby", "displace")),
        "allow_restart": inputs.get("opensm_allow_restart", values.boolean),
        "exclusive": inputs.get("ib_partitions_exclusive", values.boolean),
        "forget": inputs.get("opensm_forget_hosts", values.list_of(values.text)) or [],
        "options": [[name, value] for name, value in own.items() if value and name not in dict(free)] + free,
        "root_guids": sorted(inputs.get("opensm_root_guids", values.list_of(values.guid)) or ()),
        "qos_policy": policy,
        "digests": _digests(inputs),
    }


def _policy(value: Any) -> str:
    if not isinstance(value, str):
        raise Invalid("it is not text", "Give the content of qos-policy.conf")
    lines = [line.rstrip() for line in value.lstrip("\ufeff").strip().splitlines()]
    if not any(re.match(r"\s*end-(qos-levels|qos-ulps)\b", line) for line in lines):
        raise Invalid("it has neither a qos-levels nor a qos-ulps section", "Give the file's content, not its path")
    return "\n".join(lines)


def _options(inputs: Inputs, label: str, raw: Any) -> Pairs:
    """A refusal about the whole does not quote it, since a key may be in there by mistake."""
    pairs: Pairs = []
    given = {name.lower(): value for name, value in (inputs.check(label, raw, values.mapping(), True) or {}).items()}
    for name, value in sorted(given.items()):
        if conf.is_secret(name):
            inputs.refuse(f"{label}.{name}", HIDDEN, "it would show in logs", "Move it to opensm_keys")
        else:
            pairs += inputs.check(f"{label}.{name}", value, lambda item, name=name: options.lines(name, item)) or []  # type: ignore[misc]
    return pairs


def _digests(inputs: Inputs) -> dict[str, str]:
    digests = {}
    for given, value in (inputs.get("opensm_keys", values.mapping(), secret=True) or {}).items():
        name = given.lower()
        if not conf.is_secret(name):
            remedy = "Use sm_key, sa_key, m_key or cc_key, and put other options in opensm_options"
            inputs.refuse("opensm_keys", HIDDEN, "it has an entry that is not the name of a key", remedy)
        elif conf.key_text(value) is None:
            inputs.refuse(f"opensm_keys.{name}", HIDDEN, "it is not a 64-bit number", 'Write "0x" and up to 16 digits')
        else:
            digests[name] = conf.digest(name, value)
    return digests


def _ports(inputs: Inputs) -> list[ManagerPort]:
    raw = values.structure(inputs.raw("opensm_ports"))
    found: list[ManagerPort] = []
    for index, item in enumerate(re.findall(r"[^,\s]+", raw) if isinstance(raw, str) else values.sequence(raw)):
        label = f"opensm_ports[{index}]"
        entry = item if isinstance(item, dict) else {"port": item}
        entry = inputs.check(label, entry, values.mapping(("port", "subnet_prefix", "options")), True)
        if entry is not None:
            pairs = _options(inputs, f"{label}.options", entry.get("options"))
            prefix = inputs.check(f"{label}.subnet_prefix", entry.get("subnet_prefix"), values.optional(values.guid))
            port = inputs.check(label, entry.get("port"), _selector)
            if port:
                found.append({"port": port, "options": pairs + ([["subnet_prefix", prefix]] if prefix else [])})
    return found


def _selector(value: Any) -> str:
    word = values.text(value)
    if isinstance(value, int) or partitions.GUID_LIKE.fullmatch(word):
        return values.guid(value)
    if not re.fullmatch(r"[\w.-]+([/:][0-9]{1,3})?", word, re.ASCII):
        raise Invalid("it does not name a port", "Give a port GUID, mlx5_0/1, an adapter, an interface, or all")
    return "all" if word.lower() == "all" else word.replace(":", "/")
