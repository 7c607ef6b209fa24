"""The calls of zip_target.py as a user would write them, for reproducers."""

import io
import re
import zipfile

from plain import COSTS
from plain import WRITERS
from plain import Call
from plain import Spelled
from plain import after_the_others
from plain import block
from plain import digested
from plain import for_each
from plain import lines
from plain import read_through
from plain import steps
from windows_calls import on_windows_plainly
from zip_survey import SURVEYS
from zip_ways import WAY_WEIGHTS
from zip_writing import FIELDS
from zip_writing import members_of

METHOD_CODECS = {8: "zlib", 12: "bz2", 14: "lzma", 93: "compression.zstd"}
SPELLED_FIELDS = {
    "name": "info.filename.encode()",
    "kind": '"directory" if info.filename.endswith("/") else "file"',
    "size": "info.file_size",
    "raw_name": 'info.orig_filename.encode("utf-8" if info.flag_bits & 0x800 else "cp437")',
    "is_found_by_name": "zip_file.getinfo(info.filename) is info",
}
REWIND = """\
file = zip_file.open(info, pwd=b"password")
file.read1(1), file.readline(100), file.read1(3), file.read1(100)
file.seek(2, os.SEEK_CUR), file.seek(-1, os.SEEK_END), file.seek(0)"""
OVERLAPS = """\
got, infos = [], []
for info in sorted(zip_file.infolist(), key=lambda it: it.header_offset):
    with contextlib.suppress(Exception):
        zip_file.read(info)
        infos.append(info)
for outer, inner in itertools.pairwise(infos):
    length = 30 + len(outer.orig_filename) + outer.compress_size
    if 0 < inner.header_offset - outer.header_offset < length:
        got.append(f"{inner.filename} starts inside {outer.filename}, and both are read")"""
ADDING = {
    "by name": "zip_file.mkdir(info.filename) if info.is_dir() else "
    "zip_file.writestr(info.filename, content, info.compress_type)",
    "open": block(
        'with zip_file.open(copy.copy(info), "w", force_zip64=True) as member',
        "member.write(content[:1]), member.write(memoryview(content)[1:])",
    ),
}
WALK = """\
folders, paths = [zipfile.Path(zip_file)], []
for folder in itertools.islice(folders, 64):
    for path in folder.iterdir():
        (folders if path.is_dir() else paths).append(path)"""


def plain_call(call: Call) -> Spelled:
    # A plain call gives another value than these, though it may fail as they do.
    is_compared = call.symptom.startswith(("different", "self-"))
    if call.entry in SURVEYS or (call.entry in WAY_WEIGHTS and is_compared):
        return None
    if call.entry in WRITERS:
        return writing(call)
    methods = re.findall(rb"PK\x01\x02.{6}(.)\0", call.data, re.DOTALL)
    codecs = [f"import {METHOD_CODECS[it[0]]}" for it in {*methods} if it[0] in METHOD_CODECS]
    spelled = extraction(call) if call.entry.startswith(("extract", "unpack")) else reading(call)
    code, rest = (spelled, []) if isinstance(spelled, str) else spelled or ("", [])
    is_decoded = call.entry != "list_members" and (not call.place or "data" in call.place)
    return (lines(*sorted(codecs) * is_decoded, code), rest) if code else None


def opened(*body: str) -> str:
    return block("with zipfile.ZipFile(io.BytesIO(data)) as zip_file", *body)


def member(call: Call) -> str:
    """The value's members are the last of each name, and the others are shadowed."""
    infos, (kind, at, *_) = zipfile.ZipFile(io.BytesIO(call.data)).infolist(), call.place
    last = [*{it.orig_filename: at for at, it in enumerate(infos)}.values()]
    places = last if kind == "members" else [it for it in range(len(infos)) if it not in last]
    return f"info = zip_file.infolist()[{places[at] if at < len(places) else at}]"


def listed(call: Call, before: str = "") -> Spelled:
    match call.place:
        case [_, _, field, *rest]:
            value = SPELLED_FIELDS.get(field, f"info.{field}")
            return opened(before, member(call), f"got = {value}"), rest
        case ["comment"]:
            return opened(before, "got = zip_file.comment")
        case ["members"]:
            return opened(before, "got = {it.orig_filename for it in zip_file.infolist()}")
        case ["shadowed"]:
            hidden = "[it for it in zip_file.infolist() if zip_file.getinfo(it.filename) is not it]"
            return opened(before, f"got = {hidden}")
        case []:
            return opened(before, "got = zip_file.infolist()")
    return None


