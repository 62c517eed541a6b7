#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: ib_observe
short_description: Read all that the roles plan from, in one module run
version_added: 1.0.0
description:
  - Internal to the collection's roles. Use M(ibstack.infiniband.ib_facts) in your own playbooks.
  - Its action checks the host's variables, asks each role what to read, and keeps the answer on the controller
    for the length of the run. A host with bad variables is not contacted.
author: The ibstack maintainers (@ibstack)
options:
  roles:
    description: The roles to observe for.
    type: list
    elements: str
    default: []
  reuse:
    description: Keep this run's last observation unless something has changed since.
    type: bool
    default: false
  request:
    description: The packages, files, units and probes to read. The action fills it in.
    type: dict
    default: {}
extends_documentation_fragment: [ibstack.infiniband.attributes.read_only]
"""

EXAMPLES = r"""
- name: Observe the host
  ibstack.infiniband.ib_observe:
    roles: [ipoib]
"""

RETURN = r"""
observed:
  description: Whether the host was contacted.
  returned: success
  type: bool
"""

import importlib
import json
from typing import TYPE_CHECKING, Any, Dict

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import _observe
from ..module_utils._facts.collect import collect
from ..module_utils._files import StateError
from ..module_utils._host import Host
from ..module_utils._package_db import installed
from ..module_utils._system import describe
from ..module_utils._unlogged import Unlogged

# Ansible packs what it sees imported. A host compiles only the probes that it is asked for.
if TYPE_CHECKING:
    from ..module_utils._probes import (  # noqa: F401  # pylint: disable=unused-import
        ib_health,
        ib_rollout,
        ipoib,
        lnet,
        mpss,
        ofed,
        opensm,
        rdma_tuning,
        ufm,
    )


def probe(role: str, host: Host, known: Dict[str, Any], options: Dict[str, Any]) -> Any:
    return importlib.import_module(f"{_observe.__package__}._probes.{role}").probe(host, known, options)


def observe(host: Host, request: Dict[str, Any]) -> Dict[str, Any]:
    system = describe(host)
    packages = installed(host)
    facts = collect(host, packages, request.get("management_address"))
    units = _observe.units(host, request.get("units", []), system["systemd"])
    # A probe gets what has been read already along with the facts, so that it need not read it again.
    known = dict(facts, system=system, packages=packages, units=units)
    return {
        "system": system,
        "facts": facts,
        "packages": _observe.packages(packages, request.get("packages", [])),
        "files": _observe.files(host, request.get("files", [])),
        "units": units,
        "probes": {role: probe(role, host, known, options) for role, options in request.get("probes", {}).items()},
    }


class Module(Unlogged, AnsibleModule):
    pass


def main() -> None:
    module = Module(
        argument_spec={
            "roles": {"type": "list", "elements": "str", "default": []},
            "reuse": {"type": "bool", "default": False},
            "request": {"type": "dict", "default": {}},
        },
        supports_check_mode=True,
    )
    try:
        observation = observe(Host(), module.params["request"])
    except (OSError, StateError) as error:
        module.fail_json(msg=f"Could not read the host: {error}")
    # As one string it passes Ansible's walks over a result, here and on the controller, in one step.
    module.exit_json(changed=False, observation=json.dumps(observation))


if __name__ == "__main__":
    main()
