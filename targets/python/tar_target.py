"""tarfile: v7, ustar, GNU and pax archives, plain or compressed."""

import contextlib
import io
import os
import shutil
import sys
import tarfile
from collections.abc import Callable
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO
from typing import Any

from files import FILE_STEPS
from files import follow
from files import follow_copies
from reading import ACCOUNT as ACCOUNT
from reading import MISSING_CODECS
from reading import Member
from reading import Options
from reading import Script
from reading import Source
from reading import Twin
from reading import Unavailable
from reading import checksum
from reading import codec_gaps
from reading import digest
from reading import is_codec_error
from reading import require_module
from reading import scans
from reading import with_data
from tar_calls import CODEC_MAGIC
from tar_calls import plain_call as plain_call
from tar_filters import choose_filter
from tar_filters import disable_defences as disable_defences
from tar_survey import *  # noqa: F403
from tar_survey import SURVEYS
from tar_ways import *  # noqa: F403
from tar_ways import WAY_OPTIONS
from tar_ways import WAY_WEIGHTS
from tar_writing import members_of
from tar_writing import own_headers
from tar_writing import packed
from tar_writing import written
from windows import on_windows

INPUT = "tar"
SUFFIX = ".tar"
LIBRARY = "tarfile"
MODULES = ["genericpath", "posixpath", "os:makedirs", "_compression"]
MODULES += ["compression._common._streams", "bz2", "lzma", "gzip", "compression.zstd"]
MODULES += ["shutil:unpack_archive,_find_unpack_format,_unpack_tarfile,copyfileobj", "tarfile"]
WEIGHTS = {"list_members": 2, "read_members": 12, "read_links": 2, "seek_members": 1}
WEIGHTS |= {"use_members": 1, "use_copies": 0, "look_up": 1, "last_of_each_name": 0}
WEIGHTS |= {"extractall": 40, "extract": 4, "unpack_archive": 2, "extract_and_list": 1}
WEIGHTS |= {"extract_twice": 1, "extract_into_new": 1}
WEIGHTS |= {"extract_under_hook": 1, "extract_on_windows": 2}
WEIGHTS |= {"write": 1, "write_and_read": 2, "to_be_written": 0, "extract_and_pack": 1}
WEIGHTS |= WAY_WEIGHTS | SURVEYS
OPTIONS: dict[str, list[object]] = {
    "stream": [False, True],
    "ignore_zeros": [False, True],
    "chunk": [0, 7],
    "filter": ["data", "tar", "own"],
    "errorlevel": [1, 0, 2],
    "by_suffix": [False, True],
    "refused": ["open", "os.mkdir", "os.symlink", "os.link", "os.chmod", "os.utime"],
    "format": ["pax", "gnu", "ustar"],
    "mode": ["w", "a", "w|gz", "w:gz", "w|bz2"],
    **WAY_OPTIONS,
}
REFERENCE = {"list_members": "tar:listing", "read_members": "tar"}
REFERENCE |= {"extract_and_list": "tar:listing", "write_and_read": "tar"}
MINOR = ["mode", "uid", "gid", "mtime", "uname", "gname", "devmajor", "devminor", "chksum"]
MINOR += ["pax_headers", "offset_data"]
SCRIPT = FILE_STEPS
RAISES = (tarfile.TarError, OSError, EOFError)
SKIPS = (Unavailable,)

KINDS = {b"1": "hardlink", b"2": "symlink", b"3": "device", b"4": "device", b"6": "fifo"}


def require_codec(file: Source) -> None:
    for codec in MISSING_CODECS:
        if file.peek().startswith(CODEC_MAGIC[codec]):
            require_module(codec)


def open_tar(archive: Path, stream: bool, **options: Any) -> tarfile.TarFile:
    file = Source(archive)
    require_codec(file)
    if stream:
        return tarfile.open(None, "r|*", file, encoding="utf-8", **options)
    return tarfile.open(None, "r:*", file, encoding="utf-8", **options)


def describe(info: tarfile.TarInfo) -> Member:
    return {
        "name": info.name.encode("utf-8", "surrogateescape"),
        "kind": "directory" if info.type == tarfile.DIRTYPE else KINDS.get(info.type, "file"),
        "linkname": info.linkname.encode("utf-8", "surrogateescape"),
        "size": info.size,
        "type": info.type,
        "mode": info.mode,
        "uid": info.uid,
        "gid": info.gid,
        "uname": info.uname,
        "gname": info.gname,
        "mtime": info.mtime,
        "devmajor": info.devmajor,
        "devminor": info.devminor,
        "chksum": info.chksum,
        "offset": info.offset,
        "offset_data": info.offset_data,
        "sparse": info.sparse,
        "pax_headers": info.pax_headers,
    }


