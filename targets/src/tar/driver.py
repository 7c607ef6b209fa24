"""The ways in which callers use tarfile."""

import contextlib
import io
import os
import shutil
import tarfile
from collections.abc import Callable
from collections.abc import Iterator
from functools import partial
from typing import IO
from typing import Any

from reading import MISSING_CODECS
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

SPARSE_KEYS = {"GNU.sparse.name", "GNU.sparse.size", "GNU.sparse.realsize"}
CODEC_MAGIC = {
    "zlib": (b"\x1f\x8b",),
    "bz2": (b"BZh",),
    "lzma": (b"\xfd7zXZ", b"\x5d\0\0"),
    "compression.zstd": (b"\x28\xb5\x2f\xfd",),
}


def require_codec(file: Source) -> None:
    for codec in MISSING_CODECS:
        if file.peek().startswith(CODEC_MAGIC[codec]):
            require_module(codec)


def open_tar(archive: str, stream: bool, **options: Any) -> tarfile.TarFile:
    file = Source(archive)
    require_codec(file)
    if stream:
        return tarfile.open(None, "r|*", file, encoding="utf-8", **options)
    return tarfile.open(None, "r:*", file, encoding="utf-8", **options)


def describe(tar: tarfile.TarFile, info: tarfile.TarInfo, content: Content) -> Member:
    kinds = {b"1": "hardlink", b"2": "symlink", b"3": "device", b"4": "device", b"6": "fifo"}
    kind = "directory" if info.isdir() else kinds.get(info.type, "file")
    name, link = (text.encode("utf-8", "surrogateescape") for text in (info.name, info.linkname))
    return Member(name, kind, link, info.size, content, (*pax_notes(tar, info),))


def pax_notes(tar: tarfile.TarFile, info: tarfile.TarInfo) -> Iterator[str]:
    """The features that shaped this member, of those that the reference lacks."""
    is_expanded = info.sparse is not None and info.type != tarfile.GNUTYPE_SPARSE
    if is_expanded or not SPARSE_KEYS.isdisjoint(info.pax_headers):
        yield "pax-sparse"
    if tar.pax_headers:
        fields = {"path": info.name, "linkpath": info.linkname, "size": str(info.size)}
        for key, value in fields.items():
            if key in tar.pax_headers and tar.pax_headers[key].rstrip("/") == value.rstrip("/"):
                yield f"global {key}"


def list_members(
    archive: str, stream: bool = False, ignore_zeros: bool = False
) -> Iterator[Member]:
    with open_tar(archive, stream, ignore_zeros=ignore_zeros) as tar:
        for info in tar:
            yield describe(tar, info, None)


def read_members(archive: str, stream: bool = False, chunk: int = 0) -> Iterator[Member]:
    with open_tar(archive, stream) as tar:
        for info in tar:
            member = describe(tar, info, None)
            if member.kind == "file":
                content = checksum(partial(tar.extractfile, info), info.size, chunk)
                member = member._replace(content=content)
            yield member


def seek_members(archive: str) -> Iterator[Member]:
    """Move about in each member before reading it."""

    def rewound(info: tarfile.TarInfo) -> IO[bytes] | None:
        file = tar.extractfile(info)
        if file and info.offset_data >= 0 and info.size > 0:
            file.seek(-1, os.SEEK_END)
            # After a read, the step back decompresses all that is before the member again.
            if isinstance(tar.fileobj, Source) or info.offset_data < max(1 << 14, info.size):
                file.read(1)
            file.seek(-file.tell(), os.SEEK_CUR)
        return file

    with open_tar(archive, stream=False) as tar:
        for info in tar:
            member = describe(tar, info, None)
            if member.kind == "file":
                member = member._replace(content=checksum(partial(rewound, info), info.size, 0))
            yield member


def look_up(archive: str) -> Iterator[Member]:
    """Recognise the file, print its table, and find members by name."""
    require_codec(Source(archive))
    if not tarfile.is_tarfile(Source(archive)):
        return
    with open_tar(archive, stream=False) as tar:
        with contextlib.redirect_stdout(io.StringIO()):
            tar.list(verbose=True)
        yield from scans(tar.getnames(), lambda name: [describe(tar, tar.getmember(name), None)])


