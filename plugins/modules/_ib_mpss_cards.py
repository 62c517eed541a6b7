#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _ib_mpss_cards
short_description: Bring the Xeon Phi cards online, with MPSS's services in order
description:
  - V(restart) stops everything first, unless a card is in use. V(confirm) ends the trial of an install.
options:
  step: {description: What to do., type: str, choices: [start, restart, confirm], default: start}
  micctrl: {description: Commands that configure the cards., type: list, elements: list, default: []}
  timeout: {description: Seconds to wait for the cards., type: int, default: 300}
extends_documentation_fragment: [ibstack.infiniband.attributes, ibstack.infiniband.attributes.internal]
"""
EXAMPLES = "# None: it is internal.\n"
RETURN = "# Nothing that a playbook may rely on.\n"

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._mpss import cards, state, trial
from ..module_utils._system.errors import Failure
from ..module_utils._system.host import Host
from ..module_utils._system.module import answer, changing
from ..module_utils._system.shell import Shell
from ..module_utils._typing import Reply


def start(module: AnsibleModule) -> None:
    shell = Shell(state.LOG)
    if module.params["step"] == "restart":
        users = cards.users(Host())
        if users:
            raise Failure(f"The cards were not restarted: {'; '.join(users)}. Run again when it has ended.")
        cards.stop(shell)
    cards.start(shell, module.params["micctrl"], module.params["timeout"])


def act(module: AnsibleModule) -> Reply:
    confirming = module.params["step"] == "confirm"
    if not module.check_mode:
        with changing():
            if confirming:
                trial.confirm()
            else:
                start(module)
    return {"changed": not confirming, "cards": cards.states(Host())}


def main() -> None:
    options = {
        "step": {"type": "str", "choices": ["start", "restart", "confirm"], "default": "start"},
        "micctrl": {"type": "list", "elements": "list", "default": []},
        "timeout": {"type": "int", "default": 300},
    }
    answer(AnsibleModule(options, supports_check_mode=True), act)


if __name__ == "__main__":
    main()
