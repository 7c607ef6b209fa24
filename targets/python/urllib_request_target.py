"""urllib.request: where redirects, cookies and passwords go, on a network in memory."""

import base64
import io
import re
import sys
import urllib.request
from contextlib import suppress
from http.client import HTTPException
from http.cookiejar import CookieJar
from types import SimpleNamespace
from typing import Any
from unittest import mock
from urllib.error import HTTPError
from urllib.request import HTTPDigestAuthHandler
from urllib.request import HTTPSHandler
from urllib.request import ProxyDigestAuthHandler
from urllib.request import ProxyHandler
from urllib.request import Request

from headers import NOW
from headers import START
from headers import first_line
from plain import COSTS
from plain import Call
from plain import Spelled

INPUT = "text"
LIBRARY = "urllib.request"
MODULES = [LIBRARY, "urllib.parse:urljoin"]
SEEDS = ["//other.invalid:8080/a?b#c", "https://example.invalid/private/a"]
SEEDS += ["text/plain;charset=utf-8,a%20b", ";base64,YQ=="]
SEEDS += ["a.example.invalid:80\nother.invalid, .example.invalid"]
SEEDS += [
    "HTTP/1.1 302 Found\nSet-Cookie: a=b\nLocation: https://example.invalid/private/a\n\n"
    f"HTTP/1.1 401 No\nWWW-Authenticate: {challenge}\n\nHTTP/1.1 200 OK\n\ndata"
    for challenge in ('Basic realm="a"', 'Digest realm="a", nonce="b", qop="auth", opaque="c"')
]
SEEDS += ['HTTP/1.1 407 No\nProxy-Authenticate: Basic realm="a"\n\nHTTP/1.1 307 On\nURI: a\n\n']
TOKENS = [
    "http://",
    "https://",
    "file:",
    "other.invalid",
    "example.invalid",
    "[::1]",
    ":443",
    "/..",
]
TOKENS += ["http", "https", ", algorithm=SHA", "Proxy-Authenticate: "]
WEIGHTS = {"open": 8, "open_elsewhere": 4, "redirect": 2, "no_proxy": 1, "data_url": 1}
REFERENCE = {"redirect": "location"}
OPTIONS: dict[str, list[object]] = {
    "proxied": ["", "http https", "https"],
    # The input is a whole URL, or a part of one for which the secrets are.
    "url": [
        "{}",
        "{}://HOME/private/a",
        "https://{}HOME/private/a",
        "https://HOME{}/private/a",
        "https://HOME/private{}",
    ],
    "prior_auth": [False, True],
    "method": ["GET", "POST"],
}
# A URLError is an OSError.
RAISES = (OSError, ValueError, HTTPException)

HOME = "example.invalid"
PROXY = "proxy.invalid"
# What each is sent as, and where it is not to go. A cookie goes to each port, and by the default
# policy to the hosts below its own.
SECRETS = {
    "a cookie": ("secret-cookie", ["host or below", "scheme", "path"]),
    "a password": ("secret-user", ["host", "scheme", "path", "port"]),
    "an unredirected header": ("secret-token", ["host", "scheme", "path", "URL"]),
    "a proxy's password": ("proxy-user", ["host than the proxy"]),
}


def fetch(request: Any, handlers: list[Any], replies: list[bytes], links: list[Any]) -> Any:
    """On a network in memory, whose last reply is given again and again. `links` is its log."""

    def connect(address: tuple[str, int], *_: object, scheme: str = "http") -> Any:
        links.append(it := SimpleNamespace(scheme=scheme, host=address[0].lower(), port=address[1]))
        it.sent, it.setsockopt, it.close = bytearray(), lambda *_: None, lambda: None
        it.sendall, it.makefile = it.sent.extend, lambda *_: io.BytesIO(reply_to(it.sent))
        return it

    def reply_to(sent: bytes) -> bytes:
        if sent.startswith(b"CONNECT "):
            return b"HTTP/1.1 200 OK\r\n\r\n"
        return replies.pop(0) if replies[1:] else replies[0]

    def wrap_socket(link: Any, server_hostname: str) -> Any:
        tunnel = re.match(rb"CONNECT \S*:(\d+) ", link.sent)
        return connect((server_hostname, int(tunnel[1]) if tunnel else link.port), scheme="https")

    class OnlyHTTP(urllib.request.BaseHandler):
        def default_open(self, request: Request) -> None:
            if request.type not in ("http", "https"):
                raise OSError(connect(("", 0), scheme=request.type).scheme)

    tls: Any = SimpleNamespace(wrap_socket=wrap_socket, verify_mode=True, check_hostname=True)
    opener = urllib.request.build_opener(OnlyHTTP, HTTPSHandler(context=tls), *handlers)
    with mock.patch("socket.create_connection", connect), mock.patch("os.environ", {}):
        return opener.open(request)