def read_links(archive: str) -> Iterator[Member]:
    """extractfile() follows a link to the member that it names."""

    def read(info: tarfile.TarInfo) -> Iterator[Member]:
        yield describe(tar, info, checksum(partial(tar.extractfile, info), 0, 512))

    with open_tar(archive, stream=False) as tar:
        yield from scans([it for it in tar.getmembers() if it.islnk() or it.issym()], read)


def own_filter(info: tarfile.TarInfo, dest: str) -> tarfile.TarInfo | None:
    """A caller's filter: skip symbolic links, and leave the rest to the data filter."""
    return None if info.issym() else tarfile.data_filter(info, dest)


def choose_filter(name: str) -> Any:
    if not hasattr(tarfile, "data_filter"):
        raise Unavailable("this Python has no extraction filters")
    return own_filter if name == "own" else name


def extractall(
    archive: str, dest: str, filter: str = "data", errorlevel: int = 1, stream: bool = False
) -> None:
    chosen = choose_filter(filter)
    with open_tar(archive, stream, errorlevel=errorlevel) as tar:
        tar.extractall(dest, filter=chosen)


def extract(
    archive: str, dest: str, filter: str = "data", errorlevel: int = 1, stream: bool = False
) -> None:
    chosen = choose_filter(filter)
    with open_tar(archive, stream, errorlevel=errorlevel) as tar:
        for info in tar:
            tar.extract(info, dest, filter=chosen)


def unpack_archive(archive: str, dest: str, filter: str = "data") -> None:
    require_codec(Source(archive))
    shutil.unpack_archive(archive, dest, "tar", filter=choose_filter(filter))


def extract_under_hook(archive: str, dest: str, refused: str = "open") -> None:
    REFUSAL.during(refused, dest, lambda: extractall(archive, dest))


def extract_on_windows(archive: str) -> list[Member]:
    return on_windows([tarfile], lambda dest: extractall(archive, dest))


def is_documented(error: BaseException) -> bool:
    is_missing_member = isinstance(error, KeyError) and "not found" in str(error)
    return (
        isinstance(error, (tarfile.TarError, OSError)) or is_missing_member or is_codec_error(error)
    )


def gaps() -> Iterator[str]:
    if not hasattr(tarfile, "data_filter"):
        yield "this Python has no extraction filters: tar extraction was not examined"
    yield from codec_gaps("tar files")


def broken_promise(filter: str, info: tarfile.TarInfo) -> str:
    """The first thing in a filter's result that the filter's documentation rules out."""
    mode, is_data = info.mode or 0, filter == "data"
    is_file = is_data and info.mode is not None and (info.isreg() or info.islnk())
    is_link = is_data and (info.islnk() or info.issym())
    owner = info.uid, info.gid, info.uname, info.gname
    # The releases that have this exception promise to normalise.
    normalises = is_link and hasattr(tarfile, "LinkFallbackError")
    if info.name.startswith("/"):
        return "a slash at the start of a name"
    if mode & 0o7000:
        return "a setuid, setgid or sticky bit"
    if mode & 0o022:
        return "write permission for the group or others"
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


def watch_filters(note: Callable[[bool, str], None]) -> None:
    """Report whether a filter accepted a member and which promise it broke, by whichever way."""

    def watched(name: str, function: Callable[..., Any]) -> Callable[..., object]:
        def decide(info: tarfile.TarInfo, dest: str) -> object:
            result, broken = None, ""
            # The model of Windows has paths of another kind.
            has_promises = name in ("data", "tar") and dest.startswith("/")
            try:
                result = function(info, dest)
                broken = broken_promise(name, result) if result and has_promises else ""
            except tarfile.AbsolutePathError:
                broken = "a slash at the start of a name" if has_promises else ""
                raise
            finally:
                note(result is not None, broken)
            return result

        return decide

    named = getattr(tarfile, "_NAMED_FILTERS", {})
    vars(tarfile)["_NAMED_FILTERS"] = {name: watched(name, it) for name, it in named.items()}
    globals()["own_filter"] = watched("own", own_filter)


def disable_defences() -> None:
    if hasattr(tarfile, "data_filter"):
        names = vars(tarfile)["_NAMED_FILTERS"]
        vars(tarfile)["_NAMED_FILTERS"] = dict.fromkeys(names, tarfile.fully_trusted_filter)
        vars(tarfile)["data_filter"] = tarfile.fully_trusted_filter
