"""Writes a target that calls the public functions through which some lines of a module may run."""

import ast
import importlib
import inspect
import io
import itertools
import pathlib
import sys
from collections.abc import Iterator
from typing import Any

MODULES: list[str] = []
MOST_CALLABLES = 8
MOST_ARGUMENTS = 4
# How a field of the input becomes an argument, and a harmless field for it.
WAYS = {
    "{}": "a",
    "{}.encode()": "a",
    "int({}[:7])": "1",
    "float({})": "0.5",
    "{}.split()": "a b",
    "io.StringIO({})": "a",
    "io.BytesIO({}.encode())": "a",
    "[*map(float, {}.split())]": "1 2",
}
PATH = "str(path)"
# These say that the call was wrong, and not the input.
MISUSE = TypeError, AttributeError, OSError, NotImplementedError
HEAD = '''"""Guessed calls of {0}."""
import contextlib, functools, io, os, sys
from pathlib import Path
import {0}

INPUT, LIBRARY, MODULES = "text", "{0}", ["{0}"]
RAISES = (Exception,)
HARMLESS = ("import", "compile", "exec", "marshal.", "code.", "function.", "object.", "sys._get",
            "builtins.id", "os.listdir", "warning")

@functools.cache
def guards():
    def refuse(event, arguments):
        is_read = event == "open" and not arguments[2] & (os.O_ACCMODE | os.O_CREAT | os.O_TRUNC)
        if active and not (type(arguments[0]) is not int if is_read else event.startswith(HARMLESS)):
            raise PermissionError(event)
    active = []
    sys.addaudithook(refuse)
    return active

@contextlib.contextmanager
def only_reading():
    guards().append(True)
    try:
        yield
    finally:
        guards().pop()

def fields(text, count):
    return (text.split("\\0", count - 1) + [""] * count)[:count]
'''


def names_in(node: ast.AST) -> set[str]:
    return {getattr(it, "id", None) or getattr(it, "attr", "") for it in ast.walk(node)} - {""}


def definitions(tree: ast.Module) -> Iterator[tuple[str, set[str], ast.stmt]]:
    """Each with its class and the names by which other code uses it."""
    for top in tree.body:
        owner = top.name if isinstance(top, ast.ClassDef) else ""
        for it in top.body if isinstance(top, ast.ClassDef) else [top]:
            if isinstance(it, ast.FunctionDef):
                yield owner, {owner if it.name in ("__init__", "__new__") else it.name}, it
            elif isinstance(it, ast.Assign):
                yield owner, {name for each in it.targets for name in names_in(each)}, it


def callers(source: str, lines: list[int]) -> Iterator[tuple[str, str]]:
    """The class and the name of each function that holds a line, and then of their callers."""
    left = [*definitions(ast.parse(source))]
    found = [it for it in left if any(it[2].lineno <= at <= (it[2].end_lineno or 0) for at in lines)]
    for owner, names, node in found:
        if isinstance(node, ast.FunctionDef):
            yield owner, node.name
        found += [it for it in left if it not in found and names & names_in(it[2])]


def steps_to(module: Any, owner: str, name: str) -> list[tuple[str, list[inspect.Parameter]]]:
    """The constructor and the method, or one of them, or a function. None unless all are public."""
    top, method = (owner, name) if owner else (name, "__init__")
    is_made = method in ("__init__", "__new__")
    exported = getattr(module, "__all__", [it for it in vars(module) if not it.startswith("_")])
    if top not in exported or (method.startswith("_") and not is_made):
        return []
    try:
        thing = getattr(module, top)
        steps = [(f"{module.__name__}.{top}", [*inspect.signature(thing).parameters.values()])]
        if not is_made:
            is_unbound = inspect.isfunction(inspect.getattr_static(thing, method))
            parameters = [*inspect.signature(getattr(thing, method)).parameters.values()]
            steps.append((f"it.{method}", parameters[is_unbound:]))
    except (AttributeError, TypeError, ValueError):  # only the new side has it, or it is a property
        return []
    kinds = inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD
    return [(callee, [it for it in each if it.kind not in kinds]) for callee, each in steps]


def values_for(default: object) -> list[object]:
    """To try in its place."""
    others: dict[type, list[object]] = {
        bool: [not default],
        int: [0, 1, 2, 10],
        str: ["", "a", ","],
        bytes: [b"", b"a", b","],
        type(None): [0, 1, 2, "a"],
    }
    return [it for it in others.get(type(default), []) if it != default]


