"""Writes a target whose input is a few calls of a module, for changes that no single call shows."""

import ast
import functools
import inspect
import itertools
import pathlib
import sys
from collections.abc import Iterator
from typing import Any

import sequence_runner
from callers import callers
from fit import Fit
from fit import fit_of
from guess import HEAD
from guess import exported
from guess import module_for
from guess import parameters_of
from guess import public_class

import stdfuzz_loader

MODULES: list[str] = []
VALUES = "2", "'a'", "items", "['b', 'a', 'ab']", "table", "b'a'", "bool", "last", "it", "0.5"
OPERATIONS: tuple[str, ...] = (
    "it[0]",
    "it[-1]",
    "it[1:]",
    "len(it)",
    "list(it)",
    "str(it)",
    "copy(it)",
    "bool(it)",
)
OPERATIONS += "it == last", "it + it", "it | it", "2 in it"
TOKENS = [*VALUES, "0", "-1", "None", "True", "''", "[]", "{}", "()", "[items]", "(1, 2)", "len"]
MOST_SUBJECTS = 4
MOST_METHODS = 16
MOST_OPTIONS = 6
# For one parameter: the values that each take other lines.
MOST_WAYS = 3
MOST_STARTS = 4
ENTRY = '''
def fuzz_calls(text):
    """The input's lines, where `it` is the first one's result, and `last` the one before"""
    refuse_effects()
    return run_calls(text, {0}, NAMES)
'''


class Fitter:
    """Finds arguments by trying them after the lines that come before."""

    def __init__(self, module: Any, scope: dict[str, Any]) -> None:
        self.module, self.scope = module, scope
        self.names: set[str] = set()

    def fit(self, *lines: str) -> Fit:
        """That of the last line."""
        self.scope["refuse_effects"]()
        run = functools.partial(self.scope["run_calls"], "\n".join(lines), self.module, self.names)
        return fit_of(self.module.__name__, lambda: run()["results"][-1])

    def calls(self, before: list[str], callee: str, function: Any, options: int) -> list[str]:
        """With what is required, and with each of the first options. None is misused."""
        self.names.add(callee.removeprefix("it."))
        try:
            parameters = parameters_of(function)
        except (TypeError, ValueError):
            return []

        def line(values: list[str]) -> str:
            return f"{callee}({', '.join(values)})"

        def best(choices: Iterator[list[str]]) -> list[list[str]]:
            fits: dict[tuple[Fit, bool], list[str]] = {}
            for it in choices:
                # It may take the same lines as a text, but only it is seen afterwards.
                is_shared = any(value.endswith("items") for value in it)
                fits.setdefault((self.fit(*before, line(it)), is_shared), it)
            return [fits[it] for it in sorted(fits, reverse=True)[:MOST_WAYS]]

        count = sum(it.default is it.empty for it in parameters)
        pairs = itertools.product(VALUES, VALUES[:4] if count > 1 else [""])
        found = best([first, *[rest] * count][:count] for first, rest in pairs)[:1]
        for at in range(count):
            plain = found[0]
            found[:0] = best([*plain[:at], it, *plain[at + 1 :]] for it in (plain[at], *VALUES))
        for it in [it for it in parameters if it.default is not it.empty][:options]:
            values = [repr(not it.default)] if isinstance(it.default, bool) else VALUES
            found += best([*found[0], f"{it.name}={value}"] for value in values)
        lines = dict.fromkeys(map(line, found if options else found[:1]))
        return [it for it in lines if self.fit(*before, it).answer]

    def of_class(self, name: str, changed: set[str]) -> Iterator[list[str]]:
        """Each method after the constructor, and before each that leads to the change."""
        kind = getattr(self.module, name)
        made = [it for it in self.calls([], name, kind, MOST_OPTIONS) if self.fit(it).answer == 2]
        yield from ([it] for it in made)
        public = [it for it in dir(kind) if not it.startswith("_")]
        public.sort(key=lambda it: it not in changed)
        lines: dict[str, bool] = {}
        for key in public[:MOST_METHODS] if made else ():
            method, is_changed = inspect.getattr_static(kind, key), key in changed
            if inspect.isfunction(method):
                bound, options = method.__get__(object()), MOST_OPTIONS * is_changed
                lines |= dict.fromkeys(
                    self.calls(made[:1], f"it.{key}", bound, options), is_changed
                )
            elif isinstance(method, property):
                self.names.add(key)
                lines[f"it.{key}"] = is_changed
        for start in made[:MOST_STARTS]:
            operations = [it for it in OPERATIONS if self.fit(start, it).answer]
            yield from ([start, it] for it in [*lines, *operations])
        last = [it for it in lines if lines[it]][:2]
        yield from ([made[0], one, one, other] for one in lines for other in last)

    def of_function(self, name: str) -> Iterator[list[str]]:
        for it in self.calls([], name, getattr(self.module, name), MOST_OPTIONS):
            yield from ([it], ["items.append(items)", it])


def extract_target(request: pathlib.Path, dest: pathlib.Path) -> None:
    """The request is that of `guess.py`."""
    module, source, numbers = module_for(request)
    _, *runner = ast.parse(stdfuzz_loader.read(sequence_runner.__file__)).body
    head = HEAD.format(module.__name__) + ast.unparse(ast.Module(runner, []))
    exec(compile(head, "guess.py", "exec"), scope := dict[str, Any]())
    found = [(public_class(module, owner), name) for owner, name in callers(source, numbers)]
    subjects = [
        it for it in dict.fromkeys(it[0] or it[1] for it in found) if it in exported(module)
    ]
    # A table can lead to a function that nothing names.
    subjects = subjects or [
        it for it in exported(module) if inspect.isfunction(vars(module).get(it))
    ]
    fitter, seeds = Fitter(module, scope), list[list[str]]()
    for name in [it for it in subjects if callable(vars(module).get(it))][:MOST_SUBJECTS]:
        is_a_class, changed = inspect.isclass(getattr(module, name)), {it[1] for it in found}
        seeds += fitter.of_class(name, changed) if is_a_class else fitter.of_function(name)
    if not seeds:
        raise LookupError("no public call took any of the arguments")
    texts = [*dict.fromkeys("\n".join(it) + "\n" for it in seeds)]
    data = f"NAMES = {{*{sorted(fitter.names)!a}}}\nSEEDS = {texts!a}\nTOKENS = {TOKENS!a}"
    text = "\n".join([head, data, ENTRY.format(module.__name__)])
    sys.audit("stdfuzz.written", text.encode())
