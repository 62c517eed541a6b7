"""From ib_partitions to partitions.conf, key tables and children."""

import sys

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._subnet import partition_file
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.context import Cluster
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.inputs import Inputs
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._opensm import planner
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._subnet.partitions import children

from tests.support.subnet import Refused, Site, bare_observation, settings_of, shares_of

FILE = "/etc/opensm/partitions.conf"


def storage(members="gpu", **more):
    return [{"name": "storage", "pkey": "0x0010", "members": members, **more}]


@pytest.fixture
def site(tmp_path):
    made = Site(tmp_path, count=5, ib_partitions=storage())
    made.inventory["gpu"] = ["cn3", "cn4"]
    return made


def members(site, host="cn1", key="0x0010"):
    names = {site.guid(name): name for name in site.trees}
    found = partition_file.parse(site.read(host, FILE))[key]["members"]
    return {names.get(member, member): membership for member, membership in found.items()}


def test_the_file(site):
    site.variables["ib_partitions"] = storage(["gpu", "cn4=limited", "0xaa"], mtu=4096, rate_gbps=100)
    site.apply()
    assert site.read("cn1", FILE).splitlines()[1:] == [
        "",
        "Default=0x7fff,ipoib,mtu=4 : ALL=full;",
        "",
        "storage=0x0010,ipoib,mtu=5,rate=16 :",
        f"    {site.guid('cn3')}=full,  # cn3",
        f"    {site.guid('cn4')}=limited,  # cn4",
        "    0x00000000000000aa=full;",
    ]
    assert site.read("cn2", FILE) == site.read("cn1", FILE)


@pytest.mark.parametrize(
    "typed",
    [
        [{"name": " storage", "pkey": 0x8010, "mtu": "2048", "members": " gpu = Limited, 0xAA"}],
        {"name": "storage", "pkey": "16", "members": [{"group": "gpu", "membership": "limited"}, 0xAA]},
        storage([{"guid": "0000:0000:0000:00aa", "membership": "full"}, "cn4", {"host": "cn3"}], membership="limited"),
        [*storage([{"gpu": "limited"}, "0xaa", "0x00aa"], ipoib="yes"), {"name": "Default", "members": "all"}],
    ],
)
def test_values_as_people_type_them(site, typed):
    site.variables["ib_partitions"] = storage(["gpu=limited", "0x00000000000000aa"])
    site.apply()
    site.variables["ib_partitions"] = typed
    assert site.plan()["cn1"]["files"] == []


@pytest.mark.parametrize(
    ("partitions", "words"),
    [
        (storage(pkey="0x8000"), "not a partition key"),
        (storage(name="a;b"), "not a plain name"),
        (storage(mtu=4092), "Write 4096"),
        (storage(mtu=65520), "Write 2048 or 4096"),
        (storage(rate_gbps=99), "not an InfiniBand rate"),
        (storage(member="x"), "Write 'members'"),
        (storage(None), "needs members"),
        (storage("gpus"), "no group or host has that name. Write 'gpu'"),
        (storage("gpu=limted"), "not a known choice"),
        (storage("0x12g"), "not a GUID"),
        (storage(["gpu", "gpu=limited"]), "both full and limited"),
        (storage() + storage(name="other", pkey="0x8010"), "storage has the same key"),
        (storage() + storage(pkey=17), "another partition has this name"),
        (storage(name="Default"), "key is 0x7fff"),
        (["storage"], "not a dictionary"),
        (storage([*["cn3"] * 30, "0x12g"]), r"members\[30\].*not a GUID"),
        ([{"name": "Default", "network": "10.1.0.0/16"}], "network is .*has no child interfaces"),
        (storage(ipoib=False, network="10.1.0.0/16"), "network is .*has no interfaces"),
    ],
)
@pytest.mark.parametrize("managers", [["cn1"], []])
def test_bad_input(site, partitions, words, managers):
    site.variables["ib_partitions"] = partitions
    site.inventory["ib_subnet_managers"] = managers
    with pytest.raises(Refused, match=words):
        site.plan(limit=["cn5"])


def test_unset_leaves_the_file_alone_and_says_when_it_is_broken(site):
    del site.variables["ib_partitions"]
    site.trees["cn1"].write(FILE, "a=0x1 : ALL\n;")
    plan = site.apply()["cn1"]
    assert site.read("cn1", FILE) == "a=0x1 : ALL\n;\n"
    assert any("opensm rejects partitions.conf (line 2" in notice for notice in plan["notices"])


