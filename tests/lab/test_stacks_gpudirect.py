# SPDX-License-Identifier: GPL-3.0-or-later
"""ACS on emulated root ports, the partition's index, and loading at boot. The GPU driver is a stand-in."""

import re

import pytest

from lab import pci
from lab.image import Image
from tests.standins import nvidia

pytestmark = pytest.mark.long

ROLE = [{"hosts": "ib_gpu", "gather_facts": False, "roles": ["ibstack.infiniband.gpudirect"]}]
BETWEEN = [pci.GPU_BRIDGE, pci.bridge(0)]
BRIDGES = [*BETWEEN, pci.OTHER_BRIDGE, pci.bridge(1)]
PROGRAM = "/usr/libexec/ibstack/clear-acs"
DEFAULT = "gpudirect_partition="
PARTITIONS = [{"name": "jobs", "pkey": "0x0010", "members": ["ib_gpu"], "ipoib": False}]


def inventory(disable_acs):
    variables = {"gpudirect_disable_acs": disable_acs, "gpudirect_partition": "jobs", "ib_partitions": PARTITIONS}
    return {"ib_gpu": {"hosts": {"node1": variables}}, "ib_subnet_managers": {"hosts": {"node1": None}}}


def acs(node):
    """The control word of each bridge, read with no help from the role's tools."""
    found = {}
    for bridge in BRIDGES:
        config = bytes.fromhex(node.run(f"od -An -v -tx1 /sys/bus/pci/devices/{bridge}/config").stdout)
        found[bridge] = config[config.index(b"\x0d\x00\x01", 256) + 6]
    return found


def assert_settings(node):
    """They name the adapter beside the GPU, as it is called now, and the partition. Gives that name."""
    (device,) = node.run(f"ls /sys/bus/pci/devices/{pci.address(0)}/infiniband").stdout.split()
    settings = dict(re.findall(r"^(\w+)=(.*)", node.run("cat /etc/nccl.conf /etc/ucx/ucx.conf").stdout, re.M))
    assert (settings["NCCL_IB_HCA"], settings["UCX_NET_DEVICES"]) == (f"={device}:1", f"{device}:1")
    assert node.read(f"/sys/class/infiniband/{device}/ports/1/pkeys/{settings['NCCL_IB_PKEY']}") == "0x8010\n"
    return device


def test_acs_and_the_module_now_and_at_boot_and_acs_restored(start_lab, tmp_path):
    debian = Image().build().debian
    modules = nvidia.loadable(debian.headers(debian.kernels[0]), tmp_path)
    lab = start_lab(nodes=1, rails=2, one_subnet=True, pci=True)
    node = lab["node1"]
    node.run(f"mkdir -p /lib/modules/{lab.kernels[0]}/extra")
    for file in modules:
        node.put(file, f"/lib/modules/{lab.kernels[0]}/extra/{file.name}")
    node.run("depmod")
    before = acs(node)
    assert all(word & 0xC for word in before.values())
    cleared = before | dict.fromkeys(BETWEEN, 0)

    dry = lab.play("site.yml", inventory(True), "--check", "--diff", "--tags=gpudirect", "-e", DEFAULT).output
    planned = re.findall(r"node1 bridge (\S+) ACS on -> off", dry)
    assert (planned, acs(node)) == (BETWEEN, before), dry

    run = lab.play("site.yml", inventory(True)).output
    assert (re.findall(r"node1 bridge (\S+) ACS on -> off", run), acs(node)) == (BETWEEN, cleared), run
    node.run("test -d /sys/module/nvidia_peermem")
    first_name = assert_settings(node)

    node.reboot()
    assert acs(node) == cleared
    node.run("test -d /sys/module/nvidia_peermem")
    node.wait_for_port("ACTIVE")
    print(f"The rail was {first_name}, and is {assert_settings(node)} after the boot.")
    again = lab.play("site.yml", inventory(True))
    assert not any(again.changed.values()) and "infiniband.gpudirect" not in again.output, again.output

    shifted = node.run(f"{PROGRAM} {pci.OTHER_BRIDGE},{pci.GPU},0x1002", check=False)
    assert shifted.rc and "left alone" in shifted.stderr and acs(node) == cleared

    program = node.read(PROGRAM)
    lab.play(ROLE, inventory(False))
    assert acs(node) == before
    assert node.run("find /etc/systemd /run/ibstack-acs/* /usr/libexec -name '*-acs*'", check=False).stdout == ""

    node.run("echo integrity >/sys/kernel/security/lockdown")
    refused = lab.play(ROLE, inventory(True), check=False)
    assert refused.rc and f"pci=disable_acs_redir={';'.join(BETWEEN)}" in refused.output, refused.output
    at_boot = node.run(f"sh -s {pci.GPU_BRIDGE},{pci.GPU},0x1002", check=False, stdin=program)
    assert at_boot.rc and "still on" in at_boot.stderr and acs(node) == before
