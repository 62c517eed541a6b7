"""Each fleet finding: a fleet that raises it, and the nearest one that must not."""

import re
from pathlib import Path

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._findings.engine import kinds
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.store import RUN, Store
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric import engine, gather, survey
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric.fleet import Member, Subnet
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric.parse import parse

from tests.support.fabrics import Plan, fat_tree, fleet, manager, member, saved
from tests.support.sysfs import Tree


@pytest.fixture
def plan():
    return fat_tree()


def found(cluster):
    return [(finding["id"], *finding["hosts"]) for finding in engine.diagnose(cluster)]


def only(cluster):
    (finding,) = engine.diagnose(cluster)
    return finding


def test_a_healthy_fleet_has_no_finding(plan):
    assert found(fleet(plan)) == []
    assert found(saved(plan.text())) == []


def test_every_finding_is_tested_and_documented():
    directory = Path(__file__).parent
    tests = Path(__file__).read_text() + (directory / "test_traffic.py").read_text()
    tests += "".join(file.read_text() for file in directory.glob("test_cabling_*.py"))
    tests += (directory / "test_versions.py").read_text() + (
        directory / "../network/test_ufm_partitions.py"
    ).read_text()
    guide = (directory.parents[2] / "docs/fabric.md").read_text()
    assert [kind.id for kind in kinds(engine.RULES) if f'"{kind.id}"' not in tests or f"`{kind.id}`" not in guide] == []


@pytest.mark.parametrize(
    ("status", "expected"),
    [("unreachable", "host-unreachable"), ("refused", "host-refused"), ("failed", "host-failed")],
)
def test_a_host_that_dropped_out_is_an_error(plan, status, expected):
    cluster = fleet(plan)
    cluster.members["cn003"] = Member("cn003", status, ["why"])
    finding = only(cluster)
    assert (finding["id"], finding["severity"], finding["hosts"], finding["evidence"]) == (
        expected, "error", ["cn003"], "why",
    )  # fmt: skip


def test_reboots_and_notices_come_from_the_plans(plan):
    cluster = fleet(plan)
    cluster.members["cn003"].reboot = ["a new stack"]
    cluster.members["cn004"].notices = [("ofed", "kept as it is")]
    assert found(cluster) == [("reboot-due", "cn003"), ("notice", "cn004")]


def test_site_reports_only_what_each_host_found(plan):
    assert engine.diagnose(fleet(plan, managers=[]), across=False) == []


def test_no_master(plan):
    assert found(fleet(plan, managers=[])) == [("no-master",)]
    assert "is in state standby" in only(fleet(plan, managers=[manager(plan, "cn001", "standby")]))["evidence"]


def test_managers_that_could_not_be_asked_are_not_absent(plan):
    cluster = fleet(plan)
    cluster.subnets[0].managers, cluster.subnets[0].problems = None, {"managers": "not root"}
    assert found(cluster) == [("fabric-not-checked",)]


def test_a_saved_file_shows_missing_lids(plan):
    plan["cn003"].lid = 65535
    assert found(saved(plan.text())) == [("port-without-lid", "cn003")]
    assert found(saved(re.sub(r"lid \d+", "lid 0", plan.text()))) == [("no-master",)]


def test_two_masters(plan):
    finding = only(fleet(plan, managers=[manager(plan, "cn001"), manager(plan, "cn002")]))
    assert finding["id"] == "two-masters"
    assert re.match(r"cn001 .* and cn002 ", finding["evidence"])
    assert "cn008 follow LID 7" in only(fleet(plan, {"cn008": {"sm_lid": 7}}))["evidence"]


def test_an_unintended_manager(plan):
    standby = manager(plan, "cn001", "standby")
    assert found(fleet(plan, managers=[manager(plan, "cn005"), standby])) == [("unintended-master",)]
    assert 'switch "MF0;leaf1' in only(fleet(plan, managers=[manager(plan, "leaf1"), standby]))["evidence"]
    stray = [manager(plan, "cn001"), manager(plan, "cn005", "standby")]
    assert found(fleet(plan, managers=stray)) == [("unintended-standby",)]


