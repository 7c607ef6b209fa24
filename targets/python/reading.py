"""What the drivers share. Reproducers carry the parts of it that they use."""

import binascii
import io
import sys
from collections.abc import Callable
from collections.abc import Iterable
from collections.abc import Iterator
from typing import IO
from typing import Any
from typing import NamedTuple


class Unavailable(Exception):
    """This interpreter, or a limit of ours, keeps something from being examined."""


class Unlisted(Unavailable):
    """The call has done all its work, and the rest of its result is left out."""


Content = tuple[int, int] | Exception | None


class Member(NamedTuple):
    name: bytes
    kind: str
    link: bytes
    size: int
    content: Content  # its length and CRC, or why it was not read
    notes: tuple[str, ...] = ()
    raw_name: bytes = b""
    extent: tuple[int, int] = (0, 0)  # the bytes of the input that it takes up at least


class Account:
    """What a call may read, and what it has asked for. Sizes are in bytes."""

    def __init__(self) -> None:
        self.open(1 << 31, may_hold_all=True)

    def open(self, limit: int, may_hold_all: bool) -> None:
        self.limit, self.may_hold_all = limit, may_hold_all
        self.output = self.asked = self.largest_read = 0

    def ask(self, size: int) -> int:
        self.asked = max(self.asked, size)
        return size

    def ask_for_all(self) -> None:
        if not self.may_hold_all:
            raise Unavailable("the output is too large to read in one piece")
        self.ask(sys.maxsize)


ACCOUNT = Account()


class Source(io.BufferedReader):
    """A real file, since BytesIO would hide a read that allocates a declared size."""

    def __init__(self, path: str) -> None:
        super().__init__(io.FileIO(path))

    def read(self, size: int | None = -1, /) -> bytes:
        if size and size > ACCOUNT.largest_read:
            ACCOUNT.largest_read = size
        return super().read(size)


def checksum(open_member: Callable[[], IO[bytes] | None], size: int, chunk: int) -> Content:
    """Read a member: whole if chunk is 0 and it is small, else starting with small pieces."""
    length = crc = reads = 0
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
        return error
    finally:
        ACCOUNT.output += length
    return length, crc


MOST_SCANS = 64


def scans(items: Iterable[Any], scan: Callable[[Any], Iterable[Member]]) -> Iterator[Member]:
    """Each scan goes through every member, so one for each would make the work quadratic."""
    for count, item in enumerate(items):
        if count == MOST_SCANS:
            yield Member(b"", "value", b"", 0, Unlisted("lookups by name, after the first 64"))
            return
        yield from scan(item)


class Refusal:
    """An audit hook that refuses one event, for the paths with one start."""

    def __init__(self) -> None:
        self.start: Callable[[str, str], None] = self.start_in_python
        self.event = self.folder = ""
        self.refused: list[str] = []

    def start_in_python(self, event: str, folder: str) -> None:
        if not self.folder:
            sys.addaudithook(self.hook)
        self.event, self.folder = event, folder

    def hook(self, event: str, arguments: tuple[Any, ...]) -> None:
        paths = [it for it in arguments if isinstance(it, str) and it.startswith(self.folder)]
        if event == self.event and paths:
            self.refused.append(paths[-1])
            raise PermissionError("an audit hook refused it")

    def during(self, event: str, folder: str, work: Callable[[], None]) -> None:
        self.start(event, folder + "/")
        try:
            work()
        finally:
            self.start("", folder)


REFUSAL = Refusal()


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
