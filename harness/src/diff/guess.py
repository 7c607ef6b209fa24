"""Writes a target that calls the public functions through which some lines of a module may run."""

import functools
import importlib
import inspect
import itertools
import pathlib
import sys
from collections.abc import Iterator
from string import ascii_lowercase
from typing import Any

from callers import callers
from callers import imported
from fit import Fit
from fit import fit_of

# What is called, with "{}" for its arguments unless it is a property; and its parameters.
Step = tuple[str, list[inspect.Parameter]]
# How each argument is spelled, by its step's number and its name. "{}" is a field of the input.
Arguments = dict[tuple[int, str], str]

MODULES: list[str] = []
MOST_CALLABLES = 8
MOST_OPTIONS = 16
# How a field becomes an argument, and a harmless field for it.
WAYS = {
    "{}": "a",
    "{}.split()": "a b",
    "int({}[:4])": "2",
    "float({})": "0.5",
    "{}.encode()": "a",
    "[*map(float, {}.split())]": "1 2",
    "dict.fromkeys({}.split(), 1)": "a b",
    "{{word[0]: [*word[1:]] for word in {}.split()}}": "ab bc",
    "io.StringIO({})": "a",
    "io.BytesIO({}.encode())": "a",
}
PATH = "str(path)"
# The object itself, as the other operand of an operator.
ITSELF = "it"
# What these do to a terminal, a file or a process has no audit event, so the hook cannot refuse it.
UNAUDITED = {"_posixshmem", "curses", "dbm", "pty", "readline", "signal", "termios", "tty"}
HEAD = '''"""Guessed calls of {0}."""
import functools, io, itertools, os, sys
from pathlib import Path
import {0}

INPUT, LIBRARY, MODULES = "text", "{0}", ["{0}"]
RAISES = (Exception,)
SKIPS = (TypeError,)  # a guess may give a type that only happened to work
HARMLESS = ("builtins.id", "code.", "compile", "function.", "import", "marshal.", "object.",
            "os.listdir", "sys._get")

@functools.cache
def refuse_effects():
    def hook(event, arguments):
        if event == "open" and not arguments[2] & (os.O_ACCMODE | os.O_CREAT | os.O_TRUNC):
            is_harmless = str(arguments[0]).endswith((".py", ".pyc", "/input"))
        elif event == "exec":
            is_harmless = arguments[0].co_filename.endswith(".py")
        else:
            is_harmless = event.startswith(HARMLESS)
        frame = None if is_harmless else sys._getframe()
        while frame := frame and frame.f_back:
            if frame.f_globals is vars({0}) or "is_a_guess" in frame.f_globals:
                raise PermissionError(event)
    sys.addaudithook(hook)

def fields(text, count):
    return (text.split("|", count - 1) + [""] * count)[:count]

def outcome(call, *, may_refuse=False):
    try:
        result = call()
        may_refuse, is_lazy = True, hasattr(result, "__next__")
        return {{"items": [*itertools.islice(result, 999)]}} if is_lazy else result
    except Exception as error:
        if not may_refuse:
            raise
        return error
'''


def exported(module: Any) -> list[str]:
    return [*getattr(module, "__all__", [it for it in vars(module) if not it.startswith("_")])]


def public_class(module: Any, name: str) -> str:
    """That one, or else the first that inherits from it."""
    kind = vars(module).get(name)
    heirs = (it for it in exported(module) if kind in getattr(vars(module).get(it), "__mro__", ()))
    return name if name in exported(module) else next(heirs, name)


