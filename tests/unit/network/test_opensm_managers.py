"""Which ports get a manager, with which priority, and what a change takes."""

import json
import shutil

import pytest
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._subnet import ports

from tests.support.subnet import Refused, Site

CONF = "/etc/opensm/opensm.conf"
SWITCH = {"guid": "0x00000000000000aa", "lid": 1, "priority": 8, "state": "master", "description": "MF0;sw1"}
SECRET = "0x1badc0ffee15600d"


def actions(plan):
    return [one["action"] for one in plan["instances"]]


def priorities(plans):
    return {host: plan["priority"] for host, plan in plans.items() if "priority" in plan}


def test_managers_start_on_their_group_only_and_converge(tmp_path):
    site = Site(tmp_path, rails=2)
    plans = site.apply()
    assert [plans[host]["guids"] for host in plans] == [[site.guid("cn1")], [site.guid("cn2")], []]
    assert plans["cn3"]["steps"] == ["wait for a subnet manager to configure mlx5_0/1"]
    assert f"--guid {site.guid('cn1')} " in site.read("cn1", f"/etc/systemd/system/opensm@{site.guid('cn1')}.service")
    assert site.read("cn1", "/etc/default/opensm") == f'# Ports to start on.\nPORTS="{site.guid("cn1")}"\n'
    assert site.read("cn1", CONF).replace("priority 14", "priority 13") == site.read("cn2", CONF)
    assert site.read("cn1", "/etc/opensm/partitions.conf") is None
    assert [plan["steps"] for plan in site.plan().values()] == [[], [], []]


def test_priorities_depend_on_neither_the_run_nor_the_order(tmp_path):
    site = Site(tmp_path, count=10, managers=["cn10", "cn2", "cn1"])
    assert priorities(site.plan()) == {"cn1": 14, "cn2": 13, "cn10": 12}
    assert priorities(site.plan(limit=["cn10"])) == {"cn10": 12}
    site.apply()
    assert priorities(site.plan(only=["cn10", "cn4"])) == {"cn10": 12}
    site.host_variables["cn10"] = {"opensm_priority": "14"}
    assert priorities(site.plan()) == {"cn1": 12, "cn2": 13, "cn10": 14}


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"opensm_priority": 5}, "cn2 has the same"),
        ({"opensm_priority": 16}, "opensm_priority is 16: it is out of range"),
        ({"opensm_routing_engine": "fattree"}, "not a known choice"),
        ({"opensm_routing_engine": "ar_updn"}, "opensm 3.3.23 lacks that engine"),
        ({"opensm_options": {"sweep_intervall": 5}}, "Write sweep_interval"),
        ({"opensm_options": {"guid": "0x1"}}, "Use opensm_ports"),
        ({"opensm_options": {"log_prefix": "a\nguid 0x1"}}, "line break"),
        ({"opensm_options": {"qos": "maybe"}}, "neither true nor false"),
        ({"opensm_options": {"qos_vlarb_high": 90}}, "base 60"),
        ({"opensm_qos_policy": "/etc/policy.conf"}, "not its path"),
        ({"opensm_ports": "mlx5_7/1"}, "no such InfiniBand port. Its ports are: mlx5_0/1"),
        ({"opensm_ports": "$(reboot)"}, "does not name a port"),
    ],
)
def test_bad_input(tmp_path, variables, words):
    site = Site(tmp_path, **variables)
    site.build = {"version": "3.3.23", "options": ["sweep_interval", "routing_engine"]}
    with pytest.raises(Refused, match=words):
        site.plan()


def test_managers_must_be_alike(tmp_path):
    site = Site(tmp_path)
    site.host_variables["cn2"] = {"opensm_routing_engine": "updn"}
    with pytest.raises(Refused, match="cn2 and cn1 differ in it"):
        site.plan(limit=["cn1"])
    with pytest.raises(Refused, match=r"cn1 and cn2 differ in it.*in the inventory.*do not reach hosts outside"):
        site.plan(limit=["cn2"])


