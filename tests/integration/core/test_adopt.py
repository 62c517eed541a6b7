# SPDX-License-Identifier: GPL-3.0-or-later
"""adopt.yml from files alone, and netplan's and ifupdown's own word on what a takeover leaves."""

import pytest
import yaml

from tests.support.containers import Cluster, image

STANZA = """auto lo ib0
iface lo inet loopback
iface ib0 inet static
    address 10.20.0.{number}/16
    pre-up echo connected > /sys/class/net/ib0/mode
    up ip route add 10.30.0.0/16 via 10.20.0.254
    up logger fabric is up
iface eth9 inet dhcp
"""
FILES = "find /etc /var/lib/ibstack -type f 2>/dev/null | sort | xargs md5sum"


@pytest.fixture(scope="module")
def cluster():
    equipped = image("debian12", install="network-manager netplan.io ifupdown")
    with Cluster(dict.fromkeys(("cn1", "cn2", "cn3", "web"), equipped)) as running:
        yield running


def test_an_inventory_from_files_alone(cluster, tmp_path):
    for name, number in (("cn1", 1), ("cn2", 2), ("cn3", 77)):
        cluster[name].write("/etc/network/interfaces", STANZA.format(number=number))
        cluster[name].write("/etc/modprobe.d/lustre.conf", 'options lnet networks="o2ib0(ib0)"\n')
    cluster["cn1"].write("/etc/opensm/opensm.conf", "sm_priority 5\nrouting_engine ftree\nlmc 1\nsm_key 0xabcdef12\n")
    cluster["cn1"].write("/etc/opensm/partitions.conf", "Default=0x7fff,ipoib,mtu=5:ALL=full;\nio=0x8010:0x77=both;\n")
    before = [node.run(FILES).stdout for node in cluster.nodes.values()]
    (tmp_path / "hosts.yml").write_text("mine")
    options = {"groups": {"ib_nodes": []}, "variables": {"ansible_become_password": "hunter2"}}
    assert "ib_adopt_dir is not set" in cluster.playbook("playbooks/adopt.yml", check=False, **options).output
    run = cluster.playbook("ibstack.infiniband.adopt", ["-e", f"ib_adopt_dir={tmp_path}"], **options)
    assert (run.changed, [node.run(FILES).stdout for node in cluster.nodes.values()]) == (0, before)
    assert [path.read_text() for path in tmp_path.glob("hosts.yml.*")] == ["mine"]

    text = (tmp_path / "hosts.yml").read_text()
    nodes, managers = yaml.safe_load(text).values()
    rest = {"mode": "connected", "mtu": 65520, "routes": [{"to": "10.30.0.0/16", "via": "10.20.0.254", "metric": 0}]}
    assert nodes["vars"]["ipoib_interfaces"] == [
        {"name": "ib0", "network": "10.20.0.0/16", "address_from": "hostname", **rest}
    ]
    assert nodes["hosts"]["cn3"]["ipoib_interfaces"] == [{"name": "ib0", "address": "10.20.0.77/16", **rest}]
    assert (list(nodes["hosts"]), nodes["vars"]["lnet_networks"]) == (["cn1", "cn2", "cn3"], "o2ib(ib0)")
    assert nodes["vars"]["ib_partitions"] == [{"name": "Default", "mtu": 4096, "members": ["ALL"]}]
    assert managers == {
        "hosts": {"cn1": {"opensm_priority": 5}},
        "vars": {"opensm_routing_engine": "ftree", "opensm_options": {"lmc": 1}},
    }
    for words in (
        "ib0 keeps the lines of its file that start with up",
        "Partition io (0x0010) stays",
        "web: Left out",
        "cn3: ipoib_interfaces",
    ):
        assert words in text
    assert "abcdef12" not in text + run.output and "hunter2" not in text and "logger" not in text


def test_ifupdown_itself_has_the_last_word_on_other_interfaces(cluster):
    node, variables = cluster["web"], {"ipoib_backend": "ifupdown", "ipoib_interfaces": ["ib0"]}
    node.write("/etc/network/interfaces", STANZA.format(number=9))
    cluster.role("ipoib", args=["--limit", "web"], variables=variables)
    assert "up: logger fabric is up" in node.run("ifquery ib0").stdout
    assert sorted(node.run("ifquery --list").stdout.split()) == ["ib0", "lo"]

    node.run("rm -r /var/lib/ibstack /etc/network/interfaces.d/ibstack-ipoib")
    text = STANZA.format(number=9) + "iface eth8 inherits ib0 inet static\n"
    node.write("/etc/network/interfaces", text)
    run = cluster.role("ipoib", args=["--limit", "web"], variables=variables, check=False)
    assert run.rc and "eth8" in run.output and node.read("/etc/network/interfaces") == text, run.output


def test_netplan_itself_reads_the_other_interfaces_as_before(cluster):
    node, path = cluster["web"], "/etc/netplan/50.yaml"
    node.run("rm -rf /var/lib/ibstack /etc/network/interfaces /etc/network/interfaces.d/*")
    node.write(
        path,
        "network:\n  ethernets:\n    eno1: {dhcp4: true}\n"
        "  ethernets: {mgmt: {match: {macaddress: 52:54:00:12:34:56}},\n"
        "    ib0: {addresses: [10.20.0.7/16], routes: [{to: 10.31.0.0/16, via: 10.9.9.9, on-link: true}]}}\n"
        "  vlans:\n    v10: {id: 010, link: mgmt}\n",
        0o600,
    )
    generated = (
        "rm -rf /tmp/r; mkdir -p /tmp/r/etc; cp -r /etc/netplan /tmp/r/etc; /usr/libexec/netplan/generate -r /tmp/r; "
    )
    generated += "cd /tmp/r/run/systemd/network; grep -r . | sort"
    before = set(node.run(generated).stdout.splitlines())
    cluster.role("ipoib", args=["--limit", "web"], variables={"ipoib_backend": "netplan", "ipoib_interfaces": ["ib0"]})
    after = set(node.run(generated).stdout.splitlines())
    assert "ib0" not in node.read(path) and "10-netplan-ib0.network:GatewayOnLink=true" in before
    assert before <= after and all("-ib0." in line for line in after - before)
