"""Turns what an entry point gives into lists, dicts and scalars."""

import collections.abc
import datetime
import enum
import itertools
import re
import types
from typing import Any

# Each with what gives its own value for an instance of a subclass.
SCALARS: dict[type, Any] = {
    int: int.__int__,
    float: float.__float__,
    str: str.__str__,
    bytes: lambda it: b"".join([memoryview(it)]),
}
MOST_ITEMS = 1 << 16
SURROGATE = re.compile("[\ud800-\udfff]")
ADDRESS = re.compile(r" at 0x[0-9a-f]+")
# Two readers have their classes in two modules.
MODULE = re.compile(r"(?<=<)[\w.]+\.(?=\w+ object at 0x)")


async def items_in(generator: Any) -> list[object]:
    return [it async for it in generator]


def awaited(result: Any) -> object:
    """Runs it to its end, if it is async."""
    if type(result) is types.AsyncGeneratorType:
        result = items_in(result)
    return __import__("asyncio").run(result) if type(result) is types.CoroutineType else result


def consume(result: object, keep: collections.abc.Callable[[object], None]) -> None:
    """Run an iterator to its end, or those in a dict. keep gets the value while it is filled."""
    holder: dict[Any, Any] = result if type(result) is dict else {None: result}
    lazy = {key: it for key, it in holder.items() if hasattr(it, "__next__")}
    holder.update({key: [] for key in lazy})
    keep(holder if holder is result else holder[None])
    for key, items in lazy.items():
        holder[key].extend(items)  # which keeps what came before an error


def plain(value: Any) -> object:
    """One level of any object. A key that is no text is spelled as <1>."""
    if value is None or isinstance(value, (bool, BaseException)):
        return value
    for kind, exact in SCALARS.items():
        if isinstance(value, kind):
            return exact(value)
    if isinstance(value, collections.abc.Mapping):
        return {key_of(key): value[key] for key in value}
    if isinstance(value, (bytearray, memoryview)):
        return bytes(value)
    if isinstance(value, (list, tuple, collections.deque)):
        return list(value)
    if isinstance(value, collections.abc.Set):
        return sorted(value, key=spell)
    if isinstance(value, (datetime.date, datetime.time)):
        return moment(value)
    if isinstance(value, collections.abc.Iterator):
        return items_of(value)
    is_spelled = isinstance(value, (enum.Enum, type, complex, range, datetime.timedelta))
    return spell(value) if is_spelled else attributes(value)


def items_of(value: Any) -> list[object]:
    items = list(itertools.islice(value, MOST_ITEMS + 1))
    if len(items) > MOST_ITEMS:
        raise OverflowError("it has too many items")
    return items


def attributes(value: Any) -> object:
    """What it stores. Where that is private, its repr; where that says nothing, its properties."""
    # A class in C has members where its twin in Python has slots.
    members = (it for kind in type(value).__mro__ for it in vars(kind).items())
    slots = [name for name, it in members if isinstance(it, types.MemberDescriptorType)]
    has_own_repr = any("__repr__" in vars(kind) for kind in type(value).__mro__[:-1])
    names = [it for it in [*getattr(value, "__dict__", ()), *slots] if not it.startswith("_")]
    if not has_own_repr or (not names and ADDRESS.search(repr(value))):
        names = [it for it in dir(value) if not it.startswith("_")]
    elif not names:
        return repr(value)
    fields = {it: getattr(value, it) for it in names if hasattr(value, it)}
    # A class's pattern is code too: two can be spelled differently, and match alike.
    patterns = [it for it in fields if type(getattr(type(value), it, None)) is re.Pattern]
    fields = {name: it for name, it in fields.items() if not (callable(it) or name in patterns)}
    if hasattr(value, "__len__") and hasattr(value, "__getitem__"):
        fields["__iter__"] = items_of(value)
    if not fields and getattr(value, "__dict__", True):
        raise TypeError("nothing of it can be seen")
    return fields | {"__class__": type(value).__name__}


def moment(value: Any) -> dict[str, object]:
    names = "year", "month", "day", "hour", "minute", "second", "microsecond"
    fields = {name: getattr(value, name) for name in names if hasattr(value, name)}
    if "hour" in fields:
        offset = value.utcoffset()
        fields["utcoffset"] = None if offset is None else int(offset.total_seconds())
    return fields


def key_of(key: object) -> str:
    return key if isinstance(key, str) and not SURROGATE.search(key) else f"<{spell(key)}>"


def spell(value: object) -> str:
    return ADDRESS.sub("", MODULE.sub("", repr(value)))


def wants_a_path(function: Any) -> bool:
    first = getattr(function, "__code__", None) and function.__code__.co_varnames[0]
    return "Path" in str(getattr(function, "__annotations__", {}).get(first))
