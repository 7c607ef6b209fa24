"""Puts checksums right after a mutation, so that the peer gets past them."""

import binascii
import bz2
import contextlib
import lzma
import struct
import zlib

BLOCK = 512
COMPRESSED = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ")
MOST_INFLATED = 1 << 16


def repair_tar(data: bytearray) -> None:
    """Follows the sizes as a reader does, and also takes any block with the magic for a header."""
    if data.startswith(COMPRESSED):
        return
    next_header = 0
    for at in range(0, len(data) - BLOCK + 1, BLOCK):
        if at != next_header and data[at + 257 : at + 262] != b"ustar":
            continue
        if data.count(0, at, at + BLOCK) == BLOCK:
            next_header = at + BLOCK
            continue
        data[at + 148 : at + 156] = b" " * 8
        data[at + 148 : at + 155] = b"%06o\0" % sum(data[at : at + BLOCK])
        size = 0
        if data[at + 156] not in b"123456":
            with contextlib.suppress(ValueError):
                size = max(0, int(data[at + 124 : at + 136].split(b"\0")[0], 8))
        next_header = at + BLOCK + -(-size // BLOCK) * BLOCK


def repair_zip(data: bytearray) -> None:
    """Gives each directory entry, and its local header, the CRC of what a reader would get."""
    end, first = data.rfind(b"PK\5\6"), data.find(b"PK\1\2")
    stub = 0
    if 0 <= first < end <= len(data) - 22 and b"PK\6\6" not in data:
        stub = first - struct.unpack_from("<I", data, end + 16)[0]
    at = first
    while 0 <= at <= len(data) - 46:
        method, packed, size, offset = struct.unpack_from("<10xH8xII14xI", data, at)
        local = offset + stub
        if 0 <= local <= len(data) - 30:
            start = local + 30 + sum(struct.unpack_from("<HH", data, local + 26))
            with contextlib.suppress(OSError, EOFError, zlib.error, lzma.LZMAError):
                content = inflate(method, bytes(data[start : start + packed]))[:size]
                crc = struct.pack("<I", binascii.crc32(content))
                if packed != 0xFFFFFFFF:  # else the size is in a ZIP64 field
                    data[at + 16 : at + 20] = data[local + 14 : local + 18] = crc
        at = data.find(b"PK\1\2", at + 4)


def inflate(method: int, packed: bytes) -> bytes:
    if method == 8:
        return zlib.decompressobj(-15).decompress(packed, MOST_INFLATED)
    if method == 12:
        return bz2.BZ2Decompressor().decompress(packed, MOST_INFLATED)
    if method == 14:
        # As a .lzma file of unknown length, with a dictionary no larger than is needed.
        alone = packed[4:5] + struct.pack("<Iq", MOST_INFLATED, -1) + packed[9:]
        return lzma.LZMADecompressor(lzma.FORMAT_ALONE).decompress(alone, MOST_INFLATED)
    return packed
