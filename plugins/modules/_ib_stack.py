#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _ib_stack
short_description: Change a host's InfiniBand driver stack, with rollback
description:
  - V(survey) lists what would be removed, and is the only step that runs in check mode.
  - V(prepare) checks the media and installs build tools. V(install) is the transaction.
  - V(reload) loads a stack that had to wait. V(restore) rolls back an interrupted change.
  - V(guard) arms the guard for a reboot. V(confirm) ends the trial of a new stack, or rolls it back.
options:
  step:
    description: What to do.
    type: str
    required: true
    choices: [survey, prepare, install, reload, restore, guard, confirm]
  build: {description: What another host has built., type: path}
  build_checksum: {description: Its checksum., type: str}
  wanted: {description: The plan's orders., type: dict, default: {}}
extends_documentation_fragment: [ibstack.infiniband.attributes, ibstack.infiniband.attributes.internal]
"""
EXAMPLES = "# None: it is internal.\n"
RETURN = "# Nothing that a playbook may rely on.\n"

import shutil

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._ofed import trial
from ..module_utils._ofed.job import Job
from ..module_utils._ofed.orders import DEFAULTS
from ..module_utils._ofed.transaction import Transaction
from ..module_utils._pkg.manager import Removal
from ..module_utils._system.errors import Failure
from ..module_utils._system.files import listing
from ..module_utils._system.module import answer, changing
from ..module_utils._typing import Reply

LIVE_STEPS = {"reload": trial.reload, "restore": trial.undo, "guard": trial.guard_reboot, "confirm": trial.confirm}


def survey(job: Job, check_mode: bool) -> Reply:
    transaction = Transaction(job)
    going, reasons = (Removal([], [], []), []) if transaction.done() else transaction.survey()
    found = {"remove": going.conflicts, "bystanders": going.bystanders, "reboot": reasons}
    return {**found, "changed": check_mode, "diff": listing(going.conflicts + going.bystanders, [])}


def change(job: Job, step: str) -> Reply:
    if step in LIVE_STEPS:
        return LIVE_STEPS[step](job)
    transaction = Transaction(job)
    try:
        if not transaction.done():
            return dict(transaction.prepare() if step == "prepare" else transaction.install(), changed=True)
    except Failure:
        shutil.rmtree(job.work, ignore_errors=True)
        raise
    shutil.rmtree(job.work, ignore_errors=True)
    return {"key": None, "can_build": False}


def act(module: AnsibleModule) -> Reply:
    step, orders = module.params["step"], DEFAULTS.copy()
    orders.update(module.params["wanted"])
    if not orders["identity"].isalnum():
        raise Failure("identity must be letters and digits.")
    job = Job(orders, module.params["build"], module.params["build_checksum"])
    if module.check_mode:
        reply = survey(job, True) if step == "survey" else {}
    else:
        with changing(orders["timeout"]):
            reply = survey(job, False) if step == "survey" else change(job, step)
    for notice in job.notices:
        module.warn(f"{job.system['hostname']}: {notice}")
    return reply


def main() -> None:
    options = {
        "step": {"type": "str", "required": True, "choices": ["survey", "prepare", "install", *LIVE_STEPS]},
        "build": {"type": "path"},
        "build_checksum": {"type": "str"},
        "wanted": {"type": "dict", "default": {}},
    }
    answer(AnsibleModule(options, supports_check_mode=True), act)


if __name__ == "__main__":
    main()