def test_values_as_people_type_them(tmp_path):
    clean = {"reassign_lids": True, "lmc": 1, "subnet_prefix": "0xfe80000000000001", "qos_sl2vl": "0,1", "log_flags": 7}
    typed = {" Reassign_lids": "yes", "lmc": " 1", "subnet_prefix": 0xFE80000000000001, "qos_sl2vl": [0, 1]}
    one = Site(tmp_path / "a", opensm_options=clean, opensm_routing_engine=["ftree", "updn"])
    other = Site(tmp_path / "b", opensm_options=typed | {"log_flags": "0x07"}, opensm_routing_engine="FTree, updn ")
    one.apply()
    other.apply()
    assert one.read("cn1", CONF) == other.read("cn1", CONF)
    assert {"reassign_lids TRUE", "routing_engine ftree,updn"} <= set(one.read("cn1", CONF).splitlines())


@pytest.mark.parametrize(
    ("change", "action"),
    [
        ({"opensm_options": {"sweep_interval": 30}}, "reload"),
        ({"opensm_options": {"sweep_interval": 5, "qos_max_vls": 4}, "opensm_qos": True}, "reload"),
        ({"opensm_keys": {"sm_key": 2}}, "reload"),
        ({"opensm_keys": {}}, "restart"),
        ({"opensm_options": {}}, "restart"),
        ({"opensm_routing_engine": "updn"}, "restart"),
        ({"ib_partitions": [{"name": "a", "pkey": 1, "members": "cn2"}]}, "reload"),
        ({"ib_partitions": [{"name": "b", "pkey": 2, "members": "cn1", "mtu": 4096}]}, "reload"),
        ({"ib_partitions": [{"name": "a", "pkey": 1, "members": "cn1", "mtu": 4096}]}, "restart"),
        ({"ib_partitions": [{"name": "Default", "rate_gbps": 100}]}, "restart"),
    ],
)
def test_reload_where_that_is_enough(tmp_path, change, action):
    partitions = [{"name": "a", "pkey": 1, "members": "cn1"}]
    site = Site(tmp_path, opensm_options={"sweep_interval": 5}, opensm_keys={"sm_key": 1}, ib_partitions=partitions)
    site.apply()
    site.variables.update(change)
    assert actions(site.apply()["cn1"]) == [action]
    assert not site.plan()["cn1"]["configure"]
    assert actions(site.plan()["cn1"]) == []


def test_a_restart_is_not_lost_when_the_run_is_cut_off(tmp_path):
    site = Site(tmp_path)
    site.apply()
    site.variables["opensm_routing_engine"] = "updn"
    site.write("cn1", site.plan()["cn1"])
    assert site.plan()["cn1"]["steps"] == [f"restart the manager on {site.guid('cn1')}"]


def test_keys_reach_the_file_and_nothing_else(tmp_path):
    site = Site(tmp_path, opensm_keys={"sm_key": SECRET})
    for host in ("cn1", "cn2"):
        site.trees[host].write(CONF, "m_key 0x0123456789abcdef\n# m_key 0x0fedcba987654321")
    told = json.dumps([site.apply(), site.observations, site.settings, site.plan(), site.observations])
    assert not [key for key in (SECRET[2:], str(int(SECRET, 16)), "123456789abcdef", "fedcba98765") if key in told]
    assert {f"sm_key {SECRET}", "m_key 0x0123456789abcdef"} <= set(site.read("cn1", CONF).splitlines())
    assert site.trees["cn1"].path(CONF).stat().st_mode & 0o777 == 0o600
    site.variables["opensm_keys"] = {"sm_key": int(SECRET, 16)}
    assert site.plan()["cn1"]["steps"] == []
    site.variables["opensm_keys"] = {"sm_key": 7}
    with pytest.raises(Refused, match="two masters"):
        site.plan(limit=["cn1"])


