"""http.cookiejar: reading cookies, where they are sent, and their files."""

import io
import re
import sys
from collections.abc import Generator
from collections.abc import Iterator
from contextlib import closing
from contextlib import suppress
from http import cookiejar
from http.client import HTTPException
from http.client import parse_headers
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock
from urllib.parse import unquote
from urllib.parse import urlsplit
from urllib.request import Request

from headers import NOW
from headers import START
from headers import first_line
from plain import COSTS
from plain import Call
from plain import Spelled
from plain import block
from plain import lines
from reading import Options
from reading import Twin

INPUT = "text"
LIBRARY = "http.cookiejar"
MODULES = [LIBRARY]
VISITS = """\
https://www.example.invalid/a/b
Set-Cookie: a=b; Domain=example.invalid; Path=/a; Secure; Max-Age=60
Set-Cookie: c=d; Expires=Sun, 06 Nov 2033 08:49:37 GMT; HttpOnly
Set-Cookie2: e="f g"; Version=1; Domain=.example.invalid; Port="443,80"; Comment=h, i=j
https://www.example.invalid/a/c
http://example.invalid:80/
"""
SEEDS = ["a=b; Domain=.example.invalid; Path=/; Expires=Sunday, 06-Nov-33 08:49:37 GMT; Secure"]
SEEDS += [VISITS, "http://host/\nSet-Cookie: a=b\nhttp://host/"]
SEEDS += ["# HTTP Cookie File\n#HttpOnly_.example.invalid\tTRUE\t/\tFALSE\t2000000000\ta\tb\n"]
SEEDS += [
    '#LWP-Cookies-2.0\nSet-Cookie3: a=b; path="/"; domain=c; expires="2033-11-06 08:49:37Z"\n'
]
TOKENS = ["http://", "https://", "other.invalid", "example.invalid", "127.0.0.1", "[::1]"]
TOKENS += ["; Domain=", "; Path=", "; Port", "; Version=1", "; Max-Age=", "; Discard", "/..", ":80"]
WEIGHTS = {"visits": 8, "set_cookie": 6, "load": 2, "save_and_load": 2, "to_be_saved": 0}
WEIGHTS |= {"cookies_sent": 0, "written": 0}
REFERENCE = {"set_cookie": "set-cookie"}
MINOR = ["expires"]
OPTIONS: dict[str, list[object]] = {
    "policy": ["default", "rfc2965", "strict", "blocking", "allowing"],
    "kind": ["LWPCookieJar", "MozillaCookieJar"],
}
RAISES = (cookiejar.LoadError, ValueError, HTTPException)

STRICT = {"strict_domain": True, "strict_ns_unverifiable": True, "strict_ns_set_path": True}
STRICT |= {"strict_ns_set_initial_dollar": True}
LISTED = ["example.invalid", ".example.invalid"]
POLICIES: dict[str, Any] = {
    "default": {},
    "rfc2965": {"rfc2965": True},
    "strict": {**STRICT, "strict_ns_domain": 7},  # each of the three flags
    "blocking": {"blocked_domains": LISTED},
    "allowing": {"allowed_domains": LISTED},
}
# A visit's URL. The library checks none, and a client could open no other.
HOST = r"(?:[\w-]+(?:\.[\w-]+)*|\[[0-9a-f:]+\])(?::\d+)?"
URL = rf"(?m)^((?:https?|ws)://{HOST}(?:[/?#][!-~]*)?)(?:\n|\Z)"


def visits_in(text: str) -> list[tuple[str, str, str | None]]:
    """A URL on a line of its own is a request, and the lines below it are its reply's headers."""
    parts = re.split(URL, text, flags=re.ASCII)[1:33]
    return [(*it, urlsplit(parts[0]).hostname) for it in zip(parts[::2], parts[1::2], strict=True)]


def visit(jar: Any, url: str, headers: str, origin: str | None) -> str:
    """The cookies that are sent."""
    request = Request(url, origin_req_host=origin, unverifiable=True)
    jar.add_cookie_header(request)
    message = parse_headers(io.BytesIO(headers.encode()))
    jar.extract_cookies(SimpleNamespace(info=lambda: message), request)
    return request.get_header("Cookie", "")


def is_within(host: str, domain: str) -> bool:
    """As in RFC 6265, section 5.1.3. RFC 2965 puts a host with no dot under `.local`."""
    host, domain = host if "." in host else f"{host}.local", domain.removeprefix(".")
    is_address = re.fullmatch(r"[\d.]+|.*:.*", host)
    return domain in (host, host.removesuffix(".local")) or (
        host.endswith(f".{domain}") and not is_address
    )


