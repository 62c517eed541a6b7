"""A fabric against its plan: the formats, the names, and each kind of difference."""

import csv
import io
import random
import re

import pytest
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric import files, gather, options
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric.cabling import export, panel
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric.fleet import Fleet, Member, Subnet
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric.model import FabricError, link_key
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.cabling import HEADER, as_csv, as_ndt, as_topo, cables, checked, findings, found, move, railed, swap
from tests.support.fabrics import fat_tree, fleet

SEEDS = range(12)
FACTORY = "MT4123 ConnectX6 Mellanox Technologies"


@pytest.fixture
def write(tmp_path):
    def to_file(text, name="plan"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return to_file


@pytest.fixture(params=SEEDS)
def site(request, write):
    """Chance, a fabric, and its plan in one of the formats."""
    rng = random.Random(request.param)
    sizes = rng.randint(2, 4), rng.randint(3, 6), rng.randint(2, 4), rng.randint(2, 3)
    plan = railed(*sizes) if request.param % 2 else fat_tree(*sizes)
    return rng, plan, write((as_csv, as_ndt, as_topo)[request.param % 3](plan))


def ids(*arguments):
    return [finding["id"] for finding in findings(*arguments) if finding["id"] != "cable-slow"]


def test_a_fabric_as_planned(site):
    _rng, plan, file = site
    assert found(plan, file) == []
    assert checked(plan, file).plan.matched == len(cables(plan))


def test_a_pulled_cable(site):
    rng, plan, file = site
    a, here, b, there = rng.choice(cables(plan))
    plan.unplug(a, here)
    (finding,) = findings(plan, file)
    assert (finding["id"], finding["severity"]) == ("cable-missing", "error")
    assert finding["subject"].lower() == f"{a} port {here} to {b} port {there}"
    assert finding["hosts"] == re.findall(r"cn\d+", b)


def test_a_cable_in_the_wrong_port(site):
    rng, plan, file = site
    a, here, b, there = rng.choice(cables(plan))
    move(plan, (a, here), (a, 99))
    (finding,) = findings(plan, file)
    assert (finding["id"], finding["subject"]) == ("cable-miswired", f"{b} port {there}")
    assert finding["evidence"] == f"leads to {a} port 99; the plan has {a} port {here}"


def test_doing_what_a_swap_says_puts_it_right(site):
    rng, plan, file = site
    swap(plan, *(cable[:2] for cable in rng.sample([each for each in cables(plan) if each[0].startswith("leaf")], 2)))
    (finding,) = findings(plan, file)
    assert finding["id"] == "cable-miswired"
    ends = re.fullmatch(r"swapped; exchange the ends at (.+) port (\d+) and (.+) port (\d+)", finding["evidence"])
    swap(plan, (ends[1], int(ends[2])), (ends[3], int(ends[4])))
    assert found(plan, file) == []


def test_an_extra_cable(site):
    rng, plan, file = site
    one, other = rng.sample([name for name, node in plan.nodes.items() if node.switch], 2)
    plan.connect(one, other, ports=(90, 91))
    (finding,) = (each for each in findings(plan, file) if each["id"] != "cable-slow")
    assert (finding["id"], finding["severity"]) == ("cable-unplanned", "warning")
    assert f"{one} port 90" in finding["subject"]


def test_the_repairs_of_any_mess_give_the_plan(site):
    rng, plan, file = site
    planned = {link_key(link) for link in checked(plan).fabric["links"]}
    for turn in range(12):
        one, other = rng.sample(cables(plan), 2)
        if turn % 3:
            swap(plan, one[:2], other[:2])
        else:
            move(plan, one[:2], (other[0], 100 + turn))
    repairs = [finding["repair"] for finding in findings(plan, file) if "repair" in finding]
    wrong, wanted = ([link_key(link) for each in repairs for link in each[key]] for key in ("wrong", "wanted"))
    now = {link_key(link) for link in checked(plan).fabric["links"]}
    assert (sorted(wrong), sorted(wanted)) == (sorted(now - planned), sorted(planned - now))


def test_three_cables_in_a_ring_are_three_moves(write):
    plan = fat_tree()
    file = write(as_csv(plan))
    swap(plan, ("leaf1", 1), ("leaf1", 2))
    swap(plan, ("leaf1", 2), ("leaf2", 1))
    assert sorted(found(plan, file)) == [("cable-miswired", host) for host in ("cn001", "cn002", "cn005")]


def test_a_device_that_is_off_is_one_finding(write):
    plan = railed()
    file = write(as_csv(plan))
    for port in list(plan["leaf2-1"].cables):
        plan.unplug("leaf2-1", port)
    for rail in range(4):
        plan.unplug(f"cn003 mlx5_{rail}")
    cluster = checked(plan, file)
    cluster.members = {name: Member(name, "listed") for name in ("cn001", "cn003")}
    assert sorted((each["id"], each["subject"]) for each in findings(cluster, file)) == [
        ("cable-missing", "cn003"),
        ("cable-missing", "leaf2-1"),
    ]


def test_a_plan_for_a_part_leaves_the_rest_to_the_pattern(write):
    plan = railed()
    rows = as_csv(plan).splitlines()[1:]
    uplinks, hosts = (
        write("\n".join([HEADER, *(row for row in rows if word in row)]), word) for word in ("spine", "mlx5")
    )
    assert found(plan, uplinks, hosts) == []
    swap(plan, ("cn003 mlx5_0", 1), ("cn003 mlx5_1", 1))
    assert found(plan, uplinks) == [("cable-unplanned",), ("rail-crossed", "cn003")]
    assert found(plan, uplinks, hosts) == [("cable-miswired", "cn003")]


def test_a_plan_that_could_not_be_compared_is_never_green(write):
    other = write(f"{HEADER}\nsw1,3,gpu1 mlx5_0,1\n")
    assert [(each["id"], each["severity"]) for each in findings(fat_tree(), other)] == [("cable-missing", "error")]
    assert [(each["id"], each["severity"]) for each in findings(Fleet(), other)] == [("fabric-not-checked", "error")]


def test_cables_of_a_subnet_that_was_not_read_are_not_missing(write):
    plan = fat_tree()
    file = write(as_csv(plan) + "far1,3,cn001 mlx5_1,1\n")
    assert ids(fleet(plan), file) == ["cable-missing"]
    cluster = fleet(plan, unsurveyed=[("cn001", "mlx5_1/1", "no answer")])
    assert ids(cluster, file) == ["fabric-not-checked"] * 2


def test_devices_with_no_name_go_by_their_place(write):
    plan = fat_tree()
    file = write(as_csv(plan))
    for name in ("leaf1", "leaf2", "spine1", "spine2"):
        plan[name].description = "Quantum Mellanox Technologies"
    assert [(each["id"], each["severity"]) for each in findings(plan, file)] == [("fabric-not-checked", "info")]
    plan["cn002"].description = FACTORY
    swap(plan, ("leaf1", 1), ("leaf2", 1))
    assert [(each["id"], each["severity"]) for each in findings(plan, file)] == [
        ("cable-miswired", "error"),
        ("fabric-not-checked", "warning"),
    ]


def test_a_switch_under_another_name_is_one_finding(write):
    plan = fat_tree()
    file = write(as_csv(plan))
    plan["leaf2"].description = "MF0;switch-1a2b3c:MQM8700/U1"
    assert [(each["id"], each["subject"]) for each in findings(plan, file)] == [("cable-miswired", "leaf2")]


def test_a_plan_with_factory_descriptions(write):
    plan = fat_tree()
    plan["cn001"].description = plan["cn002"].description = FACTORY
    file = write(as_ndt(plan))
    assert ids(plan, file) == ["fabric-not-checked"]
    plan.unplug("cn001")
    assert ids(plan, file) == ["cable-missing", "fabric-not-checked"]


def test_a_host_that_reported_its_port_outranks_the_description(write):
    plan = fat_tree()
    file = write(as_csv(plan))
    plan["cn001"].description, plan["cn002"].description = "cn002 mlx5_0", FACTORY
    assert found(fleet(plan), file) == []


@pytest.mark.parametrize(
    "row",
    [
        "MF0;leaf1:MQM8700/U1,Port 1,CN001 MLX5_0,Port 1",
        "0x0002c90200400030,P1,0x2c90300100041,1",
        "0002:c902:0040:0030,1.0,H-0002c90300100040,",
        "leaf1,1/1,cn001,1.00E+00",
        "leaf1,U1/P1,cn001.example.org,mlx5_0/P1",
        "cn001,cn001 mlx5_0,leaf1,01",
        'cn001/mlx5_0,1,\'leaf1,="1"',
        "leaf1,1,cn001,mlx5_0",
        "leaf1,1,cn001,U1/P1",
    ],
)
def test_names_and_ports_as_people_write_them(write, row):
    plan = fat_tree()
    text = as_csv(plan)
    assert "leaf1,1,cn001 mlx5_0,1\n" in text
    assert found(plan, write(text.replace("leaf1,1,cn001 mlx5_0,1", row))) == []


EXPORTS = {
    "semicolons": lambda text: text.replace(",", ";"),
    "unicode text": lambda text: text.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "mark and CR": lambda text: text.replace("\n", "\r").encode("utf-8-sig"),
    "title": lambda text: "sep=,\nCabling of hall 2,,,\n,,,\n" + text + ",,,\nTotal,12,,\n",
    "more columns": lambda text: "".join(f',{line},"5 m, ""blue""\nAOC"\n' for line in text.splitlines()),
    "typed": lambda text: text.replace(HEADER, "Device A,Port A,Device B,Port B").replace(",", " ,\u00a0"),
    "quoted": lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text),
    "twice": lambda text: text + "# leaf1,1,old,1\n" + text,
}


