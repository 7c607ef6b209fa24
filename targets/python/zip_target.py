"""zipfile: ZIP64, descriptors, extra fields; stored, deflate, bzip2, LZMA and zstd."""

import io
import itertools
import os
import shutil
import sys
import zipfile
from collections.abc import Callable
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO
from typing import Any
from typing import cast

from files import FILE_STEPS
from files import follow
from files import follow_copies
from reading import ACCOUNT
from reading import MOST_SCANS
from reading import Member
from reading import Options
from reading import Script
from reading import Source
from reading import Twin
from reading import Unavailable
from reading import codec_gaps
from reading import digest
from reading import is_codec_error
from reading import require_module
from reading import scans
from reading import with_data
from windows import on_windows
from zip_calls import METHOD_CODECS
from zip_calls import plain_call as plain_call
from zip_survey import *  # noqa: F403
from zip_survey import SURVEYS
from zip_ways import *  # noqa: F403
from zip_ways import WAY_OPTIONS
from zip_ways import WAY_WEIGHTS
from zip_writing import members_of
from zip_writing import packed
from zip_writing import written

INPUT = "zip"
LIBRARY = "zipfile"
MODULES = ["genericpath", "posixpath", "os:makedirs"]
MODULES += ["shutil:unpack_archive,_unpack_zipfile,_ensure_directory,copyfileobj", "zipfile"]
WEIGHTS = {"list_members": 4, "read_members": 20, "seek_members": 1, "use_members": 1}
WEIGHTS |= {"use_copies": 0, "walk_path": 4, "search_path": 1, "check_members": 1}
WEIGHTS |= {"extractall": 3, "extract": 1, "unpack_archive": 2, "extract_and_list": 1}
WEIGHTS |= {"extract_under_hook": 1, "extract_on_windows": 1, "unpack_on_windows": 1}
WEIGHTS = {it: 3 * weight for it, weight in WEIGHTS.items()}  # the calls below cost far more
WEIGHTS |= {"write": 1, "write_and_read": 2, "to_be_written": 0, "extract_and_pack": 1}
WEIGHTS |= WAY_WEIGHTS | SURVEYS
OPTIONS: dict[str, list[object]] = {
    "chunk": [0, 7],
    "refused": ["open", "os.mkdir"],
    "way": ["writestr", "by name", "open", "pipe", "append"],
    "zip64_limit": [0, 3],
    **WAY_OPTIONS,
}
REFERENCE = {"list_members": "zip:listing", "read_members": "zip"}
REFERENCE |= {"extract_and_list": "zip:listing", "write_and_read": "zip"}
MINOR = ["raw_name", "CRC", "compress_size", "header_offset", "external_attr", "flag_bits"]
MINOR += ["comment", "date_time", "is_found_by_name"]
SCRIPT = FILE_STEPS
RAISES = (zipfile.BadZipFile, OSError, EOFError)
SKIPS = (Unavailable,)

UTF8_FLAG = 0x800
LOCAL_HEADER_SIZE = 30


def require_codec(info: zipfile.ZipInfo) -> None:
    require_module(METHOD_CODECS.get(info.compress_type, ""))


def open_zip(archive: Path) -> zipfile.ZipFile:
    """For a call that needs every member's codec."""
    zip_file = zipfile.ZipFile(Source(archive))
    for info in zip_file.infolist():
        require_codec(info)
    return zip_file