@pytest.mark.parametrize("run", [{"limit": ["cn1"]}, {"only": ["cn1", "cn3"]}, {"only": ["cn2"]}])
def test_a_host_that_the_run_cannot_see_stays(site, run):
    site.apply()
    assert [plan["files"] for plan in site.plan(**run).values() if "files" in plan] == [[]]
    site.variables["ib_partitions"] = storage(mtu=4096)
    (manager,) = (host for host, plan in site.apply(**run).items() if plan["guids"])
    assert members(site, manager) == {"cn3": "full", "cn4": "full"}


def test_a_host_whose_driver_is_down_stays(site):
    site.apply()
    site.trees["cn4"].path("/sys/class/infiniband/mlx5_0").unlink()
    assert site.plan()["cn1"]["files"] == []


def test_a_new_manager_learns_from_the_others(site):
    site.apply()
    site.install("cn5")
    site.inventory["ib_subnet_managers"].append("cn5")
    site.apply(limit=["cn1", "cn5"])
    assert site.read("cn5", FILE) == site.read("cn1", FILE)


def test_a_host_leaves_by_its_group_even_unseen_and_by_the_inventory_only_when_told(site):
    site.apply()
    site.inventory["gpu"] = ["cn3"]
    site.apply(limit=["cn1", "cn2"])
    assert members(site) == {"cn3": "full"}
    site.inventory["gpu"], site.inventory["ib_nodes"] = [], ["cn1", "cn2"]
    assert "cn3: not in this inventory, and still in the partitions" in site.apply()["cn1"]["notices"][0]
    site.variables["opensm_forget_hosts"] = "cn3"
    site.apply()
    assert members(site) == {}


def test_a_card_takes_no_key_with_it_to_another_host(site):
    site.apply()
    site.set_port("cn5", **{"gids/0": site.read("cn4", "/sys/class/infiniband/mlx5_0/ports/1/gids/0").strip()})
    site.apply(limit=["cn1", "cn5"])
    assert members(site) == {"cn3": "full"}


def test_a_host_that_was_never_seen_keeps_its_place_in_an_earlier_file(site):
    site.trees["cn1"].write(FILE, f"old=0x10,defmember=full : {site.guid('cn4')}, {site.guid('cn5')}, 0xdead;")
    for _ in range(2):
        plan = site.apply(limit=["cn1", "cn2", "cn3", "cn5"])["cn1"]
        assert members(site) == {"cn3": "full", "cn4": "full", "0x000000000000dead": "full"}
        assert "cn4: no port is known yet" in plan["notices"][0]
    site.apply()
    assert members(site) == {"cn3": "full", "cn4": "full"}


def test_a_host_that_was_never_seen_is_not_cut_off_from_all(site):
    site.variables["ib_partitions"] = storage("ALL")
    site.apply()
    site.variables["ib_partitions"] = storage()
    with pytest.raises(Refused, match='"cn4": the ports of these hosts are not known, so they would drop out'):
        site.plan(limit=["cn1", "cn3"])
    site.host_variables["cn4"] = {"ib_port_guids": site.guid("cn4")}
    site.apply(limit=["cn1", "cn3"])
    assert members(site) == {"cn3": "full", "cn4": "full"}


@pytest.mark.parametrize(
    ("host", "key", "fault"),
    [
        ("cn3", "0x8010", None),
        ("cn3", "0x0000", "lacks key 0x0010"),
        ("cn3", "0x0010", "is not a full member of 0x0010"),
        ("cn5", "0x0000", None),
        ("cn5", "0x8010", "has key 0x0010, though it is no member"),
    ],
)
def test_each_host_checks_its_key_table(site, host, key, fault):
    site.apply()
    site.set_port(host, **{"pkeys/1": key})
    assert site.plan()[host]["steps"] == ([f"wait for the key table (mlx5_0/1 {fault})"] if fault else [])


def test_a_slice_without_the_managers_cannot_pass_without_its_key(site):
    site.apply()
    assert "run the whole" in site.plan(only=["cn3"])["cn3"]["wait"]["advice"]["partitions"]


