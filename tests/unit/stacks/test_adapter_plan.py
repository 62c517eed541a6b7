# SPDX-License-Identifier: GPL-3.0-or-later
"""The probe and the planner of ib_adapter, on made-up hosts with the stand-in tools."""

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._ib_adapter import tools
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.context import Cluster, Context
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.inputs import Inputs
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.variables import settings_of
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._ib_adapter import adopt, planner
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._subnet.virtual import guid_prefix

from tests.standins import cards
from tests.support.adapters import ETHERNET, Machine
from tests.support.plans import views

PSID, A, B = "MT_0000000223", "0000:3b:00.0", "0000:5e:00.0"
IMAGE = {"psid": PSID, "version": "20.40.1000", "source": "/srv/fw.bin", "checksum": "a" * 64}
FLASH = {"ib_adapter_firmware": [IMAGE], "ib_adapter_allow_flash": True}
PREFIX = guid_prefix("cn1", A)


@pytest.fixture
def host(tmp_path, monkeypatch):
    return Machine(tmp_path, monkeypatch)


def sets(plan):
    assert plan["refusals"] == ""
    return plan["orders"]["parameters"]


def test_without_consent_firmware_is_only_reported(host):
    host.card("3b", "ib")
    host.card("5e", "ib", psid="DEL0000000010")
    plan = host.plan(ib_adapter_firmware=[IMAGE])
    assert (plan["steps"], plan["refusals"], plan["reboot"]) == ([], "", [])
    assert "mlx5_0 runs firmware 20.39.1002; ib_adapter_firmware[0] says 20.40.1000" in plan["notices"][0]
    assert "no entry for its PSID, DEL0000000010" in plan["notices"][1]


def test_each_card_is_flashed_once_and_a_bridge_never(host):
    host.card("3b", "ib", "eth", most=2)
    host.function(0, 0)
    host.socket_direct(("mlx5_8", "mlx5_9"), function=2)
    host.play(cards.card("0000:3b:00.2", "0000:af:00.2"))
    host.nvswitch_bridge()
    plan = host.plan(**FLASH)
    assert [burn["cards"] for burn in plan["orders"]["burns"]] == [[A, "0000:3b:00.2"]]
    assert len(plan["stage"]) == 1 and "NVLink" in plan["notices"][0] and plan["activation"] is None


def test_pending_firmware_is_not_flashed_again_and_waits_for_consent(host):
    host.card("3b", "ib", stored="20.40.1000")
    plan = host.plan(**FLASH)
    assert (plan["steps"], plan["reboot"]) == ([], ["mlx5_0 has yet to load firmware 20.40.1000"])
    assert host.plan(**FLASH, ib_reboot=True)["steps"] == ["reboot for the adapters"]


@pytest.mark.parametrize("card", [{"version": "20.100.2"}, {"version": "20.40.1000", "stored": "20.41.1000"}])
def test_a_downgrade_needs_consent(host, card):
    host.card("3b", "ib", **card)
    assert "has the newer firmware" in host.plan(**FLASH)["refusals"]
    assert host.plan(**FLASH, ib_adapter_allow_downgrade=True)["steps"] == ["flash mlx5_0 with 20.40.1000"]


def test_a_reboot_that_loaded_nothing_is_not_repeated(host):
    host.card("3b", "ib", stored="20.40.1000")
    waiting = host.plan(**FLASH)["orders"]["waiting"]
    host.remember(attempt={"how": "reboot", "boot_id": "first", "waiting": waiting})
    assert host.plan(**FLASH, ib_reboot=True)["activation"] == "reboot"
    host.boot_id = "second"
    plan = host.plan(**FLASH, ib_reboot=True)
    assert plan["steps"] == [] and "Power the host off and on" in plan["refusals"]


def test_a_reset_gives_way_to_a_reboot_where_it_failed_or_would_cut_the_host_off(host):
    host.card("3b", "ib", stored="20.40.1000")
    wanted = FLASH | {"ib_reboot": True, "ib_adapter_activation": "reset"}
    plan = host.plan(**wanted)
    assert plan["steps"] == ["reset mlx5_0"]
    host.manage_over("ib0")
    assert host.plan(**wanted)["activation"] == "reboot"
    host.manage_over("eno1")
    host.remember(attempt={"how": "reset", "boot_id": "first", "waiting": plan["orders"]["waiting"]})
    assert host.plan(**wanted)["activation"] == "reboot"


