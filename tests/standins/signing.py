# SPDX-License-Identifier: GPL-3.0-or-later
"""Throwaway GPG keys, made on first use, and the signatures that the vendors' media carry."""

import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support import cache

from .packages import call


@contextmanager
def _home():
    # Short, since the agent's socket lives in it.
    with tempfile.TemporaryDirectory(prefix="gpg", dir="/tmp", ignore_cleanup_errors=True) as home:
        try:
            yield home
        finally:
            call("gpgconf", "--homedir", home, "--kill", "gpg-agent")


def key(name="vendor"):
    """A directory with public.asc, public.gpg and secret.asc."""

    def build(into):
        with _home() as home:
            gpg = ["gpg", "--homedir", home, "--batch", "--passphrase", ""]
            call(*gpg, "--quick-generate-key", f"Stand-in {name} <{name}@example.invalid>", "rsa2048", "sign", "never")
            call(*gpg, "--output", into / "public.gpg", "--export")
            call(*gpg, "--output", into / "public.asc", "--armor", "--export")
            call(*gpg, "--output", into / "secret.asc", "--armor", "--export-secret-keys")

    return cache.directory(f"key-{name}", [], build, shelf="keys")


class Signer:
    def __init__(self, home):
        self.home = home

    def rpms(self, paths):
        macros = {"_gpg_path": self.home, "_gpg_name": "example.invalid", "__gpg": shutil.which("gpg")}
        call("rpmsign", *(f"--define={name} {value}" for name, value in macros.items()), "--addsign", *paths)

    def repository(self, kind, directory):
        signed, suffix = ("repodata/repomd.xml", ".asc") if kind == "rpm" else ("Release", ".gpg")
        path = Path(directory, signed)
        call("gpg", "--homedir", self.home, "--batch", "--armor", "--output", f"{path}{suffix}", "--detach-sign", path)


@contextmanager
def signer(name="vendor"):
    with _home() as home:
        call("gpg", "--homedir", home, "--batch", "--import", key(name) / "secret.asc")
        yield Signer(home)
