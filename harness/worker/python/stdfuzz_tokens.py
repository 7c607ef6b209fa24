"""Words for the mutators, from the constants and the patterns of the modules under test."""

import contextlib
import importlib
import itertools
import random
import re
import sys
from collections.abc import Iterator
from collections.abc import Mapping
from collections.abc import Set
from types import CodeType
from typing import Any

LONGEST = 12
MOST = 400
SAMPLES = 16
MOST_PARTS = 24  # of one table; a set of characters gives two, or it would crowd out the words
NAMES = "__module__", "__doc__", "__annotations__", "__slots__", "__static_attributes__"
CATEGORIES = {"CATEGORY_DIGIT": "0179", "CATEGORY_SPACE": " \t\n", "CATEGORY_WORD": "aZ_1"}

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


def words_in(thing: object, dice: random.Random, depth: int = 0) -> Iterator[str | bytes]:
    if isinstance(thing, (str, bytes)):
        yield from [thing] if len(thing) <= LONGEST else []
    elif isinstance(thing, re.Pattern):
        parsed = parser.parse(thing.pattern, thing.flags)
        yield from (sample(parsed, dice)[:256] for _ in range(SAMPLES))
    elif isinstance(thing, CodeType):
        for part in thing.co_consts:
            yield from words_in(part, dice, depth + 1)
    elif isinstance(thing, (tuple, list, Set, Mapping)) and depth < 8:
        parts = sorted(itertools.islice(thing, 4096), key=ascii)
        most = 2 if all(isinstance(it, str) and len(it) == 1 for it in parts) else MOST_PARTS
        for part in dice.sample(parts, min(len(parts), most)):
            yield from words_in(part, dice, depth + 1)


def harvest(tested: list[str]) -> list[bytes]:
    found = dict[bytes, None]()
    packages = tuple(name + "." for name in tested)
    for name, module in list(sys.modules.items()):
        if not module or not (name + ".").startswith(packages):
            continue
        things = [it for key, it in vars(module).items() if not key.startswith("__")]
        things += [
            it
            for owner in things
            if isinstance(owner, type)
            for key, it in vars(owner).items()
            if key not in NAMES
        ]
        for thing in things:
            with contextlib.suppress(Exception):  # any object may be here
                # A pattern is often kept only as its bound method.
                inner = getattr(thing, "__code__", None) or getattr(thing, "__self__", thing)
                # The same dice each time, so that what has several names gives its words once.
                words = words_in(inner, random.Random(0))
                found |= {it.encode() if isinstance(it, str) else it: None for it in words if it}
    return random.Random(0).sample(sorted(found), min(len(found), MOST))
