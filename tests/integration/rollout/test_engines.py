"""Each way of getting the collection and of running it gives the same host."""

import json
import re
import shutil
from pathlib import Path

import pytest

from bench.runs import MITOGEN
from tests.standins.platforms import platform
from tests.support import cache, cores, release
from tests.support.cache import call
from tests.support.containers import Cluster, Run, image, ssh_key
from tests.support.containers_debian import PODMAN, bootstrap, layer

VARIABLES = {
    "ipoib_backend": "networkd",
    "ipoib_interfaces": [{"name": "ib0", "address": "10.254.0.7/16"}],
}
SAVED = "grep -rl 10.254.0.7/16 /etc/systemd/network"
LIMITS = "/etc/security/limits.d/90-ibstack-memlock.conf"
# Stands in for python:3.12-slim, which needs an image registry. It trusts what this machine trusts.
PYTHON_IMAGE = """
apt-get -qq update && apt-get -qq install python3-venv
python3 -m venv /usr/local
cp /mnt/trust/ca-certificates.crt /usr/local/ && /usr/local/bin/pip config --global set global.cert /usr/local/*.crt
"""
CONTAINERS_CONF = """
[containers]
netns = "host"
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
[engine]
runtime = "runc"
"""


@pytest.fixture(scope="module")
def converged():
    with Cluster({"n1": "debian12"}) as cluster:
        cluster.playbook("site.yml", variables=VARIABLES)
        yield cluster


def assert_mends(cluster, *argv, cwd, **environment):
    """The run puts back one missing file and changes nothing else."""
    cluster["n1"].run(["rm", "-f", LIMITS])
    status, output = release.run(*argv, cwd=cwd, **environment)
    run = Run(status, re.sub(r"\x1b\[[0-9;]*m|\r", "", output))  # ansible-runner gives Ansible a terminal.
    assert run.rc == 0 and run.changed == 1, run.output
    assert cluster["n1"].exists(LIMITS)
    return run


def test_from_a_checkout_under_any_name(converged, checkout):
    inventory = converged.inventory(variables=VARIABLES)
    assert_mends(converged, "ansible-playbook", "-i", inventory, "site.yml", cwd=checkout)


@pytest.mark.parametrize("origin", ["tarball", "git"])
def test_installed_elsewhere(origin, converged, tarball, tmp_path):
    source = tarball if origin == "tarball" else f"git+file://{release.checkout(tmp_path / 'repository')}"
    release.install(source, tmp_path / "installed")
    argv = ["ansible-playbook", "-i", converged.inventory(variables=VARIABLES), "ibstack.infiniband.site"]
    assert_mends(converged, *argv, cwd=tmp_path, ANSIBLE_COLLECTIONS_PATH=str(tmp_path / "installed"))


def test_through_ansible_runner(converged, checkout, tmp_path):
    inventory = converged.inventory(variables=VARIABLES)
    argv = ["ansible-runner", "run", tmp_path, "--project-dir", checkout, "--inventory", inventory, "-p", "site.yml"]
    assert_mends(converged, *argv, cwd=tmp_path)


def test_under_mitogen(converged, checkout):
    argv = ["ansible-playbook", "-i", converged.inventory(variables=VARIABLES), "site.yml"]
    assert_mends(converged, *argv, cwd=checkout, **MITOGEN)


def test_every_module_names_ansible_as_mitogen_needs():
    """It knows a Python module by this import, and runs any other as a script."""
    texts = {file.name: file.read_text() for file in release.ROOT.glob("plugins/modules/*.py")}
    assert [
        name for name, text in texts.items() if "def main" in text and "from ansible.module_utils." not in text
    ] == []


def test_ansible_builder_takes_the_definition(checkout, tarball, tmp_path):
    (checkout / "build").mkdir(exist_ok=True)
    (checkout / "build" / tarball.name).write_bytes(tarball.read_bytes())
    status, output = release.run("ansible-builder", "create", "--context", tmp_path, cwd=checkout)
    assert status == 0, output
    assert (tmp_path / "_build/collection" / tarball.name).exists()
    assert "netaddr" in (tmp_path / "_build/requirements.txt").read_text()


