#!/usr/bin/env python3
"""Fails on an import cycle, and on a format's name outside targets/ and the known differences."""

import graphlib
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
FORMATS = re.compile(
    r"(?<![a-z])(tar|tarfile|pax|zip|zipfile|gzip|zlib|bz2|lzma|zstd|plist|plistlib|cookies?|wsgi"
    r"|webbrowser|toml|tomllib)(?![a-z])(?!\()",
    re.IGNORECASE,
)
Module = tuple[str, ...]


def code_of(file: Path) -> str:
    """Without the unit tests."""
    return "" if file.name == "tests.rs" else file.read_text().split("#[cfg(test)]\nmod tests {")[0]


def paths_in(code: str) -> Iterator[list[str]]:
    code = re.sub(r"//.*", "", code)
    while group := re.search(r"((?:\w+::)+)\{([^{}]*)\}", code):
        items = ", ".join(group[1] + it.strip() for it in group[2].split(",") if it.strip())
        code = code[: group.start()] + items + code[group.end() :]
    return (it.split("::") for it in re.findall(r"\w+(?:::\w+)+", code))


def resolve(files: dict[Module, str], place: Module, path: list[str]) -> Module:
    """The module that defines what the path names."""
    if path[0] not in ("crate", "super") and (*place, path[0]) not in files:
        return place
    for part in path:
        if part in ("crate", "super"):
            place = place[:-1] if part == "super" else ()
        elif (*place, part) in files:
            place = (*place, part)
        else:
            exports = " ".join(re.findall(r"\buse [^;]*;", files[place]))
            origin = next((it for it in paths_in(exports) if it[-1] == part), None)
            return resolve(files, place, origin) if origin else place
    return place


def cycles(source: Path) -> Iterator[str]:
    """Among the modules of each folder, where each stands for all that it holds."""
    files = {}
    for file in sorted(source.rglob("*.rs")):
        parts = file.relative_to(source).with_suffix("").parts
        files[parts[:-1] if parts[-1] in ("mod", "lib") else parts] = code_of(file)
    graph = defaultdict(set)
    for user, code in files.items():
        for used in (resolve(files, user, path) for path in paths_in(code)):
            parting = (at for at, it in enumerate(zip(user, used, strict=False)) if it[0] != it[1])
            if (at := next(parting, None)) is not None:
                graph["::".join(user[: at + 1])].add("::".join(used[: at + 1]))
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        yield f"{source.relative_to(CHECKOUT)}: {' uses '.join(reversed(error.args[1]))}"


def named_formats(source: Path) -> Iterator[str]:
    for file in sorted([*source.rglob("*.rs"), *source.rglob("*.py")]):
        for number, line in enumerate(code_of(file).splitlines(), 1):
            if "known" not in file.parts and (name := FORMATS.search(line)):
                yield f"{file.relative_to(CHECKOUT)}:{number}: names {name[0]}"


def main() -> int:
    general = [*CHECKOUT.glob("harness/**/src"), CHECKOUT / "oracles/src"]
    faults = [
        it for source in [*general, *CHECKOUT.glob("targets/**/src")] for it in cycles(source)
    ]
    faults += [
        it for at in [*general, CHECKOUT / "harness/worker/python"] for it in named_formats(at)
    ]
    print(*faults or ["no import cycle, and no format's name out of place"], sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
