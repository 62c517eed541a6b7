"""Switch versions and held ports, read by the real tools in ibsim. A stand-in gives vendstat its answers."""

import glob
import json
import shutil
import subprocess
from pathlib import Path

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._fabric import queries, switch_firmware
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric import engine

from tests.integration.doctor.test_cabling_runs import ATTACH
from tests.integration.doctor.test_fabric_in_ibsim import Site
from tests.support.containers import Cluster, image
from tests.support.fabrics import fat_tree
from tests.support.ibsim import DEVICE, PORT, Fabric

AGENT = Path(__file__).parents[2] / "standins/switch_agent.c"


@pytest.fixture
def agent(tmp_path):
    subprocess.run(["gcc", "-shared", "-fPIC", "-o", tmp_path / "agent.so", AGENT, "-ldl"], check=True)
    return tmp_path / "agent.so"


@pytest.fixture
def site(tmp_path, monkeypatch):
    plan = fat_tree(leaves=4, per_leaf=2)
    plan["spine1"].description, plan["spine1"].device_id = "Quantum-2 Mellanox Technologies", 0xD2F2
    with Fabric(plan.text(), tmp_path) as fabric:
        site = Site(plan, fabric, monkeypatch)
        # By default the manager enables all that a port supports.
        site.start("cn001", 10, config="force_link_speed 0\nforce_link_speed_ext 0\nforce_link_width 0")
        yield site


def switches(cluster):
    return {each["description"]: (each["model"], each["firmware"]) for each in cluster.fabric["switches"]}


def test_ibsim_gives_models_and_no_firmware(site):
    cluster = site.look()
    assert set(switches(cluster).values()) == {("MQM8700", None), ("Quantum-2", None)}
    assert [finding["id"] for finding in engine.diagnose(cluster)] == ["no-standby"]


def test_the_real_vendstat_reads_each_chip_and_the_odd_switch_is_named(site, agent):
    versions = {"spine1": "31.2012.1024", "leaf1": "27.2010.4102", "leaf2": "27.2008.232", "leaf3": "27.2010.4102"}
    answers = {f"SWITCH_{site.plan[name].lid}": f"{site.plan[name].device_id:x} {v}" for name, v in versions.items()}
    plain = site.fabric.env
    site.fabric.env = lambda node: {
        **plain(node),
        **answers,
        "LD_PRELOAD": f"{agent} {plain(node)['LD_PRELOAD']}",
    }
    printed = site.fabric.run(["vendstat", "-N", str(site.plan["spine1"].lid)]).stdout
    assert "hw_dev_id:   0xd2f2" in printed
    cluster = site.look()
    assert switches(cluster) == {
        "Quantum-2 Mellanox Technologies": ("Quantum-2", "31.2012.1024"),
        "MF0;spine2:MQM8700/U1": ("MQM8700", None),
        "MF0;leaf1:MQM8700/U1": ("MQM8700", "27.2010.4102"),
        "MF0;leaf2:MQM8700/U1": ("MQM8700", "27.2008.0232"),
        "MF0;leaf3:MQM8700/U1": ("MQM8700", "27.2010.4102"),
        "MF0;leaf4:MQM8700/U1": ("MQM8700", None),
    }
    (odd,) = [each for each in engine.diagnose(cluster) if each["id"] == "odd-switch-firmware"]
    assert (odd["subject"], odd["evidence"]) == ("leaf2", "27.2008.0232, where 2 of 3 MQM8700 have 27.2010.4102")


def test_of_400_silent_switches_only_a_few_are_asked(tmp_path, monkeypatch):
    plan, asked, run = fat_tree(leaves=399, per_leaf=1, spines=0), [], switch_firmware.run
    plan.add("spine", switch=True)
    plan.connect("leaf1", "spine")
    monkeypatch.setattr(switch_firmware, "run", lambda argv, timeout: asked.append(argv) or run(argv, timeout))
    with Fabric(fat_tree().text(), tmp_path) as fabric:
        monkeypatch.chdir(fabric.directory)
        for name, value in fabric.env().items():
            monkeypatch.setenv(name, value)
        assert len(switch_firmware.SWITCH.findall(plan.text())) == 400
        assert switch_firmware.read(DEVICE, PORT, plan.text()) == {}
    assert len(asked) == queries.SAMPLE


def test_the_end_that_is_held_down_is_named(site):
    for node, path, port, setting in (("cn001", "0,1", "3", ["width", "1"]), ("cn004", "0", "1", ["espeed", "3"])):
        assert site.fabric.run(["ibportstate", "-D", path, port, *setting], site.plan[node].id).returncode == 0
    slow = [each for each in site.findings() if each["id"] == "cable-slow"]
    assert sorted(each["evidence"].rpartition("; ")[2] for each in slow) == [
        'both ends support 4xHDR, but "MF0;leaf1:MQM8700/U1" port 3 is held down to 1x',
        'both ends support 4xHDR, but "cn004 mlx5_0" port 1 is held down to EDR',
    ]


@pytest.mark.long
def test_the_doctor_reports_versions(tmp_path, agent):
    plan = fat_tree()
    own, old = plan["cn001"], plan["spine2"]
    answers = " ".join(
        f'SWITCH_{node.lid}="d2f0 {"27.2008.2500" if node is old else "27.2010.4102"}"'
        for node in plan.nodes.values()
        if node.switch
    )
    with Cluster({"cn001": image("debian12", install="opensm")}) as cluster:
        node = cluster["cn001"]
        node.put(shutil.which("ibsim"), "/opt/sim/ibsim")
        node.put(glob.glob("/usr/lib/*/umad2sim/libumad2sim.so")[0], "/opt/sim/libumad2sim.so")
        node.put(AGENT.with_name("ibsim_sysfs.py"), "/opt/sim/sysfs.py")
        node.put(agent, "/opt/sim/agent.so")
        node.write("/opt/sim/net", plan.text())
        attach = ATTACH.format(node=own.id, guid=own.guid_text())
        node.run(attach.replace("smpquery;", "smpquery vendstat iblinkinfo opensm;"))
        node.run(f"sed -i 's|LD_PRELOAD=|{answers} LD_PRELOAD=/opt/sim/agent.so:|' /usr/sbin/vendstat")
        node.run("systemd-run --unit manager /usr/sbin/opensm")
        node.run("timeout 60 sh -c 'until grep -s ACTIVE /sys/class/infiniband/*/ports/1/state; do sleep 0.5; done'")
        rows = [{"status": "broken", "switch_firmware": "<27.2010", "source": "ticket 7"}]
        variables = {"ib_activate": True, "ib_fabric_report_dir": str(tmp_path), "ib_compatibility": rows}
        said = cluster.playbook("playbooks/doctor.yml", variables=variables, check=False).output
    assert "Switch firmware: 27.2010.4102 on 3, 27.2008.2500 on 1" in said, said
    assert "warning odd-switch-firmware: spine2: 27.2008.2500" in said
    assert "error versions-incompatible: spine2: switch firmware 27.2008.2500: known not to work (ticket 7)" in said
    table = json.loads((tmp_path / "report.json").read_text())["versions"]
    assert [(row["switches"], row["answer"]) for row in table if row["hosts"]] == [(["leaf1"], "unknown")]
