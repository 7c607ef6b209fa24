"""The rest of zipfile's API, and its misuse."""

# To pass wrong arguments is the point.
# mypy: disable-error-code="arg-type, attr-defined, call-arg, call-overload, union-attr"
import array
import io
import os
import random
import zipfile
from pathlib import Path
from typing import Any

from survey import Pipe
from survey import Sink
from survey import free_descriptor
from survey import make_files
from survey import patched
from survey import run_main
from survey import tried
from survey import weights


def fuzz_describe_members(archive: Path) -> object:
    """The printed forms, and ZipInfo's methods."""
    with zipfile.ZipFile(archive) as zip_file:
        found = [repr(zip_file).replace(str(archive), ""), tried(zip_file.printdir)]
        for info in zip_file.infolist()[:4]:
            found += [repr(info), info.is_dir(), tried(info.FileHeader)]
            with patched(zipfile, ZIP64_LIMIT=3):
                found += [tried(info.FileHeader, it) for it in (None, False, True)]
    passed = repr(zipfile.ZipFile(io.BytesIO(archive.read_bytes()))).partition(" at 0x")[0]
    dates = [tried(lambda it=it: repr(zipfile.ZipInfo("a", (it, 1, 1)))) for it in (1979, 1980)]
    public = [it for it in zipfile.ZipInfo.__slots__ if not it.startswith("_")]
    plain = {it: getattr(zipfile.ZipInfo(), it, "unset") for it in public}
    return [found, repr(zip_file), passed, dates, plain, tried(zip_file.getinfo, "absent")]


def fuzz_recognise(archive: Path) -> object:
    """zipfile.is_zipfile, and the ways to open a file."""

    def talkative(level: int) -> type:
        return type(
            "Zip", (zipfile.ZipFile,), {"debug": property(lambda _: level, lambda *_: None)}
        )

    def names(kind: Any, *arguments: Any, **options: Any) -> object:
        with kind(*arguments, **options) as it:
            return it.namelist(), tried(it.testzip), it.start_dir

    file, free = io.BytesIO(archive.read_bytes()), free_descriptor(archive)
    found = [tried(zipfile.is_zipfile, it) for it in (archive, file, "/absent")]
    found += [file.tell(), [tried(names, talkative(it), file) for it in range(4)], file.closed]
    for mode in "r", "q", "a":
        found.append(tried(names, zipfile.ZipFile, file, mode, metadata_encoding="latin-1"))
    for codec in "zlib", "bz2", "lzma":
        with patched(zipfile, **{codec: None}):
            found += [
                tried(lambda it=it: zipfile.ZipFile(Sink(), "w", it).close()) for it in (8, 12, 14)
            ]
    return [found, tried(names, zipfile.ZipFile, archive), free_descriptor(archive) > free]


