"""Who the acceptance test blames, and what it never passes."""

import json
from dataclasses import replace

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.errors import Failure
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._accept import blame, output, resurvey
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._accept.run import Dropout
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric import model
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric.rules.cables import CABLE_SLOW
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from tests.support.acceptance import accept, cluster, failed, faults, play, ready, result, settings

SYMPTOMS = [{"bandwidth": 20}, {"bandwidth": 170}, {"bandwidth": None}, {"latency": 40}, {"latency": None}]
WAYS = [("sender",), ("receiver",), ("sender", "receiver")]


def planted(bad):
    """`bad` gives the sides and the symptom of each bad port. A port at 170 Gb/s still fills a smaller share."""

    def measure(pair):
        found = {}
        for side in ("sender", "receiver"):
            ways, symptom = bad.get(str(pair.end(side)), ((), None))
            found |= symptom if side in ways else {}
        if found.get("bandwidth"):
            found["bandwidth"] = min(found["bandwidth"], 0.97 * pair.capacity * pair.share)
        return found

    return measure


@st.composite
def faulty_clusters(draw):
    hosts, count = draw(st.integers(3, 24)), draw(st.integers(1, 3))
    shape = (hosts, draw(st.integers(1, 8)), count, draw(st.sampled_from([None, 2])), draw(st.booleans()))
    ports = st.builds("cn{:04} mlx5_{}/1".format, st.integers(1, hosts), st.integers(0, count - 1))
    faults = st.tuples(st.sampled_from(WAYS), st.sampled_from(SYMPTOMS))
    return shape, draw(st.dictionaries(ports, faults, min_size=1, max_size=max(1, hosts // 4)))


@examples(max_examples=100)
@given(faulty_clusters())
def test_exactly_the_bad_ports_are_blamed(case):
    shape, bad = case
    accepted = accept(cluster(*shape), planted(bad))
    assert faults(accepted) == sorted(("accept-port-failed", *port.split()) for port in bad)
    assert failed(accepted) == sorted({port.split()[0] for port in bad})


@examples(max_examples=40)
@given(st.integers(2, 12), st.integers(1, 6), st.sets(st.integers(1, 12), min_size=1), st.sampled_from(SYMPTOMS))
def test_however_many_are_bad_none_of_them_passes_and_no_good_one_is_convicted(hosts, per_leaf, numbers, symptom):
    bad = {f"cn{(number - 1) % hosts + 1:04}" for number in numbers}
    accepted = accept(cluster(hosts, per_leaf), planted({f"{host} mlx5_0/1": (WAYS[2], symptom) for host in bad}))
    assert accepted["verdict"] == "fail" and bad <= set(failed(accepted))
    assert {fault[1] for fault in faults(accepted) if fault[0] == "accept-port-failed"} <= bad
    assert all(host["findings"] for host in accepted["hosts"] if host["verdict"] == "fail")


def test_the_finding_names_the_cable_and_the_partners_keep_their_good_figures():
    accepted = accept(cluster(8), planted({"cn0006 mlx5_0/1": (WAYS[0], {"bandwidth": 90})}))
    (finding,) = accepted["findings"]
    assert finding["evidence"].startswith("90 Gb/s, where 180 are due (2 failures, sending)")
    assert 'leaf2-0:MQM8700/U1" port 6' in finding["evidence"]
    ports = {host["name"]: host["ports"][0] for host in accepted["hosts"]}
    assert {port["received_gbps"] for port in ports.values()} == {194}
    assert ports["cn0006"]["sent_gbps"] == 90


def test_two_hosts_cannot_tell_and_both_fail():
    accepted = accept(cluster(2), planted({"cn0002 mlx5_0/1": (WAYS[0], {"bandwidth": 90})}))
    assert {fault[:3] for fault in faults(accepted)} == {("accept-pair-failed", "cn0001", "cn0002")}


def test_the_floor_and_the_peers_each_judge_alone():
    def everyone(pair):
        return {"bandwidth": 2 if pair.sender.host == "cn0003" else 5}

    assert len(failed(accept(cluster(8), everyone))) == 8
    assert failed(accept(cluster(8), everyone, min_gbps=1)) == ["cn0003"]
    assert failed(accept(cluster(8), everyone, min_gbps=1, peer_share=0.3)) == []
    assert failed(accept(cluster(8), planted({"cn0003 mlx5_0/1": (WAYS[2], {"latency": 4})}))) == ["cn0003"]
    assert len(failed(accept(cluster(8), lambda pair: {"latency": 11}))) == 8


@pytest.mark.parametrize("slow", [[], ["cn0005"]])
def test_ports_that_share_a_slot_are_not_held_to_peers_that_had_theirs_alone(slow):
    fleet = cluster(9, 4, 2)
    run = ready(fleet)
    run.layout.rails = [replace(rail, capacity=113.4) for rail in run.layout.rails]

    def measure(pair):
        others = [each for each in run.rounds[-1].pairs if each is not pair]
        shared = any(each.end(side).host == pair.end(side).host for each in others for side in WAYS[2])
        return {"bandwidth": pair.share * (80 if pair.sender.host in slow else 110 if shared else 194)}

    assert failed(result(play(run, measure), fleet)) == slow


@pytest.mark.parametrize("slow", [[], ["cn0002"]])
def test_a_partner_whose_slot_is_narrower_than_its_link_proves_no_faster_port(slow):
    fleet = cluster(8)
    run = ready(fleet)
    run.layout.rails[4:] = [replace(rail, capacity=113.4) for rail in run.layout.rails[4:]]
    play(run, planted({f"{host} mlx5_0/1": (WAYS[2], {"bandwidth": 110}) for host in slow}))
    assert faults(result(run, fleet)) == [("accept-port-failed", host, "mlx5_0/1") for host in slow]


def test_a_host_that_is_slow_only_under_the_full_load_does_not_pass():
    accepted = accept(cluster(8), lambda pair: {"bandwidth": 90} if pair.round < 3 and "cn0002" in str(pair) else None)
    assert {fault[0] for fault in faults(accepted)} == {"accept-pair-failed"}
    assert "cn0002" in failed(accepted)


def test_bad_uplinks_convict_no_port_and_the_common_cable_is_named():
    fleet = cluster(16)
    links = {(link["a"]["description"], link["b"]["description"]): link for link in fleet.fabric["links"]}

    def uplink(rail, spine):
        leaf = next(rail.cable[side]["description"] for side in "ab" if rail.cable[side]["guid"] == rail.leaf)
        return links.get((leaf, f"MF0;{spine}:MQM8700/U1")) or links[f"MF0;{spine}:MQM8700/U1", leaf]

    def route(pair):
        spine = f"spine{(int(pair.receiver.host[2:]) + pair.round) % 4 + 1}"
        return [uplink(pair.sender, spine), uplink(pair.receiver, spine)] if pair.crosses else []

    run = ready(fleet)
    bad = uplink(run.layout.rails[0], "spine2")
    play(run, lambda pair: {"bandwidth": 50} if bad in route(pair) else None)
    assert {fault[0] for fault in faults(result(run, fleet))} == {"accept-pair-failed"}
    routes = {pair.key: route(pair) for pair in blame.to_trace(run.evidence())}
    accepted = result(run, fleet, aftermath=blame.Aftermath(routes=routes))
    assert faults(accepted) == [("accept-path-slow", model.link_text(bad))]
    assert (accepted["verdict"], failed(accepted)) == ("fail", [])


def test_a_programs_own_complaint_blames_its_host_at_once():
    fleet = cluster(2)
    run = ready(fleet)
    while current := run.next_round():
        said = {"pair": 0, "test": "bandwidth", "value": None}
        client = current.pairs[0].sender.host
        run.record(
            {
                host: [said | {"client": host == client, "own": own, "detail": detail}]
                for host, own, detail in (("cn0001", False, "no answer"), ("cn0002", True, "Couldn't allocate MR"))
            }
        )
    accepted = result(run, fleet)
    assert [fault[:2] for fault in faults(accepted)] == [("accept-not-measured", "cn0001"), (blame.PORT.id, "cn0002")]
    assert "Couldn't allocate MR" in accepted["findings"][0]["evidence"]


@pytest.mark.parametrize("rounds_done", [0, 1, 2])
@pytest.mark.parametrize(("busy", "kind"), [(True, "accept-host-busy"), (False, "accept-not-measured")])
def test_a_host_that_drops_out_fails_alone_and_gets_no_more_load(rounds_done, busy, kind):
    fleet = cluster(8)
    run = ready(fleet)

    def measure(pair):
        assert pair.round <= rounds_done or "cn0003" not in str(pair)
        if pair.round == rounds_done:
            run.dropouts["cn0003"] = Dropout("why", busy)

    run.dropouts.update({} if rounds_done else {"cn0003": Dropout("why", busy)})
    accepted = result(play(run, measure), fleet)
    assert (faults(accepted), failed(accepted)) == ([(kind, "cn0003", "")], ["cn0003"])


def test_what_was_not_measured_never_passes():
    assert faults(accept(cluster(1))) == [("accept-not-measured", "cn0001", "mlx5_0/1")]
    fleet = cluster(5)
    fleet.members["cn0001"].live = False
    fleet.members["cn0002"].facts["devices"][0]["ports"][0]["rate_gbps"] = None
    fleet.members["cn0003"].drop_out("unreachable", "no route")
    assert failed(accept(fleet)) == ["cn0001", "cn0002", "cn0003"]
    fleet = cluster(4)
    run = ready(fleet)
    run.loads = False
    assert len(failed(result(play(run), fleet))) == 4 and run.rounds == []
    run = play(ready(fleet))
    run.after["cn0002"]["mlx5_0/1"] = {"symbol_error": None}
    assert failed(result(run, fleet)) == ["cn0002"]
    unread = blame.Aftermath({0: resurvey.subnet(fleet.subnets[0], {"failure": "it timed out"}, 9)})
    assert result(play(ready(fleet)), fleet, aftermath=unread)["verdict"] == "fail"


def test_errors_count_by_their_growth_and_only_a_warning_can_be_waived():
    fleet = cluster(4)
    for waive, failing in (([], ["cn0002", "cn0003"]), (["accept-link-errors"], ["cn0003"])):
        run = play(ready(fleet, waive=waive))
        for counters in (run.before, run.after):
            counters["cn0001"]["mlx5_0/1"]["symbol_error"] = 500
        run.after["cn0002"]["mlx5_0/1"]["symbol_error"] = 1
        run.after["cn0003"]["mlx5_0/1"]["link_downed"] = 1
        assert failed(result(run, fleet)) == failing


def test_an_uplink_that_goes_down_under_load_fails_the_run():
    fleet = cluster(8)
    before = fleet.subnets[0]
    lost = next(link for link in before.fabric["links"] if link["b"]["type"] == "switch")
    after = replace(before, fabric=before.fabric | {"links": [each for each in before.fabric["links"] if each != lost]})
    accepted = result(play(ready(fleet)), fleet, aftermath=blame.Aftermath({0: after}))
    assert (accepted["verdict"], faults(accepted)) == ("fail", [("accept-link-errors", model.link_text(lost))])


@pytest.mark.parametrize(("hosts", "failing"), [(["cn0002"], ["cn0002"]), ([], [])])
def test_a_warning_of_the_doctor_stands_in_the_way_unless_it_is_waived(hosts, failing):
    fleet, doctor = cluster(4), [CABLE_SLOW.found("a cable", "runs at 1xHDR", hosts).said]
    accepted = result(play(ready(fleet)), fleet, doctor)
    assert (accepted["verdict"], failed(accepted)) == ("fail", failing)
    accepted = result(play(ready(fleet, waive="cable-slow")), fleet, doctor)
    assert (accepted["verdict"], accepted["waived"]) == ("pass", doctor)


def test_the_files_hold_the_result_with_its_format_thresholds_and_versions(tmp_path):
    accepted = accept(cluster(4), duration=30)
    output.write(accepted, tmp_path)
    stored = json.loads((tmp_path / "accept.json").read_text())
    assert stored == accepted and (stored["format"], stored["thresholds"]["duration"]) == (1, 30)
    assert stored["hosts"][0]["versions"]["firmware"] == ["20.39.1002"]
    assert "Accepted: all 4 hosts pass" in (tmp_path / "accept.html").read_text()


def test_values_as_people_type_them():
    typed = settings(duration=" 30 ", rate_share="0.80", gpu="Auto", devices="mlx5_0, mlx5_1", min_gbps="")
    assert typed == settings(duration=30, rate_share=0.8, devices=["mlx5_0", "mlx5_1"])


@pytest.mark.parametrize(
    ("name", "value"),
    [("duration", 0), ("duration", "1m"), ("rate_share", 90), ("peer_share", "90%"), ("spine_share", 0),
     ("gpu", "cuda"), ("user", "root"), ("devices", "mlx5_0;id"), ("min_gbps", -1), ("port", 80)],
)  # fmt: skip
def test_a_bad_value_is_refused_by_name(name, value):
    with pytest.raises(Failure, match=f"^ib_accept_{name} is {json.dumps(value)}: "):
        settings(**{name: value})
