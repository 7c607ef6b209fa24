"""tarfile's extraction filters, watched for the promises that their documentation makes."""

import os
import sys
import tarfile
from collections.abc import Callable
from functools import cache
from typing import Any

from reading import Unavailable

PROMISES = {
    "data": ("inward-links", "no-special-files", "safe-modes"),
    "tar": ("safe-modes",),
    "own": ("inward-links", "no-special-files", "safe-modes", "no-symlinks"),
}


def choose_filter(name: str, may_be_default: bool = False) -> Any:
    if not hasattr(tarfile, "data_filter"):
        raise Unavailable("this Python has no extraction filters")
    sys.audit("stdfuzz.promises", *PROMISES[name])
    own_filter = watch_filters()
    if may_be_default and name == "data" and sys.version_info >= (3, 14):
        return None
    return own_filter if name == "own" else name


def broken_promise(filter: str, info: tarfile.TarInfo) -> str:
    """The first thing in a filter's result that the filter's documentation rules out."""
    mode, is_data = info.mode or 0, filter == "data"
    is_file = is_data and info.mode is not None and (info.isreg() or info.islnk())
    is_link = is_data and (info.islnk() or info.issym())
    owner: tuple[object, ...] = info.uid, info.gid, info.uname, info.gname
    # The releases that have this exception promise to normalise.
    normalises = is_link and hasattr(tarfile, "LinkFallbackError")
    if info.name.startswith("/"):
        return "a slash at the start of a name"
    if bits := mode & 0o7022:
        kind = "a folder" if info.isdir() else "a file" if info.isreg() else "a link or a device"
        return f"the mode bit {1 << bits.bit_length() - 1:#o} of {kind}"  # the gravest
    if is_data and info.isdev():
        return "a device or a pipe"
    if is_link and info.linkname.startswith("/"):
        return "a link to an absolute path"
    if normalises and info.linkname != os.path.normpath(info.linkname):
        return "a link target that is not normalised"
    if is_file and mode & 0o600 != 0o600:
        return "a file that its owner cannot read and write"
    if is_file and mode & 0o011 and not mode & 0o100:
        return "a file that only others may execute"
    if is_data and info.isdir() and info.mode is not None:
        return "a folder's mode"
    return "an owner or a group" if is_data and owner != (None,) * 4 else ""


def watched(name: str, function: Callable[..., Any]) -> Callable[..., object]:
    def decide(info: tarfile.TarInfo, dest: str | os.PathLike[str]) -> object:
        result, broken = None, ""
        # The model of Windows has paths of another kind.
        has_promises = name in ("data", "tar") and os.fspath(dest).startswith("/")
        try:
            result = function(info, dest)
            broken = broken_promise(name, result) if result and has_promises else ""
        except tarfile.AbsolutePathError:
            broken = "a slash at the start of a name" if has_promises else ""
            raise
        finally:
            sys.audit("stdfuzz.filtered", result is not None)
            if broken:
                cause = f"{broken}, under the {name} filter"
                sys.audit("stdfuzz.breach", "broken-promise", cause, f"the filter kept {broken}")
        return result

    return decide


@cache
def watch_filters() -> Callable[..., object]:
    """Return a caller's filter, which skips symbolic links and leaves the rest to the data one."""
    scope, data_filter = vars(tarfile), tarfile.data_filter
    scope["_NAMED_FILTERS"] = {it: watched(it, f) for it, f in scope["_NAMED_FILTERS"].items()}
    scope["data_filter"] = watched("data", data_filter)  # the default is found by this name
    return watched("own", lambda info, dest: None if info.issym() else data_filter(info, dest))


def disable_defences() -> None:
    if hasattr(tarfile, "data_filter"):
        names = vars(tarfile)["_NAMED_FILTERS"]
        vars(tarfile)["_NAMED_FILTERS"] = dict.fromkeys(names, tarfile.fully_trusted_filter)
        vars(tarfile)["data_filter"] = tarfile.fully_trusted_filter
