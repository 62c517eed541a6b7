# SPDX-License-Identifier: GPL-3.0-or-later
"""ib_adapter through the playbooks, in a container with a made-up sysfs and the stand-in tools."""

import json

import pytest

from tests.standins import cards
from tests.support.containers import Cluster, image
from tests.support.simulated_hosts import PYTHON
from tests.support.sysfs import Tree

PSID, OLD, NEW = "MT_0000000223", "20.39.1002", "20.40.1000"
TAGS = ["--tags", "ib_adapter"]

pytestmark = pytest.mark.long


@pytest.fixture
def cluster(tmp_path):
    """The host is managed over its second card, which is Ethernet."""
    with Cluster({"n1": image("debian12", install="mstflint")}) as cluster:
        node, tree = cluster["n1"], Tree(tmp_path / "host")
        first = tree.adapter()
        first.port()
        second = tree.adapter("mlx5_1", board_id="MT_0000000359")
        second.port(link_layer="Ethernet")
        tree.netdev("eth0", second.parent, ifindex=node.read("/sys/class/net/eth0/ifindex").strip())
        tree.write("/python", PYTHON.format(root="/host", python="/usr/bin/python3"), 0o755)
        node.put(tree.root, "/host")
        node.run("mkdir -p /dev/infiniband /host/boot")
        played = [
            cards.card("0000:3b:00.0", cut_off=True, shows=[f"/host{first.directory}/fw_ver", "{}"]),
            cards.card("0000:3c:00.0", psid="MT_0000000359", parameters={"LINK_TYPE_P1": 2}),
        ]
        node.put(cards.install(tmp_path / "tools", *played), "/usr/local/sbin")
        yield cluster


def play(cluster, *words, playbook="site.yml", **variables):
    live = {"n1": {"ansible_python_interpreter": "/host/python", "ib_activate": True} | variables}
    run = cluster.playbook(playbook, words or TAGS, check=False, host_variables=live)
    print(run.output)
    return run


def held(cluster):
    return json.loads(cluster["n1"].read("/usr/local/sbin/cards.json"))


def test_each_failure_is_clear_and_the_next_run_finishes(cluster, tmp_path):
    before = held(cluster)
    wanted = {"ib_adapter_allow_flash": True, "ib_adapter_settings": {"PCI_WR_ORDERING": "force_relax"}}
    for content, said in [(cards.image("MT_0000000838", NEW), "is for the PSID"), (b"\0" * 4096, "is damaged")]:
        run = play(cluster, ib_adapter_firmware=[cards.entry(tmp_path, PSID, NEW, content)], **wanted)
        assert run.rc and said in run.output and held(cluster) == before
    wanted["ib_adapter_firmware"] = [cards.entry(tmp_path, PSID, NEW)]
    run = play(cluster, ib_adapter_port_type={"mlx5_1": "infiniband"}, **wanted)
    assert run.rc and "mlx5_1 carries the management path" in run.output and held(cluster) == before

    run = play(cluster, *TAGS, "--check", "--diff", ib_reboot=True, **wanted)
    assert run.rc == 0 and held(cluster) == before
    for line in (f"would flash mlx5_0 with {NEW}", f"n1 mlx5_0 firmware at the next start {OLD} -> {NEW}", "rebooted"):
        assert line in run.output

    run = play(cluster, **wanted)
    assert run.rc and "was cut off" in run.output
    run = play(cluster, **wanted)
    assert run.rc == 0 and "reboot-due" in run.output and "PCI_WR_ORDERING at the next start per_mkey(0)" in run.output
    card, other = held(cluster)
    assert (card["running"], card["stored"], card["next"]["PCI_WR_ORDERING"], other) == (OLD, NEW, 1, before[1])
    run = play(cluster, **wanted)
    assert (run.rc, run.changed) == (0, 0) and run.output.count("TASK [") <= 6


def test_upgrade_yml_drains_flashes_resets_and_checks(cluster, tmp_path):
    node = cluster["n1"]
    node.run('sed -i \'s/"cut_off": true/"cut_off": false/\' /usr/local/sbin/cards.json')
    # A reset restarts the driver of every card, so here another one carries the management path.
    node.run("rm /host/sys/class/net/eth0/device")
    node.run(
        "mv $(readlink -f /host/sys/class/net/eth0) /host/sys/devices; ln -sfn ../../devices/eth0 /host/sys/class/net"
    )
    hooks = {event: tmp_path / f"{event}.yml" for event in ("drain", "wait", "check", "resume")}
    for event, file in hooks.items():
        file.write_text(f"- ansible.builtin.shell: echo {event} $(cat /sys/class/infiniband/mlx5_0/fw_ver) >>/events\n")
    wanted = {"ib_adapter_firmware": [cards.entry(tmp_path, PSID, NEW)], "ib_adapter_allow_flash": True}
    wanted |= {"ib_rollout_scheduler": "hooks", "ib_rollout_hooks": hooks, "ib_adapter_activation": "reset"}
    wanted |= {"playbook": "playbooks/upgrade.yml", "ib_health_wait": 0}

    run = play(cluster, "--tags", "ib_adapter", "--check", **wanted)
    assert "ib_reboot" in run.output and not node.exists("/events")
    assert play(cluster, ib_reboot=True, **wanted).rc == 0
    assert node.read("/events").splitlines() == [f"drain {OLD}", f"wait {OLD}", f"check {NEW}", f"resume {NEW}"]
    assert play(cluster, ib_reboot=True, **wanted).changed == 0