def fuzz_use_a_member(archive: Path) -> object:
    """ZipExtFile, open and closed, and with passwords."""

    def use(zip_file: zipfile.ZipFile, info: zipfile.ZipInfo, password: object) -> object:
        file, found = zip_file.open(info, pwd=password), []
        for _ in "open", "closed":
            found += [repr(file), file.name, file.mode, tried(file.seek, 0, 3)]
            found += [tried(it) for it in (file.readable, file.seekable, file.tell)]
            for size in 0, 1, 3, 5000:
                found += [tried(it, size) for it in (file.peek, file.read1, file.readline)]
                found += [tried(file.tell), tried(file.seek, size // 2), tried(file.read, size)]
            if info.file_size < 1 << 16:
                found += [tried(file.seek, 0), tried(file.readline), tried(file.peek)]
                found += [tried(file.read1, -1), tried(file.seek, 1), tried(file.read)]
            file.close()
        return found

    with zipfile.ZipFile(archive) as zip_file:
        infos, shared = zip_file.infolist()[:2], zip_file.fp
        passwords = None, b"password", b"wrong", "text"
        found = [
            tried(use, zip_file, info, it)
            for info in infos
            for it in passwords[: 4 if info.flag_bits & 1 else 1]
        ]
        found += [[tried(zip_file.setpassword, it), zip_file.pwd] for it in passwords[::-1]]
        kept = tried(zip_file.open, infos[0]) if infos else None
    found.append(shared.closed)
    return [found, tried(getattr(kept, "close", int)), shared.closed]


def extract_misuse(archive: Path, dest: Path) -> object:
    """ZipFile, closed, busy or in the wrong mode."""
    make_files(dest, {"file": b"data"})
    closed, busy = zipfile.ZipFile(io.BytesIO(), "w"), zipfile.ZipFile(io.BytesIO(), "w")
    closed.close()
    busy.writestr("a", "text")
    reading, writing = busy.open("a"), busy.open("b", "w")
    found = [tried(reading.read), tried(reading.seek, 1), writing.writable()]
    found += [tried(getattr, writing, it) for it in ("name", "mode")]
    for it in closed, busy, zipfile.ZipFile(archive), zipfile.ZipFile(io.BytesIO(), "w"):
        found += [tried(it.writestr, "a", b""), tried(it.writestr, "a", b"", 99)]
        found += [
            tried(it.write, dest / "file", "a"),
            tried(it.read, "a"),
            tried(it.open, "a", "q"),
        ]
        found += (
            [tried(lambda it=it: it.open("c", "w").close()), tried(it.mkdir, "d")]
            if hasattr(it, "mkdir")
            else []
        )
        found += [tried(it.open, "c", "w", b"secret"), tried(it.open, "absent", pwd="text")]
        found += [tried(setattr, it, "comment", text) for text in ("", bytes(65535), bytes(65536))]
        found += [
            len(it.comment),
            tried(lambda it=it: it.mkdir(1)),
            tried(it.close),
            tried(it.close),
        ]
    writing.close()
    return [found, tried(writing.close), tried(writing.write, b""), tried(busy.close)]


def extract_write_in_each_mode(archive: Path, dest: Path) -> object:
    """ZipFile, for writing."""
    data = archive.read_bytes()[:2000]

    def write(file: Any, mode: str, *settings: Any, **options: Any) -> object:
        with zipfile.ZipFile(file, mode, *settings, **options) as it:
            it.writestr("\xe9", data)
            it.writestr("folder/", "")
            first = tried(it.read, "\xe9") == data
            with it.open("b", "w") as member:
                sizes = member.write(b"some more"), member.write(array.array("H", [1]))
        members = [(repr(info), info.date_time) for info in it.infolist()]
        return members, first, sizes, getattr(file, "calls", None)

    found = []
    for name, content in ("old", archive.read_bytes()), ("other", b"no archive"), ("new", None):
        content and (dest / name).write_bytes(content)
        found += [tried(write, dest / name, it) for it in "ax"]
    for method in 0, 8, 12, 99:
        found += [tried(write, dest / f"{method}-{it}", "w", method, True, it) for it in (None, 1)]
    found += [tried(write, Sink(), "w"), tried(write, dest / "absent/a", "a")]
    limits = [{"ZIP64_LIMIT": it} for it in (8, 9, len(data), len(data) + 100, len(data) + 160)]
    for limit in [*limits, {"ZIP_FILECOUNT_LIMIT": 2}, {"ZIP_FILECOUNT_LIMIT": 3}]:
        with patched(zipfile, **limit):
            found += [tried(write, dest / str(len(found) + it), "w", 0, it) for it in (0, 1)]
    return found


def fuzz_read_back_much(archive: Path) -> object:
    """More than a window and a buffer hold, in an archive that nobody closes."""
    data, file = random.Random(0).randbytes(30_000) * 2, io.BytesIO()
    zip_file = zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED)
    zip_file.writestr(zipfile.ZipInfo("a"), data + archive.read_bytes()[:100], zipfile.ZIP_DEFLATED)
    del zip_file
    with zipfile.ZipFile(file) as zip_file, zip_file.open("a") as member:
        return [len(member.read1(it)) for it in (1, 4096, 5000, 30_000, -1)], len(member.read())


def fuzz_write_with_lzma(archive: Path) -> object:
    """ZIP_LZMA."""
    file = Pipe()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_LZMA) as zip_file:
        with zip_file.open("a", "w") as member:
            member.writelines([b"a", archive.read_bytes()[:100]])
        zip_file.writestr(zipfile.ZipInfo("b"), b"", zipfile.ZIP_LZMA)
    return file.getvalue()


