# SPDX-License-Identifier: GPL-3.0-or-later
"""Subnet managers and partitions that somebody else set up."""

import json

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._subnet import partition_file
from hypothesis import given
from hypothesis import strategies as st

from tests.support.subnet import Refused, Site

CONF, PARTITIONS = "/etc/opensm/opensm.conf", "/etc/opensm/partitions.conf"
R7 = "Default=0x7fff, ipoib, mtu=5 : ALL=full;\n# Scratch.\nlustre=0x0010, ipoib : ALL=full;  # since May\n"
NEW = {"name": "new", "pkey": "0x20", "members": "cn2"}


def inherited(tmp_path, partitions=R7, **variables):
    site = Site(tmp_path, **{"managers": ["cn1"], "ib_partitions": [NEW], **variables})
    site.trees["cn1"].write(PARTITIONS, partitions)
    return site


def rules(site, host="cn1"):
    return partition_file.parse(site.read(host, PARTITIONS))


def running(site, flags="", rail=0, unit=None, environment=""):
    guid = site.guid("cn1", rail)
    site.start_process("cn1", unit or f"opensm@{guid}.service", f"--guid {guid} {flags}", environment)
    site.set_port("cn1", rail, cap_mask="0x2", state="4: ACTIVE")
    return site


def lines(site, path=CONF):
    return set(site.read("cn1", path).splitlines())


def unit(site, rail=0):
    return site.read("cn1", f"/etc/systemd/system/opensm@{site.guid('cn1', rail)}.service")


def test_r7_a_new_partition_keeps_the_others_and_the_mtu(tmp_path):
    site = inherited(tmp_path)
    site.apply()
    assert R7 in site.read("cn1", PARTITIONS)
    assert rules(site) == partition_file.parse(R7 + f"new=0x20,ipoib,mtu=4 : {site.guid('cn2')}=full;")
    assert not site.plan()["cn1"]["configure"]
    site.variables["ib_partitions"] = []
    site.apply()
    assert rules(site) == partition_file.parse(R7)
    site.variables["ib_partitions_exclusive"] = True
    site.apply()
    assert rules(site) == partition_file.parse("Default=0x7fff,ipoib,mtu=4 : ALL=full;")


def test_a_rule_added_by_hand_to_the_roles_file_stays(tmp_path):
    site = inherited(tmp_path, "")
    site.apply()
    site.trees["cn1"].write(PARTITIONS, site.read("cn1", PARTITIONS) + "mine=0x30 : ALL")
    site.variables["ib_partitions"] = []
    site.apply()
    assert list(rules(site)) == ["0x0030", "0x7fff"]


def test_a_listed_partition_keeps_what_the_inventory_does_not_give(tmp_path):
    text = (
        "Default=0x7fff,ipoib,mtu=5,rate=7 : ALL, 0x77=full;\nio=0x10,ipoib,mtu=5,Q_Key=7 :\n mgid=ff12::1,sl=1\n ALL;"
    )
    site = inherited(tmp_path, text, ib_partitions=[{"name": "Default", "sl": 0}, {**NEW, "pkey": "0x10"}])
    site.apply()
    assert not site.plan()["cn1"]["configure"]
    assert rules(site)["0x7fff"]["flags"] == {"ipoib": "", "mtu": "5", "rate": "7", "sl": "0"}
    assert rules(site)["0x7fff"]["members"] == {"ALL": "limited", "0x0000000000000077": "full", "SELF": "full"}
    assert rules(site)["0x0010"] == {
        "flags": {"ipoib": "", "mtu": "5", "Q_Key": "7"},
        "members": {site.guid("cn2"): "full"},
    }
    assert "    mgid=ff12::1,sl=1" in lines(site, PARTITIONS)
    site.variables["ib_partitions"][1]["mtu"] = 2048
    site.apply()
    assert rules(site)["0x0010"]["flags"]["mtu"] == "4"


def test_a_file_with_no_default_rule_gets_none(tmp_path):
    site = inherited(tmp_path, "a=0x20,ipoib : ALL=full;")
    for _run in range(2):
        site.apply()
        assert list(rules(site)) == ["0x0020"]


