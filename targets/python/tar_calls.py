"""The calls of tar_target.py as a user would write them, for reproducers."""

import io
import tarfile

from plain import COSTS
from plain import WRITERS
from plain import Call
from plain import Spelled
from plain import after_the_others
from plain import block
from plain import digested
from plain import for_each
from plain import keywords
from plain import lines
from plain import read_through
from plain import steps
from tar_survey import SURVEYS
from tar_ways import WAY_WEIGHTS
from tar_writing import FIELDS
from tar_writing import members_of
from tar_writing import own_headers
from windows_calls import on_windows_plainly

CODEC_MAGIC = {
    "zlib": (b"\x1f\x8b",),
    "bz2": (b"BZh",),
    "lzma": (b"\xfd7zXZ", b"\x5d\0\0"),
    "compression.zstd": (b"\x28\xb5\x2f\xfd",),
}
NEEDS_FILTERS = "from tarfile import data_filter"
SPELLED_FIELDS = {
    "name": 'info.name.encode("utf-8", "surrogateescape")',
    "linkname": 'info.linkname.encode("utf-8", "surrogateescape")',
    "kind": '"directory" if info.isdir() else KINDS.get(info.type, "file")',
}
IS_A_FILE = "info.isreg() or info.type not in tarfile.SUPPORTED_TYPES"
REWIND = "file.seek(-1, os.SEEK_END)\nfile.read(1)\nfile.seek(-file.tell(), os.SEEK_CUR)"
# By the words with which `broken_promise` starts to tell of it.
KEPT = {
    "a slash": 'it.name.startswith("/")',
    "the mode bit": "(it.mode or 0) & 0o7022",
    "a device": "it.isdev()",
    "a link to": 'it.linkname.startswith("/")',
    "a link target": "it.linkname and it.linkname != os.path.normpath(it.linkname)",
    "a file that its": "it.mode is not None and it.mode & 0o600 != 0o600",
    "a file that only": "it.mode and it.mode & 0o011 and not it.mode & 0o100",
    "a folder's": "it.isdir() and it.mode is not None",
    "an owner": "(it.uid, it.gid, it.uname, it.gname) != (None,) * 4",
}


def plain_call(call: Call) -> Spelled:
    # A plain call gives another value than these, though it may fail as they do.
    is_compared = call.symptom.startswith(("different", "self-"))
    if call.entry in SURVEYS or (call.entry in WAY_WEIGHTS and is_compared):
        return None
    if call.entry in WRITERS:
        return writing(call)
    codecs = [f"import {it}" for it in CODEC_MAGIC if call.data.startswith(CODEC_MAGIC[it])]
    if call.entry.startswith(("extract", "unpack")):
        spelled = extraction(call)
        codecs.append(NEEDS_FILTERS)
    else:
        spelled = reading(call)
    code, rest = (spelled, []) if isinstance(spelled, str) else spelled or ("", [])
    return (lines(*codecs, code), rest) if code else None


def opened(call: Call, *body: str) -> str:
    options = ', mode="r|*"' if call.options.get("stream") else ""
    options += keywords(call, ignore_zeros=False, errorlevel=1)
    options += "" if call.data.isascii() else ', encoding="utf-8"'
    return block(f"with tarfile.open(fileobj=io.BytesIO(data){options}) as tar", *body)


def listed(call: Call, before: str = "") -> Spelled:
    match call.place:
        case ["members", at, field, *rest]:
            value = SPELLED_FIELDS.get(field, f"info.{field}")
            return opened(call, before, f"info = tar.getmembers()[{at}]", f"got = {value}"), rest
        case ["pax_headers", *rest]:
            return opened(call, before, "tar.getmembers()", "got = tar.pax_headers"), rest
    return opened(call, before, "got = tar.getmembers()")


def reading(call: Call) -> Spelled:
    opening = "file = tar.extractfile(info)"
    if call.entry == "seek_members":
        opening = lines(opening, block("if info.size > 0", REWIND))
    links = "[it for it in tar if it.islnk() or it.issym()]"
    names = '[it for it in tar.getnames() if not it.endswith("/")][:64]'
    match call.entry, call.place:
        case "read_members" | "seek_members", ["members", at, "data", *_]:
            info = f"info = next(itertools.islice(tar, {at}, None))" if at else "info = tar.next()"
            loop = f"for it in itertools.islice(tar, {at})"
            earlier = after_the_others(call, loop, "tar.extractfile(it).read()") if at else ""
            return opened(call, earlier, info, opening, read_through(call))
        case "read_members" | "seek_members", []:
            loop = f"for info in (info for info in tar if {IS_A_FILE})"
            return opened(call, for_each(call, loop, opening, "info.size"))
        case "read_links", [at, *_]:
            return opened(
                call, f"file = tar.extractfile({links}[{at}])", "got = file and file.read()"
            )
        case "read_links", []:
            opening = "file = tar.extractfile(info) or io.BytesIO()"
            return opened(call, for_each(call, f"for info in {links}[:64]", opening, "info.size"))
        case "use_members" | "use_copies", _:
            files = "[it for it in tar if it.isreg() and 0 <= it.size <= 2**20]"
            return opened(
                call, steps(call, "tar.extractfile(it)", call.entry == "use_copies", files)
            )
        case "look_up", _:
            listing = block("with contextlib.redirect_stdout(io.StringIO())", "tar.list()")
            found = f"got = [tar.getmember(name).offset for name in {names}]"
            return opened(call, "" if call.place else listing, found), call.place
        case "last_of_each_name", _:
            last = "last = {it.name: it.offset for it in tar}"
            return opened(call, last, f"got = [last[name] for name in {names}]"), call.place
    return listed(call)


