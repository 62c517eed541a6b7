#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: ufm_info
short_description: Read what UFM knows of its fabric
version_added: 1.1.0
description:
  - Gives UFM's version, subnet managers, switches, ports, links, partitions and alarms, from its REST API.
  - It takes C(url), C(username) with C(password) or else C(token), C(validate_certs), C(ca_path) and C(timeout).
author: The ibstack maintainers (@ibstack)
options:
  gather:
    description: The parts to read. The version is always read.
    type: list
    elements: str
    choices: [managers, switches, ports, links, partitions, alarms]
    default: [managers, switches, ports, links, partitions, alarms]
extends_documentation_fragment: [ibstack.infiniband.attributes.read_only, ibstack.infiniband.ufm]
"""

EXAMPLES = r"""
- name: Read the switches
  ibstack.infiniband.ufm_info:
    url: https://ufm.example.org
    token: "{{ ufm_token }}"
    gather: [switches]
  delegate_to: localhost
  run_once: true
  register: fabric
"""

RETURN = r"""
version:
  description: UFM's release.
  returned: always
  type: str
managers:
  description: The systems that run a subnet manager, each with C(guid), C(name) and C(state), V(master) or V(standby).
  returned: if gathered
  type: list
  elements: dict
switches:
  description: Each with C(guid), C(name), C(model), C(firmware) and C(address). What UFM does not know is null.
  returned: if gathered
  type: list
  elements: dict
ports:
  description:
    - Each with C(guid), C(number), C(system), C(kind), C(description), C(lid), C(state), C(physical_state), C(width),
      C(speed), and its supported and enabled speeds and widths.
  returned: if gathered
  type: list
  elements: dict
links:
  description: Each with C(width), and the ends C(a) and C(b), which have C(guid) and C(port).
  returned: if gathered
  type: list
  elements: dict
partitions:
  description:
    - Each with C(pkey), C(name), C(ipoib), C(mtu), C(rate_gbps), C(sl) and C(members), which gives the
      C(membership) and C(index0) of each GUID.
  returned: if gathered
  type: list
  elements: dict
alarms:
  description: Each with C(severity), C(name), C(subject), C(reason) and C(time).
  returned: if gathered
  type: list
  elements: dict
"""

from typing import Dict, cast

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._system.module import Unlogged, answer
from ..module_utils._typing import Reply
from ..module_utils._ufm_api import partitions, resources
from ..module_utils._ufm_api.client import OPTIONS, Access, Client

PARTS = ["managers", "switches", "ports", "links", "partitions", "alarms"]


class Module(Unlogged, AnsibleModule):
    pass


def act(module: AnsibleModule) -> Reply:
    client, wanted = Client(cast(Access, module.params)), module.params["gather"]
    found: Dict[str, object] = {"version": resources.version(client)}
    systems = resources.systems(client) if {"managers", "switches"} & set(wanted) else []
    readers = {
        "managers": lambda: [
            {"guid": each["guid"], "name": each["name"], "state": each["manager"]}
            for each in systems
            if each["manager"]
        ],
        "switches": lambda: [
            {key: value for key, value in each.items() if key not in ("type", "manager")}
            for each in systems
            if each["type"] == "switch"
        ],
        "ports": lambda: resources.ports(client),
        "links": lambda: resources.links(client),
        "partitions": lambda: list(partitions.read_all(client).values()),
        "alarms": lambda: resources.alarms(client),
    }
    return {**found, **{part: readers[part]() for part in wanted}}


def main() -> None:
    gather = {"type": "list", "elements": "str", "choices": PARTS, "default": PARTS}
    answer(Module({**OPTIONS, "gather": gather}, supports_check_mode=True), act)


if __name__ == "__main__":
    main()
