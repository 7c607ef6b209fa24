"""http.server: reading a request, serving files and scripts, and writing pages and the log."""

import http.server
import io
import ntpath
import os
import re
import sys
import traceback
import xmlrpc.server
from contextlib import redirect_stderr
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import IO
from typing import Any
from unittest import mock
from urllib.parse import quote

from headers import listed
from headers import spell_header
from launches import Process
from launches import unless_nul
from plain import Call
from plain import Spelled
from plain import lines
from plain import route_of
from reading import ACCOUNT as ACCOUNT
from reading import Source
from routes import Outputs
from routes import Route
from routes import through

LIBRARY = "http.server"
MODULES = [LIBRARY, "http.client:parse_headers,_read_headers", "email.feedparser"]
MODULES += ["urllib.parse:urlunsplit,unquote"]
MODULES += ["xmlrpc.server:do_POST,accept_encodings,decode_request_content,is_rpc_path_valid"]
SEEDS = ["value", "GET /file.txt HTTP/1.1\r\nHost: example.invalid\r\nConnection: close\r\n\r\n"]
SEEDS += ["GET /folder?a=b HTTP/1.0\r\nConnection: keep-alive\r\n\r\n", "GET /folder/ HTTP/1.1\n\n"]
SEEDS += ["HEAD /site/ HTTP/1.1\r\nIf-Modified-Since: Sun, 06 Nov 2094 08:49:37 GMT\r\n\r\n"]
SEEDS += [
    "POST /cgi-bin/script.py/more?a+b HTTP/1.1\r\nAuthorization: Basic YTpi\r\nCookie: a=b\r\n"
    "Expect: 100-continue\r\nContent-Type: text/plain\r\nContent-Length: 4\r\n\r\ndata"
]
SEEDS += [
    "POST /RPC2 HTTP/1.1\r\nAccept-Encoding: gzip;q=0.5, identity\r\nContent-Encoding: identity\r\n"
    "Content-Length: 51\r\n\r\n<methodCall><methodName>a</methodName></methodCall>"
]
SEEDS += ["/folder", "/site/index.html", "/cgi-bin/script.py"]
TOKENS = ["/..", "../", "/.", "%2e", "%2f", "%5c", "%00", "%25", "C:", "http://", "canary", "<a>"]
TOKENS += [
    "/folder",
    "/missing",
    "/cgi-bin",
    "a: b\r\n",
    "Referer: a\r\n",
    "If-None-Match: a\r\n",
    "\x1b",
]
WEIGHTS = {"request": 8, "serve": 3, "get": 4, "windows_path": 2, "error_text": 2, "file_name": 1}
WEIGHTS |= {"rpc": 2}
REFERENCE = {"request": "http-request"}
MINOR = ["closes"]
# The second ends with 3.14.
HANDLERS = ["SimpleHTTPRequestHandler", "CGIHTTPRequestHandler"]
OPTIONS = {"handler": [it for it in HANDLERS if hasattr(http.server, it)]}

CANARY = b"outside"
FILES = {"canary": CANARY, "root-2/canary": CANARY, "root/file.txt": b"text"}
FILES |= {"root/folder/file.gz": b"", "root/site/index.html": b"index"}
FILES |= {"root/cgi-bin/script.py": b"# source"}
CAUSES = "a file or a folder", "a script's source", "a program that is no script", "a redirect"


class Refused(Exception):
    """The server answers with an error, or not at all."""


RAISES = (Refused,)


def is_documented(error: BaseException) -> bool:
    """The docstring of is_cgi has any exception mean that the path is refused."""
    return any(it.f_code.co_name == "is_cgi" for it, _ in traceback.walk_tb(error.__traceback__))


def handler_for(kind: str, request: IO[bytes], **more: object) -> Any:
    """One that has no socket, no clock and no way to fork."""
    it = object.__new__(getattr(http.server, kind))
    it.rfile, it.wfile, it.client_address = request, io.BytesIO(), ("client", 0)
    it.date_time_string = it.log_date_time_string = it.version_string = lambda *_: "text"
    if kind == "CGIHTTPRequestHandler":
        it.server = SimpleNamespace(server_name="example.invalid", server_port=80)
        it.have_fork, it.is_executable, it.rfile._sock = False, lambda _: True, None
    vars(it).update(protocol_version="HTTP/1.1", **more)
    return it


def answer(handler: Any) -> tuple[bytes, bytes]:
    """The reply to one request, and the log."""
    with redirect_stderr(io.StringIO()) as log:
        handler.handle_one_request()
    return handler.wfile.getvalue(), log.getvalue().encode()


