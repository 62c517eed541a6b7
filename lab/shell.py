# SPDX-License-Identifier: GPL-3.0-or-later
"""Commands and files on a VM, over one shared ssh connection."""

from __future__ import annotations

import shlex
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from .common import LabError
from .qemu import Machine

SSH_FAILED, TIMED_OUT = 255, 124


@dataclass(frozen=True)
class Result:
    rc: int
    stdout: str
    stderr: str


class Shell:
    def __init__(self, name: str, machine: Machine, key: Path, directory: Path) -> None:
        self.name, self.machine = name, machine
        settings = {
            "IdentityFile": f'"{key}"', "IdentitiesOnly": "yes", "BatchMode": "yes", "LogLevel": "ERROR",
            "StrictHostKeyChecking": "no", "UserKnownHostsFile": "/dev/null", "KexAlgorithms": "curve25519-sha256",
            "ControlMaster": "auto", "ControlPath": f"{directory}/%r-%p", "ControlPersist": "600",
            "ConnectTimeout": "20", "ServerAliveInterval": "10", "ServerAliveCountMax": "6",
        }  # fmt: skip
        self.ssh_config = directory / f"{name}.ssh"
        self.ssh_config.write_text("".join(f"{option} {value}\n" for option, value in settings.items()))
        self.ssh = ["ssh", "-F", str(self.ssh_config), "-p", str(machine.ssh_port), "root@127.0.0.1"]

    def run(self, command: str, *, check: bool = True, timeout: float = 300, stdin: str | bytes = "") -> Result:
        """Run shell text as root."""
        data = stdin.encode() if isinstance(stdin, str) else stdin
        try:
            done = subprocess.run([*self.ssh, "--", command], input=data, capture_output=True, timeout=timeout)
            result = Result(done.returncode, *(text.decode(errors="replace") for text in (done.stdout, done.stderr)))
        except subprocess.TimeoutExpired:
            result = Result(TIMED_OUT, "", f"no end after {timeout:.0f} s")
        if check and result.rc:
            raise LabError(f"{self.name}: `{command}` exited with {result.rc}:\n{result.stdout}{result.stderr}")
        return result

    def wait_until(self, command: str, timeout: float = 60) -> Result:
        """Run shell text until it succeeds. The VM may be down meanwhile."""
        deadline = time.monotonic() + timeout
        while (result := self.run(command, check=False, timeout=max(timeout, 30))).rc:
            self.machine.ask("query-status")
            if time.monotonic() > deadline:
                console = self.machine.console.read_text(errors="replace")[-1500:] if result.rc == SSH_FAILED else ""
                raise LabError(
                    f"{self.name}: `{command}` still fails after {timeout:.0f} s:\n"
                    f"{result.stdout}{result.stderr}{console}"
                )
            time.sleep(1)
        return result

    def wait_for_boot(self, after: str = "") -> None:
        """Wait for the end of a boot other than the one with that id."""
        other = f'[ "$(cat /proc/sys/kernel/random/boot_id)" != "{after}" ]'
        self.wait_until(f"{other} && systemctl is-system-running --wait | grep -qE 'running|degraded'", 600)

    def read(self, path: str) -> str:
        return self.run(f"cat {shlex.quote(path)}").stdout

    def write(self, path: str, content: str | bytes, mode: int = 0o644) -> None:
        self.run(f"install -D --mode {mode:o} /dev/stdin {shlex.quote(path)}", stdin=content)

    def put(self, local: Path | str, remote: str) -> None:
        """Copy a file, or what a directory holds."""
        source, target = Path(local), shlex.quote(remote)
        if source.is_dir():
            archive = subprocess.run(["tar", "-c", "-C", source, "."], capture_output=True, check=True).stdout
            self.run(f"mkdir -p {target} && tar -x --no-same-owner -C {target}", stdin=archive)
        else:
            self.write(remote, source.read_bytes(), source.stat().st_mode & 0o777)

    def disconnect(self) -> None:
        """End the shared connection, so that the next command is a new login."""
        subprocess.run([*self.ssh[:-1], "-O", "exit", self.ssh[-1]], capture_output=True, stdin=subprocess.DEVNULL)
