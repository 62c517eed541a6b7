"""The role ib_check against real systemd."""

import json

import pytest

from tests.support import cores
from tests.support.containers import Cluster

pytestmark = pytest.mark.long

ON = {"ib_check_enabled": True, "ib_check_textfile_dir": "/var/lib/metrics", "ib_check_interval": 5}
THEIRS = {"/etc/slurm/slurm.conf": "HealthCheckProgram=/usr/sbin/nhc\n", "/etc/nhc/nhc.conf": "* || check_hw_ib 56\n"}
LEFT = "find /usr/local /etc /run /var/lib -path /var/lib/ibstack -prune -o -path /var/lib/systemd -prune -o "
LEFT += "\\( -name 'ibstack-check*' -o -name 'ibstack.prom*' \\) -print"


def wait_for(node, condition):
    node.run(f"for try in $(seq 240); do {condition} && exit; sleep 0.25; done; exit 1")


def test_install_repair_change_and_removal(tmp_path):
    with Cluster({"n1": "debian12"}) as cluster:
        node, live = cluster["n1"], ON | {"ib_activate": True}
        for path, text in THEIRS.items():
            node.write(path, text)

        dry = cluster.role("ib_check", variables=live, args=["--check", "--diff"])
        assert "+OnUnitInactiveSec=5" in dry.output and "would install the rules" in dry.output
        assert node.run(LEFT).stdout == ""

        assert cluster.role("ib_check", variables=live).changed
        wait_for(node, "grep -q 'id=\"adapter-absent\"' /var/lib/metrics/ibstack.prom")
        node.run("rm /var/lib/metrics/ibstack.prom")
        wait_for(node, "test -e /var/lib/metrics/ibstack.prom")
        assert not cluster.role("ib_check", variables=live).changed

        node.run("echo 'oops(' >> $(echo /usr/local/lib/ibstack-check/*/ibstack/_ib_check/compiled.py)")
        assert node.run("ibstack-check", check=False).returncode == 2
        moved = live | {"ib_check_textfile_dir": "/var/lib/other", "ib_health_expect": {"ports": 0}}
        cluster.role("ib_check", variables=moved)
        node.run("ibstack-check")
        wait_for(node, "test -e /var/lib/other/ibstack.prom")
        assert not node.exists("/var/lib/metrics/ibstack.prom")

        assert not cluster.role("ib_check", variables={"ib_activate": True}).changed
        off = moved | {"ib_check_enabled": False}
        assert "Take it out of slurm.conf and nhc.conf" in cluster.role("ib_check", variables=off).output
        assert node.run(LEFT).stdout == ""
        assert node.run("systemctl list-units --all --no-legend 'ibstack-check*'").stdout == ""
        assert not cluster.role("ib_check", variables=off).changed
        assert {path: node.read(path) for path in THEIRS} == THEIRS


def test_an_image_with_python_3_6_gets_it_from_site_yml_and_another_host_pays_no_task(tmp_path):
    python = cores.python("3.6").resolve()
    volume = f"--volume={python.parents[1]}:{python.parents[1]}:ro"
    with Cluster({"n1": "debian12", "n2": "debian12"}, [volume]) as cluster:
        node = cluster["n1"]
        options = {
            "args": ["--tags", "ib_check"],
            "variables": {"ib_changes_file": str(tmp_path / "changes.json")},
            "host_variables": {"n1": ON | {"ansible_python_interpreter": str(python)}},
            "env": {"PATH": cores.path_for("2.16")},
        }
        first = cluster.playbook("site.yml", **options)
        changes = json.dumps(json.loads((tmp_path / "changes.json").read_text()))
        assert "/usr/local/lib/ibstack-check" in changes and "ibstack-check.timer" in changes
        assert "[n2]" not in first.output.partition("ib_check : ")[2].partition("PLAY [")[0]
        assert node.read("/usr/local/sbin/ibstack-check").startswith(f"#!{python} ")
        assert node.run("systemctl is-active ibstack-check.timer", check=False).stdout == "inactive\n"
        assert not cluster["n2"].exists("/usr/local/sbin/ibstack-check")

        second = cluster.playbook("site.yml", **options)
        assert not second.changed and "ib_check : " not in second.output
        node.restart()
        wait_for(node, "grep -q 'ibstack_check_success 1' /var/lib/metrics/ibstack.prom")
