"""The ways in which a value reaches a request, and reading a response. No socket is opened."""

import contextlib
import encodings.idna
import io
import re
from collections.abc import Callable
from collections.abc import Iterator
from functools import partial
from http.client import HTTPConnection
from http.client import HTTPException
from http.client import HTTPResponse
from typing import IO
from typing import Any

from reading import Member
from reading import Source
from routes import Outputs
from routes import Pair
from routes import Route
from routes import as_key
from routes import as_value
from routes import field
from routes import through
from routes import unknown_methods

# Loaded before the jail closes, since it needs a C module.
IDNA_CODEC = encodings.idna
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


def header_name(archive: str) -> Iterator[Member]:
    return through(header_routes(as_key), archive)


def header_value(archive: str) -> Iterator[Member]:
    return through(header_routes(as_value), archive)


def request_method(archive: str) -> Iterator[Member]:
    by_parts = Route("putrequest(value, path)", lambda it: send(partial(put, it, "/", {})))
    # request() adds a length for some methods, so it is given one.
    length = {"Content-Length": "0"}
    whole = Route("request(value, path)", lambda it: send(partial(request, it, "/", length)))
    return through([by_parts, whole], archive)


def request_path(archive: str) -> Iterator[Member]:
    by_parts = Route("putrequest(method, value)", lambda it: send(partial(put, "GET", it, {})))
    whole = Route("request(method, value)", lambda it: send(partial(request, "GET", it, {})))
    return through([by_parts, whole], archive)


def request_host(archive: str) -> Iterator[Member]:
    direct = Route("HTTPConnection(value)", lambda it: send(partial(put, "GET", "/", {}), it))
    tunnelled = Route("set_tunnel(value)", lambda it: send(partial(tunnel, it, {})))
    return through([direct, tunnelled], archive)


def response(archive: str) -> Iterator[Member]:
    socket: Any = Recorder(Source(archive))
    reply = HTTPResponse(socket)
    reply.begin()
    yield field("status", reply.status)
    for name, value in reply.getheaders():
        yield field(name, re.sub(r"[ \t\r\n\f]+", " ", value).strip(" "), "latin-1")
    # The reference reads no body, so one that is cut short is not a refusal.
    with contextlib.suppress(HTTPException):
        reply.read()


def is_documented(error: BaseException) -> bool:
    return isinstance(error, (HTTPException, ValueError))


def gaps() -> Iterator[str]:
    return unknown_methods(HTTPConnection, f"{EXAMINED} {TAKES_NO_FIELD}".split())
