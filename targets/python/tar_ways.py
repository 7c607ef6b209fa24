"""Other ways to list, extract and pack a tar file. Each must give what the plain way gives."""

import contextlib
import io
import itertools
import os
import sys
import tarfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from reading import Source
from reading import Unavailable
from survey import command
from survey import files_in
from survey import patched

WAY_WEIGHTS = {"print": 1, "extract_otherwise": 1, "pack_and_read": 1, "to_be_packed": 0}
WAY_WEIGHTS |= {"owners": 1}
WAY_OPTIONS: dict[str, list[object]] = {
    "listing": ["list", "command", "stream=True"],
    "extracting": ["extraction_filter", "filtered twice", "-e", "-ve"],
    "packing": ["add", "dereference", "gettarinfo", "-c", "-vc"],
    "file_mode": ["x", "a", "w|", "w|gz"],
    "numeric_owner": [False, True],
}
NO_FIELDS: Any = dict.fromkeys(["mode", "mtime", "uid", "gid", "uname", "gname"])


def require_filters() -> None:
    if not hasattr(tarfile, "data_filter"):
        raise Unavailable("this Python has no extraction filters")


def fuzz_print(archive: Path, listing: str = "list") -> bytes:
    """TarFile.list, and python -m tarfile."""
    require_filters()
    if listing == "command":
        for flags in "-t", "-vt":
            with contextlib.suppress(OSError):
                command(tarfile, flags, archive)
        return command(tarfile, "-l", archive)
    options: Any = {"stream": True} if listing != "list" and sys.version_info >= (3, 13) else {}
    with tarfile.open(None, "r", Source(archive), **options) as tar:
        members = [*iter(tar.next, None)] if options else tar.getmembers()
        with contextlib.redirect_stdout(io.StringIO()):
            tar.list(members=[it.replace(**NO_FIELDS) for it in members[:16]])
        with contextlib.redirect_stdout(output := io.StringIO()):
            tar.list(False, members=members)
    return output.getvalue().encode(errors="backslashreplace")


def reference_print(archive: Path, listing: str = "list") -> bytes:
    """Each member's name."""
    with tarfile.open(None, "r", Source(archive)) as tar:
        names = "".join(f"{it.name}{'/' * it.isdir()} \n" for it in tar)
    return names.encode(errors="backslashreplace")


def extract_extract_otherwise(
    archive: Path, dest: Path, extracting: str = "extraction_filter"
) -> None:
    """TarFile.extraction_filter, and python -m tarfile."""
    require_filters()
    if extracting in ("-e", "-ve"):
        command(tarfile, extracting, archive, dest, "--filter", "data")
        return
    with (
        contextlib.redirect_stderr(io.StringIO()),
        tarfile.open(None, "r", Source(archive), encoding="utf-8", debug=3) as tar,
    ):
        tar.extraction_filter = keep = tarfile.data_filter
        if extracting == "filtered twice":
            tar.extraction_filter = lambda info, path: keep(keep(info, path), path)
        tar.extractall(dest, iter(tar))


def fuzz_owners(archive: Path, numeric_owner: bool = False) -> object:
    """TarFile.chown as root, with each change only noted. Just one name is known."""
    calls: list[object] = []
    notes = {it: lambda *given, it=it: calls.append([it, *given]) for it in ("chown", "lchown")}
    look_up = {"root": (0, 0, 7)}.__getitem__
    known = SimpleNamespace(getpwnam=look_up, getgrnam=look_up)
    with patched(os, geteuid=lambda: 0, **notes), patched(tarfile, pwd=known, grp=known):
        tar, members = with_and_without_owners(archive)
        for it in members:
            tar.chown(it, "path", numeric_owner)
    return calls


def reference_owners(archive: Path, numeric_owner: bool = False) -> object:
    """A known name comes before the number, and a link is never followed."""

    def chosen(name: str, number: int | None) -> int:
        return 7 if name == "root" and not numeric_owner else -1 if number is None else number

    return [
        ["l" * it.issym() + "chown", "path", chosen(it.uname, it.uid), chosen(it.gname, it.gid)]
        for it in with_and_without_owners(archive)[1]
    ]


def with_and_without_owners(archive: Path) -> tuple[tarfile.TarFile, list[tarfile.TarInfo]]:
    require_filters()
    with tarfile.open(None, "r", Source(archive)) as tar:
        members = [*itertools.islice(tar, 8)]
    return tar, members + [it.replace(**NO_FIELDS) for it in members]


def extract_to_be_packed(
    archive: Path, dest: Path, packing: str = "add", file_mode: str = "x"
) -> dict[str, object]:
    """The files that must be read back."""
    require_filters()
    with contextlib.suppress(Exception), tarfile.open(None, "r", Source(archive)) as tar:
        members = [*itertools.islice(tar, 16)]
        if all(0 <= it.size < 1 << 15 and len(it.name) < 200 for it in members):
            tar.extractall(dest, members, filter="data")
    sys.audit("stdfuzz.filtered", True)  # what is made from here on is no member
    dest.chmod(0o755)  # a member may have set its mode
    return files_in(dest, packing == "dereference")


def extract_pack_and_read(
    archive: Path, dest: Path, packing: str = "add", file_mode: Any = "x"
) -> dict[str, object]:
    """TarFile.add and gettarinfo, read back."""
    names, packed = extract_to_be_packed(archive, dest, packing), f"{dest}/packed by stdfuzz.gz"
    if packing in ("-c", "-vc"):
        command(tarfile, packing, packed, dest)
    else:
        with tarfile.open(packed, file_mode, dereference=packing == "dereference") as tar:
            for name in [""] if packing == "add" else names:
                if packing == "gettarinfo" and isinstance(names[name], bytes):
                    with open(dest / name, "rb") as file:
                        tar.addfile(tar.gettarinfo(fileobj=file), file)
                else:
                    tar.add(dest / name, recursive=not name)
            tar.add(archive, filter=lambda _: None)
            tar.close()
    found: dict[str, object] = {}
    with tarfile.open(packed) as tar:
        for it in tar:
            content: Any = None if it.isdir() or it.issym() else tar.extractfile(it.name)
            name = it.name.removeprefix(str(dest)[1:])[1:]
            found[name] = it.linkname if it.issym() else content and content.read()
    Path(packed).unlink()
    return {name: it for name, it in found.items() if name}