def reading(call: Call) -> Spelled:
    opening = REWIND if call.entry == "seek_members" else "file = zip_file.open(info)"
    match call.entry, call.place:
        case _ if call.symptom == "overlap":
            return opened(OVERLAPS)
        case "read_members" | "seek_members", [_, _, "data", *_]:
            loop = "for it in zip_file.infolist()[: zip_file.infolist().index(info)]"
            earlier = after_the_others(call, loop, "zip_file.read(it)")
            return opened(member(call), earlier, opening, read_through(call))
        case "read_members" | "seek_members", []:
            loop = "for info in zip_file.infolist()"
            return opened(for_each(call, loop, opening, "info.file_size"))
        case "use_members" | "use_copies", _:
            files = "[it for it in zip_file.infolist() if it.file_size <= 2**20]"
            return opened(steps(call, "zip_file.open(it)", call.entry == "use_copies", files))
        case "check_members", _:
            checks = opened("zip_file.printdir(io.StringIO())", "got = zip_file.testzip()")
            return block("if zipfile.is_zipfile(io.BytesIO(data))", checks)
        case "walk_path", [at, *_]:
            return opened(WALK, f"got = paths[{at}].read_bytes()")
        case "walk_path", []:
            opening = 'info, file = zip_file.getinfo(path.at), path.open("rb")'
            return opened(WALK, for_each(call, "for path in paths", opening, "info.file_size"))
        case "search_path", _:
            return opened(search())
    return listed(call)


def search() -> str:
    """With what this release's Path has."""
    names, facts = "zip_file.namelist()", ["name", "stem", "suffix", "parent", "is_file()"]
    if hasattr(zipfile.Path, "glob"):
        names += ' + [it.at for it in folder.rglob("*")]'
        facts += ["is_symlink()", 'match("*.txt")']
    known = [f"path.{it}" for it in facts if hasattr(zipfile.Path, it.partition("(")[0])]
    asking = block("if (path := folder / name).at and path.exists()", f"got = {', '.join(known)}")
    return lines("folder = zipfile.Path(zip_file)", block(f"for name in ({names})[:64]", asking))


def extraction(call: Call) -> Spelled:
    code, unpack = "zip_file.extractall(dest)", 'shutil.unpack_archive(archive, dest, "zip")'
    match call.entry:
        case "extract_on_windows":
            return on_windows_plainly(call, opened(code), ["zipfile"], "open")
        case "unpack_on_windows":
            return on_windows_plainly(call, unpack, ["zipfile", "shutil"], "open")
        case "unpack_archive":
            return unpack
        case "extract":
            return opened(block("for name in zip_file.namelist()", "zip_file.extract(name, dest)"))
        case "extract_and_list":
            twice = lines(code, code)
            return opened(twice) if call.place[:1] == ["tree"] else listed(call, twice)
        case "extract_under_hook":
            refusal = f'sys.audit("stdfuzz.refuse", {call.options["refused"]!a}, f"{{dest}}/")'
            return lines(refusal, opened(code))
    return opened(code)


def writing(call: Call) -> Spelled:
    """The members are spelled out, unless the script must make them in several sizes."""
    if call.entry == "extract_and_pack":
        return None
    with zipfile.ZipFile(io.BytesIO(call.data)) as zip_file:
        members, comment = members_of(zip_file), zip_file.comment
    code, way, limit = ["members = []"], call.options["way"], call.options["zip64_limit"]
    is_read = call.symptom in COSTS
    if is_read:
        read = "members = [(it, zip_file.read(it)) for it in zip_file.infolist()]"
        code = [block("with zipfile.ZipFile(io.BytesIO(data)) as zip_file", read)]
    for info, content in [] if is_read else members:
        names = *FIELDS, "compress_type"
        unusual = [it for it in names if getattr(info, it) != getattr(zipfile.ZipInfo(), it)]
        code.append(f"info = zipfile.ZipInfo({info.filename!a}, {info.date_time})")
        code += [f"info.{it} = {getattr(info, it)!a}" for it in unusual]
        code.append(f"members.append((info, {content!a}))")
    code += ["time.time = lambda: 1e9"] * (way == "by name")
    code += [f"zipfile.ZIP64_LIMIT = {limit}"] * bool(limit)
    code.append("file = Pipe()" if way == "pipe" else "file = io.BytesIO()")
    mode = "a" if way == "append" else "w"
    opening = f'with zipfile.ZipFile(file, "{mode}", compresslevel=1) as zip_file'
    loop, start = "for info, content in members", f"zip_file.comment = {comment!a}"
    adding = ADDING.get(way, "zip_file.writestr(copy.copy(info), content, compresslevel=1)")
    if way == "append" and members:
        code.append(block(loop, block(opening, start, adding)))
    else:
        code.append(block(opening, start, block(loop, adding)))
    if call.entry == "write":
        return lines(*code, "got = file.getvalue()")
    if call.entry == "write_and_read":
        code.append("zip_file = zipfile.ZipFile(io.BytesIO(file.getvalue()))")
        code.append("members = [(it, zip_file.read(it)) for it in zip_file.infolist()]")
    match call.place:
        case ["members", at, "data", *_]:
            return lines(*code, digested(call, f"members[{at}][1]"))
        case ["members", at, field]:
            value = "len(content)" if field == "size" else SPELLED_FIELDS[field]
            return lines(*code, f"info, content = members[{at}]", f"got = {value}")
    return lines(*code, "got = zip_file.comment" if call.place == ["comment"] else "got = members")
