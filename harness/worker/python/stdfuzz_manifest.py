"""Reads what a target's file declares. docs/own-targets.md describes each name."""

import ast
import contextlib
import importlib.util
import inspect
import itertools
import math
import os
import re
import sys
from collections.abc import Iterable
from collections.abc import Iterator
from types import CodeType
from types import FunctionType
from types import ModuleType
from typing import Any

import stdfuzz_tokens
from stdfuzz_values import wants_a_path

PREFIXES = "fuzz_", "extract_", "stream_"
HARNESSES = "TestOneInput", "FuzzerRunOne"
MOST_CALLS = 4096
# A target imports these for its own plumbing.
PLUMBING = {"__future__", "collections", "dataclasses", "functools", "io", "os", "pathlib", "sys"}
PLUMBING |= {"asyncio", "atheris", "contextlib", "itertools", "random", "re", "tempfile", "typing"}


class Wrong(Exception):
    """What the file declares makes no sense."""


def declared(target: ModuleType, name: str, kinds: tuple[type, ...], default: Any) -> Any:
    value = getattr(target, name, default)
    if value is not default and not isinstance(value, kinds):
        raise Wrong(f"{name} must be a {kinds[0].__name__}, not a {type(value).__name__}")
    return value


def listed(target: ModuleType, name: str, *kinds: type) -> list[Any]:
    items = list(declared(target, name, (list, tuple), ()))
    if not all(isinstance(item, kinds) for item in items):
        raise Wrong(f"each item of {name} must be a {' or '.join(it.__name__ for it in kinds)}")
    return items


def as_bytes(items: list[str | bytes]) -> list[bytes]:
    return [item.encode() if isinstance(item, str) else item for item in items]


def first_line(thing: object) -> str:
    return (inspect.getdoc(thing) or "").partition("\n")[0].rstrip(".")


def harness_functions(target: ModuleType, source: bytes) -> list[str]:
    """Those that the file gives to `atheris.Setup`, or else one with a name of that kind."""
    calls = [it for it in ast.walk(ast.parse(source)) if isinstance(it, ast.Call)]
    setups = [it for it in calls if ast.unparse(it.func).rpartition(".")[2] == "Setup"]
    given = [it for call in setups for it in [*call.args[1:2], *call.keywords[:1]][:1]]
    names = [it.id for node in given for it in ast.walk(node) if isinstance(it, ast.Name)]
    own = [
        it for it in names if getattr(vars(target).get(it), "__module__", "atheris") != "atheris"
    ]
    return own or [it for it in HARNESSES if callable(vars(target).get(it))]


def entry_functions(target: ModuleType, source: bytes) -> dict[str, str]:
    """By the entry point's name. A function that is only imported counts if WEIGHTS names it."""
    # A harness's other functions are its helpers, whatever their names.
    if harnesses := harness_functions(target, source):
        return {it: it for it in harnesses}
    found: dict[str, str] = {}
    weights = declared(target, "WEIGHTS", (dict,), {})
    for function, it in vars(target).items():
        name = function.partition("_")[2]
        if not function.startswith(PREFIXES) or not callable(it):
            continue
        is_imported = getattr(it, "__name__", "") == function and it.__module__ != target.__name__
        if (
            function.startswith("stream_")
            and not is_imported
            and not listed(target, "SEEDS", str, bytes)
        ):
            raise Wrong(f"{function} needs SEEDS, whose first is the input that follows each other")
        if name in weights or not is_imported:
            found[function if name in found else name] = function
    if not found:
        raise Wrong("it has no entry point; define fuzz_NAME(data) or extract_NAME(archive, dest)")
    return {name: found[name] for name in [*weights, *found] if name in found}


def check_names(target: ModuleType, functions: dict[str, str]) -> None:
    """A name that is never looked up would turn a check off, and nobody would see it."""
    scope, signatures = (
        vars(target),
        [inspect.signature(vars(target)[it]) for it in functions.values()],
    )
    for name in "SEEDS", "RAISES", "MODULES", "TOKENS", "SKIPS":
        if name not in scope and isinstance(scope.get(name[:-1]), (list, tuple, type)):
            raise Wrong(f"{name[:-1]} means nothing here; the name is {name}")
    for name in "RAISES", "SKIPS":
        kinds = declared(target, name, (tuple, list, type), ())
        for it in [kinds] if isinstance(kinds, type) else kinds:
            if not (isinstance(it, type) and issubclass(it, BaseException)):
                raise Wrong(f"{name} must hold exception classes, not {it!r}")
    for name in "WEIGHTS", "REFERENCE", "STARVED":
        for it in scope[name] if isinstance(scope.get(name), (dict, list)) else []:
            if it not in functions:
                raise Wrong(f"{name} names {it!r}; the entry points are {', '.join(functions)}")
    if not all(type(it) is int and 0 <= it < 1 << 16 for it in scope.get("WEIGHTS", {}).values()):
        raise Wrong("each of WEIGHTS must be a whole number from 0 to 65535")
    for name, values in declared(target, "OPTIONS", (dict,), {}).items():
        if not isinstance(values, (list, tuple)):
            raise Wrong(f"OPTIONS must give a list of values for {name!r}")
        if not any(name in it.parameters for it in signatures):
            raise Wrong(f"OPTIONS names {name!r}, which is a parameter of no entry point")
    if any([*map(type, it)] != [str, int] for it in listed(target, "SCRIPT", tuple)):
        raise Wrong('each step of SCRIPT must be a verb and an integer, as in ("read", 2)')
    for name, it in scope.items():
        if name.startswith("reference_") and name.removeprefix("reference_") not in functions:
            raise Wrong(f"{name} has no {name.replace('reference', 'fuzz', 1)} to be compared with")
        is_a_stream = name.startswith("stream_")
        if is_a_stream and (inspect.iscoroutinefunction(it) or inspect.isasyncgenfunction(it)):
            raise Wrong(f"{name} is async, which a stream cannot be")


