# SPDX-License-Identifier: GPL-3.0-or-later
"""A vendor's program only names the logs that hold the cause of its failure, and the rollback deletes them."""

import contextlib
import os
import re
import shutil
from typing import Iterator, List

from .._system.commands import tail
from .._system.errors import Failure, explain
from .._system.files import copy_file
from .job import Job

NAMED = re.compile(r"/[\w./+~-]+\.log\b")
QUOTED = 2


@contextlib.contextmanager
def kept_on_failure(job: Job) -> Iterator[None]:
    start = len(job.host.read_bytes(job.shell.log) or b"")
    try:
        yield
    except Failure as error:
        said = (job.host.read_bytes(job.shell.log) or b"")[start:].decode("utf-8", "replace")
        raise Failure("\n".join([str(error), *_keep(job, said.rpartition("\n$ ")[2])])) from error


def _keep(job: Job, said: str) -> List[str]:
    """`said` is the last program's output. Gives the lines for the user."""
    named = [path for path in dict.fromkeys(NAMED.findall(said)) if os.path.isfile(path) and path != job.shell.log]
    own = [path for pattern in ("/*logs/*", "/*logs/*/*") for path in job.host.glob(job.work + pattern)]
    found = list(filter(os.path.isfile, named + own))
    if not found:
        return []
    lines = [f"The end of {os.path.basename(path)}:\n{tail(job.host.read(path) or '')}" for path in named[-QUOTED:]]
    directory = os.path.splitext(job.shell.log)[0] + "-failed"
    shutil.rmtree(directory, ignore_errors=True)
    try:
        for path in found:
            below = path[len(job.work) :] if path.startswith(job.work + "/") else path
            copy_file(os.path.realpath(path), directory + os.path.normpath(below))
    except OSError as error:
        return [*lines, f"The logs could not be kept. {explain(error)}"]
    return [*lines, f"The logs are kept in {directory}."]
