"""posixpath, ntpath and pure paths: against typed-path, their documentation and each other."""

import fnmatch
import ntpath
import os
import pathlib
import posixpath
import re
import stat
import sys
from types import SimpleNamespace
from typing import Any
from unittest import mock

from reading import Unavailable

INPUT = "text"
LIBRARY = "os.path"
MODULES = ["posixpath", "ntpath", "genericpath", "pathlib", "fnmatch"]
SEEDS = ["/a/b/../c.txt", "a/./b.tar.gz", r"C:\a\b.txt", r"\\host\share\a", r"\\?\UNC\host\share\a"]
SEEDS += ["/a/b /a/c", "a/b.txt *.t[a-z]?", "~/a", "$HOME/${NAME}/a", r"%HOME%\'a'"]
SEEDS += ["a/../b/d c/a /top/a .."]
TOKENS = ["..", "../", "C:", "~user", "$PATH", "NUL", "**", "[!a]"]
REFERENCE = {"parts": "path"}
RAISES = (ValueError,)
SKIPS = (Unavailable,)
WEIGHTS = {"parts": 3, "split": 3, "pure": 2, "pair": 3, "expandvars": 3, "in_bytes": 2}
OPTIONS: dict[str, list[Any]] = {
    "module": ["posixpath", "ntpath"],
    "function": [
        *("normpath", "normcase", "split", "splitext", "splitdrive", "isabs", "abspath"),
        *("expandvars", "splitroot", "isreserved", "join", "relpath"),
    ],
    "method": ["with_name", "with_stem", "with_suffix"],
    "by_filter": [False, True],
}
ENVIRONMENT = {
    "HOME": "/home/user",
    "USERPROFILE": r"C:\Users\user",
    "USERNAME": "user",
    "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "NAME": "$HOME %HOME%",
    "a": "",
}
MODULE: dict[str, Any] = {"posixpath": posixpath, "ntpath": ntpath}
PURE: dict[str, Any] = {"posixpath": pathlib.PurePosixPath, "ntpath": pathlib.PureWindowsPath}


def fuzz_parts(text: str, module: str = "posixpath") -> object:
    """A pure path's parts, and normpath."""
    it, normal = PURE[module](text), PURE[module](MODULE[module].normpath(text))
    return {
        "drive": it.drive,
        "has_root": bool(it.root),
        "is_absolute": it.is_absolute(),
        "names": "/".join(it.parts[bool(it.anchor) :]),
        "normal": "/".join(normal.parts[1:]),
    }


def fuzz_split(text: str, module: str = "posixpath") -> object:
    """split, splitext, splitdrive and normpath."""
    path = MODULE[module]
    return {
        "drive_and_rest": "".join(path.splitdrive(text)),
        "split": path.split(text),
        "dirname_and_basename": (path.dirname(text), path.basename(text)),
        "splitext": path.splitext(text),
        "normpath": path.normpath(text),
    }


def reference_split(text: str, module: str = "posixpath") -> object:
    sep, (drive, rest) = MODULE[module].sep, MODULE[module].splitdrive(text)
    name = rest.replace("/", sep).rpartition(sep)[2]
    head = rest[: len(rest) - len(name)]
    has_one_root = module == "ntpath" and sys.version_info >= (3, 12)
    head = head.rstrip("/" + sep) or (head[:1] if has_one_root else head)
    last = text.replace("/", sep).rpartition(sep)[2].lstrip(".")
    suffix = last[last.rfind(".") :] if "." in last else ""
    slashes = len(rest) - len(rest.lstrip("/" + sep))
    root, names = sep * (2 if (slashes, sep) == (2, "/") else bool(slashes)), list[str]()
    for part in rest.replace("/", sep).split(sep):
        if part == ".." and names[-1:] not in ([], [".."]):
            names.pop()
        elif part not in ("", ".") and not (part == ".." and root):
            names.append(part)
    return {
        "drive_and_rest": text,
        "split": (drive + head, name),
        "dirname_and_basename": (drive + head, name),
        "splitext": (text.removesuffix(suffix), suffix),
        "normpath": drive.replace("/", sep) + root + sep.join(names) or ".",
    }


def fuzz_pure(text: str, module: str = "posixpath") -> object:
    """A pure path, taken apart and put together."""
    make, it = PURE[module], PURE[module](text)
    return {
        "from_text": make(str(it)).parts,
        "from_posix": make(it.as_posix()).parts,
        "parent": it.parent.parts + (it.name,) * bool(it.name),
        "depth": len(it.parents),
        "name": it.stem + it.suffix,
        "last_suffix": "".join(it.suffixes[-1:]) or it.suffix,
    }


def reference_pure(text: str, module: str = "posixpath") -> object:
    it = PURE[module](text)
    same = dict.fromkeys(["from_text", "from_posix", "parent"], it.parts)
    depth = len(it.parts) - bool(it.anchor)
    return same | {"depth": depth, "name": it.name, "last_suffix": it.suffix}


