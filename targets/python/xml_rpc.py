"""XML-RPC: what a client reads and writes, and what a server lets a request call."""

import contextlib
import io
import xmlrpc.client
import xmlrpc.server
from typing import Any

MOST_DECODED = 64


def fuzz_rpc(data: bytes, builtin_types: bool = False) -> object:
    """xmlrpc.client.loads, and dumps read back."""
    values, method = xmlrpc.client.loads(data, use_builtin_types=builtin_types)
    with contextlib.suppress(OverflowError, TypeError):  # it reads more kinds than it writes
        written = xmlrpc.client.dumps(values, method, allow_none=True)
        values, method = xmlrpc.client.loads(written, use_builtin_types=builtin_types)
    return {"values": values, "method": method or None}


def reference_rpc(data: bytes, builtin_types: bool = False) -> object:
    """What was to be written."""
    values, method = xmlrpc.client.loads(data, use_builtin_types=builtin_types)
    return {"values": values, "method": method or None}


def fuzz_rpc_reply(data: bytes, is_gzipped: bool = False) -> object:
    """xmlrpc.client.Transport.parse_response."""
    reply: Any = io.BytesIO(xmlrpc.client.gzip_encode(data) if is_gzipped else data)
    reply.getheader = lambda *_: "gzip" if is_gzipped else ""
    transport: Any = xmlrpc.client.Transport()
    transport.verbose = False
    return transport.parse_response(reply)


def reference_rpc_reply(data: bytes, is_gzipped: bool = False) -> object:
    if is_gzipped:
        data = xmlrpc.client.gzip_decode(xmlrpc.client.gzip_encode(data))
    return xmlrpc.client.loads(data)[0]


def fuzz_rpc_gzip(data: bytes) -> bytes:
    """xmlrpc.client.gzip_decode, with a limit."""
    return xmlrpc.client.gzip_decode(xmlrpc.client.gzip_encode(data), MOST_DECODED)


def reference_rpc_gzip(data: bytes) -> bytes:
    if len(data) > MOST_DECODED:
        raise ValueError("it is too long")
    return data


class Service:
    """A request may call `a`, and with dotted names that of `b` too."""

    def __init__(self, called: list[str], path: str = "") -> None:
        self._called, self._path = called, path
        self.b = None if path else Service(called, "b.")

    def a(self, *values: object) -> object:
        self._called.append(f"{self._path}a")
        return values

    def _private(self, *_: object) -> None:
        self._called.append("_private")


def fuzz_rpc_server(data: bytes, has_dots: bool = False) -> object:
    """SimpleXMLRPCDispatcher, with introspection and multicall."""
    server, called = xmlrpc.server.SimpleXMLRPCDispatcher(allow_none=True), list[str]()
    server.register_instance(Service(called), allow_dotted_names=has_dots)
    server.register_introspection_functions()
    server.register_multicall_functions()
    reply, is_readable = server._marshaled_dispatch(data), True
    try:
        xmlrpc.client.loads(reply)
    except xmlrpc.client.Fault:
        pass
    except Exception:
        is_readable = False
    allowed = {"a", "b.a"} if has_dots else {"a"}
    return {"has_readable_reply": is_readable, "other_calls": sorted({*called} - allowed)}


def reference_rpc_server(data: bytes, has_dots: bool = False) -> object:
    """Whatever it is sent, it answers with a value or a fault."""
    return {"has_readable_reply": True, "other_calls": []}