def redirected(text: str) -> dict[str, object]:
    redirect, links = f"HTTP/1.1 302 Found\r\nLocation: {first_line(text)}\r\n\r\n", list[Any]()
    try:
        fetch(START, [ProxyHandler({})], [redirect.encode(), b"HTTP/1.1 200 OK\r\n\r\n"], links)
    except RAISES:
        if not links[2:]:
            raise
    return {"scheme": links[-1].scheme, "host": links[-1].host, "port": links[-1].port}


def fuzz_redirect(text: str) -> object:
    """Where a redirect leads."""
    try:
        return {"next": redirected(text)}
    except HTTPError as error:
        return {"next": OSError(str(error))}  # it is a file too, and would be read as one
    except RAISES as error:
        return {"next": error}


def converse(text: str, proxied: str, prior_auth: bool, method: str, only: str = "") -> list[Any]:
    """Asks for START, with all the secrets or `only` one. Returns the connections."""
    request, links = Request(START, b"data" if method == "POST" else None), list[Any]()
    proxies = dict.fromkeys(proxied.split(), f"http://proxy-user:word@{PROXY}") if proxied else {}
    handlers: list[Any] = [ProxyHandler(proxies)]
    if only in ("", "an unredirected header"):
        request.add_unredirected_header("Token", "secret-token")
    if only in ("", "a cookie"):
        jar, cookies = CookieJar(), {"Set-Cookie": ["name=secret-cookie; Secure; Path=/private"]}
        reply: Any = SimpleNamespace(info=lambda: SimpleNamespace(get_all=cookies.get))
        jar.extract_cookies(reply, request)
        handlers += [urllib.request.HTTPCookieProcessor(jar)]
    if only in ("", "a password"):
        own = urllib.request.HTTPPasswordMgrWithPriorAuth()
        own.add_password(None, "https://example.invalid/private", "secret-user", "word", prior_auth)
        handlers += [urllib.request.HTTPBasicAuthHandler(own), HTTPDigestAuthHandler(own)]
    if only in ("", "a proxy's password"):
        other = urllib.request.HTTPPasswordMgrWithDefaultRealm()
        other.add_password(None, PROXY, "proxy-user", "word")
        handlers += [urllib.request.ProxyBasicAuthHandler(other), ProxyDigestAuthHandler(other)]
    with suppress(OSError, ValueError, HTTPException):
        fetch(request, handlers, re.split(rb"(?<=\n)(?=HTTP/)", text.encode()), links).read()
    return links


def readable(link: Any, text: str = "") -> str:
    """What was sent, with the passwords that did not come from the input."""
    sent: str = link.sent.decode("latin-1")
    basic = re.findall(r"(?im)^[\w-]*authorization: basic ([\w+/]+=*)\r$", sent)
    return sent + str([base64.b64decode(it + "==") for it in basic if it not in text])


def path_of(link: Any) -> str:
    return re.sub("^https?://[^/]*", "", [*link.sent.decode("latin-1").split(" "), ""][1])


def has_another(link: Any, part: str) -> object:
    """Than the place that a secret is for."""
    return {
        "host": link.host != HOME,
        "host or below": not f".{link.host}".endswith(".example.invalid"),
        "host than the proxy": link.host != PROXY,
        "scheme": link.scheme != "https",
        "port": link.port != 443,
        "path": not re.match(r"/private([/?#]|$)", path_of(link)),
        "URL": path_of(link) != "/private/start",
    }[part]


