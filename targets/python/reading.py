"""What the drivers share. Reproducers carry the parts of it that they use."""

import binascii
from collections.abc import Callable
from typing import IO
from typing import NamedTuple


class Unavailable(Exception):
    """This interpreter, or a limit of ours, keeps something from being examined."""


Content = tuple[int, int] | Exception | None


class Member(NamedTuple):
    name: bytes
    kind: str
    link: bytes
    size: int
    content: Content  # its length and CRC, or why it was not read
    notes: tuple[str, ...] = ()
    raw_name: bytes = b""


class Allowance:
    left = 1 << 26  # bytes that may still be read from members


ALLOWANCE = Allowance()


def checksum(open_member: Callable[[], IO[bytes] | None], size: int, chunk: int) -> Content:
    """Read a member: whole if chunk is 0 and it is small, else starting with small pieces."""
    length = crc = reads = 0
    try:
        if size > ALLOWANCE.left:
            raise Unavailable("the member is larger than the output limit")
        file = open_member()
        if file is None:
            return None
        first_size = chunk or (-1 if size < 1 << 24 else 1 << 20)
        with file:
            while data := file.read(first_size if reads < 32 else 1 << 20):
                length, crc, reads = length + len(data), binascii.crc32(data, crc), reads + 1
                if length > ALLOWANCE.left:
                    break  # more than was declared
    except MemoryError:
        raise
    except Exception as error:
        return error
    finally:
        ALLOWANCE.left -= length
    return length, crc


def has_module(name: str) -> bool:
    try:
        __import__(name)
    except ImportError:
        return False
    return True


MISSING_CODECS = [name for name in ("zlib", "bz2", "lzma") if not has_module(name)]


def is_codec_error(error: BaseException) -> bool:
    """Whether it is how a decompressor documents that it refuses damaged data."""
    return (
        isinstance(error, EOFError)
        or type(error).__name__ in ("LZMAError", "ZstdError")
        or (type(error).__module__ == "zlib")
    )
