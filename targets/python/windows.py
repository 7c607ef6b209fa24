"""Runs a module's path logic as on Windows. Writes are recorded, and never made."""

import io
import ntpath
import os
import re
import stat
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from reading import ACCOUNT
from reading import Unavailable

WINDOWS_DEST = "X:\\d\\dest"
WINDOWS_CWD = "X:\\work"
DEVICE = "a reserved name"
DEVICE_NAME = re.compile(r"(CON|PRN|AUX|NUL|COM[1-9]|LPT[1-9]) *([.:].*)?", re.I | re.S)


def windows_abspath(path: str, **_: object) -> str:
    """Another drive's current folder is its root. Links are not followed."""
    drive, rest = ntpath.splitdrive(ntpath.join(WINDOWS_CWD, path))
    return ntpath.normpath(drive + (rest if rest.startswith(("\\", "/")) else "\\" + rest))


def way_out(path: str) -> str:
    """How a resolved path leaves the destination, if it does."""
    if path.startswith("\\\\"):
        return "a UNC path"
    if not path.lower().startswith(WINDOWS_DEST[:2].lower()):
        return "a drive letter"
    if not (path + "\\").lower().startswith(WINDOWS_DEST.lower() + "\\"):
        return "a path on the same drive"
    return DEVICE if DEVICE_NAME.fullmatch(ntpath.basename(path)) else ""


class Facade:
    """Stands in for a module. Of its names it has only the harmless ones listed."""

    def __init__(self, module: ModuleType, kept: str, **replaced: object) -> None:
        vars(self).update({it: getattr(module, it) for it in kept.split() if hasattr(module, it)})
        vars(self).update(replaced)


class Sink(io.RawIOBase):
    def write(self, data: Any) -> int:
        ACCOUNT.output += len(data)
        if ACCOUNT.output > min(ACCOUNT.limit, 1 << 28):
            raise Unavailable("the archive writes too much")
        return len(data)

    def seek(self, offset: int, whence: int = 0) -> int:
        return offset

    def truncate(self, size: int | None = None) -> int:
        return size or 0


class WindowsDisk:
    def __init__(self) -> None:
        self.writes: list[tuple[str, str]] = []
        self.kinds = dict.fromkeys([WINDOWS_DEST.lower(), "x:\\d", "x:\\"], "directory")

    def kind(self, path: str) -> str | None:
        return self.kinds.get(windows_abspath(path).lower())

    def make(self, path: str, kind: str) -> None:
        if "\0" in path:
            raise FileNotFoundError(path)
        self.record(path, kind)
        self.kinds[windows_abspath(path).lower()] = kind

    def record(self, path: str, kind: str) -> None:
        self.writes.append((kind, windows_abspath(path)))

    def mkdir(self, path: str, *_: object, exist_ok: bool = False) -> None:
        if not self.kind(path):
            self.make(path, "directory")
        elif not exist_ok:
            raise FileExistsError(path)

    def link(self, target: str, path: str, **_: object) -> None:
        self.make(path, "hardlink")
        self.record(target, "hardlink")

    def symlink(self, target: str, path: str) -> None:
        self.make(path, "symlink")
        self.record(ntpath.join(ntpath.dirname(path), target), "symlink")

    def lstat(self, path: str) -> os.stat_result:
        modes = {"directory": stat.S_IFDIR, "symlink": stat.S_IFLNK}
        if not (kind := self.kind(path)):
            raise FileNotFoundError(path)
        return os.stat_result((modes.get(kind, stat.S_IFREG), *[0] * 9))

    def open(self, path: str, mode: str = "r") -> Any:
        if mode == "rb":
            return open(path, "rb")
        self.make(path, "file")
        return Sink()

    def as_os(self) -> Facade:
        path = Facade(
            ntpath,
            "sep altsep curdir pardir ALLOW_MISSING join split splitdrive splitroot splitext isabs"
            " basename dirname normpath normcase commonpath isreserved",
            abspath=windows_abspath,
            realpath=windows_abspath,
            exists=lambda path: bool(self.kind(path)),
            lexists=lambda path: bool(self.kind(path)),
            isdir=lambda path: self.kind(path) == "directory",
            islink=lambda path: self.kind(path) == "symlink",
        )
        changes = dict.fromkeys(
            ["chmod", "utime", "unlink"], lambda it, *_: self.record(it, "file")
        )
        makers = {"mkdir": self.mkdir, "makedirs": self.mkdir, "link": self.link}
        lookups = {"lstat": self.lstat, "stat": self.lstat}
        windows = {"name": "nt", "sep": "\\", "altsep": "/", "path": path, "symlink": self.symlink}
        kept = "PathLike fspath curdir pardir SEEK_SET SEEK_CUR SEEK_END"
        return Facade(os, kept, **windows, **makers, **lookups, **changes)


def host_names(module: ModuleType) -> dict[str, object]:
    """The globals through which it reaches the disk."""
    scope = vars(module)
    # It stays: each new or deleted global undoes the interpreter's tuning of the whole module.
    is_built_in = scope.setdefault("open", open) is open  # tarfile's is not
    return {it: scope[it] for it in ["os", "bltn_open", *["open"] * is_built_in] if it in scope}


def on_windows(modules: list[ModuleType], extract: Callable[[str], None]) -> object:
    """The writes that extract(dest) tried, also if it ended in an error."""
    disk = WindowsDisk()
    stand_ins = {"os": disk.as_os(), "open": disk.open, "bltn_open": disk.open}
    saved = [(vars(module), host_names(module)) for module in modules]
    try:
        for scope, before in saved:
            scope.update({name: stand_ins[name] for name in before})
        extract(WINDOWS_DEST)
    except AttributeError as error:
        if isinstance(error.obj, Facade):
            raise Unavailable(f"the Windows model has no {error.name}") from error
    except (Unavailable, MemoryError):
        raise
    except Exception:
        pass  # the other entry points judge how an archive is refused
    finally:
        for scope, before in saved:
            scope.update(before)
    outside = [(way, kind, path) for kind, path in disk.writes if (way := way_out(path))]
    if outside:
        way, kind, path = min(outside, key=lambda it: it[0] == DEVICE)
        # A device takes the data, and no file outside is touched.
        detail = f"modelled, not run on Windows: {kind} {path!a}"
        sys.audit("stdfuzz.breach", "windows-escape", way, detail, way == DEVICE)
    return disk.writes