def listing(tar: tarfile.TarFile, open_file: Any = None, chunk: int = 0) -> object:
    def members() -> Iterator[Member]:
        with tar:
            for info in tar:
                member = describe(info)
                is_read = open_file and member["kind"] == "file"
                yield with_data(member, partial(open_file, info), chunk) if is_read else member

    return {"members": members(), "pax_headers": tar.pax_headers}


def fuzz_list_members(archive: Path, stream: bool = False, ignore_zeros: bool = False) -> object:
    """TarFile.next."""
    return listing(open_tar(archive, stream, ignore_zeros=ignore_zeros))


def fuzz_read_members(archive: Path, stream: bool = False, chunk: int = 0) -> object:
    """TarFile.extractfile."""
    tar = open_tar(archive, stream)
    return listing(tar, tar.extractfile, chunk)


def fuzz_seek_members(archive: Path) -> object:
    """TarFile.extractfile, with seek."""

    def rewound(info: tarfile.TarInfo) -> IO[bytes] | None:
        file = tar.extractfile(info)
        if file and info.offset_data >= 0 and info.size > 0:
            file.seek(-1, os.SEEK_END)
            # After a read, the step back decompresses all that is before the member again.
            if isinstance(tar.fileobj, Source) or info.offset_data < max(1 << 14, info.size):
                file.read(1)
            file.seek(-file.tell(), os.SEEK_CUR)
        return file

    tar = open_tar(archive, stream=False)
    return listing(tar, rewound)


def openers(archive: Path) -> list[Callable[[], Any]]:
    tar = open_tar(archive, stream=False)
    files = [it for it in tar if it.isreg() and 0 <= it.size <= 1 << 20 and it.offset_data >= 0]
    return [partial(tar.extractfile, info) for info in files]


def fuzz_use_members(archive: Path, script: Script) -> object:
    """TarFile.extractfile, under a script."""
    return follow(openers(archive), script)


def fuzz_use_copies(archive: Path, script: Script) -> object:
    """The same calls on a BytesIO."""
    return follow_copies(openers(archive), script)


def findable(tar: tarfile.TarFile) -> list[str]:
    """A lookup ignores slashes at the end of what it is asked for, on purpose."""
    return [name for name in tar.getnames() if not name.endswith("/")]


def fuzz_look_up(archive: Path) -> Iterator[object]:
    """TarFile.getmember."""
    require_codec(Source(archive))
    tarfile.is_tarfile(Source(archive))
    with open_tar(archive, stream=False) as tar:
        with contextlib.redirect_stdout(io.StringIO()):
            tar.list(verbose=True)
        yield from scans(findable(tar), lambda name: [tar.getmember(name).offset])


def fuzz_last_of_each_name(archive: Path) -> object:
    """The member that a lookup must find."""
    with open_tar(archive, stream=False) as tar:
        last = {info.name: info.offset for info in tar}
        return [*scans(findable(tar), lambda name: [last[name]])]


def fuzz_read_links(archive: Path) -> Iterator[object]:
    """TarFile.extractfile on a link."""

    def read(info: tarfile.TarInfo) -> Iterator[Member]:
        yield describe(info) | {"data": checksum(partial(tar.extractfile, info), 0, 512)}

    with open_tar(archive, stream=False) as tar:
        yield from scans([it for it in tar.getmembers() if it.islnk() or it.issym()], read)


def extract_extractall(
    archive: Path, dest: Path | str, filter: str = "data", errorlevel: int = 1, stream: bool = False
) -> None:
    """TarFile.extractall."""
    chosen = choose_filter(filter, may_be_default=errorlevel == 1)
    with open_tar(archive, stream, errorlevel=errorlevel) as tar:
        tar.extractall(str(dest), filter=chosen)


def extract_extract(
    archive: Path, dest: Path, filter: str = "data", errorlevel: int = 1, stream: bool = False
) -> None:
    """TarFile.extract."""
    chosen = choose_filter(filter, may_be_default=errorlevel == 1)
    with open_tar(archive, stream, errorlevel=errorlevel) as tar:
        for info in tar:
            tar.extract(info, str(dest), filter=chosen)