def tested_modules(target: ModuleType, source: bytes) -> list[str]:
    if not hasattr(target, "MODULES"):
        return imported_modules(target, source)
    modules = listed(target, "MODULES", str)
    tops = [it.partition(":")[0].partition(".")[0] for it in modules]
    # Some may be missing, since releases differ. With SKIPS, the calls say so if all are.
    is_there = any(it in sys.modules or importlib.util.find_spec(it) for it in tops)
    if tops and not is_there and not hasattr(target, "SKIPS"):
        raise ModuleNotFoundError(f"MODULES names {tops[0]!r}, and there is no such module")
    return modules


def argument(value: object) -> dict[str, object]:
    tags: dict[type, str] = {bool: "Flag", int: "Number", str: "Text"}
    if type(value) not in tags:
        raise Wrong(f"an option's value must be a bool, an int or a str, not {value!r}")
    return {tags[type(value)]: value}


def call(entry: str, options: dict[str, object]) -> dict[str, object]:
    return {"entry": entry, "options": {it: argument(options[it]) for it in sorted(options)}}


def describe_entry(target: ModuleType, name: str, function: str) -> dict[str, Any]:
    signature = inspect.signature(getattr(target, function))
    has_destination, is_scripted = function.startswith("extract_"), "script" in signature.parameters
    options = declared(target, "OPTIONS", (dict,), {})
    options = {it: [*options[it]] for it in signature.parameters if options.get(it)}
    second_opinion = f"reference_{name}" if hasattr(target, f"reference_{name}") else None
    given = dict.fromkeys([*options, *["script"] * is_scripted])
    for it in filter(None, [function, second_opinion]):
        try:
            inspect.signature(getattr(target, it)).bind(*range(1 + has_destination), **given)
        except TypeError as error:
            wanted = "(archive, dest)" if has_destination else "(data)"
            raise Wrong(f"{it} cannot be called as {it}{wanted}: {error}") from None
    reference = declared(target, "REFERENCE", (str, dict), None)
    reference = reference.get(name) if isinstance(reference, dict) else reference
    return {
        "name": name,
        "function": function,
        "api": first_line(getattr(target, function)) or function,
        "weight": getattr(target, "WEIGHTS", {}).get(name, 1),
        "options": options,
        "takes_path": has_destination or wants_a_path(getattr(target, function)),
        "has_destination": has_destination,
        "is_scripted": is_scripted,
        "is_starved": name in listed(target, "STARVED", str),
        "reference": None if second_opinion else reference,
        "second_opinion": second_opinion,
    }


def calls(target: ModuleType, entry: dict[str, Any]) -> Iterator[tuple[object, object]]:
    """Each with only the options that are not at their default, and with its twin."""
    options = entry["options"]
    if math.prod(map(len, options.values())) > MOST_CALLS:
        raise Wrong(f"OPTIONS give {entry['function']} more than {MOST_CALLS} combinations")
    for choice in itertools.product(*(range(len(it)) for it in reversed(options.values()))):
        chosen = {it: options[it][at] for it, at in zip(options, choice[::-1], strict=True) if at}
        twin = target.twin(entry["name"], dict(chosen)) if hasattr(target, "twin") else None
        if twin and [*map(type, twin)] != [str, dict]:
            raise Wrong(f"twin must give an entry point's name and a dict, or None, not {twin!r}")
        yield call(entry["name"], chosen), twin and call(*twin)


def package_of(name: str) -> str:
    """What is imported from a package is often only its front. A namespace holds many packages."""
    parts = name.split(".")
    if parts[0] in sys.stdlib_module_names:
        return name
    outer = (".".join(parts[: at + 1]) for at in range(len(parts)))
    return next((it for it in outer if getattr(sys.modules.get(it), "__file__", True)), name)


