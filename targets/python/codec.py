"""The entry points that gzip, zlib, bz2, lzma and compression.zstd share."""

import binascii
import contextlib
import importlib
import io
import mmap
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from codec_calls import plain_call as plain_call
from files import FILE_STEPS
from files import follow
from files import follow_copies
from reading import ACCOUNT
from reading import Options
from reading import Script
from reading import Source
from reading import Twin
from reading import Unavailable
from reading import checksum
from reading import digest
from reading import has_module
from reading import is_codec_error
from reading import require_module

# Those of weight 0 are only others' twins.
WEIGHTS = {"decompress": 6, "feed": 6, "feed_at_once": 0, "starve": 1}
WEIGHTS |= {"read_file": 6, "use_file": 6, "use_copy": 0}
STARVED = ["starve"]
# A decompressor follows the first verbs, and a file the rest.
SCRIPT = [("max_length", 1), ("feed", 3), ("copy", 0), ("feed", 4096), ("flush", 0), *FILE_STEPS]
VERBS = ["feed"] * 3 + [verb for verb, _ in SCRIPT if verb != "switch"]
RAISES = (OSError, EOFError)
SKIPS = (Unavailable,)

PIECE = 1 << 16
CAN_FAIL_ALLOCATIONS = has_module("_testcapi")


def codec_module(codec: str) -> Any:
    require_module("zlib" if codec == "gzip" else codec)
    return importlib.import_module(codec)


def raw_options(codec: str, raw: bool) -> dict[str, Any]:
    module = codec_module(codec)
    if not raw:
        return {}
    if codec == "zlib":
        return {"wbits": -15}
    filters = [{"id": module.FILTER_LZMA2, "dict_size": 1 << 20}]
    return {"format": module.FORMAT_RAW, "filters": filters}


def fuzz_decompress(data: bytes, codec: str, raw: bool = False) -> object:
    """decompress()."""
    options = raw_options(codec, raw)
    ACCOUNT.ask_for_all()
    output = codec_module(codec).decompress(data, **options)
    ACCOUNT.output += len(output)
    return digest(output)


def open_file(file: Path, codec: str, raw: bool) -> Any:
    return codec_module(codec).open(Source(file), "rb", **raw_options(codec, raw))


def fuzz_read_file(file: Path, codec: str, raw: bool = False, chunk: int = PIECE) -> object:
    """open()."""
    if not chunk:
        ACCOUNT.ask_for_all()
    data = checksum(partial(open_file, file, codec, raw), 0, chunk)
    if isinstance(data, Exception):
        raise data
    return data


def fuzz_use_file(file: Path, codec: str, script: Script, raw: bool = False) -> object:
    """open(), with seeks."""
    return follow([partial(open_file, file, codec, raw)], script)


def fuzz_use_copy(file: Path, codec: str, script: Script, raw: bool = False) -> object:
    """The same calls on a BytesIO."""
    return follow_copies([partial(open_file, file, codec, raw)], script)


