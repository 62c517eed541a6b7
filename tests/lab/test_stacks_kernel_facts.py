# SPDX-License-Identifier: GPL-3.0-or-later
"""The stack and management facts on a real kernel, compared with what kmod, GRUB and iproute2 say."""

import json

import pytest

from tests.support.containers import REPOSITORY

pytestmark = pytest.mark.long

READER = """
import json, sys, time
from utils._pkg import database
from utils._facts import management, stack
from utils._system.host import Host
from utils._kmod import symbols, tree

host = Host()
packages = database.installed(host)
found = {"stack": stack.collect(host, packages), "management": management.collect(host, sys.argv[1])}
modules = tree.Tree(host, found["stack"]["kernel"]["release"])
module = modules.module("ib_ipoib")
found.update(core=symbols.core_of_tree(modules), imports=module.imports(), info=[module.vermagic, module.signer])
print(json.dumps(found))
"""
LAYERS = """
set -e
ip link add bond9 type bond && ip link set eth1 down && ip link set eth1 master bond9
ip link add link bond9 name vlan7 type vlan id 7
ip link add br9 type bridge && ip link set vlan7 master br9 && ip address add 198.51.100.7/24 dev br9
"""
# One byte of the build id is all that tells two builds of an inbox module apart.
REPLACE = """
import sys
data = bytearray(open(sys.argv[1], "rb").read())
data[data.index(open("/sys/module/ib_core/notes/.note.gnu.build-id", "rb").read()) + 20] ^= 1
open(sys.argv[1], "wb").write(data)
"""


def test_the_facts_agree_with_the_systems_own_tools(start_lab):
    lab = start_lab(nodes=1)
    lab.bring_up()
    node = lab["node1"]
    node.put(REPOSITORY / "plugins/module_utils", "/root/utils")

    def facts(address):
        return json.loads(node.run(f"cd /root && python3 - {address}", stdin=READER).stdout)

    found = facts(node.address)
    stack, release = found["stack"], node.run("uname -r").stdout.strip()
    assert (stack["installed"]["kind"], stack["loaded"]["kind"], stack["loaded"]["stale"]) == ("inbox", "inbox", [])
    assert (stack["next_kernel"]["release"], stack["secure_boot"]) == (release, False)
    assert stack["consumers"] == []
    said = node.run("modinfo -F vermagic ib_ipoib; modinfo -F signer ib_ipoib").stdout
    assert found["info"] == [line.strip() for line in said.splitlines()]
    listed = node.run("modprobe --dump-modversions $(modinfo -n ib_ipoib)").stdout.splitlines()
    versions = {name: int(crc, 16) for crc, name in map(str.split, listed)}
    assert {name: crc for name, crc in found["imports"].items() if crc is not None} == versions
    shared = {name: crc for name, crc in versions.items() if name in found["core"]}
    assert len(shared) > 30
    assert shared == {name: found["core"][name] for name in shared}

    path = found["management"]
    assert (path["found_by"], path["interfaces"], path["at_risk"]) == (["address", "ssh"], ["eth1", "eth0"], False)
    assert [(each["name"], each["service"]) for each in path["holders"]] == [("opensm", True)]
    assert facts("10.254.0.11")["management"]["at_risk"] is True

    node.run(LAYERS)
    node.run("python3 - $(modinfo -n ib_core)", stdin=REPLACE)
    found = facts("198.51.100.7")
    assert found["management"]["interfaces"][:4] == ["br9", "vlan7", "bond9", "eth1"]
    assert [each["name"] for each in found["stack"]["loaded"]["stale"]] == ["ib_core"]
