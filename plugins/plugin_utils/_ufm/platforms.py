# SPDX-License-Identifier: GPL-3.0-or-later
"""What UFM Enterprise wants of a system, from NVIDIA's installation guides and the output of its installer."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ...module_utils._system.release import System


SYSTEMS = ("el7", "el8", "el9", "ubuntu18", "ubuntu20", "ubuntu22", "ubuntu24")
PORTS = {"tcp": [80, 443, 2222, 3307, 8080, 8081, 8082, 8083, 8088, 8089], "udp": [6306, 8005]}
WEB_PORTS = (80, 443)
WEB_SERVERS = ("httpd", "apache2")
OLDEST_MLNX_OFED = 5

_EL = "sudo bc httpd php net-snmp net-snmp-libs net-snmp-utils mod_ssl libnsl telnet"
_UBUNTU = "sudo sqlite3 apache2 ssl-cert snmpd cron logrotate chrpath bc acl supervisor"
# As of UFM 6.23 for el9, and 6.10 for the others. The installer names whatever else its release wants.
PACKAGES = {
    "el8": f"{_EL} psmisc mariadb mariadb-server iptables".split(),
    "el9": (
        f"{_EL} wget mod_ldap sshpass lftp zip rsync qperf dos2unix libxslt sqlite mod_session cairo "
        "apr-util-openssl net-tools"
    ).split(),
    "ubuntu20": f"{_UBUNTU} libcurl4 python3.9".split(),
    "ubuntu22": f"{_UBUNTU} libcurl4".split(),
    "ubuntu24": _UBUNTU.split(),
}
# Each need is met by a package that matches its pattern. DRBD's tools have a name for each repository.
HA_PACKAGES = {"pacemaker": "pacemaker", "corosync": "corosync", "pcs": "pcs", "DRBD's tools": "drbd*-utils"}


def name(system: System) -> str:
    return f"{'el' if system['family'] == 'redhat' else system['distribution']}{system['major']}"


def of_media(source: str | None) -> str | None:
    """The system that the name of a tarball says it is for."""
    found = re.search(r"\.(el|ubuntu)(\d+)\.[^/]*$", (source or "").partition("?")[0], re.I)
    return found[1].lower() + found[2] if found else None
