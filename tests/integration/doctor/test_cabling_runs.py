"""Miscabling in ibsim, read by the real ibnetdiscover, through report.yml and doctor.yml."""

import glob
import json
import shutil
import subprocess

import pytest

from tests.support.cabling import as_csv, railed, superpod
from tests.support.containers import REPOSITORY, Cluster, environment, image
from tests.support.ibsim import Fabric

# The container's tools reach ibsim, and its sysfs shows the simulated port.
ATTACH = """
set -e
systemctl stop opensm
cp -a /sys/class/net /run/net
mount -t tmpfs none /sys/class
cp -a /run/net /sys/class/net
for tool in ibnetdiscover ibqueryerrors saquery sminfo smpquery; do
    mv /usr/sbin/$tool /opt/sim/
    printf '#!/bin/sh\\ncd /opt/sim; export SIM_HOST={node} LD_PRELOAD=/opt/sim/libumad2sim.so; exec ./%s "$@"\\n' \\
        $tool >/usr/sbin/$tool
    chmod +x /usr/sbin/$tool
done
systemd-run --unit sim /opt/sim/ibsim -s -n /opt/sim/net
systemd-run --unit sysfs python3 /opt/sim/sysfs.py {guid}
timeout 60 sh -c 'until grep -s INIT /sys/class/infiniband/*/ports/1/state; do sleep 0.5; done'
"""


def report(directory, *variables):
    command = ["ansible-playbook", "ibstack.infiniband.report", *(f"-e{each}" for each in variables)]
    done = subprocess.run(
        command, cwd=directory, env=environment(), stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    return done.returncode, done.stdout + done.stderr


@pytest.mark.long
def test_128_hosts_with_and_without_their_plan(tmp_path):
    plan = superpod()
    with Fabric(plan.text().replace("NDR", "HDR"), tmp_path) as fabric:
        (tmp_path / "clean.txt").write_text(fabric.run(["ibnetdiscover"]).stdout)
        for adapter in ("cn017 mlx5_0", "cn017 mlx5_3", "cn042 mlx5_5"):
            fabric.console(f'Unlink "{plan[adapter].id}"')
        for adapter, leaf in (("cn017 mlx5_0", "leaf1-3"), ("cn017 mlx5_3", "leaf1-0")):
            fabric.console(f'Link "{plan[adapter].id}"[1] "{plan[leaf].id}"[17]')
        for port in range(57, 65):
            fabric.console(f'Unlink "{plan["leaf3-1"].id}"[{port}]')
        (tmp_path / "now.txt").write_text(fabric.run(["ibnetdiscover"]).stdout)
    exchange = "exchange the ends at cn017 mlx5_0 port 1 and cn017 mlx5_3 port 1"

    status, said = report(tmp_path, "ib_fabric_file=clean.txt", "ib_fabric_report_dir=clean")
    assert (status, "No fault in the saved cabling" in said) == (0, True), said

    status, said = report(tmp_path, "ib_fabric_file=now.txt")
    assert (status, "InfiniBand: 3 warnings" in said, exchange in said) == (0, True, True), said
    assert "cn017: warning rail-crossed" in said
    assert "cn042: warning ports-uneven: mlx5_5 port 1" in said
    assert "warning uplinks-uneven: leaf3-1: 24 uplinks" in said
    assert "topology.conf: Misplaced by its first rail: cn017 on leaf1-3 instead of leaf1-0" in said

    status, said = report(tmp_path, "ib_fabric_file=now.txt", "ib_fabric_plan=clean/cabling.csv")
    assert (status, "Plan: 2,037 of 2,048 cables" in said, exchange in said) == (2, True, True), said
    findings = json.loads((tmp_path / "ib-report/report.json").read_text())["findings"]
    assert [finding["id"] for finding in findings] == ["cable-miswired"] + ["cable-missing"] * 9


@pytest.mark.long
def test_the_doctor_surveys_and_compares(tmp_path):
    plan = railed(1, 6, 2)
    own = plan["cn001 mlx5_0"]
    (tmp_path / "plan.csv").write_text(as_csv(plan))
    plan.unplug("cn003 mlx5_1")
    with Cluster({"cn001": image("debian12", install="opensm")}) as cluster:
        node = cluster["cn001"]
        node.put(shutil.which("ibsim"), "/opt/sim/ibsim")
        node.put(glob.glob("/usr/lib/*/umad2sim/libumad2sim.so")[0], "/opt/sim/libumad2sim.so")
        node.put(REPOSITORY / "tests/standins/ibsim_sysfs.py", "/opt/sim/sysfs.py")
        node.write("/opt/sim/net", plan.text())
        node.run(ATTACH.format(node=own.id, guid=own.guid_text()))

        def doctor(**variables):
            variables |= {"ib_activate": True, "ib_fabric_report_dir": str(tmp_path / "out")}
            return cluster.playbook("playbooks/doctor.yml", variables=variables, check=False).output

        said = doctor(ib_fabric_plan=str(tmp_path / "misspelt.csv"))
        assert "No such file" in said and "Read cables" not in said
        assert "cn003: warning ports-uneven" in doctor()
        said = doctor(ib_fabric_plan=str(tmp_path / "plan.csv"))
    assert "cn003: error cable-missing: leaf1-1 port 3 to cn003 mlx5_1 port 1" in said
    assert "Plan: 27 of 28 cables" in said
    assert len((tmp_path / "out/cabling.csv").read_text().splitlines()) == 28
