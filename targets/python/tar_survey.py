"""The rest of tarfile's API, and its misuse."""

# To pass wrong arguments is the point.
# mypy: disable-error-code="arg-type, attr-defined, call-arg, call-overload, union-attr"
import contextlib
import copy
import io
import os
import stat
import sys
import tarfile
import zlib
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from survey import Pipe
from survey import free_descriptor
from survey import make_files
from survey import patched
from survey import run_main
from survey import tried
from survey import weights


def first_members(archive: Path) -> list[tarfile.TarInfo]:
    with tarfile.open(archive) as tar:
        return [it for it, _ in zip(tar, range(6), strict=False)]


def changed(info: tarfile.TarInfo, fields: Any) -> tarfile.TarInfo:
    member = copy.copy(info)
    for it in fields.items():
        setattr(member, *it)
    return member


def fuzz_describe_members(archive: Path) -> object:
    """TarInfo's methods."""
    questions = "isfile isreg isdir issym islnk ischr isblk isfifo issparse isdev get_info".split()  # noqa: SIM905
    members = first_members(archive)
    answers: list[object] = [{it: tried(getattr(info, it)) for it in questions} for info in members]
    for info in members:
        info.path, info.linkpath = f"{info.path}1", f"{info.linkpath}2"
        answers += [info.name, info.linkname, repr(info).partition(" at 0x")[0]]
        for field in "name", "mtime", "mode", "linkname", "uid", "gid", "uname", "gname":
            answers.append(tried(lambda it=info, field=field: it.replace(**{field: None}).tobuf()))
        answers += [tried(changed(info, {it: None}).tobuf) for it in ("type", "devmajor")]
        answers += [tried(setattr, info, "tarfile", 1), tried(getattr, info, "tarfile")]
        answers.append([info.replace(deep=it).pax_headers is info.pax_headers for it in (0, 1)])
        answers.append(info.replace().pax_headers is info.pax_headers)
    return [answers, tarfile.TarInfo().get_info(), tarfile.TarInfo().offset_data]


def fuzz_make_headers(archive: Path) -> object:
    """TarInfo.tobuf and frombuf."""
    ways = [(it, "ascii", "surrogateescape") for it in range(4)] + [(2, "utf-8", "strict"), ()]
    headers = [tried(info.tobuf, *it) for info in first_members(archive) for it in ways]
    block = archive.read_bytes()[:512]
    return headers, tried(lambda: tarfile.TarInfo.frombuf(block, "utf-8", "replace").get_info())


def fuzz_read_headers_back(archive: Path) -> object:
    """TarInfo.tobuf, at the limits of its fields and in other encodings."""

    def read_back(info: tarfile.TarInfo, format: int, encoding: str) -> object:
        header = info.tobuf(format, encoding, "surrogateescape")
        with tarfile.open(None, "r:", io.BytesIO(header), encoding=encoding) as tar:
            return zlib.crc32(header), tar.next().get_info(), tried(tar.list, False)

    numbers = [it * base**7 + step for it in (1, -1) for base in (8, 256) for step in (-1, 0)]
    texts = "\xe9", "\xe9\udcc3\udca9", "a" * 100, "a" * 101, "a" * 155 + "/" + "b" * 100
    changes: Any = [{"uid": it, "mtime": it} for it in numbers]
    changes += [
        dict.fromkeys([field, "uname"], it) for it in texts for field in ("name", "linkname")
    ]
    members = [changed(info, it) for info in first_members(archive)[:1] for it in changes]
    ways = (0, "utf-8"), (1, "latin-1"), (2, "utf-8"), (2, "latin-1")
    return [tried(read_back, info, *it) for info in members for it in ways]