class Feeder:
    """One codec's decompressor object, and what has gone through it."""

    def __init__(self, codec: str, raw: bool, data: bytes) -> None:
        module, options = codec_module(codec), raw_options(codec, raw)
        self.is_zlib = codec in ("gzip", "zlib")
        if self.is_zlib:
            wbits = 31 if codec == "gzip" else options.get("wbits", 15)
            self.inner = codec_module("zlib").decompressobj(wbits)
        else:
            name = {"bz2": "BZ2", "lzma": "LZMA"}.get(codec, "Zstd") + "Decompressor"
            self.inner = getattr(module, name)(**options)
        self.unfed, self.max_length = io.BytesIO(data), PIECE
        self.length = self.crc = 0

    def feed(self, size: int) -> bytes:
        data = self.unfed.read(size)
        if self.is_zlib:
            data = self.inner.unconsumed_tail + data
        output = bytes(self.inner.decompress(data, ACCOUNT.ask(self.max_length)))
        self.length, self.crc = self.length + len(output), binascii.crc32(output, self.crc)
        ACCOUNT.output += len(output)
        if ACCOUNT.output > ACCOUNT.limit:
            raise Unavailable("the output is larger than the output limit")
        if len(output) > self.max_length:
            detail = f"max_length is {self.max_length}, and it gives {len(output)} bytes"
            sys.audit("stdfuzz.breach", "oversized-output", "", detail)
        return output

    def step(self, verb: str, number: int) -> None:
        if verb == "feed":
            self.feed(abs(number))
        elif verb == "max_length":
            self.max_length = max(abs(number), self.is_zlib)  # for zlib, 0 is no limit
        elif verb == "copy" and self.is_zlib:
            self.inner = self.inner.copy()

    def finish(self) -> object:
        while not self.inner.eof and (self.feed(0) or self.feed(PIECE) or self.has_unfed()):
            pass
        unused = digest(self.inner.unused_data + self.unfed.read()) if self.inner.eof else None
        return {"length": self.length, "crc": self.crc, "unused_data": unused}

    def has_unfed(self) -> bool:
        return self.unfed.tell() < len(self.unfed.getvalue())

    def misuse(self, script: Script) -> None:
        """After the end or an error, a call may fail in any documented way."""
        for verb, number in [*script, ("feed", 1)]:
            try:
                self.step(verb, number)
                if verb == "flush" and self.is_zlib and self.inner.eof:
                    self.inner.flush()
            except Exception as error:
                if not is_documented(error):
                    raise


def fuzz_feed(data: bytes, codec: str, script: Script, raw: bool = False) -> object:
    """A decompressor, in pieces."""
    feeder = Feeder(codec, raw, data)
    try:
        for verb, number in script:
            if not feeder.inner.eof:
                feeder.step(verb, number)
        feeder.max_length = PIECE
        return feeder.finish()
    finally:
        feeder.misuse(script)


def fuzz_feed_at_once(data: bytes, codec: str, raw: bool = False) -> object:
    """A decompressor, in one piece."""
    feeder = Feeder(codec, raw, data)
    ACCOUNT.ask_for_all()
    feeder.max_length = 1 << 30
    feeder.feed(-1)
    return feeder.finish()


def fuzz_starve(data: bytes, codec: str, script: Script, raw: bool = False) -> None:
    """A decompressor, after a failed allocation.

    Each allocation of one call fails in turn. That call's input is only lent: it is unmapped
    afterwards, so that a pointer kept to it faults.
    """
    if not CAN_FAIL_ALLOCATIONS:
        raise Unavailable("this Python has no _testcapi module, which fails allocations")
    testcapi, data = importlib.import_module("_testcapi"), data[:PIECE]
    first_feed = next((at for at, step in enumerate(script) if step[0] == "feed"), 0)
    for nth in range(12):
        feeder = Feeder(codec, raw, data)
        with contextlib.suppress(Exception):
            for verb, number in script[: first_feed + nth % 2]:
                feeder.step(verb, number)
        rest = data[feeder.unfed.tell() :] or b"\0"
        with mmap.mmap(-1, len(rest)) as lent, contextlib.suppress(Exception):
            lent.write(rest)
            testcapi.set_nomemory(nth // 2, nth // 2 + 1)
            try:
                feeder.inner.decompress(lent, feeder.max_length)
            finally:
                testcapi.remove_mem_hooks()
        feeder.misuse(script)


def twin(entry: str, options: Options) -> Twin:
    plainer = {"read_file": "decompress", "feed": "feed_at_once", "use_file": "use_copy"}
    options.pop("chunk", None)
    return (plainer[entry], options) if entry in plainer else None


def is_documented(error: BaseException) -> bool:
    # bz2.decompress() raises ValueError for a stream that is cut short.
    words = "closed file", "end-of-stream", "stream state", "flushed", "after a previous error"
    is_expected = isinstance(error, ValueError) and any(it in str(error) for it in words)
    return isinstance(error, OSError) or is_expected or is_codec_error(error)


def gaps() -> Iterator[str]:
    if not CAN_FAIL_ALLOCATIONS:
        yield "this Python has no _testcapi module: failed allocations were not examined"
