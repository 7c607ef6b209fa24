"""gzip: members, optional header fields and padding."""

import gzip
import io
import sys

import codec
from codec import *  # noqa: F403
from reading import Options
from reading import Twin
from reading import digest
from reading import stop_the_clock

INPUT = "gzip"
LIBRARY = "gzip"
MODULES = ["_compression", "compression._common._streams", LIBRARY]
WEIGHTS = codec.WEIGHTS | {"write": 1, "write_and_read": 1, "to_be_written": 0}
OPTIONS = {"codec": [LIBRARY], "chunk": [65536, 7, 0], "level": [9, 1, 6, 0], "piece": [0, 7]}
REFERENCE = {"decompress": INPUT, "read_file": INPUT, "write_and_read": INPUT}

LONGEST = 1 << 18


def fuzz_write(data: bytes, level: int = 9, piece: int = 0) -> bytes:
    """gzip.compress, or GzipFile.write in pieces."""
    stop_the_clock()
    if not piece:
        return gzip.compress(data[:LONGEST], level, mtime=len(data) % 2)
    file, name = io.BytesIO(), data[10:20].replace(b"\0", b"").decode(errors="replace")
    with gzip.GzipFile(f"{name}.gz", "wb", level, file) as it:
        it.write(data[:piece])
        it.flush()
        it.seek(it.tell())
        it.write(memoryview(data)[piece:LONGEST])
    return file.getvalue()


def fuzz_write_and_read(data: bytes, level: int = 9, piece: int = 0) -> object:
    """gzip.compress, read back."""
    sys.audit("stdfuzz.written", b"")
    written = fuzz_write(data, level, piece)
    sys.audit("stdfuzz.written", written)
    return digest(gzip.decompress(written))


def fuzz_to_be_written(data: bytes, level: int = 9, piece: int = 0) -> object:
    """The data that must be read back."""
    return digest(data[:LONGEST])


def twin(entry: str, options: Options) -> Twin:  # type: ignore[no-redef]
    return ("to_be_written", options) if entry == "write_and_read" else codec.twin(entry, options)