@pytest.mark.parametrize("meant", [{"defers": True}, {"manager_ports": ["0x00000000000000aa"]}])
def test_a_switch_may_be_master_where_ours_defer_or_serve_another_subnet(plan, meant):
    cluster = fleet(plan, managers=[manager(plan, "leaf1"), manager(plan, "cn001", "standby")])
    for name in cluster.intended_managers:
        vars(cluster.members[name]).update(meant)
    assert found(cluster) == []


def test_any_manager_is_right_where_the_inventory_lists_none(plan):
    managers = [manager(plan, "leaf1"), manager(plan, "leaf2", "standby")]
    assert found(fleet(plan, managers=managers, intended_managers=[])) == []


def test_a_nameless_master_may_be_a_listed_host_outside_the_limit(plan):
    plan["cn001"].description = "MT4123 ConnectX6 Mellanox Technologies"
    cluster = fleet(plan)
    del cluster.members["cn001"]
    assert found(cluster) == []


def test_a_master_outside_the_limit_may_go_by_another_name_in_the_inventory(plan):
    cluster = fleet(plan, intended_managers=["sm1", "cn002"])
    del cluster.members["cn001"]
    assert found(cluster) == []
    # A host of the run is known by its GUID, and so is one that every listed manager is told from.
    assert found(fleet(plan, intended_managers=["sm1", "cn002"])) == [("unintended-master",)]
    cluster = fleet(plan, intended_managers=["cn002", "cn003"])
    del cluster.members["cn001"], cluster.members["cn003"]
    assert found(cluster) == [("unintended-master",)]


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, ["unintended-master", "unintended-standby"]),
        ({"opensm_other_manager": "standby"}, []),
        ({"opensm_ports": ["mlx5_1"]}, []),
    ],
)
def test_the_inventory_speaks_for_managers_outside_the_limit(plan, tmp_path, variables, expected):
    store, whole = Store(tmp_path), fleet(plan, managers=[manager(plan, "leaf1"), manager(plan, "leaf2", "standby")])
    store.save("fabric-options", RUN, {"survey": True})
    cluster = gather.from_store(
        store,
        {
            "ansible_play_hosts": ["cn005"],
            "ansible_play_hosts_all": ["cn005"],
            "groups": {"ib_subnet_managers": ["cn001"], "ib_nodes": ["cn005"]},
            "hostvars": {"cn001": {"group_names": ["ib_subnet_managers"], **variables}},
        },
    )
    cluster.members, cluster.subnets = {"cn005": whole.members["cn005"]}, whole.subnets
    assert [finding[0] for finding in found(cluster)] == expected


def test_no_standby_is_a_warning_only_if_one_was_intended(plan):
    alone = [manager(plan, "cn001")]
    finding = only(fleet(plan, managers=alone))
    assert (finding["id"], finding["severity"]) == ("no-standby", "warning")
    assert "none answers on cn002" in finding["evidence"]
    assert only(fleet(plan, managers=alone, intended_managers=["cn001"]))["severity"] == "info"


@pytest.mark.parametrize("rate", ["1xHDR", "4xEDR", "2xEDR", "4xSDR"])
def test_a_slow_cable_is_named_at_both_ends(plan, rate):
    plan.set_rate("cn006", rate)
    finding = only(fleet(plan, {"cn006": {"rate_gbps": 50}}))
    assert (finding["id"], finding["hosts"]) == ("cable-slow", ["cn006"])
    assert finding["subject"] == '"MF0;leaf2:MQM8700/U1" port 2 to "cn006 mlx5_0" port 1'


