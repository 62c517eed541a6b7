#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: ib_mpss_cards
short_description: Bring the Xeon Phi cards online, with MPSS's services in order
version_added: 1.0.0
description:
  - Internal to the collection's roles.
  - It starts C(mpss), C(ofed-mic) and C(mpxyd) in that order, and stops them in the other before C(mic) unloads.
author: The ibstack maintainers (@ibstack)
options:
  step:
    description:
      - C(start) starts what is not running. C(restart) stops everything first, unless a program is using a card.
      - C(confirm) tells the host that it can still be reached after an install, so that it keeps the new packages.
    type: str
    choices: [start, restart, confirm]
    default: start
  micctrl:
    description:
      - Commands that configure the cards, each a list of arguments.
      - They run from the first that has changed, and only while C(mpssd) is stopped.
    type: list
    elements: list
    default: []
  timeout:
    description: Seconds to wait for the cards.
    type: int
    default: 300
extends_documentation_fragment: [ibstack.infiniband.attributes]
attributes:
  diff_mode:
    support: none
"""

EXAMPLES = r"""
- name: Bring the cards online
  ibstack.infiniband.ib_mpss_cards:
"""

RETURN = r"""
cards:
  description: Each card's state.
  returned: success
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._files import StateError
from ..module_utils._host import Host
from ..module_utils._lock import LockTimeout, host_lock
from ..module_utils._mpss import cards, state, trial
from ..module_utils._ofed.errors import Failure
from ..module_utils._ofed.shell import Shell


def act(step: str, module: AnsibleModule) -> None:
    if step == "confirm":
        trial.confirm()
        return
    shell = Shell(state.LOG)
    if step == "restart":
        users = cards.users(Host())
        if users:
            raise Failure(f"The cards were not restarted: {'; '.join(users)}. Run again when it has ended.")
        cards.stop(shell)
    cards.start(shell, module.params["micctrl"], module.params["timeout"])


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "step": {"type": "str", "choices": ["start", "restart", "confirm"], "default": "start"},
            "micctrl": {"type": "list", "elements": "list", "default": []},
            "timeout": {"type": "int", "default": 300},
        },
        supports_check_mode=True,
    )
    step = module.params["step"]
    try:
        if not module.check_mode:
            with host_lock():
                act(step, module)
    except (Failure, LockTimeout, StateError, OSError) as error:
        module.fail_json(msg=str(error))
    module.exit_json(changed=step != "confirm", cards=cards.states(Host()))


if __name__ == "__main__":
    main()
