"""What a reproducer looks for. Each check returns what is wrong, or None."""

import os
import stat
from collections.abc import Callable
from typing import NamedTuple

from reading import Member
from reading import Unavailable
from sandbox import Arena
from sandbox import Call
from sandbox import Check


def outcome(call: Call, arena: Arena) -> list[Member] | Exception:
    """The members, or the exception with which the archive was refused."""
    try:
        members = call(arena.archive, arena.dest)
    except (Unavailable, MemoryError):
        raise
    except Exception as error:
        if type(error) is NameError:
            raise  # a fault of this script, and no refusal
        return error
    for member in members:
        if isinstance(member.content, Unavailable):
            raise member.content
    return members


def errors(call: Call, arena: Arena) -> list[Exception]:
    result = outcome(call, arena)
    contents = [member.content for member in result] if isinstance(result, list) else [result]
    return [content for content in contents if isinstance(content, Exception)]


def ends(call: Call, arena: Arena) -> None:
    outcome(call, arena)


def refuses(call: Call, arena: Arena) -> str | None:
    return next(map(ascii, errors(call, arena)), None)


def accepts(refused_by_both: int) -> Check:
    def check(call: Call, arena: Arena) -> str | None:
        members = outcome(call, arena)
        if isinstance(members, Exception):
            return None
        refused = sum(isinstance(member.content, Exception) for member in members)
        return None if refused > refused_by_both else "the archive was accepted"

    return check


def raises(name: str) -> Check:
    def check(call: Call, arena: Arena) -> str | None:
        expected = name.rpartition(".")[2]
        return next((ascii(e) for e in errors(call, arena) if type(e).__name__ == expected), None)

    return check


def needs_the_reference(call: Call, arena: Arena) -> None:
    raise Unavailable("the fault is in the Rust reference; use `stdfuzz replay`")


def wrong_length(is_wrong: Callable[[int, int], bool]) -> Check:
    def check(call: Call, arena: Arena) -> str | None:
        members = outcome(call, arena)
        for name, kind, _, size, content, *_ in members if isinstance(members, list) else []:
            if kind == "file" and isinstance(content, tuple) and is_wrong(content[0], max(size, 0)):
                return f"{name!r} declares {size} bytes and gives {content[0]}"
        return None

    return check


Row = tuple[bytes, str, bytes, int, tuple[int, int] | None]


def rows(members: list[Member]) -> list[Row]:
    """In a zip, where names are stored undecoded too, the last member of a name wins."""
    distinct = {
        m.raw_name if m.notes and m.notes[0] in ("utf-8", "cp437") else i: m
        for i, m in enumerate(members)
    }
    return [
        (
            member.name,
            member.kind,
            member.link if member.kind.endswith("link") else b"",
            member.size if member.kind == "file" else 0,
            member.content if isinstance(member.content, tuple) else None,
        )
        for member in distinct.values()
    ]


def is_same_view(one: list[Row], other: list[Row]) -> bool:
    """Data is compared where both readers could read it."""
    return len(one) == len(other) and all(
        a[:4] == b[:4] and (a[4] == b[4] or None in (a[4], b[4]))
        for a, b in zip(one, other, strict=True)
    )


def differs_from(expected: list[Row]) -> Check:
    def check(call: Call, arena: Arena) -> str | None:
        members = outcome(call, arena)
        if isinstance(members, Exception) or is_same_view(rows(members), expected):
            return None  # refusing an ambiguous archive is right too
        return f"CPython reads {rows(members)!r}, not {expected!r}"

    return check


class Node(NamedTuple):
    status: os.stat_result
    content: bytes  # a link's target, or the start of a file


Snapshot = dict[tuple[str, ...], Node]


def snapshot(top: str) -> Snapshot:
    """Everything under top, by descriptor and following nothing."""
    nodes: Snapshot = {}

    def visit(name: str, path: tuple[str, ...], parent: int | None) -> None:
        status, content = os.lstat(name, dir_fd=parent), b""
        if stat.S_ISLNK(status.st_mode):
            content = os.fsencode(os.readlink(name, dir_fd=parent))
        elif stat.S_ISDIR(status.st_mode) or stat.S_ISREG(status.st_mode):
            if status.st_mode & 0o500 != 0o500 and not os.access(
                name, os.R_OK | os.X_OK * stat.S_ISDIR(status.st_mode), dir_fd=parent
            ):
                os.chmod(name, 0o700, dir_fd=parent)
            descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW, dir_fd=parent)
            if stat.S_ISREG(status.st_mode):
                content = os.read(descriptor, 1 << 16)
            else:
                for child in os.listdir(descriptor):
                    visit(child, (*path, child), descriptor)
            os.close(descriptor)
        nodes[path] = Node(status, content)

    visit(top, tuple(top.split("/")), None)
    return nodes


def disagrees_with(other_call: Call) -> Check:
    def check(call: Call, arena: Arena) -> str | None:
        results = []
        for index, function in enumerate((call, other_call)):
            members = outcome(function, arena)
            if isinstance(members, Exception):
                return None
            tree = snapshot(arena.dest).items()
            files = {path: (stat.S_IFMT(node.status.st_mode), node.content) for path, node in tree}
            results.append(([row for it in members for row in rows([it])], files))
            os.rename(arena.dest, f"{arena.dest}{index}")
            os.mkdir(arena.dest)
        if is_same_view(results[0][0], results[1][0]) and results[0][1] == results[1][1]:
            return None
        return f"one call gives {results[0]!a}, the other {results[1]!a}"

    return check


def leaves_by(way: str) -> Check:
    def check(call: Call, arena: Arena) -> str | None:
        writes = outcome(call, arena)
        paths = [it.name for it in writes if way in it.notes] if isinstance(writes, list) else []
        return f"on Windows it would write {paths!r}, by {way}" if paths else None

    return check


def sends(route: bytes, data: bytes) -> Check:
    def check(call: Call, arena: Arena) -> str | None:
        members = outcome(call, arena)
        outputs = [(it.name, it.link) for it in members] if isinstance(members, list) else []
        return f"{route.decode()} gives {data!r}" if (route, data) in outputs else None

    return check


def routes_disagree(call: Call, arena: Arena) -> str | None:
    members = outcome(call, arena)
    routes = [it for it in members if it.kind == "route"] if isinstance(members, list) else []
    accepts = {route.name.decode(): route.content is None for route in routes}
    return f"only some routes accept it: {accepts}" if len({*accepts.values()}) > 1 else None
