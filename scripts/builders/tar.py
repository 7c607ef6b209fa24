"""Builds tar files for the catalogue. tarfile's own writer would refuse or repair them."""

import tarfile

MAGIC = {"ustar": b"ustar\x0000", "gnu": b"ustar  \0", "v7": b""}
NUMBER_FIELDS = {  # offset and width
    "mode": (100, 8),
    "uid": (108, 8),
    "gid": (116, 8),
    "size": (124, 12),
    "mtime": (136, 12),
    "devmajor": (329, 8),
    "devminor": (337, 8),
}


def tar_number(value: int | bytes, width: int) -> bytes:
    if isinstance(value, bytes):
        return value
    if 0 <= value < 8 ** (width - 1):
        return b"%0*o\0" % (width - 1, value)
    sign = b"\xff" if value < 0 else b"\x80"
    return sign + (value % (1 << 8 * (width - 1))).to_bytes(width - 1, "big")


def pax_record(key: bytes, value: bytes, length: int | None = None) -> bytes:
    rest = b" %s=%s\n" % (key, value)
    if length is None:
        length = len(rest) + len(str(len(rest) + len(str(len(rest)))))
    return b"%d%s" % (length, rest)


def long_name_headers(name: bytes, link: bytes, dialect: str) -> bytes:
    fields = (name, b"path", b"L"), (link, b"linkpath", b"K")
    too_long = [field for field in fields if len(field[0]) > 100]
    if not too_long or dialect == "v7":
        return b""
    if dialect == "gnu":
        return b"".join(
            tar_member(b"././@LongLink", kind, data=text + b"\0", dialect="gnu")
            for text, _, kind in too_long
        )
    records = b"".join(pax_record(key, text) for text, key, _ in too_long)
    return tar_member(b"pax", tarfile.XHDTYPE, data=records)


def tar_member(
    name: bytes,
    kind: bytes,
    *,
    link: bytes = b"",
    prefix: bytes = b"",
    data: bytes = b"",
    dialect: str = "ustar",
    patch: dict[int, bytes] | None = None,
    chksum: bytes | None = None,
    padding: bytes | None = None,
    **numbers: int | bytes,
) -> bytes:
    mode = 0o755 if kind == tarfile.DIRTYPE else 0o644
    numbers = {"mode": mode, "uid": 0, "gid": 0, "size": len(data), "mtime": 0, **numbers}
    fields = [(0, name[:100]), (156, kind + link[:100]), (257, MAGIC[dialect]), (345, prefix[:155])]
    for key, number in numbers.items():
        offset, width = NUMBER_FIELDS[key]
        fields.append((offset, tar_number(number, width)))
    header = bytearray(512)
    for offset, text in [*fields, *(patch or {}).items(), (148, b" " * 8)]:
        header[offset : offset + len(text)] = text
    header[148:156] = chksum or b"%06o\0 " % sum(header)
    if padding is None:
        padding = bytes(-len(data) % 512)
    return long_name_headers(name, link, dialect) + bytes(header) + data + padding


def tar_archive(*members: bytes, end_blocks: int = 2, cut: int = 0) -> bytes:
    whole = b"".join(members) + bytes(512 * end_blocks)
    return whole[: max(0, len(whole) - cut)]
