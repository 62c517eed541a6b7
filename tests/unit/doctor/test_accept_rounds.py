"""Which ports the acceptance test loads, and how it pairs them."""

import itertools
from collections import Counter

import pytest
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._accept import exchange, rails, rounds
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.store import Store
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric.fleet import Fleet, Member
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.acceptance import accept, cluster, failed, faults, play, ready, result
from tests.support.sysfs import NO_CABLE, NO_MANAGER, Tree

shapes = st.fixed_dictionaries(
    {"hosts": st.integers(2, 25), "per_leaf": st.integers(1, 9), "count": st.integers(1, 4), "by_rail": st.booleans()}
)


def planned(fleet):
    layout = rails.layout(fleet, [])
    return layout.rails, rounds.load_rounds(layout.rails, layout.uplinks, 1)


@settings(max_examples=50)
@given(shapes)
def test_two_rounds_each_load_every_rail_and_together_both_its_directions(shape):
    ports, both = planned(cluster(**shape))
    assert len(ports) == shape["hosts"] * shape["count"]
    assert len(both) == 2
    for pairs in both:
        assert {pair.end(side) for pair in pairs for side in rounds.SIDES} == set(ports)
        assert all(pair.sender.host != pair.receiver.host for pair in pairs)
        for side in rounds.SIDES:
            assert set(Counter(pair.end(side) for pair in pairs).values()) == {1}
    for side in rounds.SIDES:
        assert {pair.end(side) for pairs in both for pair in pairs} == set(ports)


@settings(max_examples=50)
@given(shapes)
def test_pairs_cross_the_spines_where_they_can(shape):
    """Only a leaf with more than half of all ports must keep some to itself. An odd port out may do so too."""
    ports, both = planned(cluster(**shape))
    fullest = max(Counter(port.leaf for port in ports).values())
    for pairs in both if fullest < len(ports) else ():
        within = sum(not pair.crosses for pair in pairs)
        assert within <= max(0, 2 * fullest - len(ports)) // 2 + shape["hosts"] % 2


@settings(max_examples=40)
@given(shapes, st.sampled_from([None, 1, 3]))
def test_a_healthy_cluster_is_accepted_whatever_its_shape_and_oversubscription(shape, uplinks):
    accepted = accept(cluster(**shape, uplinks=uplinks))
    assert (accepted["verdict"], faults(accepted)) == ("pass", [])


@pytest.mark.parametrize("uplinks", [8, 4])
def test_the_number_of_rounds_does_not_depend_on_the_number_of_hosts(uplinks):
    def slow(pair):
        return {"bandwidth": 20} if "cn0003" in (pair.sender.host, pair.receiver.host) else None

    for measure in (lambda pair: None, slow):
        sizes = (32, 64, 256)
        assert len({len(accept(cluster(hosts, 8, 2, uplinks), measure)["rounds"]) for hosts in sizes}) == 1


def test_whole_leaves_of_one_rail_meet_and_the_second_round_has_other_partners():
    _ports, (there, back) = planned(cluster(32, 8, 2))
    assert all(pair.sender.name == pair.receiver.name and pair.share == 1 for pair in there + back)
    assert len({(pair.sender.leaf, pair.receiver.leaf) for pair in there}) == 4
    assert not {(pair.sender, pair.receiver) for pair in there} & {(pair.receiver, pair.sender) for pair in back}


def test_rails_with_one_leaf_each_are_mixed_to_reach_the_spines_but_not_without_a_survey():
    fleet = cluster(8, 8, 4)
    assert all(pair.crosses for pairs in planned(fleet)[1] for pair in pairs)
    blind = Fleet(fleet.members)
    assert all(pair.sender.name == pair.receiver.name for pairs in planned(blind)[1] for pair in pairs)


@pytest.mark.parametrize(("uplinks", "share"), [(6, 1), (4, 1 / 2), (3, 1 / 2), (2, 1 / 3)])
def test_an_oversubscribed_leaf_owes_its_share(uplinks, share):
    assert {pair.share for pair in planned(cluster(12, 6, 1, uplinks))[1][0]} == {share}


def hosts_of(tmp_path, *builders):
    members = {}
    for seed, build in enumerate(builders, 1):
        tree = Tree(tmp_path / str(seed), seed)
        build(tree)
        members[f"n{seed}"] = Member(f"n{seed}", facts=tree.facts())
    return Fleet(members)


