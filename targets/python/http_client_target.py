"""http.client: requests, tunnels, chunked bodies, and parsing of responses."""

import io
import sys
from array import array
from collections.abc import Callable
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from http.client import HTTPConnection
from http.client import HTTPException
from http.client import HTTPResponse
from pathlib import Path
from types import SimpleNamespace
from typing import IO
from typing import Any

from files import follow
from files import follow_copies
from headers import listed
from headers import spell_header
from plain import COSTS
from plain import Call
from plain import Spelled
from plain import lines
from plain import route_of
from plain import steps
from reading import ACCOUNT as ACCOUNT
from reading import Options
from reading import Script
from reading import Source
from reading import Twin
from routes import Outputs
from routes import Pair
from routes import Route
from routes import as_key
from routes import as_value
from routes import through
from routes import unknown_methods

INPUT = "value"
LIBRARY = "http.client"
MODULES = ["http.client", "email.feedparser"]
SEEDS = ["value", "HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\ndata"]
SEEDS += ["HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\ndata\r\n0\r\n\r\n"]
TOKENS = ["HTTP/1.1", "a: b", "Content-Length: ", "Transfer-Encoding: chunked", "100"]
TOKENS += ["HTTP/1.0", "Connection: close\r\n", "Connection: keep-alive\r\n", "Keep-Alive: 1\r\n"]
TOKENS += ["Proxy-Connection: keep-alive\r\n", "[::1]", ":80", "http://"]
WEIGHTS = {"header_value": 3, "header_name": 2, "request_method": 1, "request_path": 1}
WEIGHTS |= {"request_host": 2, "response": 6, "use_body": 1, "use_copy": 0}
WEIGHTS |= {"request_body": 1, "endless_reply": 1}
REFERENCE = {"response": "http", "request_body": "http-request"}
MINOR = ["will_close"]
OPTIONS: dict[str, list[object]] = {
    "method": ["GET", "HEAD"],
    "body": ["lines", "bytes", "text", "file", "text file", "array"],
    "repeated": ["last line", "all"],
    "is_tunnel": [False, True],
}
SCRIPT = [("read", 1), ("readline", 2), ("read1", 1), ("readinto", 1), ("peek_rest", 1)]
VERBS = [*dict(SCRIPT), "read_rest"]
RAISES = (HTTPException, ValueError)

EXAMINED = "request putrequest putheader endheaders set_tunnel connect getresponse response_class"
TAKES_NO_FIELD = "close send set_debuglevel get_proxy_response_headers"


def recorder(reply: IO[bytes]) -> Any:
    """Stands in for a socket."""
    it = SimpleNamespace(sent=bytearray(), makefile=lambda *_: reply, close=lambda: None)
    it.sendall, it.setsockopt = it.sent.__iadd__, lambda *_: None
    return it


def send(use: Callable[[HTTPConnection], object], host: str = "example.invalid") -> Outputs:
    connection, socket = HTTPConnection(host, 80), recorder(io.BytesIO(b"HTTP/1.1 200 OK\r\n\r\n"))
    vars(connection)["_create_connection"] = lambda *_: socket
    use(connection)
    return {"the request": ("request", bytes(socket.sent))} if socket.sent else {}


def put(method: str, path: str, headers: dict[str, str], connection: HTTPConnection) -> None:
    connection.putrequest(method, path)
    for name, value in headers.items():
        connection.putheader(name, value)
    connection.endheaders()


def put_several(headers: dict[str, str], connection: HTTPConnection) -> None:
    connection.putrequest("GET", "/")
    for name, value in headers.items():
        connection.putheader(name, "a", value, "a")
    connection.endheaders()


def request(method: str, path: str, headers: dict[str, str], connection: HTTPConnection) -> None:
    connection.request(method, path, headers=headers)


def tunnel(host: str, headers: dict[str, str], connection: HTTPConnection) -> None:
    connection.set_tunnel(host, 443, headers)
    connection.connect()


