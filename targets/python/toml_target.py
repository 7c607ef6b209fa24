"""tomllib, in 3.11 and later: against the toml crate."""

import importlib
import sys

from plain import Call
from plain import Spelled
from reading import Unavailable
from reading import has_module

INPUT = "text"
LIBRARY = "tomllib"
MODULES = ["tomllib"] if has_module("tomllib") else []
SEEDS = [
    'name = "text"\n[table]\nlist = [1, 2.5, true]\n',
    "[[a.b]]\nwhen = 2020-01-02T03:04:05Z # note\ninline = {c = 'd', e.f = 0x1f}\n[[a.b]]\n",
    'a = """\nb\\\n  \\u00e9"""\n"c" = \'\'\'d\'\'\'\ntime = 03:04:05.6\n',
]
REFERENCE = "toml:1.1" if sys.version_info >= (3, 15) else "toml"
# A TOMLDecodeError, or the limit on an integer's digits.
RAISES = (ValueError,)
SKIPS = (Unavailable,)


def fuzz_loads(text: str) -> object:
    """tomllib.loads."""
    if not MODULES:
        raise Unavailable("this Python has no tomllib module")
    return importlib.import_module("tomllib").loads(text)


def plain_call(call: Call) -> Spelled:
    return "import tomllib\ngot = tomllib.loads(data)", call.place