def objections(cookie: Any, origin: str, url: str, policy: str, now: int) -> Iterator[str]:
    """Why a cookie that came from `origin` is not for `url`."""
    source, goal = urlsplit(origin), urlsplit(url)
    home, host = source.hostname or "", goal.hostname or ""
    own = home if "." in home else f"{home}.local"
    domain = cookie.domain if cookie.domain_specified else own
    is_for_one_host = policy == "strict" and not cookie.domain_specified
    is_shared = is_within(home, domain) and is_within(host, domain) and not is_for_one_host
    if not is_shared and home.removesuffix(".local") != host.removesuffix(".local"):
        yield "to another host"
    if policy == ("blocking" if is_within(host, LISTED[0]) else "allowing"):
        yield "to a host that the policy rules out"
    path, asked = unquote(cookie.path), unquote(goal.path or "/")
    if asked != path and not asked.startswith(path.removesuffix("/") + "/"):
        yield "to another path"
    if cookie.secure and goal.scheme != "https":
        yield "to another scheme"
    port = goal.netloc.rpartition("]")[2].partition(":")[2]
    if cookie.port and port and port not in cookie.port.split(","):
        yield "to another port"
    if cookie.expires is not None and cookie.expires <= now:
        yield "after its time"


def around(cookie: Any) -> str:
    """Visits to the cookie's own place, and to each side of its bounds."""
    host, path = cookie.domain.lstrip("."), cookie.path
    hosts = host, f"a{host}", f"a.{host}", f"{host}a", f"{host}.a", host.partition(".")[2]
    port = (cookie.port or "").partition(",")[0]
    ports = dict.fromkeys(filter(str.isdigit, ["1", port[:-1], port[1:], f"{port}1"]))
    urls = [f"https://{it}{path}" for it in (*hosts, *(f"{host}:{it}" for it in ports))]
    urls += [f"{it}://{host}{path}" for it in ("http", "ws")]
    return "\n".join(urls + [f"https://{host}{it}" for it in (f"{path}a", f"{path}/a", path[:-1])])


def stray_cookies(text: str, policy: str, made: list[Any]) -> Generator[Any, None, None]:
    """The cause, the cookie's name and what was seen. `made` gets each visit, with its time.

    Each cookie gets a number for its value, by which it is known when it is sent.
    """

    def set_cookie(cookie: Any) -> None:
        cookie.value = f"{mark}{len(origins)}"
        origins.append((cookie, made[-1][1]))
        cookiejar.CookieJar.set_cookie(jar, cookie)

    def visits() -> Iterator[tuple[str, str, str | None]]:
        yield from visits_in(text)
        for cookie, _ in origins[:3]:
            yield from visits_in(around(cookie))

    jar: Any = cookiejar.CookieJar(cookiejar.DefaultCookiePolicy(**POLICIES[policy]))
    jar.set_cookie, origins, mark = set_cookie, list[Any](), "\u0100"  # no header holds this
    now: int
    with mock.patch("time.time", lambda: now):
        for url, headers, first in visits():
            made.append((now := NOW + 10 * len(origins), url, headers, first))
            for number in re.findall(f"{mark}([0-9]+)", visit(jar, url, headers, first)):
                cookie, origin = origins[int(number)]
                detail = f"{origin} sets {cookie.name!a}, and {url} gets it"
                for it in objections(cookie, origin, url, policy, now):
                    yield f"a cookie, {it}", cookie.name, detail


def fuzz_visits(text: str, policy: str = "default") -> None:
    """CookieJar.extract_cookies and add_cookie_header."""
    for cause, _, detail in [*stray_cookies(text, policy, [])]:
        sys.audit("stdfuzz.breach", "sent-elsewhere", cause, detail)


@mock.patch("time.time", lambda: NOW)
def fuzz_cookies_sent(text: str, policy: str = "default") -> object:
    """CookieJar.add_cookie_header, on each visit and around the first cookies."""
    jar = cookiejar.CookieJar(cookiejar.DefaultCookiePolicy(**POLICIES[policy]))
    sent, kept = [visit(jar, *it) for it in visits_in(text)], [*jar]
    nearby = [visit(jar, *it) for cookie in kept[:3] for it in visits_in(around(cookie))]
    return {"kept": kept, "sent": sent + nearby}


