#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _ib_opensm_config
short_description: Check and write the files of a subnet manager
description:
  - Checks every file before it writes the first, and backs up those of others. No diff or message shows a key.
options:
  files: {description: The files to change., type: list, elements: dict, default: []}
  links: {description: Symbolic links by path. A null target removes one., type: dict, default: {}}
  secrets: {description: The values that O(files) shows as C((hidden))., type: dict, default: {}}
  main: {description: The file that has the values which O(secrets) lacks., type: path}
  memory: {description: What the host is to remember., type: dict}
  forget: {description: Remove what it remembers., type: bool, default: false}
  reload_units: {description: Tell systemd about the change., type: bool, default: true}
extends_documentation_fragment: [ibstack.infiniband.attributes, ibstack.infiniband.attributes.internal]
"""
EXAMPLES = "# None: it is internal.\n"
RETURN = "# Nothing that a playbook may rely on.\n"

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._opensm import configuration, service
from ..module_utils._system.host import Host
from ..module_utils._system.module import answer, changing
from ..module_utils._system.units import reload_systemd
from ..module_utils._typing import Reply


def act(module: AnsibleModule) -> Reply:
    params, host = module.params, Host()
    files, links = params["files"], params["links"]
    configuration.check(files)
    diff = configuration.diffs(host, files, links)
    if not module.check_mode:
        with changing():
            complete = configuration.with_keys(host, files, params["secrets"], params["main"])
            if params["reload_units"]:
                service.cancel_restarts(host, [file["path"] for file in files if file["content"] is None])
            configuration.write(complete, links, params["memory"])
            if params["forget"]:
                configuration.forget()
            if params["reload_units"]:
                reload_systemd()
    paths = [file["path"] for file in files] + sorted(links)
    return {"changed": bool(paths or params["memory"] or params["forget"]), "paths": paths, "diff": diff}


def main() -> None:
    options = {
        "files": {"type": "list", "elements": "dict", "default": []},
        "links": {"type": "dict", "default": {}},
        "secrets": {"type": "dict", "default": {}, "no_log": True},
        "main": {"type": "path"},
        "memory": {"type": "dict"},
        "forget": {"type": "bool", "default": False},
        "reload_units": {"type": "bool", "default": True},
    }
    answer(AnsibleModule(options, supports_check_mode=True), act)


if __name__ == "__main__":
    main()
