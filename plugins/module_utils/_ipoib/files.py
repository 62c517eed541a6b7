# SPDX-License-Identifier: GPL-3.0-or-later
"""A set of file changes that can be shown, made and undone. Text is Latin-1, which carries any byte."""

import os
import stat
import tempfile
import time
from typing import Any, Dict, List, Optional

from .._files import file_diff, state_path, write_atomic, write_state
from .._host import Host
from .kernel import Failure
from .marks import MARK


class Change:
    """`content` None deletes. `expect`, if given, is the text that the new content was derived from."""

    def __init__(self, wish: Dict[str, Any]) -> None:
        self.path: str = wish["path"]
        self.new: Optional[bytes] = None if wish["content"] is None else wish["content"].encode("latin-1")
        self.old = Host().read_bytes(self.path)
        self.old_mode = 0o644 if self.old is None else stat.S_IMODE(os.stat(self.path).st_mode)
        self.new_mode = int(wish["mode"], 8) if wish.get("mode") else self.old_mode
        self.link = Host().readlink(self.path)
        # A file with our header may be the user's copy of one of ours, so nothing is deleted without a backup.
        self.foreign = self.old is not None and (self.new is None or MARK.encode() not in self.old[:200])
        if "expect" in wish and (self.old or b"").decode("latin-1") != wish["expect"]:
            raise Failure(f"{self.path} changed during this run. Run again.")

    def diff(self) -> Dict[str, str]:
        before, after = (None if each is None else each.decode("utf-8", "replace") for each in (self.old, self.new))
        return file_diff(self.path, before, after)

    def make(self) -> None:
        self._put(self.new, self.new_mode)

    def undo(self) -> None:
        if self.link and not os.path.lexists(self.path):
            os.symlink(self.link, self.path)
        self._put(self.old, self.old_mode)

    def _put(self, content: Optional[bytes], mode: int) -> None:
        if content is not None:
            write_atomic(self.path, content, mode)
        elif os.path.lexists(self.path):
            os.unlink(self.path)
            if self.path.endswith(".network.d/ibstack.conf") and not os.listdir(os.path.dirname(self.path)):
                os.rmdir(os.path.dirname(self.path))


def back_up(changes: List[Change]) -> Optional[str]:
    """Copy the files of others, and all that go, to a new folder, which no network tool reads. Returns the folder."""
    foreign = [each for each in changes if each.foreign]
    if not foreign:
        return None
    top = state_path("ipoib", "backups")
    os.makedirs(top, exist_ok=True)
    folder = tempfile.mkdtemp(prefix=time.strftime("%Y%m%dT%H%M%SZ-", time.gmtime()), dir=top)
    for each in foreign:
        write_atomic(folder + each.path, each.old or b"", each.old_mode)
    write_state(folder + "/backup.json", {"files": [each.path for each in foreign]})
    return folder
