# SPDX-License-Identifier: GPL-3.0-or-later
"""A takeover keeps every setting that the inventory does not replace, or refuses."""

import ipaddress
import json
import re
import tempfile
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.by_hand import WRITERS, interfaces
from tests.support.ipoib import MANAGERS, Machine, written

IB0 = {"name": "ib0", "address": "10.20.0.7/16"}
NETPLAN, INTERFACES, SCRIPTS = "/etc/netplan/50.yaml", "/etc/network/interfaces", "/etc/sysconfig/network-scripts/"
OUR_NETPLAN, OUR_STANZAS = "/etc/netplan/90-ibstack-ipoib.yaml", "/etc/network/interfaces.d/ibstack-ipoib"


def take_over(root, manager, files, entries=(IB0,), **variables):
    machine = Machine(root, manager, rails=2)
    for path, text in files.items():
        machine.write(path, text.encode("latin-1"))
    options = {"ib_activate": False, "ipoib_backend": MANAGERS[manager][0], **variables}
    return machine, lambda listed=entries, **more: machine.plan(list(listed), **options | more)


def outcome(root, manager, files, entries=(IB0,), **variables):
    plan = take_over(root, manager, files, entries, **variables)[1]()
    assert not plan["refusals"]
    return written(plan)


def refusal(root, manager, files, entries=(IB0,), **variables):
    return take_over(root, manager, files, entries, **variables)[1]()["refusals"]


@pytest.mark.parametrize("manager", WRITERS)
@settings(max_examples=25)
@given(st.data())
def test_generated_files_lose_nothing_and_other_interfaces_are_untouched(manager, data):
    ours, other = data.draw(interfaces("ib0", 20)), data.draw(interfaces("ib1", 40))
    style = data.draw(st.sampled_from(["\n", "\r\n"] if "netplan" in manager else ["\n"]))
    both, alone = (
        {path: text.replace("\n", style) for path, text in WRITERS[manager](each).items()}
        for each in ([ours, other], [other])
    )
    entry = {"name": "ib0", **data.draw(st.sampled_from([{}, {"address": ours.addresses[0]}]))}
    with tempfile.TemporaryDirectory() as root:
        machine, plan = take_over(Path(root), manager, both, [entry])
        first = plan()
        machine.save(first)
        assert {path: machine.path(path).read_bytes().decode() for path in alone} == alone
        link, texts = first["change"]["records"]["ib0"], "".join(filter(None, written(first).values()))
        assert (link["addresses"][0], sorted(link["addresses"]), link["mtu"]) == (
            ours.addresses[0],
            sorted(ours.addresses),
            ours.mtu,
        )
        assert {(each["to"], each["via"], each["metric"], each["table"]) for each in link["routes"]} == set(ours.routes)
        assert [(each["table"], each["priority"]) for each in link["rules"]] == ours.rules
        words = [each.partition("/")[0] for each in ours.addresses] + [to for to, *_rest in ours.routes] + ours.dns
        words += [word for word in (ours.zone, ours.extra) if word and word in "".join(both.values())]
        assert [word for word in words if word not in texts] == []
        assert plan()["steps"] == []


def test_r1_a_repeated_key_keeps_the_management_interface(tmp_path):
    rest = "network:\n  version: 2\n  ethernets:\n    eno1: {dhcp4: true}\n"
    files = outcome(
        tmp_path, "netplan-networkd", {NETPLAN: rest + "  ethernets:\n    ib0: {addresses: [10.20.0.7/16]}\n"}
    )
    assert files[NETPLAN] == rest


@pytest.mark.parametrize("place", ["last", "first"])
def test_r2_a_flow_style_file_keeps_every_other_byte(tmp_path, place):
    mgmt, ib0 = "mgmt: {match: {macaddress: 52:54:00:12:34:56}, dhcp4: true}", "ib0: {addresses: [10.20.0.7/16]}"
    text = "# caf\xc3\xa9\nnetwork:\n  version: 2\n  ethernets: {{{}}}  # why\n"
    text += "  vlans:\n    v10: {{id: 010, link: mgmt}}\n"
    listed = f"{mgmt}, {ib0}" if place == "last" else f"{ib0}, {mgmt}"
    assert outcome(tmp_path, "netplan-networkd", {NETPLAN: text.format(listed)})[NETPLAN] == text.format(mgmt)


