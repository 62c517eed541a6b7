# SPDX-License-Identifier: GPL-3.0-or-later
"""A run that checked nothing, or did not apply what was declared, fails."""

import pytest

from tests.support.containers import Cluster
from tests.support.fabrics import fat_tree
from tests.support.simulated_hosts import PYTHON
from tests.support.sysfs import Tree

IPOIB = {"ipoib_backend": "networkd", "ipoib_interfaces": [{"name": "ib0", "address": "10.20.0.7/16"}]}


@pytest.fixture(scope="module")
def cluster():
    with Cluster({"n1": "debian12", "n2": "debian12"}) as running:
        yield running


def said(run):
    return " ".join(run.output.replace("''", "'").split())


@pytest.mark.parametrize(
    ("playbook", "arguments", "words"),
    [
        ("playbooks/doctor.yml", "--tags ib_health", "leave nothing to do. This playbook has the tags ib_fabric"),
        ("playbooks/doctor.yml", "--limit n2", "--limit leaves n2, and no member of ib_nodes"),
        ("playbooks/doctor.yml", "-e ib_fabric_report_dir=", "no host was checked (not checked: ib_activate is false)"),
        ("site.yml", "--skip-tags always", "would skip every check"),
        ("site.yml", "--tags ipob", "This playbook has the tags ofed,"),
        ("site.yml", "--tags ufm", "no host of this run is in ib_ufm"),
        ("site.yml", "--tags ib_health", "no host was checked"),
        ("ibstack.infiniband.uninstall", "--tags ipoib", "leave nothing to do"),
        ("playbooks/report.yml", "--limit n1 --tags x", "there is nothing to report on"),
        ("playbooks/sosreport.yml", "--limit n1 --tags x", "ib_health_sosreport is not set"),
    ],
)
def test_r13_tags_and_limits_that_leave_nothing(cluster, playbook, arguments, words):
    run = cluster.playbook(playbook, arguments.split(), check=False, groups={"ib_nodes": ["n1"]})
    assert run.rc and words in said(run), run.output


def test_a_playbook_that_holds_more_may_leave_ours_out(cluster):
    theirs = {"hosts": "n2", "gather_facts": False, "tasks": [{"ansible.builtin.ping": None, "tags": ["web"]}]}
    plays = [{"ansible.builtin.import_playbook": "ibstack.infiniband.site"}, theirs]
    for arguments in (["--tags", "web"], ["--limit", "n2"]):
        assert "ibstack.infiniband: --" in said(cluster.playbook(plays, arguments, groups={"ib_nodes": ["n1"]}))


@pytest.mark.parametrize(
    ("role", "group"), [("opensm", "ib_subnet_managers"), ("ufm", "ib_ufm"), ("mpss", "ib_xeon_phi")]
)
def test_r16_a_role_on_the_wrong_group(cluster, role, group):
    run = cluster.role(role, check=False)
    assert run.rc and f"nothing was done: the role {role} works on the group {group}" in said(run), run.output


def test_r12_a_misspelt_variable_of_a_later_host_is_reported_and_removes_nothing(cluster):
    cluster.role("ipoib", host_variables={"n2": IPOIB})
    typo = {"n2": {"ipoib_backend": "networkd", "ipoib_interface": IPOIB["ipoib_interfaces"]}}
    for run in (
        cluster.role("ipoib", host_variables=typo),
        cluster.playbook("site.yml", ["--tags", "ipoib"], host_variables=typo),
    ):
        assert "n2: ipoib_interface is not a variable of ibstack.infiniband. Did you mean ipoib_interfaces?" in said(
            run
        )
        assert run.changed == 0
    assert cluster.role("ipoib", variables={"ipoib_interfaces": []}).changed == 1


def test_r15_two_names_for_one_machine_are_refused_before_any_change(cluster, tmp_path):
    tree = Tree(tmp_path)
    tree.adapter().port().interface("ib0")
    tree.write("/python", PYTHON.format(root="/host", python="/usr/bin/python3"), 0o755)
    cluster["n1"].put(tmp_path, "/host")
    cluster["n1"].run("mkdir -p /dev/infiniband")
    same = cluster["n1"].connection() | {"ansible_python_interpreter": "/host/python"}
    run = cluster.playbook("site.yml", check=False, host_variables={"n1": same, "n2": same})
    assert run.rc and not run.changed and "n1 and n2 lead to one machine, which has the port GUID" in said(run), (
        run.output
    )


def test_r20_a_capture_of_another_cluster(cluster, tmp_path):
    (tmp_path / "fabric.txt").write_text(fat_tree().text())
    variables = {"ib_fabric_file": str(tmp_path / "fabric.txt"), "ib_fabric_report_dir": ""}
    run = cluster.playbook("playbooks/report.yml", check=False, variables=variables)
    assert run.rc and "error fabric-foreign" in run.output
