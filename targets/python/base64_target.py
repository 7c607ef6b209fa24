"""base64, binascii and quopri: against data-encoding and quoted_printable, and read back."""

import base64
import binascii
import codecs
import io
import quopri
import re
import string
from typing import Any

from reading import Unavailable

LIBRARY = "base64"
MODULES = ["base64", "quopri", "encodings.uu_codec"]
SEEDS = ["c29tZSB0ZQ==", "ONXW2ZI=", "EDNMQP8=", "736F6D65", "c29t\nZSB0\n"]
SEEDS += ["cafe=E9 and a soft=\r\n breaks\r\n", "F)Po,+EV:2F8", "b8l^BAarGT", "$<V]M90``\n"]
TOKENS = ["=", "==", "=\r\n", "=3D", "=20", "AAAA", "    ", "\0\0\0\0", "<~", "~>"]
REFERENCE = {
    "strict": "base64",
    "lenient": "base64:lenient",
    "other_bases": "base64",
    "encode": "base64:write",
    "unquote": "quopri",
}
# binascii.Error is one.
RAISES = (ValueError,)
SKIPS = (Unavailable,)
WEIGHTS = {"strict": 3, "lenient": 3, "other_bases": 3, "base85": 2, "quote": 2, "ascii85": 2}
WEIGHTS |= {"written": 0}
OPTIONS: dict[str, list[Any]] = {
    "altchars": ["", "-_"],
    "reader": ["b64decode", "standard_b64decode", "urlsafe_b64decode", "decodebytes"],
    "decoder": ["b32decode", "b32hexdecode", "b16decode"],
    "casefold": [False, True],
    "encoder": [f"{it}encode" for it in ("b64", "urlsafe_b64", "b32", "b32hex", "b16")],
    "name": ["b85", "z85", "a85"],
    "adobe": [False, True],
    "foldspaces": [False, True],
    "pad": [False, True],
    "wrapcol": [0, 1, 7],
    "quotetabs": [False, True],
    "header": [False, True],
    "newline": ["\n", "\r\n", ""],
}
MINOR = ["long_lines"]
LOWER, UPPER = string.ascii_lowercase, string.ascii_uppercase
DIGITS = {
    "a85": "".join(map(chr, range(33, 118))),
    "b85": string.digits + UPPER + LOWER + "!#$%&()*+-;<=>?@^_`{|}~",
    "z85": string.digits + LOWER + UPPER + ".-:+=^!/*?&<>()[]{}@%$#",
}


def function(name: str) -> Any:
    if not hasattr(base64, name):
        raise Unavailable(f"this Python has no base64.{name}")
    return getattr(base64, name)


def fuzz_strict(data: bytes, altchars: str = "") -> bytes:
    """base64.b64decode, with validate."""
    return base64.b64decode(data, altchars or None, validate=True)


def fuzz_lenient(data: bytes, reader: str = "b64decode") -> object:
    """base64.b64decode and its like."""
    return getattr(base64, reader)(data)


def fuzz_other_bases(data: bytes, decoder: str = "b32decode", casefold: bool = False) -> object:
    """base64.b32decode, b32hexdecode and b16decode."""
    return getattr(base64, decoder)(data, casefold=casefold)


def fuzz_encode(data: bytes, encoder: str = "b64encode") -> object:
    """base64.b64encode and its like."""
    return getattr(base64, encoder)(data)


def fuzz_base85(data: bytes, name: str = "b85") -> object:
    """base64.b85decode, z85decode and a85decode."""
    return function(f"{name}decode")(data)


def reference_base85(data: bytes, name: str = "b85") -> bytes:
    """Five digits are four bytes. A last group that is short gives one byte less than it has."""
    text, decoded = data.decode("ascii"), bytearray()
    if name == "a85":
        text = re.sub(r"[ \t\n\r\v]", "", text)
    for group in re.findall("(?s)z|.{1,5}" if name == "a85" else "(?s).{1,5}", text):
        digits = "!!!!!" if (name, group) == ("a85", "z") else group
        padded = digits.ljust(5, DIGITS[name][-1])
        number = sum(DIGITS[name].index(it) * 85**at for at, it in enumerate(padded[::-1]))
        if number >> 32 or len(digits) == 1:
            raise ValueError("a group stands for no bytes")
        decoded += number.to_bytes(4, "big")[: len(digits) - 1]
    return bytes(decoded)


def fuzz_write85(data: bytes, name: str = "b85") -> object:
    """base64.b85encode, z85encode and a85encode, read back."""
    return function(f"{name}decode")(function(f"{name}encode")(data))


