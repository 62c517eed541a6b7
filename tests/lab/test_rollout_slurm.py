"""upgrade.yml changes the kernel of two VMs that run Slurm and a subnet manager each. The tests share one lab."""

import pytest

from lab import Lab
from tests.support import slurm

pytestmark = pytest.mark.long

INVENTORY = {
    "ib_nodes": {
        "hosts": {"node1": None, "node2": None},
        "vars": {"ipoib_interfaces": [{"name": "ib0", "network": "10.254.0.0/24"}]},
    },
    "ib_subnet_managers": {"hosts": {"node1": None, "node2": None}},
}
# It ends once its node drains, and notes whether the kernel came before that.
JOB = """#!/bin/sh
until sinfo -h -n node1 -o %T | grep -q draining; do sleep 5; done
sleep 20
ls /boot > /root/job-saw
"""


def upgrade(lab, *arguments, **variables):
    wanted = {"ib_rollout_kernel": lab.kernels[1], "ib_reboot": True, **variables}
    return lab.play("playbooks/upgrade.yml", INVENTORY, *arguments, extra_vars=wanted, check=False, show=True)


def kernel(node):
    return node.run("uname -r").stdout.strip()


@pytest.fixture(scope="module")
def cluster():
    with Lab() as lab:
        lab.play("site.yml", INVENTORY)
        slurm.install(lab, ["node1", "node2"])
        yield lab


def test_a_fault_on_the_canary_stops_the_rollout(cluster):
    other, canary = cluster
    before = other.boot_id, other.run("ls /boot; cksum /var/lib/dpkg/status; pgrep -x opensm").stdout
    canary.set_rate(width=1, speed="QDR")
    canary.wait_for_port("ACTIVE")

    run = upgrade(cluster, ib_health_expect={"rate_gbps": 40})

    assert run.rc == 2
    assert "The rollout stopped: the canary, node2, did not pass." in run.output
    assert kernel(canary) == cluster.kernels[1]
    drained = slurm.out_of_service(other)
    assert list(drained) == ["node2"]
    assert drained["node2"].startswith("ibstack: failed: Pass the doctor: link-slow")
    assert run.changed["node1"] == 0
    assert (other.boot_id, other.run("ls /boot; cksum /var/lib/dpkg/status; pgrep -x opensm").stdout) == before


def test_the_last_working_manager_is_left_alone(cluster):
    master, standby = cluster
    standby.run("systemctl kill --signal STOP 'opensm@*'")  # The master still lists it.
    run = upgrade(cluster, "--limit", "node1")
    standby.run("systemctl kill --signal CONT 'opensm@*'")

    assert run.rc == 2
    assert "Not touched: node1: it runs the last working subnet manager of soft0 port 1" in run.output
    assert "node1" not in slurm.out_of_service(master)
    assert cluster.kernels[1] not in master.run("ls /boot").stdout


def test_the_fixed_rollout_goes_on_and_waits_for_jobs(cluster):
    master, canary = cluster
    canary.set_rate(width=4, speed="QDR")
    canary.wait_for_port("ACTIVE")
    canary_boot = canary.boot_id
    master.write("/root/job", JOB, 0o755)
    master.run("sbatch --nodelist node1 --output /dev/null /root/job")
    master.wait_until("squeue -h -t running | grep .")

    run = upgrade(cluster, ib_health_expect={"rate_gbps": 40})

    assert run.rc == 0
    assert "The rollout is complete." in run.output
    assert [kernel(node) for node in cluster] == [cluster.kernels[1]] * 2
    assert canary.boot_id == canary_boot
    assert cluster.kernels[1] not in master.read("/root/job-saw")
    assert slurm.out_of_service(master) == {}
    assert master.ping("10.254.0.12", 2016, "ib0", wait=60)
    assert sorted(master.run("srun --nodes 2 uname -n").stdout.split()) == ["node1", "node2"]