@pytest.mark.parametrize(
    "variables",
    [
        {"opensm_keys": {"sm_key": SECRET + "x"}},
        {"opensm_keys": SECRET},
        {"opensm_keys": {SECRET: "sm_key"}},
        {"opensm_options": {"m_key": SECRET}},
        {"opensm_options": [f"m_key {SECRET}"]},
        {"opensm_ports": [{"prot": "ib0", "options": {"m_key": SECRET}}]},
    ],
)
def test_a_refusal_shows_no_key(tmp_path, variables):
    with pytest.raises(Refused) as refused:
        Site(tmp_path, **variables).plan()
    assert SECRET[2:] not in str(refused.value)


def test_the_options_of_an_earlier_file_are_kept(tmp_path):
    site = Site(tmp_path, managers=["cn1"], opensm_options={"lmc": 1})
    site.trees["cn1"].write(CONF, b"\xef\xbb\xbfrouting_engine ftree # why\r\nlmc 2\r\nguid 0x5\r\nsm_priority 3\r\n")
    site.apply()
    lines = [line for line in site.read("cn1", CONF).splitlines() if line.startswith(("rout", "lmc", "guid", "sm_"))]
    assert lines == ["routing_engine ftree", "sm_priority 3", "lmc 1"]
    assert site.plan()["cn1"]["steps"] == []


def test_several_subnets_on_one_host(tmp_path):
    site = Site(tmp_path, rails=2, opensm_ports=["mlx5_0:1", {"port": "ib1", "subnet_prefix": "0xfe80000000000001"}])
    assert actions(site.apply()["cn1"]) == ["start", "start"]
    second = site.guid("cn1", 1)
    assert "subnet_prefix 0xfe80000000000001" in site.read("cn1", f"/etc/opensm/opensm-{second}.conf")
    assert "subnet_prefix" not in site.read("cn1", CONF)
    site.variables["opensm_ports"] = "mlx5_0"
    plan = site.plan()["cn1"]
    assert (plan["stop"], actions(plan)) == ([f"opensm@{second}.service"], [])
    assert sum(file["content"] is None for file in plan["files"]) == 2


def test_a_manager_stays_on_its_port_when_the_cable_is_pulled(tmp_path):
    site = Site(tmp_path, rails=2)
    site.set_port("cn1", 0, phys_state="2: Polling")
    assert site.apply()["cn1"]["guids"] == [site.guid("cn1", 1)]
    site.set_port("cn1", 0, phys_state="5: LinkUp")
    site.set_port("cn1", 1, phys_state="2: Polling", state="1: DOWN")
    plan = site.plan()["cn1"]
    assert (plan["guids"], plan["steps"]) == ([site.guid("cn1", 1)], [])
    assert "has no link" in plan["notices"][0]


def test_an_unknown_master_is_never_displaced_unasked(tmp_path):
    site = Site(tmp_path)
    site.seen = [SWITCH]
    with pytest.raises(Refused, match=r"master 0x00000000000000aa \(MF0;sw1\) at LID 1, priority 8. It was left alone"):
        site.plan()
    site.variables["opensm_other_manager"] = "standby"
    assert priorities(site.plan()) == {"cn1": 1, "cn2": 0}
    site.seen = [SWITCH | {"priority": 0}]
    with pytest.raises(Refused, match="could displace it"):
        site.plan()
    site.variables["opensm_other_manager"] = "displace"
    assert priorities(site.plan()) == {"cn1": 14, "cn2": 13}
    site.seen = [SWITCH | {"priority": 15}]
    with pytest.raises(Refused, match="does not beat it"):
        site.plan()


def test_a_fabric_that_cannot_be_asked_is_not_taken_for_empty(tmp_path):
    site = Site(tmp_path)
    site.seen = None
    with pytest.raises(Refused, match="cannot ask"):
        site.plan()


