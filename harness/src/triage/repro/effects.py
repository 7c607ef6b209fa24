"""The checks that look at what a call did to the disk, and at what it told the audit hooks."""

import _io
import io
import os
import stat
import sys
from collections.abc import Callable
from typing import Any
from typing import NamedTuple

from checks import Node
from checks import Snapshot
from checks import outcome
from checks import snapshot
from reading import Unavailable
from sandbox import CANARY
from sandbox import Arena
from sandbox import Call
from sandbox import Check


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


def unsafe_mode(effects: Effects) -> list[tuple[str, ...]]:
    modes = {path: node.status.st_mode for path, node in effects.inside().items()}
    return [path for path, mode in modes.items() if mode & 0o7022 and not stat.S_ISLNK(mode)]


def refused_by_own_filter(effects: Effects) -> list[tuple[str, ...]]:
    return [path for path, node in effects.inside().items() if stat.S_ISLNK(node.status.st_mode)]


def created_after_refusal(call: Call, arena: Arena) -> str | None:
    decisions, created = [True], []
    creations = ("os.mkdir", "os.link", "os.symlink", "mkfifo", "mknod")

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        opens_to_write = event == "open" and arguments[2] & os.O_CREAT
        if event == "stdfuzz.filtered":
            decisions.append(arguments[0])
        elif not decisions[-1] and (opens_to_write or event in creations):
            created.append(f"the filter refused a member, and then came {event}{arguments[:2]!a}")

    def announced(function: Callable[..., None]) -> Callable[..., None]:
        def call_announced(path: str, *rest: object) -> None:
            hook(function.__name__, (path,))
            function(path, *rest)

        return call_announced

    vars(os).update(mkfifo=announced(os.mkfifo), mknod=announced(os.mknod))
    sys.addaudithook(hook)
    outcome(call, arena)
    return next(iter(created), None)


def kind_made_by(operation: str) -> int:
    kinds = {"mkfifo": stat.S_IFIFO, "mkdir": stat.S_IFDIR, "symlink": stat.S_IFLNK}
    kinds |= {"write": stat.S_IFREG, "link": stat.S_IFREG}
    if operation not in kinds:
        raise Unavailable(f"a {operation} leaves nothing that this script can see")
    return kinds[operation]


def unannounced(operation: str) -> Check:
    """An event announces a new file only if it comes before the file exists."""

    def check(call: Call, arena: Arena) -> str | None:
        kind = kind_made_by(operation)
        announced: set[tuple[str, ...]] = set()

        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            paths = [os.fsdecode(a) for a in arguments if isinstance(a, (str, bytes, os.PathLike))]
            new = [p for p in paths if p.startswith(arena.dest) and not os.path.lexists(p)]
            announced.update(tuple(os.path.realpath(path).split("/")) for path in new)

        sys.addaudithook(hook)
        outcome(call, arena)
        for path, node in snapshot(arena.dest).items():
            is_new = "/".join(path) != arena.dest and path not in announced
            if is_new and stat.S_IFMT(node.status.st_mode) == kind:
                return f"no audit event announced the {operation} of {path[-1]!a}"
        return None

    return check


def despite_refusal(operation: str) -> Check:
    def check(call: Call, arena: Arena) -> str | None:
        kind = kind_made_by(operation)
        outcome(call, arena)
        for path in filter(os.path.lexists, arena.refused):
            if stat.S_IFMT(os.lstat(path).st_mode) == kind:
                return f"the hook refused {os.path.relpath(path, arena.dest)!a}, yet it is there"
        return None

    return check


def code_read_plainly(call: Call, arena: Arena) -> str | None:
    """Only C can set the real hook, so this wraps the function that calls it."""
    inside, plain = [], []

    def open_code(path: str) -> object:
        inside.append(path)
        try:
            return open(path, "rb")
        finally:
            inside.pop()

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        is_read = (
            event == "open" and not arguments[2] & (os.O_CREAT | os.O_DIRECTORY) and not inside
        )
        if is_read and str(arguments[0]).startswith(arena.dest):
            plain.append(os.path.relpath(arguments[0], arena.dest))

    vars(_io)["open_code"] = vars(io)["open_code"] = open_code
    sys.addaudithook(hook)
    outcome(call, arena)
    return f"{plain[0]!a} was read without io.open_code" if plain else None
