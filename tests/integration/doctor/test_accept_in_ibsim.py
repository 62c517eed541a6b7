"""What the acceptance test asks of the switches, with the real opensm, ibtracert and ibqueryerrors."""

from ansible_collections.ibstack.infiniband.plugins.module_utils._accept import routes
from ansible_collections.ibstack.infiniband.plugins.module_utils._fabric.survey import survey as read_subnet
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._accept import blame, resurvey
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric import survey

from tests.support.acceptance import faults, play, ready, result
from tests.support.fabrics import fat_tree, fleet
from tests.support.ibsim import DEVICE, PORT, Fabric


def test_a_slow_uplink_is_traced_and_its_errors_under_load_are_found(tmp_path, monkeypatch):
    plan = fat_tree(4, 4, 4, rate="4xEDR")
    with Fabric(plan.text(), tmp_path) as fabric:
        fabric.opensm(plan["cn001"].id)
        monkeypatch.chdir(fabric.directory)
        for name, value in fabric.env(plan["cn003"].id).items():
            monkeypatch.setenv(name, value)
        place = [{"device": DEVICE, "port": PORT, "guid": None}]
        slower = {name: {"rate_gbps": 100} for name, node in plan.nodes.items() if not node.switch}
        cluster = fleet(plan, slower, subnets=[])
        survey.add(cluster, survey.extend([], "cn003", read_subnet(place, [], 0, 60)))
        (subnet,) = cluster.subnets
        bad = subnet.cables[plan["leaf1"].guid_text(), 6]

        def traced(pairs):
            lids = [(pair.sender.lid, pair.receiver.lid) for pair in pairs]
            return resurvey.routes(subnet, pairs, routes.trace(DEVICE, PORT, lids))

        def measure(pair):
            route = traced([pair])[pair.key] if pair.crosses else []
            assert len(route) == 2 * pair.crosses
            return {"bandwidth": 25} if bad in route else None

        run = play(ready(cluster), measure)
        fabric.console(f'PerformanceSet "{plan["leaf2"].id}"[7] PortCounters.SymbolErrorCounter=7')
        after = resurvey.subnet(subnet, read_subnet(place, [], 0, 60)[0], 120)
        accepted = result(run, cluster, aftermath=blame.Aftermath({0: after}, traced(blame.to_trace(run.evidence()))))
    errors, path = faults(accepted)
    assert errors[0] == "accept-link-errors" and "leaf2" in errors[-1] and "spine3" in errors[-1]
    assert path[0] == "accept-path-slow" and 'leaf1:MQM8700/U1" port 6' in path[-1] and " or " not in path[-1]
