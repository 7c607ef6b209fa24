"""The text codecs: against Rust's and the idna crate, in pieces against whole, and read back."""

import codecs
import io
import re
import stringprep
import unicodedata
from functools import partial
from typing import Any

PLAIN = ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "gb18030"]
ESCAPES = ["unicode_escape", "raw_unicode_escape"]
LEGACY = ["ascii", "latin-1", "cp1252", "shift_jis", "euc_jis_2004", "euc_kr", "big5hkscs"]
LEGACY += ["iso2022_jp", "iso2022_jp_2004", "iso2022_kr", "hz"]
PUNYCODE = (
    "segregate insertion_unsort T generate_generalized_integer adapt generate_integers"
    " punycode_encode decode_generalized_number insertion_sort punycode_decode"
)
PROHIBITED = "c12", "c22", "c3", "c4", "c5", "c6", "c7", "c8", "c9"

LIBRARY = "codecs"
MODULES = ["codecs", "encodings.idna", "encodings.unicode_escape"]
MODULES += [f"encodings.utf_{it}" for it in ("7", "8", "8_sig", "16", "32")]
# Not the two scans of its encoder, whose million steps on the longest label are no hang.
MODULES += [f"encodings.punycode:{PUNYCODE.replace(' ', ',')}"]
SAMPLE = "caf\xe9 \u5b66\u56fd\n\U0001f600"
SEEDS = [b"plain text", "b\xfccher.example".encode(), b"xn--bcher-kva.example", b"bcher-kva"]
SEEDS += ["\u05d0\u05d1.example".encode(), rb"a\n\x41\u00e9\N{DIGIT ONE}"]
SEEDS += [SAMPLE.encode(it) for it in ("utf-8", "utf-8-sig", "utf-16", "utf-32", "utf-7")]
SEEDS += [SAMPLE.encode(it, "ignore") for it in ("shift_jis", "iso2022_jp", "hz", "gb18030")]
TOKENS = [b"\xfe\xff", b"\0\0\xfe\xff", b"\xed\xa0\x80", b"\0\xd8", b"\0\xdc", b"\\U0010ffff"]
REFERENCE = {"decode": "utf", "from_punycode": "punycode", "to_punycode": "punycode:write"}
RAISES = (UnicodeError,)
WEIGHTS = {"decode": 2, "decode_in_pieces": 6, "encode_in_pieces": 3, "write": 2, "to_idna": 3}
OPTIONS: dict[str, list[Any]] = {
    "utf": ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"],
    "handler": ["strict", "replace", "ignore", "backslashreplace"],
    "encoding": [*PLAIN, *ESCAPES, *LEGACY, "idna", "utf-7"],
    "charset": [*PLAIN, *ESCAPES, *LEGACY, "idna"],
    "lossless": [*PLAIN, "utf-7", "unicode_escape", "punycode"],
    "stream": PLAIN[:-1],
    "errors": [
        "strict",
        "replace",
        "ignore",
        "backslashreplace",
        "surrogateescape",
        "surrogatepass",
    ],
    "fallback": ["strict", "replace", "xmlcharrefreplace", "namereplace", "surrogateescape"],
    "size": [1, 3],
}
# The rest goes in one piece, since a codec may look at all that it holds back for each.
IN_PIECES = 60


def fuzz_decode(data: bytes, utf: str = "utf-8", handler: str = "strict") -> str:
    """bytes.decode, from a UTF encoding."""
    return data.decode(utf, handler)


def fitting(data: bytes, encoding: str) -> bytes:
    """In pieces, a vast label and a missing byte order mark are refused on purpose."""
    if encoding == "idna":
        return data[:1024]
    if encoding not in ("utf-16", "utf-32"):
        return data
    mark = "".encode(encoding)
    return data if data.startswith((mark, mark[::-1])) else mark + data


def handler_for(encoding: str, wanted: str) -> str:
    """IDNA is documented to have only one."""
    return "strict" if encoding == "idna" else wanted


def fuzz_decode_in_pieces(data: bytes, encoding: str, errors: str, size: int) -> str:
    """An incremental decoder, whose state goes to a new one after each piece."""
    make = partial(codecs.getincrementaldecoder(encoding), handler_for(encoding, errors))
    whole = fitting(data, encoding)
    decoder, text = make(), ""
    for at in range(0, min(len(whole), IN_PIECES), size):
        text += decoder.decode(whole[at : at + size])
        state, decoder = decoder.getstate(), make()
        decoder.setstate(state)
    return text + decoder.decode(whole[IN_PIECES:], final=True)


def reference_decode_in_pieces(data: bytes, encoding: str, errors: str, size: int) -> str:
    return fitting(data, encoding).decode(encoding, handler_for(encoding, errors))


def fuzz_encode_in_pieces(data: bytes, charset: str, fallback: str, size: int) -> bytes:
    """An incremental encoder, whose state goes to a new one after each piece."""
    make = partial(codecs.getincrementalencoder(charset), handler_for(charset, fallback))
    text = data.decode(errors="surrogateescape")
    encoder, encoded = make(), b""
    for at in range(0, min(len(text), IN_PIECES), size):
        encoded += encoder.encode(text[at : at + size])
        state, encoder = encoder.getstate(), make()
        encoder.setstate(state)
    return encoded + encoder.encode(text[IN_PIECES:], final=True)


