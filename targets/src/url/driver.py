"""The ways in which callers take URLs apart and put them together. Nothing is fetched."""

import encodings.idna
import urllib.parse
import urllib.request
from collections.abc import Callable
from collections.abc import Iterator
from functools import partial
from typing import Any

from reading import Member
from routes import Outputs
from routes import Route
from routes import field
from routes import read_value
from routes import through

# Loaded before the jail closes, since it needs a C module.
IDNA_CODEC = encodings.idna
EXAMINED = (
    "urlsplit urlparse urljoin urldefrag quote quote_plus urlencode parse_qs parse_qsl unquote"
    " unquote_plus unquote_to_bytes quote_from_bytes urlunparse urlunsplit"
)


def forget_results() -> None:
    """urlsplit remembers them, which would make a second run seem free."""
    vars(urllib.parse)["clear_cache"]()


def split(archive: str) -> Iterator[Member]:
    forget_results()
    parts = urllib.parse.urlsplit(read_value(archive))
    values = parts.scheme, parts.netloc, (parts.hostname or "").lower(), *parts[2:]
    names = "scheme", "authority", "host", "path", "query", "fragment"
    return map(field, names, values)


def host(archive: str) -> Iterator[Member]:
    """A caller checks the host that a parser found, and then connects to its IDNA form."""

    def emit(parse: Callable[[str], Any], value: str) -> Outputs:
        forget_results()
        name = (parse(f"http://{value}/").hostname or "").encode("idna")
        return {"its hostname": ("url", (b"//[%s]/" if b":" in name else b"//%s/") % name)}

    parsers = urllib.parse.urlsplit, urllib.parse.urlparse
    return through((Route(f"{it.__name__}(url)", partial(emit, it)) for it in parsers), archive)


def component(archive: str) -> Iterator[Member]:
    def emit(query: Callable[[str], str], value: str) -> Outputs:
        parts = "http", "example.invalid", "/", "", query(value), ""
        return {
            "urlunparse()": ("url", urllib.parse.urlunparse(parts).encode()),
            "urlunsplit()": ("url", urllib.parse.urlunsplit((*parts[:3], *parts[4:])).encode()),
        }

    queries: dict[str, Callable[[str], str]] = {
        "quote(value)": urllib.parse.quote,
        "quote_plus(value)": urllib.parse.quote_plus,
        "quote_from_bytes(value)": lambda it: urllib.parse.quote_from_bytes(it.encode()),
        "urlencode({value: value})": lambda it: urllib.parse.urlencode({it: it}),
        "urlencode({key: [value]})": lambda it: urllib.parse.urlencode({"key": [it]}, doseq=True),
    }
    return through((Route(label, partial(emit, it)) for label, it in queries.items()), archive)


def media_type(archive: str) -> Iterator[Member]:
    def emit(value: str) -> Outputs:
        request = urllib.request.Request(f"data:{value},")
        with urllib.request.DataHandler().data_open(request) as reply:
            lines = "".join(f"{name}: {text}\r\n" for name, text in reply.headers.raw_items())
            return {"its headers": ("headers", f"{lines}\r\n".encode())}

    forget_results()
    return through([Route("urlopen(data_url)", emit)], archive)


def resolve(archive: str) -> Iterator[Member]:
    forget_results()
    value, parse = read_value(archive), urllib.parse
    for function in parse.unquote, parse.unquote_plus, parse.unquote_to_bytes, parse.urldefrag:
        yield field(function.__name__, function(value))
    yield field("parse_qs", parse.parse_qs(value))
    yield field("urljoin", parse.urljoin("http://example.invalid/a/b", value))


def is_documented(error: BaseException) -> bool:
    return isinstance(error, ValueError)


def gaps() -> Iterator[str]:
    for name in urllib.parse.__all__:
        if name.islower() and name not in EXAMINED.split():
            yield f"urllib.parse.{name} was not examined: stdfuzz does not know how to call it"