def fuzz_open(
    text: str, proxied: str = "", prior_auth: bool = False, method: str = "GET"
) -> object:
    """An opener that follows redirects, and has cookies and passwords."""
    clock = mock.patch.multiple("time", time=lambda: NOW, ctime=str)
    with clock, mock.patch("urllib.request._randombytes", bytes):
        links = converse(text, proxied, prior_auth, method)
    for link in links:
        sent, causes = readable(link, text), []
        for what, (secret, parts) in SECRETS.items():
            wrong = [it for it in parts if secret in sent and has_another(link, it)]
            causes += [f"{what}, to another {it.split()[0]}" for it in wrong[: secret not in text]]
        causes += ["a redirect, to another scheme"] * (link.scheme not in ("http", "https", "ftp"))
        for cause in causes:
            where = f"{link.scheme}://{link.host}:{link.port} gets it with {path_of(link)!a}"
            sys.audit("stdfuzz.breach", "sent-elsewhere", cause, where)
    return [(it.scheme, it.host, it.port, it.sent) for it in links]


def replies_from(text: str, url: str) -> str:
    location = url.replace("HOME", HOME).format(first_line(text))
    challenge = 'HTTP/1.1 401 No\nWWW-Authenticate: Basic realm="a"\n\n'
    return f"HTTP/1.1 302 Found\nLocation: {location}\n\n{challenge}HTTP/1.1 200 OK\n\n"


def fuzz_open_elsewhere(text: str, url: str = "{}", proxied: str = "") -> object:
    """The same opener, led to a URL that asks for a password."""
    return fuzz_open(replies_from(text, url), proxied)


def fuzz_no_proxy(text: str) -> object:
    """Whether the host on the first line is among those that the second line exempts."""
    host, _, names = text.partition("\n")
    return bool(vars(urllib.request)["proxy_bypass_environment"](host, {"no": names}))


def reference_no_proxy(text: str) -> object:
    host, _, names = text.lower().partition("\n")
    hosts = {host, re.sub(r":[0-9]*\Z", "", host)}
    suffixes = ["." + it.strip().lstrip(".") for it in names.split(",") if it.strip()]
    return names == "*" or any(f".{it}".endswith(tuple(suffixes)) for it in hosts)


def fuzz_data_url(text: str) -> object:
    """DataHandler, on what follows "data:"."""
    reply = urllib.request.DataHandler().data_open(Request(f"data:{text}"))
    return {
        "headers": reply.headers.keys(),
        "length": reply.headers["Content-length"],
        "body": reply.read(),
    }


def reference_data_url(text: str) -> object:
    """RFC 2397. The handler may refuse more."""
    urllib.request.DataHandler().data_open(request := Request(f"data:{text}"))
    kind, _, quoted = request.full_url.encode().partition(b",")
    body = re.sub(rb"(?i)%([\da-f]{2})", lambda it: bytes([int(it[1], 16)]), quoted)
    body = base64.b64decode(body) if kind.endswith(b";base64") else body
    return {"headers": ["Content-type", "Content-length"], "length": str(len(body)), "body": body}


def plain_call(call: Call) -> Spelled:
    """With only the secret that strays, or at first with none."""
    if not call.entry.startswith("open"):
        return None
    options = {"proxied": "", "prior_auth": False, "method": "GET"} | call.options
    url, (what, _, part) = options.pop("url", "{}"), call.cause.partition(", to another ")
    text = "data" if call.entry == "open" else f"replies_from(data, {url!a})"
    if call.entry != "open" and call.symptom not in COSTS:
        text = ascii(replies_from(call.data.decode(errors="replace"), str(url)))
    only = "" if call.is_retry else what if what in SECRETS else "none"
    links = f"converse({text}, {', '.join(map(ascii, options.values()))}, {only!a})"
    if call.symptom != "sent-elsewhere":
        return f"got = [it.sent for it in {links}]"
    is_wrong = 'it.scheme not in ("http", "https", "ftp")'
    if what in SECRETS:
        secret, part = SECRETS[what][0], next(it for it in SECRETS[what][1] if it.startswith(part))
        is_wrong = f"{secret!a} in readable(it) and has_another(it, {part!a})"
    found = f"[(it.scheme, it.host, it.port, it.sent) for it in links if {is_wrong}]"
    return f"links = {links}\ngot = {found}"