def fuzz_open_without_codecs(archive: Path) -> object:
    """tarfile.open, on a Python that lacks them."""
    absent = dict.fromkeys(["zlib", "gzip", "bz2", "lzma"])
    modes = [f"r{it}{codec}" for it in ":|" for codec in ("*", "gz", "bz2", "xz")]
    usual = {it: sys.modules[it] for it in absent if it in sys.modules}
    sys.modules.update(absent)
    try:
        return [tried(lambda it=it: tarfile.open(archive, it).close()) for it in modes]
    finally:
        for it in absent:
            del sys.modules[it]
        sys.modules.update(usual)


def fuzz_print_members(archive: Path) -> object:
    """TarFile.list."""
    with tarfile.open(archive) as tar:
        members = first_members(archive)
        bare = [it.replace(mode=None, mtime=None, uname=None, gname=None) for it in members]
        return [tried(tar.list), tried(tar.list, False), tried(tar.list, members=bare)]


def fuzz_open_in_each_mode(archive: Path) -> object:
    """tarfile.open, for reading."""

    def read(mode: str, file: Any, **options: Any) -> object:
        with tarfile.open(None if file else archive, mode, file, **options) as tar:
            names = [(it.name, it.linkname, it.uname) for it, _ in zip(tar, range(6), strict=False)]
        return names, tar.closed, tar.fileobj.closed, tar.name is None, file and file.closed

    modes = [f"r{it}{codec}" for it in ":|" for codec in ("", "*", "tar", "gz", "bz2", "xz", "no")]
    data, free = archive.read_bytes(), free_descriptor(archive)
    found = [tried(read, it, None) for it in [*modes, "", "q", "rw|", "q:gz", "a:bz2", "a:xz"]]
    settings = {"encoding": "ascii"}, {"encoding": "latin-1", "errors": "strict"}, {"debug": 3}
    found += [tried(read, "r", io.BytesIO(data), ignore_zeros=True, **it) for it in settings]
    found += [tried(read, "r|*", Pipe(data), bufsize=700), tried(read, "r", io.BytesIO(data))]
    found += [tried(tarfile.open), tried(tarfile.TarFile, archive, "q")]
    found += [tried(it, archive, "q") for it in (tarfile.TarFile.taropen, tarfile.TarFile.gzopen)]
    return [found, free_descriptor(archive) > free]


def fuzz_recognise(archive: Path) -> object:
    """tarfile.is_tarfile."""
    file = io.BytesIO(b"x" + archive.read_bytes())
    file.seek(1)
    return [tried(tarfile.is_tarfile, it) for it in (archive, file)], file.tell()


def fuzz_walk(archive: Path) -> object:
    """TarFile.next beside iteration, and a member's file object."""

    def ask(file: Any) -> object:
        questions = "readable", "seekable", "writable", "tell", "readline", "tell", "close", "read"
        if not file:
            return None
        raw = tried(getattr, file, "mode"), tried(file.raw.seek, 0, 3), tried(file.raw.writable)
        return [file.name, raw, [tried(getattr(file, it)) for it in questions], file.raw.closed]

    found = []
    for mode in "r", "r|*":
        with tarfile.open(archive, mode) as tar:
            first, names = tar.next(), []
            found.append(tried(lambda first=first, tar=tar: ask(tar.extractfile(first))))
            for info, _ in zip(tar, range(4), strict=False):
                names += [info.name, [it.name for it, _ in zip(tar, range(2), strict=False)]]
                found.append(tried(lambda info=info, tar=tar: ask(tar.extractfile(info))))
            found += [names, tried(tar.getmember, "absent"), tried(tar.extractfile, "absent")]
            found += [tried(lambda tar=tar: tar.getmember(f"{tar.getnames()[0]}/").offset)]
            found += [tried(lambda tar=tar: tar.next() is None), tar.offset, len(tar.members)]
    return found