@pytest.mark.parametrize("form", EXPORTS)
def test_a_spreadsheets_export_gives_the_same(write, form):
    plan = fat_tree()
    text = as_csv(plan)
    swap(plan, ("leaf1", 1), ("leaf2", 2))
    assert found(plan, write(text)) == [("cable-miswired", "cn001", "cn006")]
    assert findings(plan, write(EXPORTS[form](text), "export")) == findings(plan, write(text))


@pytest.mark.parametrize("end", ["\r", "\r\n"])
def test_a_topo_file_with_other_line_ends(write, end):
    assert found(fat_tree(), write(as_topo(fat_tree()).replace("\n", end))) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "none of its first 50 lines names the four columns"),
        (HEADER, "lists no cable"),
        ("PK\x03\x04", "Save the sheet as CSV"),
        (f"{HEADER}\nleaf1,2-Jan,cn001,1", "line 2 has the port '2-Jan' of leaf1.*date"),
        (f"{HEADER}\nleaf1,46024,cn001,1", "line 2 has the port '46024'"),
        (f"{HEADER}\nleaf1,1,cn001,1\n,2,cn002,1", "line 3 has a port with no device"),
        (f"{HEADER}\nleaf1,,cn001,1", "line 2 has no port for leaf1"),
        (f"{HEADER}\nleaf1,3/2,cn001,1", "line 2 has the port 3/2, which cannot be placed on leaf1"),
        (f"{HEADER}\nleaf1,1,cn001,1\nleaf1,1,cn002,1", "line 2 and line 3 give leaf1 port 1 different cables"),
        (f"{HEADER}\nleaf1,1,leaf1,1", "same port at both ends"),
        (f"{HEADER}\ntwin,1,leaf1,5", "line 2 has twin, which names no single device"),
        (f'{HEADER}\nleaf1,1,cn001,1,"5 m\nleaf1,2,cn002,1\nleaf1,3,cn003,1\n', "a quote in line 2 is not closed"),
        ("MQM8700 leaf1\n P1 -> HCA cn001 P1\n P2 -> cn002\n", "line 3 is 'P2 -> cn002'"),
    ],
)
def test_a_bad_plan_is_refused(write, text, message):
    plan = fat_tree()
    plan["spine1"].description = plan["spine2"].description = "twin"
    with pytest.raises(FabricError, match=f'ib_fabric_plan is ".*/plan": .*{message}'):
        findings(plan, write(text))


