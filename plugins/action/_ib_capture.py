# SPDX-License-Identifier: GPL-3.0-or-later
"""Read a host, and write its archive on the controller. What is to be replaced never reaches a file or a result."""

from __future__ import annotations

import json
import secrets
from pathlib import Path
from typing import TypeVar

from ..module_utils._facts.captured import Capture
from ..module_utils._system.errors import Failure
from ..module_utils._system.files import write_atomic
from ..module_utils._typing import Reply
from ..plugin_utils._capture import archive
from ..plugin_utils._capture.anonymize import anonymized
from ..plugin_utils._capture.pseudonyms import Pseudonyms
from ..plugin_utils._core import refusals, values
from ..plugin_utils._core.action import CycleAction, Failed
from ..plugin_utils._core.store import RUN, Key
from ..plugin_utils._core.variables import value_of

T = TypeVar("T")
# One for all hosts of a run, so that their captures fit together. It goes when the run ends.
SECRET: Key[str] = Key("capture-key")


class ActionModule(CycleAction):
    _VALID_ARGS = frozenset(("prepare",))

    def act(self) -> Reply:
        directory = Path(self._variable("ib_capture_dir", values.place))
        anonymize = self._variable("ib_capture_anonymize", values.boolean)
        if self._task.args.get("prepare"):
            self.store.save(SECRET, RUN, self.store.find(SECRET) or secrets.token_hex(32))
            return {"skipped": True}
        result = self.module("_ib_capture", {})
        if "capture" not in result:
            raise Failed(result)
        capture: Capture = json.loads(result["capture"])
        if anonymize:
            capture = anonymized(capture, Pseudonyms(self.store.load(SECRET)))
        path = directory / f"{self.host.replace('/', '_')}.tar.gz"
        try:
            if not self._task.check_mode:
                write_atomic(str(path), archive.pack(capture), 0o600)
        except OSError as error:
            remedy = "Name a directory that you can write to"
            reason = error.strerror or str(error)
            raise Failure(
                f"{self.host}: {refusals.sentence('ib_capture_dir', str(directory), reason, remedy)}"
            ) from None
        self._display.display(f"{'Would write' if self._task.check_mode else 'Written'}: {path}")
        return {"archive": str(path)}

    def _variable(self, name: str, parser: values.Parser[T]) -> T:
        given = value_of(self.variables, name, self._templar.template)
        try:
            return parser(given)
        except values.Invalid as error:
            raise Failure(f"{self.host}: {refusals.sentence(name, given, error.reason, error.remedy)}") from None
