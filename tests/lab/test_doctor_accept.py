"""accept.yml with the real perftest, over rdma_rxe. A software link has no nominal rate, so the floor is given."""

import json
import os
import signal
import subprocess

import pytest

from lab import Lab
from tests.lab.test_doctor_traffic import add_rxe
from tests.support.containers import REPOSITORY, environment

pytestmark = pytest.mark.long

VARIABLES = {
    "ib_health_interval": 0,
    "ib_accept_devices": "rxe0",
    "ib_accept_duration": 8,
    "ib_accept_min_gbps": 0.008,
    "ib_accept_peer_share": 0.3,
    "ib_accept_max_latency": 1000000,
    "ib_accept_latency_factor": 1000,
}
LEFT = "pgrep -a 'ib_write|runuser|timeout|python'; ls /run/ibstack-accept*"


@pytest.fixture(scope="module")
def cluster():
    with Lab(nodes=4) as lab:
        lab.bring_up()
        lab.each(add_rxe)
        yield lab


def accept(lab, directory):
    variables = VARIABLES | {"ib_fabric_report_dir": str(directory)}
    done = lab.play("playbooks/accept.yml", extra_vars=variables, check=False, show=True)
    result = json.loads((directory / "accept.json").read_text())
    for each in result["rounds"]:
        print(*each["pairs"], sep="\n")
    assert not any(done.changed.values())
    assert lab.each(lambda node: node.run(LEFT, check=False).stdout) == [""] * 4
    return done, result


def test_a_healthy_cluster_passes(cluster, tmp_path):
    done, result = accept(cluster, tmp_path)
    assert (done.rc, result["verdict"], result["surveyed"]) == (0, "pass", True)
    assert [len(each["pairs"]) for each in result["rounds"]] == [2, 2]
    assert all(host["versions"]["perftest"] and host["ports"][0]["latency_usec"] for host in result["hosts"])


def test_the_host_with_a_slow_link_is_blamed(cluster, tmp_path):
    cluster["node3"].run("tc qdisc add dev eth1 root tbf rate 4mbit burst 16kb limit 400kb")
    try:
        done, result = accept(cluster, tmp_path)
    finally:
        cluster["node3"].run("tc qdisc delete dev eth1 root")
    faults = [(each["id"], *each["hosts"]) for each in result["findings"] if each["severity"] != "info"]
    assert faults == [("accept-port-failed", "node3")]
    assert [name for name, failures in done.failed.items() if failures] == ["node3"]


def test_ctrl_c_ends_the_load(cluster, tmp_path):
    (tmp_path / "hosts").write_text("[ib_nodes]\nnode1\nnode2\n")
    variables = VARIABLES | {"ib_accept_duration": 3600, "ib_fabric_report_dir": "", "ib_fabric_survey": False}
    argv = ["ansible-playbook", "playbooks/accept.yml", "-i", cluster.connections, "-i", tmp_path / "hosts"]
    with subprocess.Popen(
        [*argv, "-e", json.dumps(variables)],
        cwd=REPOSITORY, env=environment(), stdin=subprocess.DEVNULL, start_new_session=True,
    ) as process:  # fmt: skip
        try:
            cluster["node1"].wait_until("pgrep -f 'ib_write_b[w].* 192.0.2'", 300)
        finally:
            os.killpg(process.pid, signal.SIGINT)
    for name in ("node1", "node2"):
        cluster[name].wait_until(f'[ -z "$({LEFT})" ]', 60)
