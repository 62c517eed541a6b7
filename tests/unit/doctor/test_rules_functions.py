# SPDX-License-Identifier: GPL-3.0-or-later
"""Guests, hypervisors, Socket Direct, ConnectX-8 and HGX boards: what each port is, and what counts."""

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._facts.collect import collect
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.host import Host

from tests.support.diagnosis import findings, said
from tests.support.sysfs import NO_CABLE, NO_MANAGER, NO_SMI, Tree, pcie

ANSWERS = {"managers": {"mlx5_0 port 1": {"answers": True}}}
HELD_DOWN = {"state": "1: DOWN", "phys_state": "5: LinkUp"}


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path)


def functions(tree):
    return {
        f"{device['name']}/{port['number']}": (port["function"], port["fabric_port"])
        for device in tree.facts()["devices"]
        for port in device["ports"]
    }


def test_software_adapters_ethernet_and_others(tree):
    tree.adapter("soft0", pci=False).port()
    tree.adapter("mlx5_0").port(link_layer="Ethernet")
    tree.adapter("hfi1_0").port()
    assert functions(tree) == {"hfi1_0/1": ("other", None), "mlx5_0/1": ("ethernet", None), "soft0/1": ("fabric", None)}


def test_a_healthy_guest_is_not_checked_and_says_why(tree):
    tree.virtual_function("mlx5_0", pkeys=["0x800b", "0x7fff"]).interface("ib0", ["172.16.1.9/16"], "0x800b")
    assert functions(tree) == {"mlx5_0/1": ("virtual", None)}
    assert tree.facts()["devices"][0]["virtual_function"] is True
    (finding,) = findings(tree, live=True, probe={"managers": {}})
    assert (finding["id"], finding["severity"]) == ("manager-not-checked", "info")
    assert "a guest may not ask" in finding["evidence"]


def test_the_bit_alone_tells_a_virtual_function_only_where_no_model_is_known(tree):
    tree.adapter("mlx5_0", pci=False).port(**NO_SMI)
    tree.multi_plane("mlx5_1", planes=None)
    assert functions(tree) == {"mlx5_0/1": ("virtual", None), "mlx5_1/1": ("fabric", None)}


def test_a_subfunction_is_virtual(tree):
    card = tree.adapter()
    card.port()
    tree.adapter("mlx5_2", f"{card.parent}/mlx5_core.sf.2").port()
    assert [function for function, _cable in functions(tree).values()] == ["fabric", "virtual"]


def test_a_guests_ethernet_function_is_not_to_be_reconfigured(tree):
    tree.virtual_function("mlx5_0", link_layer="Ethernet")
    assert said(tree) == ["error adapter-absent host"]


def test_idle_virtual_functions_are_no_rails_and_no_fault(tree):
    card = tree.adapter()
    card.port()
    for number, files in enumerate([{}, NO_MANAGER, HELD_DOWN, {"rate": "10 Gb/sec (4X SDR)"}], 1):
        tree.virtual_function(f"mlx5_{number}", card, **files)
    assert functions(tree)["mlx5_1/1"] == ("virtual", "mlx5_0/1")
    assert said(tree, live=True, probe=ANSWERS, rate_gbps=200) == []
    assert said(tree, ports=2) == ["error adapter-absent host"]


def test_the_roles_read_no_key_or_counter_of_an_idle_virtual_function(tree, monkeypatch):
    card = tree.adapter()
    card.port()
    tree.virtual_function("mlx5_1", card).interface("ib1")
    tree.virtual_function("mlx5_2", card).interface("ib2", ["10.0.0.2/24"])
    read, original = [], Host.read_bytes
    monkeypatch.setattr(Host, "read_bytes", lambda host, path, *rest: read.append(path) or original(host, path, *rest))
    collect(tree.host(), None, in_use_only=True)
    assert {path.split("/")[4] for path in read if "counters/" in path or "pkeys/" in path} == {"mlx5_0", "mlx5_2"}
    assert tree.facts()["devices"][1]["ports"][0]["pkeys"] == ["0xffff"]


@pytest.mark.parametrize(
    ("guid", "physical", "result", "advice"),
    [
        (0, "5: LinkUp", "virtual-function-no-guid", "node_guid GUID"),
        (None, "5: LinkUp", "virtual-function-down", "virt_enabled 2"),
        (None, "3: Disabled", "virtual-function-down", "vf N state auto"),
        (None, "2: Polling", "link-down", "replace the cable"),
    ],
)
def test_why_a_virtual_function_is_down(tree, guid, physical, result, advice):
    tree.virtual_function("mlx5_0", guid=guid, state="1: DOWN", phys_state=physical).interface("ib0", carrier=0)
    (finding,) = findings(tree)
    assert (finding["id"], finding["severity"], advice in finding["fix"]) == (result, "error", True)


def test_a_guest_with_no_manager_is_not_told_to_run_one(tree):
    tree.virtual_function("mlx5_0", state="2: INIT")
    (finding,) = findings(tree)
    assert (finding["id"], "virt_enabled 2" in finding["fix"]) == ("no-subnet-manager", True)


def test_a_link_that_has_trained_never_blames_the_cable(tree):
    tree.adapter().port(**HELD_DOWN)
    (finding,) = findings(tree)
    assert (finding["id"], "cable" in finding["cause"] + finding["fix"]) == ("link-down", False)