def two_paths(text: str, module: str) -> list[str]:
    """Under one root, so that the current folder plays no part."""
    root = "/top/" if module == "posixpath" else "C:\\top\\"
    return [root + it for it in text.partition(" ")[::2]]


def fuzz_pair(text: str, module: str = "posixpath") -> object:
    """commonpath, relpath and is_relative_to, of two paths with a space between them."""
    path, (one, other) = MODULE[module], two_paths(text, module)
    way = path.relpath(one, other)
    return {
        "commonpath": PURE[module](path.normcase(path.commonpath([one, other]))).parts,
        "relpath": path.normcase(path.normpath(other + path.sep + way)),
        "is_relative_to": PURE[module](one).is_relative_to(other),
    }


def reference_pair(text: str, module: str = "posixpath") -> object:
    path, paths = MODULE[module], two_paths(text, module)
    one, other = (PURE[module](path.normcase(it)).parts for it in paths)
    shared = next((at for at, it in enumerate(one) if other[at : at + 1] != (it,)), len(one))
    return {
        "commonpath": one[:shared],
        "relpath": path.normcase(path.normpath(paths[0])),
        "is_relative_to": shared == len(other),
    }


def fuzz_relative_to(text: str, module: str = "posixpath") -> object:
    """relative_to, which walks up from 3.12 on."""
    one, other = two_paths(text, module)
    options = {"walk_up": True} if sys.version_info >= (3, 12) else {}
    return PURE[module](one).relative_to(other, **options).parts


def reference_relative_to(text: str, module: str = "posixpath") -> object:
    one, other = ([*PURE[module](it).parts[::-1]] for it in two_paths(text, module))
    while one and other and MODULE[module].normcase(one[-1]) == MODULE[module].normcase(other[-1]):
        del one[-1], other[-1]
    if ".." in other or (other and sys.version_info < (3, 12)):
        raise ValueError("it cannot walk up")
    return [".."] * len(other) + one[::-1]


def fuzz_join(text: str, module: str = "posixpath") -> object:
    """join, of two paths with a space between them."""
    return MODULE[module].join(*text.partition(" ")[::2])


def reference_join(text: str, module: str = "posixpath") -> object:
    sep, split = MODULE[module].sep, MODULE[module].splitdrive
    (drive, start), (other, end) = map(split, text.partition(" ")[::2])
    if other and other.lower() != drive.lower():
        return other + end
    start = "" if end.startswith(("/", sep)) else start
    drive, rest = other or drive, start + sep * (start[-1:] not in ("", "/", sep)) + end
    needs_root = drive[-1:] not in ("", ":", "/", sep) and rest[:1] not in ("", "/", sep)
    return drive + sep * needs_root + rest


def fuzz_rename(text: str, module: str = "posixpath", method: str = "with_name") -> object:
    """with_name, with_stem and with_suffix, whose argument must stay within one name."""
    renamed = getattr(PURE[module]("/top/name.txt"), method)(text)
    return {"parent": PURE[module](str(renamed)).parent.as_posix()}


def reference_rename(text: str, module: str = "posixpath", method: str = "with_name") -> object:
    getattr(PURE[module]("/top/name.txt"), method)(text)
    return {"parent": "/top"}


def fuzz_uri(text: str) -> object:
    """Path.as_uri, read back."""
    if not hasattr(pathlib.Path, "from_uri"):
        raise Unavailable("this Python has no Path.from_uri")
    read: Any = pathlib.Path
    return read.from_uri(pathlib.Path("/top", "./" + text).as_uri()).parts


def reference_uri(text: str) -> object:
    return pathlib.Path("/top", "./" + text).parts


def fuzz_match_parts(text: str) -> bool:
    """PurePath.match, of a path and a relative pattern with a space between them."""
    path, _, pattern = text[:200].partition(" ")
    return pathlib.PurePosixPath("./" + path).match("./" + pattern)


def reference_match_parts(text: str) -> bool:
    path, _, pattern = text[:200].partition(" ")
    names, patterns = (pathlib.PurePosixPath("./" + it).parts for it in (path, pattern))
    if not patterns:
        raise ValueError("the pattern is empty")
    pairs = zip(names[::-1], patterns[::-1], strict=False)
    return len(patterns) <= len(names) and all(fnmatch.fnmatchcase(*it) for it in pairs)


def fuzz_match(text: str, by_filter: bool = False) -> object:
    """fnmatch.fnmatchcase, of a name and a pattern with a space between them."""
    name, _, pattern = text[:200].partition(" ")
    return (
        bool(fnmatch.filter([name], pattern)) if by_filter else fnmatch.fnmatchcase(name, pattern)
    )


