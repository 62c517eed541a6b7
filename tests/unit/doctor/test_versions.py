"""The rows of compatibility, the three answers, the table of versions, and ports that are held down."""

import json
import re
from pathlib import Path

import pytest
import yaml
from ansible_collections.ibstack.infiniband.plugins.module_utils._fabric import abilities, queries, switch_firmware
from ansible_collections.ibstack.infiniband.plugins.module_utils._ofed import releases
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.commands import Result
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.inputs import Inputs
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.store import RUN, Store
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric import engine, files
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric.fleet import Fleet, Subnet
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._ib_rollout import report as rollout
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._ib_rollout.ledger import Ledger
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._report import document, page, versions, work
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._versions import hardware, rows
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._versions.answer import Versions, judge, matches
from hypothesis import given
from hypothesis import strategies as st

from tests.support.fabrics import fat_tree, fleet
from tests.support.release import python_output
from tests.unit.stacks.test_ofed_plan import card, kernel, mlnx
from tests.unit.stacks.test_ofed_plan import plan as plan_stack

ROOT = Path(__file__).parents[3]
LTS = {"version": "5.8-1.1.2.1", "firmware": "20.35.2000"}
BAD_PAIR = {"status": "broken", "adapter_firmware": "20.35", "switch_firmware": "<27.2010", "source": "ticket <7>"}


def cluster(firmware=None, site=(), changes=None, plan=None):
    plan = plan or fat_tree()
    found = fleet(plan, {name: {**LTS, **(changes or {}).get(name, {})} for name in plan.nodes})
    for switch in found.subnets[0].fabric["switches"]:
        name = re.search(";(.*):", switch["description"])[1]
        switch.update(model="MQM8700", firmware=(firmware or {}).get(name, "27.2010.4102"))
    for member in found.members.values():
        member.facts["stack"]["loaded"]["kind"] = "mlnx_ofed"
        member.compatibility = rows.parse(list(site))
    return found


def report_of(found):
    report = document.build(found, engine.diagnose(found), "now")
    versions.add(report, found)
    return report


@pytest.mark.parametrize(
    ("pattern", "version", "expected"),
    [
        ("24.10", "24.10-1.1.4.0", True),
        ("2.1", "2.10.0", False),
        ("27.2008.0232", "27.2008.232", True),
        (">=5.1", "23.10-0.5.5.0", True),
        (">=5.1", "4.9-7.1.0.0", False),
        (">5.1", "5.1-2.5.8.0", False),
        ("<=2.9", "2.9.3", True),
        ("2.9.1", "2.9", False),
        ("<2.9.1", "2.9", False),
        ("5.8-1.1.2.1", "5.8-1.1.2", True),
        ("<5", "unknown", False),
    ],
)
def test_patterns(pattern, version, expected):
    assert matches(pattern, version) is expected


@given(st.lists(st.integers(0, 30), min_size=1, max_size=3), st.lists(st.integers(0, 30), min_size=3, max_size=6))
def test_a_version_is_below_at_or_above_a_pattern(pattern, version):
    pattern, version = (".".join(map(str, fields)) for fields in (pattern, version))
    assert sum(matches(sign + pattern, version) for sign in ("<", "", ">")) == 1


@pytest.mark.parametrize(
    ("given_versions", "expected"),
    [
        (("doca", "3.0.0", "ConnectX-7", "28.45.1020", "31.2014.4044"), "tested together"),
        (("doca", "3.0.0", "ConnectX-7", "28.45.1020", "31.2010.1"), "tested together (driver and adapter only)"),
        (("mlnx_ofed", "5.8-1.1.2.1", None, "20.35.2000", None), "tested together (driver and adapter only)"),
        (("mlnx_ofed", "5.8-1.1.2.1", None, "20.35.2000", "27.2008.1"), "not known"),
        (("doca", "3.0.0", "ConnectX-7", "28.45.1021", None), "not known"),
        (("doca", "3.0.0", "ConnectX-7", None, None), "not known"),
        (("inbox", None, "ConnectX-3", "2.42.5000", None), "not known"),
        (("mlnx_ofed", None, "ConnectX-3", None, None), "not known"),
        (("mlnx_ofed", "5.1-0.6.6.0", "ConnectX-3", None, None), "known not to work"),
        (("doca", "2.9.1", "ConnectX-8", "40.44.1036", None), "known not to work"),
    ],
)
def test_the_three_answers(given_versions, expected):
    assert judge(Versions(*given_versions)).text() == expected


