"""The ways in which callers use plistlib. Values are spelled as in reference.rs."""

import binascii
import datetime
import plistlib
import struct
from collections.abc import Iterator
from xml.parsers.expat import ExpatError

from reading import Member
from reading import Source
from reading import Unlisted

MOST_VALUES = 2000


def brief(data: object) -> str:
    if isinstance(data, str):
        data = data.encode(errors="surrogatepass")
    if not isinstance(data, bytes):
        return f"of the type {type(data).__name__}"
    if len(data) <= 48 and data.isascii() and data.decode().isprintable():
        return f"'{data.decode()}'"
    return f"of {len(data)} bytes with CRC {binascii.crc32(data):08x}"


def spell(value: object) -> str:
    if isinstance(value, (list, dict)):
        return f"{'array' if isinstance(value, list) else 'dict'} of {len(value)}"
    if isinstance(value, (str, bytes)):
        return f"{'string' if isinstance(value, str) else 'data'} {brief(value)}"
    if isinstance(value, plistlib.UID):
        return f"UID {value.data}"
    if isinstance(value, float):
        bits = struct.pack(">d", value).hex()
        return "real NaN" if value != value else f"real with the bits {bits}"
    if isinstance(value, datetime.datetime):
        return f"date {(value - datetime.datetime(1970, 1, 1)) // datetime.timedelta(seconds=1)}"
    if type(value) is int:
        return f"integer {value}" if value.bit_length() < 256 else "a huge integer"
    return str(value).lower()


def values_in(root: object) -> Iterator[Member]:
    pending = [(0, "", root)]
    for count in range(MOST_VALUES + 1):
        if not pending:
            return
        depth, key, value = pending.pop()
        rest = Unlisted("the values after the first 2000") if count == MOST_VALUES else None
        yield Member(f"{depth}: {key}{spell(value)}".encode(), "value", b"", 0, rest)
        if isinstance(value, list):
            pending += [(depth + 1, "", item) for item in value[MOST_VALUES::-1]]
        elif isinstance(value, dict):
            keys = sorted(value, key=lambda it: it if isinstance(it, str) else "")[MOST_VALUES::-1]
            pending += [(depth + 1, f"{brief(it)} = ", value[it]) for it in keys]


def load(archive: str) -> Iterator[Member]:
    return values_in(plistlib.load(Source(archive)))


def loads(archive: str) -> Iterator[Member]:
    return values_in(plistlib.loads(Source(archive).read()))


def is_documented(error: BaseException) -> bool:
    return isinstance(error, (ValueError, ExpatError))


def gaps() -> list[str]:
    return []