def test_one_lane_of_ndr_is_a_link_that_people_choose():
    plan = fat_tree(leaves=1, spines=1, per_leaf=2)
    plan.set_rate("cn002", "1xNDR")
    assert "cable-slow" not in str(found(fleet(plan)))


def test_a_slow_cable_in_a_trunk():
    plan = fat_tree(leaves=1, spines=1, trunk=2)
    plan.set_rate("spine1", "2xHDR", port=2)
    assert only(saved(plan.text()))["subject"] == '"MF0;spine1:MQM8700/U1" port 2 to "MF0;leaf1:MQM8700/U1" port 6'


def test_split_cables_older_adapters_and_mixed_fabrics_are_not_slow(plan):
    plan.set_rate("cn001", "2xHDR")
    plan["cn002"].device_id = 0x1017
    plan.set_rate("cn002", "4xEDR")
    assert found(saved(plan.text())) == []
    plan = fat_tree()
    for name in ("cn001", "cn002", "cn003"):
        plan.set_rate(name, "4xEDR")
    assert found(saved(plan.text())) == []


def counted(plan, before, after, name="SymbolErrorCounter"):
    rows = [
        [{"guid": plan["cn003"].guid_text(), "port": 1, "counters": {name: n}}] if n else [] for n in (before, after)
    ]
    return fleet(plan, errors={"seconds": 5, "before": rows[0], "after": rows[1]})


def test_errors_count_only_while_they_grow(plan):
    finding = only(counted(plan, 10, 14))
    assert (finding["id"], finding["hosts"]) == ("cable-errors", ["cn003"])
    assert finding["evidence"] == 'SymbolErrorCounter grew by 4 in 5 s at "cn003 mlx5_0" port 1'
    assert found(counted(plan, 0, 1)) == [("cable-errors", "cn003")]
    assert found(counted(plan, 5000, 5000)) == []
    assert found(counted(plan, 5000, 3)) == []


@pytest.mark.parametrize(
    ("name", "growth", "severity"),
    [("SymbolErrorCounter", 1, "warning"), ("SymbolErrorCounter", 100, "error"), ("LinkDownedCounter", 1, "error")],
)
def test_growth_is_as_grave_as_on_a_node(plan, name, growth, severity):
    assert only(counted(plan, 3, 3 + growth, name))["severity"] == severity


def test_a_saturated_counter_cannot_be_judged(plan):
    assert found(counted(plan, 255, 255, "LinkDownedCounter")) == [("cable-counter-saturated", "cn003")]
    assert found(counted(plan, 255, 255)) == []


def test_a_cabled_host_that_no_survey_saw_is_missing(plan):
    plan.unplug("cn004")
    assert found(fleet(plan)) == [("host-missing", "cn004")]
    assert found(fleet(plan, {"cn004": {"physical_state": "Polling", "state": "DOWN"}})) == []
    cluster = fleet(plan)
    cluster.members["cn004"].facts["devices"][0]["virtual_function"] = True
    assert found(cluster) == []


def test_a_rail_that_nobody_surveyed_is_unchecked_and_not_missing(plan):
    plan.unplug("cn004")
    assert found(fleet(plan, {"cn004": {"name": "mlx5_1"}})) == [("fabric-not-checked", "cn004")]
    assert {finding[0] for finding in found(fleet(plan, subnets=[]))} == {"fabric-not-checked"}
    assert found(fleet(plan, subnets=[], survey_wanted=False)) == []


def test_a_port_in_a_network_of_its_own_may_be_on_a_subnet_that_nobody_surveyed(plan):
    plan.unplug("cn004")
    cluster = fleet(plan, {"cn004": {"addresses": ["10.9.0.4/16"]}})
    assert found(cluster) == [("fabric-not-checked", "cn004")]
    assert not cluster.read_in_full


