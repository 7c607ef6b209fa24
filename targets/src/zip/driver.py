"""The ways in which callers use zipfile."""

import io
import os
import shutil
import zipfile
from collections.abc import Iterator
from functools import partial
from typing import IO
from typing import Any
from typing import cast

from reading import ACCOUNT
from reading import MOST_SCANS
from reading import REFUSAL
from reading import Content
from reading import Member
from reading import Source
from reading import Unavailable
from reading import checksum
from reading import codec_gaps
from reading import is_codec_error
from reading import require_module
from reading import scans
from windows import on_windows

METHOD_CODECS = {8: "zlib", 12: "bz2", 14: "lzma", 93: "compression.zstd"}
UTF8_FLAG = 0x800
LOCAL_HEADER_SIZE = 30


def require_codec(info: zipfile.ZipInfo) -> None:
    require_module(METHOD_CODECS.get(info.compress_type, ""))


def open_zip(archive: str) -> zipfile.ZipFile:
    """For a call that needs every member's codec."""
    zip_file = zipfile.ZipFile(Source(archive))
    for info in zip_file.infolist():
        require_codec(info)
    return zip_file


def open_member(zip_file: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    require_codec(info)
    return zip_file.open(info)


def describe(info: zipfile.ZipInfo, content: Content) -> Member:
    kind = "directory" if info.filename.endswith("/") else "file"
    encoding = "utf-8" if info.flag_bits & UTF8_FLAG else "cp437"
    raw_name = info.orig_filename.encode(encoding)
    name, start = info.filename.encode(), info.header_offset
    extent = start, start + LOCAL_HEADER_SIZE + len(raw_name) + info.compress_size
    return Member(name, kind, b"", info.file_size, content, (encoding,), raw_name, extent)


def list_members(archive: str) -> Iterator[Member]:
    with zipfile.ZipFile(Source(archive)) as zip_file:
        for info in zip_file.infolist():
            yield describe(info, None)


def read_members(archive: str, chunk: int = 0) -> Iterator[Member]:
    with zipfile.ZipFile(Source(archive)) as zip_file:
        for info in zip_file.infolist():
            yield describe(
                info, checksum(partial(open_member, zip_file, info), info.file_size, chunk)
            )


def seek_members(archive: str) -> Iterator[Member]:
    """Read each member after moving about in it, as a parser of its content would."""

    def rewound(info: zipfile.ZipInfo) -> IO[bytes]:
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

    with zipfile.ZipFile(Source(archive)) as zip_file:
        zip_file.setpassword(b"password")
        for info in zip_file.infolist():
            yield describe(info, checksum(partial(rewound, info), info.file_size, 0))


def check_members(archive: str) -> Iterator[Member]:
    """Recognise the file, print its table, and check every member's CRC."""
    if not zipfile.is_zipfile(Source(archive)):
        return
    with open_zip(archive) as zip_file:
        zip_file.printdir(io.StringIO())
        infos = [zip_file.getinfo(name) for name in zip_file.namelist()]
        output = sum(info.file_size for info in infos)
        if output > ACCOUNT.limit:
            raise Unavailable("the member is larger than the output limit")
        ACCOUNT.output += output
        ACCOUNT.ask(1 << 20)  # it reads this much at a time
        damaged = zip_file.testzip()
        yield from (describe(info, None) for info in infos if info.filename == damaged)


def open_path(path: zipfile.Path) -> IO[bytes]:
    return path.open("rb")


def walk_path(archive: str) -> Iterator[Member]:
    """Browse with zipfile.Path."""

    def enter(folder: zipfile.Path) -> Iterator[Member]:
        for path in folder.iterdir():
            if not path.is_dir():
                size = zip_file.getinfo(path.at).file_size
                content = checksum(partial(open_path, path), size, 0)
                yield Member(path.at.encode(), "file", b"", size, content)
            elif len(folders) <= MOST_SCANS and path.exists():
                folders.append(path)

    with open_zip(archive) as zip_file:
        folders = [zipfile.Path(zip_file)]
        yield from scans(folders, enter)


def search_path(archive: str) -> Iterator[Member]:
    """Ask zipfile.Path about each name, with the methods that this release has."""

    def ask(name: str) -> Iterator[Member]:
        path = root / name
        if path.at and path.exists():
            facts = [getattr(path, it, "") for it in ("name", "stem", "suffix", "parent")]
            facts += [path.is_symlink(), path.match("*.txt")] if can_glob else []
            kind = "file" if path.is_file() else "directory"
            yield Member(path.at.encode(), kind, b"", 0, None, tuple(map(ascii, facts)))

    with open_zip(archive) as zip_file:
        root: Any = zipfile.Path(zip_file)
        can_glob = hasattr(root, "glob")
        matches = [path.at for path in root.rglob("*")] if can_glob else []
        yield from scans([*dict.fromkeys(zip_file.namelist() + matches)], ask)


def extractall(archive: str, dest: str) -> None:
    with open_zip(archive) as zip_file:
        zip_file.extractall(dest)


def extract(archive: str, dest: str) -> None:
    with open_zip(archive) as zip_file:
        for name in zip_file.namelist():
            zip_file.extract(name, dest)


def unpack_archive(archive: str, dest: str) -> None:
    open_zip(archive).close()
    shutil.unpack_archive(archive, dest, "zip")


def extract_under_hook(archive: str, dest: str, refused: str = "open") -> None:
    REFUSAL.during(refused, dest, lambda: extractall(archive, dest))


def extract_on_windows(archive: str) -> list[Member]:
    return on_windows([zipfile], lambda dest: extractall(archive, dest))


def unpack_on_windows(archive: str) -> list[Member]:
    return on_windows([zipfile, shutil], lambda dest: unpack_archive(archive, dest))


def is_documented(error: BaseException) -> bool:
    # NotImplementedError is for an unknown method, and RuntimeError for a missing password.
    is_unsupported = type(error) in (NotImplementedError, RuntimeError)
    return (
        isinstance(error, (zipfile.BadZipFile, OSError)) or is_unsupported or is_codec_error(error)
    )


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
