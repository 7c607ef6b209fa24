"""plistlib: binary and XML property lists."""

import plistlib
from pathlib import Path
from xml.parsers.expat import ExpatError

from plain import Call
from plain import Spelled
from reading import ACCOUNT as ACCOUNT
from reading import Options
from reading import Source
from reading import Twin

INPUT = REFERENCE = "plist"
LIBRARY = "plistlib"
MODULES = [LIBRARY]
RAISES = (ValueError, ExpatError)
WEIGHTS = {"load": 8, "loads": 1}


def fuzz_load(file: Path) -> object:
    """plistlib.load."""
    return plistlib.load(Source(file))


def fuzz_loads(data: bytes) -> object:
    """plistlib.loads."""
    return plistlib.loads(data)


def twin(entry: str, options: Options) -> Twin:
    return ("load", options) if entry == "loads" else None


def plain_call(call: Call) -> Spelled:
    given = "load(io.BytesIO(data))" if call.entry == "load" else "loads(data)"
    return f"got = plistlib.{given}", call.place