def test_a_listed_host_is_looked_for_by_name(plan):
    cluster = saved(plan.text())
    cluster.members = {name: Member(name, "listed") for name in ("CN001.example.org", "cn009")}
    assert found(cluster) == [("host-missing", "cn009")]
    cluster = saved(plan.text())
    cluster.members = {"192.0.2.1": Member("192.0.2.1", "listed")}
    assert found(cluster) == []


def test_a_missing_name_may_be_an_adapter_with_a_factory_description(plan):
    plan["cn004"].description = "MT4123 ConnectX6 Mellanox Technologies"
    cluster = saved(plan.text())
    cluster.members = {name: Member(name, "listed") for name in ("cn001", "cn004")}
    assert (only(cluster)["id"], only(cluster)["severity"]) == ("host-missing", "warning")


def test_a_failed_survey_matters_only_if_no_other_made_up_for_it(plan):
    failure = [("cn001", "mlx5_0/1", "ibnetdiscover is not installed")]
    assert found(fleet(plan, unsurveyed=failure)) == []
    assert found(fleet(plan, unsurveyed=failure, subnets=[])) == [("fabric-not-checked", "cn001")]


def island(cluster, addresses):
    other = Plan(offset=500)
    other.add("leaf9", switch=True)
    for number, name in enumerate(("gpu1", "gpu2")):
        other.add(name)
        other.connect("leaf9", name)
        cluster.members[name] = member(other, name, addresses=[addresses % (200 + number)])
    managers = [manager(other, "gpu1"), manager(other, "gpu2", "standby")]
    cluster.subnets.append(Subnet("another", parse(other.text()), "gpu1", managers))
    return cluster


def test_one_network_on_two_subnets_is_a_split(plan):
    assert found(island(fleet(plan), "10.254.9.%d/16")) == [("fabric-split", "gpu1", "gpu2")]
    assert found(island(fleet(plan), "10.99.9.%d/16")) == []


def test_a_bond_does_not_hide_a_split(plan):
    cluster = island(fleet(plan), "10.254.9.%d/16")
    for host in cluster.members.values():
        (port,) = host.interfaces()
        host.interfaces().append({**port, "name": "bond0", "device": None, "port": None, "bond_members": ["ib0"]})
        port["addresses"] = []
    assert found(cluster) == [("fabric-split", "gpu1", "gpu2")]


@pytest.mark.parametrize(
    ("addresses", "prefix", "expected"),
    [
        (False, "0xfe80000000000000", [("warning", ["gpu1", "gpu2"])]),
        (False, "0xfe80000000000001", []),
        (True, "0xfe80000000000000", []),
    ],
)
def test_with_no_addresses_the_managers_show_a_split(plan, addresses, prefix, expected):
    cluster = island(fleet(plan, intended_managers=["cn001", "cn002", "gpu1", "gpu2"]), "10.99.9.%d/16")
    for host in () if addresses else cluster.members.values():
        host.interfaces()[0]["addresses"] = []
    for name in ("gpu1", "gpu2"):
        cluster.members[name].cabled()[0].port["subnet_prefix"] = prefix
    assert [(finding["severity"], finding["hosts"]) for finding in engine.diagnose(cluster)] == expected


def test_a_lone_adapter_and_an_excerpt_are_not_healthy():
    assert found(saved('Ca\t1 "H-0002c90300100030"\t\t# "cn001 mlx5_0"\n')) == [("fabric-isolated",)]
    row = "CA 4 1 0x0002c90300100031 4x EDR - SW 2 7 0x0002c90200400020 ( 'cn001 HCA-1' - 'leaf1' )\n"
    back = "SW 2 7 0x0002c90200400020 4x EDR - CA 4 1 0x0002c90300100031 ( 'leaf1' - 'cn001 HCA-1' )\n"
    assert found(saved(row)) == [("fabric-incomplete",)]
    assert found(saved(row + back)) == []


def test_a_duplicate_address(plan):
    same = {"addresses": ["10.254.7.7/16"]}
    assert found(fleet(plan, {"cn003": same, "cn007": same})) == [("duplicate-address", "cn003", "cn007")]


