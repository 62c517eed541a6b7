# SPDX-License-Identifier: GPL-3.0-or-later
"""Read a kernel module as modinfo and modprobe do, with neither: they may be absent, and cost a process each."""

import mmap
import os
import struct
from typing import Dict, List, NamedTuple, Optional, Tuple, Union

from . import x509
from .compression import expand

MAGIC = b"\x7fELF"
SIGNATURE_MARK = b"~Module signature appended~\n"
SIGNATURE_HEAD = struct.Struct(">2xBBB3xI")
PKCS7 = 2
COMMON_NAME = b"\x06\x03\x55\x04\x03"
SHN_ABS = 0xFFF1
VERSION_RECORD = 64


class Section(NamedTuple):
    offset: int
    size: int
    link: int


class Symbol(NamedTuple):
    name: str
    section: int
    value: int


# A symbol's version is its CRC; None in a kernel built without CONFIG_MODVERSIONS.
Symbols = Dict[str, Optional[int]]


def read(path: str) -> Optional["Module"]:
    """The module in a .ko, .ko.gz, .ko.xz or .ko.zst file; None if there is none."""
    try:
        if not os.path.isfile(path):
            return None
        with open(path, "rb") as stream:
            head = stream.read(len(MAGIC))
            if head == MAGIC:
                # Vendor builds keep tens of megabytes of debug data that nothing here looks at.
                return parse(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ))
            return parse(expand(head + stream.read()) or b"")
    except (OSError, ValueError):
        return None


def parse(data: Union[bytes, mmap.mmap]) -> Optional["Module"]:
    try:
        return Module(data)
    except (ValueError, LookupError, OverflowError, struct.error):
        return None


def build_id(note: Optional[bytes]) -> Optional[str]:
    """The id in a .note.gnu.build-id section, from a file or from /sys/module/*/notes."""
    return note[16:].hex() or None if note and note[12:16] == b"GNU\0" else None


def _string(data: bytes, start: int = 0) -> str:
    end = data.find(b"\0", start)
    return data[start : end if end >= 0 else None].decode("utf-8", "replace")


class Module:
    def __init__(self, data: Union[bytes, mmap.mmap]) -> None:
        if data[:4] != MAGIC:
            raise ValueError("not ELF")
        self._data = data
        self._wide = data[4] == 2
        self._order = "<" if data[5] == 1 else ">"
        self._table: List[Section] = []
        self._named: Dict[str, Section] = {}
        self._read_sections()
        lines = self._bytes(self._named[".modinfo"]).decode("utf-8", "replace").split("\0")
        self.info = dict(line.split("=", 1) for line in lines if "=" in line)
        self.name = self.info.get("name")
        self.version = self.info.get("version")
        self.srcversion = self.info.get("srcversion")
        self.vermagic = self.info.get("vermagic", "").strip() or None
        self.depends = [name.replace("-", "_") for name in self.info.get("depends", "").split(",") if name]
        # NVIDIA ships empty modules under the names of drivers that it dropped, so that modprobe succeeds.
        self.dummy = "dummy kernel module" in self.info.get("description", "")
        self.build_id = build_id(self._section(".note.gnu.build-id"))
        self.signed = data[-len(SIGNATURE_MARK) :] == SIGNATURE_MARK
        self.signer, self.signature = self._signer() if self.signed else (None, None)

    def imports(self) -> Symbols:
        """What the module needs from the kernel and from other modules."""
        found: Symbols = {name: None for name, section, _value in self._symbols() if name and not section}
        found.update(self._versions())
        names = self._section("__version_ext_names").decode("utf-8", "replace").split("\0")
        crcs = self._section("__version_ext_crcs")
        found.update(zip(names, struct.unpack_from(f"{self._order}{len(crcs) // 4}I", crcs)))
        return found

    def exports(self) -> Symbols:
        found: Symbols = {}
        for name, section, value in self._symbols():
            if name.startswith("__ksymtab_") and section:
                found.setdefault(name[len("__ksymtab_") :], None)
            elif name.startswith("__crc_") and section == SHN_ABS:
                found[name[len("__crc_") :]] = value & 0xFFFFFFFF
            elif name.startswith("__crc_") and 0 < section < len(self._table):
                # Since Linux 5.19, and on POWER before, the symbol points at its CRC.
                start = self._table[section].offset + value
                found[name[len("__crc_") :]] = self._number(self._data[start : start + 4])
        return found

    def _read_sections(self) -> None:
        header, row = ("40xQ10xHHH", "I20xQQI") if self._wide else ("32xI10xHHH", "I12xIII")
        start, size, count, names = struct.unpack_from(self._order + header, self._data)
        rows = [struct.unpack_from(self._order + row, self._data, start + index * size) for index in range(count)]
        self._table = [Section(*each[1:]) for each in rows]
        strings = self._bytes(self._table[names])
        self._named = {_string(strings, each[0]): section for each, section in zip(rows, self._table)}

    def _bytes(self, section: Section) -> bytes:
        return self._data[section.offset : section.offset + section.size]

    def _section(self, name: str) -> bytes:
        return self._bytes(self._named[name]) if name in self._named else b""

    def _number(self, data: bytes) -> int:
        return int.from_bytes(data, "little" if self._order == "<" else "big")

    def _symbols(self) -> List[Symbol]:
        table = self._named.get(".symtab")
        if table is None or table.link >= len(self._table):
            return []
        strings, data = self._bytes(self._table[table.link]), self._bytes(table)
        row = struct.Struct(self._order + ("I2xHQ8x" if self._wide else "II6xH"))
        rows = row.iter_unpack(data[: len(data) - len(data) % row.size])
        if self._wide:
            return [Symbol(_string(strings, name), section, value) for name, section, value in rows]
        return [Symbol(_string(strings, name), section, value) for name, value, section in rows]

    def _versions(self) -> Symbols:
        data = self._section("__versions")
        word = 8 if self._wide else 4
        return self._ubuntu_versions(data) or {
            _string(data, start + word): self._number(data[start : start + word]) & 0xFFFFFFFF
            for start in range(0, len(data) - VERSION_RECORD + 1, VERSION_RECORD)
        }

    def _ubuntu_versions(self, data: bytes) -> Symbols:
        """Ubuntu's kernels with Rust support have records of any length: size, CRC, name. Empty for others."""
        found: Symbols = {}
        start = 0
        while start + 8 < len(data):
            size = self._number(data[start : start + 4])
            if size == 0:
                break
            if size < 10 or size > 1024 or size % 4:
                return {}
            found[_string(data, start + 8)] = self._number(data[start + 4 : start + 8])
            start += size
        return found

    def _signer(self) -> Tuple[Optional[str], Optional[x509.Identity]]:
        """The name in the signature, which since Linux 4.3 is the issuer's, and what tells its key."""
        end = len(self._data) - len(SIGNATURE_MARK) - SIGNATURE_HEAD.size
        kind, name_size, key_size, size = SIGNATURE_HEAD.unpack_from(self._data, end)
        if kind != PKCS7:
            # Before Linux 4.3, as on RHEL 7, the signer's name precedes the key's id and the signature.
            start = end - size - key_size - name_size
            key = x509.Identity(b"", b"", self._data[start + name_size : end - size])
            return _string(self._data[start : start + name_size]) or None, key
        message = self._data[end - size : end]
        at = message.find(COMMON_NAME) + len(COMMON_NAME)
        name = _string(message[at + 2 : at + 2 + message[at + 1]]) if at >= len(COMMON_NAME) else None
        return name or None, x509.of_signature(message)
