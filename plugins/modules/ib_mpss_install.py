#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: ib_mpss_install
short_description: Install Intel MPSS from its tarball, in one transaction
version_added: 1.0.0
description:
  - Internal to the collection's roles.
  - It rebuilds the module packages if the tarball has none for the kernel, stops the old services, removes what
    conflicts and installs the rest. After a failure it puts back the packages that were there.
  - In check mode it checks only the checksum of a tarball that is already on the host.
author: The ibstack maintainers (@ibstack)
options:
  wanted:
    description: What to install, as the role's plan has it.
    type: dict
    required: true
    suboptions:
      source:
        description: The tarball on the host.
        type: path
        required: true
      checksum:
        description: Its C(sha256:...).
        type: str
        required: true
      identity:
        description: A name for these media and choices, kept in the host's record.
        type: str
        required: true
      kernel:
        description: The kernel that must have modules.
        type: str
        required: true
      ofed:
        description: Install the OFED parts too.
        type: bool
        default: false
      exclude:
        description: Patterns of packages to leave out.
        type: list
        elements: str
        default: []
      keep:
        description: Patterns of packages that stay though they need one that goes.
        type: list
        elements: str
        default: []
      remove_bystanders:
        description: Patterns of packages that may go because they need one that goes.
        type: list
        elements: str
        default: []
      drivers:
        description: Adapter drivers that the new RDMA core must have.
        type: list
        elements: str
        default: []
      activate:
        description: Stop the old services and load the new RDMA core, where that is safe.
        type: bool
        default: true
      reboot:
        description: A host that loses its management network may reboot after restoring the old packages.
        type: bool
        default: false
      guard_timeout:
        description: Seconds without a management network after which it restores them.
        type: int
        default: 300
      management_address:
        description: The host's address on the management network.
        type: str
  gpg_keys:
    description: Armoured public keys. If any is given, every RPM of the tarball must be signed by one.
    type: list
    elements: str
    default: []
  build:
    description: Module packages that another host has built.
    type: path
  build_checksum:
    description: Their C(sha256:...).
    type: str
extends_documentation_fragment: [ibstack.infiniband.attributes]
"""

EXAMPLES = r"""
- name: Install MPSS as planned
  ibstack.infiniband.ib_mpss_install:
    wanted: "{{ __ib_plan.mpss.install }}"
"""

RETURN = r"""
removed:
  description: The packages that are gone.
  returned: changed, outside check mode
  type: list
  elements: str
reboot:
  description: Why the new modules were not loaded.
  returned: changed, outside check mode
  type: list
  elements: str
build:
  description: With C(.tar) and C(.sha256) added, the module packages that this host has built. Null if it built none.
  returned: changed, outside check mode
  type: str
"""

import signal

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._files import StateError
from ..module_utils._lock import LockTimeout, host_lock
from ..module_utils._mpss import state
from ..module_utils._mpss.install import Install
from ..module_utils._ofed import archive
from ..module_utils._ofed.errors import Failure

NAMES = {"type": "list", "elements": "str", "default": []}
WANTED = {
    "source": {"type": "path", "required": True},
    "checksum": {"type": "str", "required": True},
    "identity": {"type": "str", "required": True},
    "kernel": {"type": "str", "required": True},
    "ofed": {"type": "bool", "default": False},
    "exclude": NAMES,
    "keep": NAMES,
    "remove_bystanders": NAMES,
    "drivers": NAMES,
    "activate": {"type": "bool", "default": True},
    "reboot": {"type": "bool", "default": False},
    "guard_timeout": {"type": "int", "default": 300},
    "management_address": {"type": "str"},
}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "wanted": {"type": "dict", "required": True, "options": WANTED},
            "gpg_keys": dict(NAMES, no_log=False),
            "build": {"type": "path"},
            "build_checksum": {"type": "str"},
        },
        required_together=[("build", "build_checksum")],
        supports_check_mode=True,
    )
    options = dict(module.params, **module.params["wanted"])
    # When the controller dies, the transaction goes on to its end.
    signal.signal(signal.SIGHUP, lambda number, frame: None)
    try:
        if module.check_mode:
            if not options["source"].startswith(state.STAGED):
                archive.verify(options["source"], options["checksum"], "mpss_checksum")
            module.exit_json(changed=True)
        with host_lock():
            install = Install(options)
            if install.done():
                module.exit_json(changed=False)
            result = install.run()
    except (Failure, LockTimeout, StateError, OSError) as error:
        module.fail_json(msg=str(error))
    for notice in result.pop("notices"):
        module.warn(f"{install.system['hostname']}: {notice}")
    listing = "".join(name + "\n" for name in result["removed"])
    diff = {"before_header": "packages", "after_header": "packages", "before": listing, "after": ""}
    module.exit_json(changed=True, diff=diff, **result)


if __name__ == "__main__":
    main()
