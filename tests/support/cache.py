# SPDX-License-Identifier: GPL-3.0-or-later
"""Build a thing once for each set of inputs, however many processes ask for it at the same time."""

import fcntl
import hashlib
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ibstack"


def digest(*inputs):
    """A short key. A Path counts by its content, anything else by its repr."""
    total = hashlib.sha256()
    for item in inputs:
        total.update(item.read_bytes() if isinstance(item, Path) else repr(item).encode())
        total.update(b"\0")
    return total.hexdigest()[:12]


@contextmanager
def locked(name):
    (ROOT / "locks").mkdir(parents=True, exist_ok=True)
    with open(ROOT / "locks" / name, "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def directory(name, inputs, build, shelf="standins"):
    """The directory that build(directory) filled for these inputs. An interrupted build leaves nothing that counts."""
    final = ROOT / shelf / f"{name}-{digest(*inputs)}"
    with locked(final.name):
        if not final.exists():
            partial = final.with_name(final.name + ".partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir(parents=True)
            build(partial)
            partial.rename(final)
    return final


def call(*argv, stdin="", **options):
    """Run a program and return its output; a failure raises with all that it said."""
    done = subprocess.run([str(word) for word in argv], input=stdin, capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, argv))} gave {done.returncode}:\n{done.stdout[-4000:]}{done.stderr}")
    return done.stdout
