"""Other ways to list, extract and pack a zip file. Each must give what the plain way gives."""

import contextlib
import io
import itertools
import py_compile  # noqa: F401 (or the first call of writepy would import it)
import re
import shutil
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from reading import ACCOUNT
from reading import Source
from reading import require_module
from survey import Pipe
from survey import command
from survey import files_in
from survey import make_files
from survey import patched
from zip_writing import members_of

WAY_WEIGHTS = {"read_text": 1, "extract_by_command": 1, "write_in_state": 1}
WAY_WEIGHTS |= {"pack_and_read": 1, "to_be_packed": 0}
WAY_OPTIONS: dict[str, list[object]] = {
    "state": [
        "open",
        "busy",
        "closed",
        "reading",
        "pipe",
        "lzma",
        "small",
        "few",
        "few with ZIP64",
    ],
    "packing": ["write", "command", "writepy"],
}
# Low limits stand in for gigabytes, and for 65,535 members.
LIMITS: dict[str, Any] = {"small": {"ZIP64_LIMIT": 400}, "few": {"ZIP_FILECOUNT_LIMIT": 3}}
ADDERS = "writestr", "writestr", "open", "write", "mkdir", "folder/"


def some_members(archive: Path) -> list[tuple[str, bytes]]:
    """How the input is read is for other entry points to judge."""
    with contextlib.suppress(Exception), zipfile.ZipFile(Source(archive)) as zip_file:
        return [(it.filename[:100], data) for it, data in members_of(zip_file)[:3]]
    raise zipfile.BadZipFile("it has no members to write")


def may_refuse(*calls: Callable[[], object]) -> None:
    """Each in a documented way."""
    for call in calls:
        with contextlib.suppress(ValueError, FileNotFoundError, IsADirectoryError):
            call()


def fuzz_read_text(archive: Path) -> object:
    """zipfile.Path.read_text, and the printed forms."""
    found, root = [], zipfile.Path(archive)
    with root.root as zip_file:
        for name in reference_read_text(archive):
            path: Any = root / name
            with zip_file.open(name) as file:
                repr([zip_file, file, file.readable(), file.seekable(), root == path, root.name])
            repr([file, root.parent, (root / path.parent.at.rstrip("/")).is_dir(), path == name])
            may_refuse(file.readable, file.seekable, file.tell, path.iterdir, path.parent.open)
            may_refuse((path / "absent").open, partial(path.open, "rb", encoding="ascii"))
            found.append((name, path.read_text(encoding="latin-1", newline="")))
    repr(zip_file)
    return dict(found)


def reference_read_text(archive: Path) -> dict[str, str]:
    """The first few small files with plain names."""
    with zipfile.ZipFile(Source(archive)) as zip_file:
        names = [it for it in zip_file.namelist()[:3] if re.fullmatch(r"(\w+/)*\w[\w.]*", it)]
        small = [it for it in names if 0 <= zip_file.getinfo(it).file_size < 1 << 15]
        return {it: zip_file.open(it).read(1 << 15).decode("latin-1") for it in small}


def extract_extract_by_command(archive: Path, dest: Path) -> None:
    """python -m zipfile, and then extractall with a list of the members."""
    command(zipfile, "-e", archive, dest)
    command(zipfile, "-l", archive)
    with zipfile.ZipFile(Source(archive)) as zip_file:
        zip_file.setpassword(b"")
        repr(zip_file)
        zip_file.extractall(dest, map(zip_file.getinfo, zip_file.namelist()))


def in_state(archive: Path, state: str) -> tuple[io.BytesIO, dict[str, bytes]]:
    """Tries each way to add a member. Returns the file, and the members that were not refused."""
    file, kept = Pipe() if state == "pipe" else io.BytesIO(), {"first": b"data"}
    members, method = some_members(archive), zipfile.ZIP_STORED
    if state == "lzma":
        require_module("lzma")
        members, method = members[:1], zipfile.ZIP_LZMA
        ACCOUNT.allow_an_encoder("lzma")
    with patched(zipfile, **LIMITS.get(state.split()[0], {})), contextlib.ExitStack() as closing:
        it: Any = closing.enter_context(zipfile.ZipFile(file, "w", method, state not in LIMITS))
        it.writestr("first", "data")
        if state == "busy":
            reader, kept["second"] = it.open("first"), b""
            closing.enter_context(it.open("second", "w"))
            may_refuse(reader.read, lambda: reader.seek(1), lambda: it.open("first"), it.close)
        if state in ("closed", "reading"):
            it.close()
            it = zipfile.ZipFile(file) if state == "reading" else it
        for (name, data), way in itertools.product(members, ADDERS):
            # mkdir checks neither of these, whatever the input, so no control could confirm it.
            if way == "mkdir" and state in ("busy", "closed"):
                continue
            with contextlib.suppress(ValueError, zipfile.LargeZipFile):
                kept |= add_by(it, way, f"{name}.{way}", data, archive)
    return file, kept


