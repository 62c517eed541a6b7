# SPDX-License-Identifier: GPL-3.0-or-later
"""What one run leaves for the next. It is root's, and ends with the boot, as the counters do.

It is marshalled: importing json alone would cost a good part of a run. What is lost here is only read again.
"""

import contextlib
import marshal
import os
from typing import Any

DIRECTORY = "/run/ibstack-check"
FORMAT = 1


def path(name: str) -> str:
    with contextlib.suppress(OSError):
        os.mkdir(DIRECTORY, 0o700)
    return f"{DIRECTORY}/{name}"


def recall(name: str) -> Any:
    """None if there is nothing that this release can read."""
    try:
        with open(path(name), "rb") as stream:
            version, content = marshal.loads(stream.read())
    except (OSError, EOFError, ValueError, TypeError):
        return None
    return content if version == FORMAT else None


def keep(name: str, content: Any) -> None:
    """Another user's run leaves nothing, and its report says that no counters were compared."""
    with contextlib.suppress(OSError):
        replace(path(name), marshal.dumps((FORMAT, content)))


def replace(target: str, content: bytes) -> None:
    """A reader finds the old content or the new, and node_exporter does not take the temporary file for metrics."""
    temporary = f"{target}.{os.getpid()}~"
    try:
        with open(temporary, "xb") as stream:
            os.fchmod(stream.fileno(), 0o644)
            stream.write(content)
        os.replace(temporary, target)
    except OSError as error:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        raise OSError(error.errno, error.strerror, target) from None
