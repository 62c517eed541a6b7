# SPDX-License-Identifier: GPL-3.0-or-later
"""ib_partitions, adopt.yml and the doctor's survey through the stand-in for UFM."""

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._ufm_api import client, partitions
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.context import Cluster
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.inputs import Inputs
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.roles import DEFAULTS
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.variables import settings_of
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric import engine, from_ufm, model
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric.fleet import Fleet
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._subnet.ufm import connect
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._ufm_partitions import fleet, planner

from tests.standins.ufm_api import Ufm
from tests.support.sysfs import NO_CABLE, Tree

STRANGER = "0x00000000000000ff"
STORAGE = {"name": "storage", "pkey": "0x0010", "members": ["io"]}


class Site:
    """cn1 to cn3, of which the first two are in the group io. cn1 has a spare port and a virtual function."""

    def __init__(self, ufm, directory):
        self.ufm, self.facts, self.guid = ufm, {}, {}
        leaf = ufm.switch("leaf1", 0x1000)
        ufm.host("other", [STRANGER], leaf)
        for seed in (1, 2, 3):
            tree, name = Tree(directory / str(seed), seed), f"cn{seed}"
            self.guid[name] = f"0x{tree.adapter().port().guid:016x}"
            if seed == 1:
                tree.adapter("mlx5_1").port(**NO_CABLE)
                tree.virtual_function("mlx5_2", tree.adapters[0], int(STRANGER, 16))
            self.facts[name] = tree.facts()
            ufm.host(name, [self.guid[name]], leaf)
        self.groups = {"ib_nodes": list(self.facts), "io": ["cn1", "cn2"]}

    def cluster(self, limit=None, own=None, **variables):
        def of(host):
            return given | (own or {}).get(host, {})

        given, playing = self.ufm.variables() | variables, limit or self.groups["ib_nodes"]
        return Cluster(
            self.groups["ib_nodes"], playing, lambda host: settings_of(Inputs(host, of(host), self.groups))["settings"],
            lambda host: {"facts": self.facts[host]} if host in playing else None, self.groups,
            variable=lambda host, name: of(host).get(name, DEFAULTS[name]),
        )  # fmt: skip

    def plan(self, *listed, **options):
        cluster = self.cluster(ib_partitions=list(listed), **options)
        shares = planner.fleet(cluster)
        return shares.get(cluster.playing[0], {}) | {"refusals": " ".join(cluster.refusals.get(cluster.playing[0], ()))}

    def apply(self, *listed, **options):
        cluster = self.cluster(ib_partitions=list(listed), **options)
        found = fleet.compare(cluster, cluster.playing)
        for edit in found.table.edits:
            partitions.change(found.client, edit.pkey, edit.old, edit.new)
        assert self.plan(*listed, **options)["steps"] == []

    def members(self, key="0x10"):
        names = {guid: name for name, guid in self.guid.items()}
        return {names.get(guid, guid): word for guid, word in self.ufm.members(key).items()}

    def give(self, key, *guids, **more):
        self.ufm.write("POST", "/resources/pkeys", {"pkey": key, "guids": [guid[2:] for guid in guids], **more})


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setattr(client, "PAUSES", (0, 0))
    with Ufm(tmp_path) as ufm:
        yield Site(ufm, tmp_path)


def test_a_new_partition_takes_the_ports_that_ufm_knows_and_other_partitions_stay(site):
    site.give("0x20", STRANGER)
    wanted = STORAGE | {"members": ["io", "cn2=limited"], "mtu": 4096}
    plan = site.plan(wanted)
    assert [change[1:4] for change in plan["steps"][0].changes] == [
        ("", "absent", "present"),
        ("member cn1", None, "full"),
        ("member cn2", None, "limited"),
    ]
    assert "cn1: ports that UFM does not know" in plan["notices"][0] and site.ufm.changes() == []
    site.apply(wanted)
    assert site.members() == {"cn1": "full", "cn2": "limited"} and site.members("0x20") == {STRANGER: "full"}
    site.apply(wanted, ib_partitions_exclusive=True)
    assert list(site.ufm.partitions) == ["0x7fff", "0x10"]


