#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _ib_capture
short_description: Save what C(ib_facts) reads of a host
description:
  - The module reads the host, and its action writes the archive on the controller.
options:
  prepare: {description: Only check the variables and make the run's key., type: bool, default: false}
extends_documentation_fragment: [ibstack.infiniband.attributes.read_only, ibstack.infiniband.attributes.internal]
"""
EXAMPLES = "# None: it is internal.\n"
RETURN = "# Nothing that a playbook may rely on.\n"

import json
import os

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._facts import captured
from ..module_utils._facts.collect import collect
from ..module_utils._facts.recording import Recorder
from ..module_utils._ib_health.probe import probe
from ..module_utils._pkg.database import installed
from ..module_utils._system.host import Host
from ..module_utils._system.module import answer
from ..module_utils._typing import Reply


def act(module: AnsibleModule) -> Reply:
    recorder = Recorder()
    facts = collect(recorder, installed(Host()))
    notes = captured.notes(facts, probe(Host(), facts, {"interval": 0})["managers"])
    capture: captured.Capture = {**recorder.copy(), "notes": notes, "hostname": os.uname().nodename}
    return {"capture": json.dumps(capture)}


def main() -> None:
    answer(AnsibleModule({"prepare": {"type": "bool", "default": False}}, supports_check_mode=True), act)


if __name__ == "__main__":
    main()