def extract_misuse(archive: Path, dest: Path) -> object:
    """TarFile, closed or in the wrong mode."""
    with tarfile.open(archive) as closed:
        pass
    found, member = [], tarfile.TarInfo("a")
    member.size = 2
    for tar in closed, tarfile.open(archive), tarfile.open(dest / "new", "w"):  # noqa: SIM115
        found += [tried(tar.addfile, member, it) for it in (None, io.BytesIO(b"1"))]
        found += [tried(tar.add, dest / "absent"), tried(tar.gettarinfo, dest / "absent")]
        found += [tried(tar.extractfile, "absent"), tried(tar.extract, "absent", filter="data")]
        found += [tried(it) for it in (tar.getnames, tar.list, tar.close, tar.close, tar.__enter__)]
        found += [tried(tar.next), tried(tar.extractall, dest, filter="absent")]
    for file, mode in (io.BytesIO(), "w"), (io.BytesIO(), "w|"), (None, "w"):
        with contextlib.suppress(KeyError), tarfile.open(dest / "cut", mode, file) as tar:
            raise KeyError
        found.append([tar.closed, tar.fileobj.closed, file and file.getvalue()])
    return found


def extract_filter_members(archive: Path, dest: Path) -> object:
    """tar_filter and data_filter."""

    def result(function: Any, info: tarfile.TarInfo) -> object:
        try:
            kept = function(info, str(dest))
        except tarfile.FilterError as error:
            return str(error), error.tarinfo is info
        return kept is info, kept.get_info()

    filters = tarfile.fully_trusted_filter, tarfile.tar_filter, tarfile.data_filter
    return [tried(result, it, info) for info in first_members(archive) for it in filters]


def extract_with_owners(archive: Path, dest: Path) -> object:
    """TarFile.extract as root, with the owners and devices only noted."""
    calls: list[object] = []

    def note(name: str) -> Any:
        def call(path: str, *rest: object) -> None:
            calls.append([name, os.path.relpath(path, dest), *rest])
            if rest[:1] == (1,):
                raise PermissionError

        return call

    def number_of(name: str) -> object:
        return {"root": [0, 0, 7], "user": [0, 0, 8], "a": [0, 0, 9]}[name]

    known = SimpleNamespace(getpwnam=number_of, getgrnam=number_of)
    stand_ins = {it: note(it) for it in ("chown", "lchown", "mknod", "mkfifo")}
    changes: Any = [{}, {"uid": None, "uname": "a"}, {"gid": None, "gname": "a"}, {"mtime": None}]
    changes.append({"uid": None, "gid": None, "uname": "absent", "gname": "absent"})
    changes += [{"type": it, "devmajor": 1, "devminor": 2} for it in (b"3", b"4")]
    changes += [{"type": b"3", "mode": None}, {"uid": 1, "uname": ""}, {"type": b"?"}]
    with (
        patched(os, geteuid=lambda: 0, **stand_ins),
        patched(tarfile, pwd=known, grp=known),
        tarfile.open(archive, debug=2) as tar,
    ):
        for info, _ in zip(tar, range(3), strict=False):
            for options in {}, {"numeric_owner": True}, {"set_attrs": False}:
                members = [changed(info, it) for it in changes[: 1 if options else None]]
                calls += [tried(tar.extract, it, dest, filter="tar", **options) for it in members]
        calls.append(tried(tar.extractall, dest, tar.getmembers()[:3], filter="tar"))
    return calls


def extract_with_defaults(archive: Path, dest: Path) -> object:
    """TarFile.extraction_filter, errorlevel and debug."""
    found = []
    for level, function in enumerate([tarfile.data_filter, lambda info, _: None, "data"]):
        with tarfile.open(archive, debug=1 + level, errorlevel=level, copybufsize=700) as tar:
            tar.extraction_filter = function
            found.append(tried(tar.extractall, dest / str(level)))
            found.append(tried(lambda tar=tar: tar.extract(tar.getnames()[0], dest / "one")))
            found.append(tried(tar.extractall, archive / "in a file", filter="data"))
    with tarfile.open(archive) as tar:
        return [found, tried(tar.extractall, dest, [])]


