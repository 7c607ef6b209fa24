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
