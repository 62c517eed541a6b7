"""The rules for cables on a survey from UFM, which tells less than ibnetdiscover does."""

from types import SimpleNamespace

from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric import from_ufm, held
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric.fleet import Fleet

from tests.support.cabling import as_csv, findings, found, move, railed
from tests.support.fabrics import fat_tree

SPEEDS = ["SDR", "DDR", "QDR", "FDR", "EDR", "HDR", "NDR"]


def surveyed(plan, models=None, fastest=None, usual=("MQM8700", "HDR")):
    """As in UFM's own replies, every port supports everything, and has enabled what its hardware can do."""
    replies = {"systems": [], "ports": [], "links": [], "alarms": []}
    for name, node in plan.nodes.items():
        guid, kind = f"{node.guid:016x}", "switch" if node.switch else "host"
        model = (models or {}).get(name, usual[0])
        replies["systems"].append({"guid": guid, "system_name": name, "type": kind, "model": model})
        for number, (far, there, rate) in node.cables.items():
            port = {"name": f"{guid}_{number}", "systemID": guid, "active_speed": rate[2:], "active_width": rate[:2]}
            port["node_description"] = f"{name}:{number}" if node.switch else node.description
            port |= {"supported_speed": SPEEDS, "supported_width": ["1x", "2x", "4x", "8x", "12x"]}
            port["enabled_speed"] = SPEEDS[: SPEEDS.index((fastest or {}).get(name, usual[1])) + 1]
            replies["ports"].append(port | {"enabled_width": ["1x", "4x"]})
            link = {"source_guid": guid, "source_port": number, "destination_port": there}
            replies["links"].append(link | {"destination_guid": f"{far.guid:016x}"})
    client = SimpleNamespace(url="ufm", get=lambda path: replies[path.rpartition("/")[2]])
    return Fleet(subnets=[from_ufm.survey(client, {})])


def test_a_healthy_fabric_is_not_held_down():
    assert held.shortfalls(*surveyed(fat_tree()).subnets) == {}


def test_an_older_adapter_is_not_slow_and_a_slow_cable_is():
    plan = fat_tree()
    plan.set_rate("cn003", "4xEDR")
    assert found(surveyed(plan, fastest={"cn003": "EDR"})) == []
    (finding,) = findings(surveyed(plan))
    assert finding["evidence"].endswith("both ends allow 4xHDR, so neither is held down")


def test_uplinks_are_compared_within_a_model():
    plan = fat_tree(4, 4, 2, 2)
    plan.unplug("leaf4", 8)
    models = dict.fromkeys(plan.nodes, "MSB7800")
    assert found(surveyed(plan, models)) == [("uplinks-uneven",)]
    assert found(surveyed(plan, models | {"leaf4": "MSX6036"})) == []


def test_a_plan_with_cage_labels(tmp_path):
    plan = railed(ndr=True)
    (tmp_path / "plan").write_text(as_csv(plan).replace("leaf1-0,4,", "leaf1-0,2/2,"))
    assert found(surveyed(plan, usual=("MQM9700", "NDR")), tmp_path / "plan") == []


def test_a_plan_with_the_descriptions_of_switches(tmp_path):
    plan = fat_tree()
    (tmp_path / "plan").write_text(as_csv(plan).replace("leaf1,", "MF0;leaf1:MQM8700/U1,"))
    assert found(surveyed(plan), tmp_path / "plan") == []


def test_the_second_port_of_a_card_is_port_1_of_its_device(tmp_path):
    plan = railed()
    (tmp_path / "plan").write_text(as_csv(plan))
    move(plan, ("cn003 mlx5_1", 1), ("cn003 mlx5_1", 2))
    assert found(surveyed(plan), tmp_path / "plan") == []