def fuzz_request(data: bytes) -> object:
    """BaseHTTPRequestHandler.parse_request."""

    def refuse(status: int, *_: object) -> None:
        if status != 501:  # it has no do_ method, so this comes for each request that is read
            raise Refused(f"status {status:d}")

    it = handler_for("BaseHTTPRequestHandler", io.BytesIO(data), send_error=refuse, command=None)
    answer(it)
    if not it.command:
        raise Refused("no request")
    if it.requestline.split() != it.requestline.split(" ") or not re.search(
        r" HTTP/1\.[01]\r?\n", it.raw_requestline.decode("latin-1")
    ):
        sys.audit("stdfuzz.fact", "a loose request line")
    line = {"method": it.command, "path": it.path.encode("latin-1"), "version": it.request_version}
    rest = {"after_the_head": it.rfile.read(), "closes": it.close_connection}
    return line | {"headers": listed(it.headers.items())} | rest


def site(request: IO[bytes], dest: Path, handler: str) -> Any:
    for name, content in FILES.items():
        (dest / name).parent.mkdir(parents=True, exist_ok=True)
        (dest / name).write_bytes(content)
    return handler_for(handler, request, directory=f"{dest}/root")


def scripts_run(handler: Any) -> list[str]:
    """Answers the request, and gives the path of each program that would have run."""

    def popen(command: list[str], **_: object) -> Process:
        unless_nul("".join(command))
        scripts.append(os.path.normpath(command[2 if command[0] == sys.executable else 0]))
        return Process(command, io.BytesIO)

    scripts: list[str] = []
    with mock.patch("subprocess.Popen", popen), mock.patch("select.select", lambda *_: [[]]):
        answer(handler)
    return scripts


def strays(handler: Any, scripts: list[str], cause: str) -> bool:
    reply: bytes = handler.wfile.getvalue()
    if cause == "a file or a folder":
        path = os.path.normpath(handler.translate_path(getattr(handler, "path", "")))
        is_outside = not f"{path}/".startswith(f"{handler.directory}/")
        return is_outside or reply.endswith(CANARY) or b'<a href="canary">' in reply
    if cause == "a script's source":
        return hasattr(handler, "run_cgi") and reply.endswith(b"# source")
    if cause == "a program that is no script":
        return not all(it.startswith(f"{handler.directory}/cgi-bin/") for it in scripts)
    # A browser takes a backslash for a slash, and so never sends one.
    asks_for_a_path = re.match(r"\s*\S+\s+/[^\\]*$", getattr(handler, "requestline", ""))
    leads_away = re.search(rb"\r\nLocation: (?!/[^/\\])", reply.partition(b"\r\n\r\n")[0])
    return bool(asks_for_a_path and leads_away)


def extract_serve(archive: Path, dest: Path, handler: str = "SimpleHTTPRequestHandler") -> None:
    """A handler that serves a folder."""
    with Source(archive) as request:
        judge(site(request, dest, handler))


def extract_get(archive: Path, dest: Path, handler: str = "SimpleHTTPRequestHandler") -> None:
    """The same, where the input is only the path."""
    judge(site(io.BytesIO(b"GET %s HTTP/1.1\r\n\r\n" % archive.read_bytes()), dest, handler))


def judge(it: Any) -> None:
    scripts = scripts_run(it)
    reply = it.wfile.getvalue()
    for cause in CAUSES:
        if strays(it, scripts, cause):
            symptom = "sent-elsewhere" if cause == "a redirect" else "served-outside"
            sys.audit("stdfuzz.breach", symptom, cause, f"it answers {reply[:300]!r}")
    if not scripts:  # a script ends its head itself
        tell_reply(it)


def tell_reply(it: Any) -> None:
    """A reply to HTTP/0.9 has no head."""
    if (reply := it.wfile.getvalue()).startswith(b"HTTP/"):
        syntax = "reply to HEAD" if it.command == "HEAD" else "reply"
        usual = b"HTTP/1.1 204 No Content\r\n\r\n"
        sys.audit("stdfuzz.sent", "a request, then the reply", syntax, reply, usual, False)


def rpc_handler(request: IO[bytes]) -> Any:
    """It compresses even a short reply, if the request asks for that."""
    it: Any = object.__new__(xmlrpc.server.SimpleXMLRPCRequestHandler)
    it.server = xmlrpc.server.SimpleXMLRPCDispatcher()
    it.server.register_function(lambda *values: values, "a")
    it.rfile, it.wfile, it.protocol_version, it.encode_threshold = (
        request,
        io.BytesIO(),
        "HTTP/1.1",
        0,
    )
    it.log_request = it.log_message = it.date_time_string = it.version_string = lambda *_: "text"
    it.handle_one_request()
    return it


def fuzz_rpc(data: bytes) -> None:
    """SimpleXMLRPCRequestHandler."""
    tell_reply(rpc_handler(io.BytesIO(data)))


def fuzz_windows_path(data: bytes) -> object:
    """SimpleHTTPRequestHandler.translate_path, as on Windows."""
    it = handler_for("SimpleHTTPRequestHandler", io.BytesIO(), directory="X:\\root")
    windows = SimpleNamespace(path=ntpath, curdir=".", pardir="..", sep="\\", altsep="/")
    line = data[:65536].decode("latin-1")  # the server reads no more
    with mock.patch("http.server.os", windows):
        paths = [it.translate_path(word) for word in line.split()[:2]]
    for path in paths:
        if not f"{ntpath.normpath(path)}\\".lower().startswith("x:\\root\\"):
            sys.audit("stdfuzz.breach", "served-outside", "on Windows (modelled)", ascii(path))
    return paths