def test_a_duplicate_guid_in_the_facts_or_in_the_text(plan):
    plan["cn004"].guid = plan["cn003"].guid
    assert found(fleet(plan)) == [("duplicate-guid", "cn003", "cn004")]
    assert only(saved(plan.text()))["id"] == "duplicate-guid"


def test_a_duplicate_lid_counts_within_one_subnet(plan):
    assert found(saved(plan.text() + fat_tree(offset=500).text())) == []
    plan["cn004"].lid = plan["cn003"].lid
    assert found(saved(plan.text())) == [("duplicate-lid", "cn003", "cn004")]


def test_two_names_for_one_machine_are_no_duplicate_guid(plan):
    cluster = fleet(plan)
    cluster.members["alias"] = Member("alias", facts=cluster.members["cn003"].facts, system={"boot_id": "cn003"})
    assert found(cluster) == [("duplicate-host", "alias", "cn003")]


@pytest.mark.parametrize(
    ("change", "expected", "evidence"),
    [
        ({"firmware": "20.31.1014"}, "odd-firmware", "20.31.1014, where 7 of 8 have 20.39.1002"),
        ({"mtu": 4092}, "odd-mtu", "4092 bytes, where 7 of 8 have 2044"),
        ({"rate_gbps": 100}, "odd-rate", "100 Gb/s, where 7 of 8 have 200"),
    ],
)
def test_the_odd_host_out(plan, change, expected, evidence):
    finding = only(fleet(plan, {"cn005": change}))
    assert (finding["id"], finding["hosts"], finding["evidence"]) == (expected, ["cn005"], evidence)


@pytest.mark.parametrize(
    "change",
    [
        {"firmware": "16.35.1012", "rate_gbps": 100, "board_id": "MT_0000000008"},
        {"mtu": 65520, "addresses": ["10.9.0.5/16"]},
        {"rate_gbps": 400},
        {"firmware": None},
    ],
)
def test_unlike_hosts_are_not_odd(plan, change):
    assert found(fleet(plan, {"cn005": change})) == []


def test_the_mtu_of_an_interface_that_has_not_joined_its_partition_is_not_compared(plan):
    cluster = fleet(plan, {"cn005": {"mtu": 4092}})
    cluster.members["cn005"].interfaces()[0]["carrier"] = False
    assert found(cluster) == []


def test_an_odd_stack_unless_it_is_declared(plan):
    cluster = fleet(plan)
    cluster.members["cn005"].facts["stack"]["loaded"].update(kind="mlnx_ofed", version="24.10-1.1.4")
    assert found(cluster) == [("odd-stack", "cn005")]
    cluster.members["cn005"].declared_stack = "mlnx_ofed"
    assert found(cluster) == []


def test_a_host_whose_gpus_are_wired_unlike_its_peers(plan):
    cluster = fleet(plan)
    for one in cluster.members.values():
        one.facts["gpus"] = [
            {"address": "0000:18:00.0", "device_id": "0x2330", "nearest": ["mlx5_0"], "distance": "PIX"}
        ]
    odd = cluster.members["cn005"].facts["gpus"][0]
    odd["address"] = "0000:19:00.0"
    assert found(cluster) == []
    odd["nearest"] = ["mlx5_1"]
    assert found(cluster) == [("odd-gpu-wiring", "cn005")]
    assert re.fullmatch(r"mlx5_1 at PIX, where \d+ of \d+ have mlx5_0 at PIX", only(cluster)["evidence"])
    odd["device_id"] = "0x20b2"
    assert found(cluster) == []


def since(before, plan):
    cluster = saved(plan.text())
    cluster.snapshot = {"fabric": parse(before)}
    return cluster


def test_unchanged_cabling_with_new_lids_and_names_is_no_change(plan):
    before = plan.text()
    plan["cn003"].lid, plan["cn004"].description = 900, "renamed mlx5_0"
    assert found(since(before, plan)) == []


