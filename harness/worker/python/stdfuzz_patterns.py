"""What the uses of regular expressions tell: coverage, operands, and which one is slow."""

import _ast
import gc
import re
import sys
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType
from typing import Any
from typing import NamedTuple

import stdfuzz_compare as compare
import stdfuzz_instrument as instrument

PLACEHOLDER = r"%(?:\(\w+\))?s|\{[A-Za-z_]*\}"


class Use(NamedTuple):
    pattern: "re.Pattern[Any]"
    number: int
    # What the caller is called and mentions, and the classes and modules that it belongs to.
    names: tuple[str, ...]
    owners: tuple[str, ...]


library: Any = None
compiled_at_import: set[object] = set()


def start(loaded: Any) -> None:
    global library
    library = loaded
    compiled_at_import.update(it.pattern for it in gc.get_objects() if type(it) is re.Pattern)


def keys_of(matched: list[tuple["re.Pattern[Any]", int | None]]) -> list[int]:
    """Patterns that are made from the input would give new keys without end."""
    return [
        hash((it.pattern, group or 0))
        for it, group in matched
        if it.pattern in compiled_at_import or it.pattern in all_constants(len(library.probed))
    ]


@lru_cache(1)
def all_constants(_modules: int) -> set[object]:
    return {*constants((*library.probed.values(),))}


def pattern_of(receiver: Any) -> "re.Pattern[Any]":
    return receiver if isinstance(receiver, re.Pattern) else receiver.pattern


def caller_of(frame: Any) -> Any:
    while frame.f_globals is vars(re):
        frame = frame.f_back
    return frame


def use_by(frame: Any, receiver: Any, number: int) -> Use:
    frame = caller_of(frame)
    method = frame.f_back if frame.f_code.co_name.startswith("<") else frame  # of a comprehension
    classes = type(method.f_locals.get("self")).__mro__
    owners = [name for it in classes for name in (it.__name__, it.__module__)]
    names = frame.f_code.co_name, *frame.f_code.co_names
    return Use(pattern_of(receiver), number, names, (*owners, frame.f_globals.get("__name__", "")))


def log_use(receiver: Any, arguments: tuple[Any, ...], found: object) -> None:
    frame = caller_of(sys._getframe(1))
    has_room = not compare.is_log_full() or compare.is_seldom_made(frame)
    if instrument.PROBE in frame.f_code.co_names and has_room:
        is_changed = frame.f_lineno in library.changed.get(frame.f_globals["__name__"], ())
        tokens = sys.modules["stdfuzz_tokens"]
        for operands in tokens.operands_of_match(pattern_of(receiver), arguments, found):
            (compare.changed_texts if is_changed else compare.texts).add(operands)


def slowest(times: list[tuple[float, Use | None]]) -> list[tuple[str, str, int]]:
    """Where the pattern that had most of the time is written, as a chain of one frame or none.

    Many short uses of a pattern that the caller names are the fault of the caller's loop.
    """
    shares = Counter[Any]()
    for seconds, use in times:
        shares[use and use.pattern] += int(1e6 * seconds)
    [(pattern, share)] = shares.most_common(1)
    uses = [use for _, use in times if use and use.pattern == pattern]
    if not uses or 2 * share <= shares.total():
        return []
    last = uses[-1]
    is_long = len({it.number for it in uses}) <= max(len(uses) // 2, 2)
    found = written_at(as_text(pattern.pattern), frozenset(last.names + last.owners))
    return [it for it in found if is_long or it[1].rpartition(".")[2] not in last.names]


def as_text(constant: object) -> str:
    text = constant.decode("latin-1") if isinstance(constant, bytes) else constant
    return text if isinstance(text, str) else ""


def part_of(pattern: str, constant: object) -> int:
    """How much of the pattern this constant spells, if that is most of it."""
    text = as_text(constant)
    pieces = re.split(PLACEHOLDER, text) if 2 * len(text) > len(pattern) else []
    length = sum(map(len, pieces)) if all(it in pattern for it in pieces) else 0
    return length if 2 * length > len(pattern) else 0


def constants(thing: object) -> Iterator[object]:
    parts = thing.co_consts if isinstance(thing, CodeType) else thing
    if isinstance(parts, (tuple, frozenset)):
        for part in parts:
            yield from constants(part)
    else:
        yield thing


def named_constants(node: Any, name: str = "") -> Iterator[tuple[Any, str]]:
    """Each with the function that holds it, or else with the name that it is assigned to."""
    if isinstance(node, instrument.FUNCTIONS):
        found = (it for it in instrument.walk(node) if isinstance(it, _ast.Constant))
        yield from ((it, name + node.name) for it in found)
    elif isinstance(node, (_ast.Assign, _ast.AnnAssign, _ast.Expr)):
        found = (it for it in instrument.walk(node) if isinstance(it, _ast.Constant))
        own = min(instrument.bound_by(node), default="<module>")
        yield from ((it, name + own) for it in found)
    else:
        inner = f"{name}{node.name}." if isinstance(node, _ast.ClassDef) else name
        for child in instrument.parts(node):
            yield from named_constants(child, inner)


@lru_cache(64)
def written_at(pattern: str, near: frozenset[str]) -> list[tuple[str, str, int]]:
    """Nowhere, if it is put together from small parts. Of equal ones, that whose names are near."""

    def fit(module: dict[str, Any]) -> tuple[int, bool]:
        parts = (part_of(pattern, it) for it in constants(library.probed[module["name"]]))
        return max(parts, default=0), module["name"] in near

    module = max(library.modules, key=fit, default=None)
    if not module or not fit(module)[0]:
        return []
    tree = compile(b"\n".join(module["lines"]), "", "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)
    found = [
        ((part, len(near.intersection(name.split("."))), -it.lineno), name)
        for it, name in named_constants(tree)
        if (part := part_of(pattern, it.value))
    ]
    return [(module["name"], name, -rank[2]) for rank, name in sorted(found)[-1:]]
