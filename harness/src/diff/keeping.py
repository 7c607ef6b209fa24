"""What `keep.py` adds to a harness. A change's script has a copy of what it needs."""

import io
import os
import sys
import tempfile
from collections.abc import Callable
from typing import Any

KEPT_RESULTS: dict[str, Any] = {}


def kept_call(name: str, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    results = KEPT_RESULTS.setdefault(name, [])
    try:
        result = function(*arguments, **options)
    except Exception as error:
        results.append(error)
        raise
    # An iterator is the caller's to run.
    results.append(None if hasattr(result, "__next__") else result)
    return result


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