@pytest.mark.long
def test_through_the_execution_environment(converged, checkout, tarball, tmp_path):
    """The commands of docs/large-clusters.md."""
    bundle = Path("/etc/ssl/certs/ca-certificates.crt")
    trust = cache.directory("trust", [bundle], lambda into: shutil.copy(bundle, into))
    base, tag = layer("python", bootstrap("bookworm"), PYTHON_IMAGE, {"/mnt/trust": trust}), "localhost/ibstack-ee"
    (tmp_path / "containers.conf").write_text(CONTAINERS_CONF)
    podman = {"CONTAINERS_CONF": str(tmp_path / "containers.conf")}
    (checkout / "build").mkdir(exist_ok=True)
    shutil.copy(tarball, checkout / "build")
    build = ["ansible-builder", "build", "--tag", tag, "--context", tmp_path / "context", "-vvv"]
    build += [
        "--container-runtime=podman",
        f"--build-arg=EE_BASE_IMAGE={base}",
        "--extra-build-cli-args=--network=host",
    ]
    status, output = release.run(*build, cwd=checkout, **podman)
    assert status == 0, output[-5000:]

    for name in ("project", "inventory"):
        (tmp_path / "run" / name).mkdir(parents=True)
    shutil.copy(converged.inventory(variables=VARIABLES), tmp_path / "run/inventory")
    argv = ["ansible-runner", "run", tmp_path / "run", "--process-isolation", "--container-image", tag]
    argv += ["-p", "ibstack.infiniband.site", "--container-volume-mount", f"{ssh_key().parent}:{ssh_key().parent}"]
    assert_mends(converged, *argv, cwd=tmp_path, **podman)


@pytest.mark.long
def test_ansible_pull(tmp_path):
    repository, tools = release.checkout(tmp_path / "repository"), cores.environment("2.19")
    shared = {tools.parent, cores.python("3.11").resolve().parents[1], repository} - {Path("/usr")}
    volumes = [f"--volume={directory}:{directory}:ro" for directory in shared]
    with Cluster({"n1": image("debian12", install="git")}, volumes) as cluster:
        node = cluster["n1"]
        inventory = {"ib_nodes": {"hosts": {"n1": None, "n2": None}, "vars": {"ib_activate": False, **VARIABLES}}}
        inventory["ib_nodes"]["hosts"]["n2"] = {"ipoib_interfaces": []}
        node.write("/root/inventory.json", json.dumps(inventory))
        pull = f"LC_ALL=C.UTF-8 {tools}/ansible-pull -U file://{repository} -i /root/inventory.json site.yml"
        assert Run(0, node.run(pull).stdout).changed
        node.run(SAVED)
        assert not Run(0, node.run(pull).stdout).changed


@pytest.mark.long
def test_a_diskless_image_in_a_chroot(tmp_path):
    root, kernel = tmp_path / "image", platform("debian12").kernel
    root.mkdir()
    with Cluster({"n1": "debian12"}) as cluster:
        call("sh", "-c", f"{' '.join(PODMAN)} export {cluster['n1'].name} | tar -x -C {root}")
    call("sh", "-c", f"cp -a /dev/null /dev/urandom {root}/dev/")
    variables = {
        "ansible_connection": "community.general.chroot",
        "ansible_host": str(root),
        "ansible_python_interpreter": "/usr/bin/python3",
        "ib_activate": False,
        "ib_kernel": kernel,
        **VARIABLES,
    }
    (tmp_path / "inventory.json").write_text(json.dumps({"ib_nodes": {"hosts": {"image": variables}}}))
    argv = ["ansible-playbook", "-i", tmp_path / "inventory.json", "site.yml"]
    for changes in (True, False):
        run = Run(*release.run(*argv, cwd=release.ROOT, PATH=cores.path_for("2.19", "ansible")))
        assert run.rc == 0 and bool(run.changed) == changes, run.output
    call("chroot", root, "sh", "-c", f"{SAVED} && dpkg -s rdma-core")
