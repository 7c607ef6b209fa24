"""Builds binary property lists for the catalogue. plistlib's own writer would repair them."""

from typing import NamedTuple


class PlistObject(NamedTuple):
    marker: int
    payload: bytes
    references: tuple[int, ...] = ()
    length: int | None = None  # declared in place of the true one


def width_for(largest: int) -> int:
    return next((width for width in (1, 2, 4) if largest < 256**width), 8)


def big_endian(value: int, width: int) -> bytes:
    return (value % (1 << 8 * width)).to_bytes(width, "big")


def plist_object(item: PlistObject, reference_size: int) -> bytes:
    kind, size, count = item.marker & 0xF0, len(item.payload), len(item.references)
    lengths = {0x40: size, 0x50: size, 0x60: size // 2, 0xA0: count, 0xD0: count // 2}
    head = bytes([item.marker])
    if kind in lengths:
        length = lengths[kind] if item.length is None else item.length
        head, width = bytes([kind | min(length, 15)]), width_for(length)
        if length >= 15:
            head += bytes([0x10 | width.bit_length() - 1]) + big_endian(length, width)
    return head + item.payload + b"".join(big_endian(it, reference_size) for it in item.references)


def binary_plist(*objects: PlistObject, **given: int) -> bytes:
    out, offsets, reference_size = b"bplist00", [], width_for(len(objects))
    for item in objects:
        offsets.append(len(out))
        out += plist_object(item, reference_size)
    sizes = {"offset_size": width_for(len(out)), "reference_size": reference_size}
    trailer = sizes | {"count": len(objects), "root": 0, "table": len(out)} | given
    out += b"".join(big_endian(offset, sizes["offset_size"]) for offset in offsets) + bytes(6)
    return out + b"".join(big_endian(trailer[it], 1 if it in sizes else 8) for it in trailer)
