"""http.cookies: names, values and attributes, and parsing."""

from collections.abc import Iterator
from functools import cache
from http.cookies import CookieError
from http.cookies import Morsel
from http.cookies import SimpleCookie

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

INPUT = "value"
LIBRARY = "http.cookies"
MODULES = [LIBRARY]
SEEDS = ["value", "name=value"]
TOKENS = ["; Secure", "; Path=/", "; Domain=a", "; Max-Age=1", "$Version=1", "\\012", "</script>"]
WEIGHTS = {"cookie_value": 3, "cookie_attribute": 3, "cookie_name": 1, "parse": 2}
WEIGHTS |= {"write_and_read": 1}
REFERENCE = {"parse": "cookie"}
# All but the flags, which send no value.
OPTIONS = {"attribute": ["path", "domain", "comment", "expires", "max-age", "version", "samesite"]}
MINOR = ["samesite"]
VERBS = CARRIER_VERBS
RAISES = (CookieError,)


def new_morsel() -> "Morsel[str]":
    morsel: Morsel[str] = Morsel()
    morsel.set("name", "text", "text")
    for name in OPTIONS["attribute"]:
        del morsel[name]  # or setdefault would do nothing
    return morsel


def cookie_syntax(output: bytes) -> str:
    if b"<script" in output:
        return "script"
    return "header lines" if output.startswith(b"Set-Cookie:") else "cookie"


MORSEL = Container(new_morsel, cookie_syntax)
JAR = Container(lambda: SimpleCookie("name=text"), cookie_syntax)


@cache
def as_attribute(name: str) -> Pair:
    return lambda value: (name, value)


def parsed(start: str) -> Route:
    """The value as it arrives in a header: quoted, with octal escapes."""

    def emit(value: str) -> Outputs:
        text = "".join(it if it.isalnum() or it > "\xff" else f"\\{ord(it):03o}" for it in value)
        return JAR.outputs(SimpleCookie(f'{start}"{text}"'))

    return Route(f"SimpleCookie.load('{start}' + quoted value)", emit)


def fuzz_cookie_name(value: str, script: Script) -> object:
    """A cookie's name."""
    return through([*JAR.routes(as_key, script), *MORSEL.routes(as_key, script)], value)


def fuzz_cookie_value(value: str, script: Script) -> object:
    """A cookie's value."""
    coded = MORSEL.routes(as_value, script, is_raw=True)
    return through([*JAR.routes(as_value, script), *coded, parsed("name=")], value)


def fuzz_cookie_attribute(value: str, script: Script, attribute: str = "path") -> object:
    """A cookie's attribute."""
    routes = [
        it for it in MORSEL.routes(as_attribute(attribute), script) if "(state)" not in it.label
    ]
    return through([*routes, parsed(f"name=text; {attribute.title()}=")], value)


def fuzz_parse(value: str) -> object:
    """SimpleCookie.load."""
    return {name: describe(morsel) for name, morsel in SimpleCookie(value).items()}


def fuzz_write_and_read(value: str) -> object:
    """A cookie's value, written and read back."""
    written = SimpleCookie({"name": value}).output(header="")
    return {name: morsel.value for name, morsel in SimpleCookie(written).items()}


def reference_write_and_read(value: str) -> object:
    SimpleCookie({"name": value})
    return {"name": value}


def describe(morsel: "Morsel[str]") -> dict[str, object]:
    """With the attributes in the form in which browsers compare them."""
    flags = {name: bool(morsel[name]) for name in ("secure", "httponly")}
    texts = {"domain": morsel["domain"].lstrip("."), "samesite": morsel["samesite"].lower()}
    return {"value": morsel.value, "coded_value": morsel.coded_value, **morsel, **flags, **texts}


def gaps() -> Iterator[str]:
    yield from MORSEL.unexamined([as_key, as_value, as_attribute("path")], "copy isReservedKey")
    yield from JAR.unexamined([as_key, as_value], "value_decode value_encode")


def plain_call(call: Call) -> Spelled:
    label, _ = route_of(call)
    if call.entry == "parse":
        return spell_parsing(call)
    if call.entry == "write_and_read":
        return None
    if "quoted value" in label:
        start = label.split("'")[1]
        escaped = r'c if c.isalnum() or c > "\xff" else "\\%03o" % ord(c)'
        quoted = f'quoted = "".join({escaped} for c in data)'
        return lines(
            quoted, f"it = SimpleCookie(f'{start}\"{{quoted}}\"')", spell_output(call, JAR)
        )
    attribute = call.options.get("attribute", "path")
    pair = {"cookie_name": as_key, "cookie_value": as_value}.get(
        call.entry, as_attribute(attribute)
    )
    if label.startswith("Morsel."):
        made = 'it = Morsel()\nit.set("name", "text", "text")'
        made += f'\ndel it["{attribute}"]' * ("setdefault" in label)
        return spell_filling(call, MORSEL, made, pair)
    return spell_filling(call, JAR, 'it = SimpleCookie("name=text")', pair) if label else None


def spell_parsing(call: Call) -> Spelled:
    if len(call.place) != 2:
        return "got = SimpleCookie(data)", call.place
    name, field = call.place
    views = {"value": "it.value", "coded_value": "it.coded_value", "secure": 'bool(it["secure"])'}
    views |= {"httponly": 'bool(it["httponly"])', "domain": 'it["domain"].lstrip(".")'}
    views |= {"samesite": 'it["samesite"].lower()'}
    return f"it = SimpleCookie(data)[{name!a}]\ngot = {views.get(field, f'it[{field!a}]')}"
