"""The ways in which callers use gzip, zlib, bz2, lzma and compression.zstd."""

import binascii
import contextlib
import importlib
import io
import mmap
from collections.abc import Iterator
from typing import Any

from reading import ACCOUNT
from reading import Member
from reading import Source
from reading import Unavailable
from reading import checksum
from reading import has_module
from reading import is_codec_error
from reading import require_module

Script = list[tuple[str, int]]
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


def piece_of_output(name: str, data: bytes) -> Member:
    return Member(name.encode(), "stream", b"", len(data), (len(data), binascii.crc32(data)))


def decompress(archive: str, codec: str, raw: bool = False) -> Iterator[Member]:
    options = raw_options(codec, raw)
    ACCOUNT.ask_for_all()
    data = codec_module(codec).decompress(Source(archive).read(), **options)
    ACCOUNT.output += len(data)
    yield piece_of_output("data", data)


def open_file(archive: str, codec: str, raw: bool) -> Any:
    return codec_module(codec).open(Source(archive), "rb", **raw_options(codec, raw))


def read_file(archive: str, codec: str, raw: bool = False, chunk: int = PIECE) -> Iterator[Member]:
    if not chunk:
        ACCOUNT.ask_for_all()
    content = checksum(lambda: open_file(archive, codec, raw), 0, chunk)
    if not isinstance(content, tuple):
        raise content or ValueError
    yield Member(b"data", "stream", b"", content[0], content)


def file_step(file: Any, verb: str, number: int) -> bytes | None:
    """What a call gives, as far as the io module specifies it. None for a decompressor's verb."""
    size = ACCOUNT.ask(abs(number))
    if verb in ("read", "readline"):
        return bytes(getattr(file, verb)(size))
    if verb == "read1":
        first = file.read1(size)
        return bytes(first + file.read(max(0, size - len(first))))
    if verb == "readinto":
        buffer = bytearray(size)
        return bytes(buffer[: file.readinto(buffer)])
    if verb == "peek":
        return bytes(file.peek(size)[:1])
    if verb.startswith("seek"):
        whence = {"seek": io.SEEK_SET, "seek_by": io.SEEK_CUR}.get(verb, io.SEEK_END)
        return b"%d" % file.seek(number if whence else size, whence)
    if verb == "close":
        file.close()
    return None


def follow(file: Any, script: Script) -> Iterator[Member]:
    """Go on after an error, as a careless caller would, and raise the first at the end."""
    errors = []
    for verb, number in script:
        try:
            data = file_step(file, verb, number)
        except MemoryError:
            raise
        except Exception as error:
            errors += [] if file.closed else [error]
            yield Member(f"{verb}({number}) fails".encode(), "stream", b"", 0, error)
        else:
            if data is not None:
                yield piece_of_output(f"{verb}({number})", data)
    if errors:
        raise errors[0]


class Plain(io.BytesIO):
    """As a compressed file does, it peeks, and stays within its data when it seeks."""

    def peek(self, size: int = 0, /) -> bytes:
        return self.getvalue()[self.tell() :]

    def seek(self, offset: int, whence: int = 0, /) -> int:
        size = len(self.getvalue())
        return super().seek(max(0, min(size, offset + (0, self.tell(), size)[whence])))


def use_file(archive: str, codec: str, script: Script, raw: bool = False) -> Iterator[Member]:
    return follow(open_file(archive, codec, raw), script)


def use_copy(archive: str, codec: str, script: Script, raw: bool = False) -> Iterator[Member]:
    ACCOUNT.ask_for_all()
    return follow(Plain(open_file(archive, codec, raw).read()), script)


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
        self.oversized: list[Member] = []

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
            content = len(output), 0
            self.oversized.append(Member(b"max_length", "file", b"", self.max_length, content))
        return output

    def step(self, verb: str, number: int) -> None:
        if verb == "feed":
            self.feed(abs(number))
        elif verb == "max_length":
            self.max_length = max(abs(number), self.is_zlib)  # for zlib, 0 is no limit
        elif verb == "copy" and self.is_zlib:
            self.inner = self.inner.copy()

    def finish(self) -> Iterator[Member]:
        while not self.inner.eof and (self.feed(0) or self.feed(PIECE) or self.has_unfed()):
            pass
        yield Member(b"data", "stream", b"", self.length, (self.length, self.crc))
        if self.inner.eof:
            yield piece_of_output("unused data", self.inner.unused_data + self.unfed.read())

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


def feed(archive: str, codec: str, script: Script, raw: bool = False) -> Iterator[Member]:
    feeder = Feeder(codec, raw, Source(archive).read())
    try:
        for verb, number in script:
            if not feeder.inner.eof:
                feeder.step(verb, number)
        feeder.max_length = PIECE
        yield from feeder.finish()
        yield from feeder.oversized
    finally:
        feeder.misuse(script)


def feed_at_once(archive: str, codec: str, raw: bool = False) -> Iterator[Member]:
    feeder = Feeder(codec, raw, Source(archive).read())
    ACCOUNT.ask_for_all()
    feeder.max_length = 1 << 30
    feeder.feed(-1)
    return feeder.finish()


def starve(archive: str, codec: str, script: Script, raw: bool = False) -> list[Member]:
    """Fail each allocation of one call in turn, and go on using the decompressor.

    That call's input is only lent: it is unmapped afterwards, so that a pointer kept to it faults.
    """
    if not CAN_FAIL_ALLOCATIONS:
        raise Unavailable("this Python has no _testcapi module, which fails allocations")
    testcapi, data = importlib.import_module("_testcapi"), Source(archive).read(PIECE)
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
    return []


def is_documented(error: BaseException) -> bool:
    # bz2.decompress() raises ValueError for a stream that is cut short.
    words = "closed file", "end-of-stream", "stream state", "flushed", "after a previous error"
    is_expected = isinstance(error, ValueError) and any(it in str(error) for it in words)
    return isinstance(error, OSError) or is_expected or is_codec_error(error)


def gaps() -> Iterator[str]:
    if not CAN_FAIL_ALLOCATIONS:
        yield "this Python has no _testcapi module: failed allocations were not examined"