def reference_match(text: str, by_filter: bool = False) -> object:
    name, _, pattern = text[:200].partition(" ")
    ends = {0}
    for token in re.findall(r"(?s)\[(?:!.|[^!])[^]]*\]|.", pattern):
        if token == "*":
            ends = {*range(min(ends, default=len(name) + 1), len(name) + 1)}
        else:
            ends = {at + 1 for at in ends if at < len(name) and is_match(name[at], token)}
    return len(name) in ends


def is_match(character: str, token: str) -> bool:
    if len(token) == 1:
        return token in ("?", character)
    ranges = re.findall(r"(?s)(.)(?:-(.))?", token[1:-1].removeprefix("!"))
    return any(low <= character <= (high or low) for low, high in ranges) != (token[1] == "!")


def fuzz_expandvars(text: str, module: str = "posixpath") -> object:
    """expandvars."""
    os.environ.update(ENVIRONMENT)
    return MODULE[module].expandvars(text)


def reference_expandvars(text: str, module: str = "posixpath") -> object:
    """What is malformed or not set stays. On Windows, so does what is in single quotes."""
    os.environ.update(ENVIRONMENT)
    posix = r"\$(\w+)|\$\{([^}]*)\}|\$\{.*"
    windows = r"\$([\w-]+)|\$\{([^}]*)\}|%([^%]+)%|'[^']*'?|%%|\$\$|\$\{.*|%.*"

    def replace(found: re.Match[str]) -> str:
        if found[0] in ("%%", "$$"):
            return found[0][0]
        return os.environ.get(found[found.lastindex], found[0]) if found.lastindex else found[0]

    return re.sub("(?as)" + (windows if module == "ntpath" else posix), replace, text)


def fuzz_expanduser(text: str, module: str = "posixpath") -> object:
    """expanduser. On POSIX it gets no user's name, which it would look up in the system."""
    os.environ.update(ENVIRONMENT)
    given = text if module == "ntpath" else re.sub(r"\A~[^/]+", "~", text)
    return MODULE[module].expanduser(given)


def reference_expanduser(text: str, module: str = "posixpath") -> object:
    if module == "posixpath":
        return re.sub(r"\A~[^/]*", ENVIRONMENT["HOME"], text)
    return re.sub(r"\A~([^/\\]*)", lambda it: ntpath.join(r"C:\Users", it[1] or "user"), text)


def links_in(text: str) -> tuple[str, dict[str, str]]:
    """The first word is a path. The next three are where some links lead."""
    path, *targets = text[:100].replace("\0", "").split() or [""]
    return f"/top/{path}", dict(zip(["/top/a", "/top/b", "/top/c/a"], targets, strict=False))


def fuzz_realpath(text: str) -> list[str]:
    """posixpath.realpath, among links in memory. Every other name is a folder."""
    path, links = links_in(text)

    def lstat(name: str) -> object:
        return SimpleNamespace(st_mode=stat.S_IFLNK if normal(name) in links else stat.S_IFDIR)

    def normal(name: str) -> str:
        return "/" + posixpath.normpath(name).lstrip("/")

    with mock.patch("os.lstat", lstat), mock.patch("os.readlink", lambda it: links[normal(it)]):
        found = posixpath.realpath(path)
        try:
            return [found, posixpath.realpath(path, strict=True)]
        except OSError as error:
            raise ValueError("a link leads to itself") from error


def reference_realpath(text: str) -> list[str]:
    path, links = links_in(text)

    def follow(at: str, path: str, *open_links: str) -> str:
        at = "" if path.startswith("/") else at
        for name in (it for it in path.split("/") if it not in ("", ".")):
            if (step := f"{at}/{name}") in open_links:
                raise ValueError("a link leads to itself")
            step = at.rpartition("/")[0] if name == ".." else step
            at = follow(at, links[step], step, *open_links) if step in links else step
        return at

    return [follow("", path) or "/"] * 2


def function_of(module: str, name: str) -> Any:
    """Only ntpath has isreserved, and only from 3.13 on."""
    os.environ.update(ENVIRONMENT)
    owner = ntpath if name == "isreserved" else MODULE[module]
    if not hasattr(owner, name):
        raise Unavailable(f"this Python has no os.path.{name}")
    return getattr(owner, name)


def arguments(text: str, function: str) -> list[str]:
    """In ASCII, since a drive or a letter's case may be another thing in bytes."""
    plain = text.encode("ascii", "replace").decode()
    return [*plain.partition(" ")[::2]] if function in ("join", "relpath") else [plain]


def fuzz_in_bytes(text: str, module: str = "posixpath", function: str = "normpath") -> object:
    """One function of os.path, on bytes."""
    return ascii(function_of(module, function)(*map(str.encode, arguments(text, function))))


def reference_in_bytes(text: str, module: str = "posixpath", function: str = "normpath") -> object:
    got = function_of(module, function)(*arguments(text, function))
    if isinstance(got, tuple):
        return ascii(tuple(it.encode() for it in got))
    return ascii(got.encode() if isinstance(got, str) else got)
