#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: ib_facts
short_description: Read a host's InfiniBand adapters, ports, interfaces and driver stack
version_added: 1.0.0
description:
  - Reads sysfs and a few files. It needs no vendor tool, changes nothing and clears no counter.
  - What could not be read is null, never zero. A host with no adapter gets empty lists.
author: The ibstack maintainers (@ibstack)
options:
  root:
    description:
      - A directory that holds C(sys/) and perhaps C(proc/), C(etc/) and C(dev/), such as an unpacked sosreport.
      - Or a tar archive of one, such as C(capture.yml) writes.
      - With another root than C(/), nothing of the machine that runs the module is reported.
    type: path
    default: /
extends_documentation_fragment: [ibstack.infiniband.attributes.read_only]
attributes:
  facts:
    description: Returns C(ansible_facts).
    support: full
"""

EXAMPLES = r"""
- name: Read this host
  ibstack.infiniband.ib_facts:

- name: Read an unpacked sosreport
  ibstack.infiniband.ib_facts:
    root: /var/tmp/sosreport-cn017
  delegate_to: localhost

- name: Show what is wrong with it
  ansible.builtin.debug:
    msg: "{{ ansible_facts.infiniband | ibstack.infiniband.ib_diagnose }}"
"""

RETURN = r"""
ansible_facts:
  description: The facts.
  returned: success
  type: dict
  contains:
    infiniband:
      description: The host as InfiniBand sees it. C(docs/facts.md) lists every key.
      type: dict
      contains:
        format:
          description: The version of this layout.
          type: int
        devices:
          description: RDMA devices with their ports, keys and counters.
          type: list
          elements: dict
        interfaces:
          description: IPoIB interfaces, children and bonds.
          type: list
          elements: dict
        adapters:
          description: PCI functions, with or without an RDMA device, and every PCIe hop to them.
          type: list
          elements: dict
        device_nodes:
          description: What C(/dev/infiniband) holds.
          type: list
          elements: dict
        stack:
          description: The driver stack on disk and the one in memory.
          type: dict
        coprocessors:
          description: Xeon Phi cards.
          type: list
          elements: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._facts import archive, firmware, sosreport
from ..module_utils._system.errors import Failure
from ..module_utils._system.host import Host
from ..module_utils._system.module import answer
from ..module_utils._typing import Reply


def act(module: AnsibleModule) -> Reply:
    root = module.params["root"]
    with archive.opened(root or "/") as directory:
        host = Host(directory)
        if not root or not (host.live or host.isdir("/sys") or host.isdir("/sos_commands")):
            raise Failure(
                f"root is {root!r}, which is no directory that holds sys/, and no archive of one. Give the directory "
                "that sys/ is in, or an archive that capture.yml wrote."
            )
        facts = sosreport.read(host)
        firmware.add_next_boot(host, facts["devices"])
        return {"ansible_facts": {"infiniband": facts}}


def main() -> None:
    answer(AnsibleModule({"root": {"type": "path", "default": "/"}}, supports_check_mode=True), act)


if __name__ == "__main__":
    main()
