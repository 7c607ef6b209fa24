"""Runs an input as a few calls of one module. `sequences.py` puts this into a target."""

import ast
import copy
import inspect
import itertools
import re
import signal
from collections.abc import Callable
from typing import Any

# The fuzzer's own operators, such as `**`, could take any time and memory.
NODES = "Expression Call keyword Name Load Attribute Constant List Tuple Dict Subscript Slice"
NODES += " UnaryOp USub BinOp Add Sub BitOr BitAnd Compare Eq Lt In"
FUNCTIONS: dict[str, Callable[..., object]] = {"abs": abs, "len": len, "list": list, "str": str}
FUNCTIONS |= {"bool": bool, "copy": copy.copy}


def expression(line: str, names: set[str]) -> Any:
    try:
        tree = ast.parse(line, mode="eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise TypeError(line) from None
    for it in ast.walk(tree):
        # The parser also takes a name that only normalises to a known one.
        name = getattr(it, "id", None) or getattr(it, "attr", "")
        is_known = not name or (name in names and name in line)
        if not (is_known and type(it).__name__ in NODES.split()):
            raise TypeError(line)
    return compile(tree, "sequence.py", "eval")


def give_up(*_: object) -> None:
    raise TypeError("it waits")


def run_calls(text: str, module: Any, names: set[str]) -> object:
    """`it` is the first line's result, and `last` that of the line before."""
    given = {"items": [2, 1, 2], "table": {"b": 1, "a": 0}}
    scope = {name: getattr(module, name) for name in names if hasattr(module, name)}
    scope |= FUNCTIONS | given | {"it": None, "last": None, "is_a_guess": True}
    allowed = {*names, *FUNCTIONS, *given, "it", "last", "append"}
    results: list[object] = []
    signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, 0.1, 0.1)
    try:
        for code in [expression(it, allowed) for it in text.splitlines()[:8]]:
            try:
                result = scope["last"] = eval(code, scope)
                scope["it"] = scope["it"] if results else result
                is_lazy = results and hasattr(result, "__next__")
                results.append([*itertools.islice(result, 99)] if is_lazy else result)
            except (TypeError, AttributeError, NameError, OSError) as error:
                raise TypeError(error) from None
            except Exception as error:
                results.append(error)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    # An iterator has been used, and a method's text names the class that it happens to be in.
    results = [None if hasattr(it, "__next__") or inspect.isroutine(it) else it for it in results]
    results = [re.sub(" at 0x\\w+", "", it) if type(it) is str else it for it in results]
    return {"results": results, **given}
