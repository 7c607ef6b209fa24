"""Which values of a mail are well-formed. Two readers owe the same reading only of those.

It is narrower than the RFCs where the reference is known to misread them.
"""

import binascii
import calendar
import re
from urllib.parse import unquote_to_bytes

LONGEST = 2000
CHARSET = r"utf-8|us-ascii|iso-8859-[12]|koi8-r"
BASE64 = r"(?:[a-z\d+/]{4})*(?:[a-z\d+/]{2}==|[a-z\d+/]{3}=)?"
ENCODED = rf"(?<!\S)=\?({CHARSET})\?(?:q\?((?:[\w!*+/.-]|=[\da-f]{{2}})+)|b\?({BASE64}))\?=(?!\S)"
QUOTED = r'"(?:[^"\\\n]|\\.)*"'
TOKEN = r"[\w!#$%&'*+.^`{|}~-]+"
# RFC 5322, section 3.4, on one letter for each token.
LETTERS = {"q": QUOTED, "c": r"\((?:[^()\\]|\\.)*\)", "l": r"\[[\w.]+\]", "e": "\0"}
LETTERS |= {"a": r"[\w!#$%&'*+/=?^`{|}~-]+", "s": r"\s+"}
LEXER = "|".join(f"(?P<{letter}>{it})" for letter, it in LETTERS.items())
ADDRESS = r"a(\.a)*@(a(\.a)*|l)"
PHRASE = r"(q[sc]*|[ae][ae.sc]*)"
MAILBOX = rf"[sc]*({ADDRESS}|{PHRASE}?<{ADDRESS}>)[sc]*"
MAILBOXES = rf"({MAILBOX},)*({MAILBOX}|s?{PHRASE}:(({MAILBOX},)*{MAILBOX}|s?);s?)"
MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
DATE = rf"(?:(?:mon|tue|wed|thu|fri|sat|sun),\s+)?(\d\d?)\s+({MONTHS.replace(' ', '|')})\s+"
DATE += r"(19[7-9]\d|2\d\d\d|[0-47-9]\d)\s+(?:[01]\d|2[0-3])(?::[0-5]\d){1,2}\s+"
DATE += r"(?:[+-](?:0\d|1[0-4])[0-5]\d|ut|gmt|[ecmp][sd]t)(?:\s+\([\w ]*\))?\s*"
FLAGS = re.ASCII | re.IGNORECASE


def is_printable(data: bytes, charset: str) -> bool:
    text = data.decode(charset, "replace")
    return text.isprintable() and text != "" and "\ufffd" not in text


def masked(value: str) -> str | None:
    """Printable text, with a NUL in the place of each encoded word."""

    def mask(word: re.Match[str]) -> str:
        data = binascii.a2b_qp(word[2]) if word[2] else binascii.a2b_base64(word[3])
        return "\0" if is_printable(data, word[1]) else word[0]

    if len(value) > LONGEST or re.search(r"[^ -~\t\r\n]", value):
        return None
    text = re.sub(ENCODED, mask, value, flags=FLAGS)
    return None if "=?" in text else text


def is_text(value: str) -> bool:
    return masked(value) is not None


def letters(value: str) -> str:
    return re.sub(LEXER, lambda it: it.lastgroup or "", masked(value) or "", flags=FLAGS)


def is_addresses(value: str) -> bool:
    return bool(re.fullmatch(MAILBOXES, letters(value)))


def has_plain_names(value: str) -> bool:
    """Readers may differ on whether a comment is a name, and on encoded words in quotes."""
    return "c" not in letters(value) and letters(value).count("e") == (masked(value) or "").count(
        "\0"
    )


def is_date(value: str) -> bool:
    if not (date := re.fullmatch(DATE, value, FLAGS)):
        return False
    month = MONTHS.split().index(date[2].lower()) + 1
    return 1 <= int(date[1]) <= calendar.monthrange(int(date[3]), month)[1]


def has_parameters(value: str, slashes: int) -> bool:
    """RFC 2045, section 5.1, with no comments; and RFC 2231, in UTF-8."""
    parameter = rf";\s*([a-z][\w-]*)(\*\d)?(\*?)=({TOKEN}|{QUOTED})\s*"
    whole = rf"{'/'.join([TOKEN] * (slashes + 1))}\s*(?:{parameter})*;?\s*"
    if masked(value) != value or not re.fullmatch(whole, value, FLAGS):
        return False
    sections: dict[str, list[tuple[str, str, str]]] = {}
    for name, number, star, text in re.findall(parameter, value, FLAGS):
        sections.setdefault(name.lower(), []).append((number, star, text))
    return all(is_one_parameter(*zip(*it, strict=True)) for it in sections.values())


def is_one_parameter(*columns: tuple[str, ...]) -> bool:
    numbers, stars, texts = columns
    if numbers not in (("",), tuple(f"*{it}" for it in range(len(numbers)))):
        return False
    if not any(stars):
        return True
    section = r"(?:[\w.-]|%[\da-f]{2})+"
    encoded = re.fullmatch(rf"utf-8'[a-z]*'({section}(?: {section})*)", " ".join(texts), FLAGS)
    data = unquote_to_bytes(encoded[1].replace(" ", "")) if encoded else b""
    return all(stars) and is_printable(data, "utf-8")


def is_body(text: str, encoding: str) -> bool:
    """RFC 2045, section 6."""
    if encoding == "base64":
        return bool(re.fullmatch(BASE64, re.sub(r"\r?\n", "", text), FLAGS))
    if encoding == "quoted-printable":
        return not re.search(r"[^ -~\t\r\n]|=(?![\da-f]{2}|\r?\n)|[ \t]\r?(\n|\Z)", text, FLAGS)
    return encoding in ("7bit", "8bit", "binary")
