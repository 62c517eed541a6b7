# SPDX-License-Identifier: GPL-3.0-or-later
"""A cluster that was set up by hand, adopted while it carries traffic."""

import re

import pytest
import yaml

from tests.support.by_hand import MAIN, WRITERS, Interface
from tests.support.ipoib_lab import Bench, failing, said

PARTITIONS = "Default=0x7fff, ipoib, mtu=5 : ALL=full;\nlustre=0x0010, ipoib : ALL=full;\n"
NETWORK = """[Match]
Name=ib0
[Network]
Address=10.20.0.{0}/16
Address=10.21.0.{0}/16
[Route]
Destination=10.30.0.0/16
Gateway=10.20.0.254
"""
STANZA = """auto ib0
iface ib0 inet static
    address 10.20.0.{0}/16
    up ip address add 10.21.0.{0}/16 dev ib0
    up ip route add 10.30.0.0/16 via 10.20.0.254
"""
STATE = """ip -br address show ib0; ip route show table all dev ib0 | sed 's/ proto [a-z]*//' | sort; ip rule
cat /sys/class/net/ib0/mtu /sys/class/infiniband/soft0/ports/1/lid; pidof opensm; true"""
STREAM = "systemd-run -u stream ping -i 0.1 -W 5 {}"


def keys(node):
    return [key for key in node.run("cat /sys/class/infiniband/soft0/ports/1/pkeys/*").stdout.split() if int(key, 16)]


def lost(node):
    """The pings of the stream that got no answer, though a later one did."""
    answered = {
        int(n) for n in re.findall(r"bytes from.*icmp_seq=(\d+)", node.run("journalctl -u stream -o cat").stdout)
    }
    assert len(answered) > 20
    return sorted(set(range(1, max(answered))) - answered)


@pytest.mark.long
@pytest.mark.parametrize("restart", [False, True])
def test_adopt_then_site_changes_nothing_that_runs_and_a_new_partition_keeps_the_old(lab, tmp_path, restart):
    one, two = lab["node1"], lab["node2"]
    lab.each(lambda node: node.run("modprobe --all ib_umad ib_ipoib; udevadm settle"))
    one.write("/etc/opensm/opensm.conf", "sm_priority 5\n")
    one.write("/etc/opensm/partitions.conf", PARTITIONS)
    one.write("/etc/systemd/network/50-ib0.network", NETWORK.format(one.number))
    one.install("opensm", "infiniband-diags")
    two.install("ifupdown")
    two.write("/etc/network/interfaces", STANZA.format(two.number))
    one.run("networkctl reload")
    two.run("ifup ib0")
    assert two.ping(f"10.21.0.{one.number}", 4064, wait=60)
    lab.each(lambda node: node.wait_until("ip -6 route show table local dev ib0 | grep fe80"))
    before = [(node.run(STATE).stdout, keys(node)) for node in lab]
    two.run(STREAM.format(f"10.21.0.{one.number}"))

    assert lab.play("playbooks/adopt.yml", None, "-e", f"ib_adopt_dir={tmp_path}").changed == {"node1": 0, "node2": 0}
    inventory = yaml.safe_load((tmp_path / "hosts.yml").read_text())
    common = inventory["ib_nodes"]["vars"]
    assert common["ipoib_interfaces"][0]["network"] == "10.20.0.0/16", inventory
    assert inventory["ib_subnet_managers"]["hosts"] == {"node1": {"opensm_priority": 5}}
    assert [each["name"] for each in common["ib_partitions"]] == ["Default", "lustre"]

    run = lab.play("site.yml", tmp_path / "hosts.yml")
    assert "DEPRECATION" not in run.output
    for node, (state, old) in zip(lab, before, strict=True):
        assert (node.run(STATE).stdout.splitlines(), keys(node)) == (state.splitlines(), old)
    if restart:
        assert lab.play("site.yml", tmp_path / "hosts.yml").changed == {"node1": 0, "node2": 0}
        doctor = lab.play("playbooks/doctor.yml", tmp_path / "hosts.yml", "-e", "ib_fabric_report_dir=")
        assert "Healthy" in doctor.output

    common["ib_partitions"].append({"name": "new", "pkey": "0x0020", "members": ["ib_nodes"]})
    del common["ib_fabric_snapshot"]
    lab.play("site.yml", inventory)
    assert [(node.run(STATE).stdout, keys(node)) for node in lab] == [
        (state, [*old, "0x8020"]) for state, old in before
    ]
    assert lost(two) == []
    if not restart:
        return

    # A change that takes a restart waits for consent, and the manager then keeps its priority and the LIDs.
    refused = lab.play("site.yml", inventory, extra_vars={"opensm_routing_engine": "updn"}, check=False)
    assert "opensm_allow_restart is false" in said(refused) and not any(refused.changed.values())
    run = lab.play("site.yml", inventory, extra_vars={"opensm_routing_engine": "updn", "opensm_allow_restart": True})
    assert "manager restart" in run.output and "priority 5 " in one.run("sminfo").stdout
    assert two.run(STATE).stdout == before[1][0]

    two.run("ip link set ib0 mtu 1500")
    common["ipoib_interfaces"][0]["mtu"] = 4092
    doctor = lab.play("playbooks/doctor.yml", inventory, "-e", "ib_fabric_report_dir=", check=False)
    assert doctor.rc and "node2: error ipoib-not-as-declared: ib0: its MTU is 1500, not 4092" in doctor.output