def test_a_plan_that_is_absent_too_large_or_of_no_use(tmp_path):
    with pytest.raises(FabricError, match="No such file"):
        gather.check_plan({"plan": [str(tmp_path / "plan")]})
    with open(tmp_path / "plan", "wb") as huge:
        huge.truncate(2**30)
    with pytest.raises(FabricError, match="larger than the limit of 64 MiB"):
        gather.check_plan({"plan": [str(tmp_path / "plan")]})
    with pytest.raises(FabricError, match=r"ib_fabric_plan .* ib_fabric_survey is false"):
        options.read({"ib_fabric_plan": "plan.csv", "ib_fabric_survey": False}, lambda value: value)


@settings(max_examples=60)
@given(
    st.lists(st.sampled_from([*',,,;\n\n"/ 12', "leaf1", "cn001", "P1", " -> ", "mlx5_0", "\x00", "U1"]), max_size=30)
)
def test_any_text_is_read_or_refused(tmp_path_factory, parts):
    file = tmp_path_factory.getbasetemp() / "any"
    for start in (f"{HEADER}\nleaf1,", "X leaf1\nP1 -> X "):
        file.write_text(start + "".join(parts))
        try:
            assert findings(fat_tree(), file)
        except FabricError as error:
            assert str(error).startswith("ib_fabric_plan is")


