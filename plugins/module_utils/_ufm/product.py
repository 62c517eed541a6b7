# SPDX-License-Identifier: GPL-3.0-or-later
"""An installed UFM: where its files are, whether it runs, and whether its web interface answers."""

import http.client
import ssl
from typing import Optional

from .._system.host import Host
from .._system.state import Stored, state_path
from .._typing import TypedDict
from . import gv

ROOT = "/opt/ufm"
CONFIGS = (ROOT + "/files/conf/gv.cfg", ROOT + "/conf/gv.cfg")
LICENSES = ROOT + "/files/licenses"
SCRIPT = "/etc/init.d/ufmd"
UNITS = ("ufm-enterprise.service", "ufmd.service")
WEB_PATH = "/ufm_web/"


class State(TypedDict):
    """`outdated` is the `run_id` of a UFM that runs with an earlier gv.cfg."""

    installing: bool
    outdated: Optional[str]


STATE = Stored(state_path("ufm"), State, State(installing=False, outdated=None))


def config_path(host: Host) -> Optional[str]:
    return next((path for path in CONFIGS if host.exists(path)), None)


def read_config(host: Host) -> Optional[str]:
    """Decoded so that it is written back byte for byte."""
    path = config_path(host)
    data = host.read_bytes(path) if path else None
    return None if data is None else data.decode("utf-8", "surrogateescape")


def unit(host: Host) -> Optional[str]:
    """Older releases have only the init script, for which systemd makes ufmd.service."""
    for name in UNITS:
        if any(host.exists(f"{top}/systemd/system/{name}") for top in ("/etc", "/usr/lib", "/lib")):
            return name
    return UNITS[1] if host.exists(SCRIPT) else None


def is_installed(host: Host) -> bool:
    """An installation that was cut off does not count."""
    return bool(unit(host)) and not STATE.read(host)["installing"]


def protocol(host: Host) -> str:
    return (gv.value(read_config(host) or "", "ws_protocol") or "https").lower()


def manager_runs(host: Host) -> bool:
    """Whether UFM's own opensm runs, however it was started."""
    programs = (host.readlink(f"/proc/{pid}/exe") or "" for pid in host.listdir("/proc") if pid.isdigit())
    return any(program.startswith(ROOT + "/opensm/") for program in programs)


def run_id(host: Host, name: str) -> str:
    """Changes each time that the unit starts."""
    started = host.run(["systemctl", "show", "--property=ActiveEnterTimestampMonotonic", name]).out
    return f"{host.boot_id()}:{started.partition('=')[2].strip()}"


def web_answers(scheme: str, timeout: float = 5) -> bool:
    """On this host only, and with no credentials. The certificate is UFM's own, so it is not checked."""
    connection = http.client.HTTPConnection("127.0.0.1", timeout=timeout)
    if scheme != "http":
        context = ssl.create_default_context()
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
        connection = http.client.HTTPSConnection("127.0.0.1", timeout=timeout, context=context)
    try:
        connection.request("GET", WEB_PATH)
        status = connection.getresponse().status
        return status < 500 and status != 404
    except (OSError, http.client.HTTPException):
        return False
    finally:
        connection.close()