@pytest.mark.long
@pytest.mark.parametrize("managers", [("networkmanager", "netplan-networkd"), ("ifupdown", "networkd")], ids="+".join)
def test_a_takeover_loses_no_ping_and_a_reboot_brings_everything_back(start_lab, managers):
    start = {
        "networkmanager": "chmod 600 /etc/NetworkManager/system-connections/*; nmcli c reload; nmcli c up ib0",
        "netplan-networkd": "netplan generate; networkctl reload",
        "networkd": "networkctl reload",
        "ifupdown": "ifup ib0",
    }
    with Bench(start_lab(nodes=3), managers) as bench:

        def by_hand(node):
            addresses = [f"10.1.0.{node.number}/16", f"10.2.0.{node.number}/24", f"fd00:1::{node.number}/64"]
            routes = [("10.9.0.0/16", "10.1.0.1", 5, MAIN), ("10.8.0.0/16", "10.1.0.1", 0, 77)]
            described = Interface("ib0", addresses, routes, [(77, 1000)], ["10.1.0.1"], "", 3000, "1400")
            for path, text in WRITERS[bench.managers[node]]([described]).items():
                node.write(path, text.replace("    eth9: {dhcp4: yes, optional: yes}\n", ""))
            node.run(start[bench.managers[node]])
            return failing(ping=node.ping("10.9.0.1", wait=60))

        def state(node):
            return [
                line for line in node.run(STATE).stdout.replace(" fe80", "\nfe80").splitlines() if "fe80" not in line
            ]

        bench.expect(by_hand)
        bench.lab.each(lambda node: node.run(STREAM.format("10.9.0.1") + "; sleep 3"), bench.nodes)
        before = {node: state(node) for node in bench.nodes}
        bench.play(lambda node: [{"name": "ib0", "address": f"10.1.0.{node.number}/16"}])
        bench.expect(lambda node: failing(same=state(node) == before[node]) + lost(node))
        assert not any(
            bench.play(lambda node: [{"name": "ib0", "address": f"10.1.0.{node.number}/16"}]).changed.values()
        )
        bench.lab.reboot(*(node.name for node in bench.nodes))
        bench.expect(lambda node: failing(ping=node.ping("10.9.0.1", wait=90), rebooted=state(node) == before[node]))


@pytest.mark.long
def test_r18_a_second_subnet_with_no_manager_is_named_at_once(start_lab):
    lab = start_lab(rails=2)
    rails = [{"name": f"ib{rail}", "network": f"10.{20 + rail}.0.0/16"} for rail in (0, 1)]
    inventory = {
        "ib_nodes": {"hosts": {"node[1:2]": None}, "vars": {"ipoib_interfaces": rails, "ib_health_wait": 3000}},
        "ib_subnet_managers": {"hosts": {"node1": None}},
    }
    run = lab.play("site.yml", inventory, "--limit", "node1", check=False)
    assert run.rc and "soft1/1 has a link to another subnet, which no manager serves. Set opensm_ports: all" in said(
        run
    )
    assert "Healthy" in lab.play("site.yml", inventory, extra_vars={"opensm_ports": "all"}).output