def test_the_sites_rows_outrank_the_vendors_only_for_what_they_name():
    case = Versions("doca", "2.9.1", "ConnectX-8", "40.44.1036", "35.1.1")
    other_parts = {"status": "tested", "adapter": "ConnectX-8", "switch_firmware": "35"}
    assert judge(case, rows.parse([other_parts])).status == "broken"
    assert judge(case, rows.parse([{**other_parts, "stack": "doca"}])).status == "tested"
    tested = Versions("doca", "3.0.0", None, "28.45.1020", "31.2014.4044")
    assert judge(tested, rows.parse({"status": "broken", "stack": "doca"})).source == "ib_compatibility"


def test_every_row_of_the_vendor_has_a_source_and_agrees_with_what_the_installer_refuses():
    assert all(row["source"].startswith("https://docs.nvidia.com/") for row in rows.vendor())
    for _since, ids, name, _instead in releases.DROPPED:
        assert set(ids) == set(hardware.ADAPTERS[name])
    for version, name in (("4.9-7.1.0.0", "ConnectX-3"), ("5.1-0.6.6.0", "Connect-IB"), ("24.10", "ConnectX-4")):
        refused = releases.dropped_cards("mlnx_ofed", version, [card("0x" + hardware.ADAPTERS[name][0])])
        assert bool(refused) == (judge(Versions("mlnx_ofed", version, name)).status == "broken")


def test_the_guides_example_and_rows_as_people_type_them():
    example = yaml.safe_load(re.search(r"```yaml\n(.*?)```", (ROOT / "docs/versions.md").read_text(), re.S)[1])
    assert len(Inputs("cn1", example).common["compatibility"]) == 2
    typed = '{"status": " Broken", "stack": "MLNX-OFED", "driver": ">= v5.1 ", "adapter": "connectx-3"}'
    clean = {"status": "broken", "stack": ["mlnx_ofed"], "driver": [">=5.1"], "adapter": ["ConnectX-3"]}
    assert rows.parse(typed) == rows.parse([clean])


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ({"stack": "doca"}, "status is None"),
        ({"status": "broken"}, "names too little"),
        ({"status": "tested", "stack": "doca", "driver": "2.9"}, "names too little"),
        ({"status": "broken", "driver": "2.9"}, "Set stack"),
        ({"status": "broken", "stack": "doca", "driver": 2.10}, "Put it in quotes"),
        ({"status": "broken", "switch_firmware": "latest"}, "not a version"),
        ({"status": "broken", "adapter": "CX7"}, "ConnectX-7"),
        ({"status": "broken", "switch_firmwar": "1"}, "Write 'switch_firmware'"),
        ("doca", "not a dictionary"),
    ],
)
def test_a_bad_row_is_refused(row, words):
    inputs = Inputs("cn1", {"ib_compatibility": [BAD_PAIR, row]})
    assert inputs.common["compatibility"] == []
    (refusal,) = inputs.refusals
    assert "ib_compatibility" in refusal
    assert "in row 2" in refusal
    assert words in refusal