def test_an_anchor_that_others_use_is_refused_and_one_that_ours_use_is_read(tmp_path):
    text = "network:\n  ethernets:\n    ib0: &same {mtu: 3000}\n    ib1: *same\n"
    assert "shares a YAML anchor" in refusal(tmp_path / "a", "netplan-networkd", {NETPLAN: text})
    files = outcome(tmp_path / "b", "netplan-networkd", {NETPLAN: text}, [IB0, "ib1"])
    assert files[NETPLAN] == "network:\n  version: 2\n"
    assert files[OUR_NETPLAN].count("mtu: 3000") == 2


R3 = {
    SCRIPTS + "ifcfg-ib0": "DEVICE=ib0\nIPADDR=10.20.0.7\nPREFIX=16\nIPADDR1=10.21.0.7\nPREFIX1=16\nZONE=trusted\n"
    "DNS1=10.20.0.1\nETHTOOL_OPTS='-K ib0 lro off'\n",
    SCRIPTS + "route-ib0": "10.30.0.0/16 via 10.20.0.1 metric 5\n10.31.0.0/16 via 10.20.0.1 mtu 1500\n",
}


def test_r3_ifcfg_keeps_what_the_inventory_did_not_say(tmp_path):
    files = outcome(tmp_path, "network-scripts", R3)
    lines = {"IPADDR1=10.21.0.7", "PREFIX1=16", "ZONE=trusted", "DNS1=10.20.0.1", "ETHTOOL_OPTS='-K ib0 lro off'"}
    assert lines <= set(files[SCRIPTS + "ifcfg-ib0"].splitlines())
    assert files[SCRIPTS + "route-ib0"].splitlines()[1:] == [
        "10.30.0.0/16 via 10.20.0.1 dev ib0 metric 5",
        "10.31.0.0/16 via 10.20.0.1 mtu 1500",
    ]


def test_what_the_inventory_has_said_once_goes_when_it_is_taken_out(tmp_path):
    machine, plan = take_over(tmp_path, "network-scripts", R3)
    machine.save(plan())
    listed = plan([IB0 | {"addresses": ["10.21.0.7/16"], "routes": [{"to": "10.30.0.0/16", "via": "10.20.0.1"}]}])
    assert written(listed) == {}
    machine.save(listed)
    left = "".join(written(plan()).values())
    assert ("10.21.0.7" in left, "10.30.0.0" in left, "trusted" in left) == (False, False, True)
    assert "trusted" not in written(plan(ipoib_exclusive=True))[SCRIPTS + "ifcfg-ib0"]


@pytest.mark.parametrize(
    ("entry", "addresses"),
    [
        ({"address": "10.20.0.8/16"}, ["10.20.0.8/16", "10.21.0.7/16"]),
        ({"address": "10.21.0.8/16"}, ["10.21.0.8/16", "10.20.0.7/16"]),
        ({"address": "10.20.0.7/17"}, ["10.20.0.7/17", "10.21.0.7/16"]),
        ({"addresses": ["10.20.0.7/16", "10.22.0.7/16"]}, ["10.20.0.7/16", "10.22.0.7/16", "10.21.0.7/16"]),
    ],
)
def test_an_address_replaces_only_its_like(tmp_path, entry, addresses):
    machine, plan = take_over(tmp_path, "network-scripts", R3, [{"name": "ib0", **entry}])
    first = plan()
    assert first["change"]["records"]["ib0"]["addresses"] == addresses
    # A run that is cut off has stored its record, and has not changed the files yet.
    machine.save(first | {"change": first["change"] | {"files": []}})
    assert plan()["change"]["records"]["ib0"]["addresses"] == addresses


@pytest.mark.parametrize(
    ("entries", "variables", "words"),
    [
        ([{"name": "ib0", "address": "10.50.0.7/16"}], {}, "the route to 10.30.0.0/16 via 10.20.0.1"),
        ([IB0], {"ipoib_backend": "networkd"}, "cannot keep under networkd: `ETHTOOL_OPTS='-K ib0 lro off'`"),
        ([{"name": "bond0", "members": ["ib0"], "address": "10.20.0.7/16"}], {}, "the address 10.21.0.7/16"),
    ],
)
def test_what_cannot_be_kept_is_refused_by_name_until_there_is_consent(tmp_path, entries, variables, words):
    _machine, plan = take_over(tmp_path, "network-scripts", R3, entries, **variables)
    assert words in plan()["refusals"] and "ipoib_exclusive: true" in plan()["refusals"]
    assert plan(ipoib_exclusive=True)["refusals"] == ""


