# SPDX-License-Identifier: GPL-3.0-or-later
"""Install, configure and start UFM. Success is a web interface that answers and a port that is ACTIVE."""

import os
import re
import shutil
import tempfile
import time
from typing import List, Optional, Sequence

from .._pkg import archive
from .._pkg.distribution import ENVIRONMENT
from .._subnet import ports
from .._system.commands import run
from .._system.errors import Failure
from .._system.files import Change, Diff, diff, write_atomic
from .._system.host import Host
from .._system.state import state_path
from .._system.transaction import back_up
from .._system.units import is_active, reload_systemd
from . import gv, product
from .product import STATE

INSTALL_LOG = state_path("ufm", "install.log")
INSTALL_TIMEOUT = 3600
POLL = 2


def install(host: Host, media: str, checksum: Optional[str]) -> None:
    if checksum:
        archive.verify(media, checksum, "ufm_checksum")
    # The installer works as the user ufmapp too, which must be able to read the media.
    directory = tempfile.mkdtemp(prefix="ibstack-ufm-", dir="/var/tmp")
    try:
        os.chmod(directory, 0o755)
        scripts = archive.find(archive.unpack(media, os.path.join(directory, "media")), "install.sh")
        if not scripts:
            raise Failure("ufm_source holds no install.sh. Give UFM Enterprise's ufm-<version>.<system>.x86_64.tgz.")
        STATE.write({**STATE.read(), "installing": True})
        quiet = {name: value for name, value in ENVIRONMENT.items() if name != "SYSTEMD_OFFLINE"}
        answer = run(["bash", "./install.sh", "-q"], INSTALL_TIMEOUT, quiet, os.path.dirname(scripts[0]))
    finally:
        shutil.rmtree(directory, ignore_errors=True)
    output = re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", answer.out + answer.err)
    write_atomic(INSTALL_LOG, output, 0o600)
    if answer.rc != 0 or not (product.config_path(host) and product.unit(host)):
        lines = [line.strip() for line in output.splitlines() if line.strip()]
        shown = [line for line in lines[:-6] if re.search(r"FAIL|ERROR", line, re.I)][:15] + lines[-6:]
        what = f"ended with {answer.rc}" if answer.rc else "left no gv.cfg or no service"
        raise Failure("\n".join([f"UFM's installer {what}. See {INSTALL_LOG} and /tmp/ufm_prereq.log.", *shown]))
    STATE.write({**STATE.read(), "installing": False})
    os.unlink(media)
    reload_systemd()


def configure(host: Host, settings: Sequence[gv.Setting], running: bool, write: bool) -> List[Diff]:
    """The diff. UFM reads the file as it starts, so a change under a running one is remembered as a restart due."""
    path, before = product.config_path(host), product.read_config(host)
    if path is None or before is None:
        if write:
            raise Failure(f"There is no {product.CONFIGS[0]}. Install UFM again.")
        return []
    try:
        after = gv.edit(before, settings)
    except gv.Unplaced as error:
        raise Failure(f"Cannot edit {path}: {error}. Correct ufm_config.") from None
    if after != before and write:
        change = Change({"path": path, "content": after, "mode": None})
        back_up("ufm", [change])
        if running:
            STATE.write({**STATE.read(), "outdated": product.run_id(host, product.unit(host) or "")})
        change.make()
    shown = [
        re.sub(r"(?im)^(.*(?:passw|secret|token|_key)[^=\n]*=).*$", r"\1 (hidden)", text) for text in (before, after)
    ]
    return [diff(path, *(text.encode("utf-8", "replace").decode() for text in shown))] if after != before else []


def enable(host: Host) -> None:
    _systemctl("enable", product.unit(host) or "")


def start(host: Host, restart: bool) -> None:
    unit = product.unit(host) or ""
    reload_systemd()
    if restart and not is_active(unit):
        run([product.SCRIPT, "stop"], INSTALL_TIMEOUT)  # It was started by hand.
    _systemctl("restart" if restart else "start", unit)


def _systemctl(verb: str, unit: str) -> None:
    since = f"--since=@{int(time.time())}"
    answer = run(["systemctl", verb, unit], INSTALL_TIMEOUT)
    if answer.rc != 0:
        said = run(["journalctl", "--no-pager", "--output=cat", "--lines=12", since, "--unit", unit]).out
        raise Failure(f"UFM did not {verb} ({unit}).\n{said.strip() or answer.err.strip()}")


def wait(host: Host, protocol: str, guid: Optional[str], timeout: float) -> None:
    deadline = time.monotonic() + timeout
    while True:
        down = [port for port in ports.read(host) if port["guid"] == guid and port["state"] != "ACTIVE"]
        faults = [f"{port['name']} is {port['state']}" for port in down]
        faults += [] if product.web_answers(protocol) else ["the web interface does not answer over " + protocol]
        if not faults:
            return
        if time.monotonic() >= deadline:
            raise Failure(
                f"UFM is not ready after {timeout:.0f} s (ufm_timeout): {' and '.join(faults)}. See `{product.SCRIPT} "
                f"status` and {product.ROOT}/files/log."
            )
        time.sleep(POLL)