def test_one_table_has_the_driver_the_adapter_and_the_switch():
    report = report_of(cluster({"leaf2": "27.2008.2500", "spine2": None}))
    host = ["mlnx_ofed 5.8-1.1.2.1", "", "20.35.2000"]
    assert [versions.cells(row)[1][:8] for row in report["versions"]] == [
        ["cn[005-008]", *host, "leaf2", "MQM8700", "27.2008.2500 (odd one out)", "not known"],
        ["cn[001-004]", *host, "leaf1", "MQM8700", "27.2010.4102", "tested together"],
        ["", "", "", "", "spine1", "MQM8700", "27.2010.4102", "not known"],
        ["", "", "", "", "spine2", "MQM8700", "not read", "not known"],
    ]  # fmt: skip
    assert [(each["id"], each["subject"]) for each in report["findings"]] == [("odd-switch-firmware", "leaf2")]
    assert "Versions: tested together on 4 hosts, not known on 4 hosts" in document.overview(report)
    assert "<td>27.2008.2500 (odd one out)</td>" in page.render(json.loads(json.dumps(report)))


@pytest.mark.parametrize(
    "firmware",
    [
        {"leaf1": None, "leaf2": None, "spine1": None},
        {"leaf1": "27.2010.04102"},
        {"leaf1": "31.2012.1024"},
        {"leaf1": "27.2008.1", "leaf2": "27.2008.1"},
    ],
)
def test_unread_other_chips_and_a_tie_are_no_fault(firmware):
    assert report_of(cluster(firmware))["verdict"] == "healthy"


def test_only_what_is_known_not_to_work_is_a_fault():
    old = dict.fromkeys(("leaf2", "spine2"), "27.2008.2500")
    report = report_of(cluster(old, [BAD_PAIR]))
    (finding,) = report["findings"]
    assert (finding["id"], finding["severity"], finding["subject"]) == ("versions-incompatible", "error", "leaf2")
    assert finding["hosts"] == ["cn005", "cn006", "cn007", "cn008"]
    assert "<td>ticket &lt;7&gt;</td>" in page.render(report)
    (finding,) = engine.diagnose(cluster(old, [{"status": "broken", "switch_firmware": "27.2008"}]))
    assert (finding["subject"], finding["hosts"]) == ("leaf2,spine2", [])


def test_a_card_that_the_driver_dropped_is_found_without_a_device():
    found = cluster()
    found.members["cn003"].facts["adapters"] = [card("0x1003")]
    (finding,) = engine.diagnose(found)
    assert finding["hosts"] == ["cn003"]
    assert finding["evidence"].startswith("mlnx_ofed 5.8-1.1.2.1 with ConnectX-3: known not to work (https://")


def test_the_driver_in_memory_counts():
    found = cluster()
    found.members["cn001"].facts["stack"]["loaded"] = {"kind": "mlnx_ofed", "version": "5.4-1.0.3"}
    found.members["cn002"].facts["stack"]["loaded"] = {"kind": "mlnx_ofed", "version": "5.8-1.1.2"}
    drivers = {host: row["driver"] for row in found.versions for host in row["hosts"]}
    assert (drivers["cn001"], drivers["cn002"]) == ("5.4-1.0.3", "5.8-1.1.2.1")


def test_new_firmware_is_no_change_of_cabling_and_released_files_have_none(tmp_path):
    (tmp_path / "snapshot").write_text(files.snapshot_text(cluster().fabric, "then"))
    now = cluster(dict.fromkeys(("leaf1", "leaf2", "spine1", "spine2"), "27.2012.1010"))
    now.snapshot = files.read(tmp_path / "snapshot")
    assert engine.diagnose(now) == []
    old = files.read(ROOT / "tests/unit/core/released/report.json")["fabric"]
    assert {row["switch_firmware"] for row in Fleet(subnets=[Subnet("old", old)]).versions} == {None}


def stack_change(variables, firmware="20.35.2000", **more):
    device = cluster(changes={"cn001": {"firmware": firmware}}).members["cn001"].devices()[0]
    facts = {"adapters": [card("0x101b", "mlx5_core")], "devices": [{**device, "pci": "0000:03:00.0"}]}
    return plan_stack(variables, **facts, **more)