def test_the_labels_of_ndr_and_split_ports(write):
    for device_id, ports, port, label in (
        ("0xd2f2", 65, 31, "16/1"),
        ("0xd2f2", 129, 7, "2/2/1"),
        ("0xd2f0", 81, 4, "2/2"),
    ):
        switch = {"device_id": device_id, "port_count": ports}
        assert panel.label(switch, port) == label
        for number in range(1, ports):
            written = tuple(map(int, panel.label(switch, number).split("/")))
            assert panel.number(switch, written) == panel.number(switch, (1, *written)) == number
    plan = railed(ndr=True)
    text = as_csv(plan).replace("leaf1-0,4,", "leaf1-0,2/2,").replace("leaf1-0,5,", "leaf1-0,Port 1/3/1,")
    assert found(plan, write(text)) == []


@pytest.mark.parametrize("port", ["Blade 3_Port 2/1", "L03/U2/P1"])
def test_a_directors_ports_and_inner_links(write, port):
    plan = fat_tree(1, 1, 1)
    plan["leaf1"].description, plan["spine1"].description = "MF0;big:MCS8500/L03/U2", "MF0;big:MCS8500/S01/U1"
    assert found(plan, write(f"{HEADER}\nBIG,{port},cn001 mlx5_0,1\n")) == []


@settings(max_examples=60)
@given(st.text(st.sampled_from("ab1 =+-@,;'#/:\t\u00e9"), min_size=1, max_size=8))
def test_todays_cabling_is_its_own_plan_and_stays_text(tmp_path_factory, description):
    plan = fat_tree()
    plan["leaf1"].description = plan["cn001"].description = description
    plan["spine1"].description, plan["cn002"].description = f"{description}x", f"cn002 {description}"
    file = tmp_path_factory.getbasetemp() / "cabling.csv"
    file.write_text(export.as_csv(checked(plan).wiring))
    assert found(plan, file) == []
    rows = list(csv.reader(io.StringIO(file.read_text())))
    assert len(rows) == 13
    assert all(re.match(r"[^\W\d]|'|0x[0-9a-f]{16}$", cell) for row in rows for cell in row[::2])


def test_each_public_capture_matches_its_own_cabling(shared_data, write):
    for path in shared_data.glob("fabric/ibnetdiscover-*"):
        subnets = [Subnet("", files.read(path)["fabric"])]
        if subnets[0].fabric["links"]:
            said = findings(Fleet(subnets=subnets), write(export.as_csv(Fleet(subnets=subnets).wiring)))
            assert [each for each in said if "repair" in each or each["subject"] == "the plan"] == [], path.name
