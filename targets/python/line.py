"""What the clients of line protocols share: a server in memory, and the calls to make on it."""

import inspect
import io
import itertools
import re
from collections import defaultdict
from collections.abc import Callable
from collections.abc import Iterable
from collections.abc import Iterator
from functools import partial
from typing import Any
from typing import NamedTuple

from plain import SUPPRESS
from plain import Call
from plain import block
from plain import lines
from reading import Script
from reading import without_locals
from routes import PLAIN
from routes import Outputs
from routes import Route
from routes import apart
from routes import methods_of
from routes import run
from routes import unknown_methods

HOST = "example.invalid"
# By a parameter's name, where it takes no text.
ARGUMENTS = {"callback": "len", "fp": 'io.BytesIO(b"text\\n")', "port": "1", "date_time": "None"}
ARGUMENTS |= {"authobject": 'lambda *_: "text"', "command": '"search"', "message": 'b"text"'}
ARGUMENTS |= {"context": "wire", "ssl_context": "wire", "debuglevel": "0", "level": "0"}
ARGUMENTS |= {"cmd": '"RETR a"'}
AGAIN = "wire.replies = itertools.chain(wire.replies, in_answer(wire, data.encode()))"
ENDLESS = 'data.encode().rstrip() + b"a", *[b"a" * 2**16] * 1500'


class Wire(io.RawIOBase):
    """Stands in for the socket module, for each socket, and for TLS."""

    closed = False

    def __init__(self, replies: Iterable[bytes]) -> None:
        self.replies, self.left, self.sent = iter(replies), memoryview(b""), bytearray()

    def readinto(self, buffer: Any) -> int:
        self.left = self.left or memoryview(next(self.replies, b""))
        size = min(len(buffer), len(self.left))
        buffer[:size], self.left = self.left[:size], self.left[size:]
        return size

    def sendall(self, sent: bytes, *_: object) -> None:
        self.sent += sent

    def makefile(self, mode: str, encoding: str | None = None) -> Any:
        file = io.BufferedReader(self)
        return file if "b" in mode else io.TextIOWrapper(file, encoding)

    def __getattr__(self, name: str) -> Any:
        return self.read if name == "recv" else lambda *_, **__: self

    def readable(self) -> bool:
        return True

    close = flush = lambda _: None


def in_answer(wire: Wire, reply: bytes) -> Iterator[bytes]:
    """The same reply to each command, however many come."""
    heard = None
    while heard != len(wire.sent):
        heard = len(wire.sent)
        yield reply


class Use(NamedTuple):
    """One call on a new connection, and what an obliging server says during it."""

    setup: str
    call: str
    replies: list[bytes]
    sent: bytes


