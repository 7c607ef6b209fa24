"""json: the C scanner against serde_json, and against the Python scanner."""

import json
import json.decoder
import json.scanner
import sys
from typing import Any

LIBRARY = "json"
MODULES = ["json"]
SEEDS = ['{"name": "text", "list": [1, -2.5e3, true, false, null], "inner": {}}', '"\\u00e9\\n"']
TOKENS = ["NaN", "Infinity", "\\ud83d\\ude00", "\\u0000", "1E+2", "0.1"]
REFERENCE = {"loads": "json", "write_and_read": "json"}
# A JSONDecodeError, a UnicodeDecodeError, or the limit on an integer's digits.
RAISES = (ValueError,)
WEIGHTS = {"loads": 4, "in_python": 6, "write": 1, "write_and_read": 1, "to_be_written": 0}
# With an indent, the encoder that is written in Python does the work.
OPTIONS: dict[str, list[object]] = {"indent": [0, 1], "ensure_ascii": [True, False]}


def fuzz_loads(data: bytes) -> object:
    """json.loads."""
    return json.loads(data)


def fuzz_in_python(data: bytes) -> object:
    """json.loads, with the Python scanner."""
    decoder: Any = json.JSONDecoder()
    scope = vars(json.decoder)
    in_c = scope["scanstring"]
    decoder.parse_string = scope["scanstring"] = scope["py_scanstring"]
    decoder.scan_once = vars(json.scanner)["py_make_scanner"](decoder)
    try:
        return decoder.decode(data.decode(json.detect_encoding(data), "surrogatepass"))
    finally:
        scope["scanstring"] = in_c


def reference_in_python(data: bytes) -> object:
    return json.loads(data)


def fuzz_write(data: bytes, indent: int = 0, ensure_ascii: bool = True) -> bytes:
    """json.dumps."""
    options: Any = {"indent": indent, "sort_keys": True} if indent else {}
    return json.dumps(json.loads(data), ensure_ascii=ensure_ascii, **options).encode()


def fuzz_write_and_read(data: bytes, indent: int = 0, ensure_ascii: bool = True) -> object:
    """json.dumps, read back."""
    sys.audit("stdfuzz.written", b"")
    written = fuzz_write(data, indent, ensure_ascii)
    sys.audit("stdfuzz.written", written)
    return json.loads(written)


def twin(entry: str, options: dict[str, object]) -> tuple[str, dict[str, object]] | None:
    return ("to_be_written", options) if entry == "write_and_read" else None


def fuzz_to_be_written(data: bytes, indent: int = 0, ensure_ascii: bool = True) -> object:
    """The value that must be read back."""
    fuzz_write(data, indent, ensure_ascii)
    return json.loads(data)
