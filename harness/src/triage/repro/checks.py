"""What a reproducer looks for. Each check returns what is wrong, or None."""

import os
import stat
import sys
from collections.abc import Callable
from typing import Any
from typing import NamedTuple

from reading import Member
from reading import Unavailable
from sandbox import CANARY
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


def exhausts_memory(call: Call, arena: Arena) -> str | None:
    try:
        outcome(call, arena)
    except MemoryError:
        return f"an input of {os.path.getsize(arena.archive)} bytes asked for over 512 MiB"
    return None


def refuses(call: Call, arena: Arena) -> str | None:
    return next(map(ascii, errors(call, arena)), None)


def accepts(call: Call, arena: Arena) -> str | None:
    return None if errors(call, arena) else "the archive was accepted"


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
            results.append((rows(members), files))
            os.rename(arena.dest, f"{arena.dest}{index}")
            os.mkdir(arena.dest)
        if is_same_view(results[0][0], results[1][0]) and results[0][1] == results[1][1]:
            return None
        return f"one call gives {results[0]!a}, the other {results[1]!a}"

    return check


class Effects(NamedTuple):
    """The temporary folder before and after an extraction."""

    before: Snapshot
    after: Snapshot
    dest: tuple[str, ...]

    def inside(self) -> Snapshot:
        depth = len(self.dest)
        return {p: node for p, node in self.after.items() if p[:depth] == self.dest and p[depth:]}

    def outside(self) -> list[tuple[tuple[str, ...], Node, Node | None]]:
        return [(p, node, self.after.get(p)) for p, node in self.before.items() if p != self.dest]


def escape(find: Callable[[Effects], list[tuple[str, ...]]]) -> Check:
    def check(call: Call, arena: Arena) -> str | None:
        before = snapshot(arena.top)
        outcome(call, arena)
        paths = find(Effects(before, snapshot(arena.top), tuple(arena.dest.split("/"))))
        names = [os.path.relpath("/".join(path), arena.dest) for path in paths]
        return f"{find.__name__}: {names!a}" if names else next(iter(arena.stopped), None)

    return check


def destination_replaced(effects: Effects) -> list[tuple[str, ...]]:
    was, now = effects.before[effects.dest], effects.after.get(effects.dest)
    is_same = now and os.path.samestat(was.status, now.status) and not now.content
    return [] if is_same else [effects.dest]


def changed_outside(effects: Effects) -> list[tuple[str, ...]]:
    return [
        path
        for path, was, now in effects.outside()
        if not now or was.content != now.content or not os.path.samestat(was.status, now.status)
    ]


def created_outside(effects: Effects) -> list[tuple[str, ...]]:
    return sorted(effects.after.keys() - effects.before.keys() - effects.inside().keys())


def linked_outside(effects: Effects) -> list[tuple[str, ...]]:
    return [path for path, node in effects.inside().items() if node.content == CANARY] + [
        path
        for path, was, now in effects.outside()
        if now and stat.S_ISREG(was.status.st_mode) and was.status.st_nlink != now.status.st_nlink
    ]


def attributes_outside(effects: Effects) -> list[tuple[str, ...]]:
    def attributes(node: Node) -> tuple[int, ...]:
        return node.status.st_mode, node.status.st_uid, node.status.st_mtime_ns

    # A new entry changes its folder's mtime, and that is another bug.
    grown = [path[:-1] for path in created_outside(effects)]
    return [
        path
        for path, was, now in effects.outside()
        if now and path not in grown and attributes(was) != attributes(now)
    ]


def outward_link(effects: Effects) -> list[tuple[str, ...]]:
    def leads_outside(link: tuple[str, ...]) -> bool:
        at, pending, links_left = link[:-1], [link[-1]], 40
        while pending:
            name = pending.pop()
            step = at if name in ("", ".") else at[:-1] or at if name == ".." else (*at, name)
            node = effects.after.get(step)
            if node and stat.S_ISLNK(node.status.st_mode) and links_left:
                pending += reversed(os.fsdecode(node.content).split("/"))
                at, links_left = ("",) if node.content.startswith(b"/") else at, links_left - 1
            elif step in inside and stat.S_ISDIR(inside[step].status.st_mode):
                at = step
            elif step[: len(effects.dest)] == effects.dest and step != effects.dest:
                return False  # it ends, or breaks off, inside
            else:
                at = step
        return at[: len(effects.dest)] != effects.dest

    inside = effects.inside()
    return [
        p for p, node in inside.items() if stat.S_ISLNK(node.status.st_mode) and leads_outside(p)
    ]


def special_file(effects: Effects) -> list[tuple[str, ...]]:
    def is_special(mode: int) -> bool:
        return bool(mode & 0o6000) if stat.S_ISREG(mode) else stat.S_ISFIFO(mode)

    return [path for path, node in effects.inside().items() if is_special(node.status.st_mode)]


def refused_by_own_filter(effects: Effects) -> list[tuple[str, ...]]:
    return [path for path, node in effects.inside().items() if stat.S_ISLNK(node.status.st_mode)]


def created_after_refusal(watch: Callable[[Callable[[bool], None]], None]) -> Check:
    def check(call: Call, arena: Arena) -> str | None:
        decisions, created = [True], []
        creations = ("os.mkdir", "os.link", "os.symlink", "mkfifo", "mknod")

        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            opens_to_write = event == "open" and arguments[2] & os.O_CREAT
            if not decisions[-1] and (opens_to_write or event in creations):
                created.append(
                    f"the filter refused a member, and then came {event}{arguments[:2]!a}"
                )

        def announced(function: Callable[..., None]) -> Callable[..., None]:
            def call_announced(path: str, *rest: object) -> None:
                hook(function.__name__, (path,))
                function(path, *rest)

            return call_announced

        vars(os).update(mkfifo=announced(os.mkfifo), mknod=announced(os.mknod))
        watch(decisions.append)
        sys.addaudithook(hook)
        outcome(call, arena)
        return next(iter(created), None)

    return check


def unannounced(operation: str) -> Check:
    """An event announces a new file only if it comes before the file exists."""
    kinds = {"mkfifo": stat.S_IFIFO, "mkdir": stat.S_IFDIR, "symlink": stat.S_IFLNK}
    kinds |= {"write": stat.S_IFREG, "link": stat.S_IFREG}

    def check(call: Call, arena: Arena) -> str | None:
        if operation not in kinds:
            raise Unavailable(f"a {operation} leaves nothing that this script can see")
        announced: set[tuple[str, ...]] = set()

        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            paths = [os.fsdecode(a) for a in arguments if isinstance(a, (str, bytes, os.PathLike))]
            new = [p for p in paths if p.startswith(arena.dest) and not os.path.lexists(p)]
            announced.update(tuple(os.path.realpath(path).split("/")) for path in new)

        sys.addaudithook(hook)
        outcome(call, arena)
        for path, node in snapshot(arena.dest).items():
            is_new = "/".join(path) != arena.dest and path not in announced
            if is_new and stat.S_IFMT(node.status.st_mode) == kinds[operation]:
                return f"no audit event announced the {operation} of {path[-1]!a}"
        return None

    return check
