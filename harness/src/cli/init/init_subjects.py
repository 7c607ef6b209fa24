"""The calls that a name may stand for. A class mostly reads nothing until a method is called."""

import functools
import importlib
import inspect
import re
from collections.abc import Iterator
from typing import Any
from typing import NamedTuple

# A class's methods are tried only if their names say that they read.
READER = re.compile(r"(?i)(?!_).*(read|pars|load|decod|unpack|feed|receiv|iter|list|token)")
MOST_METHODS = 12
# Such a function has done nothing yet when it returns.
LATER = inspect.iscoroutinefunction, inspect.isasyncgenfunction, inspect.isgeneratorfunction


class Subject(NamedTuple):
    name: str
    # With "{}" for the arguments. It may start with a statement that makes the object `it`.
    code: str
    # What takes the arguments.
    callee: Any

    def statements(self, arguments: str) -> tuple[list[str], str]:
        *first, last = self.code.format(arguments).split("\n")
        return first, last


def parameters_of(function: Any) -> list[inspect.Parameter]:
    try:
        return [*inspect.signature(function).parameters.values()]
    except (TypeError, ValueError):
        return []


def required(function: Any) -> list[str]:
    named = (
        it for it in parameters_of(function) if it.kind not in (it.VAR_POSITIONAL, it.VAR_KEYWORD)
    )
    return [it.name for it in named if it.default is it.empty]


def through_method(spelled: str, kind: type, name: str) -> Iterator[Subject]:
    """The input goes to the constructor or to the method."""
    method = functools.partial(getattr(kind, name), None)
    if not required(method) and parameters_of(kind):
        yield Subject(name, f"{spelled}({{}}).{name}()", kind)
    if not required(kind) and parameters_of(method):
        both = f"it = {spelled}()\ndict(result=it.{name}({{}}), the_object=it)"
        is_later = any(it(method) for it in LATER)
        yield Subject(name, f"{spelled}().{name}({{}})" if is_later else both, method)


def is_a_method(kind: object, name: str) -> bool:
    member = inspect.getattr_static(kind, name, None) if inspect.isclass(kind) else None
    return inspect.isfunction(member) or type(member).__name__ == "method_descriptor"


def subjects(module: str, name: str) -> list[Subject]:
    """The plainest first."""
    *path, last = name.split(".")
    owner: Any = functools.reduce(getattr, path, importlib.import_module(module))
    thing, spelled = getattr(owner, last), f"{module}.{name}"
    if not callable(thing):
        raise TypeError(f"{module}:{name} cannot be called")
    if is_a_method(owner, last):
        if found := [*through_method(spelled.rpartition(".")[0], owner, last)]:
            return found
        needs = required(owner) + required(thing)[1:]
        raise TypeError(f"it needs {', '.join(needs)}; write the target by hand")
    found = [Subject(last, f"{spelled}({{}})", thing)]
    if inspect.isclass(thing):
        found += [Subject(last, f"list({spelled}({{}}))", thing)] * hasattr(thing, "__iter__")
        names = [it for it in dir(thing) if READER.match(it) and is_a_method(thing, it)]
        for it in sorted(names, key=len)[:MOST_METHODS]:
            found += through_method(spelled, thing, it)
    return found
