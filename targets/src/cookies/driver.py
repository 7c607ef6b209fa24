"""The ways in which a value reaches a cookie."""

from collections.abc import Iterator
from http.cookies import CookieError
from http.cookies import Morsel
from http.cookies import SimpleCookie

from reading import Member
from routes import Container
from routes import Outputs
from routes import Route
from routes import Script
from routes import as_key
from routes import as_value
from routes import field
from routes import read_value
from routes import through


def new_morsel() -> "Morsel[str]":
    morsel: Morsel[str] = Morsel()
    morsel.set("name", "text", "text")
    del morsel["path"]  # or setdefault would do nothing
    return morsel


def cookie_syntax(output: bytes) -> str:
    if b"<script" in output:
        return "script"
    return "header lines" if output.startswith(b"Set-Cookie:") else "cookie"


MORSEL = Container(new_morsel, cookie_syntax)
JAR = Container(lambda: SimpleCookie("name=text"), cookie_syntax)


def as_path(value: str) -> tuple[str, str]:
    return "path", value


def parsed(start: str) -> Route:
    """The value as it arrives in a header: quoted, with octal escapes."""

    def emit(value: str) -> Outputs:
        text = "".join(it if it.isalnum() or it > "\xff" else f"\\{ord(it):03o}" for it in value)
        return JAR.outputs(SimpleCookie(f'{start}"{text}"'))

    return Route(f"SimpleCookie.load('{start}' + quoted value)", emit)


def cookie_name(archive: str, script: Script) -> Iterator[Member]:
    return through([*JAR.routes(as_key, script), *MORSEL.routes(as_key, script)], archive)


def cookie_value(archive: str, script: Script) -> Iterator[Member]:
    coded = MORSEL.routes(as_value, script, is_raw=True)
    return through([*JAR.routes(as_value, script), *coded, parsed("name=")], archive)


def cookie_attribute(archive: str, script: Script) -> Iterator[Member]:
    routes = [route for route in MORSEL.routes(as_path, script) if "(state)" not in route.label]
    return through([*routes, parsed("name=text; Path=")], archive)


def parse(archive: str) -> Iterator[Member]:
    for name, morsel in SimpleCookie(read_value(archive)).items():
        yield field(name, morsel.value)


def is_documented(error: BaseException) -> bool:
    return isinstance(error, CookieError)


def gaps() -> Iterator[str]:
    yield from MORSEL.unexamined([as_key, as_value, as_path], "copy isReservedKey")
    yield from JAR.unexamined([as_key, as_value], "value_decode value_encode")
