"""What a reproducer looks for. Each check returns what is wrong, or None."""

import binascii
import os
import stat
import sys
from collections.abc import Iterator
from typing import Any
from typing import NamedTuple

from reading import Unavailable
from sandbox import EXTRACTS
from sandbox import Arena
from sandbox import Call
from sandbox import Check
from stdfuzz_values import consume
from stdfuzz_values import plain

MISSING = "<nothing>"


def outcome(call: Call, arena: Arena) -> object:
    """The value, or the exception with which the input was refused."""
    kept: list[object] = []
    try:
        consume(call(arena.archive, arena.dest), kept.append)
    except (Unavailable, MemoryError):
        raise
    except Exception as error:
        return error
    return kept[0]


def errors_in(value: Any, depth: int = 0) -> Iterator[Exception]:
    if isinstance(value, Exception) and not isinstance(value, Unavailable):
        yield value
    elif isinstance(value, (list, tuple, dict)) and depth < 4:
        for item in value.values() if isinstance(value, dict) else value:
            yield from errors_in(item, depth + 1)


def ends(call: Call, arena: Arena) -> None:
    outcome(call, arena)


def refuses(call: Call, arena: Arena) -> str | None:
    return next(map(ascii, errors_in(outcome(call, arena))), None)


def accepts(refused_by_both: int) -> Check:
    def check(call: Call, arena: Arena) -> str | None:
        value = outcome(call, arena)
        is_refused = isinstance(value, Exception) or len([*errors_in(value)]) > refused_by_both
        return None if is_refused else "the input was accepted"

    return check


def raises(name: str) -> Check:
    def check(call: Call, arena: Arena) -> str | None:
        errors = errors_in(outcome(call, arena))
        return next((ascii(e) for e in errors if type(e).__name__ == name.rpartition(".")[2]), None)

    return check


def needs_the_reference(call: Call, arena: Arena) -> None:
    raise Unavailable("the fault is in the reference; use `stdfuzz replay`")


class Node(NamedTuple):
    status: os.stat_result
    content: bytes  # a link's target, or a file's data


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
                content = os.read(descriptor, min(status.st_size, 1 << 26))
            else:
                for child in os.listdir(descriptor):
                    visit(child, (*path, child), descriptor)
            os.close(descriptor)
        nodes[path] = Node(status, content)

    visit(top, tuple(top.split("/")), None)
    return nodes


def extracted(dest: str) -> dict[str, object]:
    tree: dict[str, object] = {}
    for path, (status, content) in snapshot(dest).items():
        kinds = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}
        kind = kinds.get(stat.S_IFMT(status.st_mode), "special file")
        data = {"length": status.st_size, "crc": binascii.crc32(content)}
        node = {"kind": kind, "target": content, "data": data, "mode": status.st_mode & 0o7777}
        tree[os.fsencode("/".join(path)[len(dest) + 1 :]).decode("latin-1")] = node
    return tree


def value_at(place: list[Any], call: Call, arena: Arena) -> Any:
    """An exception on the way stands for all that is below it."""
    value: Any = outcome(call, arena)
    if place[:1] == ["tree"] and EXTRACTS and not isinstance(value, Exception):
        value = {"tree": extracted(arena.dest)}
    for step in place:
        value = plain(value)
        try:
            value = value if isinstance(value, Exception) else value[step]
        except (LookupError, TypeError):
            return MISSING
    if isinstance(value, Unavailable):
        raise value
    return plain(value)


def is_same(one: Any, other: Any) -> bool:
    one, other = plain(one), plain(other)
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(is_same(one[it], other[it]) for it in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(is_same, one, other))
    is_equal = repr(one) == repr(other) if isinstance(one, float) else one == other
    return type(one) is type(other) and bool(is_equal)


def differs_from(expected: object, place: list[Any]) -> Check:
    def check(call: Call, arena: Arena) -> str | None:
        if expected is ...:
            raise Unavailable("the right value is too large for this script")
        value = value_at(place, call, arena)
        # Refusing an ambiguous input is right too.
        is_right = isinstance(value, Exception) or type(value) is expected
        return None if is_right or is_same(value, expected) else f"{value!a}, not {expected!a}"

    return check


def afresh(arena: Arena) -> Arena:
    os.rename(arena.dest, f"{arena.dest}-before")
    os.mkdir(arena.dest)
    return arena


def disagrees_with(other_call: Call, place: list[Any]) -> Check:
    def check(call: Call, arena: Arena) -> str | None:
        one, other = value_at(place, call, arena), value_at(place, other_call, afresh(arena))
        if isinstance(one, Exception) or isinstance(other, Exception) or is_same(one, other):
            return None
        return f"at {place!a}, one call gives {one!a}, and the other {other!a}"

    return check


def refusal_differs_from(other_call: Call) -> Check:
    def check(call: Call, arena: Arena) -> str | None:
        one = [*errors_in(outcome(call, arena))]
        other = [*errors_in(outcome(other_call, afresh(arena)))]
        return (
            f"one call raises {one!a}, and the other {other!a}" if len(one) != len(other) else None
        )

    return check


def notes(kind: str, call: Call, arena: Arena) -> list[tuple[Any, ...]]:
    """What the target says through sys.audit."""
    said = []
    sys.addaudithook(lambda event, it: said.append(it) if event == f"stdfuzz.{kind}" else None)
    outcome(call, arena)
    return said


def reports(symptom: str, cause: str) -> Check:
    def check(call: Call, arena: Arena) -> str | None:
        breaches = notes("breach", call, arena)
        return next((ascii(it[2]) for it in breaches if it[:2] == (symptom, cause)), None)

    return check


def sends(route: str, data: bytes) -> Check:
    def check(call: Call, arena: Arena) -> str | None:
        is_sent = any((it[0], it[2]) == (route, data) for it in notes("sent", call, arena))
        return f"{route} gives {data!r}" if is_sent else None

    return check


def routes_disagree(call: Call, arena: Arena) -> str | None:
    routes = outcome(call, arena)
    accepts = {it: routes[it] is None for it in routes} if isinstance(routes, dict) else {}
    return f"only some routes accept it: {accepts}" if len({*accepts.values()}) > 1 else None
