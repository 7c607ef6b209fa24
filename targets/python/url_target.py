"""urllib.parse: splitting, quoting, IDNA hosts and data: URLs."""

import re
import urllib.parse
import urllib.request
from collections.abc import Callable
from collections.abc import Iterator
from functools import partial
from typing import Any

from plain import Call
from plain import Spelled
from plain import lines
from plain import route_of
from reading import ACCOUNT as ACCOUNT
from routes import Outputs
from routes import Route
from routes import through

INPUT = "value"
LIBRARY = "urllib"
MODULES = ["urllib.parse", "encodings.idna", "urllib.request:data_open"]
SEEDS = ["value", "http://user@example.invalid:80/a/b?c=d&e#f", "//[::1]/a/b"]
SEEDS += ["text/plain;base64", "a/../b?c=d+e&f=%C3%A9"]
TOKENS = ["http:", "xn--", ";base64", "::1", "%41", "..", ":80"]
WEIGHTS = {"split": 4, "host": 4, "component": 1, "media_type": 1, "resolve": 1}
WEIGHTS |= {"join": 1, "unsplit": 1, "quote": 1, "query": 1, "in_bytes": 1}
WEIGHTS |= {"written": 0}
REFERENCE = {"split": "url", "join": "urljoin"}
RAISES = (ValueError,)
OPTIONS: dict[str, list[Any]] = {
    "base": ["http://example.invalid/a/b;c?d", "http://example.invalid"],
    "parser": ["urlsplit", "urlparse"],
    "strict": [False, True],
    "blanks": [True, False],
    "most": [0, 2],
    "separator": ["&", ";"],
}
MINOR = ["joined_path", "joined_query"]

EXAMINED = (
    "urlsplit urlparse urljoin urldefrag quote quote_plus urlencode parse_qs parse_qsl unquote"
    " unquote_plus unquote_to_bytes quote_from_bytes urlunparse urlunsplit"
)


def forget_results() -> None:
    """urlsplit remembers them, which would make a second run seem free."""
    vars(urllib.parse)["clear_cache"]()


def fuzz_split(value: str) -> object:
    """urllib.parse.urlsplit."""
    forget_results()
    parts = urllib.parse.urlsplit(value)
    fields: dict[str, object] = {**parts._asdict(), "hostname": (parts.hostname or "").lower()}
    fields |= {"username": parts.username or "", "password": parts.password or ""}
    try:
        return fields | {"port": parts.port}
    except ValueError as error:
        return fields | {"port": error}


def fuzz_host(value: str) -> object:
    """A URL's host, as IDNA.

    A caller checks the host that a parser found, and then connects to its IDNA form.
    """

    def emit(parse: Callable[[str], Any], value: str) -> Outputs:
        forget_results()
        name = (parse(f"http://{value}/").hostname or "").encode("idna")
        return {"its hostname": ("url", (b"//[%s]/" if b":" in name else b"//%s/") % name)}

    parsers = urllib.parse.urlsplit, urllib.parse.urlparse
    return through((Route(f"{it.__name__}(url)", partial(emit, it)) for it in parsers), value)


def fuzz_component(value: str) -> object:
    """A quoted part of a URL."""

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
    return through((Route(label, partial(emit, it)) for label, it in queries.items()), value)


def fuzz_media_type(value: str) -> object:
    """A data: URL's media type."""

    def emit(value: str) -> Outputs:
        request = urllib.request.Request(f"data:{value},")
        with urllib.request.DataHandler().data_open(request) as reply:
            lines = "".join(f"{name}: {text}\r\n" for name, text in reply.headers.raw_items())
            return {"its headers": ("headers", f"{lines}\r\n".encode())}

    forget_results()
    return through([Route("urlopen(data_url)", emit)], value)


def fuzz_resolve(value: str) -> object:
    """urljoin, parse_qsl and unquote."""
    forget_results()
    parse = urllib.parse
    functions = parse.unquote, parse.unquote_plus, parse.unquote_to_bytes, parse.urldefrag
    results = {it.__name__: it(value) for it in (*functions, parse.parse_qs)}
    return results | {"urljoin": parse.urljoin("http://example.invalid/a/b", value)}


def fuzz_join(value: str, base: str) -> object:
    """urllib.parse.urljoin."""
    forget_results()
    scheme, netloc, path, query, fragment = urllib.parse.urlsplit(urllib.parse.urljoin(base, value))
    fields = {"scheme": scheme, "netloc": netloc, "fragment": fragment}
    return fields | {"joined_path": path, "joined_query": query}


def fuzz_unsplit(value: str, parser: str = "urlsplit") -> object:
    """A URL's parts, put together and split again."""
    forget_results()
    parse = getattr(urllib.parse, parser)
    return parse(parse(value).geturl())._asdict()


def reference_unsplit(value: str, parser: str = "urlsplit") -> object:
    return getattr(urllib.parse, parser)(value)._asdict()


