"""Words for the mutators, from the constants and the patterns of the modules under test."""

import contextlib
import functools
import importlib
import itertools
import random
import re
import sys
from collections.abc import Iterator
from collections.abc import Mapping
from collections.abc import Sequence
from collections.abc import Set
from types import CodeType
from typing import Any
from typing import NamedTuple

LONGEST = 12
LONGEST_NAME = 40
MOST = 600
SAMPLES = 16
ROUND_BYTES = 56
MOST_PARTS = 24  # of one table; a set of characters gives two, or it would crowd out the words
NAMES = "__module__", "__doc__", "__annotations__", "__slots__", "__static_attributes__"
CATEGORIES = {"CATEGORY_DIGIT": "0179", "CATEGORY_SPACE": " \t\n\f\xa0", "CATEGORY_WORD": "aZ_1"}
NAME = re.compile(rb"[\w.]{3,}")
PLACEHOLDER = re.compile(rb"%[sdr](?![a-z])|\{\}")
PATTERN_SIGN = re.compile(rb"\\[dsw]|\[\^|[])][*+?]|\(\?")


class Loop(NamedTuple):
    start: bytes  # what leads into it
    unit: bytes
    is_nested: bool  # it holds a branch or another loop, as exponential work needs


Word = bytes | Loop
Pair = tuple[bytes, bytes]

parser: Any = importlib.import_module("re._parser" if sys.version_info >= (3, 11) else "sre_parse")


def sample(items: Any, dice: random.Random) -> str:
    """Text that a parsed pattern is likely to match."""
    text = ""
    for operator, operand in items:
        name = str(operator)
        if name == "LITERAL":
            text += chr(operand)
        elif name == "RANGE":
            text += chr(dice.choice([*operand, dice.randint(*operand)]))
        elif name == "CATEGORY":
            text += dice.choice(CATEGORIES.get(str(operand), "a-"))
        elif name in ("ANY", "NOT_LITERAL", "NEGATE"):
            text += "a"
        elif name == "IN":
            text += sample([dice.choice(operand)], dice)
        elif name == "BRANCH":
            text += sample(dice.choice(operand[1]), dice)
        elif name == "SUBPATTERN":
            text += sample(operand[-1], dice)
        elif name.endswith("_REPEAT"):
            least, most, item = operand
            count = min(most, least + dice.choice([0, 1, 1, 2, 7]), 64)
            text += "".join(sample(item, dice) for _ in range(count))
    return text


def literals(items: Any) -> Iterator[str]:
    """The fixed words of a parsed pattern, and of each list within it."""
    for is_literal, run in itertools.groupby(items, lambda it: str(it[0]) == "LITERAL"):
        if is_literal:
            yield "".join(chr(it) for _, it in run)
            continue
        for operator, operand in run:
            if str(operator) == "BRANCH":
                for branch in operand[1]:
                    yield from literals(branch)
            elif str(operator).endswith(("SUBPATTERN", "_REPEAT", "ASSERT", "ASSERT_NOT")):
                yield from literals(operand[-1])


def has_a_choice(items: Any) -> bool:
    return any(
        str(operator).endswith(("BRANCH", "_REPEAT"))
        or (str(operator) == "SUBPATTERN" and has_a_choice(operand[-1]))
        for operator, operand in items
    )


