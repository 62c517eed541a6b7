# SPDX-License-Identifier: GPL-3.0-or-later
"""Install and remove packages from the host's repositories, starting no service and removing no bystander."""

from typing import List, Optional, Sequence

from .._system.commands import Result, run, tail
from .._system.errors import Failure
from .._system.host import Host
from .._system.units import reload_systemd
from . import locks

# With SYSTEMD_OFFLINE, systemctl ignores a package script's "start". Unlike policy-rc.d, it leaves no file behind
# when the run is cut off. mlnx-fw-updater flashes the adapters whenever it is installed, unless RUN_FW_UPDATER is no.
ENVIRONMENT = {
    "DEBIAN_FRONTEND": "noninteractive",
    "APT_LISTCHANGES_FRONTEND": "none",
    "NEEDRESTART_SUSPEND": "1",
    "RUN_FW_UPDATER": "no",
    "SYSTEMD_OFFLINE": "1",
    "ZYPP_LOCK_TIMEOUT": str(locks.TIMEOUT),
}
APT = [
    *("apt-get", "-y", "-q", "-o", f"DPkg::Lock::Timeout={locks.TIMEOUT}"),
    *("-o", "Dpkg::Options::=--force-confdef", "-o", "Dpkg::Options::=--force-confold"),
]
INSTALL = {
    "apt": [*APT, "install", "--no-install-recommends", "--no-remove"],
    "dnf": ["dnf", "-y", "--setopt=install_weak_deps=False", "install"],
    "yum": ["yum", "-y", "--setopt=skip_missing_names_on_install=False", "install"],
    "zypper": ["zypper", "--non-interactive", "install", "--no-recommends"],
}
# zypper: done, but a reboot or a restart of zypper is due, or a repository was skipped.
ZYPPER_DONE = (102, 103, 106)


def install(manager: str, names: List[str], options: Sequence[str] = ()) -> None:
    command = [*INSTALL[manager], *options, *names]
    if manager == "apt":
        finish_interrupted_dpkg()
    answer = locks.patiently(manager, lambda: _run(command))
    if answer.rc != 0 and manager == "apt":
        # Only now: a site with no internet has sources that never answer.
        _run([*APT, "update"])
        answer = locks.patiently(manager, lambda: _run(command))
    if answer.rc != 0 and not (manager == "zypper" and answer.rc in ZYPPER_DONE):
        raise _error("install", names, answer, "Give the host a repository that has them, and run again.")
    reload_systemd()


def remove(manager: str, names: List[str]) -> None:
    """dpkg and rpm refuse when another package needs one of these, where apt and dnf would remove that too."""
    if manager == "apt":
        finish_interrupted_dpkg()
    command = ["dpkg", "--remove"] if manager == "apt" else ["rpm", "--erase", "--allmatches"]
    answer = locks.patiently(manager, lambda: _run(command + names))
    if answer.rc != 0:
        raise _error("remove", names, answer, "Remove what needs them first.")
    reload_systemd()


def finish_interrupted_dpkg() -> None:
    # The work of a dpkg that still runs looks interrupted too.
    locks.wait("apt")
    if _run(["dpkg", "--audit"]).out.strip() or Host().listdir("/var/lib/dpkg/updates"):
        locks.patiently("apt", lambda: _run(["dpkg", "--force-confdef", "--force-confold", "--configure", "-a"]))


def _run(argv: List[str], timeout: Optional[float] = None) -> Result:
    return run(argv, timeout, ENVIRONMENT)


def _error(verb: str, names: List[str], answer: Result, remedy: str) -> Failure:
    said = tail(answer.out + answer.err, 12)
    return Failure(f"Could not {verb} {', '.join(names)} (exit code {answer.rc}). {remedy}\n{said}")
