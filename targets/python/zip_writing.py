"""zipfile's writers. The input is read only for the members to write."""

import copy
import io
import os
import struct
import zipfile
from pathlib import Path
from typing import Any

from reading import ACCOUNT
from reading import stop_the_clock
from survey import Pipe

FIELDS = "comment", "extra", "create_system", "internal_attr", "external_attr"
# The encoder of LZMA takes 94 MiB at once.
METHODS = zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2
Members = list[tuple[zipfile.ZipInfo, bytes]]


def members_of(zip_file: zipfile.ZipFile) -> Members:
    """The first few, each with the start of its data, and no name twice."""
    members = {}
    for old in zip_file.infolist()[:16]:
        info = zipfile.ZipInfo(old.filename or "a", old.date_time)
        for field in FIELDS:
            setattr(info, field, getattr(old, field))
        info.compress_type = old.compress_type if old.compress_type in METHODS else 0
        with zip_file.open(old) as file:
            members[info.filename] = info, b"" if info.is_dir() else file.read(1 << 15)
    return [*members.values()]


def written(members: Members, comment: bytes, way: str, zip64_limit: int) -> bytes:
    """A low limit gives the records of ZIP64 without its gigabytes."""
    stop_the_clock()
    file, scope = Pipe() if way == "pipe" else io.BytesIO(), vars(zipfile)
    usual = scope["ZIP64_LIMIT"]
    scope["ZIP64_LIMIT"] = zip64_limit or usual
    try:
        for some in [[it] for it in members] if way == "append" and members else [members]:
            mode: Any = "a" if way == "append" else "w"
            with zipfile.ZipFile(file, mode, compresslevel=1) as zip_file:
                zip_file.comment = comment
                for info, data in some:
                    add(zip_file, copy.copy(info), data, way)
    except (ValueError, struct.error) as error:  # the format cannot hold it
        raise zipfile.BadZipFile(error) from error
    finally:
        scope["ZIP64_LIMIT"] = usual
    return file.getvalue()


def add(zip_file: Any, info: zipfile.ZipInfo, data: bytes, way: str) -> None:
    if info.compress_type == zipfile.ZIP_BZIP2:
        ACCOUNT.allow_an_encoder("bz2")
    if way == "by name" and info.is_dir() and hasattr(zip_file, "mkdir"):
        zip_file.mkdir(info.filename)
    elif way == "by name":
        zip_file.writestr(info.filename, data, info.compress_type)
    elif way == "open":
        with zip_file.open(info, "w", force_zip64=True) as file:
            file.write(data[:1])
            file.write(memoryview(data)[1:])
    else:
        zip_file.writestr(info, data, compresslevel=1)


def packed(folder: Path) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as zip_file:
        for number, path in enumerate(sorted(folder.rglob("*"))[:16]):
            os.utime(path, (0, [1_000_000_000, 0, 5_000_000_000][number % 3]))
            zip_file.write(path, f"/{path.relative_to(folder)}")
    return file.getvalue()
