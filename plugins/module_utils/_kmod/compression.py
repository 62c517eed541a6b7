# SPDX-License-Identifier: GPL-3.0-or-later
"""Undo the compression of a kernel module, whichever of the kernel's three formats it has."""

import zlib
from typing import Optional

from .._system.commands import which

GZIP, XZ, ZSTD = b"\x1f\x8b", b"\xfd7zXZ\0", b"\x28\xb5\x2f\xfd"
LARGEST = 1 << 29


def expand(data: bytes) -> Optional[bytes]:
    """None if the data is damaged or this Python cannot read its format."""
    if data.startswith(XZ):
        return _xz(data)
    if data.startswith(ZSTD):
        return _zstd(data)
    if data.startswith(GZIP):
        try:
            return zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(data, LARGEST)
        except zlib.error:
            return None
    return None


def _xz(data: bytes) -> Optional[bytes]:
    try:
        import lzma
    except ImportError:
        return _through("xz", data)
    try:
        return lzma.LZMADecompressor().decompress(data, LARGEST)
    except lzma.LZMAError:
        return None


def _zstd(data: bytes) -> Optional[bytes]:
    """Python has no zstd before 3.14, but a host whose kmod loads such modules has libzstd."""
    try:
        import ctypes

        library = ctypes.CDLL("libzstd.so.1")
    except (ImportError, OSError):
        return _through("zstd", data)
    library.ZSTD_decompress.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_char_p, ctypes.c_size_t]
    library.ZSTD_decompress.restype = ctypes.c_size_t
    # A frame written to a pipe does not state its size, so try larger buffers until one fits.
    size = 8 * len(data) + 4096
    while size <= LARGEST:
        buffer = ctypes.create_string_buffer(size)
        length = library.ZSTD_decompress(buffer, size, data, len(data))
        if length <= size:
            return ctypes.string_at(buffer, length)
        if ctypes.c_ssize_t(length).value != -70:  # ZSTD_error_dstSize_tooSmall
            break
        size *= 4
    return None


def _through(program: str, data: bytes) -> Optional[bytes]:
    import subprocess

    path = which(program)
    if path is None:
        return None
    done = subprocess.run([path, "-dc"], input=data, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, check=False)
    return done.stdout if done.returncode == 0 else None
