"""What a caller sees of a call besides its value. Only `diff` asks, since readers differ in it."""

import io
from collections import deque
from collections.abc import Iterator
from collections.abc import Mapping
from collections.abc import Set
from itertools import islice
from typing import Any

from stdfuzz_values import SCALARS
from stdfuzz_values import plain

MOST_PRINTED = 1 << 16
MOST_NODES = 48
MOST_CHILDREN = 12
# Any other object's class and attributes are part of its value.
WITH_A_FORM = (
    list,
    tuple,
    Mapping,
    Set,
    deque,
    bytes,
    bytearray,
    memoryview,
    Iterator,
    BaseException,
)
# A script has it too.
FORM = """\
def form(it):
    if hasattr(it, "__next__"):
        return "an iterator"
    name = next(kind.__name__ for kind in type(it).mro() if not kind.__name__.startswith("_"))
    keys = [] if type(it) in (bytes, dict, list, tuple) else dir(it)
    own = [(key, getattr(it, key, None)) for key in keys if key[0] != "_"]
    own = [pair for pair in own if type(pair[1]) in (bool, int, float, str, bytes)]
    name += f" with the keys {[*it][:9]!a}" if hasattr(it, "keys") and len(it) > 1 else ""
    name += f" from {type(it.__cause__).__name__}" if getattr(it, "__cause__", None) else ""
    return name + f" with {own!a}" * bool(own)"""
scope: dict[str, Any] = {}
exec(compile(FORM, "<stdfuzz form>", "exec"), scope)


class Output(io.TextIOBase):
    """Keeps only the start of what a call prints, which would fill the jail's disk."""

    def __init__(self) -> None:
        self.kept = io.StringIO()

    def write(self, text: str) -> int:
        self.kept.write(text[: max(MOST_PRINTED - self.kept.tell(), 0)])
        return len(text)


outputs = {"stdout": Output(), "stderr": Output()}
# How often one is given is the code's own business.
warned: set[str] = set()
# The form of what the call returned or raised.
top: str | None = None


def form(value: object) -> str | None:
    try:
        return str(scope["form"](value)) if isinstance(value, WITH_A_FORM) else None
    except Exception:
        return None


def start() -> None:
    for it in outputs.values():
        it.kept = io.StringIO()
    warned.clear()


def note_warning(warning: object, *_: object) -> None:
    if len(warned) < MOST_NODES:
        warned.add(repr(warning)[:MOST_PRINTED])


def note_ending(result: object) -> None:
    """Now, since an iterator will be used up, and an exception will lose its cause."""
    global top
    top = form(result)


def take(value: object) -> list[object]:
    """What it printed, and the forms in its value."""
    printed = {name: it.kept.getvalue() for name, it in outputs.items()}
    return [printed | {"warnings": ", ".join(sorted(warned))}, forms(value)]


def forms(root: object) -> list[Any]:
    """A tree of the shape of the value's top, in which each node is a form and the children."""
    tree: list[Any] = [top, None]
    waiting = [(root, tree)]
    for value, node in islice(waiting, MOST_NODES):
        try:
            is_a_leaf = value is None or isinstance(value, (Iterator, *SCALARS))
            inner = None if is_a_leaf else plain(value)
        except Exception:
            inner = None
        if isinstance(inner, dict):
            # Sorted, so that another order changes no other node.
            node[1] = {key: [form(inner[key]), None] for key in sorted(inner)[:MOST_CHILDREN]}
            waiting += [(inner[key], it) for key, it in node[1].items()]
        elif isinstance(inner, list):
            node[1] = [[form(it), None] for it in inner[:MOST_CHILDREN]]
            waiting += zip(inner, node[1], strict=False)
    return tree
