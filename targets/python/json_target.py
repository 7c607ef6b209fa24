"""json: the C scanner against serde_json, and against the Python scanner."""

import json
import json.decoder
import json.scanner
from typing import Any

LIBRARY = "json"
MODULES = ["json"]
SEEDS = ['{"name": "text", "list": [1, -2.5e3, true, false, null], "inner": {}}', '"\\u00e9\\n"']
TOKENS = ["NaN", "Infinity", "\\ud83d\\ude00", "\\u0000", "1E+2", "0.1"]
REFERENCE = {"loads": "json"}
# A JSONDecodeError, a UnicodeDecodeError, or the limit on an integer's digits.
RAISES = (ValueError,)
WEIGHTS = {"loads": 2, "in_python": 3}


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
