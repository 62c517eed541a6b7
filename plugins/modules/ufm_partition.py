#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: ufm_partition
short_description: Make, change or delete one partition in UFM
version_added: 1.1.0
description:
  - Changes one partition through UFM's REST API, and reads it back. What is not given stays as it is.
  - New members are added before others are removed, since UFM deletes a partition that becomes empty.
  - It takes C(url), C(username) with C(password) or else C(token), C(validate_certs), C(ca_path) and C(timeout).
author: The ibstack maintainers (@ibstack)
options:
  pkey:
    description: The key, such as V("0x0010"). The bit 0x8000 does not count. The default partition is refused.
    type: raw
    required: true
  state:
    description: Whether the partition is to exist.
    type: str
    choices: [present, absent]
    default: present
  members:
    description: All its port GUIDs. An item may also be C(GUID=limited), or have the keys C(guid) and C(membership).
    type: list
    elements: raw
  membership:
    description: For members that do not say.
    type: str
    choices: [full, limited]
    default: full
  append:
    description: Keep the members that are not listed.
    type: bool
    default: false
  name:
    description: The name of a new partition, from UFM 6.22 on. None is renamed.
    type: str
  ipoib:
    description: Whether it has an IPoIB broadcast group, as a new one has by default.
    type: bool
  mtu:
    description: In bytes. Like O(rate_gbps) and O(sl), it changes in an existing partition only when UFM restarts.
    type: int
    choices: [2048, 4096]
  rate_gbps:
    description: The rate limit. UFM's default is 2.5.
    type: float
  sl:
    description: The service level, from 0 to 15.
    type: int
  index0:
    description: Put the key first in the members' tables, which moves their main IPoIB interface into the partition.
    type: bool
extends_documentation_fragment: [ibstack.infiniband.attributes, ibstack.infiniband.ufm]
"""

EXAMPLES = r"""
- name: Give two ports a partition
  ibstack.infiniband.ufm_partition:
    url: https://ufm.example.org
    token: "{{ ufm_token }}"
    pkey: "0x0010"
    members: ["0x0002c903003178f1", "0x0002c903003178f2=limited"]
    mtu: 4096
  delegate_to: localhost
  run_once: true
"""

RETURN = r"""
partition:
  description: As in M(ibstack.infiniband.ufm_info), or null. In check mode, as it would be.
  returned: always
  type: dict
restart_needed:
  description: Whether this change of the MTU, rate or service level waits for a restart of UFM.
  returned: always
  type: bool
"""

from typing import cast

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._system.module import Unlogged, answer
from ..module_utils._typing import Reply
from ..module_utils._ufm_api import partitions, wishes
from ..module_utils._ufm_api.client import OPTIONS, Access, Client


class Module(Unlogged, AnsibleModule):
    pass


def act(module: AnsibleModule) -> Reply:
    client, present = Client(cast(Access, module.params)), module.params["state"] == "present"
    key = wishes.pkey(module.params["pkey"], deleting=not present)
    old = partitions.read(client, key)
    wanted = wishes.wanted(key, old, cast(wishes.Wish, module.params)) if present else None
    if partitions.holds(old, wanted):
        return {"partition": old, "restart_needed": False}
    now = wanted if module.check_mode else partitions.change(client, key, old, wanted)
    if partitions.needs_restart(old, wanted):
        module.warn(partitions.RESTART + ".")
    diff = partitions.diff(key, old, wanted)
    return {"changed": True, "diff": diff, "partition": now, "restart_needed": partitions.needs_restart(old, wanted)}


def main() -> None:
    options = {
        "pkey": {"type": "raw", "required": True, "no_log": False},
        "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
        "members": {"type": "list", "elements": "raw"},
        "membership": {"type": "str", "choices": ["full", "limited"], "default": "full"},
        "append": {"type": "bool", "default": False},
        "name": {"type": "str"},
        "ipoib": {"type": "bool"},
        "mtu": {"type": "int", "choices": list(partitions.MTUS)},
        "rate_gbps": {"type": "float"},
        "sl": {"type": "int"},
        "index0": {"type": "bool"},
    }
    answer(Module({**OPTIONS, **options}, supports_check_mode=True), act)


if __name__ == "__main__":
    main()