@mock.patch("time.time", lambda: NOW)
def fuzz_set_cookie(text: str) -> object:
    """CookieJar.make_cookies."""
    jar: Any = cookiejar.CookieJar()
    headers, cleared = {"Set-Cookie": [first_line(text)]}, list[Any]()
    jar.clear = lambda *cookie: cleared.append(cookie)
    reply = SimpleNamespace(info=lambda: SimpleNamespace(get_all=headers.get))
    for it in jar.make_cookies(reply, Request(START)):
        domain = it.domain.lstrip(".") if it.domain_specified else None
        scope = {"domain": domain, "path": it.path if it.path_specified else None}
        flags = {"secure": bool(it.secure), "expires": it.expires}
        return {"name": it.name, "value": it.value} | scope | flags
    if not cleared:
        raise ValueError("it makes no cookie")
    return {"name": cleared[0][2], "expires": NOW}


def listed(jar: cookiejar.CookieJar, kind: str) -> object:
    """With the fields that this kind of file is documented to keep."""
    fields = "domain path name value secure expires"
    if kind == "LWPCookieJar":
        fields += " version port port_specified path_specified domain_initial_dot discard"
    # As one text: a cookie that is misread differs in whichever field comes first.
    return "\n".join(sorted(ascii([getattr(it, name) for name in fields.split()]) for it in jar))


def filled(text: str, kind: str) -> Any:
    jar = getattr(cookiejar, kind)(policy=cookiejar.DefaultCookiePolicy(rfc2965=True))
    for it in visits_in(text):
        visit(jar, *it)
    return jar


@mock.patch("time.time", lambda: NOW)
def extract_save_and_load(archive: Path, dest: Path, kind: str = "LWPCookieJar") -> object:
    """FileCookieJar.save, read back."""
    jar = filled(archive.read_bytes().decode(errors="replace"), kind)
    jar.save(dest / "cookies", ignore_discard=True)
    try:
        jar.revert(dest / "cookies", ignore_discard=True)
    finally:
        (dest / "cookies").unlink()
    return listed(jar, kind)


@mock.patch("time.time", lambda: NOW)
def extract_to_be_saved(archive: Path, dest: Path, kind: str = "LWPCookieJar") -> object:
    """The cookies that must be read back."""
    return listed(filled(archive.read_bytes().decode(errors="replace"), kind), kind)


@mock.patch("time.time", lambda: NOW)
def extract_written(archive: Path, dest: Path, kind: str = "LWPCookieJar") -> None:
    """FileCookieJar.save."""
    filled(archive.read_bytes().decode(errors="replace"), kind).save(dest / "cookies", True)


def twin(entry: str, options: Options) -> Twin:
    return ("to_be_saved", options) if entry == "save_and_load" else None


def fuzz_load(file: Path, kind: str = "LWPCookieJar") -> object:
    """FileCookieJar.load."""
    jar = getattr(cookiejar, kind)(file)
    with mock.patch("time.time", lambda: NOW):
        jar.load()
    seen = [str(jar), repr(jar), len(jar)]
    jar.clear_session_cookies()
    return [*seen, listed(jar, kind)]


def plain_call(call: Call) -> Spelled:
    """The visits are spelled out, up to the one that gets a cookie which is not for it."""
    text, policy = call.data.decode(errors="replace"), call.options.get("policy", "rfc2965")
    if call.entry in ("set_cookie", "load", "cookies_sent", "written"):
        return None
    kind = call.options.get("kind", "CookieJar")
    given = ", ".join(f"{name}={it!a}" for name, it in POLICIES[policy].items())
    start = f"jar = cookiejar.{kind}(policy=cookiejar.DefaultCookiePolicy({given}))"
    made, name = [(NOW, *it) for it in visits_in(text)], None
    probes = call.is_retry and call.entry == "visits" and call.symptom not in COSTS
    if call.symptom == "sent-elsewhere" or probes:
        with suppress(Exception), closing(stray_cookies(text, policy, made := [])) as strays:
            name = next(it for cause, it, _ in strays if cause == call.cause)
    code, clock = [start], None
    for now, *arguments in [it for it in made[:-1] if it[2] or call.is_retry] + made[-1:]:
        if clock is None or (now != clock and "time" in call.cause):
            code.append(f"time.time = lambda: {(clock := now)}")
        code.append(f"sent = visit(jar, {ascii(arguments)[1:-1]})")
    if call.symptom in COSTS:
        whole = "data" if call.entry == "visits" else 'data.decode(errors="replace")'
        code = [start, block(f"for it in visits_in({whole})", "visit(jar, *it)")]
    if call.symptom == "sent-elsewhere":
        found = f'[it for it in sent.split("; ") if it.partition("=")[0] == {name!a}]'
        return lines(*code, f"got = {found if made else []}")
    code = [it.removeprefix("sent = ") for it in code]
    if call.entry == "save_and_load":
        code += [f'jar.{it}(dest / "cookies", ignore_discard=True)' for it in ("save", "revert")]
    return lines(*code, f"got = listed(jar, {kind!a})" * (call.entry != "visits"))
