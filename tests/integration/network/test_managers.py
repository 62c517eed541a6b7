"""Asking a fabric for its managers, with the real tools and the real opensm under ibsim."""

from ansible_collections.ibstack.infiniband.plugins.module_utils._subnet import managers as _managers
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.commands import run

from tests.support.ibsim import DEVICE, PORT, Fabric, port_guid, star, wait_for


def attached(fabric, node):
    return lambda argv, timeout: run(argv, timeout, env=fabric.env(node), cwd=str(fabric.directory))


def test_none_then_master_and_standby_then_a_dead_master(tmp_path):
    with Fabric(star(3), tmp_path) as fabric:
        runner = attached(fabric, "n3")
        assert _managers.managers(DEVICE, PORT, runner=runner) == []
        assert _managers.master(DEVICE, PORT, runner=runner).alive is False

        master = fabric.opensm("n1", priority=9)
        standby = fabric.opensm("n2", priority=4)
        master.reload()
        found = wait_for("two managers", lambda: len(f := _managers.managers(DEVICE, PORT, runner=runner)) == 2 and f)
        assert [(one["guid"], one["priority"]) for one in found] == [(port_guid(1), 9), (port_guid(2), 4)]
        assert found[0]["state"] == "master"
        assert _managers.manager_at(DEVICE, PORT, found[1]["lid"], runner=runner)["state"] == "standby"
        assert _managers.description(DEVICE, PORT, found[1]["lid"], runner=runner) == "n2"
        assert _managers.master(DEVICE, PORT, runner=runner).alive is True

        standby.stop()
        master.stop()
        assert _managers.managers(DEVICE, PORT, timeout=2, runner=runner) == []
        assert _managers.master(DEVICE, PORT, timeout=2, runner=runner).alive is False


def test_a_port_that_cannot_be_opened_is_unknown_not_empty(tmp_path):
    with Fabric(star(1), tmp_path) as fabric:
        fabric.opensm("n1")
        assert _managers.managers("mlx5_9", 1, runner=attached(fabric, "n1")) is None
        assert "cannot open mlx5_9" in _managers.master("mlx5_9", 1, runner=attached(fabric, "n1")).reason


def test_two_simulators_do_not_meet(tmp_path):
    with Fabric(star(2), tmp_path) as one, Fabric(star(2), tmp_path) as other:
        one.opensm("n1", partitions="Default=0x7fff : ALL=full;\nx=0x10 : ALL=full;\n")
        assert one.pkeys("n2") == {0xFFFF, 0x8010}
        assert other.pkeys("n2") == {0xFFFF}
        one.console('Unlink "n2"')
        assert '"n2"' not in one.run(["ibnetdiscover"], "n1").stdout
        assert '"n2"' in other.run(["ibnetdiscover"], "n1").stdout
