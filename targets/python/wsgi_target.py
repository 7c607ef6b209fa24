"""wsgiref: headers, their parameters, and the status line."""

import io
from collections.abc import Iterator
from functools import partial
from typing import Any
from wsgiref.handlers import BaseHandler
from wsgiref.handlers import SimpleHandler
from wsgiref.headers import Headers

from plain import Call
from plain import Spelled
from plain import lines
from plain import route_of
from reading import ACCOUNT as ACCOUNT
from reading import Script
from routes import CARRIER_VERBS
from routes import Container
from routes import Outputs
from routes import Pair
from routes import Route
from routes import as_key
from routes import as_value
from routes import spell_filling
from routes import spell_output
from routes import through
from routes import unknown_methods

INPUT = "value"
LIBRARY = "wsgiref"
MODULES = ["wsgiref.headers", "wsgiref.handlers"]
TOKENS = ["a: b", "Connection", "Content-Length"]
WEIGHTS = {"header_value": 3, "header_name": 2, "header_parameter": 1, "status": 1}
WEIGHTS |= {"parameter_name": 1}
VERBS = CARRIER_VERBS
# wsgiref refuses what PEP 3333 forbids with assertions.
RAISES = (ValueError, AssertionError)

HEADERS = Container(lambda: Headers([("Server", "text")]), lambda _: "headers")
# These serve one request, and take no value of the application's.
HANDLER_STEPS = (
    "add_cgi_vars cleanup_headers client_is_modern close error_output finish_content"
    " finish_response get_scheme get_stderr get_stdin handle_error headers_class log_exception"
    " result_is_file run send_headers send_preamble sendfile set_content_length setup_environ"
    " start_response write wsgi_file_wrapper"
)


class Handler(SimpleHandler):
    def handle_error(self) -> None:
        raise  # instead of the error page


def serve(status: str, header: tuple[str, str]) -> Outputs:
    def application(_: object, start_response: Any) -> list[bytes]:
        start_response(status, [header, ("Date", "today"), ("Content-Length", "0")])
        return []

    sent, environ = io.BytesIO(), {"SERVER_PROTOCOL": "HTTP/1.1"}
    Handler(io.BytesIO(), sent, io.StringIO(), environ).run(application)
    return {"the response": ("response", sent.getvalue())}


def header_routes(pair: Pair, script: Script) -> list[Route]:
    served = Route("start_response(status, [(key, value)])", lambda it: serve("200 OK", pair(it)))
    return [*HEADERS.routes(pair, script), served]


def fuzz_header_name(value: str, script: Script) -> object:
    """A header's name."""
    return through(header_routes(as_key, script), value)


def fuzz_header_value(value: str, script: Script) -> object:
    """A header's value."""
    return through(header_routes(as_value, script), value)


def with_parameter(name: str, value: str | None) -> Outputs:
    if name in ("self", "_name", "_value"):
        raise ValueError("Python would pass it as one of the method's own arguments")
    headers = HEADERS.make()
    headers.add_header("name", "text", **{name: value})
    return HEADERS.outputs(headers)


def fuzz_header_parameter(value: str) -> object:
    """A header's parameter."""

    def emit(value: str) -> Outputs:
        outputs = with_parameter("key", value).items()
        return {method: ("headers in detail", data) for method, (_, data) in outputs}

    return through([Route("Headers.add_header(key=value)", emit)], value)


def fuzz_parameter_name(value: str) -> object:
    """A parameter's name."""
    routes = (
        Route(f"Headers.add_header(**{{value: {it!a}}})", partial(with_parameter, value=it))
        for it in ("text", None)
    )
    return through(routes, value)


def fuzz_status(value: str) -> object:
    """The status line."""
    route = Route("start_response(status)", lambda it: serve(f"200 {it}", as_value("text")))
    return through([route], value)


def gaps() -> Iterator[str]:
    yield from HEADERS.unexamined([as_key, as_value], "get get_all items keys values")
    yield from unknown_methods(BaseHandler, HANDLER_STEPS.split())


SERVE = """\
def application(environ, start_response):
    start_response({}, [{}, ("Date", "today"), ("Content-Length", "0")])
    return []

sent = io.BytesIO()
Handler(io.BytesIO(), sent, io.StringIO(), {{"SERVER_PROTOCOL": "HTTP/1.1"}}).run(application)
got = sent.getvalue()"""


def plain_call(call: Call) -> Spelled:
    label, made = route_of(call)[0], 'it = Headers([("Server", "text")])'
    is_name = call.entry == "header_name"
    if call.entry == "status":
        return SERVE.format('"200 " + data', '("name", "text")')
    if label.startswith("Headers.add_header(") and "parameter" in call.entry:
        given = label.partition("(")[2].replace("value", "data")
        return lines(made, f'it.add_header("name", "text", {given}', spell_output(call, HEADERS))
    if label.startswith("start_response"):
        return SERVE.format('"200 OK"', '(data, "text")' if is_name else '("name", data)')
    return spell_filling(call, HEADERS, made, as_key if is_name else as_value) if label else None