def open_member(zip_file: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    require_codec(info)
    if info.flag_bits & 1 and not zip_file.pwd:
        sys.audit("stdfuzz.gap", "the member is encrypted")
    return zip_file.open(info)


def describe(zip_file: zipfile.ZipFile, info: zipfile.ZipInfo) -> Member:
    return {
        "name": info.filename.encode(),
        "kind": "directory" if info.filename.endswith("/") else "file",
        "size": info.file_size,
        "raw_name": info.orig_filename.encode("utf-8" if info.flag_bits & UTF8_FLAG else "cp437"),
        "is_found_by_name": zip_file.NameToInfo.get(info.filename) is info,
        "date_time": info.date_time,
        "compress_type": info.compress_type,
        "compress_size": info.compress_size,
        "CRC": info.CRC,
        "comment": info.comment,
        "extra": info.extra,
        "create_system": info.create_system,
        "create_version": info.create_version,
        "extract_version": info.extract_version,
        "reserved": info.reserved,
        "flag_bits": info.flag_bits,
        "volume": info.volume,
        "internal_attr": info.internal_attr,
        "external_attr": info.external_attr,
        "header_offset": info.header_offset,
    }


def check_overlap(members: list[Member]) -> None:
    """Two entries for one header are one member listed twice, which ordinary tools write."""
    read = [it for it in members if it["kind"] == "file" and isinstance(it["data"], dict)]
    for outer, inner in itertools.pairwise(sorted(read, key=lambda it: it["header_offset"])):
        least = LOCAL_HEADER_SIZE + len(outer["raw_name"]) + outer["compress_size"]
        if 0 < inner["header_offset"] - outer["header_offset"] < least:
            detail = f"{inner['name']!r} starts inside {outer['name']!r}, and both were read"
            sys.audit("stdfuzz.breach", "overlap", "one member starts inside another", detail)
            return


def listing(zip_file: zipfile.ZipFile, open_file: Any = None, chunk: int = 0) -> object:
    """The members are the last of each name, at the place of the first."""
    with zip_file:
        members = [describe(zip_file, info) for info in zip_file.infolist()]
        if open_file:
            for member, info in zip(members, zip_file.infolist(), strict=True):
                with_data(member, partial(open_file, zip_file, info), chunk)
            check_overlap(members)
    last = {member["raw_name"]: member for member in members}
    shadowed = [member for member in members if last[member["raw_name"]] is not member]
    if shadowed:
        sys.audit("stdfuzz.fact", "duplicate names")
    return {"members": [*last.values()], "shadowed": shadowed, "comment": zip_file.comment}


def fuzz_list_members(archive: Path) -> object:
    """ZipFile.infolist."""
    return listing(zipfile.ZipFile(Source(archive)))


def fuzz_read_members(archive: Path, chunk: int = 0) -> object:
    """ZipFile.open."""
    return listing(zipfile.ZipFile(Source(archive)), open_member, chunk)


def fuzz_seek_members(archive: Path) -> object:
    """ZipExtFile.seek."""

    def rewound(zip_file: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
        file = cast(zipfile.ZipExtFile, open_member(zip_file, info))
        file.read1(1)
        file.readline(100)
        file.read1(3)
        file.read1(100)
        file.seek(2, os.SEEK_CUR)
        ACCOUNT.ask(min(info.file_size, 1 << 24))  # a seek reads up to this much at a time
        file.seek(-1, os.SEEK_END)
        file.seek(0)
        # These ask for everything, so they are made only where that is known to be little.
        if info.compress_type == zipfile.ZIP_STORED and info.compress_size < 1 << 16:
            file.readline()
            file.read1(-1)
            file.seek(0)
        return cast(IO[bytes], file)

    zip_file = zipfile.ZipFile(Source(archive))
    zip_file.setpassword(b"password")
    return listing(zip_file, rewound)


def openers(archive: Path) -> list[Callable[[], Any]]:
    zip_file = open_zip(archive)
    ACCOUNT.ask(1 << 24)  # a seek reads up to this much at a time
    return [partial(zip_file.open, it) for it in zip_file.infolist() if it.file_size <= 1 << 20]


def fuzz_use_members(archive: Path, script: Script) -> object:
    """ZipFile.open, under a script."""
    return follow(openers(archive), script)


def fuzz_use_copies(archive: Path, script: Script) -> object:
    """The same calls on a BytesIO."""
    return follow_copies(openers(archive), script)


def fuzz_check_members(archive: Path) -> str | None:
    """ZipFile.testzip."""
    if not zipfile.is_zipfile(Source(archive)):
        return None
    with open_zip(archive) as zip_file:
        zip_file.printdir(io.StringIO())
        infos = [zip_file.getinfo(name) for name in zip_file.namelist()]
        output = sum(info.file_size for info in infos)
        if output > ACCOUNT.limit:
            raise Unavailable("the member is larger than the output limit")
        ACCOUNT.output += output
        ACCOUNT.ask(1 << 20)  # it reads this much at a time
        return zip_file.testzip()


def open_path(path: zipfile.Path) -> IO[bytes]:
    return path.open("rb")


def fuzz_walk_path(archive: Path) -> Iterator[object]:
    """zipfile.Path."""

    def enter(folder: zipfile.Path) -> Iterator[Member]:
        for path in folder.iterdir():
            if not path.is_dir():
                size = zip_file.getinfo(path.at).file_size
                member = {"name": path.at.encode(), "kind": "file", "size": size}
                yield with_data(member, partial(open_path, path), 0)
            elif len(folders) <= MOST_SCANS and path.exists():
                folders.append(path)

    with open_zip(archive) as zip_file:
        folders = [zipfile.Path(zip_file)]
        yield from scans(folders, enter)


def fuzz_search_path(archive: Path) -> Iterator[object]:
    """zipfile.Path.glob."""

    def ask(name: str) -> Iterator[Member]:
        path = root / name
        if path.at and path.exists():
            facts = {it: str(getattr(path, it, "")) for it in ("name", "stem", "suffix", "parent")}
            more = {"is_link": path.is_symlink(), "match": path.match("*.txt")} if can_glob else {}
            yield {"at": path.at, "is_file": path.is_file(), **facts, **more}

    with open_zip(archive) as zip_file:
        root: Any = zipfile.Path(zip_file)
        can_glob = hasattr(root, "glob")
        matches = [path.at for path in root.rglob("*")] if can_glob else []
        yield from scans([*dict.fromkeys(zip_file.namelist() + matches)], ask)


def extracting(archive: Path) -> zipfile.ZipFile:
    sys.audit("stdfuzz.promises", "inward-links", "no-special-files", "safe-modes")
    return open_zip(archive)


def extract_extractall(archive: Path, dest: Path | str) -> None:
    """ZipFile.extractall."""
    with extracting(archive) as zip_file:
        zip_file.extractall(str(dest))


def extract_extract(archive: Path, dest: Path) -> None:
    """ZipFile.extract."""
    with extracting(archive) as zip_file:
        for name in zip_file.namelist():
            zip_file.extract(name, str(dest))


def extract_unpack_archive(archive: Path, dest: Path | str) -> None:
    """shutil.unpack_archive."""
    extracting(archive).close()
    shutil.unpack_archive(str(archive), str(dest), "zip")


def extract_extract_and_list(archive: Path, dest: Path) -> object:
    """ZipFile.extractall, twice, beside the reference's."""
    zip_file = extracting(archive)
    for _ in range(2):
        zip_file.extractall(str(dest))
    return listing(zip_file)


def extract_extract_under_hook(archive: Path, dest: Path, refused: str = "open") -> None:
    """ZipFile.extractall under an audit hook."""
    sys.audit("stdfuzz.refuse", refused, f"{dest}/")
    extract_extractall(archive, dest)


def fuzz_extract_on_windows(archive: Path) -> object:
    """ZipFile.extractall on Windows."""
    return on_windows([zipfile], lambda dest: extract_extractall(archive, dest))


def fuzz_unpack_on_windows(archive: Path) -> object:
    """shutil.unpack_archive on Windows."""
    return on_windows([zipfile, shutil], lambda dest: extract_unpack_archive(archive, dest))


def fuzz_write(archive: Path, way: str = "writestr", zip64_limit: int = 0) -> bytes:
    """ZipFile.writestr."""
    with open_zip(archive) as zip_file:
        return written(members_of(zip_file), zip_file.comment, way, zip64_limit)


def kept(info: zipfile.ZipInfo, data: bytes) -> Member:
    """What each way of writing keeps of a member."""
    member = {"name": info.filename.encode(), "kind": "directory" if info.is_dir() else "file"}
    return member | {"size": len(data)} | ({} if info.is_dir() else {"data": digest(data)})


def fuzz_write_and_read(archive: Path, way: str = "writestr", zip64_limit: int = 0) -> object:
    """ZipFile.writestr, read back."""
    sys.audit("stdfuzz.written", b"")
    data = fuzz_write(archive, way, zip64_limit)
    sys.audit("stdfuzz.written", data)
    with zipfile.ZipFile(io.BytesIO(data)) as zip_file:
        members = [kept(info, zip_file.read(info)) for info in zip_file.infolist()]
        return {"members": members, "comment": zip_file.comment}


def fuzz_to_be_written(archive: Path, way: str = "writestr", zip64_limit: int = 0) -> object:
    """The members that must be read back."""
    fuzz_write(archive, way, zip64_limit)
    with open_zip(archive) as zip_file:
        return {"members": [kept(*it) for it in members_of(zip_file)], "comment": zip_file.comment}


def extract_extract_and_pack(archive: Path, dest: Path) -> bytes:
    """ZipFile.write."""
    extract_extractall(archive, dest)
    return packed(dest)


def twin(entry: str, options: Options) -> Twin:
    plainer = {"seek_members": "read_members", "use_members": "use_copies", "extract": "extractall"}
    plainer |= {"write_and_read": "to_be_written", "pack_and_read": "to_be_packed"}
    plainer |= {"extract_by_command": "extractall"}
    if "chunk" in options:
        return entry, {}
    return (plainer[entry], options) if entry in plainer else None


def is_documented(error: BaseException) -> bool:
    # NotImplementedError is for an unknown method, and RuntimeError for a missing password.
    is_unsupported = type(error) in (NotImplementedError, RuntimeError, zipfile.LargeZipFile)
    return is_unsupported or is_codec_error(error)


def gaps() -> list[str]:
    return codec_gaps("zip members")


def disable_defences() -> None:
    def extract_as_named(
        zip_file: zipfile.ZipFile, member: zipfile.ZipInfo | str, dest: str, pwd: bytes | None
    ) -> str:
        path = os.path.join(dest, member if isinstance(member, str) else member.filename)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        if not path.endswith("/"):
            with zip_file.open(member) as source, open(path, "wb") as target:
                shutil.copyfileobj(source, target)
        return path

    setattr(zipfile.ZipFile, "_extract_member", extract_as_named)  # noqa: B010 (it is private)
