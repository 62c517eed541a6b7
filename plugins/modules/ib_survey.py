#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: ib_survey
short_description: Read the cables, subnet managers and error counters of whole subnets
version_added: 1.0.0
description:
  - Runs C(ibnetdiscover), C(saquery), C(sminfo) and C(ibqueryerrors) once for each subnet that the ports are on.
  - It asks the switches for their firmware with C(vendstat), and the ports of slow links for their settings with
    C(iblinkinfo) and C(smpquery). The questions of each kind end after 15 seconds.
  - It changes nothing and clears no counter. It needs root, C(ib_umad) and the package C(infiniband-diags).
  - The role C(ib_fabric) runs it on one host of each subnet, and keeps the result on the controller.
author: The ibstack maintainers (@ibstack)
options:
  ports:
    description: The local ports to look from.
    type: list
    elements: dict
    required: true
    suboptions:
      device:
        description: The adapter, such as C(mlx5_0).
        type: str
        required: true
      port:
        description: The number of the port.
        type: int
        default: 1
      guid:
        description: The port's GUID. With it, a port on a subnet that was already read is left out.
        type: str
  managers:
    description: Ports that say that they run a subnet manager, each with C(guid) and C(lid). They are asked too.
    type: list
    elements: dict
    default: []
  interval:
    description: Seconds between two readings of the error counters. If all are zero, they are read once.
    type: float
    default: 5
  timeout:
    description: Seconds that the discovery of a subnet may take, and a scan of its counters for each 2,000 nodes.
    type: float
    default: 300
extends_documentation_fragment: [ibstack.infiniband.attributes.read_only]
"""

EXAMPLES = r"""
- name: Read the subnet on the first port
  ibstack.infiniband.ib_survey:
    ports:
      - device: mlx5_0
  register: survey

- name: Count its cables
  ansible.builtin.debug:
    msg: "{{ (survey.subnets[0].text | ibstack.infiniband.ib_fabric).links | length }}"
"""

RETURN = r"""
subnets:
  description: One entry for each subnet, and one for each port that could not be used.
  returned: success
  type: list
  elements: dict
  contains:
    device:
      description: The adapter that it was read from.
      type: str
    port:
      description: The port that it was read from.
      type: int
    failure:
      description: Why the discovery failed. Such an entry has none of the keys below.
      type: str
    text:
      description: The output of C(ibnetdiscover), after its complaints about nodes that did not answer.
      type: str
    managers:
      description: The subnet managers that answered. Null if they could not be asked.
      type: list
      elements: dict
    errors:
      description: The ports with physical errors C(before) and C(after) C(seconds). Null if they could not be read.
      type: dict
    firmware:
      description: The firmware of each switch that answered, by GUID. Absent if the subnet has no master.
      type: dict
    abilities:
      description:
        - The ports of up to 128 links that run below what both ends support, each with C(guid), C(port),
          C(supported_speeds), C(enabled_speeds), C(supported_widths) and C(enabled_widths). Absent like C(firmware).
      type: list
      elements: dict
    problems:
      description: Why C(managers) or C(counters) could not be read.
      type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._fabric.survey import survey
from ..module_utils._system.module import answer


def main() -> None:
    port = {"device": {"type": "str", "required": True}, "port": {"type": "int", "default": 1}, "guid": {"type": "str"}}
    options = {
        "ports": {"type": "list", "elements": "dict", "required": True, "options": port},
        "managers": {"type": "list", "elements": "dict", "default": []},
        "interval": {"type": "float", "default": 5},
        "timeout": {"type": "float", "default": 300},
    }
    answer(AnsibleModule(options, supports_check_mode=True), lambda module: {"subnets": survey(**module.params)})


if __name__ == "__main__":
    main()
