"""Faults caused in ibsim, read by the real diagnostic tools, with the real opensm."""

import itertools

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._fabric import survey as _survey
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric import engine, slurm, survey
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric.parse import parse

from tests.support.fabrics import fat_tree, fleet, saved
from tests.support.ibsim import DEVICE, PORT, Fabric, wait_for

# The attribute id of a query for error counters.
PORT_COUNTERS = 0x12


class Site:
    """Eight hosts on two leaves. The inventory lists cn001 and cn002 as managers."""

    def __init__(self, plan, fabric, monkeypatch):
        self.plan, self.fabric, self.monkeypatch = plan, fabric, monkeypatch

    def start(self, name, priority, **more):
        return self.fabric.opensm(self.plan[name].id, priority=priority, **more)

    def start_both(self):
        managers = self.start("cn001", 10), self.start("cn002", 9)
        wait_for("a healthy fabric", lambda: self.ids(known=["cn002"]) == [])
        return managers

    def console(self, command, name, rest=""):
        self.fabric.console(f'{command} "{self.plan[name].id}"{rest}')

    def look(self, hosts=("cn003",), known=(), snapshot=None):
        cluster = fleet(self.plan, subnets=[], snapshot=snapshot)
        managers = [{"guid": self.plan[name].guid_text(), "lid": self.plan[name].lid} for name in known]
        for host in hosts:
            with self.monkeypatch.context() as patch:
                patch.chdir(self.fabric.directory)
                for name, value in self.fabric.env(self.plan[host].id).items():
                    patch.setenv(name, value)
                answers = _survey.survey([{"device": DEVICE, "port": PORT, "guid": None}], managers, 0.5, 60)
            survey.add(cluster, survey.extend([], host, answers))
        return cluster

    def findings(self, **how):
        return engine.diagnose(self.look(**how))

    def ids(self, **how):
        return [finding["id"] for finding in self.findings(**how)]


@pytest.fixture
def site(tmp_path, monkeypatch):
    plan = fat_tree(rate="4xEDR")
    with Fabric(plan.text(), tmp_path) as fabric:
        yield Site(plan, fabric, monkeypatch)


def test_managers_come_and_go(site):
    assert site.ids() == ["no-master"]
    master = site.start("cn001", 10)
    assert site.ids() == ["no-standby"]
    site.start("cn002", 9)
    wait_for("a healthy fabric", lambda: site.ids(known=["cn002"]) == [])
    master.stop()
    assert site.ids(known=["cn002"])[0] == "no-master"


def test_a_stray_manager_took_over(site):
    site.start("cn007", 15)
    site.start("cn001", 10)
    wait_for("the standby", lambda: "no-standby" not in site.ids(known=["cn001"]))
    (finding,) = site.findings(known=["cn001"])
    assert finding["id"] == "unintended-master"
    assert finding["evidence"].startswith("cn007 ")


def test_managers_with_different_keys_are_both_master(site):
    site.start("cn001", 10, config="sm_key 0x11")
    site.start("cn002", 9, config="sm_key 0x22", until="SUBNET UP")
    wait_for("both to answer", lambda: len(site.look(known=["cn001", "cn002"]).subnets[0].managers) == 2)
    assert site.ids(known=["cn001", "cn002"])[0] == "two-masters"


def test_a_link_that_lost_lanes(site):
    site.start_both()
    narrowed = site.fabric.run(["ibportstate", "-D", "0,1", "5", "width", "1"], site.plan["cn001"].id)
    assert narrowed.returncode == 0
    (finding,) = [each for each in site.findings(known=["cn002"]) if each["id"] != "duplicate-lid"]
    assert finding["id"] == "cable-slow"
    assert finding["subject"] == '"MF0;spine1:MQM8700/U1" port 1 to "MF0;leaf1:MQM8700/U1" port 5'