def test_lockdown_and_the_tools_age_are_named(host):
    host.card("3b", "ib", unsupported=True)
    assert "too old for this card" in host.plan(**FLASH)["refusals"]
    assert host.plan(final=False, **FLASH)["refusals"] == ""
    host.link(f"{host.adapters[0].parent}/driver", "/sys/bus/pci/drivers/mlx4_core")
    assert "too new for this card" in host.plan(ib_adapter_settings={"SRIOV_EN": 1})["refusals"]
    host.write(tools.LOCKDOWN, "none [integrity] confidentiality")
    assert "as under Secure Boot" in host.plan(final=False, **FLASH)["refusals"]
    assert host.plan(ib_adapter_port_type="infiniband")["refusals"] == ""


def test_the_tools_are_installed_only_when_something_needs_them(host, monkeypatch):
    host.card("3b", "eth", most=4)
    monkeypatch.setattr(tools, "find", lambda: None)
    assert host.plan(ib_adapter_firmware=[IMAGE])["steps"] == []
    assert host.plan(**FLASH)["steps"] == ["install mstflint", "flash mlx5_0 with 20.40.1000"]
    assert host.plan(ib_adapter_port_type="ib")["steps"] == ["install mstflint"]


def test_an_image_gets_the_tools_and_no_card_is_read(host):
    host.card("3b", "ib")
    assert host.plan(**FLASH, ib_adapter_vfs=2, ib_activate=False)["steps"] == ["install mstflint"]


def test_a_second_run_before_the_reboot_changes_nothing(host):
    host.card("3b", "ib", "eth")
    wanted = {
        "ib_adapter_port_type": {"mlx5_1": "ib"},
        "ib_adapter_settings": {"PCI_WR_ORDERING": "force_relax", "split_port[1]": 3},
    }
    assert sets(host.plan(**wanted)) == {
        A: {"LINK_TYPE_P2": "1", "PCI_WR_ORDERING": "force_relax", "SPLIT_PORT[1]": "3"}
    }
    host.run("mstconfig", "-d", A, "-y", "set", "LINK_TYPE_P2=1", "PCI_WR_ORDERING=1", "SPLIT_PORT[1]=3")
    plan = host.plan(**wanted)
    assert (plan["steps"], plan["refusals"], len(plan["reboot"])) == ([], "", 3)


def test_a_card_that_hides_its_current_values_waits_until_the_next_boot(host):
    host.card("3b", "ib", no_current=True, parameters={"SRIOV_EN": 1})
    host.remember(set_in={A: "first"})
    assert host.plan(ib_adapter_settings={"SRIOV_EN": True})["reboot"]
    host.boot_id = "second"
    assert not host.plan(ib_adapter_settings={"SRIOV_EN": True})["reboot"]


def test_all_ports_leaves_out_ethernet_that_is_used_or_fixed(host):
    host.card("3b", "eth", "eth")
    host.card("5e", "eth", "eth")
    host.card("86", "eth", parameters={"LINK_TYPE_P1": None})
    host.nvswitch_bridge()
    host.manage_over("eth0")
    host.addresses("eth2", "10.9.0.7/16")
    host.write("/sys/class/net/eth3/carrier", 1)
    plan = host.plan(ib_adapter_port_type="infiniband")
    assert sets(plan) == {A: {"LINK_TYPE_P2": "1"}}
    assert [notice.split(",")[0] for notice in plan["notices"]] == [f"mlx5_{n} stays Ethernet" for n in (0, 2, 3)]
    assert sets(host.plan(ib_adapter_port_type={"mlx5_2": "ib"})) == {B: {"LINK_TYPE_P1": "1"}}


