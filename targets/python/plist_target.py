"""plistlib: binary and XML property lists."""

import plistlib
import sys
from pathlib import Path
from xml.parsers.expat import ExpatError

from plain import WRITERS
from plain import Call
from plain import Spelled
from reading import ACCOUNT as ACCOUNT
from reading import Options
from reading import Source
from reading import Twin

INPUT = "plist"
REFERENCE = dict.fromkeys(["load", "loads", "write_and_read"], INPUT)
LIBRARY = "plistlib"
MODULES = [LIBRARY]
RAISES = (ValueError, ExpatError)
WEIGHTS = {"load": 8, "loads": 1, "write": 1, "write_and_read": 1, "to_be_written": 0}
OPTIONS = {"format": ["binary", "xml"]}


def fuzz_load(file: Path) -> object:
    """plistlib.load."""
    return plistlib.load(Source(file))


def fuzz_loads(data: bytes) -> object:
    """plistlib.loads."""
    return plistlib.loads(data)


def fuzz_write(data: bytes, format: str = "binary") -> bytes:
    """plistlib.dumps."""
    value = plistlib.loads(data)
    if not is_small(value):
        raise ValueError("it would be written many times over")
    try:
        return plistlib.dumps(value, fmt=getattr(plistlib, f"FMT_{format.upper()}"))
    except (TypeError, OverflowError) as error:  # documented, for what the format cannot hold
        raise ValueError(error) from error


def is_small(value: object) -> bool:
    """A value may share its parts, or hold itself."""
    parts = [value]
    for part in parts:
        if len(parts) > 256:
            return False
        parts += part.values() if isinstance(part, dict) else part if isinstance(part, list) else []
    return True


def fuzz_write_and_read(data: bytes, format: str = "binary") -> object:
    """plistlib.dumps, read back."""
    sys.audit("stdfuzz.written", b"")
    written = fuzz_write(data, format)
    sys.audit("stdfuzz.written", written)
    return plistlib.loads(written)


def fuzz_to_be_written(data: bytes, format: str = "binary") -> object:
    """The value that must be read back."""
    fuzz_write(data, format)
    return plistlib.loads(data)


def twin(entry: str, options: Options) -> Twin:
    plainer = {"loads": "load", "write_and_read": "to_be_written"}
    return (plainer[entry], options) if entry in plainer else None


def plain_call(call: Call) -> Spelled:
    if call.entry in WRITERS:
        return None
    given = "load(io.BytesIO(data))" if call.entry == "load" else "loads(data)"
    return f"got = plistlib.{given}", call.place
