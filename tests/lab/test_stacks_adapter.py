# SPDX-License-Identifier: GPL-3.0-or-later
"""ib_adapter on a real kernel's PCI functions. The stand-in tools play the card's flash and parameters."""

import json

import pytest
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._subnet.virtual import guid_prefix

from lab import pci
from tests.standins import cards

PSID, ADDRESS = "SOFT_0000000001", pci.address(0)
PORT = f"/sys/bus/pci/devices/{ADDRESS}"
# The card loads its flash before its driver starts.
POWER_ON = """[Unit]
DefaultDependencies=no
After=systemd-remount-fs.service
Before=systemd-modules-load.service
[Service]
Type=oneshot
ExecStart=/usr/local/sbin/power-on --warm
[Install]
WantedBy=sysinit.target
"""


def guids(node):
    return node.run(f"cat {PORT}/virtfn*/infiniband/*/node_guid || true").stdout.replace(":", "").split()


def ours(count):
    return [f"{guid_prefix('node1', ADDRESS)}{number:02x}" for number in range(count)]


@pytest.mark.long
def test_firmware_and_functions_over_a_reboot(start_lab, tmp_path):
    lab = start_lab(nodes=1, pci=True)
    node = lab["node1"]
    shows = ["/etc/modprobe.d/card.conf", "options softhca firmware={}"]
    played = cards.card(ADDRESS, psid=PSID, version="1.0.0", shows=shows)
    node.put(cards.install(tmp_path / "tools", played), "/usr/local/sbin")
    node.write("/etc/systemd/system/power-on.service", POWER_ON)
    node.install("mstflint")
    node.run("systemctl enable power-on; modprobe ib_ipoib; echo ib_ipoib >/etc/modules-load.d/ipoib.conf")

    def play(*words, check=True, groups=(), **variables):
        inventory = {group: {"hosts": {"node1": variables}} for group in ("ib_nodes", *groups)}
        return lab.play("site.yml", inventory, "--tags", "ib_adapter", *words, check=check)

    assert "is upstream opensm" in play(check=False, groups=["ib_subnet_managers"], ib_adapter_vfs=2).output
    assert guids(node) == []

    wanted = {"ib_adapter_vfs": 2, "ib_adapter_firmware": [cards.entry(tmp_path, PSID, "1.2.3000", zipped=True)]}
    wanted |= {"ib_adapter_allow_flash": True, "ib_adapter_settings": {"PCI_WR_ORDERING": 1}}
    done = play(**wanted)
    assert guids(node) == ours(2)
    assert "soft0 virtual functions 0 -> 2" in done.output and "has yet to load firmware 1.2.3000" in done.output

    node.run("echo -n 1.2.3000 >/sys/module/softhca/parameters/stored_firmware")
    check = "ansible_facts.infiniband.devices[0].firmware ~ ansible_facts.infiniband.devices[0].firmware_next_boot"
    tasks = [{"ibstack.infiniband.ib_facts": None}, {"assert": {"that": f"{check} == '1.0.01.2.3000'"}}]
    lab.play([{"hosts": "all", "gather_facts": False, "tasks": tasks}])

    boot = node.boot_id
    assert "host running -> rebooted" in play(**wanted, ib_reboot=True).output
    node.run("systemctl is-system-running --wait; systemctl is-active ibstack-vfs")
    assert node.boot_id != boot and node.read("/sys/class/infiniband/soft0/fw_ver") == "1.2.3000\n"
    assert guids(node) == ours(2) and "link-state auto" in node.run("ip link show ib0").stdout
    assert json.loads(node.read("/usr/local/sbin/cards.json"))[0]["burns"] == 1
    assert not any(play(**wanted, ib_reboot=True).changed.values())

    node.run(f"ip netns add pod && ip link set $(ls {PORT}/virtfn1/net) netns pod")
    assert "in another network namespace" in play(check=False, ib_adapter_vfs=3).output
    assert guids(node) == ours(2)
    play(ib_adapter_vfs=3, ib_adapter_allow_destroy_vfs=True)
    assert guids(node) == ours(3)

    # As a run that was cut off while it bound a function again.
    node.run(f"basename $(readlink {PORT}/virtfn2) >{PORT}/virtfn2/driver/unbind")
    play(ib_adapter_vfs=3)
    assert guids(node) == ours(3)

    # The real mstconfig, under the real lockdown.
    node.run("rm /usr/local/sbin/mst*; echo integrity >/sys/kernel/security/lockdown")
    assert "the kernel is locked down" in play(check=False, ib_adapter_settings={"SRIOV_EN": 1}).output


@pytest.mark.long
def test_functions_that_the_manager_does_not_serve_fail_the_run(start_lab):
    lab = start_lab(nodes=2, pci=True)
    lab.bring_up()
    inventory = {"ib_nodes": {"hosts": {"node2": {"ib_adapter_vfs": 2, "ib_health_wait": 0}}}}
    done = lab.play("site.yml", inventory, check=False)
    assert done.rc and "virtual-function-down" in done.output, done.output

    lab["node2"].run("echo 1 >/sys/module/softhca/parameters/virtual_ports")
    assert not any(lab.play("site.yml", inventory).changed.values())
    inventory["ib_nodes"]["hosts"]["node2"]["ib_adapter_vfs"] = 0
    lab.play("site.yml", inventory)
    assert guids(lab["node2"]) == [] and lab["node2"].run("ls /etc/ibstack/vfs.d").stdout == ""
