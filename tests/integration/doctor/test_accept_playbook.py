"""accept.yml on simulated hosts under a real slurmctld, with a stand-in for perftest and fewer forks than hosts."""

import json
import os
import signal

import pytest

from tests.support.containers import REPOSITORY
from tests.support.fabrics import fat_tree
from tests.support.ibsim import wait_for
from tests.support.simulated_hosts import SimulatedHosts

pytestmark = pytest.mark.long


class Hosts(SimulatedHosts):
    packages = SimulatedHosts.packages + " slurmd"

    def _furnish(self):
        super()._furnish()
        for program in ("ib_write_bw", "ib_write_lat"):
            self.box.write(f"/usr/local/bin/{program}", (REPOSITORY / "tests/standins/perftest.py").read_text(), 0o755)
        self.box.run("for host in /hosts/cn*; do mkdir -p $host/run/munge; done")
        own_run = 'mount --bind /run/munge "$0/run/munge"; mount --rbind "$0/run" /run'
        self.box.run(f"sed -i '/^for path/a {own_run}' /hosts/cn*/python")

    def reset(self, **gbps):
        for number, name in enumerate(self.names, 1):
            self.box.write(f"/hosts/{name}/sys/perftest", f"127.0.1.{number} {gbps.get(name, 195)}")
        self.box.run("rm -f /tmp/loads; install -m 666 /dev/null /tmp/loads")
        self.unreachable = set()
        (self.directory / "accept.json").unlink(missing_ok=True)

    def command(self, *args, **variables):
        usual = {"ib_fabric_report_dir": str(self.directory), "ib_fabric_survey": False, "ib_health_interval": 0}
        usual |= {"ib_accept_duration": 4, "ib_accept_timeout": 15}
        usual["ib_accept_waive"] = "manager-not-checked, memlock-limited"
        inventory = super().command(**usual | variables)[3]
        addresses = {name: {"ib_management_address": f"127.0.1.{n}"} for n, name in enumerate(self.names, 1)}
        (self.directory / "addresses.json").write_text(json.dumps({"all": {"hosts": addresses}}))
        inventories = ["-i", inventory, "-i", str(self.directory / "addresses.json")]
        return ["ansible-playbook", "playbooks/accept.yml", *inventories, *args]

    def accept(self, *args, **variables):
        run, file = self.upgrade("--forks", "2", *args, **variables), self.directory / "accept.json"
        assert run.changed == 0 and self.left() == ""
        return run, json.loads(file.read_text()) if file.exists() else None

    def loads(self):
        return [line.split() for line in self.box.read("/tmp/loads").splitlines()]

    def left(self):
        return self.box.run(
            "pgrep -af 'ib_write_[bl]|[/]usr/bin/python3$'; ls /hosts/*/run/ibstack-*", check=False
        ).stdout


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Hosts(6, tmp_path_factory.mktemp("accept")) as hosts:
        yield hosts


@pytest.fixture
def hosts(running):
    running.reset()
    return running


def faults(result):
    return sorted((each["id"], *each["hosts"]) for each in result["findings"] if each["severity"] != "info")


def test_all_hosts_run_at_once_with_two_forks_and_pass(hosts):
    run, result = hosts.accept()
    assert (run.rc, result["verdict"], len(result["rounds"])) == (0, "pass", 2)
    loads = sorted((float(began), float(ended)) for _host, began, ended in hosts.loads())
    assert len(loads) == 6
    for together in (loads[:3], loads[3:]):
        assert max(began for began, _ended in together) < min(ended for _began, ended in together)
    assert "InfiniBand: Accepted: all 6 hosts pass" in run.output


def test_a_slow_host_one_with_a_job_and_an_unreachable_one_each_fail_alone(hosts):
    hosts.reset(cn02=90)
    hosts.unreachable = {"cn01"}
    hosts.box.run("systemctl stop slurmd; systemd-run --unit cn04 slurmd -D -N cn04")
    try:
        hosts.box.run("salloc --no-shell --immediate=60 -w cn04")
        run, result = hosts.accept()
    finally:
        hosts.box.run("scancel --me; systemctl stop cn04")
    expected = [("accept-host-busy", "cn04"), ("accept-port-failed", "cn02"), ("host-unreachable", "cn01")]
    assert run.rc and faults(result) == expected
    assert [host["name"] for host in result["hosts"] if host["verdict"] == "pass"] == ["cn03", "cn05", "cn06"]
    assert [name for name, counts in run.recap.items() if counts["failed"]] == ["cn01", "cn02", "cn04"]
    assert "cn04" not in json.dumps(result["rounds"])
    assert run.output.rindex("fatal: ") < run.output.index("InfiniBand: Not accepted: 3 of 6 hosts failed")


def test_a_fault_of_no_host_fails_the_run(hosts):
    (hosts.directory / "other.txt").write_text(fat_tree().text())
    run, result = hosts.accept("--limit", "cn01,cn02", ib_fabric_file=str(hosts.directory / "other.txt"))
    assert run.rc and [host["verdict"] for host in result["hosts"]] == ["pass", "pass"]
    assert "Not accepted: the fabric has faults" in run.output and "Not in this run: 4 hosts" in run.output


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--check", "--check starts no load"),
        ("-e ib_accept_duration=1m", "ib_accept_duration is"),
        ("-e ib_accept_devices=mlx5_9", "no host has mlx5_9"),
        ("-e ib_fabric_timeout=soon", "The doctor did not finish"),
        ("-e ib_accept_user=ghost --tags other", "there is no user ghost"),
    ],
)
def test_a_run_that_loads_nothing_is_not_green(hosts, arguments, words):
    run, result = hosts.accept("--limit", "cn01,cn02", *arguments.split())
    assert run.rc and words in " ".join(run.output.split())
    assert hosts.loads() == [] and (result is None or result["verdict"] == "fail")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_ends_its_load_long_before_its_time(hosts, ending):
    with hosts.start("--limit", "cn01,cn02", ib_accept_duration=3600) as process:
        wait_for("the load", lambda: hosts.box.run("pgrep -f 'ib_write_b[w].* 127'", check=False).stdout, 180)
        os.killpg(process.pid, ending)
        process.communicate()
    wait_for("the end of the load", lambda: hosts.left() == "")
    assert not (hosts.directory / "accept.json").exists()


def test_a_round_that_may_outlast_its_lease_is_visited(hosts):
    run, result = hosts.accept("--limit", "cn01,cn02", "--forks", "1", ib_accept_timeout=300)
    assert (run.rc, result["verdict"]) == (0, "pass") and "Tell each host that the run goes on" in run.output
