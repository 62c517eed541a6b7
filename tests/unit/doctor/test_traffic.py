"""Pairing, blame, and reading the programs' output. tests/lab runs the programs themselves."""

from collections import Counter

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._fabric import traffic as _traffic
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.commands import Result
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric import engine, traffic
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.fabrics import fat_tree, fleet
from tests.support.sysfs import Tree

FAILS = {"outcome": "failed", "detail": "it hung"}


def cluster_of(hosts, changes=None):
    return fleet(fat_tree(1, hosts, 1), changes)


def run(cluster, result, test="pingpong"):
    """The findings, when `result(client, server)` gives what differs from a test that passed."""
    cluster.traffic = []
    tests = traffic.schedule(cluster, list(cluster.members), [test], [])
    for _pass in range(2):
        busy = Counter((each["round"], each[s]["host"]) for each in tests if each["server"] for s in traffic.SIDES)
        assert set(busy.values()) <= {1}, "a host has two partners in one round"
        for each in tests:
            if each["outcome"] is None:
                each.update({"outcome": "passed", **(result(each["client"]["host"], each["server"]["host"]) or {})})
        cluster.traffic += tests
        traffic.mark_slow(cluster.traffic)
        tests = traffic.retests(tests)
    return [(finding["id"], *finding["hosts"]) for finding in engine.diagnose(cluster)]


@pytest.mark.parametrize("hosts", [2, 3, 8, 33])
def test_each_host_sends_once_and_receives_once_in_three_rounds(hosts):
    cluster = cluster_of(hosts)
    assert run(cluster, lambda client, server: None) == []
    for side in traffic.SIDES:
        assert sorted(test[side]["host"] for test in cluster.traffic) == list(cluster.members)
    assert len({test["round"] for test in cluster.traffic}) <= 3


