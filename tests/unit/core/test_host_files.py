import multiprocessing
import os

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._system import files, release
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.host import Host
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.lock import LockTimeout, host_lock
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.state import StateError, Stored


def test_a_write_goes_through_a_link_and_leaves_no_temporary_file(tmp_path):
    (tmp_path / "real").write_text("old")
    (tmp_path / "link").symlink_to("real")
    files.write_atomic(str(tmp_path / "link"), "new", 0o600)
    assert (tmp_path / "link").is_symlink() and (tmp_path / "real").read_text() == "new"
    assert sorted(os.listdir(tmp_path)) == ["link", "real"]


def test_state_carries_its_format(tmp_path):
    stored = Stored(str(tmp_path / "role" / "state.json"), dict)
    assert stored.find() is None
    stored.write({"a": 1})
    assert stored.find() == {"a": 1, "format": 1}


@pytest.mark.parametrize(("text", "message"), [('{"format": 2}', "has format 2"), ('{"for', "is damaged")])
def test_state_that_must_not_be_acted_on(tmp_path, text, message):
    (tmp_path / "state").write_text(text)
    with pytest.raises(StateError, match=message):
        Stored(str(tmp_path / "state"), dict).find()


def hold(path, holding):
    with host_lock(path=path):
        holding.set()
        multiprocessing.Event().wait(60)


def test_the_lock_excludes_another_process_until_that_dies(tmp_path):
    path, forks = str(tmp_path / "lock"), multiprocessing.get_context("fork")
    holding = forks.Event()
    other = forks.Process(target=hold, args=(path, holding))
    other.start()
    assert holding.wait(30)
    with pytest.raises(LockTimeout), host_lock(0.1, path):
        pass
    other.kill()
    other.join()
    with host_lock(0, path), host_lock(0, path):
        pass


@pytest.mark.parametrize(
    ("file", "text", "expected"),
    [
        ("os-release", 'ID="rocky"\nID_LIKE="rhel centos fedora"\nVERSION_ID="9.4"\n', ("redhat", "rocky", 9)),
        ("os-release", "ID=ubuntu\r\nID_LIKE=debian\r\nVERSION_ID='24.04'\r\n", ("debian", "ubuntu", 24)),
        ("os-release", 'ID="sle_hpc"\nID_LIKE="suse"\nVERSION_ID="15.5"\n', ("suse", "sle_hpc", 15)),
        ("os-release", "ID=arch\n", (None, "arch", None)),
        ("redhat-release", "CentOS release 6.10 (Final)\n", ("redhat", "centos", 6)),
    ],
)
def test_systems(tmp_path, file, text, expected):
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc" / file).write_text(text)
    system = release.describe(Host(str(tmp_path)))
    assert (system["family"], system["distribution"], system["major"]) == expected