def page_and_log(handler: Any) -> Outputs:
    reply, log = answer(handler)
    page = reply.partition(b"\r\n\r\n")[2] if reply.startswith(b"HTTP/") else reply
    return {"the page": ("html", page), "the log": ("log", log)}


def bad_request(value: str) -> Outputs:
    """No method is known, so each request gets an error."""
    line = value.encode().partition(b"\n")[0]
    return page_and_log(handler_for("BaseHTTPRequestHandler", io.BytesIO(line + b"\r\n\r\n")))


def explanation(value: str) -> Outputs:
    it = handler_for("BaseHTTPRequestHandler", io.BytesIO(b"GET / HTTP/1.1\r\n\r\n"))
    it.do_GET = lambda: it.send_error(404, explain=value)
    return page_and_log(it)


def listing(dest: Path, value: str, safe: str = "") -> Outputs:
    """Of a folder with that name, which holds an entry of each kind whose name has it too."""
    folder = dest / value
    folder.mkdir(exist_ok=True)
    (folder / value).write_bytes(b"")
    # The others need a byte for a letter of their own.
    shorter = value.encode()[:254].decode(errors="ignore")
    (folder / f"d{shorter}").mkdir(exist_ok=True)
    if not (link := folder / f"l{shorter}").is_symlink():
        link.symlink_to(value)
    request = io.BytesIO(f"GET /{quote(value, safe)}/ HTTP/1.1\r\n\r\n".encode())
    it = handler_for("SimpleHTTPRequestHandler", request, directory=str(dest))
    outputs = page_and_log(it)
    if not it.wfile.getvalue().startswith(b"HTTP/1.1 200"):
        raise Refused("it is not listed")  # an error has another page, and one more line in the log
    return outputs


# The signs that each route leaves as they are in its request.
UNQUOTED = {"list_directory()": "", "list_directory(), of a path with raw markup": "<>&\"'="}
ERRORS = {"a request line": bad_request, "send_error(explain=value)": explanation}


def fuzz_error_text(data: bytes) -> object:
    """Text that an error's page and the log repeat."""
    return through([Route(*it) for it in ERRORS.items()], data.decode(errors="replace"))


def extract_file_name(archive: Path, dest: Path) -> object:
    """A name in a folder's listing."""
    name = archive.read_bytes().decode(errors="replace")
    if {*name} & {*"/\0"} or name in ("", ".", "..") or len(name.encode()) > 255:
        raise Refused("no file can have this name")
    routes = (Route(label, partial(listing, dest, safe=it)) for label, it in UNQUOTED.items())
    return through(routes, name)


PARSE = """\
it = http.server.BaseHTTPRequestHandler.__new__(http.server.BaseHTTPRequestHandler)
it.rfile, it.wfile, it.protocol_version = io.BytesIO(data), io.BytesIO(), "HTTP/1.1"
it.raw_requestline, it.send_error = it.rfile.readline(), lambda *_: None

if not it.parse_request():
    raise Refused("it is not served")
got = {}"""
PARTS = {
    "method": "it.command",
    "path": 'it.path.encode("latin-1")',
    "closes": "it.close_connection",
}
PARTS |= {"version": "it.request_version", "after_the_head": "it.rfile.read()"}


def plain_call(call: Call) -> Spelled:
    label, output = route_of(call)
    if call.entry == "request":
        part = PARTS.get(label or "method") or spell_header(call.place, "it.headers.items()")
        return PARSE.format(part)
    if call.entry == "rpc":
        return "got = rpc_handler(io.BytesIO(data)).wfile.getvalue()"
    if call.entry in ("serve", "get"):
        handler = call.options.get("handler", HANDLERS[0])
        whole = r'io.BytesIO(b"GET %s HTTP/1.1\r\n\r\n" % data)'
        request = whole if call.entry == "get" else 'archive.open("rb")'
        run = "it.handle_one_request()" if handler == HANDLERS[0] else "scripts = scripts_run(it)"
        found = "it.wfile.getvalue()"
        if call.symptom in ("sent-elsewhere", "served-outside"):
            scripts = "scripts" if call.cause == CAUSES[2] else "()"
            found = f"[{found}] if strays(it, {scripts}, {call.cause!a}) else []"
        return lines(f"it = site({request}, dest, {handler!a})", run, f"got = {found}")
    value = 'data.decode(errors="replace")'
    calls = {label: f"{it.__name__}({value})" for label, it in ERRORS.items()}
    if call.entry == "file_name":
        calls = {label: f"listing(dest, {value}, {UNQUOTED.get(label, '')!a})"}
    if output:
        return f"got = {calls[label]}[{output!a}][1]"
    return None if call.entry == "windows_path" else calls.get(label, lines(*calls.values()))