@settings(max_examples=60)
@given(st.integers(3, 20).flatmap(lambda n: st.tuples(st.just(n), st.sets(st.integers(1, n), max_size=n // 3))))
def test_exactly_the_bad_hosts_are_blamed(case):
    bad = {f"cn{number:03}" for number in case[1]}
    findings = run(cluster_of(case[0]), lambda client, server: FAILS if bad & {client, server} else None)
    assert sorted(findings) == [("traffic-failed", host) for host in sorted(bad)]


def test_a_firewall_is_blamed_on_the_server():
    assert run(cluster_of(6), lambda client, server: server == "cn004" and FAILS) == [("traffic-failed", "cn004")]


def test_a_bad_path_and_a_lone_pair_blame_neither():
    path = run(cluster_of(6), lambda client, server: (client, server) == ("cn003", "cn004") and FAILS)
    assert path == [("traffic-pair-failed", "cn003", "cn004")]
    assert run(cluster_of(2), lambda client, server: FAILS) == [("traffic-pair-failed", "cn001", "cn002")]


@pytest.mark.parametrize(
    ("outcome", "expected"),
    [("failed", "traffic-failed"), ("detour", "traffic-not-on-infiniband"), ("not-run", "traffic-not-tested")],
)
def test_a_host_with_trouble_of_its_own_is_blamed_even_in_a_pair(outcome, expected):
    def result(client, server):
        return {**FAILS, "outcome": outcome, "fault": "client" if client == "cn002" else "server"}

    assert run(cluster_of(2), result) == [(expected, "cn002")]


def test_a_slow_host_but_not_a_slow_generation():
    def speeds(slow):
        return lambda client, server: {"gbps": slow if "cn005" in (client, server) else 195.0}

    assert run(cluster_of(8), speeds(104.0), "bandwidth") == [("traffic-slow", "cn005")]
    assert run(cluster_of(8), speeds(180.0), "bandwidth") == []
    older = cluster_of(8, {"cn005": {"rate_gbps": 100, "board_id": "older"}})
    assert run(older, speeds(96.0), "bandwidth") == []


def test_a_host_with_no_address_is_left_out_of_the_pings_and_told_so():
    cluster = cluster_of(4, {"cn002": {"addresses": []}})
    assert run(cluster, lambda client, server: None, "ping") == [("traffic-not-tested", "cn002")]
    assert engine.diagnose(cluster)[0]["severity"] == "warning"
    verbs = traffic.schedule(cluster, list(cluster.members), ["pingpong"], [])
    cluster.traffic += [{**test, "outcome": "passed"} for test in verbs]
    assert engine.diagnose(cluster)[0]["severity"] == "info"


def with_a_second_port(subnet):
    cluster = cluster_of(4)
    facts = cluster.members["cn001"].facts
    port = {**facts["devices"][0]["ports"][0], "guid": "0x00000000000000aa", "sm_lid": 9}
    facts["devices"].append({**facts["devices"][0], "name": "mlx5_1", "ports": [port]})
    address = "10.254.9.9/16" if subnet == 0 else "10.9.9.9/16"
    facts["interfaces"].append({**facts["interfaces"][0], "name": "ib1", "device": "mlx5_1", "addresses": [address]})
    cluster.place[port["guid"]] = subnet
    return cluster


@pytest.mark.parametrize(("test", "name"), [("ping", "ib1"), ("pingpong", "mlx5_1/1")])
def test_a_port_that_is_alone_in_its_ring_is_tested_or_named(test, name):
    cluster = with_a_second_port(subnet=0)
    assert run(cluster, lambda client, server: None, test) == []
    for side in traffic.SIDES:
        assert [each[side]["name"] for each in cluster.traffic].count(name) == 1
    cluster = with_a_second_port(subnet=1)
    assert run(cluster, lambda client, server: None, test) == [("traffic-not-tested", "cn001")]
    assert engine.diagnose(cluster)[0]["subject"].endswith(f" on {name}")


PING = {"id": 0, "test": "ping", "mtu": 2044}
WRITE = {"id": 0, "test": "bandwidth"}


@pytest.mark.parametrize(
    ("job", "status", "output", "expected"),
    [
        (PING, 0, "5 packets transmitted, 5 received, 0% packet loss", {"outcome": "passed"}),
        (PING, 0, "5 packets transmitted, 2 received", {"detail": "2 of 5 pings of 2044 bytes came back"}),
        (WRITE, 0, " 65536      373000       0.00       195.56   \t   0.373001\n", {"gbps": 195.56}),
        (WRITE, 0, " 65536      0       0.00       0.00   \t   0.000000\n", {"outcome": "failed"}),
        (WRITE, 0, "", {"outcome": "failed", "fault": None}),
        (WRITE, -9, "", {"detail": "it hung, and was stopped after 20 s"}),
        (WRITE, 1, "Couldn't allocate MR\nfailed to create mr\n", {"fault": "client"}),
        (WRITE, 1, "Couldn't connect to 10.254.0.2:18515\n", {"outcome": "failed", "fault": None}),
    ],
)
def test_only_a_result_line_is_success(job, status, output, expected):
    assert expected.items() <= _traffic.judge(job, status, output, 20).items()


@pytest.mark.parametrize(
    ("sent", "received", "fault"), [(10400, 10400, None), (288, 288, "client"), (10400, 0, "server")]
)
def test_counters_show_which_direction_took_another_way(sent, received, fault):
    verdict = _traffic.confirm(PING, {"outcome": "passed"}, {"sent": sent, "received": received, "unit": "bytes"})
    assert (verdict["counted"], verdict.get("fault")) == (fault is None, fault)


def test_a_stuck_counter_proves_nothing(tmp_path):
    tree = Tree(tmp_path)
    adapter = tree.adapter("mlx5_0")
    adapter.port(counters={"port_xmit_data": 10, "port_rcv_data": 20})
    adapter.port(counters={"port_xmit_data": 2**32 - 1})
    assert _traffic.counters(tree.host(), [["mlx5_0", 1]]) == {"sent": 40, "received": 80, "unit": "bytes"}
    assert _traffic.counters(tree.host(), [["mlx5_0", 2]]) is None


@pytest.mark.parametrize(
    ("upstream", "small", "blamed"), [(True, True, True), (True, False, False), (False, True, False)]
)
def test_upstream_opensm_is_the_first_suspect_when_only_small_pings_pass_on_ndr(upstream, small, blamed):
    cluster = fleet(fat_tree(1, 2, 1, rate="4xNDR"))
    cluster.members["cn001"].facts["services"] = {"opensm": {"version": "3.3.24", "upstream": upstream}}
    run(cluster, lambda client, server: {**FAILS, "small_passes": small}, "ping")
    first = engine.diagnose(cluster)[0]
    assert (first["id"], "upstream opensm" in first["cause"]) == ("traffic-pair-failed", blamed)


@pytest.mark.parametrize(("largest", "small_passes"), [(400, True), (0, None)])
def test_a_ping_that_fails_is_tried_small(tmp_path, monkeypatch, largest, small_passes):
    def ping(argv, timeout, cwd):
        return Result(0, f"5 packets transmitted, {5 * (int(argv[argv.index('-s', 3) + 1]) <= largest)} received", "")

    monkeypatch.setattr(_traffic, "run", ping)
    monkeypatch.setattr(_traffic, "lacks", lambda user, program: None)
    job = {"id": 0, "test": "ping", "ports": [], "mtu": 2044, "source": "10.0.0.1", "address": "10.0.0.2"}
    result = _traffic.send(Tree(tmp_path).host(), job, "nobody", 5)
    assert (result["outcome"], result.get("small_passes")) == ("failed", small_passes)


def test_each_cable_is_tested_once_and_socket_direct_by_one_slots_share(tmp_path):
    cluster = cluster_of(2)
    for seed, member in enumerate(cluster.members.values(), 1):
        tree = Tree(tmp_path / member.name, seed)
        tree.virtual_function("mlx5_2", tree.socket_direct()[0].adapter)
        member.facts["devices"] = tree.facts()["devices"]
    tests = traffic.schedule(cluster, list(cluster.members), ["bandwidth"], [])
    assert [(test["client"]["name"], test["client"]["rate_gbps"]) for test in tests] == [("mlx5_0/1", 100)] * 2