def two_cards(**second):
    return lambda tree: (tree.adapter().port(), tree.adapter("mlx5_1").port(**second))


@pytest.mark.parametrize(
    ("seconds", "unmeasured"),
    [
        ([NO_CABLE] * 4, []),
        ([{}, {}, {}, NO_CABLE], ["n4"]),
        ([NO_CABLE, NO_CABLE, NO_CABLE, NO_MANAGER], ["n4"]),
        ([NO_CABLE, NO_CABLE, NO_CABLE, {}], ["n4"]),
    ],
)
def test_a_port_in_use_that_cannot_be_loaded_fails_its_host(tmp_path, seconds, unmeasured):
    accepted = accept(hosts_of(tmp_path, *(two_cards(**second) for second in seconds)))
    assert faults(accepted) == [("accept-not-measured", host, "mlx5_1/1") for host in unmeasured]
    assert failed(accepted) == unmeasured


def test_a_named_device_must_be_on_every_host(tmp_path):
    fleet = hosts_of(tmp_path, two_cards(), two_cards(), lambda tree: tree.adapter().port())
    assert faults(accept(fleet, devices="mlx5_0, mlx5_1")) == [("accept-not-measured", "n3", "mlx5_1")]


@pytest.mark.parametrize(
    ("build", "capacities"),
    [
        (lambda tree: tree.adapter().port(rate="40 Gb/sec (4X QDR)"), [32]),
        (lambda tree: tree.socket_direct(), [100, 100]),
        (lambda tree: tree.multi_plane(), [800]),
        (lambda tree: [card := tree.adapter(), card.port(), card.port()], [113.4, 113.4]),
    ],
)
def test_what_a_port_can_carry(tmp_path, build, capacities):
    assert [rail.capacity for rail in rails.layout(hosts_of(tmp_path, build), []).rails] == pytest.approx(capacities)


def test_a_fast_port_is_proven_by_its_like_and_a_lone_one_by_the_best_there_is(tmp_path):
    cards = [lambda tree, rate=rate: tree.adapter().port(rate=f"{rate} Gb/sec (4X HDR)") for rate in (100, 200) * 2]
    assert all(pair.sender.rate == pair.receiver.rate for pair in planned(hosts_of(tmp_path / "a", *cards))[1][0])
    assert accept(hosts_of(tmp_path / "b", *cards[:3]))["verdict"] == "pass"


@pytest.mark.parametrize(("theirs", "ahead"), [((101, 103), 0), ((1001, 1003), 900), ((41, 43), -60)])
def test_a_hosts_clock_may_be_wrong(theirs, ahead):
    assert exchange.clock_ahead((100, 104), theirs) == ahead


def test_a_round_that_a_host_is_late_for_is_begun_again_and_in_the_end_goes_without_it(tmp_path):
    fleet, store = cluster(4), Store(tmp_path / "store")
    run = ready(fleet)
    exchange.begin(store, run)
    for host, setup in run.setups.items():
        answer = {"setup": setup, "counters": run.before[host], "ahead": 600 * (host == "cn0002"), "reached": 0}
        store.save(exchange.ANSWER, host, answer)
    numbers = []
    for _attempt in range(4):
        state = exchange.plan(store)
        numbers.append(state.run.rounds[-1].number)
        starts = {host: store.load(exchange.ORDERS, host)["start"] for host in state.hosts}
        for host in state.hosts:
            store.save(exchange.ANSWER, host, {"late": True} if host == "cn0004" else {"readings": []})
        exchange.late(store)
    assert numbers == [1, 1, 1, 2]
    assert list(state.run.dropouts) == ["cn0004"] and "cn0004" not in starts
    assert starts["cn0002"] - min(starts.values()) == pytest.approx(600)
    assert "cn0004" in failed(result(play(state.run), fleet))


@given(st.floats(0, 600), st.integers(4, 86400))
def test_no_lease_runs_out_before_the_end_of_a_round(slowest, longest):
    notice = 2 * slowest + 5
    lease, visits = exchange.visits(notice, longest, slowest)
    seen = [-notice, *visits]
    assert all(later - earlier + slowest < lease / 2 for earlier, later in itertools.pairwise(seen))
    assert seen[-1] + lease > longest - 0.1 and len(visits) <= exchange.MOST_VISITS
    assert lease == 120 or slowest > 15 or longest > 3600
