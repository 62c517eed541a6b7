# SPDX-License-Identifier: GPL-3.0-or-later
"""Steps, and the summary that is made of them."""

import json

import pytest
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core import steps
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.cycle import Cycle
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.steps import Change, Step
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.store import PLANS, Store
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._report import changes
from hypothesis import given
from hypothesis import strategies as st

from tests.support.ipoib import Machine

MTU = Step("configure ib0", Change("ib0", "mtu", 2044, 4092))
HOSTS = [f"cn{number:03}" for number in range(1, 129)]


def summary(directory, plans, check_mode=True, failed=()):
    store = Store(directory)
    for host, roles in plans.items():
        store.save(PLANS, host, {role: {"steps": found} for role, found in roles.items()})
    found = changes.collect(store, {host: host in failed for host in plans}, check_mode, "now")
    return [text for _severity, text in changes.lines(found)], json.loads(changes.text(found))


def test_identical_hosts_fold_and_interruptions_come_first(tmp_path):
    plans = {host: {"ipoib": [MTU]} for host in HOSTS}
    plans["cn007"]["ufm"] = [steps.reboot()]
    assert summary(tmp_path, plans)[0] == [
        "Would change:",
        "! cn007 host running -> rebooted (reboot)",
        "  cn[001-128] ib0 mtu 2044 -> 4092",
    ]


def test_values_of_each_host_are_cut_short_on_the_terminal_and_whole_in_the_file(tmp_path):
    plans = {host: {"ipoib": [Step("", Change("ib0", "address", None, host))]} for host in HOSTS}
    lines, saved = summary(tmp_path, plans)
    assert lines[-1].startswith("  cn[005-128] ib0 address: 124 more")
    assert [one["new"] for one in saved["changes"]] == HOSTS


def test_a_real_run_tells_only_what_was_seen_to_be_done(tmp_path):
    cycle = Cycle(Store(tmp_path))
    cycle.record("cn001", "ipoib", [MTU])
    cycle.record("cn002", "ipoib", [])
    plans = {"cn001": {"ipoib": []}, "cn002": {"ipoib": [MTU]}, "cn003": {"ipoib": [MTU]}}
    lines, saved = summary(tmp_path, plans, check_mode=False, failed=["cn002", "cn003"])
    assert lines[:2] == ["Changed:", "  cn001 ib0 mtu 2044 -> 4092"]
    assert saved["unconfirmed"] == {"ipoib": ["cn002"]}


@pytest.mark.parametrize(
    ("wish", "expected"),
    [
        ({"mtu": 4092}, Change("ib0", "mtu", 2044, 4092)),
        ({"address": "10.1.0.8/16"}, Change("ib0", "address", "10.1.0.7/16", "10.1.0.8/16", "link down")),
    ],
)
def test_a_link_says_old_and_new_and_whether_it_goes_down(tmp_path, wish, expected):
    machine, ib0 = Machine(tmp_path, addresses=["10.1.0.7/16"]), {"name": "ib0", "address": "10.1.0.7/16"}
    machine.save(machine.plan([ib0]))
    assert machine.plan([ib0 | wish])["steps"][-1].changes == (expected,)


@pytest.mark.parametrize("entry", ["{match: ib0}", "{networkmanager: [1]}", "7", "{networkmanager: {passthrough: x}}"])
def test_an_odd_netplan_entry_breaks_no_plan(tmp_path, entry):
    machine = Machine(tmp_path, "netplan-networkd")
    machine.write("/etc/netplan/50.yaml", f"network: {{ethernets: {{eno1: {entry}}}}}")
    assert machine.plan([{"name": "ib0"}])["refusals"] == ""


@given(st.text("ab\n "), st.text("ab\n "))
def test_every_edit_of_a_file_shows(old, new):
    assert steps.file({"path": "/f", "content": new, "mode": "0644"}, {"content": old, "mode": "0644"}).changes