def loops_in(items: Any, dice: random.Random, start: str = "") -> Iterator[tuple[str, str, bool]]:
    for operator, operand in items:
        name = str(operator)
        if name == "BRANCH":
            for branch in operand[1]:
                yield from loops_in(branch, dice, start)
        elif name.endswith(("SUBPATTERN", "_REPEAT")):
            yield from loops_in(operand[-1], dice, start)
        if name.endswith("_REPEAT") and operand[1] > 1:
            is_nested = has_a_choice(operand[-1])
            for _ in range(SAMPLES if is_nested else SAMPLES // 4):
                yield start, sample(operand[-1], dice), is_nested
        start += sample([(operator, operand)], dice)


def words_of_pattern(pattern: str | bytes, flags: int, dice: random.Random) -> Iterator[Word]:
    def encoded(text: str) -> bytes:
        return text[:256].encode("latin-1" if isinstance(pattern, bytes) else "utf-8", "replace")

    parsed = parser.parse(pattern, flags)
    yield from map(encoded, [*literals(parsed), *(sample(parsed, dice) for _ in range(SAMPLES))])
    for start, unit, is_nested in loops_in(parsed, dice):
        if unit:
            yield Loop(encoded(start), encoded(unit), is_nested)


@functools.lru_cache(256)
def samples_of(pattern: re.Pattern[Any]) -> list[list[bytes]]:
    """Texts that it is likely to match, and then any that go round a nested loop and fail."""
    found = {*words_of_pattern(pattern.pattern, pattern.flags, random.Random(0))}
    loops = (it for it in found if isinstance(it, Loop) and it.is_nested)
    rounds = {it.start + it.unit * (ROUND_BYTES // len(it.unit)) + b"!" for it in loops}
    return [sorted(it) for it in ({it for it in found if isinstance(it, bytes)}, rounds) if it]


def operands_of_match(pattern: re.Pattern[Any], arguments: Sequence[Any], found: Any) -> list[Pair]:
    """What a pattern matched, or else failed on, beside texts that it is likely to match."""
    text = next((it for it in arguments[::-1] if isinstance(it, (str, bytes, bytearray))), b"")
    start = next((it for it in arguments if isinstance(it, int)), 0)
    seen = (isinstance(found, re.Match) and found[0]) or text[start : start + 64]
    # At the end of a text, only what comes before tells where to put more.
    before = b"" if seen else as_operand(text[-8:])
    seen = before or as_operand(seen)
    places = range(sum(seen), sum(seen) + 4)
    return [(seen, before + it[at % len(it)][:64]) for it in samples_of(pattern) for at in places]


def as_operand(text: Any) -> bytes:
    return text[:64].encode(errors="replace") if isinstance(text, str) else bytes(text[:64])


def words_of_text(text: str | bytes, dice: random.Random) -> Iterator[Word]:
    data = text.encode(errors="replace") if isinstance(text, str) else text
    if len(data) <= LONGEST or (len(data) <= LONGEST_NAME and b" " not in data):
        yield PLACEHOLDER.sub(b"a", data) if len(data) > 2 else data
    # A pattern that is compiled only when it is needed.
    if PATTERN_SIGN.search(data) and data.count(b" ") < 4:
        with contextlib.suppress(re.error):
            yield from words_of_pattern(text, 0, dice)


def words_in(thing: object, dice: random.Random, depth: int = 0) -> Iterator[Word]:
    if isinstance(thing, (str, bytes)):
        yield from words_of_text(thing, dice)
    elif isinstance(thing, re.Pattern):
        yield from words_of_pattern(thing.pattern, thing.flags, dice)
    elif isinstance(thing, CodeType):
        for part in thing.co_consts:
            yield from words_in(part, dice, depth + 1)
        if "ord" in thing.co_names:  # its numbers may stand for characters
            points = [it for it in thing.co_consts if type(it) is int and 0x7F < it < 0x110000]
            yield from (chr(it).encode(errors="ignore") for it in points)
    elif isinstance(thing, (tuple, list, Set, Mapping)) and depth < 8:
        parts = sorted(itertools.islice(thing, 4096), key=ascii)
        most = 2 if all(isinstance(it, str) and len(it) == 1 for it in parts) else MOST_PARTS
        for part in dice.sample(parts, min(len(parts), most)):
            yield from words_in(part, dice, depth + 1)
            if isinstance(thing, dict) and isinstance(thing[part], (str, bytes)):
                yield from words_of_text(thing[part], dice)


def things_in(tested: list[str]) -> Iterator[object]:
    """The globals of these modules and the attributes of their classes, or the named functions."""
    for name, module in list(sys.modules.items()):
        for package, _, only in (it.partition(":") for it in tested):
            if not module or not (name + ".").startswith(package + "."):
                continue
            for key, thing in list(vars(module).items()):
                if key.startswith("__") or (only and key not in only.split(",")):
                    continue
                yield thing
                if issubclass(type(thing), type):  # isinstance would ask a proxy, which may raise
                    yield from (it for key, it in vars(thing).items() if key not in NAMES)


def for_a_provider(words: list[bytes]) -> list[bytes]:
    """`FuzzedDataProvider` reads no UTF-8. After the byte 2, it reads two bytes for a character."""
    wide = [it.decode(errors="ignore").encode("utf-16-le") for it in words if not it.isascii()]
    return [*words, *(start + it for it in wide if it for start in (b"", b"\x02"))]


def harvest(tested: list[str], declared: Sequence[bytes] = ()) -> tuple[list[bytes], list[Pair]]:
    """The words, of which the declared ones make up a third, and each loop's start and unit."""
    found = set[Word]()
    for thing in things_in(tested):
        with contextlib.suppress(Exception):  # any object may be here
            inner = getattr(thing, "__wrapped__", None) or getattr(thing, "fget", thing)
            # A pattern is often kept only as its bound method.
            inner = getattr(inner, "__code__", None) or getattr(inner, "__self__", inner)
            # The same dice each time, so that what has several names gives its words once.
            found.update(words_in(inner, random.Random(0)))
    words = [it for it in found if it and isinstance(it, bytes)]
    # Each has its own lot, so that a patch changes no other word's.
    words.sort(key=lambda it: random.Random(it).random())
    # Where there are too many, names give way to syntax.
    names = [it for it in words if NAME.fullmatch(it)]
    syntax = [it for it in words if not NAME.fullmatch(it)][: max(MOST - len(names), MOST // 2)]
    words = [*syntax, *names][:MOST]
    words[:0] = [*declared] * max(1, len(words) // (2 * len(declared) or 1))
    return words, sorted(it[:2] for it in found if isinstance(it, Loop))
