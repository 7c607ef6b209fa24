"""Stands in for Atheris, so that a harness can be imported and called without it."""

import contextlib
import math
import re
import sys
from collections.abc import Iterator
from collections.abc import Sequence
from typing import Any

ALL_REMAINING = 2**64 - 1
LARGEST, SMALLEST, TINIEST = sys.float_info.max, sys.float_info.min, 5e-324
SPECIAL_FLOATS = [0.0, -0.0, math.inf, -math.inf, math.nan, TINIEST, -TINIEST]
SPECIAL_FLOATS += [SMALLEST, -SMALLEST, LARGEST, -LARGEST]
SEVEN_BITS = bytes(range(0x80)) * 2
PLANES = bytes(0x10 if it & 0x10 else it & 0xF for it in range(256))
SURROGATE = re.compile("[\ud800-\udfff]")

enabled_hooks: set[str] = set()
# The packages that were first imported under `instrument_imports`.
instrumented: list[str] = []


@contextlib.contextmanager
def instrument_imports(
    include: Sequence[str] | None = None, exclude: Sequence[str] = (), **_: object
) -> Iterator[None]:
    before = {*sys.modules}
    yield
    tops = dict.fromkeys(it.partition(".")[0] for it in sys.modules if it not in before)
    others = [it for it in tops if it not in sys.stdlib_module_names and it not in (exclude or ())]
    instrumented.extend(include or others)


def instrument_func(function: Any) -> Any:
    return function


def instrument_all() -> None:
    """stdfuzz probes what the harness imports."""


def Setup(arguments: list[str], *_: object, **__: object) -> list[str]:
    return arguments


def Fuzz() -> None:
    """stdfuzz makes the calls."""


def Mutate(data: bytes, max_size: int) -> bytes:
    return data[:max_size]


class FuzzedDataProvider:
    """Reads each value from the bytes that Atheris reads it from, so a corpus keeps its meaning."""

    def __init__(self, data: bytes) -> None:
        self.data, self.start, self.end = data, 0, len(data)

    def remaining_bytes(self) -> int:
        return self.end - self.start

    def buffer(self) -> bytes:
        return self.data[self.start : self.end]

    def ConsumeBytes(self, count: int) -> bytes:
        if not 0 <= count <= ALL_REMAINING:
            raise TypeError("a count must fit in 64 bits, and not be negative")
        start, self.start = self.start, min(self.start + count, self.end)
        return self.data[start : self.start]

    def text(self, count: int, keeps_surrogates: bool) -> str:
        """The first byte chooses between characters of one, two and four bytes."""
        choice = self.ConsumeUInt(min(count, 1))
        width = 1 if choice & 1 else 2 if choice & 2 else 4
        data = self.ConsumeBytes(count * width & ALL_REMAINING)
        if width == 1:
            return data.translate(SEVEN_BITS).decode()
        # No loop over the characters, whose time no probe would count.
        length = len(data) // width
        wide = bytearray(4 * length)
        for at in range(min(width, 3)):
            wide[at::4] = data[at::width][:length]
        wide[2::4] = wide[2::4].translate(PLANES)
        text = wide.decode("utf-32-le", "surrogatepass")
        return (
            text if keeps_surrogates else SURROGATE.sub(lambda it: chr(ord(it[0]) - 0xD800), text)
        )

    def ConsumeUnicode(self, count: int) -> str:
        return self.text(count, keeps_surrogates=True)

    ConsumeString = ConsumeUnicode

    def ConsumeUnicodeNoSurrogates(self, count: int) -> str:
        return self.text(count, keeps_surrogates=False)

    def ConsumeBool(self) -> bool:
        return bool(self.ConsumeUInt(1) & 1)

    def ConsumeInt(self, size: int) -> int:
        return int.from_bytes(self.ConsumeBytes(size), "little", signed=True)

    def ConsumeUInt(self, size: int) -> int:
        return int.from_bytes(self.ConsumeBytes(size), "little")

    def ConsumeIntInRange(self, min: int, max: int) -> int:
        """A range of up to 64 bits is read from the end."""
        span = max - min
        if span < 0:
            raise RuntimeError("ConsumeIntInRange: min must be <= max")
        if span.bit_length() > 64:
            return min + self.ConsumeInt(span.bit_length() // 8) % (span + 1)
        size = (span.bit_length() + 7) // 8
        end, self.end = self.end, sorted([self.start, self.end - size])[1]
        return min + int.from_bytes(self.data[self.end : end], "little") % (span + 1)

    def PickValueInList(self, values: list[Any]) -> Any:
        return values[self.ConsumeIntInRange(0, len(values) - 1 & ALL_REMAINING)]

    def ConsumeProbability(self) -> float:
        return float(self.ConsumeUInt(8)) / float(ALL_REMAINING)

    def ConsumeFloatInRange(self, min: float, max: float) -> float:
        low, high = float(min), float(max)
        if low > high:
            raise RuntimeError("ConsumeFloatInRange: min must be <= max")
        span = high - low
        if low < 0 < high and low + LARGEST < high:
            span = high / 2 - low / 2
            low += span if self.ConsumeBool() else 0
        return low + span * self.ConsumeProbability()

    def ConsumeRegularFloat(self) -> float:
        return self.ConsumeFloatInRange(-LARGEST, LARGEST)

    def ConsumeFloat(self) -> float:
        choice, regular = self.ConsumeUInt(1), self.ConsumeRegularFloat()
        return SPECIAL_FLOATS[choice] if choice < len(SPECIAL_FLOATS) else regular

    def ConsumeIntList(self, count: int, size: int) -> list[int]:
        return [self.ConsumeInt(size) for _ in range(count)]

    def ConsumeIntListInRange(self, count: int, min: int, max: int) -> list[int]:
        return [self.ConsumeIntInRange(min, max) for _ in range(count)]

    def ConsumeFloatList(self, count: int) -> list[float]:
        return [self.ConsumeFloat() for _ in range(count)]

    def ConsumeRegularFloatList(self, count: int) -> list[float]:
        return [self.ConsumeRegularFloat() for _ in range(count)]

    def ConsumeProbabilityList(self, count: int) -> list[float]:
        return [self.ConsumeProbability() for _ in range(count)]

    def ConsumeFloatListInRange(self, count: int, min: float, max: float) -> list[float]:
        return [self.ConsumeFloatInRange(min, max) for _ in range(count)]
