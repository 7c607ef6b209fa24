"""How well some arguments suit a call."""

import itertools
import sys
from collections.abc import Callable
from typing import Any
from typing import NamedTuple

MOST_LINES = 20_000
# These say that the call was wrong, and not the input.
MISUSE = TypeError, AttributeError, OSError, NotImplementedError


class Fit(NamedTuple):
    """The greater, the better."""

    # 2 if it returns, 1 if it refuses and 0 if it is misused.
    answer: int
    # A value of the wrong type mostly runs more lines, by way of a handler.
    is_smooth: bool
    reach: int
    lines: tuple[int, ...]


def fit_of(module: str, call: Callable[[], object]) -> Fit:
    """The call may return the exception that it has caught."""
    passed, raised, count = set[int](), list[type](), itertools.count()

    def trace(frame: Any, event: str, argument: Any) -> Any:
        if next(count) > MOST_LINES:
            raise NotImplementedError
        if frame.f_globals.get("__name__") == module:
            passed.add(frame.f_lineno or 0)
            raised.extend(argument[:1] if event == "exception" else ())
        return trace

    sys.settrace(trace)
    try:
        result = call()
    except (Exception, SystemExit) as error:
        result = error
    finally:
        sys.settrace(None)
    answer = 2 - isinstance(result, BaseException) - isinstance(result, MISUSE)
    is_smooth = not any(issubclass(it, MISUSE) for it in raised)
    return Fit(answer, is_smooth, len(passed), tuple(sorted(passed)))
