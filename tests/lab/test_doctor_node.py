# SPDX-License-Identifier: GPL-3.0-or-later
"""Faults caused for real, on a cluster that the collection did not provision. Each must be its host's only cause."""

import base64
import json
import subprocess

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._findings.finding import LAYERS

from lab import Lab
from tests.support.containers import environment
from tests.support.sysfs import read_facts

PORT = "soft0 port 1"
DEVICE = "/sys/class/infiniband/soft0"


PLANTED = "/etc/systemd/network/ib0.network /opt/ufm /usr/local/sbin/slurmd"


@pytest.fixture(scope="module")
def machines():
    with Lab(nodes=2) as started:
        started.bring_up()
        yield started


@pytest.fixture
def lab(machines):
    """The one lab of this file, with the last test's faults undone."""
    start_afresh(machines)
    machines.each(lambda node: node.wait_until("grep 1 /sys/class/net/ib0/carrier && perfquery -R"))
    return machines


def start_afresh(lab, partitions="Default=0x7fff,ipoib : ALL=full;"):
    def fix(node):
        node.run(f"systemctl stop 'fault-*' && rm -rf {PLANTED} && kill -9 $(pidof opensm)", check=False)
        node.run("modprobe --remove ib_ipoib && modprobe --all softhca ib_umad ib_ipoib")
        node.pull_cable()
        node.plug_cable()
        node.set_rate()
        node.run(f"ip address add 10.254.0.{node.number}/16 dev ib0 && ip link set ib0 up")

    lab.each(fix)
    lab["node1"].write("/etc/opensm/partitions.conf", partitions + "\n")
    lab["node1"].run("systemd-run opensm")
    lab.each(lambda node: (node.wait_for_port(), node.wait_until("sminfo | grep MASTER")))


def stop_manager(lab):
    lab["node1"].run("kill -9 $(pidof opensm)")


def inventory(**variables):
    return {"ib_nodes": {"hosts": {"node1": None, "node2": None}, "vars": variables}}


@pytest.fixture
def doctor(lab, tmp_path):
    """Runs doctor.yml, and gives each host's findings as "severity id subject"."""

    def run(survey=False, **variables):
        options = {"ib_fabric_report_dir": str(tmp_path), "ib_fabric_survey": survey, "ib_fabric_interval": 1}
        done = lab.play("playbooks/doctor.yml", inventory(**variables), extra_vars=options, check=False)
        assert (tmp_path / "report.json").exists(), done.output
        report = json.loads((tmp_path / "report.json").read_text())
        (tmp_path / "report.json").unlink()
        print(done.output)
        assert bool(done.rc) == bool(report["counts"]["error"])
        said = {}
        for finding in report["findings"]:
            # The fleet's rules have tests of their own. Only the healthy lab must satisfy them here.
            if finding["severity"] != "info" and (survey or finding.get("layer") in LAYERS):
                for host in finding["hosts"] or ["fabric"]:
                    said.setdefault(host, []).append("{severity} {id} {subject}".format(**finding))
        return said

    return run


@pytest.mark.long
def test_healthy_then_a_pulled_cable_then_a_dead_manager(lab, doctor):
    node1, node2 = lab["node1"], lab["node2"]
    node2.raise_counter("symbol_error", 500)
    node2.run("touch /run/before")
    assert doctor(survey=True, ib_health_expect={"ports": 1, "rate_gbps": 40, "width": 4}) == {}
    assert node2.read(f"{DEVICE}/ports/1/counters/symbol_error").strip() == "500"
    assert node2.run("find /etc /opt /usr/local /var/lib -newer /run/before ! -path '/var/lib/systemd*'").stdout == ""

    node2.pull_cable()
    node1.run("ip link set ib0 down")
    assert doctor(ipoib_interfaces=[{"name": "ib0"}]) == {
        "node1": ["error ipoib-down ib0"],
        "node2": [f"error link-down {PORT}"],
    }

    stop_manager(lab)
    node2.plug_cable()
    assert (node1.port()["state"], node2.port()["state"]) == ("ACTIVE", "INIT")
    assert doctor() == {name: [f"error no-subnet-manager {PORT}"] for name in ("node1", "node2")}


@pytest.mark.long
def test_bad_links(lab, doctor):
    node1, node2 = lab["node1"], lab["node2"]
    node2.set_rate(0, width=1, speed="SDR")
    node2.wait_for_port()
    node1.write("/run/noise", f"while sleep 0.5; do echo port_rcv_errors 1 >{DEVICE}/raise_counter; done")
    node1.run("systemd-run --unit=fault-noise sh /run/noise")
    assert doctor(ib_health_expect={"rate_gbps": 40}) == {
        "node1": [f"warning link-errors-growing {PORT}"],
        "node2": [f"error link-slow {PORT}"],
    }

    node1.run("systemctl stop fault-noise")
    node1.raise_counter("symbol_error", 70000)
    node2.run("rmmod softhca")
    assert doctor() == {"node1": [f"warning counter-saturated {PORT}"], "node2": ["error adapter-absent host"]}


