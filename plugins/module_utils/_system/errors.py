# SPDX-License-Identifier: GPL-3.0-or-later
"""What goes wrong, in words for the administrator."""

import errno
from typing import NamedTuple

REMEDIES = {
    errno.ENOSPC: "Free some space on that file system",
    errno.EDQUOT: "Free some space within the quota",
    errno.EROFS: "Mount that file system read-write",
    errno.EACCES: "Run as root, and check the path's permissions and SELinux label",
    errno.EPERM: "Run as root, and look for an immutable flag with lsattr",
    errno.EISDIR: "Move that directory away: a file belongs there",
    errno.ENOTDIR: "Move away the file that stands where a directory belongs",
    errno.EEXIST: "Move away the file that stands where a directory belongs",
    errno.ELOOP: "Remove the symbolic link that leads back to itself",
    errno.EBUSY: "Unmount what is mounted on that path",
    errno.EIO: "Look in dmesg for a failing disk",
}


class Failure(Exception):
    """The base of every error of the collection. Its text says what went wrong, and what to do about it."""


class Objection(NamedTuple):
    """Why something cannot be done, for a planner to refuse or a host to fail with."""

    reason: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.reason}. {self.remedy}"


def explain(error: Exception) -> str:
    if isinstance(error, Failure):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        remedy = REMEDIES.get(error.errno or 0, "Fix that")
        return f"{error.filename or 'A system call failed'}: {error.strerror}. {remedy}, and run again."
    return f"{type(error).__name__}: {error}. That is a bug in the collection: report it with the output of -vvv."
