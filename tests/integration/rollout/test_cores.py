"""The oldest and the newest ansible-core, and the oldest Python on hosts. All runs have fact injection off."""

import pytest

from tests.support import cores, release
from tests.support.containers import Cluster
from tests.support.simulated_hosts import SimulatedHosts

VARIABLES = {
    "ipoib_backend": "networkd",
    "ipoib_interfaces": [{"name": "ib0", "network": "10.254.0.0/16", "address_from": "hostname", "mtu": "2044"}],
}
RUN = {"variables": VARIABLES, "groups": {"ib_subnet_managers": ["n1"]}}


def converge(cluster, core, **inventory):
    options = {"env": {"PATH": cores.path_for(core)}, **RUN, **inventory}
    first, second = cluster.playbook("site.yml", **options), cluster.playbook("site.yml", **options)
    assert first.changed and not second.changed
    assert "DEPRECATION" not in first.output + second.output
    cluster["n1"].run("grep -r 10.254.0.1/16 /etc/systemd/network && dpkg -s opensm")


def test_the_newest_core():
    with Cluster({"n1": "debian13"}) as cluster:
        converge(cluster, "newest")


def test_core_2_16_with_python_3_6_on_the_host():
    python = cores.python("3.6").resolve()
    with Cluster({"n1": "debian12"}, [f"--volume={python.parents[1]}:{python.parents[1]}:ro"]) as cluster:
        assert cluster["n1"].run([python, "--version"]).stdout.startswith("Python 3.6")
        converge(cluster, "2.16", host_variables={"n1": {"ansible_python_interpreter": str(python)}})


@pytest.mark.long
@pytest.mark.parametrize(("core", "python"), [("2.16", "3.6"), ("newest", None)])
def test_a_rollout_with_a_missing_host_and_a_failure(core, python, tmp_path):
    python = python and cores.python(python).resolve()
    with SimulatedHosts(5, tmp_path, path=cores.path_for(core), python=python) as hosts:
        hosts.unreachable = {"cn05"}
        hosts.box.run("touch /hosts/cn03/fail")
        run = hosts.upgrade(ib_rollout_max_batch=2)
        assert "The rollout stopped: 1 failed" in run.output
        assert "DEPRECATION" not in run.output
        assert hosts.batches() == [["cn01"], ["cn02", "cn03"]]
        [(node, reason)] = hosts.out_of_service().items()
        assert (node, reason) == ("cn03", "ibstack: failed: Flash the firmware: the 'flash' chip is locked")


def test_all_host_code_imports_on_python_3_6(tmp_path):
    # UFM's client uses the module_utils that Ansible sends along.
    [ansible] = cores.environment("2.16").parent.glob("lib/*/site-packages/ansible")
    (tmp_path / "ansible").symlink_to(ansible)
    files = sorted(release.ROOT.glob("plugins/module_utils/**/*.py"))
    names = [".".join(file.relative_to(release.ROOT).with_suffix("").parts) for file in files]
    modules = [str(file) for file in release.ROOT.glob("plugins/modules/*.py")]
    script = (
        f"import importlib\nfor name in {names}: importlib.import_module(name)\n"
        f"for file in {modules}: compile(open(file, 'rb').read(), file, 'exec')"
    )
    status, output = release.run(cores.python("3.6"), "-B", "-c", script, cwd=release.ROOT, PYTHONPATH=str(tmp_path))
    assert status == 0, output


@pytest.mark.long
@pytest.mark.parametrize("core", ["2.16", "newest"])
def test_the_unit_tests(core):
    path = cores.path_for(core, "pytest", "hypothesis", "mypy", "types-netaddr", "types-pyyaml")
    status, output = release.run("python", "-m", "pytest", "-q", "-m", "not long", cwd=release.ROOT, PATH=path)
    assert status == 0, output[-5000:]
