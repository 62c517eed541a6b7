"""Miscabling with no plan: planted faults are named, and designs that are irregular on purpose are left alone."""

import random

import pytest
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric import engine, files
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric.fleet import Fleet, Subnet
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric.parse import parse

from tests.support.cabling import checked, findings, found, move, peer, railed, spoil, superpod, swap
from tests.support.fabrics import fat_tree, member, saved, three_tiers

SEEDS = range(12)


def some_rails(rng):
    rails = rng.choice([2, 4, 8])
    sizes = rng.randint(2, 4), rng.randint(4, 9), rails, rng.randint(2, 4), rng.randint(1, 3)
    return railed(*sizes, own_spines=rng.random() < 0.3), rails


def some_tree(rng):
    return fat_tree(rng.randint(3, 8), rng.randint(2, 12), rng.randint(2, 5), rng.randint(1, 3))


def some_host(rng, plan):
    return rng.choice([name for name, node in plan.nodes.items() if not node.switch]).split()[0]


def some_leaf(rng, plan):
    leaf = rng.choice([name for name in plan.nodes if name.startswith("leaf")])
    return leaf, [port for port, (far, *_rest) in plan[leaf].cables.items() if far.switch]


def test_128_hosts_with_three_faults():
    plan = superpod()
    assert found(plan) == []
    assert [(each["id"], each["hosts"], each["subject"], each["evidence"]) for each in findings(spoil(plan))] == [
        (
            "rail-crossed",
            ["cn017"],
            "leaf1-3 port 17 (cage 9/1) to cn017 mlx5_2 port 1, and leaf1-2 port 17 (cage 9/1) to cn017 mlx5_3 port 1",
            "swapped, unlike 31 of 32 hosts like it; exchange the ends at cn017 mlx5_2 port 1 and cn017 mlx5_3 port 1",
        ),
        (
            "ports-uneven",
            ["cn042"],
            "mlx5_5 port 1",
            "7 ports on the fabric, where 127 hosts like it have 8; no link to leaf2-5",
        ),
        (
            "uplinks-uneven",
            [],
            "leaf3-1",
            "24 uplinks, where 31 switches like it have 32; 0 instead of 2 to spine[13-16]",
        ),
    ]


