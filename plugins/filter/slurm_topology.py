# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: slurm_topology
short_description: Write Slurm's topology.conf or topology.yaml for a fabric
version_added: 1.0.0
description:
  - Lists each host once, on the switch of its first rail, and the switches above those leaves.
  - A host's name is the first word of its adapter's description.
  - Adapters with a factory description are left out. A warning and a comment in the file name their switch ports.
  - They also name a host whose first rail is missing or on another leaf than that of its like.
author: The ibstack maintainers (@ibstack)
options:
  _input:
    description: A fabric from P(ibstack.infiniband.ib_fabric#filter).
    type: dict
    required: true
  format:
    description: V(conf) for C(topology.conf), or V(yaml) for the C(topology.yaml) of Slurm 25.05 and later.
    type: str
    choices: [conf, yaml]
    default: conf
"""

EXAMPLES = r"""
- name: Write the topology
  ansible.builtin.copy:
    content: "{{ discovery.stdout | ibstack.infiniband.ib_fabric | ibstack.infiniband.slurm_topology }}"
    dest: /etc/slurm/topology.conf
    mode: "0644"
"""

RETURN = r"""
_value:
  description: The text of the file.
  type: str
"""

from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleFilterError
from ansible.utils.display import Display

from ..plugin_utils._fabric import slurm
from ..plugin_utils._fabric.files import checked
from ..plugin_utils._fabric.fleet import Fleet, Subnet
from ..plugin_utils._fabric.model import FabricError
from ..plugin_utils._fabric.rules import pattern


def slurm_topology(fabric: Any, format: str = "conf") -> str:
    writers = {"conf": slurm.topology_conf, "yaml": slurm.topology_yaml}
    if format not in writers:
        raise AnsibleFilterError(f"slurm_topology: format is {format!r}. Write conf or yaml.")
    try:
        fabric = checked(fabric)
        tree = slurm.tree(fabric)
    except FabricError as error:
        raise AnsibleFilterError(f"slurm_topology: {error}") from None
    fleet = Fleet(subnets=[Subnet("", fabric)], pattern_wanted=True)
    flaws = slurm.warnings(fabric, [found.said for found in pattern.check(fleet)])
    for what, fix in flaws:
        Display().warning(f"slurm_topology: {what}. {fix}")
    return writers[format](tree, flaws)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"slurm_topology": slurm_topology}
