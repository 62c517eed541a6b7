# SPDX-License-Identifier: GPL-3.0-or-later
"""The collection as users get it: a copy of the checkout, a git repository of it, a tarball."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.cache import call

ROOT = Path(__file__).resolve().parents[2]


def clean_environment(**extra):
    """Nothing in it points at this checkout."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("ANSIBLE_", "PYTHONPATH"))}
    return {**kept, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", **extra}


def checkout(directory):
    """A git repository that holds the working tree as it is now."""
    for name in call("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
        if name and os.path.lexists(ROOT / name):
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, directory / name, follow_symlinks=False)
    git = ["git", "-C", directory, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for words in (["init", "--initial-branch=main"], ["add", "--all"], ["commit", "--message=Test"]):
        call(*git, *words)
    return directory


def tarball(directory):
    """Built from the real checkout, with whatever caches and environments lie in it."""
    call("ansible-galaxy", "collection", "build", "--output-path", directory, cwd=ROOT, env=clean_environment())
    [built] = directory.glob("ibstack-infiniband-*.tar.gz")
    return built


def install(source, directory):
    """Returns the installed collection's directory."""
    environment = clean_environment(ANSIBLE_COLLECTIONS_PATH=str(directory))
    directory.mkdir(parents=True, exist_ok=True)
    call("ansible-galaxy", "collection", "install", source, "-p", directory, cwd=directory, env=environment)
    return directory / "ansible_collections/ibstack/infiniband"


def run(*argv, cwd, **extra):
    """Exit status and all output."""
    done = subprocess.run(
        [str(word) for word in argv],
        cwd=cwd,
        env=clean_environment(**extra),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    return done.returncode, done.stdout


def python_output(code):
    """Of a fresh interpreter that can import the collection."""
    return subprocess.check_output([sys.executable, "-c", code], cwd=ROOT / "collections", text=True)
