# SPDX-License-Identifier: GPL-3.0-or-later
import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._ib_adapter import tools
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.inputs import Inputs
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._ib_adapter import planner
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._ib_adapter.parameters import same
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._subnet.virtual import guid_prefix
from hypothesis import given
from hypothesis import strategies as st

IMAGE = {"psid": "MT_0000000223", "version": "20.39.1002"}


def read(**variables):
    inputs = Inputs("cn1", variables)
    return planner.settings(inputs), " ".join(inputs.refusals)


@pytest.mark.parametrize(
    ("variable", "typed", "clean"),
    [
        ("firmware", {"psid": " mt_0000000223", "version": "20_39_1002 "}, [IMAGE]),
        ("firmware", '[{"psid": "MT_0000000223", "version": "v20.39.1002"}]', [IMAGE]),
        ("port_type", " IB", {"all": "infiniband"}),
        ("port_type", {"3B:00.1": "ETH", "mlx4_0:2": "InfiniBand"}, {"0000:3b:00.1": "ethernet", "mlx4_0/2": "ib"}),
        ("settings", {"sriov_en": True, "NUM_OF_VFS": " 8", "X": None}, {"SRIOV_EN": "True(1)", "NUM_OF_VFS": 8}),
        ("vfs", "8", {"All": 8}),
    ],
)
def test_values_as_people_type_them(variable, typed, clean):
    found, refusals = read(**{f"ib_adapter_{variable}": typed})
    assert planner.in_use(found) and (found, refusals) == read(**{f"ib_adapter_{variable}": clean}) and not refusals


@pytest.mark.parametrize(
    ("variable", "value", "said"),
    [
        ("firmware", [{"psid": "MT_0000000223", "version": 20.39}], "[0].version is 20.39"),
        ("firmware", [{"version": "1.2.3"}], "[0].psid is not set"),
        ("firmware", [IMAGE, IMAGE], "ib_adapter_firmware[0] has it too"),
        ("firmware", [IMAGE | {"sorce": "x"}], "Write 'source'"),
        ("firmware", [IMAGE | {"source": "/x.bin"}], "a flash needs it"),
        ("port_type", "vpi", "Write infiniband or ethernet"),
        ("port_type", {1020.0: "ib"}, "Put the address in quotes"),
        ("settings", {"LINK_TYPE_P1": 2}, "Use ib_adapter_port_type"),
        ("settings", {"SRIOV_EN": "1 NUM_OF_VFS=2"}, "SRIOV_EN is given"),
        ("settings", {"--force": 1}, "not the name of a parameter"),
        ("vfs", 257, "at most 256"),
        ("vfs", True, "not a whole number"),
    ],
)
def test_bad_input(variable, value, said):
    assert said in read(ib_adapter_allow_flash=True, **{f"ib_adapter_{variable}": value})[1]


def test_a_host_with_no_variable_has_nothing_read():
    settings = {"ib_adapter": read(ib_adapter_allow_flash=True)[0]}
    assert planner.request(settings) == planner.Request()


CELLS = st.sampled_from(["IB(1)", "False(0)", "0", "4294967295", "AUTO_NEGOTIATE_WITH_FALLBACK(3)", "0x1f", "N/A"])
ROWS = st.dictionaries(
    st.from_regex(r"[A-Z][A-Z0-9_]{2,50}(\[[0-9]\])?", fullmatch=True),
    st.tuples(st.sampled_from(["   ", "*  ", " RO", "*RO"]), CELLS, CELLS, CELLS),
    max_size=8,
)


@given(ROWS, st.sampled_from([36, 48]))
def test_the_table_reads_the_same_at_every_width(rows, width):
    lines = [f"{mark}     {name:<{width}} {a:<15} {b:<15} {c:<16}" for name, (mark, a, b, c) in rows.items()]
    head = "Device #1:\nDevice type:    ConnectX7\n\nConfigurations:      Default   Current   Next Boot\n"
    tail = "\nThe '*' shows parameters with next value different from default/current value.\n-E- Failed to query"
    assert tools.parameters(head + "\n".join(lines) + tail) == {
        name: {"current": None if now == "N/A" else now, "next_boot": coming, "read_only": "RO" in mark}
        for name, (mark, _default, now, coming) in rows.items()
    }


def test_a_value_is_its_word_or_its_number():
    assert all(same("force_relax(1)", each) for each in ("1", "0x1", "FORCE_RELAX"))
    assert not any(same("force_relax(1)", each) for each in ("0", "per_mkey", "11"))


def test_guids_are_local_differ_by_host_and_port_and_never_change():
    prefixes = {guid_prefix(f"cn{host}", f"0000:{bus:02x}:00.0") for host in range(2000) for bus in range(8)}
    assert len(prefixes) == 16000 and {(each[:2], len(each)) for each in prefixes} == {("02", 14)}
    assert guid_prefix("cn1", "0000:3b:00.0") == "025198102305a1"