def test_a_cable_that_vanished(plan):
    before = plan.text()
    plan.unplug("cn003")
    plan.unplug("spine1", 2)
    assert sorted(found(since(before, plan))) == [("cable-vanished",), ("cable-vanished", "cn003")]


@pytest.mark.parametrize("unsurveyed", [[], [("gpu1", "mlx5_0/1", "ibnetdiscover is not installed")]])
def test_a_subnet_that_was_not_read_is_not_compared_and_the_others_are(plan, unsurveyed):
    snapshot = {"fabric": island(fleet(plan), "10.99.9.%d/16").fabric}
    plan.unplug("spine1", 2)
    cluster = island(fleet(plan, snapshot=snapshot, unsurveyed=unsurveyed), "10.99.9.%d/16")
    cluster.subnets.pop()
    vanished, *_ports, rest = engine.diagnose(cluster)
    assert (vanished["id"], rest["id"], rest["subject"]) == ("cable-vanished", "fabric-not-checked", "the snapshot")
    assert rest["evidence"].startswith("2 of its 14 cables")
    assert found(cluster).count(("cable-vanished",)) == 1


def test_cables_that_were_swapped(plan):
    before = plan.text()
    plan.unplug("cn003")
    plan.unplug("cn007")
    plan.connect("leaf2", "cn003", ports=(3, 1))
    plan.connect("leaf1", "cn007", ports=(3, 1))
    assert sorted(found(since(before, plan))) == [("cable-moved", "cn003"), ("cable-moved", "cn007")]


def test_a_host_that_took_the_port_of_a_vanished_one(plan):
    before = plan.text()
    plan.unplug("cn003")
    plan.unplug("cn007")
    plan.connect("leaf1", "cn007", ports=(3, 1))
    assert found(since(before, plan)) == [("cable-vanished", "cn003"), ("cable-moved", "cn007")]


def test_a_new_cable_and_a_slowed_one(plan):
    before = plan.text()
    plan.add("cn009")
    plan.connect("leaf1", "cn009")
    plan.set_rate("cn002", "4xEDR")
    assert found(since(before, plan)) == [("cable-slowed", "cn002"), ("cable-new", "cn009")]


def test_two_names_for_one_machine_fail_the_run(plan):
    cluster = fleet(plan)
    cluster.members["alias"] = Member("alias", facts=cluster.members["cn003"].facts, system={"boot_id": "cn003"})
    assert only(cluster)["severity"] == "error"


def test_a_capture_of_another_cluster_is_an_error(plan):
    cluster = saved(plan.text())
    cluster.members = {name: Member(name, "listed") for name in ("gpu1", "gpu2")}
    assert (only(cluster)["id"], only(cluster)["severity"]) == ("fabric-foreign", "error")
    assert found(fleet(plan, captures=[Subnet("ours", parse(plan.text()))])) == []
    assert found(fleet(plan, captures=[Subnet("theirs", parse(fat_tree(offset=500).text()))])) == [("fabric-foreign",)]


def test_hosts_that_share_a_short_name_are_two_hosts(plan):
    plan["cn001"].description, plan["cn002"].description = "n1.rack1 mlx5_0", "n1.rack2 mlx5_0"
    cluster = saved(plan.text())
    cluster.members = {name: Member(name, "listed") for name in ("n1.rack1", "n1.rack2", "n1.rack3")}
    assert found(cluster) == [("host-missing", "n1.rack3")]
    assert {"n1.rack1", "n1.rack2"} <= {node["host"] for node in cluster.fabric["adapters"]}


TIMEOUT = "src/query_smp.c:199; umad (DR path slid 0; dlid 0; {} Attr {}:0) bad status 110; Connection timed out\n"


