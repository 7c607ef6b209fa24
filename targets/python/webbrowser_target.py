"""webbrowser: the command line that each browser class builds."""

import webbrowser
from collections.abc import Iterator
from functools import partial
from typing import Any

from launches import launches
from plain import Call
from plain import Spelled
from plain import block
from plain import lines
from plain import route_of
from reading import ACCOUNT as ACCOUNT
from routes import Outputs
from routes import Route
from routes import through
from routes import unknown_methods

INPUT = "value"
LIBRARY = "webbrowser"
MODULES = [LIBRARY]
SEEDS = ["value", "http://example.invalid/"]
TOKENS = ["http://", "file:"]
RAISES = (ValueError, webbrowser.Error)

OPENERS = "open", "open_new", "open_new_tab"


def browser_classes() -> list[Any]:
    classes = (it for it in vars(webbrowser).values() if isinstance(it, type))
    abstract = webbrowser.BaseBrowser, webbrowser.UnixBrowser
    browsers = (it for it in classes if issubclass(it, abstract[0]) and it not in abstract)
    return list(dict.fromkeys(browsers))


def starts_a_process(browser: type) -> bool:
    """Any other way to reach a browser, such as a socket, has no recorder."""
    methods = (method for owner in browser.__mro__ for method in vars(owner).values())
    return any("subprocess" in it.__code__.co_names for it in methods if hasattr(it, "__code__"))


def commands(browser: Any, method: str, url: str) -> Outputs:
    return launches(lambda: getattr(browser("browser"), method)(url))


def fuzz_browser_url(value: str) -> object:
    """The URL to open."""
    routes = (
        Route(f"{browser.__name__}.{method}(value)", partial(commands, browser, method))
        for browser in filter(starts_a_process, browser_classes())
        for method in OPENERS
    )
    return through(routes, value)


def gaps() -> Iterator[str]:
    for browser in browser_classes():
        yield from unknown_methods(browser, OPENERS)
        if not starts_a_process(browser):
            yield f"webbrowser.{browser.__name__} was not examined: it starts no process"


def plain_call(call: Call) -> Spelled:
    label, output = route_of(call)
    browser, _, method = label.removesuffix("(value)").partition(".")
    if not label:
        return None
    run = block(
        'with mock.patch("subprocess.Popen") as popen',
        "popen().wait.return_value = popen().poll.return_value = 1  # no browser is started",
        "popen.reset_mock()",
        f'webbrowser.{browser}("browser").{method}(data)',
    )
    at = int(output.removeprefix("command ") or 1) - 1
    commands = 'commands = ["\\0".join(it.args[0]).encode() for it in popen.call_args_list]'
    return lines(run, commands, f"got = commands[{at}] if commands[{at}:] else None")