def test_a_standby_gets_the_partitions_that_the_master_inherited(tmp_path):
    site = inherited(tmp_path, managers=["cn1", "cn2"])
    site.apply()
    assert site.read("cn1", PARTITIONS) == site.read("cn2", PARTITIONS)


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [
        ("a=0x10 ipoib", "", "opensm rejects the partitions.conf of cn1"),
        ("a, ipoib : ALL;", "", "partition a in partitions.conf has no key"),
        ("a=0x10 : ALL;", "a=0x10 : ALL=full;", r"cn\[1-2\] differ in partition a"),
    ],
)
def test_what_cannot_be_kept_is_refused(tmp_path, first, second, words):
    site = inherited(tmp_path, first, managers=["cn1", "cn2"])
    site.trees["cn2"].write(PARTITIONS, second)
    with pytest.raises(Refused, match=f"{words}.*ib_partitions_exclusive: true"):
        site.plan()


RULE = st.builds(
    "{}p{}={}{} :{}{};{}".format,
    st.sampled_from(["", "# a; b\n", "  "]), st.integers(1, 3), st.sampled_from(["0x10", "0x8011", "0x7fff", "18"]),
    st.sampled_from(["", ",ipoib", ", ipoib, mtu=5, defmember=full"]), st.sampled_from([" ", "\n mgid=ff12::1\n "]),
    st.sampled_from(["ALL", "0x5=full, # x\n 0x6", "SELF=full"]), st.sampled_from(["\n", " ", " # c\n"]),
)  # fmt: skip


@given(st.lists(RULE, min_size=1, max_size=5))
def test_the_rules_one_by_one_mean_what_the_file_does(listed):
    sources = partition_file.sources("".join(listed))
    assert len(sources) == len(listed)
    assert partition_file.parse("\n".join(each.text for each in sources)) == partition_file.parse("".join(listed))


def test_the_captured_partitions_stay(shared_data, tmp_path):
    for file in shared_data.glob("configs/partitions.conf.*"):
        site = inherited(tmp_path / file.name, file.read_text())
        site.apply()
        assert file.read_text().strip() in site.read("cn1", PARTITIONS)


@pytest.mark.parametrize("live", [True, False])
def test_r8_the_port_and_priority_of_opensm_conf_stay(tmp_path, live):
    site = Site(tmp_path, managers=["cn1"], rails=2, ib_activate=live)
    site.trees["cn1"].write(CONF, f"guid {site.guid('cn1', 1)}\nsm_priority 5\n")
    assert site.apply()["cn1"]["guids"] == [site.guid("cn1", 1)]
    assert "sm_priority 5" in lines(site) and site.plan()["cn1"]["steps"] == []


@pytest.mark.parametrize("live", [True, False])
def test_r9_both_of_debians_ports_keep_their_manager(tmp_path, live):
    site = Site(tmp_path, managers=["cn1"], rails=2, ib_activate=live)
    ports = f'PORTS="{site.guid("cn1", 1)} {site.guid("cn1")}"'
    site.trees["cn1"].write("/etc/default/opensm", ports)
    assert site.apply()["cn1"]["guids"] == [site.guid("cn1", 1), site.guid("cn1")]
    assert ports in lines(site, "/etc/default/opensm") and site.plan()["cn1"]["steps"] == []


def test_rhels_guids_keep_their_prefixes_and_priority(tmp_path):
    site = Site(tmp_path, managers=["cn1"], rails=2, family="redhat")
    text = f'GUIDS="{site.guid("cn1")} {site.guid("cn1", 1)}"\nPRIORITY=7\nOPTIONS="-B -R updn --qos"'
    site.trees["cn1"].write("/etc/sysconfig/opensm", text)
    site.apply()
    same = {"sm_priority 7", "routing_engine updn", "qos TRUE"}
    assert same | {"subnet_prefix 0xfe80000000000000"} <= lines(site, "/etc/rdma/opensm.conf")
    assert same | {"subnet_prefix 0xfe80000000000001"} <= lines(site, f"/etc/rdma/opensm-{site.guid('cn1', 1)}.conf")
    assert site.plan()["cn1"]["steps"] == []