def fuzz_written(value: str) -> object:
    """The text of quote, urlencode and urlunsplit."""
    parse, raw = urllib.parse, value.encode()
    return {
        "quoted": [parse.quote(value), parse.quote_plus(value), parse.quote_plus(raw, safe="/")],
        "query": parse.urlencode({value: [value, raw]}, doseq=True),
        "urls": [parse.urlsplit(value).geturl(), parse.urlparse(value, "a", False).geturl()],
    }


def fuzz_quote(value: str) -> object:
    """quote and urlencode, read back."""
    parse, raw = urllib.parse, value.encode()
    pairs = parse.urlencode({value: [value, raw]}, doseq=True)
    return {
        "quote": parse.unquote(parse.quote(value)),
        "quote_plus": parse.unquote_plus(parse.quote_plus(value)),
        "quote_from_bytes": parse.unquote_to_bytes(parse.quote_from_bytes(raw, safe="")),
        "pairs": parse.parse_qsl(parse.urlencode([(raw, raw)]), keep_blank_values=True),
        "urlencode": [*parse.parse_qs(pairs, keep_blank_values=True).items()],
    }


def reference_quote(value: str) -> object:
    same = dict.fromkeys(["quote", "quote_plus"], value)
    pairs = {"pairs": [(value, value)], "urlencode": [(value, [value, value])]}
    return same | pairs | {"quote_from_bytes": value.encode()}


def fuzz_query(
    value: str, strict: bool = False, blanks: bool = True, most: int = 0, separator: str = "&"
) -> object:
    """urllib.parse.parse_qsl."""
    limit = most or None
    return urllib.parse.parse_qsl(
        value, blanks, strict, "utf-8", "surrogateescape", limit, separator
    )


def reference_query(
    value: str, strict: bool = False, blanks: bool = True, most: int = 0, separator: str = "&"
) -> object:
    def unquoted(text: str) -> str:
        raw = text.replace("+", " ").encode()
        raw = re.sub(rb"%([0-9a-fA-F]{2})", lambda it: bytes([int(it[1], 16)]), raw)
        return raw.decode(errors="surrogateescape")

    fields = [it.partition("=") for it in value.split(separator)]
    if 0 < most < len(fields):
        raise ValueError("there are too many fields")
    if strict and value and not all(sign for _, sign, _ in fields):
        raise ValueError("a field has no value")
    kept = [it for it in fields if it[2] or (blanks and any(it))]
    return [(unquoted(name), unquoted(text)) for name, _, text in kept]


def views(url: Any) -> dict[str, object]:
    forget_results()
    parts = urllib.parse.urlparse(url)
    names = *parts._fields, "username", "password", "hostname", "port"
    found = {name: getattr(parts, name) for name in names}
    return found | {"url": parts.geturl(), "defragged": urllib.parse.urldefrag(url).geturl()}


def fuzz_in_bytes(value: str) -> object:
    """urlparse and urldefrag, on bytes."""
    found = views(value.encode("ascii", "replace"))
    return {name: it.decode() if isinstance(it, bytes) else it for name, it in found.items()}


def reference_in_bytes(value: str) -> object:
    return views(value.encode("ascii", "replace").decode())


def gaps() -> Iterator[str]:
    for name in urllib.parse.__all__:
        if name.islower() and name not in EXAMINED.split():
            yield f"urllib.parse.{name} was not examined: stdfuzz does not know how to call it"


QUERIES = {
    "quote_from_bytes(value)": "quote_from_bytes(data.encode())",
    "urlencode({key: [value]})": 'urlencode({"key": [data]}, doseq=True)',
}


def plain_call(call: Call) -> Spelled:
    label, output = route_of(call)
    start = "urllib.parse.clear_cache()" * (call.symptom == "superlinear")
    if call.entry == "split":
        field = call.place[0] if call.place else "port"
        views = {"hostname": '(it.hostname or "").lower()', "username": 'it.username or ""'}
        view = (views | {"password": 'it.password or ""'}).get(field, f"it.{field}")
        view = view if call.place or not call.failing else "it.hostname"
        return lines(start, "it = urllib.parse.urlsplit(data)", f"got = {view}")
    if call.entry == "host":
        parts = f'urllib.parse.{label.removesuffix("(url)") or "urlsplit"}(f"http://{{data}}/")'
        name = f'name = ({parts}.hostname or "").encode("idna")'
        return lines(start, name, 'got = (b"//[%s]/" if b":" in name else b"//%s/") % name')
    if call.entry == "component" and label:
        query = f"query = urllib.parse.{QUERIES.get(label, label.replace('value', 'data'))}"
        join = 'urlunparse(("http", "example.invalid", "/", "", query, ""))'
        join = (
            join if "parse" in output else 'urlunsplit(("http", "example.invalid", "/", query, ""))'
        )
        return lines(query, f"got = urllib.parse.{join}.encode()")
    if call.entry == "media_type":
        request = 'request = urllib.request.Request(f"data:{data},")'
        reply = "reply = urllib.request.DataHandler().data_open(request)"
        headers = '"".join("%s: %s\\r\\n" % it for it in reply.headers.raw_items())'
        return lines(start, request, reply, f'got = ({headers} + "\\r\\n").encode()')
    return None
