# SPDX-License-Identifier: GPL-3.0-or-later
"""Which adapters are near a GPU, and what the doctor says of GPUDirect."""

import pytest

from tests.support import gpus, stack_trees
from tests.support.diagnosis import findings
from tests.support.sysfs import Tree, pcie


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path)


def said(tree, **options):
    found = findings(tree, **options)
    return ["{severity} {id} {subject}".format(**each) for each in found if each["id"].startswith("gpu-")]


def test_each_gpu_has_its_numa_node_and_nearest_devices(tree):
    gpus.eight_rails(tree)
    tree.virtual_function("mlx5_20", of=tree.adapters[1])
    found = tree.facts()["gpus"]
    assert [each["nearest"] for each in found] == [["mlx5_0", "mlx5_2"], *([name] for name in gpus.RAILS[1:])]
    assert [(each["numa_node"], each["distance"]) for each in found] == [(0, "PIX")] * 4 + [(1, "PIX")] * 4
    assert said(tree) == []


def test_the_order_of_nearness(tmp_path):
    address, own = gpus.slot(0, 1)
    places = {
        "SYS": ("0000:93:00.0", {"0000:90:01.0": pcie()}, 1),
        None: ("0000:83:00.0", {"0000:80:01.0": pcie()}, -1),
        "NODE": ("0000:73:00.0", {"0000:70:01.0": pcie()}, 0),
        "PHB": ("0000:1e:00.0", {"0000:10:02.0": pcie()}, 0),
        "PXB": ("0000:1a:00.0", gpus.slot(0, 2)[1] | {"0000:18:00.0": pcie(), "0000:19:00.0": pcie()}, 0),
        "PIX": (address, own, 0),
    }
    tree = Tree(tmp_path)
    gpus.gpu(tree, 0)
    assert tree.facts()["gpus"][0]["nearest"] == []
    for distance, (address, bridges, node) in places.items():
        tree.adapter(f"at{distance}", tree.pci(address, bridges=bridges, numa_node=node)).port()
        (found,) = tree.facts()["gpus"]
        assert (found["nearest"], found["distance"]) == ([f"at{distance}"], distance)


def test_an_nvswitch_bridge_is_no_gpus_adapter_and_an_unknown_numa_node_is_null(tree):
    tree.nvswitch_bridge()
    tree.pci("0000:06:00.0", "0x030200", "nvidia", vendor="0x10de", numa_node=-1)
    gpus.card(tree, "mlx5_0", 5).port()
    (found,) = tree.facts()["gpus"]
    assert (found["numa_node"], found["nearest"]) == (None, ["mlx5_0"])


def test_a_gpu_that_has_lost_its_rail_though_an_ethernet_port_is_beside_it(tree):
    assert said(gpus.eight_rails(tree, without=["mlx5_0"])) == ["warning gpu-no-near-adapter GPU 0000:13:00.0"]


@pytest.mark.parametrize(
    ("switch", "driver", "result"),
    [(1, "nvidia", []), (4, "nvidia", ["warning gpu-no-near-adapter GPU 0000:53:00.0"]), (4, "vfio-pci", [])],
)
def test_without_switches_only_another_numa_node_is_far(tree, switch, driver, result):
    gpus.card(tree, "mlx5_0", 0).port()
    gpus.gpu(tree, switch, driver=driver)
    assert said(tree) == result


@pytest.mark.parametrize(
    ("is_open", "release", "more", "works"),
    [
        (False, "6.1.0-9-amd64", [], False),
        (True, "6.1.0-9-amd64", [], True),
        (True, "5.4.0-150-generic", [], False),
        (True, "5.12.0", [], True),
        (False, "5.4.0-150-generic", ["nvidia_peermem"], True),
        (False, "3.10.0-1160.el7.x86_64", ["nv_peer_mem"], True),
    ],
)
@pytest.mark.parametrize("banner", [True, False])
def test_the_peer_memory_path(tree, is_open, release, more, works, banner):
    gpus.gpu(tree, 0)
    gpus.card(tree, "mlx5_0", 0).port()
    gpus.load(stack_trees.inbox(tree), is_open, more)
    tree.write("/proc/sys/kernel/osrelease", release)
    if not banner:
        tree.path("/proc/driver/nvidia/version").unlink()
    assert said(tree) == ["warning gpu-no-peer-memory host"] * (not works)
    assert said(tree, gpu=True) == ["error gpu-no-peer-memory host"] * (not works)


def test_a_member_with_no_gpu_or_no_driver(tree):
    gpus.card(tree, "mlx5_0", 0).port()
    assert (said(tree), said(tree, gpu=True)) == ([], ["error gpu-absent host"])
    gpus.gpu(tree, 0, driver=None)
    assert (said(tree), said(tree, gpu=True)) == ([], ["warning gpu-no-peer-memory host"])
