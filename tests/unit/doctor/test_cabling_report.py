"""What the reports make of miscabling: the work list, Slurm's topology and cabling.csv."""

from ansible_collections.ibstack.infiniband.plugins.filter.ib_fabric import ib_fabric
from ansible_collections.ibstack.infiniband.plugins.filter.slurm_topology import slurm_topology
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric import engine
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric.fleet import Member
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric.parse import parse
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._report import document, output, work

from tests.support.cabling import as_csv, checked, railed, swap
from tests.support.fabrics import fat_tree
from tests.support.release import python_output


def report_of(cluster):
    return document.build(cluster, engine.diagnose(cluster), "now")


def jobs(cluster):
    report = report_of(cluster)
    return [(name, *job[:2]) for name, each in work.by_switch(report["fabric"], report["findings"]) for job in each]


def remarks(text):
    return " ".join(line[2:] for line in text.splitlines()[2:] if line.startswith("#"))


def test_the_work_list_has_each_job_once_by_switch_and_port(tmp_path):
    plan = railed(ndr=True)
    (tmp_path / "plan").write_text(as_csv(plan))
    before = {"fabric": parse(plan.text())}
    plan.unplug("cn012 mlx5_0")
    plan.set_rate("cn001 mlx5_1", "4xSDR")
    swap(plan, ("leaf1-1", 3), ("leaf1-1", 8))
    cluster = checked(plan, tmp_path / "plan")
    cluster.snapshot = before
    assert jobs(cluster) == [
        ("leaf1-1", "1 (cage 1/1)", "Slow: reseat both ends, then replace the cable to cn001 mlx5_1 port 1"),
        ("leaf1-1", "3 (cage 2/1)", "Exchange the ends at leaf1-1 port 3 (cage 2/1) and leaf1-1 port 8 (cage 4/2)"),
        ("leaf2-0", "4 (cage 2/2)", "No link: connect it to cn012 mlx5_0 port 1"),
    ]
    assert "Plan: 125 of 128 cables are as planned" in document.overview(report_of(cluster))


def test_the_work_list_of_a_snapshot_alone():
    plan = fat_tree()
    before = {"fabric": parse(plan.text())}
    plan.unplug("cn003")
    cluster = checked(plan)
    cluster.snapshot = before
    assert jobs(cluster) == [("leaf1", "3", "No link: connect it to cn003 mlx5_0 port 1")]


def test_the_work_list_of_the_pattern_and_of_lost_uplinks(tmp_path):
    plan = railed()
    (tmp_path / "plan").write_text(as_csv(plan))
    plan.unplug("cn003 mlx5_1")
    for port in (9, 16):
        plan.unplug("leaf2-0", port)
    places = [("leaf1-1", "3"), ("leaf2-0", "9"), ("leaf2-0", "16")]
    assert [job[:2] for job in jobs(checked(plan))] == places
    assert [job[:2] for job in jobs(checked(plan, tmp_path / "plan"))] == places


def test_the_topology_names_a_host_whose_first_rail_is_wrong():
    plan = railed()
    swap(plan, ("cn002 mlx5_2", 1), ("cn002 mlx5_3", 1))
    assert remarks(slurm_topology(ib_fabric(plan.text()))) == ""
    swap(plan, ("cn003 mlx5_0", 1), ("cn003 mlx5_1", 1))
    plan.unplug("cn012 mlx5_0")
    words = "Misplaced by its first rail: cn003 on leaf1-1 instead of leaf1-0; cn012 on leaf2-1 instead of leaf2-0."
    assert words in remarks(slurm_topology(ib_fabric(plan.text())))
    assert words in remarks(output.texts(report_of(checked(plan)))["topology.yaml"])


def test_the_topology_against_a_plan_and_an_inventory(tmp_path):
    plan = fat_tree()
    (tmp_path / "plan").write_text(as_csv(plan))
    swap(plan, ("leaf1", 1), ("leaf2", 1))
    swap(plan, ("leaf1", 2), ("leaf1", 3))
    plan.unplug("cn008")
    cluster = checked(plan, tmp_path / "plan")
    cluster.members = {name: Member(name, "listed") for name in ("cn001", "cn009")}
    said = remarks(output.texts(report_of(cluster))["topology.conf"])
    assert "rail: cn001 on leaf2 instead of leaf1; cn005 on leaf1 instead of leaf2." in said
    assert "Left out, with no cable to a switch: cn[008-009]." in said


def test_todays_cabling_never_replaces_the_plan(tmp_path):
    plan = fat_tree()
    assert output.write_cabling(checked(plan), tmp_path) == [str(tmp_path / "cabling.csv")]
    written = (tmp_path / "cabling.csv").read_text()
    assert written.splitlines()[:2] == ["device_a,port_a,device_b,port_b", "leaf1,1,cn001 mlx5_0,1"]
    plan.unplug("cn001")
    (tmp_path / "link").symlink_to("cabling.csv")
    assert output.write_cabling(checked(plan, tmp_path / "link"), tmp_path) == []
    assert (tmp_path / "cabling.csv").read_text() == written


def test_the_summary_of_site_yml_loads_nothing_that_only_the_doctor_needs():
    code = "import sys, ansible_collections.ibstack.infiniband.plugins.action._ib_summary; print(*sys.modules)"
    loaded = python_output(code)
    assert "_fabric.rules.run" in loaded
    assert [name for name in ("_fabric.cabling", "_fabric.engine", "_report.page") if name in loaded] == []
