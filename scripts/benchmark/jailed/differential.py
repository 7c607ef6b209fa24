"""Compares CPython's listing with the Rust reference's, less the known differences."""

import contextlib
import json
import select
import subprocess
from typing import Any
from typing import NamedTuple

from reading import Member

from .calls import OUTPUT_LIMIT
from .calls import Call

PATIENCE_S = 2


class View(NamedTuple):
    is_accepted: bool
    facts: list[str]
    value: Any


class Reference:
    def __init__(self) -> None:
        self.command = ["/.bridge", "reference"]
        self.start()

    def start(self) -> None:
        pipe = subprocess.PIPE
        self.child: Any = subprocess.Popen(self.command, stdin=pipe, stdout=pipe)

    def restart(self) -> None:
        self.child.kill()
        with contextlib.suppress(OSError):
            self.child.communicate()
        self.start()

    def read(self, data: bytes, call: Call) -> View | None:
        """None if it gives no answer."""
        line, asked = b"", {"entry": call.entry, "options": call.options}
        head = json.dumps([call.reference, asked, OUTPUT_LIMIT, len(data)])
        with contextlib.suppress(OSError):
            self.child.stdin.write(f"{head}\n".encode() + data)
            self.child.stdin.flush()
            if select.select([self.child.stdout], [], [], PATIENCE_S)[0]:
                line = self.child.stdout.readline()
        if not line.endswith(b"\n"):
            self.restart()
            return None
        return View(*json.loads(line))


def difference(target: str, value: Any, view: View) -> str:
    """What differs first. Where the reference gave up, only its part is compared."""
    ours, theirs = value["members"], (view.value or {}).get("members", [])
    for one, other in zip(ours, theirs, strict=False):
        for key in {"name", "linkname", "raw_name"} & other.keys():
            other[key] = other[key].encode("latin-1")
        if aspect := (zip_aspect if target == "zip" else tar_aspect)(one, other):
            return f"{aspect} {other.get('typeflag', '')}"
    if len(ours) < len(theirs):
        return "fewer members"
    is_whole = view.is_accepted and "Solaris header" not in view.facts
    return "more members" if is_whole and len(ours) > len(theirs) else ""


def tar_aspect(one: Member, other: Member) -> str:
    if one["pax_headers"] and "pax_headers" not in other:  # features that the reference lacks
        return ""
    if one["name"].rstrip(b"/") != other["name"].rstrip(b"/"):
        return "name"
    if one["kind"] != other["kind"]:
        has_slash = other["name"].endswith(b"/")
        is_old_directory = has_slash and not other.get("size") and other.get("typeflag") == 0
        return "" if is_old_directory else f"{one['kind']}, not {other['kind']}{'/' * has_slash}"
    if one["linkname"] != other.get("linkname", one["linkname"]):
        return "link"
    return file_aspect(one, other)


def zip_aspect(one: Member, other: Member) -> str:
    if one["raw_name"] != other["raw_name"]:
        return "raw name"
    if b"\0" in one["raw_name"] or other["name"].endswith(b"\\"):
        return ""
    if one["name"] != other["name"] and one["raw_name"].isascii():
        return "name"
    return "kind" if one["kind"] != other["kind"] else file_aspect(one, other)


def file_aspect(one: Member, other: Member) -> str:
    if one["kind"] != "file":
        return ""
    if one["size"] != other["size"]:
        return "size"
    are_read = isinstance(one.get("data"), dict) and other.get("data")
    return "content" if are_read and one["data"] != other["data"] else ""
