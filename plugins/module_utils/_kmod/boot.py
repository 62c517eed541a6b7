# SPDX-License-Identifier: GPL-3.0-or-later
"""What the next boot brings: its kernel, and whether that takes only signed modules."""

import fnmatch
import re
import shlex
from typing import Any, Dict, List, NamedTuple, Optional

from .._system.host import Host

GRUB_FILES = ("/boot/grub/grub.cfg", "/boot/grub2/grub.cfg", "/boot/efi/EFI/*/grub.cfg")
LOADER_DIRECTORIES = ("/boot/loader", "/boot/efi/loader", "/efi/loader")
SECURE_BOOT = "SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
# shim sets this after `mokutil --disable-validation`; the kernel then treats Secure Boot as off.
VALIDATION_OFF = "MokSBStateRT-605dab50-e046-4300-abb6-3dd810dd8b23"
EFI_VARIABLES = "/sys/firmware/efi/efivars/"
IMAGE = re.compile(r"(?:^|/)(?:vmlinu[xz]|Image)-([^/\s]+)$")


# A menu entry answers to each of its `labels`. It boots a kernel or opens a submenu.
class Entry(NamedTuple):
    labels: List[str]
    kernels: List[str]
    children: List[Any]


def running_kernel(host: Host) -> Optional[str]:
    banner = re.match(r"Linux version (\S+)", host.read("/proc/version") or "")
    return host.value("/proc/sys/kernel/osrelease") or (banner.group(1) if banner else None)


def version_key(text: str) -> List[Any]:
    """Orders releases as rpm does: a number is newer than a word."""
    return [(1, int(part)) if part.isdigit() else (0, part) for part in re.findall(r"[0-9]+|[A-Za-z]+", text)]


def next_kernel(host: Host) -> Optional[str]:
    """The boot loader's default, else the newest kernel in /boot. None on a host that boots from elsewhere."""
    chosen = _from_grub(host) or _from_systemd_boot(host)
    if chosen:
        return chosen
    releases = [_release(name) for name in host.listdir("/boot") if "rescue" not in name]
    return max(filter(None, releases), key=version_key, default=None)


def _release(image: str) -> Optional[str]:
    found = IMAGE.search(image)
    return found.group(1) if found else None


def _from_grub(host: Host) -> Optional[str]:
    for path in (path for pattern in GRUB_FILES for path in host.glob(pattern)):
        text = host.read(path) or ""
        menu = _menu(host, text)
        if not menu:
            continue
        saved = host.read(path.rpartition("/")[0] + "/grubenv") or host.read("/boot/grub2/grubenv") or ""
        variables = dict(re.findall(r"^(\w+)=(.*)$", saved, re.M))
        defaults = [each for each in re.findall(r"^\s*set default=(.*)$", text, re.M) if "next_entry" not in each]
        # RHEL's fallback counting sets a default further down, inside a condition that a good boot never meets.
        default = defaults[0].strip().strip("\"'") if defaults else "0"
        if "saved_entry" in default:
            default = variables.get("saved_entry", "0")
        entry = _select(menu, variables.get("next_entry") or default) or _select(menu, "0")
        return entry.kernels[0] if entry and entry.kernels else None
    return None


def _menu(host: Host, text: str) -> List[Entry]:
    top = Entry([], [], [])
    open_entries = [top]
    for line in text.splitlines():
        words = line.split()
        if not words:
            continue
        if words[0] in ("menuentry", "submenu"):
            entry = Entry(_labels(line), [], [])
            open_entries[-1].children.append(entry)
            open_entries.append(entry)
        elif words[-1] == "{":
            open_entries.append(Entry([], [], []))
        elif words[0] == "}" and len(open_entries) > 1:
            open_entries.pop()
        elif words[0] in ("linux", "linux16", "linuxefi") and len(words) > 1:
            open_entries[-1].kernels.extend(filter(None, [_release(words[1])]))
        elif words[0] == "blscfg":
            open_entries[-1].children.extend(_loader_entries(host, "/boot/loader"))
    return top.children


def _labels(line: str) -> List[str]:
    try:
        words = shlex.split(line)
    except ValueError:
        return []
    return words[1:2] + [word for flag, word in zip(words, words[1:]) if flag in ("--id", "$menuentry_id_option")]


def _select(menu: List[Entry], choice: str) -> Optional[Entry]:
    """A choice is a number, a title or an id; `>` leads into a submenu."""
    first, _sign, rest = choice.partition(">")
    for index, entry in enumerate(menu):
        if first == str(index) or first in entry.labels:
            return _select(entry.children, rest or "0") if entry.children else entry
    return None


def _loader_entries(host: Host, directory: str) -> List[Entry]:
    """Boot Loader Specification entries, newest first."""
    entries = []
    for path in sorted(host.glob(directory + "/entries/*.conf"), key=version_key, reverse=True):
        fields = _fields(host.read(path))
        name = path.rpartition("/")[2]
        release = _release(fields.get("linux", "")) or fields.get("version")
        labels = [name[: -len(".conf")], name, fields.get("title", name), fields.get("id", name)]
        entries.append(Entry(labels, [release] if release else [], []))
    return entries


def _fields(text: Optional[str]) -> Dict[str, str]:
    return dict(re.findall(r"^(\w+)[ \t]+(.*\S)", text or "", re.M))


def _from_systemd_boot(host: Host) -> Optional[str]:
    for directory in LOADER_DIRECTORIES:
        pattern = _fields(host.read(directory + "/loader.conf")).get("default", "*")
        for entry in _loader_entries(host, directory):
            if entry.kernels and fnmatch.filter(entry.labels, pattern):
                return entry.kernels[0]
    return None


def secure_boot(host: Host) -> Optional[bool]:
    if not host.isdir("/sys/firmware/efi"):
        return False if host.live else None
    state = host.read_bytes(EFI_VARIABLES + SECURE_BOOT) or host.read_bytes(
        f"/sys/firmware/efi/vars/{SECURE_BOOT}/data"
    )
    if not state:
        return False if host.listdir(EFI_VARIABLES) else None
    return state[-1] == 1 and (host.read_bytes(EFI_VARIABLES + VALIDATION_OFF) or b"\0")[-1] != 1


def signatures_enforced(host: Host) -> Optional[bool]:
    """Secure Boot, lockdown and module.sig_enforce each make the kernel refuse an unsigned module."""
    lockdown = host.value("/sys/kernel/security/lockdown") or "[none]"
    if host.value("/sys/module/module/parameters/sig_enforce") == "Y" or "[none]" not in lockdown:
        return True
    return secure_boot(host)