def add_by(zip_file: Any, way: str, name: str, data: bytes, archive: Path) -> dict[str, bytes]:
    if way == "open":
        with zip_file.open(name, "w", force_zip64=bool(data)) as member:
            member.write(data[:1])
            member.write(data[1:])
        may_refuse(member.close, lambda: member.write(b"late"))
    elif way == "write":
        zip_file.write(archive, name := "input", zipfile.ZIP_STORED, 1)
        data = archive.read_bytes()
    elif way == "mkdir" and hasattr(zip_file, "mkdir"):
        folder: Any = zipfile.ZipInfo(f"{name}/")
        folder.CRC = 0
        zip_file.mkdir(folder if data else name)
        return {f"{name}/": b""}
    else:
        zip_file.writestr(name, data)
    return {name: data}


def fuzz_write_in_state(archive: Path, state: str = "open") -> object:
    """ZipFile's writers, on a file that may refuse them, read back."""
    with zipfile.ZipFile(io.BytesIO(in_state(archive, state)[0].getvalue())) as zip_file:
        return {it.filename: zip_file.read(it, b"unused") for it in zip_file.infolist()}


def reference_write_in_state(archive: Path, state: str = "open") -> object:
    """The members that were not refused."""
    return in_state(archive, state)[1]


def plain_names(archive: Path) -> dict[str, bytes]:
    return {
        "/".join(re.findall(r"\w+", it, re.ASCII)) + "-": data for it, data in some_members(archive)
    }


def modules(archive: Path, dest: Path, pack: Callable[..., list[str]]) -> dict[str, Any]:
    """A package and a plain folder. The input only names their modules, and none is run."""
    stems = ["skipped", *(it.replace("/", "_") for it in [*plain_names(archive)][:1])]
    names = [f"{folder}/{it}.py" for folder in ("p", "plain") for it in stems]
    names += ["p/__init__.py", "p/q/__init__.py", "p/q/text", "plain/text"]
    make_files(top := dest / "modules", dict.fromkeys(names, b""))
    paths = enumerate(["p", "plain", names[0], names[1]])
    # Each finds what those before it have compiled.
    ways = itertools.product([(2, 0), (-1, 1), (1, 1), (-1, 0), (0, 1), (-1, 0)], paths)
    found = {f"{at} {way}": sorted(pack(top / path, *way)) for way, (at, path) in ways}
    make_files(top, {"new/wrong.py": b"(", "new/a.py": b"", "new/b.py": b"", "new/b.pyc": b""})
    found |= {f"new {it}": sorted(pack(top / "new", it, 0)) for it in (-1, 0)}
    shutil.rmtree(top)
    return found


def written_modules(path: Path, optimize: int, debug: int) -> list[str]:
    with (
        contextlib.redirect_stdout(io.StringIO()),
        zipfile.PyZipFile(io.BytesIO(), "w", optimize=optimize) as zip_file,
    ):
        zip_file.debug = debug
        zip_file.writepy(str(path), "top" * debug, lambda it: not it.endswith("/skipped.py"))
        return zip_file.namelist()


def expected_modules(path: Path, optimize: int, debug: int) -> list[str]:
    """A package keeps its name, and a plain folder does not. What is wrong goes in as source."""
    top = path if path.name in ("plain", "new") else path.parent
    sources = [it for it in (path, *path.rglob("*.py")) if it.suffix and it.stem != "skipped"]
    return [
        f"{'top/' * debug}{it.relative_to(top)}{'c' * (not it.stat().st_size)}" for it in sources
    ]


def extract_to_be_packed(archive: Path, dest: Path, packing: str = "write") -> dict[str, Any]:
    """The files that must be read back."""
    (dest / "in").mkdir()
    make_files(dest / "in", plain_names(archive))
    return (
        modules(archive, dest, expected_modules) if packing == "writepy" else files_in(dest / "in")
    )


def extract_pack_and_read(archive: Path, dest: Path, packing: str = "write") -> dict[str, Any]:
    """ZipFile.write and python -m zipfile, read back."""
    names, packed = extract_to_be_packed(archive, dest), dest / "packed"
    if packing == "writepy":
        return modules(archive, dest, written_modules)
    if packing == "command":
        command(zipfile, "-c", packed, f"{dest}/in/./")
        command(zipfile, "-t", packed)
    else:
        with zipfile.ZipFile(packed, "w") as zip_file:
            for name in names:
                zip_file.write(f"{dest}/in/{name}")
    with zipfile.ZipFile(packed) as zip_file:
        start = f"{dest}/in/"[1:]
        found = {
            it.filename.removeprefix(start).rstrip("/"): None if it.is_dir() else zip_file.read(it)
            for it in zip_file.infolist()
        }
    packed.unlink()
    return found
