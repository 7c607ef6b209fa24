"""What the built-in targets share."""

import binascii
import contextlib
import io
import sys
import time
from collections.abc import Callable
from collections.abc import Iterable
from collections.abc import Iterator
from pathlib import Path
from typing import IO
from typing import Any

Member = dict[str, Any]
Script = list[tuple[str, int]]
Options = dict[str, object]
Twin = tuple[str, Options] | None


class Unavailable(Exception):
    """This interpreter, or a limit of ours, keeps something from being examined."""


class Account:
    """What a call may read, and what it has asked for. Sizes are in bytes."""

    def __init__(self) -> None:
        self.open(1 << 31, may_hold_all=True)

    def open(self, limit: int, may_hold_all: bool) -> None:
        self.limit, self.may_hold_all = limit, may_hold_all
        self.output = self.asked = self.largest_read = self.opened = 0

    def ask(self, size: int) -> int:
        self.asked = max(self.asked, size)
        return size

    def allow_an_encoder(self, codec: str) -> None:
        """Its tables come on top of those of the decoder that reads the input."""
        self.ask({"bz2": 1 << 21, "lzma": 1 << 28}[codec])

    def ask_for_all(self) -> None:
        if not self.may_hold_all:
            raise Unavailable("the output is too large to read in one piece")
        self.ask(sys.maxsize)


ACCOUNT = Account()


class Source(io.BufferedReader):
    """A real file, since BytesIO would hide a read that allocates a declared size."""

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(str(path)))

    def read(self, size: int | None = -1, /) -> bytes:
        if size and size > ACCOUNT.largest_read:
            ACCOUNT.largest_read = size
        return super().read(size)


def digest(data: bytes | bytearray) -> dict[str, int]:
    return {"length": len(data), "crc": binascii.crc32(data)}


def without_locals(error: Exception) -> Exception:
    """For one that is kept: its frames would keep each failed member's decoder in memory."""
    # A message may quote a long name, and many members may share one.
    error.args = tuple(it[:500] + it[500:][-500:] if type(it) is str else it for it in error.args)
    link = error.__traceback__
    while link := link and link.tb_next:
        with contextlib.suppress(RuntimeError):  # it is still running
            link.tb_frame.clear()
    return error


def checksum(open_member: Callable[[], IO[bytes] | None], size: int, chunk: int) -> Any:
    """A member's length and CRC, or the error. It is read whole if chunk is 0 and it is small."""
    ACCOUNT.opened += 1
    length = crc = reads = 0
    file = None
    left = ACCOUNT.limit - ACCOUNT.output
    try:
        if size > left:
            raise Unavailable("the member is larger than the output limit")
        file = open_member()
        if file is None:
            return None
        first_size = chunk or (-1 if size < 1 << 24 else 1 << 18)
        ACCOUNT.ask(max(size if first_size < 0 else first_size, 1 << 18))
        with file:
            while data := file.read(first_size if reads < 32 else 1 << 18):
                length, crc, reads = length + len(data), binascii.crc32(data, crc), reads + 1
                if length > left:
                    break  # more than was declared
    except (MemoryError, RecursionError):
        raise  # To run out again on each member would multiply the work.
    except Exception as error:
        return without_locals(error)
    finally:
        del file
        ACCOUNT.output += length
    return {"length": length, "crc": crc}


def with_data(member: Member, open_member: Callable[[], IO[bytes] | None], chunk: int) -> Member:
    """Add a member's data, which must have the size that it declares."""
    size = member["size"]
    member["data"] = data = checksum(open_member, size, chunk)
    if member["kind"] == "file" and isinstance(data, dict) and data["length"] != max(size, 0):
        size = max(size, -1 << 64)  # there is a limit on the digits that are printed
        detail = f"{member['name'][:200]!r} declares {size} bytes and gives {data['length']}"
        if data["length"] > size:
            sys.audit("stdfuzz.breach", "oversized-output", "", detail)
        else:
            sys.audit("stdfuzz.breach", "short-output", "the length is not checked", detail)
    return member


MOST_SCANS = 64


def scans(items: Iterable[Any], scan: Callable[[Any], Iterable[object]]) -> Iterator[object]:
    """Each scan goes through every member, so one for each would make the work quadratic."""
    for count, item in enumerate(items):
        if count == MOST_SCANS:
            yield Unavailable("lookups by name, after the first 64")
            return
        yield from scan(item)


def has_module(name: str) -> bool:
    try:
        __import__(name)
    except ImportError:
        return False
    return True


MISSING_CODECS = [
    name for name in ("zlib", "bz2", "lzma", "compression.zstd") if not has_module(name)
]


def require_module(name: str) -> None:
    if name in MISSING_CODECS:
        raise Unavailable(f"this Python has no {name} module")


def codec_gaps(what: str) -> list[str]:
    """Before 3.14 no release has zstd, so that needs no notice."""
    missing = [it for it in MISSING_CODECS if "zstd" not in it or sys.version_info >= (3, 14)]
    return [
        f"this Python has no {it} module: {what} that need it were not examined" for it in missing
    ]


def is_codec_error(error: BaseException) -> bool:
    """Whether it is how a decompressor documents that it refuses damaged data."""
    return (
        isinstance(error, EOFError)
        or type(error).__name__ in ("LZMAError", "ZstdError")
        or (type(error).__module__ == "zlib")
    )


def stop_the_clock() -> None:
    """Writers put the time into what they write."""
    time.time = lambda: 1_000_000_000.0