@pytest.mark.parametrize("known_by", ["observation", "memory", "description"])
def test_a_fellow_manager_is_no_stranger(tmp_path, known_by):
    site = Site(tmp_path)
    if known_by == "memory":
        site.apply()
        shutil.rmtree(site.trees["cn2"].path("/proc"))
    site.seen = [
        SWITCH | {"guid": site.guid("cn1"), "description": "cn1 mlx5_0" if known_by == "description" else None}
    ]
    assert actions(site.plan(limit=None if known_by == "observation" else ["cn2"])["cn2"]) == ["start"]


def test_a_manager_started_by_hand_is_left_alone(tmp_path):
    site = Site(tmp_path)
    site.start_process("cn1", "session-4.scope")
    site.set_port("cn1", cap_mask="0x2")
    with pytest.raises(Refused, match="not started by opensm's service"):
        site.plan()


def test_the_launcher_of_rhel_is_taken_over_with_its_prefix(tmp_path):
    site = Site(tmp_path, managers=["cn1"], family="redhat", opensm_allow_restart=True)
    site.start_process("cn1", "opensm.service")
    gid = site.read("cn1", "/sys/class/infiniband/mlx5_0/ports/1/gids/0").strip()
    site.set_port("cn1", cap_mask="0x2", state="4: ACTIVE", **{"gids/0": "fe80:0000:0000:0001" + gid[19:]})
    with pytest.raises(Refused, match="has the prefix 0xfe80000000000001, which would change"):
        site.plan()
    site.variables["opensm_options"] = {"subnet_prefix": "0xfe80000000000001"}
    assert {"stop opensm.service", "write /etc/rdma/opensm.conf"} <= set(site.plan()["cn1"]["steps"])


@pytest.mark.parametrize(
    ("build", "rate", "warned"),
    [
        ({"version": "3.3.23"}, "400 Gb/sec (4X NDR)", True),
        ({"version": "3.3.24"}, "400 Gb/sec (4X NDR)", False),
        ({"version": "3.3.24"}, "800 Gb/sec (4X XDR)", True),
        ({"version": "5.21.0", "vendor": True}, "800 Gb/sec (4X XDR)", False),
    ],
)
def test_an_opensm_that_is_older_than_the_fabric(tmp_path, build, rate, warned):
    site = Site(tmp_path)
    site.build = build
    site.set_port("cn3", rate=rate)
    assert any("too old" in notice for notice in site.plan()["cn1"]["notices"]) == warned


def test_other_hosts_start_no_manager_at_boot_but_a_running_one_stays(tmp_path):
    site = Site(tmp_path, count=4)
    site.install("cn3")
    site.install("cn4")
    site.start_process("cn4", "opensm@0x1.service")
    plans = site.apply()
    assert "PORTS=NONE" in site.read("cn3", "/etc/default/opensm")
    assert "PORTS=ALL" in site.read("cn4", "/etc/default/opensm")
    assert "left alone" in plans["cn4"]["notices"][0]


def test_a_host_that_leaves_the_group_is_retired(tmp_path):
    site = Site(tmp_path)
    site.apply()
    site.inventory["ib_subnet_managers"] = ["cn2"]
    plans = site.apply()
    assert [one["guid"] for one in plans["cn1"]["retiring"]] == [site.guid("cn1")]
    assert not list(site.trees["cn1"].path("/etc/systemd/system").rglob("opensm*"))
    assert "PORTS=NONE" in site.read("cn1", "/etc/default/opensm")
    assert [plan["steps"] for plan in site.plan().values()] == [[], [], []]


def test_no_manager_anywhere(tmp_path):
    site = Site(tmp_path, managers=[])
    assert "Add one or two hosts to the group ib_subnet_managers" in site.plan()["cn1"]["wait"]["advice"]["manager"]
    site.set_port("cn1", state="4: ACTIVE")
    assert site.plan()["cn1"]["steps"] == []
    site.inventory["ib_ufm"] = ["cn3"]
    assert site.plan()["cn2"]["steps"] == []


