# SPDX-License-Identifier: GPL-3.0-or-later
"""A lab for the ipoib role: node1 is a peer set up by hand, and every other node runs one backend."""

import json

import pytest

from lab.common import say

PLAY = [{"hosts": "ib_nodes", "gather_facts": False, "roles": ["ibstack.infiniband.ipoib"]}]
PARTITIONS = """\
Default=0x7fff,ipoib,mtu=5,defmember=full : ALL ;
static=0x0010,ipoib,mtu=4,defmember=full : ALL ;
leased=0x0020,ipoib,mtu=4,defmember=full : ALL ;
"""
PEER = """
echo 0x8010 > /sys/class/net/ib0/create_child; echo 0x8020 > /sys/class/net/ib0/create_child
echo connected > /sys/class/net/ib0/mode; echo connected > /sys/class/net/ib0.8010/mode
ip link set ib0 mtu 65520 up; ip link set ib0.8010 mtu 65520 up; ip link set ib0.8020 up
ip address add 10.1.0.1/16 dev ib0; ip address add 10.2.0.1/24 dev ib0; ip address add fd00:1::1/64 dev ib0 nodad
ip address add 10.10.0.1/24 dev ib0.8010; ip address add 10.20.0.1/24 dev ib0.8020
ip address add 10.9.0.1/32 dev lo; ip address add fd00:9::1/128 dev lo
systemd-run opensm --guid {guid} --Pconfig /root/partitions.conf --sweep 3
systemd-run dnsmasq --no-daemon --port 0 --interface ib0.8020 --dhcp-range 10.20.0.100,10.20.0.200 --no-ping
"""
EVIDENCE = """ip -br address; ip rule; ip route show table all | grep -v -e local -e fe80 -e ff00
journalctl -b -o short-monotonic --no-hostname | grep -E 'ib[0-9]|bond|rail|ifup' | grep -v ansible | tail -n 90"""
# NetworkManager must leave alone the cards that netplan and networkd run for the lab.
ONLY_INFINIBAND = "[keyfile]\nunmanaged-devices=type:ethernet\n"


def peer(node):
    node.write("/etc/default/opensm", "PORTS=NONE\n")
    node.write("/etc/dpkg/dpkg.cfg.d/keep", "force-confold\n")
    node.write("/root/partitions.conf", PARTITIONS)
    node.install("opensm", "dnsmasq-base")
    node.run("set -e; modprobe --all ib_umad ib_ipoib; udevadm settle" + PEER.format(guid=node.guid()))


def equip(node, manager):
    node.write("/etc/modules-load.d/ipoib.conf", "ib_ipoib\n")
    if manager.endswith("networkmanager"):
        node.write("/etc/NetworkManager/conf.d/lab.conf", ONLY_INFINIBAND)
        node.install("network-manager")
    if manager == "netplan-networkmanager":
        # The default becomes NetworkManager, and the lab's own cards keep their renderer.
        node.write("/etc/netplan/99-default.yaml", "network:\n  version: 2\n  renderer: NetworkManager\n", 0o600)
        pinned = "".join(f"    {name}: {{renderer: networkd}}\n" for name in _ethernets(node))
        node.write("/etc/netplan/99-lab.yaml", f"network:\n  ethernets:\n{pinned}", 0o600)
    if manager == "ifupdown":
        node.install("ifupdown")
    node.run("modprobe ib_ipoib && udevadm settle")
    for rail in range(node.rails):
        node.wait_for_port("ACTIVE", rail, 300)


def _ethernets(node):
    return node.run("sed -n 's/^    \\([a-z0-9]*\\):.*/\\1/p' /etc/netplan/*.yaml").stdout.split()


class Bench:
    """A backend that fails drops out and the others go on. The test fails at the end of the `with` block."""

    def __init__(self, lab, managers):
        self.lab, self.peer = lab, lab["node1"]
        self.managers = dict(zip(lab.nodes[1:], managers, strict=True))
        self.nodes = list(self.managers)
        self.failures = []
        lab.each(lambda node: equip(node, self.managers[node]) if node in self.managers else peer(node))

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        if self.failures:
            pytest.fail("\n".join(self.failures), pytrace=False)

    def play(self, interfaces, *arguments, check=True, **variables):
        """`interfaces` takes a node and gives its list."""
        hosts = {
            node.name: {"ipoib_interfaces": interfaces(node), "ipoib_backend": self.managers[node].partition("-")[0]}
            for node in self.nodes
        }
        say(f"playing {interfaces(self.nodes[0])}"[:100])
        result = self.lab.play(PLAY, {"ib_nodes": {"hosts": hosts}}, *arguments, extra_vars=variables, check=False)
        if check and result.rc:
            self.failures.append(result.output)
            self.expect(lambda node: failing(play=result.failed.get(node.name) == 0))
        return result

    def expect(self, faults_of):
        """`faults_of` takes a node and lists what is wrong with it."""
        for node, faults in list(zip(self.nodes, self.lab.each(faults_of, self.nodes), strict=True)):
            if faults:
                self.failures.append(f"==== {self.managers[node]}: {faults}\n{node.run(EVIDENCE, check=False).stdout}")
                self.nodes.remove(node)
        assert self.nodes


def live(node):
    """IPoIB links as iproute2 has them: mode, MTU, bond and addresses, by name."""
    return {
        link["ifname"]: (
            link.get("linkinfo", {}).get("info_data", {}).get("mode"),
            link["mtu"],
            link.get("master"),
            sorted(f"{a['local']}/{a['prefixlen']}" for a in link["addr_info"] if a["scope"] == "global"),
        )
        for link in json.loads(node.run("ip -json -details address").stdout)
        if link["link_type"] == "infiniband"
    }


def files(node):
    """A digest of each network file."""
    directories = "netplan network NetworkManager systemd/network* udev/rules.d sysctl.d"
    return node.run(f"cd /etc; find {directories} -type f -exec md5sum {{}} + 2>/dev/null | sort").stdout.splitlines()


def failing(**checks):
    return [name for name, passed in checks.items() if not passed]


def said(result):
    """A play's output without YAML's line breaks and doubled quotes."""
    return " ".join(result.output.replace("''", "'").split())