@pytest.mark.parametrize("seed", SEEDS)
def test_clean_fabrics_give_nothing(seed):
    rng = random.Random(seed)
    leaves, width = rng.randint(2, 7), rng.randint(5, 20)
    for plan in (
        some_tree(rng),
        some_rails(rng)[0],
        railed(hosts=12, leaf_of=lambda slot, rail: rail // 2),
        # Plain fat trees: ports fill one leaf after another, or are dealt round.
        railed(1, 24, leaf_of=lambda slot, rail: (slot * 4 + rail) // width),
        railed(1, rng.randint(6, 30), leaf_of=lambda slot, rail: (slot * 4 + rail) % leaves),
        railed(1, 40, 8, leaf_of=lambda slot, rail: rng.randrange(8)),
    ):
        assert found(plan) == []


@pytest.mark.parametrize("seed", SEEDS)
def test_two_swapped_rails_are_one_finding(seed):
    rng = random.Random(seed)
    plan, rails = some_rails(rng)
    host = some_host(rng, plan)
    ends = [(f"{host} mlx5_{rail}", 1) for rail in sorted(rng.sample(range(rails), 2))]
    swap(plan, *ends)
    (finding,) = findings(plan)
    assert (finding["id"], finding["hosts"]) == ("rail-crossed", [host])
    assert finding["evidence"].endswith(f"exchange the ends at {ends[0][0]} port 1 and {ends[1][0]} port 1")


@pytest.mark.parametrize("seed", SEEDS)
def test_a_port_on_another_rails_leaf(seed):
    rng = random.Random(seed)
    plan, rails = some_rails(rng)
    host = some_host(rng, plan)
    one, other = (peer(plan, f"{host} mlx5_{rail}") for rail in rng.sample(range(rails), 2))
    move(plan, one, (other[0], 39))
    (finding,) = findings(plan)
    assert (finding["id"], finding["hosts"]) == ("rail-crossed", [host])
    assert finding["evidence"].startswith(f"is on {other[0]} port 39") and finding["evidence"].endswith(one[0])


@pytest.mark.parametrize("seed", SEEDS)
def test_a_missing_port(seed):
    rng = random.Random(seed)
    plan, rails = some_rails(rng) if seed % 2 else (railed(3, 4, leaf_of=lambda slot, rail: 0), 4)
    host, adapter = some_host(rng, plan), f"mlx5_{rng.randrange(rails)}"
    leaf, _port = peer(plan, f"{host} {adapter}")
    plan.unplug(f"{host} {adapter}")
    (finding,) = findings(plan)
    assert (finding["id"], finding["hosts"], finding["subject"]) == ("ports-uneven", [host], f"{adapter} port 1")
    assert finding["evidence"].endswith(f"no link to {leaf}")


@pytest.mark.parametrize("seed", SEEDS)
def test_missing_uplinks(seed):
    rng = random.Random(seed)
    plan = some_tree(rng) if seed % 2 else some_rails(rng)[0]
    leaf, uplinks = some_leaf(rng, plan)
    lost = rng.sample(uplinks, rng.randint(1, len(uplinks) - 1))
    for port in lost:
        plan.unplug(leaf, port)
    (finding,) = findings(plan)
    assert (finding["id"], finding["subject"]) == ("uplinks-uneven", leaf)
    assert finding["evidence"].startswith(f"{len(uplinks) - len(lost)} uplink")


@pytest.mark.parametrize("seed", SEEDS)
def test_an_uplink_on_the_wrong_spine(seed):
    rng = random.Random(seed)
    plan = some_tree(rng) if seed % 2 else some_rails(rng)[0]
    leaf, uplinks = some_leaf(rng, plan)
    right, wrong = peer(plan, leaf, uplinks[0]), peer(plan, leaf, uplinks[-1])[0]
    move(plan, right, (wrong, 200))
    (finding,) = findings(plan)
    assert (finding["id"], finding["subject"]) == ("uplinks-uneven", leaf)
    assert finding["repair"]["steps"] == [
        {"device": leaf, "port": str(uplinks[0]), "action": f"Move the far end from {wrong} port 200 to {right[0]}"}
    ]


def test_three_tiers():
    plan = three_tiers(3)
    assert found(plan) == []
    plan.unplug("pod2-spine3", 1)
    plan.unplug("pod1-leaf4", 20)
    assert [each["subject"] for each in findings(plan)] == ["pod1-leaf4", "pod2-spine3"]


def test_swaps_between_hosts_and_between_units():
    plan = railed()
    swap(plan, ("cn001 mlx5_0", 1), ("cn002 mlx5_1", 1))
    swap(plan, ("cn003 mlx5_2", 1), ("cn011 mlx5_2", 1))
    swap(plan, ("cn005 mlx5_3", 1), ("cn006 mlx5_3", 1))
    assert found(plan) == [("rail-crossed", "cn001", "cn002"), ("rail-crossed", "cn003", "cn011")]


@pytest.mark.parametrize("hosts", [4, 12, 16])
def test_whole_racks_with_the_same_two_rails_swapped(hosts):
    plan = railed(1, 32, 8)
    for number in range(33 - hosts, 33):
        swap(plan, (f"cn{number:03} mlx5_2", 1), (f"cn{number:03} mlx5_3", 1))
    assert found(plan) == [("rail-crossed", f"cn{number:03}") for number in range(33 - hosts, 33)]


def test_a_whole_unit_with_two_rails_swapped_under_spines_of_each_rail():
    plan = railed(4, 4, own_spines=True)
    for number in range(1, 5):
        swap(plan, (f"cn00{number} mlx5_2", 1), (f"cn00{number} mlx5_3", 1))
    assert sorted((each["id"], each["subject"]) for each in findings(plan)) == [
        ("rail-crossed", "leaf1-2"),
        ("rail-crossed", "leaf1-3"),
    ]


def test_a_dead_leaf_is_one_finding():
    plan = railed(4, 4)
    for port in list(plan["leaf1-2"].cables):
        plan.unplug("leaf1-2", port)
    assert found(plan) == [("ports-uneven", "cn001", "cn002", "cn003", "cn004")]


def test_adapters_that_took_over_the_name_of_a_dead_one_are_not_crossed():
    plan = railed()
    plan.unplug("cn003 mlx5_1")
    plan["cn003 mlx5_2"].description, plan["cn003 mlx5_3"].description = "cn003 mlx5_1", "cn003 mlx5_2"
    (finding,) = findings(plan)
    assert (finding["id"], finding["subject"]) == ("ports-uneven", "mlx5_1 port 1")


def test_a_host_with_other_names_goes_by_their_order():
    plan = railed()
    for rail, name in enumerate(["mlx5_2", "mlx5_3", "mlx5_9", "mlx5_10"]):
        plan[f"cn003 mlx5_{rail}"].description = f"cn003 {name}"
    assert found(plan) == []
    swap(plan, ("cn003 mlx5_0", 1), ("cn003 mlx5_3", 1))
    assert found(plan) == [("rail-crossed", "cn003")]


def with_facts(plan, absent=()):
    """Each adapter is in the slot of the rail that it was made for, whatever it is called now."""
    members = {}
    for name, node in plan.nodes.items():
        host = name.split()[0]
        if not node.switch and host not in absent:
            own = member(plan, name, name=node.description.split()[1])
            own.name, own.facts["interfaces"] = host, []
            own.system.update(hostname=host, boot_id=host)
            own.facts["devices"][0]["pci"] = f"0000:{int(name[-1]) * 0x3A + 0xC:02x}:00.0"
            own.facts["devices"][0]["ports"][0]["physical_state"] = "LinkUp" if node.cables else "Polling"
            if members.setdefault(host, own) is not own:
                members[host].facts["devices"] += own.facts["devices"]
    return Fleet(members, subnets=[Subnet("the subnet", parse(plan.text()), "cn001")])


def test_rails_go_by_pci_address_where_the_facts_have_it():
    plan = railed()
    plan["cn003 mlx5_0"].description, plan["cn003 mlx5_1"].description = "cn003 mlx5_1", "cn003 mlx5_0"
    assert found(plan) == [("rail-crossed", "cn003")]
    assert found(with_facts(plan, absent=["cn004"])) == []
    swap(plan, ("cn003 mlx5_0", 1), ("cn003 mlx5_1", 1))
    assert found(plan) == []
    assert found(with_facts(plan, absent=["cn004"])) == [("rail-crossed", "cn003")]


def test_what_a_host_or_the_snapshot_has_said_is_not_said_again():
    plan = railed()
    before = {"fabric": parse(plan.text())}
    plan.unplug("cn003 mlx5_1")
    cluster = with_facts(plan)
    assert found(cluster) == [("ports-uneven", "cn003")]
    cluster.members["cn003"].findings = [{"id": "link-down", "severity": "error"}]
    assert found(cluster) == [("link-down", "cn003")]
    plan.unplug("leaf2-0", 16)
    cluster = saved(plan.text())
    cluster.snapshot = before
    assert sorted(found(cluster)) == [("cable-vanished",), ("cable-vanished", "cn003")]


def attach(plan, host, *leaves):
    for number, leaf in enumerate(leaves):
        plan.add(f"{host} mlx5_{number}", f"{host} mlx5_{number}")
        plan.connect(leaf, f"{host} mlx5_{number}", "4xEDR")


def test_what_is_irregular_on_purpose():
    plan = railed(4)
    attach(plan, "login1", "leaf1-3")
    attach(plan, "oss1", "leaf1-3", "leaf1-0")
    attach(plan, "cn900", "leaf2-1")
    attach(plan, "ufm1", "spine1", "spine2")
    for leaf, hosts, spines in (("storage", 2, [1, 2]), ("last", 4, [1, 2, 3, 4]), ("empty", 0, [1])):
        plan.add(leaf, switch=True)
        for spine in spines:
            plan.connect(leaf, f"spine{spine}", "4xEDR")
        for number in range(hosts):
            attach(plan, f"{leaf}{number}", leaf)
    for leaf in ("leaf4-0", "leaf4-1", "leaf4-2", "leaf4-3"):
        for port in (9, 11, 13, 15):
            plan.unplug(leaf, port)
    assert found(plan) == []


def test_a_port_with_no_name_is_not_missing_but_a_nameless_host_hides_nothing():
    plan = railed()
    plan["cn003 mlx5_1"].description = "MT4123 ConnectX6 Mellanox Technologies"
    assert found(plan) == []
    for rail in range(4):
        plan[f"cn003 mlx5_{rail}"].description = "MT4123 ConnectX6 Mellanox Technologies"
    plan.unplug("cn005 mlx5_2")
    assert found(plan) == [("ports-uneven", "cn005")]


def test_the_pattern_can_be_turned_off():
    plan = railed()
    plan.unplug("cn003 mlx5_1")
    cluster = checked(plan)
    cluster.pattern_wanted = False
    assert engine.diagnose(cluster) == []


# Each is a cable that the capture lacks, where all of its like have one.
CAPTURES = {
    "fdr10-qdr-8sw.txt": ["uplinks-uneven"],
    "hdr-400sw.txt.gz": ["ports-uneven"] * 3 + ["uplinks-uneven"] * 5,
    "p-plafrim2-subnet0.txt": ["uplinks-uneven"],
}


def test_public_captures(shared_data):
    paths = sorted(shared_data.glob("fabric/ibnetdiscover-*"))
    assert len(paths) > len(CAPTURES)
    for path in paths:
        said = findings(Fleet(subnets=[Subnet("", files.read(path)["fabric"])]))
        expected = CAPTURES.get(path.name.removeprefix("ibnetdiscover-"), [])
        assert [each["id"] for each in said if "repair" in each] == expected, path.name