@pytest.mark.parametrize(
    ("path", "attribute", "place"),
    [
        ("0,1,10", "0x11", 'what is cabled to "MF0;leaf1:MQM8700/U1" port 10'),
        ("0,1,5,2,9", "0x11", 'what is cabled to "MF0;leaf2:MQM8700/U1" port 9'),
        ("0,1,5", "0x15", '"MF0;spine1:MQM8700/U1" cabled to "MF0;leaf1:MQM8700/U1" port 5'),
        ("0,1,30,2", "0x11", "the end of the directed route 0,1,30,2"),
    ],
)
def test_a_discovery_with_timeouts_is_incomplete(plan, path, attribute, place):
    complaint = TIMEOUT.format(path, attribute)
    for text in (complaint * 2 + plan.text(), plan.text() + complaint):
        finding = only(saved(text))
        assert (finding["id"], place in finding["evidence"]) == ("fabric-incomplete", True)
        assert "does not answer" in finding["cause"]


def test_timeouts_of_an_earlier_run_or_of_an_optional_attribute_do_not_count(plan):
    assert found(saved(TIMEOUT.format("0,1,10", "0x11") + plan.text() + plan.text())) == []
    assert found(saved(TIMEOUT.format("0,1,2", "0xff90") + plan.text())) == []


@pytest.mark.parametrize(
    ("rate", "version", "result"),
    [
        ("4xNDR", "3.3.24-2", [("upstream-manager-on-ndr", "cn001")]),
        ("4xNDR", "5.19.0.MLNX20240421.b7c161a9-0.1", []),
        ("4xHDR", "3.3.24-2", []),
    ],
)
def test_upstream_opensm_as_master_of_ndr_links(tmp_path, rate, version, result):
    tree, cluster = Tree(tmp_path), fleet(fat_tree(rate=rate))
    tree.write("/proc/7/comm", "opensm")
    tree.write("/var/lib/dpkg/status", f"Package: opensm\nStatus: install ok installed\nVersion: {version}")
    for name in ("cn001", "cn002"):
        cluster.members[name].facts["services"] = tree.facts()["services"]
    assert found(cluster) == result


@pytest.mark.parametrize(
    ("shape", "why"),
    [
        (lambda tree: tree.virtual_function("mlx5_0"), "a guest may not ask"),
        (lambda tree: tree.multi_plane(planes=None), "may send no subnet management packets"),
    ],
)
def test_a_port_that_may_not_survey_is_not_checked(tmp_path, plan, shape, why):
    shape(tree := Tree(tmp_path))
    cluster = fleet(plan, subnets=[], intended_managers=[])
    cluster.members = {"cn001": Member("cn001", facts=tree.facts())}
    assert survey.choose(cluster, [], []) == []
    finding = only(cluster)
    assert (finding["id"], finding["severity"], why in finding["evidence"]) == ("fabric-not-checked", "info", True)


def test_the_operators_capture_is_not_foreign_to_guests(tmp_path, plan):
    (tree := Tree(tmp_path)).virtual_function("mlx5_0")
    cluster = fleet(plan, subnets=[], intended_managers=[], captures=[Subnet("ours", parse(plan.text()))])
    cluster.members = {"cn001": Member("cn001", facts=tree.facts())}
    assert found(cluster) == [("fabric-not-checked", "cn001")]


def test_only_fabric_ports_survey_and_are_looked_for(tmp_path, plan):
    tree, cluster = Tree(tmp_path), fleet(plan)
    first, _second = tree.socket_direct()
    tree.write(f"{first.directory}/gids/0", "fe80:0000:0000:0000:" + plan["cn003"].guid_text()[2:])
    tree.nvswitch_bridge()
    tree.virtual_function("mlx5_2", first.adapter)
    cluster.members["cn003"].facts["devices"] = tree.facts()["devices"]
    assert [port["device"] for port in survey.choose(cluster, [], ["cn003"])[0]["ports"]] == ["mlx5_0"]
    assert found(cluster) == []
