# SPDX-License-Identifier: GPL-3.0-or-later
"""IPoIB interfaces that cannot work, or will not after a reboot, and their healthy look-alikes."""

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._findings.node import Declared

from tests.support.diagnosis import findings, said
from tests.support.sysfs import NO_CABLE, Tree

ADDRESS = ["10.0.0.1/16"]
SWITCHED_OFF = {"flags": "0x1002", "carrier": None}

# Each backend's file for ib0 in connected mode, with MTU 65520 and 10.0.0.1/16.
SAVED = {
    "/etc/sysconfig/network-scripts/ifcfg-rail": '\ufeffDEVICE="ib0"\r\nCONNECTED_MODE=Yes\r\nMTU=65520 # big\r\n'
    "IPADDR=10.0.0.1\r\nNETMASK=255.255.0.0\r\n#MTU=1500\r\n",
    "/etc/sysconfig/network/ifcfg-ib0": "STARTMODE='auto'\nIPOIB_MODE='connected'\nMTU='65520'\nIPADDR='10.0.0.1/16'",
    "/etc/NetworkManager/system-connections/a.nmconnection": "[connection]\ninterface-name=ib0\n[infiniband]\n"
    "transport-mode=connected\nmtu=65520\n[ipv4]\naddress1=10.0.0.1/16,10.0.0.254",
    "/run/systemd/network/10-netplan-ib0.network": "[Match]\nName=ib0\n[Link]\nMTUBytes=65520\n[Network]\n"
    "Address=10.0.0.1/16\n[IPoIB]\nMode=connected",
    "/etc/network/interfaces": "auto lo ib0\niface ib0 inet static\n  address 10.0.0.1\n  netmask 255.255.0.0\n"
    "  pre-up echo connected > /sys/class/net/ib0/mode\n  mtu 65520\niface eth0 inet static\n  mtu 1500",
}


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path)


@pytest.mark.parametrize(
    ("files", "declared", "result"),
    [
        ({"addresses": ADDRESS}, ("ib0",), None),
        ({"addresses": ADDRESS}, ("ib1",), "error ipoib-missing ib1"),
        (SWITCHED_OFF, ("ib0",), "error ipoib-down ib0"),
        (SWITCHED_OFF, (), None),
        ({"carrier": 0}, ("ib0",), "error ipoib-no-carrier ib0"),
        ({"carrier": 0, "addresses": ADDRESS}, (), "error ipoib-no-carrier ib0"),
        ({"carrier": 0}, (), "warning ipoib-no-carrier ib0"),
        ({"carrier": None}, ("ib0",), "warning ipoib-not-checked ib0"),
        ({"carrier": 0, "address": "80:00:00:48" + ":00" * 16}, ("ib0",), "error ipoib-zero-gid ib0"),
        (SWITCHED_OFF | {"address": "80:00:00:48" + ":00" * 16}, (), None),
    ],
)
def test_one_interface(tree, files, declared, result):
    tree.adapter().port().interface("ib0", **files)
    assert said(tree, interfaces=declared) == ([result] if result else [])


@pytest.mark.parametrize(
    ("pkeys", "carrier", "result"),
    [
        (["0xffff"], 0, ["error pkey-missing ib0.8010"]),
        (["0xffff", "0x0000", "0x8010"], 1, []),
        (["0xffff", "0x0010"], 1, []),
        (["0xffff", "0x8010"], 0, ["error ipoib-no-carrier ib0.8010"]),
    ],
)
def test_a_child_needs_its_key(tree, pkeys, carrier, result):
    port = tree.adapter().port(pkeys=pkeys).interface("ib0", ADDRESS)
    port.interface("ib0.8010", ["10.1.0.1/16"], "0x8010", "ib0", carrier=carrier)
    assert said(tree) == result


@pytest.mark.parametrize(
    ("pkeys", "files", "result"),
    [
        (["0x0000", "0xffff"], {"addresses": ADDRESS, "carrier": 0}, ["error pkey-index-zero ib0"]),
        (["0x7fff"], {"addresses": ADDRESS, "carrier": 0}, ["error pkey-index-zero ib0"]),
        (["0x7fff"], {"addresses": ADDRESS}, ["warning pkey-index-zero ib0"]),
        (["0x7fff"], {}, []),
        (["0x8010", "0x7fff"], {"addresses": ADDRESS, "pkey": "0x8010"}, []),
    ],
)
def test_the_key_at_index_zero(tree, pkeys, files, result):
    tree.adapter().port(pkeys=pkeys).interface("ib0", **files)
    assert said(tree) == result


def test_a_parent_that_only_carries_children_needs_no_carrier(tree):
    port = tree.adapter().port(pkeys=["0x7fff", "0x8010"]).interface("ib0", carrier=0)
    port.interface("ib0.8010", ADDRESS, "0x8010", "ib0")
    assert said(tree, interfaces=("ib0", "ib0.8010")) == ["warning verbs-default-key-unusable mlx5_0 port 1"]


def test_a_bond_that_has_lost_a_member(tree):
    card = tree.adapter()
    card.port().interface("ib0")
    card.port(**NO_CABLE).interface("ib1", carrier=0)
    tree.bond("bond0", ["ib0", "ib1"])
    tree.addresses("bond0", *ADDRESS)
    assert said(tree) == ["warning link-down mlx5_0 port 2"]
    assert said(tree, interfaces=("bond0",)) == ["error link-down mlx5_0 port 2"]


