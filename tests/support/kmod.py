# SPDX-License-Identifier: GPL-3.0-or-later
"""Write kernel modules with no compiler. modinfo, modprobe --dump-modversions and depmod read them; no kernel would.

data = ko("ko2iblnd", release="6.1.0-9-amd64", imports={"rdma_connect": 0x1234}, description="LNet driver")
"""

import struct
from pathlib import Path

SHN_ABS = 0xFFF1


def ko(name, release="6.1.0-9-amd64", imports=None, exports=None, signer=None, build_id=None, order="<", **info):
    """Keyword arguments beyond these are modinfo fields. Symbols map to their CRC."""
    imports, exports = imports or {}, exports or {}
    info = {"name": name, "vermagic": f"{release} SMP mod_unload modversions ", "depends": ""} | info
    strings, symbols = bytearray(1), bytearray(24)

    def symbol(text, section, value=0):
        symbols.extend(struct.pack(f"{order}IBBHQQ", len(strings), 0x10, 0, section, value, 0))
        strings.extend(text.encode() + b"\0")

    for text in imports:
        symbol(text, 0)
    for text, crc in exports.items():
        symbol(f"__ksymtab_{text}", 3)
        symbol(f"__crc_{text}", SHN_ABS, crc)
    note = struct.pack(f"{order}III4s", 4, len(build_id), 3, b"GNU") + build_id if build_id else b""
    sections = [
        (".modinfo", 1, "".join(f"{key}={value}\0" for key, value in info.items()).encode()),
        ("__versions", 1, b"".join(struct.pack(f"{order}Q56s", crc, text.encode()) for text, crc in imports.items())),
        ("__ksymtab_strings", 1, "".join(f"{text}\0" for text in exports).encode()),
        (".note.gnu.build-id", 7, note),
        (".symtab", 2, bytes(symbols)),
        (".strtab", 3, bytes(strings)),
    ]
    return elf(sections, order) + (_signature(signer) if signer else b"")


def elf(sections, order="<"):
    """A relocatable file of (name, type, bytes) sections."""
    names = b"\0" + "".join(f"{name}\0" for name, _kind, _data in sections).encode() + b".shstrtab\0"
    sections = [*sections, (".shstrtab", 3, names)]
    body, table = b"", bytes(64)
    for index, (name, kind, data) in enumerate(sections, 1):
        link, first, row = (index + 1, 1, 24) if name == ".symtab" else (0, 0, 0)
        at = names.index(f"\0{name}\0".encode()) + 1
        table += struct.pack(f"{order}IIQQQQIIQQ", at, kind, 0, 0, 64 + len(body), len(data), link, first, 1, row)
        body += data + bytes(-len(data) % 8)
    magic = b"\x7fELF\x02" + (b"\x01" if order == "<" else b"\x02") + b"\x01"
    count = len(sections) + 1
    head = struct.pack(
        f"{order}16sHHIQQQIHHHHHH", magic, 1, 62, 1, 0, 0, 64 + len(body), 0, 64, 0, 0, 64, count, count - 1
    )
    return head + body + table


def _signature(signer):
    """The layout of kernels before 4.3, which needs no PKCS#7."""
    name, key, signature = signer.encode(), bytes(20), bytes(64)
    head = struct.pack(">BBBBB3xI", 1, 4, 1, len(name), len(key), len(signature))
    return name + key + signature + head + b"~Module signature appended~\n"


def install(root, release, modules):
    """Put modules ({path below /lib/modules/<release>: arguments of ko}) under `root`, indexed as by depmod."""
    directory = Path(root) / "lib/modules" / release
    directory.mkdir(parents=True, exist_ok=True)
    chosen = {}
    for path, arguments in sorted(modules.items(), key=lambda item: not item[0].startswith("kernel/")):
        name = Path(path).name.partition(".ko")[0].replace("-", "_")
        (directory / path).parent.mkdir(parents=True, exist_ok=True)
        (directory / path).write_bytes(ko(name, **{"release": release} | arguments))
        chosen[name] = (path, arguments.get("depends", "").split(","))
    lines = [f"{path}: {' '.join(chosen[n][0] for n in needs if n in chosen)}\n" for path, needs in chosen.values()]
    (directory / "modules.dep").write_text("".join(lines))