def header_routes(pair: Pair) -> Iterator[Route]:
    uses: dict[str, Callable[..., None]] = {
        "putheader(key, value)": partial(put, "GET", "/"),
        "putheader(key, a, value, a)": put_several,
        "request(headers={key: value})": partial(request, "GET", "/"),
        "set_tunnel(headers={key: value})": partial(tunnel, "example.invalid"),
    }

    def emit(use: Callable[..., None], value: str) -> Outputs:
        return send(partial(use, dict([pair(value)])))

    return (Route(label, partial(emit, use)) for label, use in uses.items())


def fuzz_header_name(value: str) -> object:
    """A request header's name."""
    return through(header_routes(as_key), value)


def fuzz_header_value(value: str) -> object:
    """A request header's value."""
    return through(header_routes(as_value), value)


def fuzz_request_method(value: str) -> object:
    """A request's method."""
    by_parts = Route("putrequest(value, path)", lambda it: send(partial(put, it, "/", {})))
    # request() adds a length for some methods, so it is given one.
    length = {"Content-Length": "0"}
    whole = Route("request(value, path)", lambda it: send(partial(request, it, "/", length)))
    return through([by_parts, whole], value)


def fuzz_request_path(value: str) -> object:
    """A request's path."""
    by_parts = Route("putrequest(method, value)", lambda it: send(partial(put, "GET", it, {})))
    whole = Route("request(method, value)", lambda it: send(partial(request, "GET", it, {})))
    return through([by_parts, whole], value)


def fuzz_request_host(value: str) -> object:
    """A request's or tunnel's host."""
    direct = Route("HTTPConnection(value)", lambda it: send(partial(put, "GET", "/", {}), it))
    tunnelled = Route("set_tunnel(value)", lambda it: send(partial(tunnel, it, {})))
    return through([direct, tunnelled], value)


def fuzz_request_body(value: str, body: str = "lines") -> object:
    """A request's body, with a length or in chunks."""
    data = value.encode() * 2  # an even length, for items of two bytes
    content: Any = {
        "lines": [b"", *data.splitlines(keepends=True)],
        "bytes": data,
        "text": data.decode("latin-1"),
        "file": io.BytesIO(data),
        "text file": io.StringIO(data.decode("latin-1"), newline=""),
        "array": array("H", data),
    }[body]
    sys.audit("stdfuzz.written", b"")
    sent = send(lambda it: it.request("POST", "/", content))
    sys.audit("stdfuzz.written", sent["the request"][1])
    return {"body": data, "unread": b""}


