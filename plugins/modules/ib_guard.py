#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Undo a change by a timer on the host, if it cuts the management network."""

DOCUMENTATION = r"""
module: ib_guard
short_description: Have a host undo a change that cuts its management network
version_added: 1.0.0
description:
  - Installs a systemd timer that tests the management path, now and once more after the next boot.
  - If the path stays dead for O(timeout) seconds, the host runs O(restore), once. If it works for as long, the guard
    stands down, and after the next boot removes itself.
  - The path works when the management address is on an interface with a link, and one of the peers that answered when
    the guard was armed answers a ping or ARP.
  - Time in which a module of this collection is changing the host does not count.
author: The ibstack maintainers (@ibstack)
attributes:
  check_mode:
    description: Tests the path and changes nothing.
    support: full
options:
  state:
    description: V(armed) starts the watch anew, so it always reports a change.
    type: str
    choices: [armed, disarmed]
    required: true
  restore:
    description:
      - The program, by its full path, and the arguments that undo the change with no network.
      - It exits 0 when it is done, and 3 when the host needs a reboot to finish.
      - It exits 4 when there is nothing to undo. If the host has booted since, the guard then goes without a reboot.
    type: list
    elements: str
  reboot:
    description: Whether the host may reboot, once, if the path is still dead after O(restore) has succeeded.
    type: bool
    default: false
  timeout:
    description: Seconds. Allow for the slowest start of the network at boot.
    type: int
    default: 300
  address:
    description:
      - A management address of the host, watched as well as the one that this ssh session came in by.
      - With neither, the address of the default route's interface is watched.
    type: str
  peers:
    description: The addresses to ask, in place of the ssh client and the gateways.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Prepare the rollback
  ibstack.infiniband.ib_guard:
    state: armed
    restore: [/var/lib/ibstack/ofed/restore]
    reboot: true

- name: Reboot into the new driver
  ansible.builtin.reboot:

- name: Stand down, since the host is back
  ibstack.infiniband.ib_guard:
    state: disarmed
"""

RETURN = r"""
armed:
  description: Whether the guard is on the host.
  type: bool
  returned: success
paths:
  description: The addresses that are watched, each with the peers that answered.
  type: list
  elements: dict
  returned: when O(state=armed)
  sample: [{address: 10.0.0.11, peers: [10.0.0.1]}]
outcome:
  description:
    - The guard's last decision, or null.
    - One of V(stood-down), V(restoring), V(restored), V(restored-reboot-due), V(restored-rebooted), V(restore-failed),
      V(nothing-to-restore).
  type: str
  returned: success
detail:
  description: What was wrong with the path, and the last lines of a failed restore.
  type: str
  returned: success
time:
  description: When the guard decided, in UTC.
  type: str
  returned: success
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._guard import timer
from ..module_utils._system.module import answer
from ..module_utils._typing import Reply


def act(module: AnsibleModule) -> Reply:
    if module.params["state"] == "disarmed":
        return {"changed": timer.is_present() if module.check_mode else timer.disarm(), **timer.status()}
    options = {key: module.params[key] for key in ("restore", "reboot", "timeout", "address", "peers")}
    state = (timer.plan if module.check_mode else timer.arm)(**options)
    return {"changed": True, "paths": state["paths"], **timer.status()}


def main() -> None:
    options = {
        "state": {"type": "str", "choices": ["armed", "disarmed"], "required": True},
        "restore": {"type": "list", "elements": "str"},
        "reboot": {"type": "bool", "default": False},
        "timeout": {"type": "int", "default": timer.DEFAULT_TIMEOUT},
        "address": {"type": "str"},
        "peers": {"type": "list", "elements": "str", "default": []},
    }
    answer(AnsibleModule(options, required_if=[("state", "armed", ["restore"])], supports_check_mode=True), act)


if __name__ == "__main__":
    main()
