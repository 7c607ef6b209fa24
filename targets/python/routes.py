"""Puts one value through every route that accepts it, and collects what each route sends out."""

import copy
import pickle
import re
import sys
from collections.abc import Callable
from collections.abc import Iterable
from collections.abc import Iterator
from functools import cache
from functools import lru_cache
from functools import partial
from types import CodeType
from typing import Any
from typing import NamedTuple

from plain import Call
from plain import lines
from plain import route_of
from reading import ACCOUNT
from reading import Script

PLAIN = "plain"  # a harmless value, which shows what a route's output normally looks like
Outputs = dict[str, tuple[str, bytes]]  # by method: the syntax, and the bytes
Pair = Callable[[str], tuple[str, str]]


class Route(NamedTuple):
    label: str
    emit: Callable[[str], Outputs]
    is_raw: bool = False  # the documentation says that the value is sent as it is


def through(routes: Iterable[Route], value: str) -> dict[str, object]:
    """Each route's refusal, or None. What it sends is told to stdfuzz, which reads it back."""
    outcomes: dict[str, object] = {}
    for label, emit, is_raw in routes:
        usual, outcomes[label] = emit(PLAIN), None
        try:
            outputs = emit(value)
        except MemoryError:
            raise
        except Exception as error:
            outcomes[label] = error
            continue
        for method, (syntax, data) in outputs.items():
            ACCOUNT.output += len(data)
            ACCOUNT.ask(ACCOUNT.output)
            route = f"{label}, then {method}"
            sys.audit("stdfuzz.sent", route, syntax, data, usual[method][1], is_raw)
    return outcomes


def apart(routes: Iterable[Route], value: str) -> list[object]:
    """For routes into different fields, of which one may refuse what another takes.

    stdfuzz compares the routes of a dict, so this is a list. A call's place ends with the route.
    """
    return [through(routes, value)]


@lru_cache(maxsize=1024)
def compiled(code: str) -> CodeType:
    return compile(code, "/<stdfuzz>/code", "exec")  # call chains leave out this folder


def run(code: str, scope: dict[str, Any], **names: object) -> Any:
    """What a target's own code leaves in `got`. A reproducer then holds the very lines that ran."""
    scope = scope | names
    try:
        exec(compiled(code), scope)
        return scope.get("got")
    finally:
        scope.clear()  # or an exception that is kept would keep all that the code made


SHAPES: dict[str, Callable[[str, str], tuple[object, ...]]] = {
    "key, value": lambda key, value: (key, value),
    "value": lambda _, value: (value,),
    "{key: value}": lambda key, value: ({key: value},),
    "[(key, value)]": lambda key, value: ([(key, value)],),
    # In one place alone, or the check of another would hide that this one has none.
    'key, "text", value': lambda key, value: (key, "text", value),
    "state": lambda key, value: ({"key": key, "value": "text", "coded_value": value},),
}
CARRIERS: dict[str, Callable[[Any], Any]] = {
    "copy": lambda it: it.copy() if "copy" in vars(type(it)) else copy.copy(it),
    "deepcopy": copy.deepcopy,
    "pickle": lambda it: pickle.loads(pickle.dumps(it)),
}
CARRIER_VERBS = [*CARRIERS, "set"]  # the last takes the same route once more


def methods_of(owner: type) -> list[str]:
    special = "__init__", "__setitem__", "__ior__", "__setstate__", "__str__", "__bytes__"
    names = (name for name in dir(owner) if name in special or not name.startswith("_"))
    return [name for name in names if callable(getattr(owner, name))]


