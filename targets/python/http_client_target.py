"""http.client: requests, tunnels, and parsing of responses."""

import io
import re
from collections.abc import Callable
from collections.abc import Iterator
from functools import partial
from http.client import HTTPConnection
from http.client import HTTPException
from http.client import HTTPResponse
from pathlib import Path
from typing import IO
from typing import Any

from files import follow
from files import follow_copies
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
WEIGHTS = {"header_value": 3, "header_name": 2, "request_method": 1, "request_path": 1}
WEIGHTS |= {"request_host": 2, "response": 6, "use_body": 1, "use_copy": 0}
REFERENCE = {"response": "http"}
SCRIPT = [("read", 1), ("readline", 2), ("read1", 1), ("readinto", 1), ("read_rest", 0)]
RAISES = (HTTPException, ValueError)

EXAMINED = "request putrequest putheader endheaders set_tunnel connect getresponse response_class"
TAKES_NO_FIELD = "close send set_debuglevel get_proxy_response_headers"


class Recorder:
    """Stands in for a socket."""

    def __init__(self, reply: IO[bytes]) -> None:
        self.reply, self.sent = reply, b""

    def sendall(self, data: bytes) -> None:
        self.sent += data

    def makefile(self, *_: object) -> IO[bytes]:
        return self.reply

    def setsockopt(self, *_: object) -> None:
        pass

    def close(self) -> None:
        pass


def send(use: Callable[[HTTPConnection], object], host: str = "example.invalid") -> Outputs:
    recorder = Recorder(io.BytesIO(b"HTTP/1.1 200 OK\r\n\r\n"))
    connection = HTTPConnection(host, 80)
    vars(connection)["_create_connection"] = lambda *_: recorder
    use(connection)
    return {"the request": ("request", recorder.sent)} if recorder.sent else {}


def put(method: str, path: str, headers: dict[str, str], connection: HTTPConnection) -> None:
    connection.putrequest(method, path)
    for name, value in headers.items():
        connection.putheader(name, value)
    connection.endheaders()


def request(method: str, path: str, headers: dict[str, str], connection: HTTPConnection) -> None:
    connection.request(method, path, headers=headers)


def tunnel(host: str, headers: dict[str, str], connection: HTTPConnection) -> None:
    connection.set_tunnel(host, 443, headers)
    connection.connect()


def header_routes(pair: Pair) -> Iterator[Route]:
    uses = {
        "putheader(key, value)": partial(put, "GET", "/"),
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


def begin(file: Path) -> HTTPResponse:
    socket: Any = Recorder(Source(file))
    reply = HTTPResponse(socket)
    reply.begin()
    return reply


def fuzz_response(file: Path) -> object:
    """HTTPConnection.getresponse."""
    reply, headers = begin(file), []
    for name, value in reply.getheaders():
        text = re.sub(r"[ \t\r\n\f]+", " ", value).strip(" ")
        headers.append({"name": name.encode("latin-1"), "value": text.encode("latin-1")})
    fields = {"version": reply.version, "status": reply.status, "reason": reply.reason}
    try:
        return fields | {"headers": headers, "body": reply.read()}
    except (HTTPException, ValueError) as error:
        return fields | {"headers": headers, "body": error}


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


def plain_call(call: Call) -> Spelled:
    if call.entry in ("use_body", "use_copy"):
        return lines(REPLY, steps(call, "reply", call.entry == "use_copy"))
    if call.entry == "response":
        return lines(REPLY, f"got = {spell_part(call)}")
    if (label := route_of(call)[0]) not in USES:
        return None
    key, value = ("data", '"text"') if call.entry == "header_name" else ('"name"', "data")
    host = "data" if label == "HTTPConnection(value)" else '"example.invalid"'
    return CONNECTION.format(host=host, use=USES[label].replace("KEY", key).replace("VALUE", value))


def spell_part(call: Call) -> str:
    match call.place:
        case ["headers", at, "name"]:
            return f'reply.getheaders()[{at}][0].encode("latin-1")'
        case ["headers", at, _]:
            value = f'reply.getheaders()[{at}][1].encode("latin-1")'
            return f'b" ".join({value}.split())'
        case ["headers", *_]:
            return "reply.getheaders()"
        case ["version" | "status" | "reason" as field]:
            return f"reply.{field}"
    skips_the_body = call.failing and not call.place and call.symptom not in COSTS
    return "reply.status" if skips_the_body else "reply.read()"