def test_r4_a_second_netplan_file_keeps_its_routes(tmp_path):
    second = "network:\n  ethernets:\n    ib0:\n      routes:\n      - {to: 10.30.0.0/16, via: 10.20.0.1}\n"
    second += "      - {to: 10.31.0.0/16, via: 10.9.9.9, on-link: true, metric: 010}\n"
    first = "network:\n  ethernets:\n    ib0: {addresses: [10.20.0.7/16], link-local: []}\n"
    text = outcome(tmp_path, "netplan-networkd", {NETPLAN: first, "/etc/netplan/60.yaml": second})[OUR_NETPLAN]
    ib0 = yaml.load(text, yaml.BaseLoader)["network"]["ethernets"]["ib0"]
    assert ib0["routes"] == [
        {"to": "10.30.0.0/16", "via": "10.20.0.1", "metric": "0"},
        {"to": "10.31.0.0/16", "via": "10.9.9.9", "on-link": "true", "metric": "010"},
    ]
    assert (ib0["link-local"], "optional" in ib0) == ([], False)


STANZA = "auto ib0\niface ib0 inet static\n  address 10.20.0.7/16\n"


def test_r5_a_stanza_that_others_inherit_is_refused_unless_they_are_listed_too(tmp_path):
    files = {INTERFACES: STANZA + "  mtu 3000\niface ib1 inet static inherits ib0\n  address 10.21.0.7/16\n"}
    assert "`iface ib1 inet static inherits ib0` in /etc/network/interfaces needs it" in refusal(
        tmp_path / "a", "ifupdown", files
    )
    ib1 = outcome(tmp_path / "b", "ifupdown", files, [IB0, "ib1"])[OUR_STANZAS].partition("iface ib1")[2]
    assert ("mtu 3000" in ib1, "10.21.0.7/16" in ib1, "10.20.0.7" in ib1) == (True, True, False)


def test_r5_a_hook_stays_a_hook(tmp_path):
    hooks = "  post-down ip link set ib0 mtu 1500\n  pre-up modprobe ib_ipoib\n  up logger d\xc3\xa9j\xc3\xa0\n"
    text = outcome(tmp_path, "ifupdown", {INTERFACES: STANZA + hooks})[OUR_STANZAS]
    assert re.findall(r"(?m)^ +(\S*mtu.*|post-down.*|up .*)", text) == [
        "post-down ip link set ib0 mtu 1500",
        "up logger d\xc3\xa9j\xc3\xa0",
    ]
    assert text.index("modprobe") < text.index("/sys/class/net/ib0/mode")


@pytest.mark.parametrize(
    "text",
    ["network:\n  ethernets:\n    a: {match: eno1}\n", "network: 5", "- a", "", "network:\n  ethernets: [ib0]\n"],
)
def test_r6_an_odd_netplan_file_is_left_alone(tmp_path, text):
    assert NETPLAN not in outcome(tmp_path, "netplan-networkd", {NETPLAN: text})


@pytest.mark.parametrize("text", ["network:\n\tx: [", "a: " + "[" * 500 + "]" * 500, "a: *b"])
def test_r6_a_netplan_file_that_is_no_yaml_is_named(tmp_path, text):
    assert f"{NETPLAN} is not YAML that netplan reads" in refusal(tmp_path, "netplan-networkd", {NETPLAN: text})


VALUES = st.recursive(
    st.sampled_from(["", "10.20.0.7/16", "default", "1", "true", "ib0"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["to", "via", "from", "table", "addresses", "passthrough", "name"]), inner, max_size=3
        )
    ),
    max_leaves=6,
)
KEYS = "addresses routes routing-policy nameservers mtu match gateway4 parameters networkmanager interfaces dhcp4"


@given(st.dictionaries(st.sampled_from(KEYS.split()), VALUES, max_size=3))
def test_r6_no_entry_ends_in_an_error_of_pythons(entry):
    with tempfile.TemporaryDirectory() as root:
        files = {NETPLAN: json.dumps({"network": {"ethernets": {"ib0": entry}}})}
        plan = take_over(Path(root), "netplan-networkd", files)[1]()
        assert plan["refusals"] or "10.20.0.7/16" in written(plan)[OUR_NETPLAN]