@pytest.mark.parametrize("path", SAVED)
def test_live_settings_equal_to_the_saved_ones(tree, path):
    tree.write(path, SAVED[path])
    tree.adapter().port().interface("ib0", [*ADDRESS, "10.0.9.9/16"], mode="connected", mtu=65520)
    assert said(tree) == []


@pytest.mark.parametrize("path", SAVED)
def test_live_settings_that_differ(tree, path):
    tree.write(path, SAVED[path])
    tree.adapter().port().interface("ib0", ["10.0.0.1/24"])
    assert said(tree) == ["warning ipoib-settings-differ ib0"]
    assert findings(tree)[0]["evidence"] == (
        f"mode is datagram, saved connected; mtu is 2044, saved 65520; it lacks the saved address 10.0.0.1/16 ({path})"
    )


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("/etc/sysconfig/network-scripts/ifcfg-ib0.bak", "DEVICE=ib0\nMTU=65520"),
        ("/etc/sysconfig/network-scripts/ifcfg-ib0", "ONBOOT=no\nMTU=65520"),
        ("/etc/sysconfig/network-scripts/ifcfg-ib0", "BOOTPROTO=dhcp\nIPADDR=10.9.9.9\nMTU="),
        ("/etc/sysconfig/network-scripts/ifcfg-ib0", "IPADDR=10.0.0.1"),
        ("/etc/network/interfaces", "iface ib0 inet static\n  mtu 65520"),
    ],
)
def test_files_that_change_nothing_at_boot(tree, path, text):
    tree.write(path, text)
    tree.adapter().port().interface("ib0", ADDRESS)
    assert said(tree) == []


@pytest.mark.parametrize(("text", "cause"), [("MTU=4092", "broadcast group"), ("CONNECTED_MODE=yes", "enhanced")])
def test_a_saved_value_that_the_kernel_will_not_take(tree, text, cause):
    tree.write("/etc/sysconfig/network-scripts/ifcfg-ib0", text)
    tree.adapter().port().interface("ib0", connected_capable=False)
    assert cause in findings(tree)[0]["cause"]


def test_an_interface_that_should_have_started(tree):
    tree.write("/etc/sysconfig/network-scripts/ifcfg-ib0", "IPADDR=10.0.0.1")
    tree.adapter().port().interface("ib0", **SWITCHED_OFF)
    assert said(tree) == ["warning ipoib-down ib0"]


@pytest.mark.parametrize(
    ("second", "rules", "arp_ignore", "evidence"),
    [
        ("10.1.0.2/16", [], 0, None),
        ("10.0.0.2/16", ["10.0.0.1", "10.0.0.2"], 1, None),
        ("10.0.0.2/16", [], 1, "no routing rule selects ib0, ib1"),
        ("10.0.0.2/16", ["10.0.0.1", "10.0.0.2"], 0, "arp_ignore is 0 on ib0, ib1"),
    ],
)
def test_rails(tree, second, rules, arp_ignore, evidence):
    for index, address in enumerate([*ADDRESS, second]):
        tree.adapter(f"mlx5_{index}").port().interface(f"ib{index}", [address, f"fe80::{index + 1}/64"])
        tree.files(f"/proc/sys/net/ipv4/conf/ib{index}", {"arp_ignore": 0, "arp_filter": 0})
    tree.write("/proc/sys/net/ipv4/conf/all/arp_ignore", arp_ignore)
    listing = ["0:\tfrom all lookup local", *(f"100:\tfrom {source} lookup 7" for source in rules)]
    tree.write("/sos_commands/networking/ip_-4_rule", "\n".join(listing))
    assert said(tree) == (["warning rails-without-routing ib0, ib1"] if evidence else [])
    assert all(each["evidence"] == f"they share 10.0.0.0/16; {evidence}" for each in findings(tree))


@pytest.mark.parametrize(
    ("declared", "evidence"),
    [
        ({"addresses": ("10.1.0.7/16",), "mode": "datagram", "mtu": 2044}, None),
        ({"addresses": ("10.1.0.8/16",)}, "it has 10.1.0.7/16, and lacks 10.1.0.8/16"),
        ({"addresses": ("10.1.0.7/24",)}, "it has 10.1.0.7/16, and lacks 10.1.0.7/24"),
        ({"mode": "connected"}, "its mode is datagram, not connected"),
        ({"mtu": 4092}, "its MTU is 2044, not 4092"),
    ],
)
def test_an_interface_is_compared_with_the_inventory(tmp_path, declared, evidence):
    tree = Tree(tmp_path)
    tree.adapter().port().interface("ib0", ["10.1.0.7/16"])
    found = [
        (each["id"], each["severity"], each["evidence"])
        for each in findings(tree, declared=(Declared("ib0", **declared),))
    ]
    assert found == ([("ipoib-not-as-declared", "error", evidence)] if evidence else [])


@pytest.mark.parametrize(("enhanced", "mtu", "warned"), [(True, 4092, True), (True, 2044, False), (False, 4092, False)])
def test_a_child_above_its_parents_mtu_matters_with_enhanced_ipoib(tmp_path, enhanced, mtu, warned):
    tree = Tree(tmp_path)
    port = tree.adapter().port(pkeys=("0xffff", "0x8010"))
    port.interface("ib0", ["10.1.0.7/16"], connected_capable=not enhanced)
    port.interface("ib0.8010", ["10.2.0.7/16"], pkey="0x8010", parent="ib0", connected_capable=not enhanced, mtu=mtu)
    assert said(tree) == ["warning ipoib-child-mtu ib0.8010"] * warned
