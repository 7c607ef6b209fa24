"""Compares CPython's listing with the Rust reference's, less the known differences."""

import contextlib
import json
import select
import struct
import subprocess
from typing import Any

from reading import Member

from .calls import OUTPUT_LIMIT

PATIENCE_S = 2


class Reference:
    def __init__(self, target: str) -> None:
        self.command = ["/.bridge", "reference", target]
        self.start()

    def start(self) -> None:
        pipe = subprocess.PIPE
        self.child: Any = subprocess.Popen(self.command, stdin=pipe, stdout=pipe)

    def restart(self) -> None:
        self.child.kill()
        with contextlib.suppress(OSError):
            self.child.communicate()
        self.start()

    def read(self, data: bytes, call_index: int) -> tuple[bool, list[Member]] | None:
        """Whether it accepts the input, and what it lists. None if it gives no answer."""
        line = b""
        with contextlib.suppress(OSError):
            self.child.stdin.write(struct.pack("<III", call_index, OUTPUT_LIMIT, len(data)) + data)
            self.child.stdin.flush()
            if select.select([self.child.stdout], [], [], PATIENCE_S)[0]:
                line = self.child.stdout.readline()
        if not line.endswith(b"\n"):
            self.restart()
            return None
        is_accepted, rows = json.loads(line)
        return is_accepted, [as_member(*row) for row in rows]


def as_member(
    name: str, kind: str, link: str, size: int, content: Any, notes: list[str], raw_name: str
) -> Member:
    return Member(
        name.encode("latin-1"),
        kind,
        link.encode("latin-1"),
        size,
        content and tuple(content),
        tuple(notes),
        raw_name.encode("latin-1"),
    )


def difference(target: str, ours: list[Member], theirs: list[Member], is_whole: bool) -> str:
    """What differs first. Where the reference gave up, only its part is compared."""
    if target == "zip":
        ours = list({member.raw_name: member for member in ours}.values())
    else:
        theirs = [member for member in theirs if "global pax header" not in member.notes]
    for one, other in zip(ours, theirs, strict=False):
        if "Solaris header" in other.notes:
            return ""
        if aspect := (zip_aspect if target == "zip" else tar_aspect)(one, other):
            return " ".join([aspect, *other.notes])
    if len(ours) < len(theirs):
        return "fewer members"
    return "more members" if is_whole and len(ours) > len(theirs) else ""


def tar_aspect(one: Member, other: Member) -> str:
    if one.notes:  # pax features that the reference lacks
        return ""
    if one.name.rstrip(b"/") != other.name.rstrip(b"/"):
        return "name"
    if one.kind != other.kind:
        has_slash = other.name.endswith(b"/")
        is_old_directory = has_slash and not other.size and "NUL-type file" in other.notes
        return "" if is_old_directory else f"{one.kind}, not {other.kind}{'/' * has_slash}"
    if one.kind in ("symlink", "hardlink") and one.link != other.link:
        return "link"
    return file_aspect(one, other)


def zip_aspect(one: Member, other: Member) -> str:
    if one.raw_name != other.raw_name:
        return "raw name"
    if b"\0" in one.raw_name or other.name.endswith(b"\\"):
        return ""
    if one.name != other.name and one.raw_name.isascii():
        return "name"
    return "kind" if one.kind != other.kind else file_aspect(one, other)


def file_aspect(one: Member, other: Member) -> str:
    if one.kind != "file":
        return ""
    if one.size != other.size:
        return "size"
    are_read = isinstance(one.content, tuple) and isinstance(other.content, tuple)
    return "content" if are_read and one.content != other.content else ""