@pytest.mark.parametrize(
    ("over", "variables", "said"),
    [
        ("eth1", {"ib_adapter_port_type": {"0000:3b:00.1": "ib"}}, "mlx5_1 carries the management path"),
        ("ib0", {"ib_adapter_port_type": "ethernet"}, "mlx5_0 carries the management path"),
        ("ibv0", {"ib_adapter_port_type": {"ib0": "ethernet"}}, "mlx5_0 carries the management path"),
        ("eth1", {"ib_adapter_settings": {"mlx5_0": {"SRIOV_EN": 1}}}, "carries the management path"),
        ("ibv0", {"ib_adapter_vfs": 2, "ib_adapter_allow_destroy_vfs": True}, "it carries the management path"),
        (None, {"ib_adapter_port_type": {"mlx5_1": "ib"}}, "could not be traced"),
        ("eno1", {"ib_adapter_port_type": {"ibp5s0f0": "ethernet"}}, "manages the NVLink switches"),
        ("eno1", {"ib_adapter_port_type": {"mlx5_7": "ib"}}, "no such port; it has"),
        ("eno1", {"ib_adapter_port_type": {"mlx5_1": "ib", "eth1": "eth"}}, "is the same port"),
        ("eno1", {"ib_adapter_settings": {"SRIOV_EN": 1}}, "Name the card"),
        ("eno1", {"ib_adapter_settings": {"mlx5_0": {"SRIOV": 1}}}, "has no parameter SRIOV"),
        ("eno1", {"ib_adapter_settings": {"mlx5_0": {"PF_BAR2_SIZE": 1}}}, "is read-only"),
        ("eno1", {"ib_adapter_settings": {"mlx5_0": {"SPLIT_PORT": 1}}}, "Write SPLIT_PORT[0]"),
        ("eno1", {"ib_adapter_vfs": {"mlx5_1": 2}}, "is no InfiniBand port"),
        ("eno1", {"ib_adapter_vfs": 4, "ib_adapter_settings": {"mlx5_0": {"NUM_OF_VFS": 2}}}, "NUM_OF_VFS is 2"),
    ],
)
def test_refusals(host, over, variables, said):
    host.card("3b", "ib", "eth", most=4, read_only=["PF_BAR2_SIZE"])
    host.function(0, 0)
    host.nvswitch_bridge()
    host.manage_over(over)
    assert said in host.plan(**variables)["refusals"]


def test_a_ports_own_parameter_is_set_beside_the_management_port(host):
    host.card("3b", "ib", "eth")
    host.manage_over("eth1")
    assert sets(host.plan(ib_adapter_settings={"KEEP_IB_LINK_UP_P1": True})) == {A: {"KEEP_IB_LINK_UP_P1": "1"}}


def test_both_ports_of_a_connectx_3_are_on_one_function(host):
    slot = host.pci(A, "0x028000", "mlx4_core")
    adapter = host.adapter("mlx4_0", slot)
    adapter.port(**ETHERNET)
    adapter.port(**ETHERNET)
    for number in range(2):
        host.netdev(f"eth{number}", slot, dev_port=number, carrier=0)
    host.play(cards.card(A, parameters={"LINK_TYPE_P1": 2, "LINK_TYPE_P2": 2}, no_current=True))
    host.manage_over("eth0")
    assert sets(host.plan(ib_adapter_port_type={"mlx4_0/2": "ib"})) == {A: {"LINK_TYPE_P2": "1"}}
    assert "mlx4_0/1 carries the management" in host.plan(ib_adapter_port_type={"mlx4_0": "ib"})["refusals"]


def test_a_name_from_udev_holds_after_the_port_has_changed_its_type(host):
    host.adapter("ibp59s0", host.pci(A)).port()
    host.play(cards.card(A))
    plan = host.plan(ib_adapter_port_type={"rocep59s0": "ib"})
    assert (plan["steps"], plan["refusals"]) == ([], "")


def test_functions_wait_for_the_parameters_that_they_need(host):
    host.card("3b", "ib", parameters={"NUM_OF_VFS": 16})
    host.card("5e", "ib", most=4)
    host.card("86", "eth")
    plan = host.plan(ib_adapter_vfs=4)
    assert sets(plan) == {A: {"SRIOV_EN": "1"}}
    assert [(each["address"], each["count"]) for each in plan["orders"]["functions"]] == [(B, 4)]
    written = {file["path"]: file["content"] for file in views(plan)["write"]}
    assert written[planner.PORTS + A].endswith(f"\n4 {PREFIX}\n") and len(written) == 4


def test_a_bios_without_sr_iov_is_named(host):
    host.card("3b", "ib", parameters={"SRIOV_EN": 1, "NUM_OF_VFS": 8})
    assert "in the BIOS" in host.plan(ib_adapter_vfs=4)["refusals"]


