"""What a module offers its callers: signatures and data. `names.rs` puts in the module's name."""

import contextlib
import importlib
import inspect
import sys
from collections.abc import Iterator
from typing import Any

INPUT, SEEDS = "text", [""]
LIBRARY = "module_name"
MODULES = [LIBRARY]
SKIPS = (ValueError,)  # it has no signature
PLAIN = bool, bytes, dict, float, frozenset, int, list, set, str, tuple, type(None)


def parameters(function: Any) -> dict[str, str]:
    """By what a caller can say of each."""
    found = {}
    for at, it in enumerate(inspect.signature(function).parameters.values(), 1):
        place = f"parameter {at}" if it.kind < it.VAR_POSITIONAL else it.kind.description
        is_named = it.kind in (it.POSITIONAL_OR_KEYWORD, it.KEYWORD_ONLY)
        default = ascii(it.default) if type(it.default) in PLAIN else "an object"
        default = f", by default {default}" * (it.default is not it.empty)
        found[it.name if is_named else place] = place + default
    return found


def fuzz_name(text: str) -> object:
    """A public name, or its parameter."""
    name, _, parameter = text.partition(": ")
    it: Any = importlib.import_module("module_name")
    for part in name.split("."):
        it = getattr(it, part, NotImplemented)
    if parameter and it is not NotImplemented:
        return {"signature": parameters(it).get(parameter, "missing")}
    found = "missing" if it is NotImplemented else it if type(it) in PLAIN else "there"
    return {"signature" if parameter else "public_name": found}


def is_its_own(module: Any, name: str) -> bool:
    it = vars(module)[name]
    if callable(it):
        return getattr(it, "__module__", "") == module.__name__ and not name.startswith("_")
    others = (vars(other) for other in [*sys.modules.values()] if inspect.ismodule(other))
    is_imported = sum(name in other and other[name] is it for other in others) > 1
    return name.isupper() and not name.startswith("_") and not is_imported


def offered(name: str, it: Any) -> Iterator[str]:
    yield name
    with contextlib.suppress(Exception):
        yield from [f"{name}: {key}" for key in parameters(it) if not key.startswith("_")]
    for key in dir(it) if inspect.isclass(it) else ():
        method = getattr(it, key, None)
        if not key.startswith("_") and (inspect.isfunction(method) or inspect.ismethod(method)):
            # Nobody gives the object by its name.
            yield from (it for it in offered(f"{name}.{key}", method) if not it.endswith(": self"))


def fuzz_listing(_: str) -> None:
    """Each input that `fuzz_name` should get, in a line of its own."""
    with contextlib.suppress(ImportError):
        module = importlib.import_module("module_name")
        own = (it for it in [*vars(module)] if is_its_own(module, it))
        names = [it for it in getattr(module, "__all__", own) if it in vars(module)]
        lines = (line for it in names for line in offered(it, vars(module)[it]))
        sys.audit("stdfuzz.written", "\n".join(lines).encode())