def test_a_driver_change_gives_its_answer_before_it_starts(tmp_path):
    tested, unknown = (stack_change(mlnx("5.8-1.1.2.1"), firmware) for firmware in ("20.35.2000", "20.31.1014"))
    assert (tested["refused"], unknown["refused"]) == ("", "")
    assert "ConnectX-6 on firmware 20.35.2000: tested together (driver and adapter only), says" in tested["notices"][0]
    assert unknown["versions"] == ["MLNX_OFED 5.8-1.1.2.1 with ConnectX-6 on firmware 20.31.1014: not known"]
    schedule = {"batches": [["cn1", "cn2"]], "canaries": [], "need_consent": []}
    store = Store(tmp_path)
    store.save("rollout", RUN, schedule)
    for host in ("cn1", "cn2"):
        store.save("plans", host, {"ofed": {"versions": unknown["versions"]}})
        store.save("rollout-entry", host, {"steps": ["install"]})
    told = rollout.plan(schedule, Ledger(store).steps(), Ledger(store).versions())
    assert f"Versions of cn[1-2]: {unknown['versions'][0]}" in told


def test_a_change_that_is_known_not_to_work_is_refused_and_a_repair_is_not():
    row = {"status": "broken", "stack": "mlnx_ofed", "driver": "5.8", "adapter_firmware": "<20.36", "source": "T-7"}
    wanted = mlnx(ib_compatibility=[row], ofed_allow_switch=True)
    assert "firmware 20.35.2000: known not to work, says T-7" in stack_change(wanted)["refused"]
    assert stack_change({**wanted, "ofed_update_firmware": True})["refused"] == ""
    again = stack_change(wanted, has=["mlnx_ofed"], version="5.8-5.1.1.2", next_kernel=kernel(release="6.1"))
    assert (again["change"], again["refused"]) == ("install", "")


def test_site_yml_imports_none_of_this():
    actions = "_ib_summary, _ib_plan, _ib_observe, _ib_fleet"
    code = (
        f"import sys; from ansible_collections.ibstack.infiniband.plugins.action import {actions};"
        "from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core import inputs, variables;"
        "variables.settings_of(inputs.Inputs('cn1', {})); print(*sys.modules)"
    )
    loaded = python_output(code)
    assert (
        re.findall(r"ibstack\S*(?:versions|compatibility|held|abilities|firmware\.|switch_firmware)\S*", loaded) == []
    )


def ability(speeds="EDR HDR", widths=(1, 2, 4), supported="EDR HDR"):
    return {
        "supported_speeds": supported.split(),
        "enabled_speeds": speeds.split(),
        "supported_widths": [1, 2, 4, 12],
        "enabled_widths": list(widths),
    }


def with_abilities(rate, switch, adapter, others="4xHDR"):
    plan = fat_tree(rate=others)
    plan.set_rate("cn003", rate)
    found = cluster(plan=plan)
    ends = {(f"0x{plan['leaf1'].guid:016x}", 3): switch, (f"0x{plan['cn003'].guid:016x}", 1): adapter}
    found.subnets[0].abilities = {place: each for place, each in ends.items() if each}
    return found


@pytest.mark.parametrize(
    ("rate", "switch", "adapter", "ending"),
    [
        ("4xEDR", ability("EDR"), ability(), 'but "MF0;leaf1:MQM8700/U1" port 3 is held down to EDR'),
        ("1xEDR", ability(), ability("EDR", [1]), 'but "cn003 mlx5_0" port 1 is held down to 1xEDR'),
        ("2xHDR", ability(), ability(widths=[1, 2]), 'but "cn003 mlx5_0" port 1 is held down to 2x'),
        ("4xEDR", ability("EDR"), ability("EDR"), "and both are held down to EDR"),
        ("4xEDR", ability(), ability(), "both ends allow 4xHDR, so neither is held down"),
        ("4xEDR", ability(), ability("EDR", supported="EDR"), "run at 4xHDR"),
        ("4xEDR", ability("EDR"), None, "run at 4xHDR"),
        ("4xEDR", ability(), ability("", []), "run at 4xHDR"),
    ],
)
def test_which_end_is_held_down(rate, switch, adapter, ending):
    found = with_abilities(rate, switch, adapter)
    (finding,) = engine.diagnose(found)
    assert (finding["id"], finding["hosts"]) == ("cable-slow", ["cn003"])
    assert finding["evidence"].endswith(ending)
    assert ("ibportstate" in finding["fix"]) == ("held down to" in ending)
    ((_switch, (job,)),) = work.by_switch(found.fabric, [finding])
    assert ("eseat" in job.action) != ("held down to" in ending)


