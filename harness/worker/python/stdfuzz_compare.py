"""Makes the comparisons of a rewritten module, and logs their operands.

Only built-in modules are imported: the others must wait for the overlay.
"""

import _operator
import builtins

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

COMPARE = "_stdfuzz_compare"
COMPARE_CHANGED = "_stdfuzz_compare_changed"
MOST_COMPARISONS = 1024
LONGEST_OPERAND = 64

OPERATORS: "dict[str, Callable[..., object]]" = {
    "Eq": _operator.eq,
    "NotEq": _operator.ne,
    "Lt": _operator.lt,
    "LtE": _operator.le,
    "Gt": _operator.gt,
    "GtE": _operator.ge,
    "In": lambda item, container: item in container,
    "NotIn": lambda item, container: item not in container,
    "Holds": _operator.contains,
    "Lacks": lambda container, item: item not in container,
    "startswith": lambda text, *rest: text.startswith(*rest),
    "endswith": lambda text, *rest: text.endswith(*rest),
    "replace": lambda text, *rest: text.replace(*rest),
}

numbers: set[tuple[int, int]] = set()
texts: set[tuple[bytes, bytes]] = set()
# Those of the comparisons on changed lines.
changed_numbers: set[tuple[int, int]] = set()
changed_texts: set[tuple[bytes, bytes]] = set()


def is_log_full() -> bool:
    return len(numbers) + len(texts) >= MOST_COMPARISONS


def compare(operator: str, left: object, right: object, *rest: object) -> object:
    if not is_log_full():
        if operator == "startswith" and rest and type(rest[0]) is int:
            log(word_at(left, rest[0]), right)
        elif not isinstance(right, (tuple, list, set, frozenset, dict)):
            log(left, right)
        elif not right:
            log(left, left)
        elif len(right) <= LONGEST_OPERAND:
            for item in right:
                log(left, item)
    return OPERATORS[operator](left, right, *rest)


def compare_changed(operator: str, left: object, right: object, *rest: object) -> object:
    global numbers, texts
    others = numbers, texts
    numbers, texts = changed_numbers, changed_texts
    try:
        return compare(operator, left, right, *rest)
    finally:
        numbers, texts = others


def word_at(text: object, start: int) -> object:
    """The word or the one character that a scanner has before it."""
    if not isinstance(text, (str, bytes)):
        return None
    end = start + 1
    while end < min(len(text), start + LONGEST_OPERAND) and text[start : end + 1].isalnum():
        end += 1
    return text[start:end]


def log(left: object, right: object) -> None:
    if isinstance(left, str) and isinstance(right, str):
        left, right = left.encode(errors="replace"), right.encode(errors="replace")
    if isinstance(left, bytes) and isinstance(right, bytes):
        texts.add((left[:LONGEST_OPERAND], right[:LONGEST_OPERAND]))
    elif type(left) is int and type(right) is int and max(abs(left), abs(right)) < 1 << 63:
        numbers.add((left, right))


def take_comparisons() -> tuple[list[tuple[int, int]], list[tuple[bytes, bytes]]]:
    """Those on changed lines are repeated until they make up half."""
    times = 1 + (len(numbers) + len(texts)) // max(len(changed_numbers) + len(changed_texts), 1)
    taken = (
        sorted(numbers) + sorted(changed_numbers) * times,
        sorted(texts) + sorted(changed_texts) * times,
    )
    for it in numbers, texts, changed_numbers, changed_texts:
        it.clear()
    return taken


setattr(builtins, COMPARE, compare)
setattr(builtins, COMPARE_CHANGED, compare_changed)
