import pytest
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.context import Context
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.inputs import Inputs
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._rdma_tuning import planner

from tests.support.plans import views

STOPPED = {"exists": True, "active": "inactive", "pid": None, "needs_reload": False}


def live_steps(description, memlock=None, kind="infiniband", **variables):
    inputs = Inputs("cn1", variables)
    settings = {"ib_common": inputs.common, "rdma_tuning": planner.settings(inputs)}
    device = {"name": "mlx5_0", "kind": kind, "virtual_function": False, "node_description": description}
    context = Context(
        "cn1",
        settings,
        facts={"devices": [device]},
        system={"hostname": "cn1.example.org", "systemd": True},
        units={"slurmd.service": {**STOPPED, "pid": 7}, planner.NDD: STOPPED},
        probe={"memlock": {"slurmd.service": memlock} if memlock else {}},
    )
    return [
        command.get("stdin") or command["argv"][-1]
        for command in views(planner.plan(context))["commands"]
        if command["step"] != "reload systemd"
    ]


@pytest.mark.parametrize(
    ("typed", "kibibytes"),
    [(" Unlimited", -1), ("infinity", -1), (1024, 1024), ("64G", 64 << 20), ("2 MiB", 2048), (False, None)],
)
def test_sizes(typed, kibibytes):
    assert planner.settings(Inputs("cn1", {"rdma_tuning_memlock": typed}))["memlock"] == kibibytes


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("rdma_tuning_memlock", "lots"),
        ("rdma_tuning_memlock_services", ["../ssh"]),
        ("rdma_tuning_node_description", 'a" ExecStart=/bin/x'),
        ("rdma_tuning_node_description", "%n"),
    ],
)
def test_bad_input(variable, value):
    inputs = Inputs("cn1", {variable: value})
    planner.settings(inputs)
    assert [line.split()[0] for line in inputs.refusals] == [variable]


def test_a_description_must_name_the_host():
    assert live_steps("MT4123 ConnectX6 Mellanox Technologies") == ["cn1 mlx5_0"]
    assert live_steps("cn10 mlx5_0") == ["cn1 mlx5_0"]
    assert live_steps("cn1 HCA-1") == []
    assert live_steps("cn1 HCA-1", rdma_tuning_node_description="%d@%h") == ["mlx5_0@cn1"]
    assert live_steps("anything", kind="scif") == []


def test_a_running_service_is_raised_and_never_lowered():
    assert live_steps("cn1", 8 << 20) == ["--memlock=unlimited:unlimited"]
    assert live_steps("cn1", -1, rdma_tuning_memlock="1G") == []


def test_nothing_live_changes_without_activation():
    assert live_steps("anything", 8 << 20, ib_activate=False) == []