def extract_add_files(archive: Path, dest: Path) -> object:
    """TarFile.add and gettarinfo."""
    make_files(dest / "in", {"file": archive.read_bytes()[:600], "folder/empty": b""})
    os.link(dest / "in/file", dest / "in/hard")
    os.symlink("file", dest / "in/soft")
    os.mkfifo(dest / "in/pipe")
    make_files(dest / "in", {})
    known = SimpleNamespace(getpwuid=lambda it: ["u", "x"], getgrgid=lambda it: ["g", "y"])

    def add(settings: Any, **options: Any) -> object:
        file = io.BytesIO()
        with (
            patched(tarfile, pwd=known, grp=known),
            tarfile.open(None, "w", file, **{"debug": 2, **settings}) as tar,
        ):
            tar.add(dest / "in", "/top", **options)
            with open(dest / "in/file", "rb") as opened:
                info, names = tar.gettarinfo(arcname="again", fileobj=opened), tar.getnames()
        return file.getvalue(), info.get_info(), names

    found = [tried(add, {}), tried(add, {"dereference": True}), tried(add, {}, recursive=False)]
    some = {"filter": lambda it: None if "e" in it.name else it}
    found += [tried(add, {"debug": it}, **some) for it in (1, 2)]
    fields = dict.fromkeys(["st_ino", "st_dev", "st_nlink", "st_uid", "st_gid", "st_mtime"], 1)
    for kind in stat.S_IFCHR, stat.S_IFBLK, stat.S_IFSOCK:
        status = SimpleNamespace(st_mode=kind, st_rdev=os.makedev(2, 3), **fields)
        with patched(os, lstat=lambda _, it=status: it):
            found += [tried(add, {"debug": it}) for it in (0, 1)]
    with tarfile.open(dest / "self", "w", debug=2) as tar:
        found += [tried(tar.add, dest / "self"), tar.gettarinfo(dest).name == str(dest)[1:]]
    return found


def extract_write_in_each_mode(archive: Path, dest: Path) -> object:
    """tarfile.open, for writing."""
    data = archive.read_bytes()[:2000]
    member = tarfile.TarInfo("a")
    member.size = len(data)

    def write(name: str, mode: str, **options: Any) -> object:
        with tarfile.open(str(dest / name), mode, **options) as tar:
            tar.addfile(member, io.BytesIO(data))
        return tar.fileobj.closed, tar.mode, tar.offset, (dest / name).read_bytes()

    (dest / "old").write_bytes(archive.read_bytes())
    found = [tried(write, it, mode) for it in ("old", "new") for mode in "ax"]
    for mode in "w:", "x:gz", "w:gz", "w|gz", "w|", "w|no", "w:bz2", "w|bz2":
        found.append(tried(write, f"{len(found)}.gz", mode))
        found.append(tried(write, f"{len(found)}", mode, compresslevel=1))
    found += [tried(write, f"small{it}", "w|", bufsize=it) for it in (511, 512)]
    return [found, tried(write, "xz", "w:xz", preset=0), tried(write, "absent/a", "w|gz")]


def extract_run_main(archive: Path, dest: Path) -> object:
    """python -m tarfile."""
    make_files(dest / "in", {"file": b"data"})
    runs = [["-l", archive], ["-t", archive], ["-e", archive, dest / "out", "--filter", "data"]]
    runs += [["-c", dest / it, dest / "in"] for it in ("a.tar", "a.tgz")]
    found = [run_main(tarfile, *it, *more) for it in runs for more in ([], ["-v"])]
    for it in "a.tar", "a.tgz":
        with tarfile.open(dest / it) as tar:
            found.append([type(tar.fileobj).__name__, len(tar.getnames())])
        (dest / it).unlink()
    wrong: Any = [], ["-e", archive, dest, dest], ["-l", archive, "--filter", "data"]
    return [found, [run_main(tarfile, *it) for it in wrong]]


SURVEYS = weights(globals())