@pytest.mark.long
def test_bad_hosts(lab, doctor):
    node1, node2 = lab["node1"], lab["node2"]
    node1.run("cp /bin/sleep /usr/local/sbin/slurmd")
    node1.run("systemd-run --unit=fault-slurmd -p LimitMEMLOCK=64K /usr/local/sbin/slurmd 900")
    node2.run("rmmod ib_umad")
    assert doctor() == {"node1": ["warning memlock-limited slurmd"], "node2": ["warning umad-not-loaded ib_umad"]}

    node1.run("systemctl stop fault-slurmd")
    node1.write("/etc/systemd/network/ib0.network", "[Match]\nName=ib0\n[Link]\nMTUBytes=2044\n")
    node1.run("ip link set ib0 mtu 1500")
    node2.run("modprobe ib_umad && ip -4 address flush ib0")
    node2.write("/opt/ufm/files/conf/gv.cfg", "[Server]\nfabric_interface = ib0\n")
    assert doctor() == {"node1": ["warning ipoib-settings-differ ib0"], "node2": ["error ufm-interface-not-ready ib0"]}


@pytest.mark.long
def test_bad_partitions(lab, doctor):
    node1, node2 = lab["node1"], lab["node2"]
    node1.run("ip link add link ib0 name rail2 type ipoib && ip address add 10.254.1.11/16 dev rail2")
    node1.run("ip link set rail2 up")
    node1.wait_until("grep -q 1 /sys/class/net/rail2/carrier")
    node2.run("ip link add link ib0 name ib0.8010 type ipoib pkey 0x8010 && ip link set ib0.8010 up")
    node2.run("ip address add 10.16.0.12/16 dev ib0.8010")
    assert doctor() == {"node1": ["warning rails-without-routing ib0, rail2"], "node2": ["error pkey-missing ib0.8010"]}


@pytest.mark.long
def test_bad_default_partitions(lab, doctor):
    node2 = lab["node2"]
    start_afresh(lab, "Default=0x7fff : ALL=limited, SELF=full;")
    node2.wait_until(f"grep -q 0x7fff {DEVICE}/ports/1/pkeys/0")
    assert doctor() == {"node1": ["error ipoib-no-carrier ib0"], "node2": ["error pkey-index-zero ib0"]}

    # A tenant is healthy, though the manager's port is not in its partition.
    tenant = f"tenant=0x10,ipoib,indx0 : {node2.guid()}=full;"
    start_afresh(lab, f"Default=0x7fff,ipoib : ALL=limited, SELF=full;\n{tenant}")
    lab.each(lambda node: node.wait_until("grep 1 /sys/class/net/ib0/carrier"))
    assert node2.read(f"{DEVICE}/ports/1/pkeys/0").strip() == "0x8010"
    assert doctor() == {}

    start_afresh(lab, "Default=0x7fff,ipoib : SELF=full, ALL=limited;")
    assert doctor() == {name: [f"error manager-not-serving {PORT}"] for name in ("node1", "node2")}


@pytest.mark.long
def test_the_role_waits_for_a_manager_but_not_for_ever(lab):
    stop_manager(lab)
    lab["node2"].pull_cable()
    lab["node2"].plug_cable()
    role = {"ansible.builtin.import_role": {"name": "ibstack.infiniband.ib_health"}}
    failed = lab.play(
        [{"hosts": "all", "gather_facts": False, "tasks": [role]}], inventory(ib_health_wait=1), check=False
    )
    assert failed.failed == {"node1": 1, "node2": 1}
    assert "no-subnet-manager" in failed.output

    # The manager starts only once Ansible has begun to wait for it.
    watch = "until grep -qs ib_wait /run/seen; do journalctl -n 20 >/run/seen; sleep 1; done; exec opensm"
    lab["node1"].run("journalctl --rotate --vacuum-time=1s")
    lab["node1"].write("/run/late", watch)
    lab["node1"].run("systemd-run --unit=fault-late sh /run/late")
    passed = lab.play([{"hosts": "all", "gather_facts": False, "tasks": [role]}], inventory(ib_health_wait=120))
    assert "Wait for the ports" in passed.output
    assert lab["node2"].ping("10.254.0.11")


@pytest.mark.long
def test_a_real_sosreport(lab, tmp_path):
    node = lab["node2"]
    node.install("sosreport")

    def unpacked(name, plugins):
        node.run(f"mkdir /tmp/{name}")
        node.run(f"sos report --batch --build --no-report -o {plugins} --tmp-dir /tmp/{name}", timeout=900)
        archive = base64.b64decode(node.run(f"cd /tmp/{name}/sosreport-*/ && tar -cz . | base64").stdout)
        (tmp_path / name).mkdir()
        subprocess.run(["tar", "-xzC", tmp_path / name], input=archive, check=True)
        command = f"ansible-playbook ibstack.infiniband.sosreport -e ib_health_sosreport={name}"
        return subprocess.run(
            command,
            shell=True,
            cwd=tmp_path,
            env=environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )

    lid = node.port()["lid"]
    healthy = unpacked("healthy", "infiniband,networking,kernel,pci,dpkg,release")
    node.pull_cable()
    broken = unpacked("broken", "infiniband")
    assert (healthy.returncode, "findings: []" in healthy.stdout) == (0, True), healthy.stdout
    assert (broken.returncode, "The report shows link-down." in broken.stdout) == (2, True), broken.stdout

    facts = read_facts(tmp_path / "healthy")
    port, (interface,) = facts["devices"][0]["ports"][0], facts["interfaces"]
    assert (port["lid"], port["width"], port["manager"]["answers"]) == (lid, 4, True)
    assert (interface["device"], interface["mode"], interface["carrier"]) == ("soft0", "datagram", True)
    assert "10.254.0.12/16" in interface["addresses"]