@pytest.mark.parametrize("use", ["vfio", "address", "namespace", "process"])
def test_functions_in_use_are_neither_destroyed_nor_bound_again(host, use):
    host.card("3b", "ib", most=8)
    host.function(0, 0, int(PREFIX + "00", 16))
    directory = host.function(0, 1, 7, "vfio-pci" if use == "vfio" else "mlx5_core")
    if use == "address":
        host.addresses("ibv1", "10.0.0.9/8")
    elif use == "namespace":
        host.path(f"{directory}/net/ibv1").rename(host.path("/elsewhere"))
    elif use == "process":
        host.write("/proc/77/comm", "nccl")
        host.path("/proc/77/fd").mkdir()
        host.path("/proc/77/fd/5").symlink_to("/dev/infiniband/uverbs2")
    assert host.plan(ib_adapter_vfs=2)["orders"]["functions"] == []
    for count in (0, 4):
        assert "ib_adapter_allow_destroy_vfs" in host.plan(ib_adapter_vfs=count)["refusals"]
    plan = host.plan(ib_adapter_vfs=4, ib_adapter_allow_destroy_vfs=True)
    assert plan["refusals"] == "" and plan["steps"][-1].changes[0][2:] == (2, 4, "link down")


def test_a_run_that_was_cut_off_before_the_guids_is_finished(host):
    host.card("3b", "ib", most=8)
    host.function(0, 0, int(PREFIX + "00", 16))
    host.function(0, 1)
    assert [change.new for change in host.plan(ib_adapter_vfs=2)["steps"][-1].changes] == [f"0x{PREFIX}01"]


def shares(host, variables, manager, version=None):
    """Of cn1, and its refusals. The manager runs the opensm of that version."""
    groups = {"ib_nodes": ["cn1"], "ib_subnet_managers": ["sm"] if manager is not None else []}
    given = {"cn1": variables, "sm": manager or {}}
    facts = host.facts()
    facts["services"]["opensm"] = version and {"version": version, "upstream": "mlnx" not in version}
    cluster = Cluster(
        list(given), ["cn1"], lambda name: settings_of(Inputs(name, given[name], groups))["settings"],
        lambda name: {"facts": facts}, groups,
    )  # fmt: skip
    return planner.fleet(cluster).get("cn1"), " ".join(cluster.refusals["cn1"])


@pytest.mark.parametrize(
    ("manager", "version", "said"),
    [
        ({}, None, "upstream opensm"),
        ({}, "3.3.23", "upstream opensm"),
        ({"opensm_options": {"virt_enabled": 1}}, "5.17.0.mlnx", "has virt_enabled 1"),
        ({}, "5.17.0.mlnx", None),
        ({"ofed_stack": "doca"}, "3.3.23", None),
    ],
)
def test_the_manager_must_serve_virtual_ports(host, manager, version, said):
    host.card("3b", "ib", most=8)
    plan = host.plan(share=shares(host, {"ib_adapter_vfs": 2}, manager, version)[0], ib_adapter_vfs=2)
    assert said in plan["refusals"] if said else (plan["refusals"], plan["notices"]) == ("", [])


def test_an_unknown_manager_is_said_to_be_unchecked(host):
    host.card("3b", "ib", most=8)
    plan = host.plan(share=shares(host, {"ib_adapter_vfs": 2}, None)[0], ib_adapter_vfs=2)
    assert plan["refusals"] == "" and "could not be told" in plan["notices"][0]


def test_a_flash_for_a_psid_that_no_card_has_is_refused(host):
    host.card("3b", "ib")
    assert shares(host, FLASH, None)[1] == ""
    assert f"they have {PSID}" in shares(host, FLASH | {"ib_adapter_firmware": [IMAGE | {"psid": "MT_232"}]}, None)[1]


def test_what_adopt_writes_changes_nothing(host):
    host.card("3b", "ib", most=8)
    host.function(0, 0, 0x1234)
    context = Context("cn1", {"ib_common": {"activate": True}}, host.facts())
    said = adopt.description(context)
    assert said.variables["ib_nodes"] == {"ib_adapter_firmware": [{"psid": PSID, "version": "20.39.1002"}]}
    assert "left alone" in said.notes[0]
    plan = host.plan(**said.variables["ib_nodes"])
    assert (plan["steps"], plan["notices"], plan["refusals"]) == ([], [], "")
    context.files[planner.PORTS + A] = {"content": f"# ours\n1 {PREFIX}\n"}
    assert adopt.description(context).variables["ib_nodes"]["ib_adapter_vfs"] == {A: 1}
