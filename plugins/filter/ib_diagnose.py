# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: ib_diagnose
short_description: Name what is broken on a host, from its InfiniBand facts
version_added: 1.0.0
description:
  - Runs the node rules and keeps the first causes. C(docs/findings.md) lists every finding.
  - It sends nothing, so it cannot tell that the manager of an ACTIVE port has died. The role C(ib_health) can.
author: The ibstack maintainers (@ibstack)
positional: expect
options:
  _input:
    description: C(ansible_facts.infiniband) from M(ibstack.infiniband.ib_facts), or something that holds it.
    type: dict
    required: true
  expect:
    description: Shaped like C(ib_health_expect), with C(ports), C(rate_gbps) and C(width). By default one port.
    type: dict
  earlier:
    description: The same host's facts from before, to find error counters that have grown since.
    type: dict
  seconds:
    description: How long before that was. Needed with O(earlier).
    type: float
"""

EXAMPLES = r"""
- name: Require eight ports at NDR
  ansible.builtin.assert:
    that: findings | selectattr('severity', 'eq', 'error') | list | length == 0
  vars:
    findings: "{{ ansible_facts.infiniband | ibstack.infiniband.ib_diagnose({'ports': 8, 'rate_gbps': 400}) }}"
"""

RETURN = r"""
_value:
  description:
    - Findings, the gravest first, and among them the lowest layer.
    - Each has C(id), C(severity), C(layer), C(subject), C(evidence), C(cause) and C(fix).
  type: list
  elements: dict
"""

from collections.abc import Callable, Mapping
from typing import Any, cast

from ansible.errors import AnsibleFilterError

from ..module_utils._facts.collect import FORMAT
from ..module_utils._facts.error_counters import growth
from ..module_utils._facts.types import Facts
from ..module_utils._findings.diagnosis import diagnose
from ..module_utils._findings.finding import Finding
from ..module_utils._findings.node import Expect, Node
from ..plugin_utils._core import expect as expectation
from ..plugin_utils._core import values


def ib_diagnose(facts: Any, expect: Any = None, earlier: Any = None, seconds: Any = None) -> list[Finding]:
    node = Node(_facts("its input", facts), Expect(**_parsed("expect", expect, expectation.parse)))
    if earlier is not None:
        before = {port.name: port.facts["counters"] or {} for port in Node(_facts("earlier", earlier)).ports}
        grown = {port.name: growth(before.get(port.name, {}), port.facts["counters"] or {}) for port in node.ports}
        node.probe["counters"] = {"seconds": _parsed("seconds", seconds, values.number()), "growth": grown}
    return diagnose(node)


def _parsed(name: str, value: Any, parser: values.Parser[Any]) -> Any:
    try:
        return parser(value)
    except values.Invalid as error:
        raise AnsibleFilterError(f"ib_diagnose: {name} is {value!r}: {error}.") from None


def _facts(name: str, value: Any) -> Facts:
    for wrapper in ("ansible_facts", "infiniband"):
        if isinstance(value, Mapping) and wrapper in value:
            value = value[wrapper]
    if not isinstance(value, Mapping) or not isinstance(value.get("devices"), list):
        raise AnsibleFilterError(
            f"ib_diagnose: {name} holds no InfiniBand facts. "
            "Run ibstack.infiniband.ib_facts, and give it ansible_facts.infiniband."
        )
    if value.get("format") != FORMAT:
        raise AnsibleFilterError(
            f"ib_diagnose: {name} has format {value.get('format')!r}, and this version reads format {FORMAT}. "
            "Gather the facts again with this version of the collection."
        )
    return cast(Facts, dict(value))


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"ib_diagnose": ib_diagnose}
