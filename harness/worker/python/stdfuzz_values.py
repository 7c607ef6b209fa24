"""Turns what an entry point gives into lists, dicts and scalars. Reproducers carry parts of it."""

import collections.abc
import datetime
import enum
import re
from typing import Any

# Each with what gives its own value for an instance of a subclass.
SCALARS: dict[type, Any] = {
    int: int.__int__,
    float: float.__float__,
    str: str.__str__,
    bytes: lambda it: b"".join([memoryview(it)]),
}
ADDRESS = re.compile(r" at 0x[0-9a-f]+")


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
        return {key if isinstance(key, str) else f"<{spell(key)}>": value[key] for key in value}
    if isinstance(value, (bytearray, memoryview)):
        return bytes(value)
    if isinstance(value, (list, tuple, collections.deque)):
        return list(value)
    if isinstance(value, collections.abc.Set):
        return sorted(value, key=spell)
    if isinstance(value, (datetime.date, datetime.time)):
        return moment(value)
    names = [*getattr(value, "__dict__", ()), *getattr(value, "__slots__", ())]
    names = [it for it in names if not it.startswith("_") and hasattr(value, it)]
    is_record = names and not callable(value) and not isinstance(value, enum.Enum)
    return {name: getattr(value, name) for name in names} if is_record else spell(value)


def moment(value: Any) -> dict[str, object]:
    names = "year", "month", "day", "hour", "minute", "second", "microsecond"
    fields = {name: getattr(value, name) for name in names if hasattr(value, name)}
    if "hour" in fields:
        offset = value.utcoffset()
        fields["utcoffset"] = None if offset is None else int(offset.total_seconds())
    return fields


def spell(value: object) -> str:
    return ADDRESS.sub("", repr(value))


def wants_a_path(function: Any) -> bool:
    first = getattr(function, "__code__", None) and function.__code__.co_varnames[0]
    return "Path" in str(getattr(function, "__annotations__", {}).get(first))
