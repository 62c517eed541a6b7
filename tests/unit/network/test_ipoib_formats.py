# SPDX-License-Identifier: GPL-3.0-or-later
"""The formats that no program on Debian loads: a shell reads them, and each key is one that its reader documents."""

import re
import subprocess

import pytest
import yaml

from tests.support.ipoib import EVERYTHING, MANAGERS, Machine, written

# From initscripts' sysconfig.txt, rdma-core's ifup-ib and nm-settings-ifcfg-rh(5).
REDHAT = """DEVICE NAME ONBOOT NM_CONTROLLED AUTOCONNECT_PRIORITY TYPE CONNECTED_MODE MTU PKEY PKEY_ID PHYSDEV BOOTPROTO
DEFROUTE PEERDNS IPADDR PREFIX IPV6INIT IPV6_AUTOCONF IPV6ADDR BONDING_MASTER BONDING_OPTS MASTER SLAVE
DEVTIMEOUT PERSISTENT_DHCLIENT IPV4_DHCP_TIMEOUT IPV6_DEFROUTE ROUTING_RULE6?_\\d+"""
# From wicked's ifcfg(5), ifcfg-ipoib(5), ifcfg-bonding(5) and ifcfg-dhcp(5).
SUSE = """STARTMODE BOOTPROTO LINK_REQUIRED MTU IPADDR\\w* IPOIB IPOIB_MODE IPOIB_DEVICE IPOIB_PKEY BONDING_MASTER
BONDING_MODULE_OPTS BONDING_SLAVE\\w* DHCLIENT_SET_DEFAULT_ROUTE DHCLIENT_SET_HOSTNAME"""


def rendered(tmp_path, manager, **options):
    plan = Machine(tmp_path, manager, rails=4).plan(EVERYTHING, ipoib_backend=MANAGERS[manager][0], **options)
    assert not plan["refusals"]
    return {path.rpartition("/")[2]: text for path, text in written(plan).items()}


def sourced(text):
    shell = subprocess.run(
        ["/bin/sh", "-eac", text + "exec /usr/bin/env"], env={}, capture_output=True, text=True, check=True
    )
    return {
        k: v for k, v in (line.split("=", 1) for line in shell.stdout.splitlines()) if k not in ("PWD", "SHLVL", "_")
    }


def lines(text):
    return [re.sub(r"\b2\d{4}\b", "T", line) for line in text.splitlines() if not line.startswith("#")]


@pytest.mark.parametrize(
    ("manager", "keys"), [("network-scripts", REDHAT), ("ifcfg-networkmanager", REDHAT), ("wicked", SUSE)]
)
def test_every_key_is_documented(tmp_path, manager, keys):
    used = {
        key for name, text in rendered(tmp_path, manager).items() if name.startswith("ifcfg-") for key in sourced(text)
    }
    assert len(used) > 12
    assert not [key for key in used if not re.fullmatch("|".join(keys.split()), key)]


@pytest.mark.parametrize("manager", ["network-scripts", "ifcfg-networkmanager"])
def test_red_hat(tmp_path, manager):
    files = rendered(tmp_path, manager)
    expected = {
        "ib0": {"TYPE": "InfiniBand", "CONNECTED_MODE": "yes", "MTU": "65520", "IPADDR": "10.1.0.7", "PREFIX": "16",
                "IPV6ADDR": "fd00:1::7/64"},
        "ib0.8010": {"DEVICE": "ib0.8010", "PKEY": "yes", "PKEY_ID": "0x8010", "PHYSDEV": "ib0", "BOOTPROTO": "dhcp"},
        "ib2": {"MASTER": "bond0", "SLAVE": "yes", "CONNECTED_MODE": "no"},
        "bond0": {"BONDING_OPTS": "mode=active-backup miimon=100 primary=ib3", "MTU": "2044"},
    }  # fmt: skip
    for name, keys in expected.items():
        assert keys.items() <= sourced(files[f"ifcfg-{name}"]).items()
    assert lines(files["route-rail1"]) == ["10.1.0.0/16 dev rail1 metric 100 table T"]
    assert lines(files["route6-ib0"]) == ["fd00:9::/64 via fd00:1::1 dev ib0 metric 7"]
    if manager == "network-scripts":
        assert lines(files["rule-rail1"]) == ["from 10.1.1.7 priority T table T"]
        assert "ip link set dev rail1 mtu 4092" in files["ibstack-ipoib.conf"]
        assert "echo connected > /sys/class/net/ib0/mode" in files["81-ibstack-ipoib.rules"]
        assert "echo 0x8010 > /sys/class/net/ib0/create_child" in files["81-ibstack-ipoib.rules"]
    else:
        assert "rule-rail1" not in files
        assert 'ROUTING_RULE_1="priority T from 10.1.1.7/32 table T"' in lines(files["ifcfg-rail1"])


