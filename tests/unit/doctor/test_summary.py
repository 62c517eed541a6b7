"""The terminal summary, the files of a report, the options, and the choice of surveyors."""

import json

import pytest
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.store import Store
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric import engine, files, gather, options, survey
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric.fleet import Fleet, Member
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric.model import FabricError
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._report import document, output, terminal

from tests.support.fabrics import fat_tree, fleet, saved


def report_of(cluster, across=True):
    return document.build(cluster, engine.diagnose(cluster, across), "2026-01-15T09:30:00Z")


def summary(cluster, across=True):
    return [text for severity, text in terminal.summary(report_of(cluster, across))]


def down(evidence="Polling"):
    return {
        "id": "link-down",
        "severity": "error",
        "subject": "mlx5_0/1",
        "evidence": evidence,
        "cause": "C",
        "fix": "F",
    }


def test_a_healthy_site_run_ends_in_four_lines():
    assert summary(fleet(fat_tree(), subnets=[]), across=False) == [
        "InfiniBand: Healthy",
        "  8 hosts: 8 healthy",
        "  8 ports ACTIVE: 8 at 200 Gb/s",
        "  Stack: inbox on 8",
    ]


def test_equal_findings_share_a_line():
    cluster = fleet(fat_tree(2, 10))
    for number in (3, 17, 18, 19, 20):
        cluster.members[f"cn{number:03}"].findings = [down()]
    assert summary(cluster)[-3:] == [
        "cn[003,017-020]: error link-down: mlx5_0/1: Polling",
        "    cause: C",
        "    fix: F",
    ]
    cluster.members["cn020"].findings = [down("Disabled")]
    assert summary(cluster)[-3].endswith("Polling (on cn003)")


def test_the_summary_stays_short_and_errors_come_first():
    members = {f"cn{n:04}": Member(f"cn{n:04}", notices=[("ofed", f"note {n}")]) for n in range(3000)}
    for member in list(members.values())[::2]:
        member.findings = [down(member.name)]
    lines = summary(Fleet(members))
    assert len(lines) < 25
    assert max(map(len, lines)) < 160
    assert "(1,500 hosts): error link-down" in lines[2]


def test_hosts_that_were_not_checked_are_not_healthy():
    cluster = fleet(fat_tree(), subnets=[])
    for member in cluster.members.values():
        member.live = False
    assert summary(cluster, across=False)[:2] == [
        "InfiniBand: No errors; health not checked",
        "  8 hosts: 8 not checked",
    ]


def test_one_checked_host_does_not_make_a_run_healthy():
    cluster = fleet(fat_tree())
    for member in list(cluster.members.values())[1:]:
        member.live = False
    assert report_of(cluster)["verdict"] == "unchecked"
    assert summary(cluster)[0] == "InfiniBand: No errors; health not checked on 7 of 8 hosts"


def test_a_description_cannot_steer_the_terminal():
    cluster = fleet(fat_tree())
    cluster.members["cn001"].findings = [down("a\x1b[2Jb\nInfiniBand: Healthy")]
    assert all(line.isprintable() for line in summary(cluster))


def test_the_store_tells_failed_refused_and_unreachable_hosts_apart(tmp_path):
    store = Store(tmp_path)
    store.save("failure", "b", {"kind": "unreachable", "message": "no route"})
    store.save("failure", "c", {"kind": "refused", "message": "bad mtu"})
    store.save("plans", "a", {"ofed": {"steps": [], "reboot": ["new modules"], "notices": ["kept"]}})
    store.save("plans", "d", {"ib_health": {"checked": True, "findings": [down("before the run")]}})
    variables = {"ansible_play_hosts": ["a"], "ansible_play_hosts_all": list("abcd"), "groups": {}}
    findings = engine.diagnose(gather.from_store(store, variables), across=False)
    assert [(finding["id"], *finding["hosts"]) for finding in findings] == [
        ("host-unreachable", "b"), ("host-refused", "c"), ("host-failed", "d"), ("reboot-due", "a"), ("notice", "a"),
    ]  # fmt: skip


