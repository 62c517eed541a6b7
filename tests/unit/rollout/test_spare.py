import pytest
import yaml
from ansible_collections.ibstack.infiniband.plugins.module_utils._ib_rollout.spare import objection
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.commands import NOT_FOUND, Result
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.roles import COLLECTION

STANDBY, MASTER, DISCOVERING = 2, 3, 1


def guid(lid):
    return f"0x{lid:016x}"


def host(*lids, is_sm=True, state="ACTIVE"):
    ports = [{"number": 1, "guid": guid(lid), "is_sm": is_sm, "state": state} for lid in lids]
    return [{"name": f"mlx5_{index}", "ports": [port]} for index, port in enumerate(ports)]


def fabric(**subnets):
    """For each device, {lid: what the manager there answers}. None is listed by the master, and dead."""

    def run(argv, timeout):
        managers = subnets[argv[2]]
        if argv[0] == "saquery":
            record = "SMInfoRecord dump:\n LID...{0}\n GUID...{1}\n Priority...0\n SMState...{2}\n"
            return Result(0, "".join(record.format(n, guid(n), s or STANDBY) for n, s in managers.items()), "")
        lid = int(argv[-1])
        answer = f"sminfo: sm lid {lid} sm guid {guid(lid)}, activity count 9 priority 0 state {managers[lid]} X"
        return Result(0, answer, "") if managers[lid] else Result(255, "", "sminfo: iberror: failed: query")

    return run


@pytest.mark.parametrize(
    ("managers", "spare"),
    [
        ({1: MASTER, 2: STANDBY}, True),
        ({1: STANDBY, 2: MASTER}, True),
        ({1: MASTER}, False),
        ({1: MASTER, 2: None}, False),
        ({1: MASTER, 2: DISCOVERING}, False),
    ],
)
def test_another_manager_must_answer_for_itself(managers, spare):
    assert (objection(host(1), fabric(mlx5_0=managers)) is None) == spare


def test_the_hosts_own_second_port_is_no_spare():
    both = {1: MASTER, 2: STANDBY}
    assert "last working" in objection(host(1, 2), fabric(mlx5_0=both, mlx5_1=both))


def test_every_rail_needs_a_spare():
    assert "mlx5_1 port 1" in objection(host(1, 2), fabric(mlx5_0={1: MASTER, 5: STANDBY}, mlx5_1={2: MASTER}))


def test_a_host_that_manages_nothing_asks_nothing():
    assert objection(host(1, is_sm=False), fabric()) is None
    assert objection(host(1, state="DOWN"), fabric()) is None


def test_a_manager_that_cannot_ask_stays_up():
    assert "cannot ask" in objection(host(1), lambda argv, timeout: Result(NOT_FOUND, "", ""))


def test_every_reboot_of_a_role_follows_the_recheck():
    files = [file for file in COLLECTION.glob("roles/*/tasks/*.yml") if "ansible.builtin.reboot:" in file.read_text()]
    assert files
    for file in files:
        tasks = yaml.safe_load(file.read_text())
        before = tasks[: ["ansible.builtin.reboot" in task for task in tasks].index(True)]
        assert "recheck" in [task.get("ansible.builtin.include_role", {}).get("tasks_from") for task in before], file