def extraction(call: Call) -> Spelled:
    name, setup = call.options.get("filter", "data"), ""
    function = "tarfile.tar_filter" if name == "tar" else "tarfile.data_filter"
    if call.is_retry and name != "own":
        function = f'tarfile._NAMED_FILTERS["{name}"]'
    chosen, decision = f'"{name}"', f"{function}(info, path)"
    if name == "own":
        decision = f"None if info.issym() else {decision}"
        chosen, setup = "own_filter", block("def own_filter(info, path)", f"return {decision}")
    if call.symptom == "broken-promise":
        return broken_promise(call, function)
    if call.symptom == "refused-extracted" and call.cause:
        told = 'sys.audit("stdfuzz.filtered", {})'
        body = told.format(False), f"info = {decision}", told.format("info is not None")
        chosen, setup = "watched", block("def watched(info, path)", *body, "return info")
    code = f"tar.extractall(dest, filter={chosen})"
    match call.entry:
        case "extract_on_windows":
            return on_windows_plainly(call, opened(call, code), ["tarfile"], "bltn_open")
        case "extract_and_list" if call.place[:1] != ["tree"] and call.place:
            return listed(call, code)
        case "extract":
            code = opened(
                call, block("for info in tar", f"tar.extract(info, dest, filter={chosen})")
            )
        case "extract_into_new":
            code = opened(call, f'tar.extractall(f"{{dest}}/new", filter={chosen})')
        case "unpack_archive":
            named = "" if call.options["by_suffix"] else '"tar", '
            code = f"shutil.unpack_archive(archive, dest, {named}filter={chosen})"
        case "extract_under_hook":
            refusal = f'sys.audit("stdfuzz.refuse", {call.options["refused"]!a}, f"{{dest}}/")'
            code = lines(refusal, opened(call, code))
        case _:
            code = opened(call, *[code] * (1 + (call.entry == "extract_twice")))
    return f"{setup}\n\n{code}" if setup else code


def broken_promise(call: Call, function: str) -> Spelled:
    what = call.cause.partition(", under")[0]
    is_kept = next((KEPT[it] for it in KEPT if what.startswith(it)), None)
    if is_kept is None:
        return None
    kept = f"kept = [{function}(info, str(dest)) for info in tar]"
    found = f'got = [f"{{it.name}} keeps {what}" for it in kept if {is_kept}]'
    if not what.startswith("a slash"):
        return opened(call, kept, found)
    refused = block("except tarfile.AbsolutePathError as error", "got = [error]")
    return opened(call, block("try", kept, found), refused)


def literal(value: object) -> str:
    return f'float("{value}")' if isinstance(value, float) else ascii(value)


def writing(call: Call) -> Spelled:
    """The members are spelled out, unless the script must make them in several sizes."""
    if call.entry == "extract_and_pack":
        return None
    with tarfile.open(None, "r", io.BytesIO(call.data), encoding="utf-8") as tar:
        members, headers = members_of(tar), own_headers(tar.pax_headers)
    code, mode = ["members = []"], call.options["mode"]
    if call.symptom in COSTS:
        read = 'tar.extractfile(it).read() if it.isreg() else b""'
        code, members = [opened(call, f"members = [(it, {read}) for it in tar]")], []
    for info, content in members:
        names = *FIELDS, "linkname", "size", "pax_headers"
        unusual = [it for it in names if getattr(info, it) != getattr(tarfile.TarInfo(), it)]
        code.append(f"info = tarfile.TarInfo({info.name!a})")
        code += [f"info.{it} = {literal(getattr(info, it))}" for it in unusual]
        code.append(f"members.append((info, {content!a}))")
    options = f'format=tarfile.{call.options["format"].upper()}_FORMAT, encoding="utf-8"'
    options += f", pax_headers={headers!a}" * bool(headers)
    opening = f'with tarfile.open(None, "{mode}", file, {options}) as tar'
    loop, adding = "for info, content in members", "tar.addfile(info, io.BytesIO(content))"
    code += ["time.time = lambda: 1e9"] * ("gz" in mode)
    if mode == "a":
        code += [
            "file = io.BytesIO(bytes(1024))",
            block(loop, "file.seek(0)", block(opening, adding)),
        ]
    else:
        code += ["file = io.BytesIO()", block(opening, block(loop, adding))]
    if call.entry == "write":
        return lines(*code, "got = file.getvalue()")
    if call.entry == "write_and_read":
        code.append('tar = tarfile.open(None, "r", io.BytesIO(file.getvalue()), encoding="utf-8")')
        code.append("members = [(it, it.isreg() and tar.extractfile(it).read()) for it in tar]")
    match call.place:
        case ["members", at, "data", *_]:
            return lines(*code, digested(call, f"members[{at}][1]"))
        case ["members", at, field]:
            value = (SPELLED_FIELDS | {"mode": "info.mode & 0o7777"}).get(field, f"info.{field}")
            return lines(*code, f"info = members[{at}][0]", f"got = {value}")
    return lines(*code, "got = members")
