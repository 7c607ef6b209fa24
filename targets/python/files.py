"""Follows a script of calls on file objects. A BytesIO under the same script must give the same."""

import io
from collections.abc import Callable
from collections.abc import Iterator
from collections.abc import Sequence
from functools import partial
from typing import Any

from reading import ACCOUNT
from reading import Script
from reading import Unavailable
from reading import digest

# Each kind of call, on two files. A seek can heal what the one before it broke, so a read of the
# rest comes between them.
REST = "read_rest", 0
FILE_STEPS = [("read", 2), ("seek_by", 3), REST, ("seek", 1), ("peek", 1), ("readline", 100)]
FILE_STEPS += [("switch", 1), ("read1", 9), ("seek_from_end", -1), ("readinto", 9), ("switch", 0)]
FILE_STEPS += [REST, ("seek_by", -3), ("peek_rest", 1), ("seek", 1), ("close", 0), ("read", 1)]
MOST_FILES = 4
LARGEST = 1 << 20


def file_step(file: Any, verb: str, number: int) -> object:
    """What a call gives, as far as the io module specifies it. None for another object's verb."""
    size = ACCOUNT.ask(abs(number))
    if verb in ("read", "readline"):
        return digest(getattr(file, verb)(size))
    if verb == "read_rest":
        return digest(file.read(ACCOUNT.ask(LARGEST)))
    if verb == "read1":
        first = file.read1(size)
        return digest(first + file.read(max(0, size - len(first))))
    if verb == "readinto":
        buffer = bytearray(size)
        return digest(buffer[: file.readinto(buffer)])
    if verb == "peek":
        return bytes(file.peek(size)[:1])
    if verb == "peek_rest":
        # It may show any amount, but only of what comes next.
        ahead = file.peek(size)
        return digest((ahead + file.read(ACCOUNT.ask(LARGEST))[len(ahead) :])[:LARGEST])
    if verb.startswith("seek"):
        whence = {"seek": io.SEEK_SET, "seek_by": io.SEEK_CUR}.get(verb, io.SEEK_END)
        return file.seek(number if whence else size, whence)
    if verb == "close":
        file.close()
    return None


def follow(openers: Sequence[Callable[[], Any]], script: Script) -> Iterator[dict[str, object]]:
    """Go on after an error, as a careless caller would. A closed file may refuse in any way."""
    files = [open_file() for open_file in openers[:MOST_FILES]]
    file = files[0] if files else None
    for verb, number in script if files else []:
        if verb == "switch":
            file = files[number % len(files)]
        elif file is not None:
            was_closed = file.closed
            try:
                result = file_step(file, verb, number)
            except (MemoryError, Unavailable):
                raise
            except Exception as error:
                result = error
            yield {verb: None if was_closed else result}


class Plain(io.BytesIO):
    """As a compressed file does, it peeks, and stays within its data when it seeks."""

    def peek(self, size: int = 0, /) -> bytes:
        return self.getvalue()[self.tell() :]

    def seek(self, offset: int, whence: int = 0, /) -> int:
        size = len(self.getvalue())
        return super().seek(max(0, min(size, offset + (0, self.tell(), size)[whence])))


def follow_copies(
    openers: Sequence[Callable[[], Any]], script: Script
) -> Iterator[dict[str, object]]:
    ACCOUNT.ask_for_all()
    return follow(
        [partial(Plain, open_file().read()) for open_file in openers[:MOST_FILES]], script
    )