def test_rhels_numbered_files_keep_their_own_keys_and_priorities(tmp_path):
    site = Site(tmp_path, managers=["cn1"], rails=2, family="redhat")
    for rail in (0, 1):
        text = f"guid {site.guid('cn1', rail)}\nsm_priority {rail + 3}\nsm_key 0xabcdef{rail}\n"
        site.trees["cn1"].write(f"/etc/rdma/opensm.conf.{rail}", text)
    assert "abcdef" not in json.dumps(site.apply())
    assert {"sm_priority 3", "sm_key 0xabcdef0"} <= lines(site, "/etc/rdma/opensm.conf")
    assert {"sm_priority 4", "sm_key 0xabcdef1"} <= lines(site, f"/etc/rdma/opensm-{site.guid('cn1', 1)}.conf")
    assert site.plan()["cn1"]["steps"] == []


def test_the_flags_of_a_drop_in_move_to_opensm_conf(tmp_path):
    site, path = Site(tmp_path, managers=["cn1"]), "/etc/systemd/system/opensm@.service.d/mine.conf"
    rest = "[Service]\nEnvironment=P=6\nLimitNOFILE=9\n"
    site.trees["cn1"].write(path, rest + "ExecStart=\nExecStart=/usr/sbin/opensm -g %I \\\n -priority ${P} -l1\n")
    site.apply()
    assert {"sm_priority 6", "lmc 1"} <= lines(site) and site.read("cn1", path).strip() == rest.strip()


@pytest.mark.parametrize(
    ("flags", "words"), [("--novel 3", '"--novel": the role knows no'), ("-k 1abc", "has the sm_key")]
)
def test_a_flag_that_would_be_lost_is_refused(tmp_path, flags, words):
    with pytest.raises(Refused, match=words) as refused:
        running(Site(tmp_path, managers=["cn1"], opensm_allow_restart=True), flags).plan()
    assert "1abc" not in str(refused.value)


def test_r17_a_running_manager_stays_in_place_and_is_only_reloaded(tmp_path):
    site = running(inherited(tmp_path, opensm_priority=5, opensm_routing_engine="updn"), "-p 5 -R updn")
    plan = site.apply()["cn1"]
    assert ([file["path"] for file in plan["files"]], [one["action"] for one in plan["instances"]]) == (
        [PARTITIONS],
        ["reload"],
    )
    assert not [change for step in plan["steps"] for change in step.changes if change.interrupts]
    assert site.plan()["cn1"]["steps"] == []
    site.inventory["ib_subnet_managers"] = []
    assert site.apply()["cn1"]["retiring"] == [] and "PORTS=ALL" in lines(site, "/etc/default/opensm")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"opensm_priority": 9}, "sm_priority"),
        ({"opensm_options": {"lmc": 1}}, "lmc"),
        ({"opensm_keys": {"sm_key": 2}}, "sm_key"),
        ({"opensm_ports": "mlx5_1"}, "opensm_ports"),
        ({"ib_partitions": [{"name": "Default", "mtu": 2048}]}, "the broadcast group of partition 0x7fff"),
    ],
)
def test_r17_a_restart_of_the_only_manager_needs_consent_and_is_announced(tmp_path, change, words):
    site = running(inherited(tmp_path, rails=2, **change), "-p 5 -R updn", environment="OSM_CACHE_DIR=/srv/osm")
    with pytest.raises(Refused, match=f"opensm_allow_restart is false: .* must be restarted for {words}"):
        site.plan()
    site.variables["opensm_allow_restart"] = True
    plan = site.apply()["cn1"]
    assert "manager restart" in [change.interrupts for step in plan["steps"] for change in step.changes]
    assert {"routing_engine updn", f"sm_priority {change.get('opensm_priority', 5)}"} <= lines(site)
    assert "OSM_CACHE_DIR=/srv/osm" in unit(site, "opensm_ports" in change) and not site.plan()["cn1"]["configure"]


def test_a_standby_stands_in_for_consent(tmp_path):
    site = running(Site(tmp_path, opensm_options={"lmc": 1}), "-p 5")
    plans = site.plan()
    assert (plans["cn1"]["instances"][0]["needs_standby"], plans["cn1"]["priority"], plans["cn2"]["priority"]) == (
        True,
        5,
        4,
    )
    site.on_fabric("cn2", 4, "standby")
    assert site.plan(limit=["cn1"])["cn1"]["instances"][0]["action"] == "restart"


