# SPDX-License-Identifier: GPL-3.0-or-later
"""Facts from the command output in a sosreport. The lab checks the same against the real sos program."""

import socket
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.diagnosis import findings, said
from tests.support.sysfs import Tree

IBSTAT = """CA 'mlx5_0'
\tCA type: MT4123
\tFirmware version: 20.39.1002
\tNode GUID: 0x0002c90300001000
\tPort 1:
\t\tState: Active
\t\tPhysical state: LinkUp
\t\tRate: 100
\t\tBase lid: 17
\t\tSM lid: 1
\t\tCapability mask: 0x2651e848
\t\tPort GUID: 0x0002c90300001001
\t\tLink layer: InfiniBand
"""
IBSTATUS = "Infiniband device 'mlx5_0' port 1 status:\n\trate:\t\t 100 Gb/sec (2X HDR)\n"
ADDRESS = """2: eth0: <BROADCAST,MULTICAST,UP,LOWER_UP> mtu 1500 qdisc mq state UP group default qlen 1000
    link/ether 52:54:00:12:34:56 brd ff:ff:ff:ff:ff:ff
    inet 192.0.2.7/24 scope global eth0
4: ib0: <BROADCAST,MULTICAST,UP,LOWER_UP> mtu 2044 qdisc mq state UP group default qlen 256
    link/infiniband 00:00:00:48:fe:80:00:00:00:00:00:00:00:02:c9:03:00:00:10:01 brd \
00:ff:ff:ff:ff:12:40:1b:ff:ff:00:00:00:00:00:00:ff:ff:ff:ff promiscuity 0
    ipoib pkey 0xffff mode datagram umcast 0000 numtxqueues 1
    inet 10.0.0.7/16 brd 10.0.255.255 scope global ib0
"""
LSPCI = "3b:00.0 Infiniband controller [0207]: Mellanox Technologies MT28908 Family [ConnectX-6] [15b3:101b]\n"
FILES = {
    "infiniband/ibstat": IBSTAT,
    "infiniband/ibstatus": IBSTATUS,
    "infiniband/perfquery_-C_mlx5_0_-P_1": "# Port counters: Lid 17 port 1\nLinkDownedCounter:.......3",
    "infiniband/sminfo_-C_mlx5_0_-P_1": "sminfo: sm lid 1 sm guid 0x1, priority 5 state 3 SMINFO_MASTER",
    "networking/ip_-d_address": ADDRESS,
    "pci/lspci_-nnvv": LSPCI + "\tKernel driver in use: mlx5_core\n",
}


def report(directory, changes=None):
    tree = Tree(directory)
    tree.write("/sys/class/net/ib0/flags", "0x1003")
    tree.write("/sos_logs/sos.log", "")
    tree.files("/sos_commands", FILES | (changes or {}))
    return tree


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_healthy_host(tmp_path, newline):
    tree = report(tmp_path, {name: text.replace("\n", newline) for name, text in FILES.items()})
    facts = tree.facts()
    port, (interface,) = facts["devices"][0]["ports"][0], facts["interfaces"]
    assert [port[key] for key in ("state", "lid", "rate_gbps", "width", "netdevs")] == ["ACTIVE", 17, 100, 2, ["ib0"]]
    assert (port["counters"], port["pkeys"]) == ({"link_downed": 3}, None)
    assert [interface[key] for key in ("mode", "pkey", "addresses")] == ["datagram", "0xffff", ["10.0.0.7/16"]]
    assert said(tree) == []


@pytest.mark.parametrize(
    ("changes", "result"),
    [
        ({"infiniband/ibstat": IBSTAT.replace("Active", "Initializing")}, "error no-subnet-manager mlx5_0 port 1"),
        ({"networking/ip_-d_address": ADDRESS.replace(",LOWER_UP", "")}, "error ipoib-no-carrier ib0"),
        (
            {"infiniband/sminfo_-C_mlx5_0_-P_1": "sminfo: iberror: failed: query"},
            "warning manager-not-checked mlx5_0 port 1",
        ),
        ({"infiniband/ibstat": b"", "pci/lspci_-nnvv": LSPCI}, "error driver-not-bound 0000:3b:00.0"),
        ({"infiniband/ibstat": b"", "pci/lspci_-nnvv": None}, "error adapter-absent host"),
        ({"pci/lspci_-nnvv": LSPCI}, "warning driver-not-bound 0000:3b:00.0"),
        ({"infiniband/ibstat": None}, "error adapter-not-checked host"),
    ],
)
def test_faults(tmp_path, changes, result):
    assert said(report(tmp_path, changes)) == [result]


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("/installed-rpms", "{}-{}.x86_64      Tue Mar  4 10:00:00 2025"),
        ("/sos_commands/dpkg/dpkg_-l", "ii  {}:amd64    {}    amd64   A package"),
    ],
)
def test_the_stack_is_read_from_the_list_of_packages(tmp_path, path, line):
    tree = report(tmp_path)
    packages = [line.format("mlnx-ofa_kernel", "5.8-OFED.5.8.1.0.1.1"), line.format("compat-rdma", "4.8-1")]
    tree.write(path, packages[0])
    assert (tree.facts()["stack"]["installed"]["version"], said(tree)) == ("5.8", [])
    tree.write(path, "\n".join(packages))
    assert said(tree) == ["error two-stacks driver stack"]


@settings(max_examples=30)
@given(name=st.sampled_from(sorted(FILES)), start=st.integers(0, 600), length=st.integers(1, 600))
def test_output_with_a_part_cut_out_is_still_judged(tmp_path_factory, name, start, length):
    text = FILES[name][:start] + FILES[name][start + length :]
    found = findings(report(tmp_path_factory.mktemp("cut"), {name: text}), ports=2)
    assert "error" in [finding["severity"] for finding in found]


def test_nothing_of_this_machine_is_reported(tmp_path, monkeypatch):
    tree = report(tmp_path)
    monkeypatch.setenv("SSH_CONNECTION", "198.51.100.1 50000 198.51.100.2 22")
    monkeypatch.setattr(socket, "socket", None)
    monkeypatch.setattr(subprocess, "run", None)
    facts = tree.facts()
    assert "198.51.100" not in str(facts)
    assert (facts["stack"]["kernel"], facts["device_nodes"], facts["services"]["slurmd"]) == (None, None, None)