def imported_modules(target: ModuleType, source: bytes) -> list[str]:
    """Those that the file names, those that came from beside it, and the file itself."""
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            inner = [f"{node.module}.{alias.name}" for alias in node.names]
            names += [it for it in inner if it in sys.modules] or [node.module]
    names = [*map(package_of, names)]
    plumbing = PLUMBING - {declared(target, "LIBRARY", (str,), "").partition(".")[0]}
    names = [it for it in names if it.partition(".")[0] not in plumbing]
    folder = os.path.dirname(target.__file__ or "")
    for name, module in list(sys.modules.items()):
        if (getattr(module, "__file__", None) or "").startswith(f"{folder}/{name}"):
            names += [name] * (name != "atheris")
    names += getattr(sys.modules.get("atheris"), "instrumented", [])
    return [*dict.fromkeys([*names, target.__name__])]


def names_used(target: ModuleType, functions: Iterable[str], ignored: set[str]) -> set[str]:
    """Those that these functions mention, or their helpers in the file but the `ignored`."""

    def mentioned(code: CodeType) -> Iterator[str]:
        yield from code.co_names
        for it in code.co_consts:
            yield from mentioned(it) if isinstance(it, CodeType) else ()

    names = [*functions]
    for name in names:
        it = vars(target).get(name)
        if type(it) is FunctionType and it.__module__ == target.__name__ and name not in ignored:
            names += {*mentioned(it.__code__)}.difference(names)
    return {*names}


def packages_used(target: ModuleType, entries: list[dict[str, Any]]) -> tuple[set[str], set[str]]:
    """By the entry points, and by their references alone.

    A helper that both sides use may name either's types, and so counts for neither.
    """

    def packages(names: set[str]) -> set[str]:
        found = set()
        for it in (vars(target).get(name, sys.modules.get(name)) for name in names):
            with contextlib.suppress(Exception):  # any object may be here
                found.add(str(it.__name__ if inspect.ismodule(it) else it.__module__))
        return {it.partition(".")[0] for it in found}

    sides = [[it[key] for it in entries if it[key]] for key in ("function", "second_opinion")]
    if not sides[1]:
        return set(), set()
    shared = names_used(target, sides[0], set()) & names_used(target, sides[1], set())
    ours, theirs = (packages(names_used(target, it, shared)) for it in sides)
    return ours, theirs - ours


def read(target: ModuleType, source: bytes) -> dict[str, object]:
    functions = entry_functions(target, source)
    check_names(target, functions)
    entries = [describe_entry(target, *it) for it in functions.items()]
    all_calls = [it for entry in entries for it in calls(target, entry)]
    known = {repr(it) for it, _ in all_calls}
    if twin := next((it for _, it in all_calls if it and repr(it) not in known), None):
        raise Wrong(f"twin gives a call that the file does not have: {twin}")
    for entry in entries:
        entry["options"] = [(it, [*map(argument, each)]) for it, each in entry["options"].items()]
    model = declared(target, "INPUT", (str,), "bytes")
    suffix = declared(target, "SUFFIX", (str,), None)
    if suffix and not re.fullmatch(r"[\w.-]{1,100}", suffix, re.ASCII):
        raise Wrong('SUFFIX must be the end of a file\'s name, such as ".whl"')
    modules = tested_modules(target, source)
    own = [it.partition(":")[0] for it in modules if it != target.__name__]
    tested, references = packages_used(target, entries)
    references &= {it.partition(".")[0] for it in own}
    own.sort(key=lambda it: it.partition(".")[0] not in tested)
    own = [it for it in own if it.partition(".")[0] not in {*sys.stdlib_module_names, *references}]
    stem = os.path.basename(target.__file__ or "").removesuffix(".py")
    script = listed(target, "SCRIPT", tuple)
    tokens = as_bytes(listed(target, "TOKENS", str, bytes))
    loops: list[tuple[bytes, bytes]] = []
    if model in ("bytes", "text", "value"):
        tokens, loops = stdfuzz_tokens.harvest(modules, tokens)
    if b".ConsumeUnicode" in source or b".ConsumeString" in source:
        tokens = stdfuzz_tokens.for_a_provider(tokens)
    return {
        "about": first_line(target),
        "input": model,
        "suffix": suffix,
        "library": declared(target, "LIBRARY", (str,), [*own, stem][0]),
        "modules": modules,
        "imported": [*sys.modules],
        # One that is missing may belong to another release's standard library.
        "packages": [it.partition(".")[0] for it in own if it in sys.modules],
        "reference_packages": sorted(references),
        "seeds": as_bytes(listed(target, "SEEDS", str, bytes)),
        "tokens": tokens,
        "loops": loops,
        "script": script,
        "verbs": listed(target, "VERBS", str) or [*dict.fromkeys(verb for verb, _ in script)],
        "entries": entries,
        "calls": all_calls,
        "minor": listed(target, "MINOR", str),
        "code": [*declared(target, "CODE", (dict,), {}).items()],
    }
