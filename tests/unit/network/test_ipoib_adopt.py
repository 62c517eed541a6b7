# SPDX-License-Identifier: GPL-3.0-or-later
"""What adopt.yml says of a host's interfaces is an inventory that keeps them."""

import tempfile
from pathlib import Path

import pytest
from ansible.plugins.inventory import expand_hostname_range
from ansible_collections.ibstack.infiniband.plugins.module_utils._ipoib.probe import probe
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._adopt.inventory import ranges
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.context import Cluster
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._ipoib import adopt
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.by_hand import WRITERS, interfaces
from tests.support.ipoib import MANAGERS, Machine, parse


def adopted(root, manager, files):
    """The entries, the remarks, and the links that the entries give."""
    machine = Machine(root, manager, rails=0)
    for path, text in files.items():
        machine.write(path, text)
    own, facts = parse(None, ib_activate=False)[0], machine.facts()
    found = {"ipoib": probe(machine.host(), facts, adopt.survey(own).probe)}
    seen = {"facts": facts, "system": machine.system, "packages": {}, "files": {}, "units": {}, "probes": found}
    said = adopt.describe(Cluster(["cn007"], ["cn007"], lambda host: own, lambda host: seen))["cn007"]
    entries = said.variables["ib_nodes"]["ipoib_interfaces"]
    # With nothing kept, only the entries speak.
    plan = machine.plan(entries, ib_activate=False, ipoib_backend=MANAGERS[manager][0], ipoib_exclusive=True)
    assert not plan["refusals"]
    return entries, said.notes, plan["change"]["records"]


@pytest.mark.parametrize("manager", WRITERS)
@settings(max_examples=10)
@given(interfaces("ib0", 20))
def test_the_entries_give_what_the_files_gave(manager, written):
    with tempfile.TemporaryDirectory() as root:
        entries, _notes, links = adopted(Path(root), manager, WRITERS[manager]([written]))
    link = links["ib0"]
    assert (list(links), entries[0]["network"], sorted(link["addresses"])) == (
        ["ib0"],
        "10.20.0.0/16",
        sorted(written.addresses),
    )
    assert {(each["to"], each["via"], each["metric"], each["table"]) for each in link["routes"]} == set(written.routes)
    assert [(each["table"], each["priority"]) for each in link["rules"]] == written.rules


BOND = "auto bond0\niface bond0 inet static\n address 10.20.0.7/16\n bond-slaves {}\n"
PROFILES = "/etc/NetworkManager/system-connections/"


@pytest.mark.parametrize(
    ("manager", "files"),
    [
        ("ifupdown", {"/etc/network/interfaces": BOND.format("ib0")}),
        ("ifupdown", {"/etc/network/interfaces": BOND.format("none") + "iface ib0 inet manual\n bond-master bond0"}),
        (
            "networkmanager",
            {
                PROFILES + "a": "[connection]\ninterface-name=ib0\ntype=infiniband\nmaster=1-2",
                PROFILES + "b": "[connection]\ninterface-name=bond0\nuuid=1-2\n[ipv4]\naddress1=10.20.0.7/16",
            },
        ),
    ],
)
def test_a_bond_is_found_from_files(tmp_path, manager, files):
    ((entry,), _notes, _links) = adopted(tmp_path, manager, files)
    assert (entry["name"], entry["members"], entry["network"]) == ("bond0", ["ib0"], "10.20.0.0/16")


def test_no_other_interface_and_no_hooks_text_gets_in(tmp_path):
    text = "auto eth0 ib0\niface eth0 inet dhcp\n up echo connected > /sys/class/net/ib0/mode\n"
    text += "iface ib0 inet manual\n up curl -u admin:hunter2 x\niface ib0:1 inet manual\niface ib1 inet manual\n"
    entries, notes, _links = adopted(tmp_path, "ifupdown", {"/etc/network/interfaces": text})
    assert [entry["name"] for entry in entries] == ["ib0"]
    assert notes == [
        "ib0 keeps the lines of its file that start with up.",
        "ib1 is left alone: it is down.",
        "The alias ib0:1 is left alone.",
    ]


@given(st.sets(st.from_regex(r"(cn|gpu-)0?[0-9]{0,2}(\.r[12])?", fullmatch=True), max_size=30))
def test_ansible_expands_the_ranges_to_the_same_hosts(hosts):
    names = [name for each in ranges(hosts) for name in (expand_hostname_range(each) if "[" in each else [each])]
    assert sorted(names) == sorted(hosts)
