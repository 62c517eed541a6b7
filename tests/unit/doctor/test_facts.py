# SPDX-License-Identifier: GPL-3.0-or-later
"""ib_facts on made-up trees, whole and damaged."""

import json
import os
import random
import shutil

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._facts import devices, netlink
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.host import Host

from tests.support.diagnosis import findings
from tests.support.sysfs import NO_MANAGER, Tree, pcie


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path / "host")


def part(record, *keys):
    return tuple(record[key] for key in keys)


def test_a_host_with_no_adapter_gets_empty_lists(tree):
    assert part(tree.facts(), "format", "devices", "interfaces", "adapters", "coprocessors") == (1, [], [], [], [])


def test_values_are_typed(tree):
    port = tree.adapter(guid=0x0002C903003178F0).port(pkeys=["0xffff", "0x0000", "0x0010"], lid="0x1a")
    port.interface("ibp59s0", ["10.0.0.1/16"])
    facts = tree.facts()
    (device,) = facts["devices"]
    assert part(device, "node_guid", "firmware", "pci", "numa_node") == (
        "0x0002c903003178f0",
        "20.39.1002",
        "0000:3b:00.0",
        0,
    )
    (port,) = device["ports"]
    assert part(port, "number", "link_layer", "state", "physical_state") == (1, "InfiniBand", "ACTIVE", "LinkUp")
    assert part(port, "rate_gbps", "width", "speed", "lid", "sm_lid") == (200, 4, "HDR", 26, 1)
    assert part(port, "guid", "pkeys", "netdevs") == ("0x0002c903003178f1", ["0xffff", "0x0010"], ["ibp59s0"])
    assert port["pkey_table"][1] == {"index": 2, "pkey": "0x0010", "membership": "limited"}
    (interface,) = facts["interfaces"]
    assert part(interface, "device", "port", "mode", "mtu", "pkey") == ("mlx5_0", 1, "datagram", 2044, "0xffff")
    assert part(interface, "carrier", "addresses") == (True, ["10.0.0.1/16"])
    assert {node["name"]: node["mode"] for node in facts["device_nodes"]}["uverbs0"] == "0666"


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("2.5 Gb/sec (1X SDR)", (2.5, 1, "SDR")),
        ("10 Gb/sec (4X)", (10, 4, "SDR")),
        ("40 Gb/sec (4X FDR10)", (40, 4, "FDR10")),
        ("120 Gb/sec (12X QDR)", (120, 12, "QDR")),
        ("garbage", (None, None, None)),
        (None, (None, None, None)),
    ],
)
def test_rates(text, parts):
    assert tuple(devices.rate(text, "infiniband").values()) == parts


def test_zero_is_kept_and_unreadable_is_null(tree):
    tree.adapter().port(counters={"symbol_error": "N/A (no PMA)"}, **NO_MANAGER | {"sm_lid": None})
    port = tree.facts()["devices"][0]["ports"][0]
    assert part(port, "lid", "sm_lid") == (0, None)
    assert part(port["counters"], "symbol_error", "link_downed") == (None, 0)


def test_a_child_made_over_netlink_has_no_files_of_its_own(tree):
    port = tree.adapter().port().interface("ib0")
    port.interface("storage", pkey="0x8010", parent="ib0", mode=None)
    tree.path("/sys/class/net/storage/pkey").unlink()
    assert part(tree.facts()["interfaces"][1], "parent", "pkey", "device") == ("ib0", "0x8010", "mlx5_0")


def test_virtual_functions_and_every_hop(tree):
    bridges = {"0000:00:01.0": pcie(width=8), "0000:01:00.0": pcie(width=8), "0000:02:00.0": pcie()}
    physical = tree.pci("0000:03:00.0", bridges=bridges, sriov_totalvfs=8, numa_node=-1)
    virtual = tree.pci("0000:03:00.1", bridges=bridges)
    tree.link(f"{physical}/virtfn0", virtual)
    tree.link(f"{virtual}/physfn", physical)
    tree.adapter("mlx5_1", virtual).port(guid=0).interface("ib1")
    facts = tree.facts()
    first, second = facts["adapters"]
    assert part(first, "virtual_functions", "total_virtual_functions", "numa_node") == (["0000:03:00.1"], 8, None)
    assert [hop["width"] for hop in first["hops"]] == [8, 8, 16, 16]
    assert part(second, "physical_function", "devices") == ("0000:03:00.0", ["mlx5_1"])
    assert facts["interfaces"][0]["device"] == "mlx5_1"


@pytest.mark.parametrize("name", ["scif0", "smi0"])
def test_counters_that_nothing_answers_are_not_read(tree, name, monkeypatch):
    tree.adapter(name).port()
    read, original = [], Host.read_bytes
    monkeypatch.setattr(Host, "read_bytes", lambda host, path, *rest: read.append(path) or original(host, path, *rest))
    assert tree.facts()["devices"][0]["ports"][0]["state"] == "ACTIVE"
    assert not [path for path in read if "counters/" in path]


def test_no_link_leads_out_of_the_root(tree, tmp_path):
    adapter = tree.adapter(fw_ver=None)
    (tmp_path / "outside").write_text("1.2.3")
    tree.path(f"{adapter.directory}/fw_ver").symlink_to(tmp_path / "outside")
    tree.path("/proc").symlink_to("../" * 20 + "proc")
    facts = tree.facts()
    assert facts["devices"][0]["firmware"] is None
    assert set(facts["modules"].values()) <= {None, True}


@pytest.mark.parametrize("seed", range(25))
def test_damage_to_one_adapter_loses_nothing_of_another(tree, seed):
    tree.adapter("mlx5_0").port().interface("ib0", ["10.0.0.1/16"])
    damaged = tree.adapter("mlx5_1")
    damaged.port().interface("ib1", ["10.1.0.1/16"])
    before = tree.facts()
    chance = random.Random(seed)
    paths = sorted(path for path in tree.path(damaged.parent).rglob("*") if not path.is_symlink())
    for path in chance.sample(paths, 12):
        if os.path.lexists(path):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
            harm = chance.choice(["gone", "loop", "directory", b"\xff\x00", b"", b"-1", b"0x", b"9" * 5000, b"1e999:"])
            if harm == "loop":
                path.symlink_to(path.name)
            elif harm == "directory":
                path.mkdir()
            elif harm != "gone":
                path.write_bytes(harm)
    after = json.loads(json.dumps(tree.facts()))
    assert (after["devices"][0], after["interfaces"][0]) == (before["devices"][0], before["interfaces"][0])
    assert not [each for each in findings(tree, rate_gbps=200) if each["subject"] in ("ib0", "mlx5_0 port 1")]


def test_netlink_reads_the_running_kernel():
    assert "127.0.0.1/8" in netlink.addresses()[1]
    assert isinstance(netlink.rule_sources(), list)