def test_the_files_of_a_report(tmp_path):
    cluster = fleet(fat_tree())
    output.write_reports(report_of(cluster), tmp_path / "new")
    names = ["node-name-map", "report.html", "report.json", "topology.conf", "topology.yaml"]
    assert sorted(path.name for path in (tmp_path / "new").iterdir()) == names
    written = json.loads((tmp_path / "new/report.json").read_text())
    assert (written["format"], written["verdict"], len(written["hosts"])) == (1, "healthy", 8)
    assert files.read(tmp_path / "new/report.json")["fabric"] == cluster.fabric


def test_a_directory_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(FabricError, match="ib_fabric_report_dir is"):
        output.write_reports(report_of(fleet(fat_tree())), tmp_path / "file" / "directory")


def test_saving_a_snapshot_loses_nothing(tmp_path):
    path = tmp_path / "cabling.json"
    for leaves in (2, 3):
        output.write_snapshot(report_of(saved(fat_tree(leaves).text())), path, complete=True)
    assert len(files.read(tmp_path / "cabling.json.previous")["fabric"]["adapters"]) == 8
    with pytest.raises(FabricError, match="not read in full"):
        output.write_snapshot(report_of(saved(fat_tree().text())), path, complete=False)
    assert len(gather.snapshot({"snapshot": str(path), "save_snapshot": False})["fabric"]["adapters"]) == 12
    path.write_text(fat_tree().text())
    with pytest.raises(FabricError, match="saving would replace it"):
        gather.snapshot({"snapshot": str(path), "save_snapshot": True})
    with pytest.raises(FabricError, match="no such file"):
        gather.snapshot({"snapshot": str(tmp_path / "misspelt"), "save_snapshot": False})


def read(**given):
    return options.read({f"ib_fabric_{key}": value for key, value in given.items()}, lambda value: value)


def test_options_as_people_type_them():
    typed = read(traffic="Yes", traffic_tests=" Ping, bandwidth", interval="10", surveyors="cn001", report_dir="")
    clean = read(traffic=True, traffic_tests=["ping", "bandwidth"], interval=10, surveyors=["cn001"], report_dir=None)
    assert typed == clean


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"traffic_tests": ["pong"]}, "ib_fabric_traffic_tests is .*Write one of ping, pingpong, bandwidth"),
        ({"traffic_user": "root"}, "Name an ordinary user"),
        ({"traffic_user": "-a; id"}, "not a plain name"),
        ({"traffic": True, "traffic_tests": []}, "List some of"),
        ({"save_snapshot": True}, "ib_fabric_snapshot is not set"),
        ({"snapshot": "cabling.json", "survey": False}, "ib_fabric_survey is false"),
        ({"interval": "5s"}, 'ib_fabric_interval is "5s"'),
    ],
)
def test_bad_options(given, message):
    with pytest.raises(FabricError, match=message):
        read(**given)


def test_a_saved_file_is_compared_whatever_the_survey_is_set_to():
    assert options.read({"ib_fabric_snapshot": "a", "ib_fabric_survey": False}, lambda value: value, saved=True)


def test_the_second_pass_is_spread_over_the_hosts_that_are_left():
    cluster = fleet(fat_tree(3, 30), subnets=[])
    surveys = survey.extend([], "cn001", [{"device": "mlx5_0", "port": 1, "text": fat_tree(1, 30).text()}])
    chosen = [each["host"] for each in survey.choose(cluster, surveys, [])]
    assert (len(set(chosen)), sum(host > "cn060" for host in chosen)) == (16, 8)


def test_few_hosts_survey_and_managers_lead():
    plan = fat_tree(4, 30)
    cluster = fleet(plan, subnets=[], intended_managers=["cn077"])
    assert [each["host"] for each in survey.choose(cluster, [], [])] == ["cn077", "cn001"]
    assert [each["host"] for each in survey.choose(cluster, [], ["cn005"])] == ["cn005"]
    answer = {"device": "mlx5_0", "port": 1, "text": plan.text()}
    assert survey.choose(cluster, survey.extend([], "cn077", [answer]), []) == []
    plan.unplug("cn099")
    surveys = survey.extend([], "cn077", [{**answer, "text": plan.text()}])
    assert [each["host"] for each in survey.choose(cluster, surveys, [])] == ["cn099"]
    assert [each["host"] for each in survey.extend(surveys, "cn099", [answer])] == ["cn099"]
