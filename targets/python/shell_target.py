"""shlex, list2cmdline, and the library's functions that put a value into a command."""

import ctypes.util
import importlib
import platform
import pydoc
import shlex
import subprocess
from types import SimpleNamespace
from typing import Any
from unittest import mock

from launches import launches
from launches import unless_nul
from plain import Call
from plain import Spelled
from plain import route_of
from reading import ACCOUNT as ACCOUNT
from reading import has_module
from routes import Outputs
from routes import Route
from routes import through

INPUT = "value"
LIBRARY = "shlex"
MODULES = ["shlex", "subprocess:list2cmdline", "ctypes.util", "platform:_syscmd_file"]
MODULES += ["mailcap:findmatch,subst,findparam", "pipes:makepipeline"]
SEEDS = ["value", 'command -o \'two words\' "a \\" b" c\\ d # note\nnext && last > file']
TOKENS = [*"$`;&|<>()*?[]{}~!^", "$(", "${", "\\\\", '\\"', "''", "%s", "%t", "%{", "$IN", "$OUT"]
WEIGHTS = {"split": 6, "tokens": 4, "word": 6, "join_and_split": 2, "argument": 2}
REFERENCE = {"split": "shell"}
OPTIONS = {"comments": [False, True], "posix": [False, True]}
OPTIONS |= {"punctuation_chars": [False, True], "whitespace_split": [False, True]}
RAISES = (ValueError,)


def fuzz_split(value: str, comments: bool = False) -> object:
    """shlex.split."""
    return shlex.split(value, comments)


def fuzz_tokens(
    value: str, posix: bool = False, punctuation_chars: bool = False, whitespace_split: bool = False
) -> object:
    """shlex.shlex, which loses no character however it parts them."""
    lexer = shlex.shlex(value, posix=posix, punctuation_chars=punctuation_chars)
    lexer.whitespace_split, lexer.commenters = whitespace_split, ""
    try:
        return "".join("".join(lexer).split())
    except ValueError:
        if posix:
            raise
        return "".join(value.split())  # only the lexer knows which quotes open a string


def reference_tokens(value: str, posix: bool = False, **_: bool) -> object:
    return "".join(("".join(shlex.split(value)) if posix else value).split())


def fuzz_join_and_split(value: str) -> object:
    """shlex.join, read back."""
    return shlex.split(shlex.join([value, *value.split(",")]), comments=True)


def reference_join_and_split(value: str) -> object:
    return [value, *value.split(",")]


def quote(value: str) -> Outputs:
    return {"the line": ("sh", f"command {shlex.quote(value)} last".encode())}


def join(value: str) -> Outputs:
    return {"the line": ("sh", shlex.join(["command", value, value]).encode())}


def list2cmdline(value: str) -> Outputs:
    return {"the line": ("windows", subprocess.list2cmdline(["command", value, value]).encode())}


def find_library(value: str) -> Outputs:
    """On a machine that has each tool, and no library."""
    file = SimpleNamespace(name="temporary", close=lambda: None)
    with (
        mock.patch("shutil.which", str),
        mock.patch("os.path.exists", lambda _: False),
        mock.patch("tempfile.NamedTemporaryFile", lambda: file),
    ):
        return launches(lambda: ctypes.util.find_library(value))


def architecture(value: str) -> Outputs:
    with mock.patch("os.getcwd", lambda: "/folder"):
        return launches(lambda: platform.architecture(value))


def pipepager(value: str) -> Outputs:
    return launches(lambda: pydoc.pipepager(value, "pager"))


def findmatch(value: str) -> Outputs:
    mailcap = importlib.import_module("mailcap")
    entries = {"a/b": [{"view": "view ./%s ./%{name}"}]}
    command, _ = mailcap.findmatch(entries, "a/b", "view", value, [f"name={value}"])
    return {"its command": ("sh", command.encode())} if command else {}


def pipeline(value: str) -> Outputs:
    template = importlib.import_module("pipes").Template()
    template.append("filter", "--")
    return launches(lambda: template.copy(f"./{value}", f"./{value}"))


QUOTERS = {"shlex.quote": quote, "shlex.join": join, "subprocess.list2cmdline": list2cmdline}
CALLERS = {"ctypes.util.find_library": find_library, "platform.architecture": architecture}
CALLERS |= {"pydoc.pipepager": pipepager}
# These two modules end with 3.12.
CALLERS |= {"mailcap.findmatch": findmatch} if has_module("mailcap") else {}
CALLERS |= {"pipes.Template.copy": pipeline} if has_module("pipes") else {}


def through_each(functions: dict[str, Any], value: str) -> object:
    routes = [Route(f"{name}(value)", it) for name, it in functions.items()]
    return through(routes, unless_nul(value))


def fuzz_word(value: str) -> object:
    """A word that is quoted for a command line."""
    return through_each(QUOTERS, value)


def fuzz_argument(value: str) -> object:
    """A value that a function passes to a program."""
    return through_each(CALLERS, value)


def plain_call(call: Call) -> Spelled:
    label, output = route_of(call)
    if not (function := (QUOTERS | CALLERS).get(label.removesuffix("(value)"))):
        return None
    return f"got = {function.__name__}(data).get({output!a}, [None])[-1]"