@pytest.mark.parametrize(
    ("via", "barred"), [(None, {"DEFROUTE", "IPV6_DEFROUTE"}), ("10.1.0.1", {"IPV6_DEFROUTE"}), ("fd::1", {"DEFROUTE"})]
)
def test_a_link_takes_no_default_route_that_it_does_not_list(tmp_path, via, barred):
    routes = [{"to": "default", "via": via}] if via else []
    ib0 = {"name": "ib0", "address": "10.1.0.7/16", "address6": "fd::7/64", "routes": routes}
    files = written(Machine(tmp_path, "ifcfg-networkmanager").plan([ib0], ipoib_backend="ifcfg"))
    keys = sourced(files["/etc/sysconfig/network-scripts/ifcfg-ib0"])
    assert {key: value for key, value in keys.items() if "DEFROUTE" in key} == dict.fromkeys(barred, "no")


@pytest.mark.parametrize(
    ("manager", "version", "refused"),
    [
        ("ifcfg-networkmanager", "1:1.8.0-9.el7", True),
        ("ifcfg-networkmanager", "1:1.18.0-5.el7", False),
        ("network-scripts", "1:1.8.0-9.el7", False),
    ],
)
def test_rails_in_one_subnet_need_a_networkmanager_that_reads_rules(tmp_path, manager, version, refused):
    machine, options = Machine(tmp_path, manager, rails=4), {"packages": {"NetworkManager": [version]}}
    assert ("to 1.18 or later" in machine.plan(EVERYTHING, ipoib_backend="ifcfg", **options)["refusals"]) is refused
    assert not machine.plan(EVERYTHING[:1], ipoib_backend="ifcfg", **options)["refusals"]


def test_suse(tmp_path):
    files = rendered(tmp_path, "wicked")
    expected = {
        "ib0": {"IPOIB_MODE": "connected", "MTU": "65520", "IPADDR": "10.1.0.7/16", "IPADDR_6": "fd00:1::7/64"},
        "ib0.8010": {"IPOIB": "yes", "IPOIB_DEVICE": "ib0", "IPOIB_PKEY": "8010", "BOOTPROTO": "dhcp4"},
        "ib2": {"STARTMODE": "hotplug", "BOOTPROTO": "none"},
        "bond0": {"BONDING_MASTER": "yes", "BONDING_SLAVE_0": "ib2", "BONDING_SLAVE_1": "ib3"},
    }
    for name, keys in expected.items():
        assert keys.items() <= sourced(files[f"ifcfg-{name}"]).items()
    assert "IPOIB_MODE" not in sourced(files["ifcfg-bond0"])
    assert lines(files["ifroute-rail1"]) == ["10.1.0.0/16 - - rail1 metric 100 table T"]
    assert lines(files["ifrule-rail1"]) == ["from 10.1.1.7 priority T table T"]


def test_an_old_netplan_gets_no_key_that_it_lacks_and_udev_sets_the_mode(tmp_path):
    files = rendered(tmp_path, "netplan-networkd", packages={"netplan.io": ["0.99-0ubuntu3"]})
    ib0 = yaml.safe_load(files["90-ibstack-ipoib.yaml"])["network"]["ethernets"]["ib0"]
    assert not ib0.keys() & {"infiniband-mode", "ignore-carrier"}
    assert "echo connected > /sys/class/net/ib0/mode" in files["81-ibstack-ipoib.rules"]


@pytest.mark.parametrize(
    ("manager", "key"), [("network-scripts", "PERSISTENT_DHCLIENT"), ("ifcfg-networkmanager", "IPV4_DHCP_TIMEOUT")]
)
def test_dhcp_under_ifcfg_waits_for_the_device_and_never_gives_up(tmp_path, manager, key):
    files = rendered(tmp_path, manager)
    assert {"DEVTIMEOUT", key} <= sourced(files["ifcfg-ib0.8010"]).keys() - sourced(files["ifcfg-ib0"]).keys()


@pytest.mark.parametrize("manager", ["networkd", "netplan-networkd", "ifupdown"])
@pytest.mark.parametrize(("version", "refused"), [("245.4-4ubuntu3.24", True), ("247.3-7", False)])
def test_dhcp_needs_a_networkd_that_has_it_on_ipoib(tmp_path, manager, version, refused):
    plan = Machine(tmp_path, manager).plan([{"name": "ib0", "dhcp": True}], packages={"systemd": [version]})
    assert ("systemd 245 has no DHCP on IPoIB" in plan["refusals"]) is refused
    assert ("networkmanager" in plan["refusals"]) is refused