class Container(NamedTuple):
    """A class that is filled with keys and values, and whose routes are found by trying them."""

    make: Callable[[], Any]  # one that holds something harmless already
    syntax_of: Callable[[bytes], str]

    def outputs(self, filled: Any) -> Outputs:
        outputs, errors = {}, []
        for method in output_methods(self):
            try:
                text = getattr(filled, method)()
            except Exception as error:
                errors.append(error)
                continue
            data = text.encode() if isinstance(text, str) else text
            outputs[method + "()"] = output_methods(self)[method], data
        if not outputs:
            raise errors[0]
        return outputs

    def emit(self, method: str, shape: str, pair: Pair, script: Script, value: str) -> Outputs:
        filled = self.make()
        for verb, _ in [("set", 0), *script]:
            if verb == "set":
                getattr(filled, method)(*SHAPES[shape](*pair(value)))
            else:
                filled = CARRIERS[verb](filled)
        return self.outputs(filled)

    def routes(self, pair: Pair, script: Script, is_raw: bool = False) -> Iterator[Route]:
        for method, shape in setters(self, pair).items():
            label = f"{type(self.make()).__name__}.{method}({shape})"
            yield Route(label, partial(self.emit, method, shape, pair, script), is_raw)

    def unexamined(self, pairs: Iterable[Pair], readers: str) -> Iterator[str]:
        """The methods that are neither a route, nor an output, nor known to take no value."""
        owner = type(self.make())
        own = {name for base in owner.__mro__ if base is not dict for name in vars(base)}
        known = {*dir(dict)} - own | {*readers.split(), *output_methods(self)}
        known.update(*(setters(self, pair) for pair in pairs))
        return unknown_methods(owner, known)


def unknown_methods(owner: type, known: Iterable[str]) -> Iterator[str]:
    for method in sorted({*methods_of(owner)}.difference(known, dir(object))):
        yield f"{owner.__name__}.{method} was not examined: stdfuzz does not know how to call it"


@cache
def output_methods(container: Container) -> dict[str, str]:
    """Those that give text when they get nothing, each with its syntax."""
    found = {}
    for method in methods_of(type(container.make())):
        try:
            text = getattr(container.make(), method)()
        except TypeError:
            continue
        if isinstance(text, (str, bytes)):
            found[method] = container.syntax_of(text.encode() if isinstance(text, str) else text)
    return found


@cache
def setters(container: Container, pair: Pair) -> dict[str, str]:
    """The methods by which a harmless value reaches the output, each with its arguments."""
    found: dict[str, str] = {}
    # The usual ones first, since a reproducer shows the first that goes wrong.
    methods = methods_of(type(container.make()))
    for method in sorted(methods, key=lambda it: (it != "__setitem__", it.startswith("_"))):
        for shape in SHAPES:
            try:
                outputs = container.emit(method, shape, pair, [], PLAIN).values()
            except Exception:
                continue
            if all(PLAIN.encode() in data for _, data in outputs):
                found.setdefault(method, shape)
    return found


def as_key(value: str) -> tuple[str, str]:
    return value, "text"


def as_value(value: str) -> tuple[str, str]:
    return "name", value


CARRIED = {
    "copy": "it = copy.copy(it)",
    "deepcopy": "it = copy.deepcopy(it)",
    "pickle": "it = pickle.loads(pickle.dumps(it))",
}


def spell_filling(call: Call, container: Container, made: str, pair: Pair) -> str:
    """A route of the container as code. `made` leaves one in `it`."""
    label, _ = route_of(call)
    method, _, shape = label.partition(".")[2].removesuffix(")").partition("(")
    key, value = ("data" if it == PLAIN else ascii(it) for it in pair(PLAIN))
    shape = shape.replace("state", '{"key": key, "value": "text", "coded_value": value}')
    given = re.sub(
        r'(?<![\w"])(key|value)(?![\w"])', lambda it: key if it[0] == "key" else value, shape
    )
    setting = f"it[{key}] = {value}" if method == "__setitem__" else f"it.{method}({given})"
    carried = (
        CARRIED | {"copy": "it = it.copy()"} if "copy" in vars(type(container.make())) else CARRIED
    )
    steps = [carried.get(verb, setting) for verb, _ in call.options.get("script", [])]
    return lines(made, setting, *steps, spell_output(call, container))


def spell_output(call: Call, container: Container) -> str:
    method = route_of(call)[1].removesuffix("()") or [*output_methods(container)][-1]
    output = {"__str__": "str(it)", "__bytes__": "bytes(it)"}.get(method, f"it.{method}()")
    is_text = isinstance(getattr(container.make(), method)(), str)
    return f"got = {output}{'.encode()' * is_text}"