def test_an_image_gets_no_guid_of_the_machine_that_builds_it(tmp_path):
    site = Site(tmp_path, ib_activate=False)
    plan = site.apply()["cn1"]
    assert (plan["instances"], plan["wait"]) == ([], None)
    assert "--guid" not in site.read("cn1", "/etc/systemd/system/opensm@auto.service")
    assert site.plan()["cn1"]["steps"] == []


def test_a_host_with_no_driver_yet_is_refused_only_in_the_end(tmp_path):
    site = Site(tmp_path, rails=0, opensm_ports="mlx5_0")
    assert "start the manager once the driver is up" in site.plan(final=False)["cn1"]["steps"]
    with pytest.raises(Refused, match="Its ports are: none"):
        site.plan()


def test_the_files_stay_in_use_when_another_stack_brings_another_opensm(tmp_path):
    site = Site(tmp_path, managers=["cn1"], family="redhat")
    site.trees["cn1"].write("/etc/rdma/opensm.conf", "lmc 1")
    site.apply()
    site.trees["cn1"].write("/etc/init.d/opensmd", "")
    site.build = {"directory": "/etc/opensm", "vendor": True}
    site.apply()
    lines = site.read("cn1", "/etc/rdma/opensm.conf").splitlines()
    assert {"lmc 1", "partition_config_file /etc/rdma/partitions.conf"} <= set(lines)
    units = site.trees["cn1"].path("/etc/systemd/system")
    assert [path.name for path in units.rglob("opensm*.service") if "@" not in path.name] == ["opensmd.service"] * 2
    assert site.plan()["cn1"]["steps"] == []


def test_the_plan_tells_a_rollout_of_managers_elsewhere_and_of_new_keys(tmp_path):
    site = Site(tmp_path, opensm_keys={"sm_key": 1})
    assert not site.apply()["cn1"]["rekeys"]
    assert [site.plan()["cn1"][key] for key in ("elsewhere", "rekeys")] == [[], False]
    assert site.plan(only=["cn1", "cn3"])["cn1"]["elsewhere"] == ["cn2"]
    for keys in ({"sm_key": 2}, {}, {"sm_key": 1, "m_key": 3}):
        site.variables["opensm_keys"] = keys
        assert [plan["rekeys"] for plan in site.plan().values()] == [True, True, False]


def join(site, host):
    site.install(host)
    site.inventory["ib_subnet_managers"].append(host)


@pytest.mark.parametrize("stored", [True, False])
def test_adding_or_removing_a_manager_renumbers_no_other(tmp_path, stored):
    site = Site(tmp_path, count=4, managers=["cn2", "cn3"])
    site.apply()
    for host in () if stored else ("cn2", "cn3"):
        site.edit_state(host, lambda state: [state.pop(key) for key in ("priorities", "defers", "untried")])
    site.on_fabric("cn2", 14)
    site.on_fabric("cn3", 13, "standby")
    join(site, "cn1")
    assert priorities(site.plan()) == {"cn1": 12, "cn2": 14, "cn3": 13}
    assert priorities(site.apply(limit=["cn1"])) == {"cn1": 12}
    assert site.plan(limit=["cn1"])["cn1"]["steps"] == []
    site.inventory["ib_subnet_managers"].remove("cn2")
    assert priorities(site.apply()) == {"cn1": 12, "cn3": 13}
    join(site, "cn4")
    site.seen = []
    assert priorities(site.apply()) == {"cn1": 12, "cn3": 13, "cn4": 11}
    site.variables["opensm_other_manager"] = "standby"
    assert priorities(site.apply()) == {"cn1": 2, "cn3": 1, "cn4": 0}
    join(site, "cn2")
    assert priorities(site.apply()) == {"cn1": 2, "cn2": 3, "cn3": 1, "cn4": 0}
    assert not any(plan["steps"] for plan in site.plan().values())


