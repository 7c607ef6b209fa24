"""What a caller sees in a message: all of it, or the part that the reference sees too."""

import datetime
import email.header
import email.iterators
import email.message
import email.policy
import re
from collections.abc import Callable
from collections.abc import Iterator
from email.errors import HeaderParseError
from email.header import decode_header
from email.header import make_header
from email.utils import collapse_rfc2231_value
from email.utils import getaddresses
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any

from mail_grammar import has_parameters
from mail_grammar import has_plain_names
from mail_grammar import is_addresses
from mail_grammar import is_body
from mail_grammar import is_date
from mail_grammar import is_text
from reading import Unavailable
from routes import methods_of

ADDRESSES = re.compile(r"(resent-)?(from|sender|to|cc|bcc)|reply-to", re.IGNORECASE)
SLASHES = {"content-type": 1, "content-disposition": 0}
STRUCTURED = "message-id", "references", "in-reply-to", "mime-version", "content-transfer-encoding"


def malformed() -> Exception:
    return Unavailable("the meaning of a header or a body that is not well-formed")


def parse(data: bytes, policy: str) -> Any:
    return email.message_from_bytes(data, policy=getattr(email.policy, policy))


def words(text: object) -> str:
    return " ".join(re.findall(r"[^ \t\r\n]+", str(text)))


def raw(part: Any, name: str) -> list[str]:
    return [value for key, value in part.raw_items() if key.lower() == name]


def stored(value: str) -> bytes:
    return words(value).encode("ascii", "surrogateescape")


def body_of(part: Any) -> bytes:
    return bytes(part.get_payload(decode=True)).replace(b"\r\n", b"\n")


def tree(part: Any) -> dict[str, object]:
    headers = [{"name": name, "value": stored(value)} for name, value in part.raw_items()]
    if not all(has_parameters(it, 1) for it in raw(part, "content-type")):
        return {"headers": headers, "type": malformed()}
    fields = {"headers": headers, "type": part.get_content_type(), "filename": malformed()}
    if all(has_parameters(it, 0) for it in raw(part, "content-disposition")):
        fields["filename"] = part.get_filename()
    if part.is_multipart():
        return fields | {"parts": [tree(it) for it in part.get_payload()]}
    encoding = [*raw(part, "content-transfer-encoding"), "7bit"][0].lower()
    # As it is stored: get_payload() would decode the charset.
    is_sound = is_body(vars(part)["_payload"], encoding)
    return fields | {"parts": [], "body": body_of(part) if is_sound else malformed()}


def text_of(header: Any) -> str:
    return words(header if hasattr(header, "name") else make_header(decode_header(header)))


def mailboxes(header: Any) -> list[dict[str, str]]:
    if hasattr(header, "addresses"):
        return [
            {"address": it.addr_spec, "name": words(it.display_name)} for it in header.addresses
        ]
    if (pairs := getaddresses([header])) == [("", "")] and "@" in header.rpartition(":")[2]:
        raise HeaderParseError("getaddresses finds no address")
    return [{"address": it, "name": text_of(name)} for name, it in pairs if it]


def seconds(header: Any) -> int:
    date = header.datetime if hasattr(header, "name") else parsedate_to_datetime(header)
    return int(date.replace(tzinfo=date.tzinfo or datetime.timezone.utc).timestamp())


def parameters(header: Any) -> dict[str, str]:
    if hasattr(header, "params"):
        return dict(header.params)
    part = email.message.Message()
    part["Content-Type"] = header
    pairs = (part.get_params() or [])[1:]
    return {
        key: it if isinstance(it, str) else collapse_rfc2231_value(it) for key, it in pairs if key
    }


MEANINGS: dict[str, Callable[[Any], Any]] = {"addresses": mailboxes, "date": seconds}
MEANINGS |= {"parameters": parameters, "text": text_of}


def field_of(name: str) -> str:
    fields = dict.fromkeys(["date", "resent-date", "orig-date"], "date")
    fields |= dict.fromkeys(SLASHES, "parameters")
    return "addresses" if ADDRESSES.fullmatch(name) else fields.get(name, "text")


def meaning(name: str, value: str, policy: Any) -> dict[str, object]:
    """Of one header, as the policy's own functions give it."""
    if (field := field_of(name)) == "parameters":
        is_sound = has_parameters(value, SLASHES[name])
    elif field == "text":
        plain = r"(<[\w.-]+@[\w.-]+>\s*)+|1\.0|\w+"
        is_sound = bool(name not in STRUCTURED or re.fullmatch(plain, value)) and is_text(value)
    else:
        is_sound = is_date(value) if field == "date" else is_addresses(value)
    if not is_sound:
        return {field: malformed()}
    found = MEANINGS[field](policy.header_fetch_parse(name, value))
    if field == "addresses" and not has_plain_names(value):
        found = [{"address": it["address"]} for it in found]
    return {field: found}


@cache
def getters(owner: type) -> list[str]:
    """The methods that tell something of a part, and need no argument."""
    named = (it for it in methods_of(owner) if it.startswith(("get_", "is_", "iter_")))
    return [it for it in named if it not in ("get_all", "get_param", "get_charsets")]


@cache
def properties(owner: type) -> list[str]:
    """`address` is documented to raise unless `addresses` holds just one."""
    names = (it for it in dir(owner) if it[0] != "_" and it != "address")
    return [it for it in names if isinstance(getattr(owner, it), property)]


def shown(thing: Any) -> object:
    """A part counts as its number of headers, since it is shown in its own turn."""
    if isinstance(thing, (list, tuple, Iterator)):
        return [shown(it) for it in thing]
    if isinstance(thing, email.message.Message):
        return len(thing)
    if isinstance(thing, Exception):
        return type(thing).__name__
    if names := properties(thing.__class__):
        return {"text": str(thing)} | {it: shown(getattr(thing, it)) for it in names}
    return str(thing) if isinstance(thing, email.header.Header) else thing


def ask(part: Any, method: str) -> object:
    try:
        return shown(getattr(part, method)())
    except LookupError as error:
        if method != "get_content" or isinstance(error, IndexError):
            raise
        return None  # There is no handler for its type, or no codec for its charset.


def each_part(message: Any) -> Iterator[Any]:
    """With its headers parsed once, or each method would parse them again and multiply the work."""
    for part in message.walk():
        if isinstance(part, email.message.MIMEPart):
            vars(part)["_headers"] = part.items()
        yield part


def searches(message: Any) -> dict[str, object]:
    """The ways to find a header, a part or a line."""
    kinds = [("plain", "html"), ("html",)] if isinstance(message, email.message.MIMEPart) else []
    return {
        "bodies": [message.get_body(it) for it in kinds],
        "plain": email.iterators.typed_subpart_iterator(message, "text", "plain"),
        "lines": email.iterators.body_line_iterator(message),
        "named": [len(message.get_all(it)) for it in [*message][:2]],
    }


def everything(message: Any) -> list[object]:
    parts: list[object] = [
        {it: ask(part, it) for it in getters(part.__class__)}
        | {"headers": shown(part.items()), "decoded": part.get_payload(decode=True)}
        | {it: shown(getattr(part, it)) for it in ("preamble", "epilogue", "defects")}
        for part in each_part(message)
    ]
    return [*parts, {name: shown(it) for name, it in searches(message).items()}]
