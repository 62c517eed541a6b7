# SPDX-License-Identifier: GPL-3.0-or-later
"""The doctor's playbooks under real Ansible, where no adapter is needed."""

import shutil
import subprocess

import pytest

from tests.support.containers import Cluster, environment
from tests.support.sysfs import NO_MANAGER, Tree


def sosreport(directory, arguments):
    """Through a shell, from the directory that the report lies in."""
    return subprocess.run(
        ["sh", "-c", 'exec ansible-playbook ibstack.infiniband.sosreport "$@"', "sh", *arguments],
        cwd=directory,
        env=environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["-e", "ib_health_sosreport='my report/'"], 0, "id: no-subnet-manager"),
        (["-e", "{ib_health_sosreport: my report, ib_health_expect: {ports: 2}}"], 2, "shows no-subnet-manager."),
        (["-e", "ib_health_sosreport=."], 2, "no directory that holds sys/"),
        ([], 2, "ib_health_sosreport is not set"),
    ],
)
def test_a_saved_host(tmp_path, arguments, status, words):
    card = Tree(tmp_path / "my report").adapter()
    card.port()
    card.port(**NO_MANAGER)
    done = sosreport(tmp_path, arguments)
    assert (done.returncode, words in done.stdout) == (status, True), done.stdout


def test_a_report_of_the_infiniband_plugin_alone_has_no_sys_directory(tmp_path):
    (tmp_path / "sos_commands/infiniband").mkdir(parents=True)
    (tmp_path / "sos_commands/infiniband/ibstat").write_text("CA 'mlx5_0'\n\tPort 1:\n\t\tState: Down\n")
    done = sosreport(tmp_path, ["-e", "ib_health_sosreport=."])
    assert (done.returncode, "The report shows link-down." in done.stdout) == (2, True), done.stdout


def test_a_saved_host_may_be_packed(tmp_path):
    Tree(tmp_path / "all/cn017").adapter().port(**NO_MANAGER)
    shutil.make_archive(tmp_path / "cn017", "gztar", tmp_path / "all", "cn017")
    done = sosreport(tmp_path, ["-e", "ib_health_sosreport=cn017.tar.gz"])
    assert (done.returncode, "The report shows no-subnet-manager." in done.stdout) == (2, True), done.stdout


def test_a_host_with_no_adapter_fails_unless_it_is_an_image():
    with Cluster({"n1": "debian12"}) as cluster:
        image = cluster.role("ib_health")
        assert "Not checked: ib_activate is false" in image.output
        live = cluster.role("ib_health", variables={"ib_activate": True}, check=False)
        assert (live.rc, live.changed, "adapter-absent" in live.output) == (2, 0, True), live.output
        assert "Wait for" not in live.output
