"""Hands compiled code on to later workers, since compiling takes most of a worker's start.

Only built-in modules are imported: the others must wait for the overlay.
"""

import marshal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType
    from typing import Any

earlier: "dict[object, Any]" = {}
# Only these are handed on, so that the memo does not grow with each patch that is tried.
used: "dict[object, Any]" = {}


def load(cached: bytes, memo: bytes) -> None:
    """Code is kept by the hash of its source, so only the sources in `cached` can be stale."""
    entries = marshal.loads(cached).items() if cached else ()
    earlier.update(it for it in entries if type(it[1]) is not bytes)
    earlier.update(marshal.loads(memo) if memo else {})


def dump() -> bytes:
    earlier.clear()
    return marshal.dumps(used)


def remembered(key: object, make: "Callable[[], Any]") -> "Any":
    if key not in used:
        used[key] = earlier[key] if key in earlier else make()
    return used[key]


def compiled(source: bytes | str, path: str) -> "CodeType":
    """Each worker has the same seed for its hashes."""
    code: CodeType = remembered(
        (hash(source), path), lambda: compile(source, path, "exec", dont_inherit=True)
    )
    return code
