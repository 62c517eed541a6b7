#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _ib_mpss_install
short_description: Install Intel MPSS from its tarball, in one transaction
description:
  - It rebuilds the modules if the tarball has none for the kernel, and rolls back after a failure.
  - In check mode it checks only the checksum of a tarball that is already on the host.
options:
  wanted: {description: The plan's orders., type: dict, required: true}
  gpg_keys: {description: Armoured keys. One of them must have signed each RPM., type: list, elements: str, default: []}
  build: {description: Module packages that another host has built., type: path}
  build_checksum: {description: Their checksum., type: str}
extends_documentation_fragment: [ibstack.infiniband.attributes, ibstack.infiniband.attributes.internal]
"""
EXAMPLES = "# None: it is internal.\n"
RETURN = "# Nothing that a playbook may rely on.\n"

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._mpss import state
from ..module_utils._mpss.install import DEFAULTS, Install
from ..module_utils._pkg import archive
from ..module_utils._system.module import answer, changing
from ..module_utils._typing import Reply


def act(module: AnsibleModule) -> Reply:
    params, orders = module.params, DEFAULTS.copy()
    orders.update(params["wanted"])
    if module.check_mode:
        if not orders["source"].startswith(state.STAGED):
            archive.verify(orders["source"], orders["checksum"], "mpss_checksum")
        return {"changed": True}
    with changing():
        install = Install(orders, params["gpg_keys"], params["build"], params["build_checksum"])
        if install.done():
            return {}
        reply = install.run()
    for notice in install.notices:
        module.warn(f"{install.system['hostname']}: {notice}")
    return {**reply, "changed": True}


def main() -> None:
    options = {
        "wanted": {"type": "dict", "required": True},
        "gpg_keys": {"type": "list", "elements": "str", "default": [], "no_log": False},
        "build": {"type": "path"},
        "build_checksum": {"type": "str"},
    }
    answer(AnsibleModule(options, required_together=[("build", "build_checksum")], supports_check_mode=True), act)


if __name__ == "__main__":
    main()
