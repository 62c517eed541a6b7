# SPDX-License-Identifier: GPL-3.0-or-later
"""Another program holds the lock of the real dpkg or rpm."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._pkg import copies, locks
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.errors import Failure

from tests.standins.packages import Package, write_tree
from tests.support.stack_roots import Root

HOLD = "import fcntl, sys, time; f = open(sys.argv[1], 'w'); fcntl.lockf(f, fcntl.LOCK_EX); print(); time.sleep({})"


@pytest.fixture(params=["deb", "rpm"])
def root(request, tmp_path, monkeypatch):
    found = Root(request.param, tmp_path, monkeypatch)
    found.install(Package("driver", "1-1", preun=f"touch {tmp_path}/script-ran"))
    return found


@contextmanager
def held(root, seconds):
    with subprocess.Popen([sys.executable, "-uc", HOLD.format(seconds), root.lock], stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        try:
            yield holder.pid
        finally:
            holder.kill()


def test_a_removal_and_its_rollback_wait_for_the_lock(root):
    kept = str(root.directory / "copies")
    copies.save(root.manager, ["driver"], kept)
    with held(root, 1):
        root.manager.remove(["driver"], insist=True)
    assert (root.directory / "script-ran").exists()
    with held(root, 1):
        copies.put_back(root.manager, kept, ["driver"])
    assert root.manager.installed() == {"driver": ["1-1"]}


def test_a_lock_taken_after_the_wait_costs_no_script(root, monkeypatch):
    monkeypatch.setattr(locks, "wait", lambda *given: None)
    with held(root, 1):
        root.manager.remove(["driver"], insist=True)
    assert (root.directory / "script-ran").exists()


def test_a_lock_that_stays_is_named_with_its_holder(root, monkeypatch):
    monkeypatch.setattr(locks, "TIMEOUT", 0.2)
    with held(root, 60) as pid, pytest.raises(Failure, match=rf"process {pid}\) has held .*{root.lock.name}"):
        root.manager.remove(["driver"], insist=True)
    root.manager.remove(["driver"])
    assert (root.directory / "script-ran").exists()


@pytest.mark.parametrize("step", ["fetch_needs", "install_files"])
def test_apt_waits_for_another_apt_that_only_downloads(tmp_path, monkeypatch, step):
    root = Root("deb", tmp_path, monkeypatch)
    settings = {
        "Dir": tmp_path,
        "Dir::State::status": tmp_path / "db/status",
        "Dir::Bin::dpkg": tmp_path / "bin/dpkg",
        "Dir::Log": tmp_path,
    }
    text = "".join(f'{name} "{value}";\n' for name, value in settings.items())
    empty = ("var/cache/apt/archives/partial/keep", "var/lib/apt/lists/partial/keep", "etc/apt/sources.list")
    write_tree(tmp_path, {"apt.conf": text} | dict.fromkeys(empty, ""))
    monkeypatch.setenv("APT_CONFIG", str(tmp_path / "apt.conf"))
    files, root.lock = root.build(Package("driver", "1-1")), tmp_path / "var/cache/apt/archives/lock"
    with held(root, 60) as pid:
        clock = SimpleNamespace(monotonic=time.monotonic, sleep=lambda _seconds: os.kill(pid, signal.SIGTERM))
        monkeypatch.setattr(locks, "time", clock)
        root.manager.fetch_needs(files, []) if step == "fetch_needs" else root.manager.install_files(files)
    assert "Could not get lock" in (tmp_path / "log/ofed.log").read_text()
    assert root.manager.installed() == ({"driver": ["1-1"]} if step == "install_files" else {})