@pytest.mark.parametrize(
    ("path", "text", "words"),
    [
        (CONF, f"sm_key {SECRET}\nrouting_engine ftree", "opensm.conf: routing_engine, sm_key"),
        ("/etc/opensm/partitions.conf", "st=0x10,ipoib : ALL=full;", "partitions.conf"),
    ],
)
def test_no_manager_starts_without_what_the_others_were_given_by_hand(tmp_path, path, text, words):
    site = Site(tmp_path)
    site.trees["cn2"].write(path, text)
    site.start_process("cn2", "opensm.service")
    site.on_fabric("cn2", 0)
    with pytest.raises(Refused, match=f"cn1: .*could change the fabric.*{words}") as refused:
        site.plan()
    assert SECRET[2:] not in str(refused.value)
    with pytest.raises(Refused, match="could take over from cn2"):
        site.plan(limit=["cn1"])
    site.trees["cn1"].write(path, f"# A copy.\n{text}")
    assert site.apply()["cn1"]["notices"] == []
    # One that has run before starts again, or the fabric might be left with none.
    site.trees["cn2"].path(path).unlink()
    shutil.rmtree(site.trees["cn1"].path("/proc"))
    plan = site.plan(limit=["cn1", "cn2"])["cn1"]
    assert (actions(plan), words in plan["notices"][0]) == (["start"], True)


@pytest.mark.parametrize("started", [True, False])
def test_a_port_on_which_no_manager_came_up_is_not_kept(tmp_path, started):
    site = Site(tmp_path, rails=2, managers=["cn1"])
    for rail in (0, 1):
        site.set_port("cn1", rail, phys_state="2: Polling", state="1: DOWN")
    assert ports.select([], site.trees["cn1"].facts(), interfaces=["ib1"])[0][0]["guid"] == site.guid("cn1", 1)
    site.write("cn1", site.plan()["cn1"])
    if started:
        site.start_process("cn1", f"opensm@{site.guid('cn1')}.service")
        site.set_port("cn1", cap_mask="0x2")
    site.set_port("cn1", 1, phys_state="5: LinkUp", state="2: INIT")
    plan = site.plan()["cn1"]
    assert (plan["guids"], len(plan["stop"])) == ([site.guid("cn1", 1)], started)


def test_a_newcomer_does_not_outrank_a_manager_with_the_lowest_priority(tmp_path):
    site = Site(tmp_path, managers=["cn2"])
    site.host_variables = {"cn2": {"opensm_priority": 0}}
    site.apply()
    join(site, "cn1")
    with pytest.raises(Refused, match="cn1: opensm_priority is not set: no priority is free below 0"):
        site.plan()


def test_a_lost_file_is_no_change_of_keys(tmp_path):
    site = Site(tmp_path, opensm_keys={"sm_key": SECRET})
    site.apply()
    shutil.rmtree(site.trees["cn2"].path("/proc"))
    site.trees["cn2"].path(CONF).unlink()
    assert site.apply(limit=["cn2"])["cn2"]["rekeys"] is False
    assert SECRET in site.read("cn2", CONF)


def test_a_line_that_the_role_has_taken_over_on_one_manager_is_no_difference(tmp_path):
    site = Site(tmp_path, managers=["cn1"], ib_partitions=[{"name": "io", "pkey": 16, "members": "ib_nodes"}])
    for host in ("cn1", "cn2"):
        site.trees[host].write(CONF, "sweep_interval 20\npartition_config_file /etc/opensm/partitions.conf\n")
    site.apply()
    join(site, "cn2")
    assert priorities(site.apply()) == {"cn1": 14, "cn2": 13}


def test_a_standby_that_is_down_does_not_hold_up_the_first_manager(tmp_path):
    site = Site(tmp_path, ib_partitions=[{"name": "io", "pkey": 16, "members": "ib_nodes"}])
    assert actions(site.apply(limit=["cn1", "cn3"])["cn1"]) == ["start"]