def test_socket_direct_is_one_cable_for_each_port(tree):
    tree.socket_direct(("mlx5_0", "mlx5_2"))
    assert said(tree, live=True, probe=ANSWERS, rate_gbps=200) == []
    assert said(tree, ports=2) == ["error adapter-absent host"]
    assert "mlx5_2 (socket_direct)" in findings(tree, ports=2)[0]["evidence"]
    tree.socket_direct(("mlx5_1", "mlx5_3"), function=1)
    assert list(functions(tree).values()) == [
        ("fabric", None), ("fabric", None), ("socket_direct", "mlx5_0/1"), ("socket_direct", "mlx5_1/1"),
    ]  # fmt: skip
    assert said(tree, ports=2) == []


@pytest.mark.parametrize(("files", "result"), [(NO_CABLE, "link-down"), (NO_MANAGER, "no-subnet-manager")])
def test_a_fault_of_the_shared_cable_is_told_once(tree, files, result):
    for number, half in enumerate(tree.socket_direct()):
        tree.files(half.interface(f"ib{number}", carrier=0).directory, files)
    assert said(tree, interfaces=("ib1",)) == [f"error {result} mlx5_0 port 1"]


def test_two_ports_of_a_card_that_a_guest_sees_in_two_slots_are_two_cables(tree):
    for bus in (1, 2):
        slot = tree.pci(f"0000:0{bus}:00.0", bridges={f"0000:00:0{bus}.0": pcie() | {"vendor": "0x1b36"}})
        tree.adapter(f"mlx5_{bus}", slot, sys_image_guid="0002:c903:0000:0001").port()
    assert said(tree, ports=2) == []


@pytest.mark.parametrize("name", ["smi1", "a_rail"])
def test_planes_are_told_whatever_their_name(tree, name):
    _data, planes = tree.multi_plane(planes=name)
    tree.files(planes[0].directory, {"cap_mask": "0x2651e84a"})
    expected = {f"{name}/{number}": ("plane", "mlx5_0/1") for number in (1, 2, 3, 4)}
    assert functions(tree) == {"mlx5_0/1": ("fabric", None), **expected}
    devices = {each["name"]: each for each in tree.facts()["devices"]}
    assert (devices[name]["kind"], devices["mlx5_0"]["ports"][0]["is_sm"]) == ("management", True)
    assert set(devices[name]["ports"][0]["counters"].values()) == {None}
    assert said(tree, live=True, probe=ANSWERS, rate_gbps=800) == []
    assert said(tree, ports=2) == ["error adapter-absent host"]


def test_no_function_of_an_nvswitch_bridge_counts(tree):
    for number, port in enumerate(tree.nvswitch_bridge()):
        port.interface(f"ibs{number}", carrier=0)
    assert set(functions(tree).values()) == {("nvswitch", None)}
    assert said(tree) == ["error adapter-absent host"]
    tree.adapter().port()
    assert said(tree, live=True, probe=ANSWERS, rate_gbps=200) == []


def test_a_declared_interface_on_an_nvswitch_bridge_is_an_error(tree):
    tree.nvswitch_bridge()[0].interface("ib0", ["10.0.0.1/16"])
    tree.adapter().port().interface("ib4")
    assert said(tree, interfaces=("ib0",)) == ["error ipoib-missing ib0"]
    assert said(tree, interfaces=("ib4",)) == []


@pytest.mark.parametrize(
    ("pkeys", "result"),
    [
        (["0x7fff", "0x8a01"], ["warning verbs-default-key-unusable mlx5_0 port 1"]),
        (["0x0000", "0x8a01"], ["warning verbs-default-key-unusable mlx5_0 port 1"]),
        (["0x8a01", "0x7fff"], []),
        (["0x7fff", "0x0a01"], []),
    ],
)
def test_index_zero_that_verbs_programs_cannot_use(tree, pkeys, result):
    tree.adapter().port(pkeys=pkeys)
    assert said(tree) == result
    assert all("NCCL_IB_PKEY=1, UCX_IB_PKEY=0x0a01" in each["evidence"] for each in findings(tree))


def test_an_addressed_parent_on_that_key_gives_one_finding_with_the_index(tree):
    tree.adapter().port(pkeys=["0x7fff", "0x8a01"]).interface("ib0", ["10.0.0.1/16"])
    (finding,) = findings(tree)
    assert (finding["id"], "NCCL_IB_PKEY=1" in finding["evidence"]) == ("pkey-index-zero", True)


def test_a_slot_within_a_few_per_cent_of_its_port(tree):
    slot = pcie(8.0, 4, 8.0, 4)
    tree.adapter(pci=tree.pci("0000:3b:00.0", bridges={"0000:00:01.0": slot}, **slot)).port(rate="40 Gb/sec (4X QDR)")
    assert said(tree) == []


GEN5, GEN6 = pcie(32.0, 16, 32.0, 16), pcie(64.0, 16, 64.0, 16)
SWITCH = {"0000:00:01.0": GEN5, "0000:01:00.0": pcie(32.0, 16, 64.0, 16)}


@pytest.mark.parametrize(
    ("gpu", "above", "slow"),
    [
        (GEN6, SWITCH, False),
        (pcie(2.5, 16, 64.0, 16), SWITCH, False),
        (GEN5, SWITCH, True),
        (GEN6, {"0000:00:02.0": GEN6, "0000:06:00.0": GEN6}, True),
    ],
)
def test_beside_a_gpu_on_its_switch_the_path_to_that_gpu_is_judged(tree, gpu, above, slow):
    slot = tree.pci("0000:03:00.0", bridges=SWITCH | {"0000:02:00.0": GEN6}, **GEN6)
    tree.adapter(pci=slot).port(rate="800 Gb/sec (4X XDR)")
    assert said(tree) == ["warning pcie-degraded mlx5_0"]
    tree.pci("0000:04:00.0", "0x030200", "nvidia", above | {"0000:02:01.0": gpu}, vendor="0x10de", **gpu)
    assert ("warning pcie-degraded mlx5_0" in said(tree)) == slow