def test_r23_a_file_that_sources_itself_and_a_latin_1_comment(tmp_path):
    rest = "# caf\xe9 \x85\nsource ../network/./interfaces\nsource interfaces.d/*\nauto\teth0  \r\n"
    files = {INTERFACES: rest.replace("eth0", "ib0 eth0") + STANZA}
    assert outcome(tmp_path, "ifupdown", files)[INTERFACES] == rest.replace("\teth0", " eth0")


def test_a_networkd_pattern_is_read_and_stays(tmp_path):
    text = "[Match]\nName=ib*\n[Network]\nDNS=10.20.0.1\nLLMNR=no\n"
    files = outcome(tmp_path / "a", "networkd", {"/etc/systemd/network/50.network": text})
    assert list(files) == ["/etc/systemd/network/05-ibstack-ib0.network"]
    assert {"DNS=10.20.0.1", "LLMNR=no"} <= set(files["/etc/systemd/network/05-ibstack-ib0.network"].splitlines())
    assert "only the first match" in refusal(tmp_path / "b", "networkd", {"/etc/systemd/network/01.network": text})


def test_two_profiles(tmp_path):
    text = "[connection]\ninterface-name=ib0\nuuid={}\n{}\n[ipv4]\nmethod=manual\naddress1=10.20.0.{}/16\n"
    one, two = "/etc/NetworkManager/system-connections/one", "/etc/NetworkManager/system-connections/two"
    both = {one: text.format("u1", "", 7), two: text.format("u2", "", 9)}
    assert "give it different addresses" in refusal(tmp_path / "a", "networkmanager", both)
    files = outcome(tmp_path / "b", "networkmanager", both | {two: text.format("u2", "autoconnect=false", 9)})
    assert (files[one], two in files) == (None, False)
    assert "uuid=u1" in files["/etc/NetworkManager/system-connections/ibstack-ib0.nmconnection"]


def test_a_lease_keeps_its_default_route(tmp_path):
    files = {"/etc/systemd/network/50.network": "[Match]\nName=ib0\n[Network]\nDHCP=ipv4\n"}
    text = outcome(tmp_path, "networkd", files, ["ib0"])["/etc/systemd/network/05-ibstack-ib0.network"]
    assert "DHCP=ipv4" in text and "UseGateway" not in text


def test_an_address_that_only_the_kernel_has_stays_and_is_not_written_down(tmp_path):
    machine = Machine(tmp_path)
    machine.addresses("ib0", IB0["address"], "10.20.0.200/16")
    change = machine.plan([IB0])["change"]
    assert (change["restart"], change["old"][0]["addresses"]) == ([], [IB0["address"]])
    assert "10.20.0.200" not in json.dumps(change["files"])


def test_a_misspelt_or_missing_variable_removes_nothing(tmp_path):
    machine = Machine(tmp_path, rails=2)
    machine.save(machine.plan([IB0, "ib1"]))
    unset = machine.plan(None, ipoib_interface=[IB0])
    assert unset["steps"] == [] and "ipoib_interfaces is not set" in unset["notices"][0]
    assert (
        "ipoib_interface is (not shown): it looks like a misspelling"
        in machine.plan([IB0], ipoib_interface=[])["refusals"]
    )
    assert not machine.plan([IB0], ipoib_interfaces_spare=[])["refusals"]


@pytest.mark.parametrize("pkey", [8001, "8010"])
def test_r10_a_pkey_of_digits_is_refused_with_both_readings_unless_it_is_in_place(tmp_path, pkey):
    machine, entries = Machine(tmp_path), [{"parent": "ib0", "pkey": pkey}]
    assert f'Write "0x{pkey}" or "{int(pkey):#06x}"' in machine.plan(entries)["refusals"]
    machine.save(machine.plan([{"parent": "ib0", "pkey": hex(int(pkey))}]))
    assert not machine.plan(entries)["refusals"]


def test_r11_json_text_is_a_list(tmp_path):
    machine = Machine(tmp_path)
    assert machine.plan(json.dumps([IB0])) == machine.plan(repr([IB0])) == machine.plan([IB0])