def extract_unpack_archive(
    archive: Path, dest: Path, filter: str = "data", by_suffix: bool = False
) -> None:
    """shutil.unpack_archive."""
    require_codec(Source(archive))
    shutil.unpack_archive(
        str(archive), str(dest), None if by_suffix else "tar", filter=choose_filter(filter)
    )


def extract_extract_and_list(archive: Path, dest: Path) -> object:
    """TarFile.extractall, beside the reference's."""
    chosen, tar = choose_filter("data"), open_tar(archive, stream=False)
    tar.extractall(str(dest), filter=chosen)
    return listing(tar)


def extract_extract_twice(archive: Path, dest: Path, filter: str = "data") -> None:
    """TarFile.extractall, twice."""
    chosen = choose_filter(filter)
    with open_tar(archive, stream=False) as tar:
        for _ in range(2):
            tar.extractall(str(dest), filter=chosen)


def extract_extract_into_new(archive: Path, dest: Path, filter: str = "data") -> None:
    """TarFile.extractall, into a folder that is not there yet."""
    extract_extractall(archive, dest / "new", filter)


def extract_extract_under_hook(archive: Path, dest: Path, refused: str = "open") -> None:
    """TarFile.extractall under an audit hook."""
    sys.audit("stdfuzz.refuse", refused, f"{dest}/")
    extract_extractall(archive, dest)


def fuzz_extract_on_windows(archive: Path) -> object:
    """TarFile.extractall on Windows."""
    return on_windows([tarfile], lambda dest: extract_extractall(archive, dest))


def fuzz_write(archive: Path, format: str = "pax", mode: str = "w") -> bytes:
    """TarFile.addfile."""
    with open_tar(archive, stream=False) as tar:
        return written(members_of(tar), format, mode, pax_headers=own_headers(tar.pax_headers))


def kept(info: tarfile.TarInfo, data: bytes) -> Member:
    """What each format keeps of a member."""
    fields = {it: describe(info)[it] for it in ("name", "kind", "linkname", "size", "uid", "gid")}
    content = {"data": digest(data)} if info.isreg() else {}
    return fields | {"mode": info.mode & 0o7777} | content


def fuzz_write_and_read(archive: Path, format: str = "pax", mode: str = "w") -> object:
    """TarFile.addfile, read back."""
    sys.audit("stdfuzz.written", b"")
    data = fuzz_write(archive, format, mode)
    sys.audit("stdfuzz.written", data)
    with tarfile.open(None, "r", io.BytesIO(data), encoding="utf-8") as tar:
        files = [(info, info.isreg() and tar.extractfile(info)) for info in tar]
        return {"members": [kept(info, file.read() if file else b"") for info, file in files]}


def fuzz_to_be_written(archive: Path, format: str = "pax", mode: str = "w") -> object:
    """The members that must be read back."""
    fuzz_write(archive, format, mode)
    with open_tar(archive, stream=False) as tar:
        return {"members": [kept(*it) for it in members_of(tar)]}


def extract_extract_and_pack(archive: Path, dest: Path) -> bytes:
    """TarFile.add."""
    extract_extractall(archive, dest)
    return packed(dest)


def twin(entry: str, options: Options) -> Twin:
    """Each step undoes one choice that should make no difference."""
    if options.get("errorlevel") == 0:
        return None  # it hides which members failed
    for option in "chunk", "stream", "by_suffix":
        if options.pop(option, None):
            return entry, options
    if entry == "extract_otherwise":
        return "extractall", {}
    plainer = {"extract": "extractall", "unpack_archive": "extractall"}
    plainer |= {"pack_and_read": "to_be_packed"}
    plainer |= {"seek_members": "read_members", "use_members": "use_copies"}
    plainer |= {"look_up": "last_of_each_name", "write_and_read": "to_be_written"}
    return (plainer[entry], options) if entry in plainer else None


def is_documented(error: BaseException) -> bool:
    is_missing_member = isinstance(error, KeyError) and "not found" in str(error)
    return is_missing_member or is_codec_error(error)


def gaps() -> Iterator[str]:
    if not hasattr(tarfile, "data_filter"):
        yield "this Python has no extraction filters: tar extraction was not examined"
    yield from codec_gaps("tar files")