@pytest.mark.parametrize(
    ("members", "options", "left"),
    [
        (["io"], {}, {"cn1", "cn2", STRANGER}),
        (["io"], {"limit": ["cn1"]}, {"cn1", "cn2", "cn3", STRANGER}),
        (["io"], {"limit": ["cn1", "cn3"], "ib_partitions_exclusive": True}, {"cn1", "cn2", STRANGER}),
        (["io"], {"ib_partitions_exclusive": True}, {"cn1", "cn2"}),
        (["cn1", "cn2"], {"limit": ["cn1"]}, {"cn1", "cn2", "cn3", STRANGER}),
        (["cn1"], {}, {"cn1"}),
        (["ALL"], {"limit": ["cn1"]}, {"cn1", "cn2", "cn3", STRANGER}),
    ],
)
def test_who_leaves(site, members, options, left):
    site.give("0x10", STRANGER, *site.guid.values())
    site.apply(STORAGE | {"members": members}, **options)
    assert site.members().keys() == left and site.ufm.deleted == []


def test_a_host_outside_the_run_never_drops_out_of_a_list_of_hosts(site):
    site.give("0x10", site.guid["cn1"], site.guid["cn3"])
    site.apply(STORAGE | {"members": ["cn1"]}, limit=["cn1"])
    assert site.members().keys() == {"cn1", "cn3"}


def test_a_host_outside_the_run_keeps_its_membership_beside_all(site):
    wanted = STORAGE | {"members": ["ALL=limited", "cn2"]}
    site.apply(wanted)
    assert site.members()["cn2"] == "full" and site.plan(wanted, limit=["cn1"])["steps"] == []


def test_a_limit_deletes_no_partition_that_only_other_hosts_list(site):
    own = {"cn3": {"ib_partitions": [STORAGE, {"name": "jobs", "pkey": "0x20", "members": ["cn3"]}]}}
    site.apply(STORAGE, own=own)
    assert site.plan(STORAGE, own=own, limit=["cn1"], ib_partitions_exclusive=True)["steps"] == []
    own = {"cn3": {"ib_partitions": [STORAGE | {"members": ["cn3"]}]}}
    assert "cn3 and cn1 differ" in site.plan(STORAGE, own=own)["refusals"]


def test_another_fabrics_ufm_is_not_changed(site):
    site.give("0x20", STRANGER)
    site.ufm.ports = [port for port in site.ufm.ports if port["system_name"] == "other"]
    for members in (["io"], ["ALL"]):
        assert (
            "knows no active port"
            in site.plan(STORAGE | {"members": members}, ib_partitions_exclusive=True)["refusals"]
        )


def test_a_group_that_has_lost_its_last_host_is_refused(site):
    site.apply(STORAGE)
    site.groups["io"] = []
    assert "they hold no host" in site.plan(STORAGE)["refusals"]


def test_each_host_is_told_what_its_key_table_must_show(site):
    shares = planner.fleet(site.cluster(ib_partitions=[STORAGE | {"members": ["cn1", "cn2=limited"]}]))
    words = {"cn1": "full", "cn2": "limited", "cn3": "absent"}
    assert {host: share["key_tables"] for host, share in shares.items()} == {
        host: {site.guid[host]: {"0x0010": word}} for host, word in words.items()
    }


def test_a_host_of_another_slice_stays(site):
    site.apply(STORAGE)
    site.groups = {"ib_nodes": ["cn1"], "io": ["cn1"]}
    assert "1 GUIDs of no host in this inventory stay" in site.plan(STORAGE)["notices"][0]
    assert site.plan(STORAGE)["steps"] == []


def test_a_member_that_ufm_has_yet_to_discover_is_waited_for(site):
    site.ufm.ports = [port for port in site.ufm.ports if port["system_name"] != "cn2"]
    assert site.plan(STORAGE)["steps"][-1] == "wait for UFM to discover cn2"


