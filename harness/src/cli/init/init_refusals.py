"""Guesses the exceptions by which a package means to refuse an input."""

import dis
import sys
from typing import Any


def is_raised_on_purpose(error: Exception, home: str) -> bool:
    """By a `raise` in `home` or outside the standard library, and not for a wrong call."""
    last: Any = error.__traceback__
    while last.tb_next:
        last = last.tb_next
    module, code = last.tb_frame.f_globals.get("__name__", ""), last.tb_frame.f_code.co_code
    is_own = module == home or module.partition(".")[0] not in sys.stdlib_module_names
    is_a_raise = code[last.tb_lasti] == dis.opmap["RAISE_VARARGS"]
    return is_own and is_a_raise and type(error) not in (Exception, TypeError, AssertionError)


def is_public(kind: type, package: str) -> bool:
    parts = [*kind.__module__.split("."), kind.__name__]
    return parts[0] == package and not any(it.startswith("_") for it in parts)


def is_exported(kind: type, module: str) -> bool:
    """A module beside a public one that defines it only uses it."""
    is_above = f"{kind.__module__}.".startswith(f"{module}.")
    return is_above or "._" in f".{kind.__module__}" or kind.__module__ not in sys.modules


def classes_in(module: str) -> list[tuple[str, type]]:
    """Not by isinstance, which would ask a proxy for its class."""
    scope = getattr(sys.modules[module], "__dict__", {})
    return [(name, it) for name, it in [*scope.items()] if issubclass(type(it), type)]


def refusals(package: str, seen: set[tuple[type, bool]]) -> dict[str, str]:
    """The widest of those that it exports or was seen to raise, by name, each with its module."""
    exported = [it for name, it in classes_in(package) if not name.startswith("_")]
    # Many packages keep theirs in a module of their own.
    exported += [it for it in Exception.__subclasses__() if is_public(it, package)]
    kinds: set[type] = {
        it for it in exported if issubclass(it, Exception) and not issubclass(it, Warning)
    }
    for kind, is_meant in seen:
        # Of the built-in ones, only ValueError is the usual way to refuse an input.
        usual = [ValueError] if issubclass(kind, ValueError) else [kind] * is_meant
        bases = (it for it in kind.__mro__ if issubclass(it, Exception))
        own = [it for it in bases if it.__module__ != "builtins"]
        kinds.update(own[-1:] or usual)
    kinds.discard(Exception)
    built_in = sorted((it for it in kinds if it.__module__ == "builtins"), key=str)
    names = {it: (it.__name__, "") for it in built_in}
    for module in sorted(sys.modules, key=lambda it: ("._" in f".{it}", it.count("."), it)):
        for key, it in classes_in(module):
            is_home = module.partition(".")[0] in (package, str(it.__module__).partition(".")[0])
            if is_home and it in kinds and is_exported(it, module):
                names.setdefault(it, (f"{module}.{key}", module))
    return dict(it for kind, it in names.items() if not {*kind.__mro__[1:]} & {*names})
