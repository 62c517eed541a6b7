#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: ib_stack
short_description: Change a host's InfiniBand driver stack, with a way back
version_added: 1.0.0
description:
  - Internal to the collection's roles. It carries out the plan of the role C(ofed).
  - An install that fails puts back the packages that were there, from copies that it makes beforehand.
author: The ibstack maintainers (@ibstack)
options:
  step:
    description:
      - What to do. V(survey) lists what would be removed, and writes nothing. V(prepare) checks the media and
        installs build tools. V(install) is the transaction. V(reload) loads a stack that had to wait. V(restore)
        takes back an interrupted change. V(guard) arms the guard for a reboot. V(confirm) ends the trial of a new
        stack, or restores the old one if the new one does not work after a reboot.
    type: str
    required: true
    choices: [survey, prepare, install, reload, restore, guard, confirm]
  build:
    description: What another host has built.
    type: path
  build_checksum:
    description: The checksum of O(build).
    type: str
  wanted:
    description: The wanted stack, as the role's planner gives it.
    type: dict
    default: {}
    suboptions:
      stack:
        description: The wanted stack.
        type: str
        default: inbox
        choices: [inbox, mlnx_ofed, doca, ofed]
      change:
        description:
          - V(extend) builds an installed DKMS stack for another kernel, and V(clean) removes what an old OFED left.
        type: str
        default: install
        choices: [install, extend, clean]
      identity:
        description: A name for these media with this choice of packages.
        type: str
        default: none
      selection:
        description: A name for the choice of packages.
        type: str
      serial:
        description: The number of the last change that the plan saw.
        type: str
      source:
        description: The media, on the host.
        type: path
      remote_src:
        description: Whether O(wanted.source) is there before the media are staged.
        type: bool
        default: false
      checksum:
        description: The checksum of O(wanted.source).
        type: str
      repository:
        description: The URL or folder of a vendor repository.
        type: str
      version:
        description: The version that the media must hold.
        type: str
      profile:
        description: The vendor's set of packages.
        type: str
      gpg_keys:
        description: Public keys, on the host, that may sign the packages.
        type: list
        elements: path
        default: []
      verify_signatures:
        description: Whether to check the packages' signatures.
        type: bool
        default: true
      check_distribution:
        description: Whether to refuse media for another distribution.
        type: bool
        default: true
      update_firmware:
        description: Whether the adapters may be flashed.
        type: bool
        default: false
      storage:
        description: The storage protocols to install.
        type: list
        elements: str
        default: []
      kernel:
        description: The kernel to install for. By default the next to boot.
        type: str
      kernel_modules:
        description: How to get modules that the media lack.
        type: str
        default: auto
        choices: [auto, dkms, rebuild]
      installer_arguments:
        description: More arguments for the vendor's installer.
        type: list
        elements: str
        default: []
      signing_key:
        description: The file of the key that signs modules which are built here.
        type: path
      signing_certificate:
        description: Its certificate.
        type: path
      remove_bystanders:
        description: Patterns of other packages that may be removed.
        type: list
        elements: str
        default: []
      keep:
        description: Patterns of packages that need the stack and are to stay.
        type: list
        elements: str
        default: []
      mpss:
        description: Whether the role C(mpss) runs on this host.
        type: bool
        default: false
      connected_mode:
        description: Whether an IPoIB interface needs connected mode.
        type: bool
        default: false
      free_space:
        description: Megabytes that a vendor stack needs.
        type: int
        default: 4096
      activate:
        description: Whether the stack may be loaded.
        type: bool
        default: true
      reboot:
        description: Whether the guard may reboot.
        type: bool
        default: false
      management_address:
        description: An address on the management path.
        type: str
      timeout:
        description: Seconds that one program may take.
        type: int
        default: 7200
      guard_timeout:
        description: Seconds without the management network before the guard restores.
        type: int
        default: 300
extends_documentation_fragment: [ibstack.infiniband.attributes]
attributes:
  check_mode:
    support: partial
    details: Only V(survey) runs; the other steps do nothing.
  diff_mode:
    support: partial
    details: V(survey) shows the packages that go.
"""

EXAMPLES = r"""
- name: List what a return to the inbox stack would remove
  ibstack.infiniband.ib_stack:
    step: survey
    wanted:
      stack: inbox
"""

RETURN = r"""
remove:
  description: The packages of the old stack that go.
  returned: from survey and install
  type: list
  elements: str
bystanders:
  description: Other packages that go with them.
  returned: from survey and install
  type: list
  elements: str
reboot:
  description: Why the new stack cannot be loaded without a reboot.
  returned: from survey, install, reload and restore
  type: list
  elements: str