def steps_to(module: Any, owner: str, name: str) -> list[Step]:
    """The constructor and the method, or one of them, or a function. None unless all are public."""
    top, method = (public_class(module, owner), name) if owner else (name, "__init__")
    is_made = method in ("__init__", "__new__")
    if top not in exported(module) or (method.startswith("_") and not method.endswith("__")):
        return []
    try:
        thing = getattr(module, top)
        # The hook knows a call by this module's frames, and an inherited constructor has none.
        if owner and getattr(thing.__init__, "__module__", module.__name__) != module.__name__:
            return []
        steps = [(f"{module.__name__}.{top}({{}})", parameters_of(thing))]
        member = None if is_made else inspect.getattr_static(thing, method)
        if isinstance(member, (property, functools.cached_property)):
            steps.append((f"it.{method}", []))
        elif member:
            is_unbound = inspect.isfunction(member)
            steps.append((f"it.{method}({{}})", parameters_of(getattr(thing, method))[is_unbound:]))
    except (AttributeError, TypeError, ValueError):  # only the new side has it
        return []
    return steps


def parameters_of(function: Any) -> list[inspect.Parameter]:
    found = inspect.signature(function).parameters.values()
    return [it for it in found if it.kind not in (it.VAR_POSITIONAL, it.VAR_KEYWORD)]


def state_of(variable: str, way: str) -> str:
    """How an argument is seen after the call. Empty if the call cannot alter it."""
    if way.startswith("io."):
        return f"{variable}.closed or ({variable}.tell(), {variable}.getvalue())"
    return variable * (".split()" in way)


def seed_for(given: Arguments) -> str:
    return "|".join(WAYS[it] for it in given.values() if it in WAYS)


class Guess:
    """The ways to make one call. Each is tried on its seed."""

    def __init__(self, steps: list[Step], scope: dict[str, Any], file: pathlib.Path) -> None:
        self.steps, self.scope, self.file = steps, scope, file
        self.parameters = {(at, it.name): it for at, step in enumerate(steps) for it in step[1]}
        # A second call may give the same object, or find what the first has left.
        self.is_repeated = len(steps) > 1

    def entry(self, given: Arguments) -> str:
        """Its source, from the opening bracket on."""
        keys = [key for key, way in given.items() if way in WAYS]
        names = dict(zip(keys, ascii_lowercase if keys[1:] else ["text"], strict=False))
        values = {key: way.format(names.get(key)) for key, way in given.items()}
        held = {key: f"{key[1]}_given" for key in keys if state_of("it", given[key])}
        calls, with_held = self.spelled(values), self.spelled(values | held)
        body = [f"{variable} = {values[key]}" for key, variable in held.items()]
        body += [f"it = {with_held[0]}"] * (len(calls) > 1)
        body.append(f"result = outcome(lambda: {with_held[-1]})")
        seen = {"result": "result"}
        seen |= {f"{key[1]}_afterwards": state_of(it, given[key]) for key, it in held.items()}
        if self.is_repeated:
            body.append(f"again = outcome(lambda: {calls[-1]}, may_refuse=True)")
            is_shared = "isinstance(result, (list, dict, set)) and result is again"
            seen |= {"second_result": "again", "second_is_first": is_shared}
        seen |= {"the_object": "it"} if calls[1:] else {}
        body.append(f"return {{{', '.join(f'{key!a}: {it}' for key, it in seen.items())}}}")
        split = [f"{', '.join(names.values())} = fields(text, {len(keys)})"] * (len(keys) > 1)
        about = ", then ".join(calls)
        if split:
            about += f", with {'|'.join(names.values())} as the input"
        head = "(path: Path):" if PATH in given.values() else "(text):"
        return "\n    ".join([head, ascii(about), "refuse_effects()", *split, *body])

    def spelled(self, values: Arguments) -> list[str]:
        calls = []
        for at, (call, parameters) in enumerate(self.steps):
            given = (it for it in parameters if (at, it.name) in values)
            arguments = (f"{it.name}=" * is_by_name(it) + values[at, it.name] for it in given)
            calls.append(call.format(", ".join(arguments)))
        return calls

    def fit(self, given: Arguments) -> Fit:
        def call() -> object:
            seed = self.file if PATH in given.values() else seed_for(given)
            result = self.scope["entry"](seed)["result"]
            self.is_repeated |= isinstance(result, (list, dict, set))
            return result

        exec(compile(f"def entry{self.entry(given)}", "guess.py", "exec"), self.scope)
        return fit_of(self.scope["LIBRARY"], call)

    def fitting(self, given: Arguments, key: tuple[int, str]) -> list[Arguments]:
        """The two best ways to give one parameter, of which none fits worse than `given`."""
        default = self.parameters[key].default
        ways = [repr(not default)] if isinstance(default, bool) else [*WAYS]
        ways += [ITSELF] * key[0]
        # What takes a list mostly takes a text too. A name in the plural says which is meant.
        is_list = key[1].endswith("s") or isinstance(default, (list, tuple))
        kind = ".split()" if is_list else type(default).__name__
        fits = [(self.fit(given | {key: it}), kind in it, given | {key: it}) for it in ways]
        least = max(self.fit(given).answer, 1)
        fits.sort(key=lambda it: (it[0][:2], it[1], it[0].reach), reverse=True)
        return [it[2] for it in fits if it[0].answer >= least][:2]

    def calls(self) -> Iterator[Arguments]:
        """With what is required, with each option too, and with all that go together."""
        required = [key for key, it in self.parameters.items() if it.default is it.empty]
        starts = [
            dict(zip(required, [first, *[rest] * len(required)], strict=False))
            for first, rest in itertools.product(WAYS, [*WAYS][: 4 if required[1:] else 1])
        ]
        plain = max(
            starts + [dict.fromkeys(required, it) for it in WAYS], key=lambda it: self.fit(it)[:3]
        )
        optional = [it for it in self.parameters if it not in required][:MOST_OPTIONS]
        # One of several optional parameters may be needed.
        if self.fit(plain).answer < 2:
            more = (it for key in optional for it in self.fitting(plain, key))
            plain = next((it for it in more if self.fit(it).answer == 2), plain)
        yield plain
        for key in required:
            found = self.fitting(plain, key)
            yield from found
            plain = next(iter(found), plain)
        # A file's name fails as a text, and is often optional.
        by_path, by_text = (dict.fromkeys([*self.parameters][:1], it) for it in (PATH, "{}"))
        if len(required) <= 1 and not self.fit(by_text).answer:
            yield by_path
        whole = plain
        for key in optional:
            yield from self.fitting(plain, key)
            if not isinstance(self.parameters[key].default, bool):
                whole = next(iter(self.fitting(whole, key)), whole)
        yield whole

    def entries(self) -> list[tuple[str, str]]:
        """Each with its seed."""
        calls = [it for it in self.calls() if self.fit(it).answer]
        return [(self.entry(it), seed_for(it)) for it in calls]