def reference_write85(data: bytes, name: str = "b85") -> bytes:
    return data


def fuzz_ascii85(data: bytes, adobe: bool, foldspaces: bool, pad: bool, wrapcol: int) -> object:
    """base64.a85encode with its options, read back."""
    text = base64.a85encode(data, adobe=adobe, foldspaces=foldspaces, pad=pad, wrapcol=wrapcol)
    return {
        "data": base64.a85decode(text, adobe=adobe, foldspaces=foldspaces),
        "long_lines": [it for it in text.split() if wrapcol and len(it) > max(wrapcol, 1 + adobe)],
    }


def reference_ascii85(
    data: bytes, adobe: bool, foldspaces: bool, pad: bool, wrapcol: int
) -> object:
    return {"data": data + bytes(-len(data) % 4 * pad), "long_lines": []}


def fuzz_unquote(data: bytes) -> bytes:
    """quopri.decodestring."""
    return quopri.decodestring(data)


def with_newline(data: bytes, newline: str) -> bytes:
    """The writer documents that text has one kind of line end. With none, the data is binary."""
    return re.sub(rb"\r\n?|\n", newline.encode(), data) if newline else data


def fuzz_quote(data: bytes, quotetabs: bool, header: bool, newline: str) -> object:
    """quopri.encodestring and binascii.b2a_qp, read back."""
    if newline:
        text = quopri.encodestring(with_newline(data, newline), quotetabs, header)
    else:
        text = binascii.b2a_qp(data, quotetabs, istext=False, header=header)
    return {
        "data": quopri.decodestring(text, header),
        "unquoted": re.findall(rb"[^\t\r\n -~]|[ \t](?=[\r\n]|\Z)", text),
        "long_lines": [it for it in text.splitlines() if len(it) > 76],
    }


def reference_quote(data: bytes, quotetabs: bool, header: bool, newline: str) -> object:
    return {"data": with_newline(data, newline), "unquoted": [], "long_lines": []}


def fuzz_other_routes(data: bytes) -> object:
    """Files, lines, text for bytes, hexlify and uuencode, read back."""
    lines, quoted, from_lines, from_quoted = (io.BytesIO() for _ in range(4))
    base64.encode(io.BytesIO(data), lines)
    base64.decode(io.BytesIO(lines.getvalue()), from_lines)
    quopri.encode(io.BytesIO(data.replace(b"\r", b"")), quoted, quotetabs=False)
    quopri.decode(io.BytesIO(quoted.getvalue()), from_quoted)
    with_digits = base64.b32encode(memoryview(data)).replace(b"O", b"0").replace(b"I", b"1")
    return {
        "file": from_lines.getvalue(),
        "quoted_file": from_quoted.getvalue(),
        "lines": [lines.getvalue(), base64.encodebytes(data)],
        "altchars": base64.b64decode(base64.b64encode(data, b"/+").decode(), "/+"),
        "digits": base64.b32decode(with_digits, map01="I"),
        "hex": binascii.unhexlify(binascii.hexlify(data, ":", -3).replace(b":", b"")),
        "uu": codecs.decode(codecs.encode(data, "uu"), "uu"),
        "backtick": binascii.a2b_uu(binascii.b2a_uu(data[:45], backtick=True)),
    }


def reference_other_routes(data: bytes) -> object:
    lines = re.sub(rb".{1,76}", rb"\g<0>\n", base64.standard_b64encode(data))
    same = dict.fromkeys(["file", "altchars", "digits", "hex", "uu"], data)
    others = {"quoted_file": data.replace(b"\r", b""), "lines": [lines] * 2, "backtick": data[:45]}
    return same | others


def fuzz_written(
    data: bytes, adobe: bool, foldspaces: bool, pad: bool, wrapcol: int, header: bool
) -> object:
    """What the other entry points only read back."""
    return {
        "a85": base64.a85encode(data, adobe=adobe, foldspaces=foldspaces, pad=pad, wrapcol=wrapcol),
        "b85": base64.b85encode(data, pad),
        "quopri": quopri.encodestring(data, header=header),
        "uu": codecs.encode(data, "uu"),
    }


def fuzz_unframe(data: bytes) -> object:
    """binascii.a2b_uu, the uu codec, and Ascii85 in Adobe's frame."""
    if data.endswith(b">"):
        return base64.a85decode(data, adobe=True, foldspaces=True)
    if b"\n" in data[:-1]:
        return codecs.decode(data, "uu")
    return binascii.a2b_uu(data), codecs.decode(b"begin 666 a\n" + data + b"end\n", "uu")