def reference_encode_in_pieces(data: bytes, charset: str, fallback: str, size: int) -> bytes:
    return data.decode(errors="surrogateescape").encode(charset, handler_for(charset, fallback))


def coded(data: bytes, charset: str, is_reused: bool) -> object:
    text, whole = data.decode(errors="replace"), fitting(data, charset)
    encoder = codecs.getincrementalencoder(charset)(handler_for(charset, "replace"))
    decoder = codecs.getincrementaldecoder(charset)(handler_for(charset, "replace"))
    if is_reused:
        encoder.encode(text)
        encoder.reset()
        decoder.decode(whole)
        decoder.reset()
    return {"encoded": encoder.encode(text, True), "decoded": decoder.decode(whole, True)}


def fuzz_after_reset(data: bytes, charset: str) -> object:
    """An incremental encoder and decoder, after the same data and reset."""
    return coded(data, charset, is_reused=True)


def reference_after_reset(data: bytes, charset: str) -> object:
    """New ones."""
    return coded(data, charset, is_reused=False)


def fuzz_write(data: bytes, lossless: str = "utf-8") -> object:
    """str.encode and surrogateescape, read back."""
    halves = data.decode(errors="replace").partition(" ")
    return {
        "text": data.decode(errors="replace").encode(lossless).decode(lossless),
        "iterated": "".join(codecs.iterdecode(codecs.iterencode(halves, "utf-16"), "utf-16")),
        "bytes": data.decode(errors="surrogateescape").encode(errors="surrogateescape"),
    }


def reference_write(data: bytes, lossless: str = "utf-8") -> object:
    return dict.fromkeys(["text", "iterated"], data.decode(errors="replace")) | {"bytes": data}


def fuzz_stream(data: bytes, stream: str = "utf-8", size: int = 1) -> object:
    """A StreamWriter, read back by a StreamReader."""
    text, file = data.decode(errors="replace"), io.BytesIO()
    writer = codecs.getwriter(stream)(file)
    writer.write(text[:size])
    writer.writelines([text[size:]])
    reader = codecs.getreader(stream)(io.BytesIO(file.getvalue()))
    start, line = reader.read(size, size), reader.readline()
    return [start, line, reader.readline(keepends=False), reader.read()]


def reference_stream(data: bytes, stream: str = "utf-8", size: int = 1) -> object:
    text = data.decode(errors="replace")
    first, second, *rest = [*text[size:].splitlines(keepends=True), "", ""]
    return [text[:size], first, "".join(second.splitlines()), "".join(rest)]


def fuzz_from_punycode(data: bytes) -> str:
    """bytes.decode, from Punycode."""
    return data.decode("punycode")


def fuzz_to_punycode(data: bytes) -> bytes:
    """str.encode, to Punycode."""
    return data.decode(errors="replace").encode("punycode")


def fuzz_to_idna(data: bytes) -> bytes:
    """str.encode, to IDNA."""
    return data.decode().encode("idna")


def prepared(label: str) -> str:
    """RFC 3491."""
    kept = (stringprep.map_table_b2(it) for it in label if not stringprep.in_table_b1(it))
    label = unicodedata.ucd_3_2_0.normalize("NFKC", "".join(kept))
    tables = [getattr(stringprep, f"in_table_{it}") for it in PROHIBITED]
    if any(map(stringprep.in_table_d1, label)):
        tables.append(stringprep.in_table_d2)
        if not (stringprep.in_table_d1(label[0]) and stringprep.in_table_d1(label[-1])):
            raise UnicodeError("it does not start and end from right to left")
    if any(table(it) for it in set(label) for table in tables):
        raise UnicodeError("a character is prohibited")
    return label


def reference_to_idna(data: bytes) -> bytes:
    """RFC 3490, section 4.1, without the rules for host names."""
    labels = re.split("[.\u3002\uff0e\uff61]", data.decode())
    for at, label in enumerate(labels[: len(labels) - (not labels[-1])]):
        labels[at] = label if label.isascii() else prepared(label)
        if not labels[at].isascii():
            if labels[at].startswith("xn--"):
                raise UnicodeError("it has the prefix already")
            labels[at] = "xn--" + labels[at][:64].encode("punycode").decode()
        if not 0 < len(labels[at]) < 64:
            raise UnicodeError("a label is empty or too long")
    return ".".join(labels).encode()


def fuzz_from_idna(data: bytes) -> str:
    """bytes.decode, from IDNA."""
    return data.decode("idna")


def reference_from_idna(data: bytes) -> str:
    """RFC 3490, section 4.2. The codec refuses a label where the RFC leaves it as it is."""
    labels = data.decode("ascii").split(".")
    for at, label in enumerate(labels):
        if label.lower().startswith("xn--"):
            labels[at] = label[4:64].encode().decode("punycode")
            if (
                reference_to_idna(labels[at].encode(errors="replace")).lower()
                != label.lower().encode()
            ):
                raise UnicodeError("it is not what its own text is encoded as")
        if len(label) > 1024 and b"xn--" in data.lower():
            raise UnicodeError("a label is far too long")
    return ".".join(labels)
