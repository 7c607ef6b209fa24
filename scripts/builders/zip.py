"""Builds zip files for the catalogue. zipfile's own writer would refuse or repair them."""

import binascii
from typing import Any

ZIP_RECORDS = {  # the signature, and each field with its width
    "local": (
        0x04034B50,
        "signature:4 version:2 flags:2 method:2 time:2 date:2 crc:4 packed_size:4 size:4"
        " name_length:2 extra_length:2",
    ),
    "descriptor": (0x08074B50, "signature:4 crc:4 packed_size:4 size:4"),
    "descriptor64": (0x08074B50, "signature:4 crc:4 packed_size:8 size:8"),
    "central": (
        0x02014B50,
        "signature:4 made_by:2 version:2 flags:2 method:2 time:2 date:2 crc:4 packed_size:4"
        " size:4 name_length:2 extra_length:2 comment_length:2 disk:2 internal_attributes:2"
        " external_attributes:4 offset:4",
    ),
    "end64": (
        0x06064B50,
        "signature:4 record_size:8 made_by:2 version:2 disk:4 directory_disk:4 count_on_disk:8"
        " count:8 directory_size:8 offset:8",
    ),
    "locator": (0x07064B50, "signature:4 disk:4 offset:8 disks:4"),
    "end": (
        0x06054B50,
        "signature:4 disk:2 directory_disk:2 count_on_disk:2 count:2 directory_size:4 offset:4"
        " comment_length:2",
    ),
    "raw": (0, ""),
}


class ZipBuilder:
    """Appends records. Every field that is not given gets its right value."""

    def __init__(self) -> None:
        self.data = b""
        self.directory: list[int] = []  # where the latest central records start, and end
        self.end64 = 0

    def add(
        self,
        kind: str,
        of: dict[str, Any] | None = None,
        name: bytes | None = None,
        data: bytes = b"",
        packed: bytes | None = None,
        extra: bytes = b"",
        tail: bytes = b"",
        **given: int,
    ) -> dict[str, Any]:
        start, body = len(self.data), data if packed is None else packed
        if name is None:
            name = of["name"] if of and kind == "central" else b""
        directory = self.directory or [start]
        signature, layout = ZIP_RECORDS[kind]
        version = 45 if kind == "end64" else 20
        member = {"version": version, "flags": 0, "method": 0, "time": 0, "date": 0x21}
        content = {"crc": binascii.crc32(data), "packed_size": len(body), "size": len(data)}
        values = {
            "signature": signature,
            "made_by": version,
            "name_length": len(name),
            "extra_length": len(extra),
            "comment_length": len(tail),
            "record_size": 44 + len(tail),
            "count": len(directory) - 1,
            "count_on_disk": len(directory) - 1,
            "directory_size": directory[-1] - directory[0],
            "offset": {"central": 0, "locator": self.end64}.get(kind, directory[0]),
            "disks": 1,
        } | member | content | (of or {}) | given  # fmt: skip
        for field, width in (item.split(":") for item in layout.split()):
            self.data += (values.get(field, 0) % 256 ** int(width)).to_bytes(int(width), "little")
        self.data += name + extra + tail + body
        if kind == "central":
            self.directory = [*(directory if directory[-1] == start else [start]), len(self.data)]
        if kind == "end64":
            self.end64 = start
        return {key: values[key] for key in member} | content | {"name": name, "offset": start}