key:
  description: The name of the build that this host needs, or null. Hosts with the same name can share one.
  returned: from prepare
  type: str
can_build:
  description: False if the signing key is not on this host, which can then only take another's build.
  returned: from prepare
  type: bool
build:
  description: With C(.tar) and C(.sha256) added, the files of what this host has built.
  returned: from an install that has built modules
  type: str
"""

import shutil
import signal
from typing import Any, Callable, Dict

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._files import StateError
from ..module_utils._guard import GuardError
from ..module_utils._lock import LockTimeout, host_lock
from ..module_utils._ofed import trial
from ..module_utils._ofed.errors import Failure
from ..module_utils._ofed.job import Job
from ..module_utils._ofed.transaction import Transaction

Record = Dict[str, Any]

WANTED = {
    "stack": {"type": "str", "default": "inbox", "choices": ["inbox", "mlnx_ofed", "doca", "ofed"]},
    "change": {"type": "str", "default": "install", "choices": ["install", "extend", "clean"]},
    "identity": {"type": "str", "default": "none"},
    "selection": {"type": "str"},
    "serial": {"type": "str"},
    "source": {"type": "path"},
    "remote_src": {"type": "bool", "default": False},
    "checksum": {"type": "str"},
    "repository": {"type": "str"},
    "version": {"type": "str"},
    "profile": {"type": "str"},
    "gpg_keys": {"type": "list", "elements": "path", "default": [], "no_log": False},
    "verify_signatures": {"type": "bool", "default": True},
    "check_distribution": {"type": "bool", "default": True},
    "update_firmware": {"type": "bool", "default": False},
    "storage": {"type": "list", "elements": "str", "default": []},
    "kernel": {"type": "str"},
    "kernel_modules": {"type": "str", "default": "auto", "choices": ["auto", "dkms", "rebuild"]},
    "installer_arguments": {"type": "list", "elements": "str", "default": []},
    "signing_key": {"type": "path", "no_log": False},
    "signing_certificate": {"type": "path"},
    "remove_bystanders": {"type": "list", "elements": "str", "default": []},
    "keep": {"type": "list", "elements": "str", "default": []},
    "mpss": {"type": "bool", "default": False},
    "connected_mode": {"type": "bool", "default": False},
    "free_space": {"type": "int", "default": 4096},
    "activate": {"type": "bool", "default": True},
    "reboot": {"type": "bool", "default": False},
    "management_address": {"type": "str"},
    "timeout": {"type": "int", "default": 7200},
    "guard_timeout": {"type": "int", "default": 300},
}
OPTIONS = {
    "step": {
        "type": "str",
        "required": True,
        "choices": ["survey", "prepare", "install", "reload", "restore", "guard", "confirm"],
    },
    "build": {"type": "path"},
    "build_checksum": {"type": "str"},
    "wanted": {"type": "dict", "default": {}, "options": WANTED},
}
LIVE_STEPS: Dict[str, Callable[[Job], Record]] = {
    "reload": trial.reload,
    "restore": trial.undo,
    "guard": trial.guard_reboot,
    "confirm": trial.confirm,
}


def survey(job: Job, check_mode: bool) -> Record:
    transaction = Transaction(job)
    found = {"remove": [], "bystanders": [], "reboot": []} if transaction.done() else transaction.survey()
    listing = "".join(name + "\n" for name in found["remove"] + found["bystanders"])
    diff = {"before_header": "packages", "after_header": "packages", "before": listing, "after": ""}
    return dict(found, changed=check_mode, diff=diff)


def change(job: Job, step: str) -> Record:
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
    return {"changed": False, "key": None, "can_build": False}


def main() -> None:
    module = AnsibleModule(argument_spec=OPTIONS, supports_check_mode=True)
    step = module.params["step"]
    if not module.params["wanted"]["identity"].isalnum():
        module.fail_json(msg="identity must be letters and digits.")
    job = Job(
        dict(module.params["wanted"], build=module.params["build"], build_checksum=module.params["build_checksum"])
    )
    try:
        if module.check_mode:
            result = survey(job, True) if step == "survey" else {"changed": False}
        else:
            # When the controller dies, the transaction goes on to its end.
            signal.signal(signal.SIGHUP, lambda number, frame: None)
            with host_lock(job.options["timeout"]):
                result = survey(job, False) if step == "survey" else change(job, step)
    except (Failure, GuardError, LockTimeout, StateError, OSError) as error:
        module.fail_json(msg=str(error))
    for notice in job.notices:
        module.warn(f"{job.system['hostname']}: {notice}")
    module.exit_json(**result)


if __name__ == "__main__":
    main()