def test_children():
    partitions = [
        {"name": "Default", "mtu": 4096},
        *storage(network="10.16.0.0/16"),
        {"name": "verbs", "pkey": 2, "members": "ALL", "ipoib": False},
        {"name": "guest", "pkey": 3, "members": "0xaa", "parent": "ib1"},
    ]

    def implied(host, **variables):
        inputs = Inputs(host, {"ib_partitions": partitions, **variables}, {"gpu": ["cn1"]})
        return [(child["pkey"], child["parent"], child["network"]) for child in children(inputs)]

    assert implied("cn1") == [("0x8010", None, "10.16.0.0/16")]
    assert implied("cn2") == []
    assert implied("cn2", ib_port_guids=[0xAA]) == [("0x8003", "ib1", None)]


def test_planning_is_linear():
    """Counts calls, which a busy machine does not change."""

    def calls(count):
        ports = {f"cn{n}": [f"0x{n + 1:016x}"] for n in range(count)}
        inventory = {"ib_nodes": list(ports), "ib_subnet_managers": ["cn0", "cn1"], "half": list(ports)[::2]}
        partitions = [*storage("half"), {"name": "listed", "pkey": 2, "members": list(ports)}]
        events = []
        sys.setprofile(lambda *event: events.append(None))
        try:
            shares = shares_of({"ib_partitions": partitions}, inventory, ports)
        finally:
            sys.setprofile(None)
        assert shares["cn0"]["partitions"].count("=full") == 1 + count + count // 2
        return len(events)

    assert calls(1000) < 10.5 * calls(100)


@pytest.mark.parametrize(
    "mention", ["cn7", " cn7 = limited", {"host": "cn7"}, {"gpu": "limited"}, "all", 0xAB12, "00:00:00:00:00:00:AB:12"]
)
def test_a_host_finds_itself_in_a_long_list_without_parsing_it(mention):
    def read(members):
        expanded, calls = [], []
        variables = {"ib_partitions": storage(members), "ib_port_guids": "0xab12"}
        inventory = {"gpu": ["cn7"], "ib_subnet_managers": ["sm"]}
        inputs = Inputs("cn7", variables, inventory, resolve=lambda name: expanded.append(name) or variables[name])
        sys.setprofile(lambda *event: calls.append(None))
        try:
            found = planner.settings(inputs)["member_of"], len(children(inputs))
        finally:
            sys.setprofile(None)
        assert (expanded.count("ib_partitions"), inputs.refusals) == (1, [])
        return found, len(calls)

    others = [f"cn7{n}" for n in range(2000)]
    assert read(others)[0] == ([], 0)
    found, calls = read([*others, mention])
    assert found == (["0x0010"], 1)
    assert calls < len(others)


def test_a_manager_with_no_memory_does_not_empty_the_partitions(site):
    site.apply()
    before = site.read("cn1", FILE)
    site.reinstall("cn1")
    for final in (True, False):
        with pytest.raises(Refused, match=r"knows no port of cn\[3-4\].*Run with cn2 reachable"):
            site.plan(limit=["cn1"], final=final)
    site.apply(limit=["cn1", "cn2"])
    assert site.read("cn1", FILE) == before


@pytest.mark.parametrize("change", [storage("gpus"), storage(["gpus", "io"]), storage(["gpu", "io"], pkey=17)])
def test_a_slice_cannot_regroup_the_hosts_of_other_slices(site, change):
    site.inventory.update(gpus=["cn3", "cn4"], io=["cn5"])
    site.variables["ib_partitions"] = storage(["gpu", "io"])
    site.apply()
    site.variables["ib_partitions"] = change
    with pytest.raises(Refused, match=r'"cn4": .*not in this inventory. Run the whole'):
        site.plan(only=["cn1", "cn3", "cn5"])
    site.apply()
    assert site.plan(only=["cn1", "cn3", "cn5"])["cn1"]["files"] == []


def test_a_member_outside_the_infiniband_groups_joins_by_its_guids():
    inventory = {"ib_subnet_managers": ["cn1"], "gpu": ["nas1"]}
    variables = {"cn1": {"ib_partitions": storage()}, "nas1": {"ib_port_guids": "0xaa"}}
    settings = {host: settings_of(host, own, inventory) for host, own in variables.items()}
    cluster = Cluster(["cn1"], ["cn1"], settings.__getitem__, {"cn1": bare_observation("0x01")}.get, inventory)
    assert "0x00000000000000aa=full" in planner.fleet(cluster)["cn1"]["partitions"]