class Guess:
    """The ways to make one call. A parameter goes by its step's number and its name."""

    def __init__(self, steps: list[tuple[str, list[inspect.Parameter]]], scope: dict[str, Any]):
        self.steps, self.scope = steps, scope
        self.parameters = {(at, it.name): it for at, step in enumerate(steps) for it in step[1]}
        required = [key for key, it in self.parameters.items() if it.default is it.empty]
        # What takes the input is often optional, as a parser's file is.
        self.filled = required or [*self.parameters][:1]

    def entry(self, ways: tuple[str, ...], option: dict[Any, object], is_lazy: bool = False) -> str:
        """Its source, from the opening bracket on."""
        names = ["text"] if len(ways) == 1 else "abcd"[: len(ways)]
        given = {key: way.format(it) for key, way, it in zip(self.filled, ways, names, strict=True)}
        given |= {key: ascii(it) for key, it in option.items()}
        calls = []
        for at, (callee, parameters) in enumerate(self.steps):
            arguments = [
                f"{it.name}=" * ((at, it.name) in option or it.kind is it.KEYWORD_ONLY) + text
                for it in parameters
                if (text := given.get((at, it.name)))
            ]
            calls.append(f"{callee}({', '.join(arguments)})")
        result = f"list({calls[-1]})" if is_lazy else calls[-1]
        body = [f"it = {calls[0]}", f"return {result}, it"] if calls[1:] else [f"return {result}"]
        lines = [f"{', '.join(names)} = fields(text, {len(ways)})"] * (len(ways) > 1)
        lines += ["with only_reading():", *("    " + it for it in body)]
        about = ", then ".join(calls)
        head = "(path: Path):" if PATH in ways else "(text):"
        return "\n    ".join([head, ascii(about), *lines])

    def outcome(self, ways: tuple[str, ...], option: dict[Any, object], file: pathlib.Path) -> Any:
        """What it gives or raises for a harmless input."""
        exec(f"def entry{self.entry(ways, option)}", self.scope)
        file.write_text("")
        try:
            return self.scope["entry"](file if PATH in ways else seed_for(ways))
        except (Exception, SystemExit) as error:
            return error

    def entries(self, file: pathlib.Path) -> Iterator[tuple[str, str]]:
        """Each with its seed: the first ways that work, and those again with each option."""
        count = len(self.filled)
        rest = ["{}", "int({}[:7])"] * (count > 1)
        tried = [(first, *[it] * (count - 1)) for first in WAYS for it in [first, *rest]]
        tried += [(PATH,)] * (count == 1)
        outcomes = {it: self.outcome(it, {}, file) for it in tried if 0 < count <= MOST_ARGUMENTS}
        fitting = [ways for ways, it in outcomes.items() if not isinstance(it, MISUSE)]
        if not fitting:
            return
        ways = min(fitting, key=lambda it: isinstance(outcomes[it], BaseException))
        usual = outcomes[ways]
        is_lazy = isinstance(usual[0] if self.steps[1:] and type(usual) is tuple else usual, Iterator)
        yield self.entry(ways, {}, is_lazy), seed_for(ways)
        for key, parameter in self.parameters.items():
            for value in values_for(parameter.default) if key not in self.filled else ():
                if not isinstance(self.outcome(ways, {key: value}, file), (*MISUSE, LookupError)):
                    yield self.entry(ways, {key: value}, is_lazy), seed_for(ways)


def seed_for(ways: tuple[str, ...]) -> str:
    return "\0".join(WAYS.get(it, "") for it in ways)


def extract_target(request: pathlib.Path, dest: pathlib.Path) -> list[str]:
    """The request has a line with the module's name and the numbers of the lines, and its source."""
    first, _, source = request.read_text(errors="replace").partition("\n")
    name, *lines = first.split()
    module, scope = importlib.import_module(name), dict[str, Any]()
    exec(HEAD.format(name), scope)
    sys.stdin = io.StringIO()  # the real one is the engine's channel
    found = (steps_to(module, *it) for it in callers(source, [*map(int, lines)]))
    guesses = ([*Guess(it, scope).entries(dest / "input")] for it in found if it)
    entries = dict(itertools.chain(*itertools.islice(filter(None, guesses), MOST_CALLABLES)))
    functions = [f"def fuzz_guess{at}{it}\n" for at, it in enumerate(entries)]
    head = [HEAD.format(name), f"SEEDS = {sorted({*entries.values()})!a}\n"]
    return "\n".join(head + functions).splitlines() if entries else []