def test_r19_partitions_that_no_manager_sees_are_refused(tmp_path):
    site = Site(tmp_path, managers=["cn1"])
    site.host_variables["cn2"] = {"ib_partitions": [NEW]}
    with pytest.raises(Refused, match=r'cn2: ib_partitions is \["0x0020"\]: the subnet manager cn1 does not see'):
        site.plan()
    site.set_port("cn2", state="4: ACTIVE")
    assert "lacks key 0x0020" in site.plan(limit=["cn2"])["cn2"]["steps"][0]


def test_r10_a_partition_key_of_digits(tmp_path):
    site = Site(tmp_path, ib_partitions=[{**NEW, "pkey": 8001}])
    with pytest.raises(Refused, match='Write "0x8001" or "0x1f41"'):
        site.plan()
    site.variables["ib_partitions"] = [{**NEW, "pkey": "0x1f41"}]
    site.apply()
    site.variables["ib_partitions"] = [{**NEW, "pkey": 8001}]
    assert not site.plan()["cn1"]["configure"]


def test_a_standbys_file_does_not_replace_what_a_master_with_none_does(tmp_path):
    site = running(Site(tmp_path, ib_partitions=[NEW]), "-p 9")
    site.start_process("cn2", "opensm.service", "")
    site.trees["cn2"].write(PARTITIONS, "Default=0x7fff,ipoib : ALL=limited,SELF=full;")
    with pytest.raises(Refused, match="differ in partition Default"):
        site.plan()
    site.trees["cn2"].write(PARTITIONS, "Default=0x7fff,ipoib,mtu=4 : ALL=full; other=0x30 : ALL=full;")
    with pytest.raises(Refused, match="differ in partition other"):
        site.plan()


def test_a_new_standby_does_not_start_without_a_look_at_the_masters_partitions(tmp_path):
    site = running(inherited(tmp_path, managers=["cn1", "cn2"]), "-p 5")
    site.on_fabric("cn1", 5)
    with pytest.raises(Refused, match="cn1 may have inherited partitions"):
        site.plan(limit=["cn2"])


def test_ports_all_counts_on_a_host_that_was_set_up_as_a_manager(tmp_path):
    site = Site(tmp_path, managers=["cn1"], rails=2)
    site.trees["cn1"].write(CONF, "sm_priority 5")
    assert site.apply()["cn1"]["guids"] == [site.guid("cn1"), site.guid("cn1", 1)]


def test_each_instance_keeps_the_flags_of_its_own_drop_in(tmp_path):
    site = Site(tmp_path, managers=["cn1"], rails=2)
    for rail in (0, 1):
        text = f"[Service]\nExecStart=\nExecStart=/usr/sbin/opensm -g %I -p {4 + rail} -l {rail}"
        site.trees["cn1"].write(f"/etc/systemd/system/opensm@{site.guid('cn1', rail)}.service.d/a.conf", text)
    site.apply()
    assert {"sm_priority 4", "lmc 0"} <= lines(site)
    assert {"sm_priority 5", "lmc 1"} <= lines(site, f"/etc/opensm/opensm-{site.guid('cn1', 1)}.conf")


@pytest.mark.parametrize(
    ("path", "command", "words"),
    [
        ("opensm@.service.d/a.conf", "/usr/bin/numactl -N 0 /usr/sbin/opensm -p 6", "through another program"),
        ("opensm-rail1.service", "/usr/sbin/opensm -p 6", "starts opensm too"),
    ],
)
def test_a_unit_that_cannot_be_taken_over_is_refused(tmp_path, path, command, words):
    site = Site(tmp_path, managers=["cn1"])
    site.trees["cn1"].write(f"/etc/systemd/system/{path}", f"[Service]\nExecStart={command}")
    with pytest.raises(Refused, match=words):
        site.plan()


def test_several_scopes_stay(tmp_path):
    site = inherited(tmp_path, "x=0x20,ipoib,scope=2,scope=5 : ALL;")
    site.apply()
    assert "scope=2,scope=5" in site.read("cn1", PARTITIONS)
