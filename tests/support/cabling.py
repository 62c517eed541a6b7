"""Made-up fabrics with rails, faults to plant in them, and their plans in each format."""

from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric import engine

from tests.support.fabrics import Plan, saved

NDR, HEADER = 0xD2F2, "device_a,port_a,device_b,port_b"


def railed(units=2, hosts=8, rails=4, spines=4, trunk=2, leaf_of=None, own_spines=False, ndr=False):
    """The adapter "cn001 mlx5_2" is on leaf1-2, or on the leaf of its unit that `leaf_of(slot, rail)` numbers."""
    plan, rate = Plan(), "4xNDR" if ndr else "4xEDR"

    def switch(name):
        if name not in plan.nodes:
            plan.add(name, f"MF0;{name}:MQM9700/U1" if ndr else None, switch=True, device_id=NDR if ndr else None)
        return name

    for unit in range(1, units + 1):
        leaves = {}
        for slot in range(hosts):
            for rail in range(rails):
                name, number = (
                    f"cn{(unit - 1) * hosts + slot + 1:03} mlx5_{rail}",
                    leaf_of(slot, rail) if leaf_of else rail,
                )
                plan.add(name, name)
                leaves[number] = switch(f"leaf{unit}-{number}")
                plan.connect(leaves[number], name, rate)
        for number, leaf in leaves.items():
            for spine in sorted(list(range(1, spines + 1)) * trunk):
                plan.connect(leaf, switch(f"spine{number}-{spine}" if own_spines else f"spine{spine}"), rate)
    for name in [name for name, node in plan.nodes.items() if node.switch and ndr]:
        plan.add(f"{name} sharp", "Mellanox Technologies Aggregation Node")
        plan.connect(name, f"{name} sharp", rate, ports=(65, 1))
    return plan


def name_of(plan, node):
    return next(name for name, each in plan.nodes.items() if each is node)


def peer(plan, name, port=1):
    node, there, _rate = plan[name].cables[port]
    return name_of(plan, node), there


def move(plan, end, to):
    """Take the cable out of `end`, a name and a port, and put it into `to`."""
    far, rate = peer(plan, *end), plan[end[0]].cables[end[1]][2]
    plan.unplug(*end)
    plan.connect(far[0], to[0], rate, (far[1], to[1]))


def swap(plan, one, other):
    move(plan, one, (one[0], 250))
    move(plan, other, one)
    move(plan, (one[0], 250), other)


def cables(plan):
    """Each once, a switch first, under the names that a plan would use."""
    names = {node.guid: name if node.switch else node.description for name, node in plan.nodes.items()}
    return [
        (name, port, names[far.guid], there)
        for name, node in plan.nodes.items()
        for port, (far, there, _rate) in sorted(node.cables.items())
        if node.switch and (not far.switch or node.guid < far.guid) and "Aggregation" not in far.description
    ]


def as_csv(plan):
    return "\n".join([HEADER, *(",".join(map(str, cable)) for cable in cables(plan))]) + "\n"


def as_ndt(plan):
    """Every cable from both ends, and a port that is not in use."""
    rows = [*cables(plan), *((b, there, a, here) for a, here, b, there in cables(plan))]
    lines = [f"{a.upper()},Port {here},{b},Port {there},Active,In-Scope" for a, here, b, there in rows]
    spare = f"{rows[0][0]},Port 199,,,Disabled,Disconnected"
    return "\n".join(["#Fields:StartDevice,StartPort,EndDevice,EndPort,State,Domain", *lines, spare]) + "\n"


def as_topo(plan):
    sections = {}
    for a, here, b, there in cables(plan):
        host, _space, adapter = b.partition(" ")
        far = f"HCA_4 {host} {adapter}/P{there}" if adapter else f"MQM8700 {b} P{there}"
        sections.setdefault(a, []).append(f"   P{here} -4x-50G-> {far}\n")
    return "# A topology\n\n" + "\n".join(
        f"MQM8700 {a} CFG: main=4x\n{''.join(lines)}" for a, lines in sections.items()
    )


def checked(cluster, *plan_files):
    """A fleet, or a made-up fabric as a saved file, with the role's defaults."""
    cluster = saved(cluster.text()) if isinstance(cluster, Plan) else cluster
    cluster.pattern_wanted, cluster.plan_files = True, [str(file) for file in plan_files]
    return cluster


def findings(cluster, *plan_files):
    return engine.diagnose(checked(cluster, *plan_files))


def found(cluster, *plan_files):
    return [(finding["id"], *finding["hosts"]) for finding in findings(cluster, *plan_files)]


def superpod():
    """128 hosts with 8 rails, in units of 32, on NDR."""
    return railed(units=4, hosts=32, rails=8, spines=16, trunk=2, ndr=True)


def spoil(plan):
    """Two rails swapped, one port missing, and a leaf short of 8 uplinks."""
    swap(plan, ("cn017 mlx5_2", 1), ("cn017 mlx5_3", 1))
    plan.unplug("cn042 mlx5_5")
    for port in range(57, 65):
        plan.unplug("leaf3-1", port)
    return plan