class Client:
    """A client class, whose calls are found by trying each public method on harmless values."""

    wire: type[Wire] = Wire
    shapes: tuple[str, ...] = "data", "data.encode()"
    # What no signature tells: calls by name, and calls that send the value.
    more_calls: tuple[tuple[str, str], ...] = ()
    more_routes: tuple[str, ...] = ()

    def __init__(
        self,
        scope: dict[str, Any],
        owner: type,
        connect: str,
        answer: Callable[[bytes], list[bytes]],
        states: Iterable[str] = ("",),
    ) -> None:
        """`connect` leaves a client in `it`. A call is made in the first of `states` that fits.

        `answer` gets what was sent since the last reply, which is nothing for the greeting.
        """
        self.scope = scope | {"io": io, "itertools": itertools, "in_answer": in_answer}
        self.owner, self.connect, self.answer, self.states = owner, connect, answer, states
        self.start = f"wire = {owner.__module__}.socket = {self.wire.__name__}"
        self.idle = self.attempt("") or Use("", "", [], b"")
        self.calls: dict[str, Use] = {}
        self.routes: dict[str, list[list[tuple[Use, str]]]] = defaultdict(list)
        self.unknown: set[str] = set()
        for method in methods_of(owner):
            if method[0] != "_" and inspect.isfunction(getattr(owner, method)):
                self.discover(method)
        self.calls |= {name: use for name, it in self.more_calls if (use := self.attempt(it))}
        for use in filter(None, map(self.attempt, self.more_routes)):
            self.routes[self.entry_of(use)].append([(use, self.syntax_of(use))])

    def syntax_of(self, use: Use) -> str:
        return "commands"

    def serve(self, code: str, wire: Wire, value: str) -> Any:
        vars(self.scope[self.owner.__module__])["socket"] = wire
        return run(code, self.scope, wire=wire, data=value)

    def attempt(self, call: str, value: str = PLAIN) -> Use | None:
        def oblige() -> Iterator[bytes]:
            seen, new = 0, self.answer(b"")
            while True:
                for reply in new:
                    said.append(reply)
                    yield reply
                sent, seen = bytes(wire.sent[seen:]), len(wire.sent)
                new = self.answer(sent) if sent else [b""]

        for state in self.states:
            said: list[bytes] = []
            wire, setup = self.wire(oblige()), lines(self.connect, state)
            try:
                self.serve(lines(setup, call), wire, value)
            except Exception:
                continue
            return Use(setup, call, said, bytes(wire.sent))
        return None

    def parameters(self, method: str) -> list[inspect.Parameter]:
        return [*inspect.signature(getattr(self.owner, method)).parameters.values()][1:]

    def spell(self, method: str, chosen: str = "", shape: str = "") -> str:
        given = []
        for it in self.parameters(method):
            argument = shape if it.name == chosen else ARGUMENTS.get(it.name, '"text"')
            if it.default is it.empty:
                given.append(argument)
            elif it.name == chosen or it.name in ARGUMENTS:
                given.append(f"{it.name}={argument}")
        call = f"it.{method}({', '.join(given)})"
        return f"list({call})" if inspect.isgeneratorfunction(getattr(self.owner, method)) else call

    def discover(self, method: str) -> None:
        uses = [self.attempt(self.spell(method))]
        for parameter in self.parameters(method):
            shapes = ["[data]"] if isinstance(parameter.default, (tuple, list)) else self.shapes
            found = [self.attempt(self.spell(method, parameter.name, it)) for it in shapes]
            if routes := [(it, self.syntax_of(it)) for it in found if it and self.is_route(it)]:
                self.routes[self.entry_of(routes[0][0])].append(routes)
            uses += found
        if not (use := next(filter(None, uses), None)):
            self.unknown.add(method)
        elif len(use.replies) > len(self.idle.replies):
            self.calls[method] = use._replace(call=re.sub(r"\bdata\b(?!\()", '"text"', use.call))

    def is_route(self, use: Use) -> bool:
        """Whether the value goes out in a command, and not as its repr. `send` adds nothing."""
        other = self.attempt(use.call, "other")
        is_command = use.sent.endswith(b"\r\n") and b"b'" not in use.sent
        return other is not None and other.sent != use.sent and is_command

    def entry_of(self, use: Use) -> str:
        """Whether the value names the command, after any tag, or is an argument of it."""
        is_name = re.match(rf"(?i)(\w+\d )?{PLAIN}".encode(), use.sent[len(self.idle.sent) :])
        return "command" if is_name else "argument"

    def gaps(self, known: str = "") -> Iterator[str]:
        return unknown_methods(
            self.owner, {*methods_of(self.owner)} - self.unknown | {*known.split()}
        )

    def routes_of(self, entry: str, shape: int) -> dict[str, tuple[Use, str]]:
        chosen = (it[min(shape, len(it) - 1)] for it in self.routes[entry])
        # Text and bytes take one way, so they share a label, and a finding.
        return {use.call.replace(".encode()", ""): (use, syntax) for use, syntax in chosen}

    def sending(self, use: Use, mode: str) -> str:
        """What was sent counts, even if the call then fails."""
        kinds: Any = self.scope["RAISES"]
        errors = [f"{it.__module__}.{it.__qualname__}" for it in (*kinds, ValueError)]
        errors = [it.removeprefix("builtins.") for it in errors]
        attempt = lines(block("try", use.call), block(f"except ({', '.join(errors)})", "pass"))
        return lines(use.setup, mode, attempt, "got = bytes(wire.sent)")

    def send(self, entry: str, value: str, shape: int = 0, mode: str = "") -> object:
        """The value in each place of each method."""

        def emit(use: Use, syntax: str, value: str) -> Outputs:
            is_usual = value == PLAIN and not mode
            wire = self.wire(use.replies)
            sent = use.sent if is_usual else self.serve(self.sending(use, mode), wire, value)
            return {"the server": (syntax, sent)}

        chosen = self.routes_of(entry, shape).items()
        return apart((Route(label, partial(emit, *it)) for label, it in chosen), value)

    def hearing(self, step: tuple[str, int], mode: str, server: str) -> str:
        """One call, in which the input takes the place of the reply with the step's number."""
        use = self.calls[step[0]]
        at, replies = abs(step[1]) % len(use.replies), [*map(ascii, use.replies)]
        replies[at:] = {
            "once": ["data.encode()", *replies[at + 1 :]],
            "again": [],
            "endless": [ENDLESS],
        }[server]
        start = f"{self.start}([{', '.join(replies)}])"
        return lines(start, AGAIN * (server == "again"), use.setup, mode, f"got = {use.call}")

    def replies(self, value: str, script: Script, mode: str, server: str) -> list[object]:
        """What each call gives, and last what each has sent."""
        results, sent = list[object](), []
        for step in script:
            try:
                got = run(self.hearing(step, mode, server), self.scope, data=value)
            except MemoryError:
                raise
            except Exception as error:
                got, error.__context__ = without_locals(error), None
            parts = got if type(got) is tuple else [got]
            results.append([it for it in parts if not isinstance(it, Wire)])
            sent.append(vars(self.scope[self.owner.__module__])["socket"].sent)
        return [*results, sent]

    def plain_call(self, call: Call, mode: str = "") -> str | None:
        if call.entry in self.routes:
            routes = self.routes_of(call.entry, call.options.get("shape", 0))
            label = str(call.place[-1] if call.place else "").partition(", then ")[0]
            if label not in routes:
                return None
            use = routes[label][0]
            return lines(f"{self.start}({use.replies!a})", self.sending(use, mode))
        if "script" not in call.options:
            return None
        server = "again" if call.options.get("again") else "once"
        server = "endless" if call.entry == "endless_line" else server
        steps = [self.hearing(it, mode, server) for it in call.options["script"]]
        if call.place[:1] == [len(steps)]:
            return lines(block(SUPPRESS, steps[int(call.place[1])]), "got = bytes(wire.sent)")
        if call.place and isinstance(call.place[0], int):
            return steps[call.place[0]]
        return steps[0] if len(steps) == 1 else lines(*(block(SUPPRESS, it) for it in steps))
