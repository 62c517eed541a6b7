"""Host lists, Slurm's topology files and the node name map."""

import re

import pytest
import yaml
from ansible.errors import AnsibleFilterError
from ansible_collections.ibstack.infiniband.plugins.filter.ib_fabric import ib_fabric
from ansible_collections.ibstack.infiniband.plugins.filter.ib_node_name_map import ib_node_name_map
from ansible_collections.ibstack.infiniband.plugins.filter.slurm_topology import slurm_topology
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._hostlist import fold
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.fabrics import fat_tree, fleet


def lines(plan):
    return [line for line in slurm_topology(ib_fabric(plan.text())).splitlines() if not line.startswith("#")]


def expand(text):
    names = []
    for prefix, ranges, suffix in re.findall(r"([^,\[]+)(?:\[([^\]]+)\]([^,]*))?", text):
        for part in ranges.split(",") if ranges else ():
            first, _, last = part.partition("-")
            names += [f"{prefix}{n:0{len(first)}}{suffix}" for n in range(int(first), int(last or first) + 1)]
        names += [] if ranges else [prefix]
    return names


def test_fold():
    assert fold(["cn018", "cn003", "cn017", "cn020", "cn019", "cn003"]) == "cn[003,017-020]"
    assert fold(["n9", "n10", "login", "a1.example.org", "a2.example.org"]) == "a[1-2].example.org,login,n[9-10]"


@given(st.sets(st.from_regex(r"[ab]-?[0-9]{0,3}(-ib)?", fullmatch=True), max_size=30))
def test_folding_loses_and_adds_no_name(names):
    assert sorted(expand(fold(names))) == sorted(names)


def test_leaves_under_one_of_the_equal_spines():
    assert lines(fat_tree()) == [
        "SwitchName=leaf1 Nodes=cn[001-004]",
        "SwitchName=leaf2 Nodes=cn[005-008]",
        "SwitchName=spine1 Switches=leaf[1-2]",
    ]


def test_yaml_holds_the_same_tree_with_topology_first():
    (entry,) = yaml.safe_load(slurm_topology(ib_fabric(fat_tree().text()), format="yaml"))
    assert next(iter(entry)) == "topology"
    assert entry["tree"]["switches"][1:] == [
        {"switch": "leaf2", "nodes": "cn[005-008]"},
        {"switch": "spine1", "children": "leaf[1-2]"},
    ]


def test_leaves_that_are_cabled_to_each_other_get_a_parent():
    plan = fat_tree(spines=0)
    plan.connect("leaf1", "leaf2")
    assert lines(plan)[-1] == "SwitchName=root1 Switches=leaf[1-2]"


def test_a_host_with_two_rails_is_listed_once():
    plan = fat_tree()
    plan.add("second", "cn001 mlx5_1")
    plan.connect("leaf2", "second")
    assert lines(plan) == lines(fat_tree())


def test_a_host_that_reported_its_port_outranks_a_stale_description():
    plan = fat_tree()
    plan["cn002"].description = "installer mlx5_0"
    assert "Nodes=cn[001-004]" in slurm_topology(fleet(plan).fabric)


@pytest.mark.parametrize(
    "text", ["MT4123 ConnectX6 Mellanox Technologies", "Intel Infiniband HCA qib0", "localhost HCA-1"]
)
def test_factory_descriptions_name_no_host_unless_a_host_reported_the_port(text):
    plan = fat_tree()
    plan["cn002"].description = text
    assert lines(plan)[0] == "SwitchName=leaf1 Nodes=cn[001,003-004]"
    assert "Nodes=cn[001-004]" in slurm_topology(fleet(plan).fabric)
    assert f'0x{plan["cn002"].guid:016x} "cn002 mlx5_0"' in ib_node_name_map(fleet(plan).fabric)


@settings(max_examples=60)
@given(st.text(st.sampled_from('ab1 "#=,[]-\\;$\u00e9'), min_size=1, max_size=64))
def test_descriptions_stay_text(description):
    plan = fat_tree()
    plan["leaf1"].description = plan["leaf2"].description = description
    plan["cn001"].description = "cn001 " + description
    plan["cn002"].description = description
    found = [re.fullmatch(r"SwitchName=([\w.-]{1,64}) (Nodes|Switches)=([\w.,\[\]-]+)", line) for line in lines(plan)]
    assert len({match[1] for match in found}) == 3
    assert sorted(expand(found[2][3])) == sorted(match[1] for match in found[:2])
    for line in ib_node_name_map(ib_fabric(plan.text())).splitlines()[1:]:
        assert re.fullmatch(r'0x[0-9a-f]{16} "[^"#]+"', line)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((fat_tree().text(),), "no fabric"),
        (({"switches": []},), "no fabric"),
        ((ib_fabric(fat_tree().text()), "json"), "Write conf or yaml"),
        ((ib_fabric('Ca 1 "H-0002c90300100030" # "cn001 mlx5_0"'),), "empty topology"),
    ],
    ids=["text", "dictionary", "format", "no switch"],
)
def test_bad_input_gets_a_message(arguments, message):
    with pytest.raises(AnsibleFilterError, match=message):
        slurm_topology(*arguments)


@pytest.mark.parametrize("form", ["conf", "yaml"])
def test_adapters_that_name_no_host_are_counted_and_placed(form):
    plan = fat_tree()
    assert "Left out" not in slurm_topology(ib_fabric(plan.text()), form)
    for name in ("cn002", "cn003", "cn008"):
        plan[name].description = "MT4123 ConnectX6 Mellanox Technologies"
    plan["cn007"].description = "Mellanox Technologies Aggregation Node"
    text = slurm_topology(ib_fabric(plan.text()), form)
    assert "# Left out: 3 adapters with no host's name, on leaf1 port 2, 3; leaf2 port 4. Run site.yml" in text
