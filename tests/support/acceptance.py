"""Made-up clusters for the acceptance test, in which a function stands for perftest."""

from ansible_collections.ibstack.infiniband.plugins.module_utils._accept.perftest import BANDWIDTH, LATENCY
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._accept import blame, document, options, rails
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._accept.run import Run
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric.fleet import Fleet, Subnet
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric.parse import parse

from tests.support.fabrics import Plan, member

CIRCUMSTANCES = {
    "time": "2026-01-15T09:30:00Z",
    "versions": {"collection": "1.0.0", "ansible": "2.19.0"},
    "plan": None,
    "left_out": [],
}


def settings(**given):
    return options.read({f"ib_accept_{key}": value for key, value in given.items()}, lambda value: value)


def cluster(hosts, per_leaf=4, count=1, uplinks=None, by_rail=True):
    """`count` rails at 200 Gb/s. A leaf has one rail of `per_leaf` hosts, or without `by_rail` all their rails."""
    plan, members = Plan(), {}
    uplinks = uplinks or per_leaf * (1 if by_rail else count)
    for spine in range(min(uplinks, 4)):
        plan.add(f"spine{spine + 1}", switch=True)
    for number in range(hosts):
        name, devices = f"cn{number + 1:04}", []
        for rail in range(count):
            leaf, adapter = f"leaf{number // per_leaf + 1}-{rail * by_rail}", f"{name} mlx5_{rail}"
            if leaf not in plan.nodes:
                plan.add(leaf, switch=True)
                for uplink in range(uplinks):
                    plan.connect(leaf, f"spine{uplink % 4 + 1}")
            plan.add(adapter, adapter)
            plan.connect(leaf, adapter)
            members[name] = member(plan, adapter)
            devices.append(members[name].facts["devices"][0] | {"name": f"mlx5_{rail}"})
        members[name].name, members[name].system["hostname"] = name, name
        members[name].facts.update(devices=devices, interfaces=[])
    quiet = {"seconds": 0, "before": [], "after": []}
    return Fleet(members, subnets=[Subnet("the subnet", parse(plan.text()), "cn0001", [], quiet)])


def ready(fleet, **given):
    """A run whose hosts have all answered."""
    chosen = settings(**given)
    run = Run(chosen, rails.layout(fleet, chosen["devices"]))
    for rail in run.layout.rails:
        usual = {"lacks": None, "perftest": "6.06", "kernel": "6.1.0", "cuda": False, "dmabuf": False, "ports": {}}
        ports = run.setups.setdefault(rail.host, usual)["ports"]
        ports[rail.name] = {"tcp_ports": {LATENCY: 2 * len(ports), BANDWIDTH: 2 * len(ports) + 1}, "address": None}
        for counters in (run.before, run.after):
            counters.setdefault(rail.host, {})[rail.name] = {"symbol_error": 0, "link_downed": 0}
    return run


def play(run, measure=lambda pair: None):
    """`measure(pair)` gives what differs from a healthy pair: `bandwidth` or `latency`, which is None if it hung."""
    while current := run.next_round():
        readings = {}
        for host, jobs in run.jobs().items():
            readings[host] = []
            for job in (job for job in jobs if job["address"]):
                pair = current.pairs[job["pair"]]
                values = {BANDWIDTH: 0.97 * pair.capacity * pair.share, LATENCY: 1.6 if pair.crosses else 1.1}
                value = (values | (measure(pair) or {}))[job["test"]]
                said = {"client": True, "value": value, "detail": "" if value else "it hung", "own": False}
                readings[host].append({"pair": job["pair"], "test": job["test"], **said})
        run.record(readings)
    return run


def result(run, fleet, doctor=(), aftermath=None):
    return document.build(run, fleet, list(doctor), aftermath or blame.Aftermath(), CIRCUMSTANCES)


def accept(fleet, measure=lambda pair: None, **given):
    return result(play(ready(fleet, **given), measure), fleet)


def faults(accepted):
    return sorted((each["id"], *each["hosts"], each["subject"]) for each in accepted["findings"])


def failed(accepted):
    return [host["name"] for host in accepted["hosts"] if host["verdict"] != "pass"]
