# SPDX-License-Identifier: GPL-3.0-or-later
"""A host that cannot run the modules: find a better Python, or say what to do."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ansible.release import __version__ as core_version

# The oldest Python that each ansible-core runs modules on; ours need 3.6.
_OLDEST = {(2, 16): (3, 6), (2, 17): (3, 7), (2, 18): (3, 8), (2, 19): (3, 8)}
_SYMPTOM = re.compile(r"SyntaxError|not found|No such file|requires (a minimum of )?Python|python-too-old", re.I)

_NO_ROOM = re.compile(
    r"No space left on device|Disk quota exceeded|Read-only file system|No usable temporary directory"
)
SEARCH = (
    "for name in python3 /usr/libexec/platform-python python3.13 python3.12 python3.11 python3.10 python3.9 python3.8 "
    'python3.7 python3.6; do "$name" -c \'import sys; print("python %d.%d %s" % '
    "(sys.version_info[0], sys.version_info[1], sys.executable))' 2>/dev/null; done; true"
)


def oldest(core: str = core_version) -> tuple[int, int]:
    major, minor = core.split(".")[:2]
    return _OLDEST.get((int(major), int(minor)), (3, 9))


def may_be_at_fault(result: Mapping[str, Any]) -> bool:
    words = " ".join(str(result.get(key, "")) for key in ("module_stdout", "module_stderr", "msg"))
    return bool(_SYMPTOM.search(words)) and not result.get("explained")


def usable(search_output: str, core: str = core_version) -> str | None:
    found = re.findall(r"^python (\d+)\.(\d+) (/\S+)", search_output, re.M)
    return next((path for major, minor, path in found if (int(major), int(minor)) >= oldest(core)), None)


def advice(host: str, configured: str | None, found: str | None, core: str = core_version) -> str:
    need = "Python {}.{} or later".format(*oldest(core))
    if found:
        return f'{host}: ansible_python_interpreter is "{configured}": it is not {need}. Set it to {found}.'
    message = (
        f"{host}: the host has no {need}. Install it: `yum install python3` on RHEL 7 and 8, "
        "`yum install rh-python36` from Software Collections on RHEL 6, `apt-get install python3` or "
        "`zypper install python3`. If it lands outside PATH, set ansible_python_interpreter."
    )
    return message if oldest(core) == (3, 6) else f"{message} For a host with Python 3.6, use ansible-core 2.16."


def no_room(result: Mapping[str, Any]) -> str | None:
    """Ansible unpacks each module on the host, and shows a traceback if it cannot."""
    found = _NO_ROOM.search(f"{result.get('module_stderr', '')} {result.get('module_stdout', '')}")
    return found and (
        f"Ansible cannot put its module in /tmp, or in TMPDIR if that is set: {found[0]}. Free some space there, or "
        "mount it read-write, and run again."
    )