@pytest.mark.parametrize(
    ("partition", "variables", "said"),
    [
        (STORAGE | {"mtu": 1024}, {}, "UFM has no such MTU"),
        (STORAGE | {"members": ["ALL_SWITCHES"]}, {}, "only ports of hosts"),
        (STORAGE | {"members": ["oi"]}, {}, "no group or host has that name"),
        ({"name": "Default", "mtu": 4096}, {}, "gv.cfg"),
        (STORAGE, {"ufm_token": None}, "Set ufm_username with ufm_password"),
        (STORAGE, {"ufm_token": "old"}, "it has expired"),
        (STORAGE, {"ufm_ca_path": "/no/such.pem"}, 'ufm_ca_path is "/no/such.pem"'),
    ],
)
def test_refusals(site, partition, variables, said):
    assert said in site.plan(partition, **variables)["refusals"] and site.ufm.changes() == []


def test_managers_beside_ufm_are_refused_and_a_ufm_to_be_installed_is_not(site):
    site.groups["ib_subnet_managers"] = ["cn3"]
    assert "both would get ib_partitions" in site.plan(STORAGE)["refusals"]
    site.groups |= {"ib_subnet_managers": []}
    site.ufm.faults = [(503, {}, "")] * 6
    assert "standby" in site.plan(STORAGE)["refusals"]
    site.groups["ib_ufm"] = ["cn3"]
    assert "does not run yet" in site.plan(STORAGE)["notices"][0]


def test_what_adopt_writes_changes_nothing_and_holds_no_secret(site):
    site.give("0x20", site.guid["cn2"], index0=True)
    site.give("0x20", STRANGER, ip_over_ib=False)
    site.give("0x40", STRANGER, index0=True)
    site.give("0x30", site.guid["cn1"], site.guid["cn3"], membership="limited")
    said = planner.describe(site.cluster())["cn1"]
    listed = said.variables["ib_nodes"]["ib_partitions"]
    assert [each["members"] for each in listed] == [["cn2", STRANGER], ["cn3=limited", f"{site.guid['cn1']}=limited"]]
    assert "Partition 0x0040 stays in UFM" in said.notes[-1]
    assert "secret-" not in repr(said) and said.variables["ib_nodes"]["ufm_url"] == site.ufm.url
    assert (site.plan(*listed)["steps"], site.plan(*listed)["refusals"]) == ([], "")


def test_the_survey_from_ufm(site):
    ufm = site.ufm
    spine = ufm.switch("spine1", 0x2000, "27.2010.6102")
    ufm.cable(spine, ufm.systems[0])
    ufm.host("gpu1", ["0x0000000000000a01", "0x0000000000000a02"], spine)
    ufm.alarms = [
        {"severity": each, "reason": "PS 1 is fatal", "object_path": "Switch: leaf1"} for each in ("Info", "Critical")
    ]
    subnet = from_ufm.survey(connect("cn1", site.cluster().variable), {site.guid["cn1"]: "0x00000000000000c1"})
    fabric = subnet.fabric
    assert [(each["description"], each["firmware"]) for each in fabric["switches"]] == [
        ("leaf1", "27.2012.1010"),
        ("spine1", "27.2010.6102"),
    ]
    cables = {model.link_text(link): link["rate_gbps"] for link in fabric["links"]}
    assert len(cables) == 7 and cables['"spine1" port 3 to "gpu1 mlx5_1" port 1'] == 200 and fabric["notes"] == []
    assert subnet.ports[site.guid["cn1"]][0]["guid"] == "0x00000000000000c1"
    assert subnet.abilities["0x00000000000000c1", 1]["enabled_widths"] == [1, 2, 4]
    findings = [each for each in engine.diagnose(Fleet(subnets=[subnet])) if each["severity"] != "info"]
    assert [(each["id"], each["evidence"]) for each in findings] == [("ufm-alarm", "Critical: PS 1 is fatal")]
    assert [each["id"] for each in engine.diagnose(Fleet(ufm_failure="no answer"))] == ["ufm-not-read"]