def test_a_snapshot_does_not_hide_the_held_end():
    found = with_abilities("4xEDR", ability("EDR"), ability())
    found.snapshot = {"fabric": cluster().fabric}
    (finding,) = engine.diagnose(found)
    assert finding["id"] == "cable-slowed"
    assert finding["evidence"].endswith("port 3 is held down to EDR")


def test_on_a_fabric_that_is_slow_throughout_one_held_end_is_a_finding_and_two_are_told():
    assert [each["id"] for each in engine.diagnose(with_abilities("4xEDR", ability("EDR"), ability(), "4xEDR"))] == [
        "cable-slow"
    ]
    report = report_of(with_abilities("4xEDR", ability("EDR"), ability("EDR"), "4xEDR"))
    assert report["findings"] == []
    assert any(line.startswith("Held down at both ends: at least 1 cable") for line in document.overview(report))


@pytest.mark.parametrize(
    ("chip", "printed", "expected"),
    [("c738", "09.03.8170", "9.3.8170"), ("cb20", "00.00.00", None), ("d2f2", "31.220.00", None)],
)
def test_a_version_that_vendstat_cannot_hold_is_not_read(chip, printed, expected):
    assert switch_firmware.parse(Result(0, f"hw_dev_id:   0x{chip}\nfw_version:  {printed}\n", "")) == expected


def test_extended_speeds_that_are_turned_off():
    text = (
        "LinkWidthEnabled:....4X\nLinkWidthSupported:....1X or 4X or 2X\nLinkSpeedSupported:....2.5 Gbps\n"
        "LinkSpeedEnabled:....2.5 Gbps\nLinkSpeedExtSupported:....53.125 Gbps or 106.25 Gbps\n"
        "LinkSpeedExtEnabled:....Extended link speeds disabled\nLinkSpeedExtSupported2:....212.5 Gbps\n"
    )
    found = abilities.parse(abilities.End("0x1", "1", "1"), text)
    assert (found["supported_speeds"], found["enabled_speeds"]) == (["SDR", "HDR", "NDR", "XDR"], ["SDR"])
    assert abilities.parse(abilities.End("0x1", "1", "1"), "") is None


def test_nothing_is_asked_after_the_deadline_and_all_before_it():
    assert queries.ask(range(1, 99), str, until=0) == {}
    assert len(queries.ask(range(1, 99), str, until=float("inf"))) == 98


def test_the_release_that_has_a_build_for_connectx_8_is_not_refused():
    assert judge(Versions("doca", "2.9.0", "ConnectX-8")).status == "unknown"


@pytest.mark.parametrize("key", ["adapter_firmware", "switch_firmware"])
def test_firmware_is_compared_only_with_that_of_the_same_chip(key):
    site = rows.parse([{"status": "broken", key: ["<28.39", ">20.40"]}])
    broken = {"16.35.4030": False, "20.39.1": False, "20.43.1": True, "28.38.1": True, "28.39.1": False, "?": False}
    assert {each: judge(Versions(**{key: each}), site).status == "broken" for each in broken} == broken


def test_firmware_that_is_bad_with_any_driver_refuses_no_driver_change():
    row = {"status": "broken", "adapter_firmware": "20.35"}
    assert stack_change(mlnx(ib_compatibility=[row], ofed_allow_switch=True))["refused"] == ""