def test_errors_that_stand_grow_and_saturate(site, monkeypatch):
    site.start_both()

    def count(value):
        site.console("PerformanceSet", "cn006", f"[1] PortCounters.SymbolErrorCounter={value}")

    count(100)
    assert site.ids(known=["cn002"]) == []
    scan, values = _survey._scan, itertools.count(101)

    def grow_and_scan(*arguments):
        count(next(values))
        return scan(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(_survey, "_scan", grow_and_scan)
        (finding,) = site.findings(known=["cn002"])
    assert (finding["id"], finding["hosts"]) == ("cable-errors", ["cn006"])
    count(65535)
    assert site.ids(known=["cn002"]) == ["cable-counter-saturated"]
    assert site.ids(known=["cn002"]) == ["cable-counter-saturated"], "the survey cleared a counter"


def test_a_port_that_does_not_answer_for_its_counters_is_not_clean(site):
    site.start_both()
    site.console("Error", "cn006", f"[1] 100 {PORT_COUNTERS}")
    (finding,) = site.findings(known=["cn002"])
    assert finding["id"] == "fabric-not-checked"
    assert finding["evidence"].startswith('no answer from "cn006 mlx5_0" (LID ')


def test_cables_pulled_and_moved(site):
    site.start_both()
    before = {"fabric": site.look().fabric}
    site.console("Unlink", "spine2", "[1]")
    site.console("Unlink", "cn004")
    site.console("Unlink", "cn008")
    site.console("Link", "cn004", f'[1] "{site.plan["leaf2"].id}"[4]')
    site.console("Link", "cn008", f'[1] "{site.plan["leaf1"].id}"[4]')
    site.fabric.managers[0].reload()
    findings = site.findings(snapshot=before, known=["cn002"])
    assert sorted((each["id"], *each["hosts"]) for each in findings) == [
        ("cable-moved", "cn004"),
        ("cable-moved", "cn008"),
        ("cable-vanished",),
    ]


def test_a_leaf_that_lost_its_uplinks(site):
    site.start_both()
    site.console("Unlink", "leaf2", "[5]")
    site.console("Unlink", "leaf2", "[6]")
    site.fabric.managers[0].reload()
    cut_off = ["cn005", "cn006", "cn007", "cn008"]
    assert [(each["id"], *each["hosts"]) for each in site.findings(known=["cn002"])] == [
        ("host-missing", host) for host in cut_off
    ]
    findings = site.findings(hosts=("cn003", "cn005"), known=["cn002"])
    assert [(each["id"], each["hosts"]) for each in findings] == [("no-master", cut_off), ("fabric-split", cut_off)]


def test_a_lid_given_twice(site):
    site.console("Baselid", "cn004", f"[1] {site.plan['cn005'].lid}")
    (finding,) = engine.diagnose(saved(site.fabric.run(["ibnetdiscover"]).stdout))
    assert (finding["id"], finding["hosts"]) == ("duplicate-lid", ["cn004", "cn005"])


def test_both_forms_of_output_give_the_same_cabling(site):
    plain, ports = (site.fabric.run(["ibnetdiscover", *flags]).stdout for flags in ([], ["-p"]))
    cluster = saved(ports)
    cluster.snapshot = {"fabric": parse(plain)}
    assert engine.diagnose(cluster) == []
    assert slurm.topology_conf(slurm.tree(parse(ports))) == slurm.topology_conf(slurm.tree(parse(plain)))
    assert len(parse(site.fabric.run(["ibnetdiscover", "-f", "-g"]).stdout)["links"]) == 12


def test_the_tools_read_the_node_name_map(site):
    (site.fabric.directory / "map").write_text(slurm.node_name_map(parse(site.plan.text())))
    listing = site.fabric.run(["iblinkinfo", "--node-name-map", "map"])
    assert '"leaf2"' in listing.stdout
    assert "MF0;" not in listing.stdout + listing.stderr


def test_a_node_that_does_not_answer_the_discovery(site):
    site.start_both()
    site.console("Error", "cn008", " 100")
    (finding,) = (each for each in site.findings(known=["cn002"]) if each["id"] == "fabric-incomplete")
    assert 'cabled to "MF0;leaf2:MQM8700/U1" port 4' in finding["evidence"]
