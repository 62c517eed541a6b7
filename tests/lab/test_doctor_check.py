"""ibstack-check as the HealthCheckProgram of a real Slurm. The tests share one lab."""

import json

import pytest

from lab import Lab
from tests.support import slurm

pytestmark = pytest.mark.long

INVENTORY = {
    "ib_nodes": {
        "hosts": {"node1": None, "node2": {"ib_check_enabled": True}},
        "vars": {"ipoib_interfaces": [{"name": "ib0", "network": "10.254.0.0/24"}], "ib_health_expect": {"width": 4}},
    },
    "ib_subnet_managers": {"hosts": {"node1": None}},
}
HEALTH = "HealthCheckProgram=/usr/local/sbin/ibstack-check-slurm\nHealthCheckInterval=10\n"
NOTES = "/run/ibstack-check/counters-slurm"


@pytest.fixture(scope="module")
def cluster():
    with Lab() as lab:
        lab.play("site.yml", INVENTORY)
        slurm.install(lab, ["node2"], HEALTH)
        yield lab


def wait_for_two_runs(node):
    """The first of them has then had its say in Slurm."""
    for _run in range(2):
        node.run(f"rm -f {NOTES}")
        node.wait_until(f"test -e {NOTES}")


def wait_for_drain(controller):
    controller.wait_until("sinfo -h -n node2 -o %T | grep drain")
    return slurm.out_of_service(controller)["node2"]


def test_a_pulled_cable_drains_the_node_and_putting_it_back_resumes_it(cluster):
    controller, node = cluster
    wait_for_two_runs(node)
    assert slurm.out_of_service(controller) == {}

    node.pull_cable()
    assert wait_for_drain(controller).startswith("ibstack-check: link-down: soft0 port 1: The port hears nothing")
    assert node.run("ibstack-check", check=False).rc == 1

    node.plug_cable()
    controller.wait_until("[ $(sinfo -h -n node2 -o %T) = idle ]", 180)
    assert "Reason=" not in controller.run("scontrol show node node2").stdout
    assert controller.run("srun --nodelist node2 uname -n").stdout == "node2\n"


def test_a_flap_between_two_runs_drains_the_node_until_the_next(cluster):
    controller, node = cluster
    wait_for_two_runs(node)
    node.raise_counter("link_downed", 1)
    assert wait_for_drain(controller).startswith("ibstack-check: link-errors-growing: soft0 port 1")
    controller.wait_until("[ $(sinfo -h -n node2 -o %T) = idle ]", 180)


def test_an_administrators_drain_outlasts_a_fault_and_its_repair(cluster):
    controller, node = cluster
    controller.run("scontrol update NodeName=node2 State=DRAIN Reason='bad DIMM'")
    node.pull_cable()
    assert node.run("ibstack-check-slurm", check=False).rc == 1
    node.plug_cable()
    node.wait_until("ibstack-check-slurm", 180)
    assert slurm.out_of_service(controller) == {"node2": "bad DIMM"}


def test_a_converged_run_changes_nothing(cluster):
    assert cluster.play("site.yml", INVENTORY).changed == {"node1": 0, "node2": 0}


def test_a_dead_manager_is_seen_only_on_request(cluster):
    manager, node = cluster
    node.run("ibstack-check --ask-manager")
    manager.run("systemctl stop 'opensm@*'")
    node.run("ibstack-check")
    report = json.loads(node.run("ibstack-check --ask-manager --format json", check=False).stdout)
    assert [each["id"] for each in report["findings"] if each["severity"] == "error"] == ["no-subnet-manager"]