def extract_add_files(archive: Path, dest: Path) -> object:
    """ZipFile.write, mkdir and ZipInfo.from_file."""
    make_files(dest, {"file": archive.read_bytes()[:600], "folder/empty": b""})
    file, found = io.BytesIO(), []
    with zipfile.ZipFile(file, "w") as zip_file:
        for name in "file", "folder":
            found.append(tried(zip_file.write, dest / name, f"//{name}"))
            found.append(tried(zip_file.write, dest / name, f"./a/../{name}2", 8, 1))
        folder = zipfile.ZipInfo("c/")
        folder.CRC = 0
        folders = ["a"], ["b/", 0o750], [folder], [zipfile.ZipInfo("d")]
        found += [tried(lambda it=given: zip_file.mkdir(*it)) for given in folders]

    def date(**options: Any) -> object:
        return zipfile.ZipInfo.from_file(dest / "file", **options).date_time

    # Just before and after 1980 begins, and 2107 ends.
    for second in 315_000_000, 315_600_001, 4_354_000_000, 4_355_000_000:
        os.utime(dest / "file", (second, second))
        found += [tried(date), tried(date, strict_timestamps=False)]
    return [found, file.getvalue(), zipfile.ZipInfo.from_file(dest).filename == f"{dest}/"[1:]]


def extract_add_modules(archive: Path, dest: Path) -> object:
    """PyZipFile.writepy."""
    names = "p/__init__.py", "p/a.py", "p/no.py", "p/q/__init__.py", "p/q/b.py", "p/r/c.py", "p/d"
    make_files(dest, dict.fromkeys(names, b"'text'\nassert 1") | {"p/r/wrong.py": b"("})

    def write(path: str, optimize: int, *arguments: Any) -> object:
        with zipfile.PyZipFile(io.BytesIO(), "w", optimize=optimize) as zip_file:
            zip_file.debug = int(len(arguments) != 1)
            zip_file.writepy(dest / path, *arguments)
            return [(it, b"text" in zip_file.read(it)) for it in zip_file.namelist()]

    paths = "p", "p/r", "p/a.py", "p/d"
    found = [tried(write, it, optimize) for optimize in (-1, 0, 1, 2, 3, -1) for it in paths]
    found += [tried(write, it, 0, "top") for it in paths]
    # Compiled files that are older than the source, as old, and newer.
    for name in "a.pyc", *(f"__pycache__/{it.name}" for it in sorted(dest.glob("p/*/a.*.pyc"))):
        for second in 999_999_999, 1_000_000_000, 1_000_000_001:
            (dest / "p" / name).write_bytes(b"text" * (second % 2))
            os.utime(dest / "p" / name, (second, second))
            found += [tried(write, "p/a.py", it) for it in (-1, 2)]
        (dest / "p" / name).unlink()
    for suffix in "no.py", "c.py", "/p", "/q":
        found += [
            tried(write, it, 0, "top", lambda it, end=suffix: not it.endswith(end)) for it in paths
        ]
    return found


def extract_some_members(archive: Path, dest: Path) -> object:
    """ZipFile.extract, and python -m zipfile."""
    make_files(dest / "in", {"file": b"data", "folder/empty": b""})
    runs: list[list[object]] = [[], ["-l", archive], ["-t", archive], ["-e", archive, dest / "all"]]
    runs += [
        ["-c", dest / "a.zip", dest / "in"],
        ["-c", dest / "b.zip", f"{dest}/in/", f"{dest}/in/."],
    ]
    found = [run_main(zipfile, *it) for it in runs]
    with zipfile.ZipFile(archive) as zip_file:
        infos = zip_file.infolist()[:2]
        found += [tried(zip_file.extract, it, dest / "one", b"password") for it in infos]
        return [found, tried(zip_file.extractall, dest / "some", infos[1:], b"password")]


SURVEYS = weights(globals())
