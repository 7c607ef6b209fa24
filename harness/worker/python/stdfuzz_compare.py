"""Makes the comparisons of a rewritten module, and logs their operands.

Only built-in modules are imported: the others must wait for the overlay.
"""

import _operator
import builtins
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from collections.abc import Collection
    from types import FrameType

COMPARE = "_stdfuzz_compare"
COMPARE_CHANGED = "_stdfuzz_compare_changed"
MOST_COMPARISONS = 1024
# Of each place in the code, once the log is full.
LATE_VISITS = 4
LONGEST_OPERAND = 64
MOST_ITEMS = 64
LARGEST_TABLE = 4096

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
    # These only pass on what is then looked up in a table, or matched with some cases.
    "Key": lambda key, _: key,
    "KeyOfHandler": lambda key, _: key,
    "Subject": lambda subject, _: subject,
}
TEXTS = str, bytes
PAIRWISE = "Eq", "NotEq", "Lt", "LtE", "Gt", "GtE"

turn = 0
visits: dict[tuple[int, int], int] = {}
numbers: set[tuple[int, int]] = set()
texts: set[tuple[bytes, bytes]] = set()
# Those of the comparisons on changed lines.
changed_numbers: set[tuple[int, int]] = set()
changed_texts: set[tuple[bytes, bytes]] = set()


def is_log_full() -> bool:
    return len(numbers) + len(texts) >= MOST_COMPARISONS


def is_seldom_made(caller: "FrameType") -> bool:
    """A tokenizer fills the log, and the checks that come after it must get in too."""
    place = id(caller.f_code), caller.f_lasti
    count = visits[place] = visits.get(place, 0) + 1
    return count <= LATE_VISITS and len(numbers) + len(texts) < 4 * MOST_COMPARISONS


def compare(operator: str, left: object, right: object, *rest: object) -> object:
    if not is_log_full() or is_seldom_made(sys._getframe(1)):
        if operator == "startswith" and rest and type(rest[0]) is int:
            log(word_at(left, rest[0]), right)
        elif operator.startswith("Key"):
            log_each(left, keys_of(right, operator == "Key"))
        elif type(left) is tuple and type(right) is tuple and operator in PAIRWISE:
            for pair in zip(left[:MOST_ITEMS], right):  # noqa: B905
                log(*pair)
        elif type(right) is range:
            log_each(left, (right.start, right.stop))
        elif isinstance(right, (tuple, list, set, frozenset, dict)):
            log_each(left, right or [left])
        else:
            log(left, right)
            if operator.endswith("with") and type(left) is type(right) and type(left) in TEXTS:
                log(end_of(left, len(right), operator), right)  # type: ignore[arg-type]
    return OPERATORS[operator](left, right, *rest)


def keys_of(table: object, is_constant: bool) -> "Collection[object]":
    """Those of an enumeration, a constant or a table of functions. Other tables hold the input."""
    kind = type(table)
    if issubclass(kind, type):
        return vars(table).get("_value2member_map_", ())  # type: ignore[no-any-return]
    if kind is dict and isinstance(table, dict):
        return table if is_constant or callable(next(iter(table.values()), None)) else ()
    return ()


def log_each(left: object, items: "Collection[object]") -> None:
    """Of many items, each call takes another few."""
    global turn
    if MOST_ITEMS < len(items) <= LARGEST_TABLE:
        turn += 1
        step = len(items) // 8
        items = [*items][turn % step :: step]
    for item in items if len(items) <= MOST_ITEMS else ():
        for part in left[:4] if type(left) is tuple else [left]:
            log(part, item)


def compare_changed(operator: str, left: object, right: object, *rest: object) -> object:
    global numbers, texts
    others = numbers, texts
    numbers, texts = changed_numbers, changed_texts
    try:
        return compare(operator, left, right, *rest)
    finally:
        numbers, texts = others


def end_of(text: str | bytes, size: int, operator: str) -> str | bytes:
    """What a prefix or a suffix is compared with. To replace only that keeps the rest."""
    return text[:size] if operator == "startswith" else text[-size:]


def word_at(text: object, start: int) -> object:
    """The word or the one character that a scanner has before it."""
    if not isinstance(text, (str, bytes)):
        return None
    end = start + 1
    while end < min(len(text), start + LONGEST_OPERAND) and text[start : end + 1].isalnum():
        end += 1
    return text[start:end]


def operand(it: object) -> object:
    """By its type alone, since a proxy would run code to answer."""
    kind = type(it)
    if kind in (bytearray, memoryview):
        return bytes(it[:LONGEST_OPERAND])  # type: ignore[index]
    return vars(it)["_value_"] if "_value2member_map_" in vars(kind) else it


def log(left: object, right: object) -> None:
    if type(left) is not type(right) or type(left) not in (str, bytes, int):
        left, right = operand(left), operand(right)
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
    for it in numbers, texts, changed_numbers, changed_texts, visits:
        it.clear()
    return taken


setattr(builtins, COMPARE, compare)
setattr(builtins, COMPARE_CHANGED, compare_changed)
