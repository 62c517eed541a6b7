"""Which functions of a card get a manager, and what NVIDIA's build needs."""

import pytest
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._opensm import files
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._subnet import ports

from tests.support.subnet import Refused, Site
from tests.support.sysfs import NO_SMI, Tree

CONF = "/etc/opensm/opensm.conf"
NVIDIA = {"vendor": True, "version": "5.19.0", "defaults": {"master_sm_priority": "14"}}


def chosen(tree, *words, **more):
    found, missing = ports.select([{"port": word, "options": []} for word in words], tree.facts(), **more)
    return [port["name"] for port in found] + [f"no {word}" for word in missing]


def actions(plans):
    return [one["action"] for plan in plans.values() for one in plan["instances"]]


def test_a_guest_is_refused_a_manager(tmp_path):
    site = Site(tmp_path, managers=["cn1"], rails=0)
    site.trees["cn1"].virtual_function("mlx5_0")
    with pytest.raises(Refused, match="A virtual function runs none"):
        site.plan()


def test_an_nvswitch_bridge_gets_no_manager_though_it_has_one(tmp_path):
    tree = Tree(tmp_path)
    tree.nvswitch_bridge(cap_mask="0x2651e84a")
    assert chosen(tree) == []
    tree.adapter().port()
    assert chosen(tree) == chosen(tree, "all") == ["mlx5_0/1"]
    assert chosen(tree, "ibp5s0f0") == ["no ibp5s0f0"]


def test_the_manager_of_the_nvlink_switches_is_not_inherited(tmp_path):
    site = Site(tmp_path, managers=["cn1"])
    site.trees["cn1"].nvswitch_bridge(cap_mask="0x2651e84a")
    site.start_process("cn1", "nvidia-fabricmanager.service", "--priority 3")
    site.plan()
    assert [each for each in site.observations["cn1"]["probes"]["opensm"]["launches"] if each["process"]] == []


def test_of_a_multi_plane_card_in_two_slots_the_half_with_the_planes_gets_the_manager(tmp_path):
    tree = Tree(tmp_path)
    data, _planes = tree.multi_plane()
    tree.adapter("mlx5_1", tree.pci("0000:01:00.0", device="0x1023")).port(**NO_SMI)
    for adapter in tree.adapters:
        tree.files(adapter.directory, {"sys_image_guid": "0002:c903:0000:0001"})
    assert chosen(tree) == [f"{data.adapter.name}/1"]


def test_socket_direct_gets_one_manager_and_keeps_any_that_it_has(tmp_path):
    tree = Tree(tmp_path)
    tree.adapter("ibp1s0", tree.pci("0000:01:00.0")).port()
    _first, second = tree.socket_direct()
    second.interface("ib1")
    assert chosen(tree, "all") == ["ibp1s0/1", "mlx5_0/1"]
    assert chosen(tree, interfaces=["ib1"]) == ["mlx5_0/1"]
    assert chosen(tree, before=[f"0x{second.guid:016x}"]) == ["mlx5_1/1"]


def test_a_multi_plane_port_gets_one_manager_if_it_has_its_planes(tmp_path):
    tree, bare = Tree(tmp_path / "whole"), Tree(tmp_path / "bare")
    tree.multi_plane(planes="a_rail")
    bare.multi_plane(planes=None)
    assert chosen(tree) == chosen(tree, "all") == chosen(tree, "a_rail/1") == ["mlx5_0/1"]
    assert chosen(bare) == []


def test_nvidias_master_keeps_its_declared_priority(tmp_path):
    site = Site(tmp_path)
    site.apply()
    assert "master_sm_priority" not in site.read("cn2", CONF)
    site.build = NVIDIA
    assert actions(site.apply()) == ["reload", "reload"]
    assert "\nsm_priority 13\nmaster_sm_priority 13\n" in site.read("cn2", CONF)
    assert actions(site.plan()) == []
    seen = site.observations["cn2"]
    assert "master_sm_priority" not in dict(files.main_view(seen["probes"]["opensm"], seen["system"])["options"])
    site.host_variables["cn2"] = {"opensm_priority": 9}
    assert actions(site.apply()) == ["restart"]
    assert "\nmaster_sm_priority 9\n" in site.read("cn2", CONF)


@pytest.mark.parametrize(
    ("earlier", "variables", "result"),
    [(14, {}, 13), (15, {}, 15), (14, {"opensm_options": {"master_sm_priority": 15}}, 15)],
)
def test_a_master_priority_that_somebody_chose_stays(tmp_path, earlier, variables, result):
    site = Site(tmp_path, **variables)
    site.build = NVIDIA
    for host in ("cn1", "cn2"):
        site.trees[host].write(CONF, f"master_sm_priority {earlier}")
    site.apply()
    assert [line for line in site.read("cn2", CONF).splitlines() if "master_" in line] == [
        f"master_sm_priority {result}"
    ]


def test_ports_get_the_whole_timeout(tmp_path, request):
    assert Site(tmp_path, opensm_timeout=900).plan()["cn3"]["timeout"] == 900
    assert "int + __opensm_plan.timeout - " in (request.config.rootpath / "roles/opensm/tasks/apply.yml").read_text()
