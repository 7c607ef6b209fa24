"""The message of a target's failed comparison."""

import builtins
import reprlib
from typing import Any

from stdfuzz_instrument import EXPLAIN
from stdfuzz_values import ADDRESS

MOST_LEVELS = 8
# Of a long text, so much is shown before the first difference.
BEFORE = 10
brief = reprlib.Repr()
brief.maxlevel, brief.maxstring, brief.maxother = 3, 60, 60


def first_difference(left: Any, right: Any) -> Any:
    """The index or the key, in two containers of one kind. A list that holds it, or nothing."""
    if isinstance(left, dict) and isinstance(right, dict):
        return [it for it in left if it in right and left[it] != right[it]][:1]
    if type(left) is type(right) and isinstance(left, (list, tuple, str, bytes, bytearray)):
        pairs = enumerate(zip(left, right, strict=False))
        return [next((at for at, it in pairs if it[0] != it[1]), min(len(left), len(right)))]
    return []


def contrast(left: Any, right: Any, is_equality: bool) -> str:
    place = ""
    for _ in range(MOST_LEVELS * is_equality):
        if not (found := first_difference(left, right)):
            break
        at, is_text = found[0], not isinstance(left, (dict, list, tuple))
        if is_text or (not isinstance(left, dict) and at == min(len(left), len(right))):
            start = max(at - BEFORE, 0) if is_text else at
            place += f"[{start}:]" * (start > 0)
            left, right = (it[start : start + 4 * BEFORE] for it in (left, right))
            break
        place, left, right = f"{place}[{brief.repr(at)}]", left[at], right[at]
    sides = f"the left side is {brief.repr(left)}, and the right is {brief.repr(right)}"
    return ADDRESS.sub("", f"at {place}, " * bool(place) + sides)


def explain(left: object, right: object, is_equality: bool) -> str:
    try:
        return contrast(left, right, is_equality)
    except Exception:  # from the tested code's own methods
        return ""


setattr(builtins, EXPLAIN, explain)
