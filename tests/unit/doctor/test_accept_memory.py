"""When the acceptance test uses GPU memory, and whose."""

import pytest
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric.fleet import Fleet, Member

from tests.support import gpus
from tests.support.acceptance import faults, play, ready, result
from tests.support.sysfs import Tree


def two_hosts(tmp_path, build, driver, cuda=True, dmabuf=True, **given):
    members = {}
    for seed, name in enumerate(("a", "b"), 1):
        tree = Tree(tmp_path / name, seed)
        build(tree)
        members[name] = Member(name, facts=tree.facts())
        members[name].facts["stack"]["gpu_driver"] = driver and {"peermem": None, "dmabuf": False} | driver
    fleet = Fleet(members)
    run = ready(fleet, **given)
    for setup in run.setups.values():
        setup.update(cuda=cuda, dmabuf=dmabuf)
    return fleet, play(run)


def used(run):
    return {job["device"]: (job["gpu"], job["via"]) for job in run.jobs()["a"] if job["gpu"]}


def test_each_rail_takes_the_gpu_beside_it_and_the_storage_adapter_none(tmp_path):
    _fleet, run = two_hosts(tmp_path, gpus.eight_rails, {"peermem": "nvidia_peermem"})
    assert used(run) == {name: (gpus.slot(switch, 0)[0], "peermem") for switch, name in enumerate(gpus.RAILS)}


def one_switch(tree, **files):
    for number in range(2):
        gpus.gpu(tree, 0, number, **files)
        gpus.card(tree, f"mlx5_{number}", 0, 2 + number).port()


def test_two_adapters_on_one_switch_take_a_gpu_each_unless_that_is_turned_off(tmp_path):
    _fleet, run = two_hosts(tmp_path / "on", one_switch, {"dmabuf": True})
    assert used(run) == {f"mlx5_{number}": (gpus.slot(0, number)[0], "dmabuf") for number in range(2)}
    fleet, run = two_hosts(tmp_path / "off", one_switch, {"dmabuf": True}, gpu="no")
    assert (used(run), faults(result(run, fleet))) == ({}, [])


@pytest.mark.parametrize(("wanted", "verdict"), [("auto", "pass"), (True, "fail")])
@pytest.mark.parametrize(
    ("vendor", "driver", "perftest", "why"),
    [
        ("0x10de", {"peermem": "nvidia_peermem"}, {"cuda": False}, "without CUDA"),
        ("0x10de", {"dmabuf": True}, {"dmabuf": False}, "no DMA-BUF"),
        ("0x10de", {"dmabuf": False}, {}, "no DMA-BUF"),
        ("0x10de", None, {}, "driver is not loaded"),
        ("0x1002", None, {}, "only NVIDIA"),
    ],
)
def test_host_memory_on_a_gpu_host_is_told(tmp_path, wanted, verdict, vendor, driver, perftest, why):
    fleet, run = two_hosts(tmp_path, lambda tree: one_switch(tree, vendor=vendor), driver, **perftest, gpu=wanted)
    accepted = result(run, fleet)
    assert (accepted["verdict"], used(run)) == (verdict, {})
    assert [(each["id"], why in each["evidence"]) for each in accepted["findings"]] == [
        ("accept-host-memory", True)
    ] * 2