class Endless(io.RawIOBase):
    """A peer that sends its start, and then one part for ever."""

    def __init__(self, start: bytes, part: bytes) -> None:
        self.left, self.more = start, part * (1 + 8192 // len(part))

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        left = self.left or self.more
        size = min(len(buffer), len(left))
        buffer[:size], self.left = left[:size], left[size:]
        return size


def fuzz_endless_reply(value: str, repeated: str = "last line", is_tunnel: bool = False) -> object:
    """The start of a reply that never ends."""
    data = value.encode() or b"\n"
    part = data if repeated == "all" else data.splitlines(keepends=True)[-1]
    connection = HTTPConnection("example.invalid", 80)
    socket = recorder(io.BufferedReader(Endless(data, part)))
    vars(connection)["_create_connection"] = lambda *_: socket
    if is_tunnel:
        with suppress(OSError):  # the proxy refuses
            tunnel("example.invalid", {}, connection)
        return None
    connection.request("GET", "/")
    return connection.getresponse().read(100)


def begin(file: Path, method: str = "GET") -> HTTPResponse:
    reply = HTTPResponse(recorder(Source(file)), method=method)
    reply.begin()
    return reply


def fuzz_response(file: Path, method: str = "GET") -> object:
    """HTTPConnection.getresponse."""
    reply = begin(file, method)
    source, headers = reply.fp, listed(reply.getheaders())
    vars(source)["close"] = lambda: None
    fields = {"version": reply.version, "status": reply.status, "reason": reply.reason}
    fields |= {"will_close": reply.will_close, "codings": reply.getheader("Transfer-Encoding")}
    try:
        fields |= {"headers": headers, "body": reply.read()}
    except (HTTPException, ValueError) as error:
        return fields | {"headers": headers, "body": error}
    # On a connection that is kept, what is left is taken for the next response.
    return fields if reply.will_close else fields | {"unread": source.read()}


def fuzz_use_body(file: Path, script: Script) -> object:
    """HTTPResponse, under a script."""
    return follow([partial(begin, file)], script)


def fuzz_use_copy(file: Path, script: Script) -> object:
    """The same calls on a BytesIO."""
    return follow_copies([partial(begin, file)], script)


def twin(entry: str, options: Options) -> Twin:
    return ("use_copy", options) if entry == "use_body" else None


def gaps() -> Iterator[str]:
    return unknown_methods(HTTPConnection, f"{EXAMINED} {TAKES_NO_FIELD}".split())


CONNECTION = """\
sent = io.BytesIO()  # in the place of a socket
socket = types.SimpleNamespace(sendall=sent.write, setsockopt=lambda *_: None, close=lambda: None)
socket.makefile = lambda *_: io.BytesIO(b"HTTP/1.1 200 OK\\r\\n\\r\\n")

it = HTTPConnection({host}, 80)
it._create_connection = lambda *_: socket
{use}
got = sent.getvalue()"""
USES = {
    "putheader(key, value)": 'it.putrequest("GET", "/")\nit.putheader(KEY, VALUE)\nit.endheaders()',
    "putheader(key, a, value, a)": 'it.putrequest("GET", "/")\nit.putheader(KEY, "a", VALUE, "a")\n'
    "it.endheaders()",
    "request(headers={key: value})": 'it.request("GET", "/", headers={KEY: VALUE})',
    "set_tunnel(headers={key: value})": 'it.set_tunnel("example.invalid", 443, {KEY: VALUE})\n'
    "it.connect()",
    "putrequest(value, path)": 'it.putrequest(data, "/")\nit.endheaders()',
    "request(value, path)": 'it.request(data, "/", headers={"Content-Length": "0"})',
    "putrequest(method, value)": 'it.putrequest("GET", data)\nit.endheaders()',
    "request(method, value)": 'it.request("GET", data)',
    "HTTPConnection(value)": 'it.putrequest("GET", "/")\nit.endheaders()',
    "set_tunnel(value)": "it.set_tunnel(data, 443)\nit.connect()",
}
REPLY = """\
reply = HTTPResponse(types.SimpleNamespace(makefile=lambda *_: io.BytesIO(data)))
reply.begin()"""
UNREAD = """\
file = reply.fp
file.close = lambda: None
reply.read()
got = file.read()"""


def plain_call(call: Call) -> Spelled:
    if call.entry in ("use_body", "use_copy"):
        return lines(REPLY, steps(call, "reply", call.entry == "use_copy"))
    if call.entry == "response":
        is_head = call.options.get("method") == "HEAD"
        start = REPLY.replace("(data)))", '(data)), method="HEAD")' if is_head else "(data)))")
        if call.place == ["unread"]:
            return lines(start, UNREAD)
        return lines(start, f"got = {spell_part(call)}")
    if (label := route_of(call)[0]) not in USES:
        return None
    key, value = ("data", '"text"') if call.entry == "header_name" else ('"name"', "data")
    host = "data" if label == "HTTPConnection(value)" else '"example.invalid"'
    return CONNECTION.format(host=host, use=USES[label].replace("KEY", key).replace("VALUE", value))


def spell_part(call: Call) -> str:
    match call.place:
        case ["headers", *_]:
            return spell_header(call.place, "reply.getheaders()")
        case ["version" | "status" | "reason" | "will_close" as field]:
            return f"reply.{field}"
    skips_the_body = call.failing and not call.place and call.symptom not in COSTS
    return "reply.status" if skips_the_body else "reply.read()"