def test_the_captured_files_are_taken_over_with_their_address(shared_data, tmp_path):
    for file in shared_data.glob("configs/ifcfg-ib0.*"):
        entries = [{"name": "ibbond0", "members": ["ib0"]}] if "slave" in file.name else ["ib0"]
        plan = take_over(tmp_path / file.name, "network-scripts", {SCRIPTS + "ifcfg-ib0": file.read_text()}, entries)[
            1
        ]()
        link = plan["change"]["records"]["ib0"]
        assert plan["refusals"] == ""
        assert [str(ipaddress.ip_interface(each).ip) for each in link["addresses"]] == re.findall(
            r'IPADDR="?([\d.]+)', file.read_text()
        )
        assert [each["via"] for each in link["routes"]] == re.findall(r'GATEWAY="?([\d.]+)', file.read_text())


IFCFG = "DEVICE=ib0\nIPADDR=10.20.0.7\nPREFIX=16\n"
TWO = "Address=10.20.0.7/16\nAddress=10.21.0.7/16\n"
PROFILE = "[connection]\ntype=infiniband\n[ipv4]\naddress1=10.20.0.7/16\naddress2=10.21.0.7/16\n"


@pytest.mark.parametrize(
    ("manager", "files", "stays", "absent"),
    [
        ("ifupdown", {INTERFACES: STANZA + " up ip route add default via 10.20.0.1 || true"}, "1 || true", "replace"),
        ("ifupdown", {INTERFACES: STANZA + " up sleep 2\n up a\n up sleep 2"}, "up a\n    up sleep 2", "\0"),
        ("ifupdown", {INTERFACES: STANZA + " mtu 65520"}, "echo connected", "datagram"),
        ("ifupdown", {INTERFACES: "auto ib0\niface ib0\n address 10.20.0.9/16"}, "10.20.0.7", "10.20.0.9"),
        ("network-scripts", {SCRIPTS + "ifcfg-ib0": IFCFG + "GATEWAY=192.168.1.1"}, "GATEWAY=192.168.1.1", "0.0.0.0/0"),
        (
            "network-scripts",
            {SCRIPTS + "ifcfg-ib0": IFCFG + "IPV6INIT=no\nIPV6ADDR=fd::7/64"},
            "IPV6INIT=no",
            "INIT=yes",
        ),
        (
            "network-scripts",
            {SCRIPTS + "ifcfg-ib0": IFCFG + "GATEWAY=10.20.0.1", "/etc/sysconfig/network": "GATEWAYDEV=eth0"},
            "GATEWAY=10.20.0.1",
            "0.0.0.0/0",
        ),
        (
            "network-scripts",
            {SCRIPTS + "ifcfg-a": IFCFG, SCRIPTS + "route-ib0": "10.9.0.0/16 via 10.21.0.1"},
            "10.9.",
            "\0",
        ),
        ("network-scripts", {SCRIPTS + "ifcfg-ib0-range0": "DEVICE=ib0\nIPADDR_START=10.20.1.1"}, "10.20.0.7", "START"),
        (
            "network-scripts",
            {SCRIPTS + "ifcfg-p": "DEVICE=ib0\nPKEY=yes\nPHYSDEV=ib0\nPKEY_ID=2\nBOOTPROTO=dhcp\nZONE=x"},
            "10.20.0.7",
            "ZONE",
        ),
        (
            "networkd",
            {"/etc/systemd/network/5.network": "[Match]\nName=!eth* lo\n[Network]\n" + TWO},
            "10.21.0.7",
            "\0",
        ),
        (
            "networkd",
            {"/etc/systemd/network/5.network": "[Match]\nName=ib0\nHost=x\n[Network]\n" + TWO},
            "0.7",
            "10.21.",
        ),
        ("networkd", {"/etc/systemd/network/5.network": "[Match]\nName=ib0\n[Link]\nMTUBytes=2K"}, "=2048", "2K"),
        ("networkmanager", {"/etc/NetworkManager/system-connections/a": PROFILE}, "10.21.0.7", "\0"),
    ],
)
def test_what_is_off_stays_off_and_what_is_on_stays_on(tmp_path, manager, files, stays, absent):
    text = "".join(filter(None, outcome(tmp_path, manager, files).values()))
    assert stays in text and absent not in text


def test_a_hook_that_would_overrule_the_inventory_is_refused(tmp_path):
    files = {INTERFACES: STANZA + " up echo connected > /sys/class/net/ib0/mode && ip link set ib0 mtu 65520"}
    _machine, plan = take_over(tmp_path, "ifupdown", files)
    assert not plan()["refusals"]
    for keys in ({"mode": "datagram"}, {"mtu": 60000}):
        assert "`up echo connected" in plan([IB0 | keys])["refusals"]