def is_by_name(it: inspect.Parameter) -> bool:
    is_optional = it.default is not it.empty and it.kind is not it.POSITIONAL_ONLY
    return is_optional or it.kind is it.KEYWORD_ONLY


def module_for(request: pathlib.Path) -> tuple[Any, str, list[int]]:
    """The request has the module's name and the lines' numbers, and below them its source."""
    first, _, source = request.read_text(errors="replace").partition("\n")
    name, *lines = first.split()
    if risky := UNAUDITED & {it.partition(".")[0] for it in (name, *imported(source))}:
        raise PermissionError(f"it uses {min(risky)}, whose effects no script could refuse")
    return importlib.import_module(name), source, [*map(int, lines)]


def extract_target(request: pathlib.Path, dest: pathlib.Path) -> None:
    module, source, lines = module_for(request)
    name = module.__name__
    exec(HEAD.format(name), scope := dict[str, Any]())
    (file := dest / "input").touch()
    found = (steps_to(module, *it) for it in callers(source, lines))
    guesses = (Guess(it, scope, file).entries() for it in found if it)
    entries = dict(itertools.chain(*itertools.islice(filter(None, guesses), MOST_CALLABLES)))
    if not entries:
        raise LookupError("no public function that leads to its lines took any of the arguments")
    functions = [f"def fuzz_guess{at}{it}\n" for at, it in enumerate(entries)]
    head = [HEAD.format(name), f"SEEDS = {sorted({*entries.values()})!a}\n"]
    sys.audit("stdfuzz.written", "\n".join(head + functions).encode())
