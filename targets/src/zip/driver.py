"""The ways in which callers use zipfile."""

import os
import shutil
import zipfile
from collections.abc import Callable
from collections.abc import Iterator
from functools import partial
from typing import IO

from reading import MISSING_CODECS
from reading import Content
from reading import Member
from reading import Unavailable
from reading import checksum
from reading import is_codec_error

METHOD_CODECS = {8: "zlib", 12: "bz2", 14: "lzma"}
ZSTD_METHOD = 93
UTF8_FLAG = 0x800


def require_codec(info: zipfile.ZipInfo) -> None:
    if info.compress_type == ZSTD_METHOD:
        raise Unavailable("stdfuzz has no reference for zstd")
    codec = METHOD_CODECS.get(info.compress_type)
    if codec in MISSING_CODECS:
        raise Unavailable(f"this Python has no {codec} module")


def require_codecs(archive: str) -> None:
    if MISSING_CODECS:
        with zipfile.ZipFile(archive) as zip_file:
            for info in zip_file.infolist():
                require_codec(info)


def open_member(zip_file: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    require_codec(info)
    return zip_file.open(info)


def describe(info: zipfile.ZipInfo, content: Content) -> Member:
    kind = "directory" if info.filename.endswith("/") else "file"
    encoding = "utf-8" if info.flag_bits & UTF8_FLAG else "cp437"
    raw_name = info.orig_filename.encode(encoding)
    return Member(info.filename.encode(), kind, b"", info.file_size, content, (encoding,), raw_name)


def list_members(archive: str) -> Iterator[Member]:
    with zipfile.ZipFile(archive) as zip_file:
        for info in zip_file.infolist():
            yield describe(info, None)


def read_members(archive: str, chunk: int = 0) -> Iterator[Member]:
    with zipfile.ZipFile(archive) as zip_file:
        for info in zip_file.infolist():
            yield describe(
                info, checksum(partial(open_member, zip_file, info), info.file_size, chunk)
            )


def seek_members(archive: str) -> Iterator[Member]:
    """Read each member after moving about in it, as a parser of its content would."""

    def rewound(info: zipfile.ZipInfo) -> IO[bytes]:
        file = open_member(zip_file, info)
        file.readline(100)
        file.seek(-1, os.SEEK_END)
        file.seek(0)
        return file

    with zipfile.ZipFile(archive) as zip_file:
        for info in zip_file.infolist():
            yield describe(info, checksum(partial(rewound, info), info.file_size, 0))


def open_path(path: zipfile.Path) -> IO[bytes]:
    return path.open("rb")


def walk_path(archive: str) -> Iterator[Member]:
    """Browse with zipfile.Path. Listing one folder scans every name, so only a few are entered."""
    require_codecs(archive)
    with zipfile.ZipFile(archive) as zip_file:
        folders = [zipfile.Path(zip_file)]
        for folder in folders:
            for path in folder.iterdir():
                name = path.at.encode()
                if not path.is_dir():
                    size = zip_file.getinfo(path.at).file_size
                    yield Member(
                        name, "file", b"", size, checksum(partial(open_path, path), size, 0)
                    )
                elif len(folders) < 16 and path.exists():
                    folders.append(path)


def extractall(archive: str, dest: str) -> None:
    require_codecs(archive)
    with zipfile.ZipFile(archive) as zip_file:
        zip_file.extractall(dest)


def extract(archive: str, dest: str) -> None:
    require_codecs(archive)
    with zipfile.ZipFile(archive) as zip_file:
        for name in zip_file.namelist():
            zip_file.extract(name, dest)


def unpack_archive(archive: str, dest: str) -> None:
    require_codecs(archive)
    shutil.unpack_archive(archive, dest, "zip")


def is_documented(error: BaseException) -> bool:
    # NotImplementedError is for an unknown method, and RuntimeError for a missing password.
    is_unsupported = type(error) in (NotImplementedError, RuntimeError)
    return (
        isinstance(error, (zipfile.BadZipFile, OSError)) or is_unsupported or is_codec_error(error)
    )


def gaps() -> Iterator[str]:
    for codec in MISSING_CODECS:
        yield f"this Python has no {codec} module: zip members that need it were not examined"


def watch_filters(note: Callable[[bool], None]) -> None:
    """zipfile has no filters."""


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
