"""What `keep.py` adds to a harness. A change's script has a copy of what it needs."""

import io
import os
import random
import sys
import tempfile
from collections.abc import Callable
from typing import Any

KEPT_RESULTS: dict[str, Any] = {}


def start_keeping(given: Any) -> None:
    KEPT_RESULTS.clear()
    random.seed(len(given) if hasattr(given, "__len__") else 0)


def kept_value(name: str, value: Any) -> Any:
    # An iterator is the caller's to run.
    is_lazy = hasattr(value, "__next__") or hasattr(value, "__await__")
    KEPT_RESULTS.setdefault(name, []).append(None if is_lazy else value)
    return value


def kept_call(name: str, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    try:
        return kept_value(name, function(*arguments, **options))
    except Exception as error:
        kept_value(name, error)
        raise


def keep_files() -> None:
    """What the caller's files hold, in memory or in the temporary folder."""
    for name, it in [*sys._getframe(1).f_locals.items()]:
        is_named = type(it).__module__ == "tempfile" and hasattr(it, "file")
        file, path = (it.file, it.name) if is_named else (it, it)
        is_open = isinstance(file, io.IOBase) and not file.closed
        is_a_name = isinstance(path, (str, os.PathLike))
        if is_open and hasattr(file, "getvalue"):
            KEPT_RESULTS[f"file_{name}"] = file.getvalue()
        elif is_open and "+" in str(getattr(file, "mode", "")):
            file.flush()
            KEPT_RESULTS[f"file_{name}"] = os.pread(file.fileno(), 1 << 20, 0)
        elif is_a_name and str(path).startswith(tempfile.gettempdir()) and os.path.isfile(path):
            with open(path, "rb") as reader:
                KEPT_RESULTS[f"file_{name}"] = reader.read(1 << 20)


def is_documented(error: BaseException, own: Any = globals().get("is_documented")) -> bool:  # noqa: B008
    """One that is not on its way out was caught by the harness, which so expects it."""
    return sys.exc_info()[1] is not error or bool(own and own(error))
