"""Saves what the tested modules keep between calls, to see what an input changed and to undo it."""

import collections
import contextlib
import operator
import types
from collections.abc import Iterable
from collections.abc import Iterator
from typing import Any

CONTAINERS: tuple[Any, ...] = dict, list, set, bytearray, collections.deque
DEEPEST = 5
MOST_ITEMS = 200_000


def content_of(holder: Any) -> Any:
    if isinstance(holder, (type, types.ModuleType)):
        # A module that was imported meanwhile stays imported.
        return {key: it for key, it in vars(holder).items() if type(it) is not types.ModuleType}
    # Not by a subclass's own methods, which may compute what they give.
    if isinstance(holder, dict):
        return dict(dict.items(holder))
    return [*next(it for it in CONTAINERS if isinstance(holder, it)).__iter__(holder)]


def items_of(content: Any) -> Iterable[Any]:
    return content.values() if isinstance(content, dict) else content


class Holder:
    """A module, a class or a container, with a copy of what it holds."""

    def __init__(self, name: str, holder: Any) -> None:
        self.name, self.holder, self.saved = name, holder, content_of(holder)
        self.is_scope = isinstance(holder, (type, types.ModuleType))

    def changed_keys(self, saved: Any) -> list[Any]:
        """A container has one key for all of it."""
        now = content_of(self.holder)
        if len(now) == len(saved) and all(map(operator.is_, items_of(now), items_of(saved))):
            return []
        if self.is_scope:
            return [it for it in saved | now if now.get(it, self) is not saved.get(it, self)]
        return [None]

    def restore(self, key: Any) -> None:
        holder, saved = self.holder, self.saved
        if not self.is_scope:
            holder.clear()
            (holder.update if isinstance(holder, (dict, set)) else holder.extend)(saved)
        elif key in saved:
            setattr(holder, key, saved[key])
        else:
            delattr(holder, key)


class Variable:
    """One that has changed. What lies within a container goes by the container's name."""

    def __init__(self, holder: Holder, key: Any) -> None:
        self.holder, self.key = holder, key
        self.name = f"{holder.name}.{key}" if holder.is_scope else holder.name

    def restore(self) -> None:
        with contextlib.suppress(Exception):
            self.holder.restore(self.key)


class State:
    """What C code holds is out of its sight, and so is the content of an `lru_cache`."""

    def __init__(self, modules: list[types.ModuleType]) -> None:
        self.modules = {it.__name__ for it in modules}
        self.holders: list[Holder] = []
        self.functions: list[types.FunctionType] = []
        waiting = collections.deque[tuple[str, Any, int]]((it.__name__, it, 0) for it in modules)
        seen: dict[int, object] = {}
        while waiting and len(seen) < MOST_ITEMS:
            name, value, depth = waiting.popleft()
            if id(value) not in seen and depth <= DEEPEST:
                seen[id(value)] = value
                # Any object may refuse to be looked into.
                with contextlib.suppress(Exception):
                    waiting.extend((*it, depth + 1) for it in self.take_in(name, value))

    def take_in(self, name: str, value: Any) -> Iterator[tuple[str, Any]]:
        """Yield its parts. The type is asked directly, since a proxy would run code to answer."""
        kind = type(value)
        if issubclass(kind, (type, types.ModuleType)):
            is_class = issubclass(kind, type)
            if (value.__module__ if is_class else value.__name__) in self.modules:
                self.holders.append(it := Holder(value.__qualname__ if is_class else name, value))
                parts = ((key, part) for key, part in it.saved.items() if key != "__builtins__")
                yield from ((f"{it.name}.{key}", part) for key, part in parts)
        elif kind is types.FunctionType:
            if value.__module__ in self.modules:
                self.functions.append(value)
                defaults = value.__defaults__, value.__kwdefaults__
                yield from ((f"a default of {value.__qualname__}()", it) for it in defaults)
        elif issubclass(kind, CONTAINERS):
            self.holders.append(it := Holder(name, value))
            yield from ((name, item) for item in items_of(it.saved))
        elif kind is tuple:
            yield from ((name, it) for it in value)
        elif kind in (staticmethod, classmethod):
            yield name, value.__func__
        elif kind.__dictoffset__:
            yield name, object.__getattribute__(value, "__dict__")

    def contents(self) -> list[Any]:
        return [content_of(it.holder) for it in self.holders]

    def changed(self, contents: list[Any] | None = None) -> list[Variable]:
        """Since it had these contents, or since it was saved."""
        pairs = zip(self.holders, contents or [it.saved for it in self.holders], strict=True)
        return [Variable(it, key) for it, old in pairs for key in it.changed_keys(old)]

    def restore(self) -> None:
        for it in self.changed():
            it.restore()

    def describe(self, variable: Variable) -> str:
        """With the functions that mention it, which are where to look."""
        word = variable.name.rpartition(".")[2]
        users = [f"{it.__qualname__}()" for it in self.functions if word in it.__code__.co_names]
        return variable.name + f", used by {' and '.join(sorted(users))}" * (len(users) in (1, 2))
