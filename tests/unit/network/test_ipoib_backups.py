from pathlib import Path

from ansible_collections.ibstack.infiniband.plugins.module_utils._ipoib import files
from ansible_collections.ibstack.infiniband.plugins.module_utils._system import transaction


def test_a_copy_of_our_file_is_kept_when_it_is_deleted(tmp_path, monkeypatch):
    monkeypatch.setattr(transaction, "state_path", lambda *parts: str(tmp_path / "backups"))
    copy = tmp_path / "ifcfg-ib1"
    copy.write_text(f"# {files.MARK}\nDEVICE=ib1\n")
    assert files.back_up([files.Change({"path": str(copy), "content": "rewritten"})]) is None
    directory = files.back_up([files.Change({"path": str(copy), "content": None})])
    assert Path(directory + str(copy)).read_text() == copy.read_text()
