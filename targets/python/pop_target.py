"""poplib: commands and replies, on a server in memory."""

import poplib
from collections.abc import Iterator

from line import HOST
from line import Client
from line import Wire
from plain import Call
from plain import Spelled
from reading import ACCOUNT as ACCOUNT
from reading import Script

INPUT = "text"
LIBRARY = "poplib"
MODULES = [LIBRARY]
SEEDS = ["value", "+OK 2 320\r\n", "+OK <1.2@example.invalid>\r\n", "-ERR no\r\n"]
SEEDS += ["+OK\r\nSTLS\r\nSASL PLAIN\r\n.\r\n"]
WEIGHTS = {"argument": 6, "reply": 12, "transfer": 3, "endless_line": 1}
OPTIONS: dict[str, list[object]] = {"again": [False, True], "mode": ["", "debug"]}
MODES = {"": "", "debug": "it.set_debuglevel(2)"}
RAISES = (poplib.error_proto,)
SCRIPT = [("apop", 0), ("stat", 1), ("retr", 1), ("stls", 1)]


def answer(sent: bytes) -> list[bytes]:
    if sent.startswith((b"RETR", b"TOP", b"CAPA", b"LIST\r", b"UIDL\r")):
        return [b"+OK\r\nSTLS\r\n.\r\n"]
    return [b"+OK 1 4\r\n" if sent else b"+OK <1@a>\r\n"]


CLIENT = Client(globals(), poplib.POP3, f'it = poplib.POP3("{HOST}")', answer)
VERBS = [*CLIENT.calls]


def fuzz_argument(value: str) -> object:
    """Each argument of each method."""
    return CLIENT.send("argument", value)


def fuzz_reply(value: str, script: Script, mode: str = "", again: bool = False) -> object:
    """A reply to any command."""
    return CLIENT.replies(value, script, MODES[mode], "again" if again else "once")


def fuzz_endless_line(value: str, script: Script) -> object:
    """A reply whose line does not end."""
    return CLIENT.replies(value, script, "", "endless")


def fuzz_transfer(value: str) -> object:
    """POP3.retr, of a message with these lines."""
    message = b"".join(b"." * it.startswith(b".") + it + b"\r\n" for it in lines_of(value))
    vars(poplib)["socket"] = Wire([b"+OK\r\n", b"+OK\r\n", message, b".\r\n"])
    return poplib.POP3(HOST).retr(1)[1:]


def reference_transfer(value: str) -> object:
    return lines_of(value), sum(len(it) + 2 for it in lines_of(value))


def lines_of(value: str) -> list[bytes]:
    return [it[:998] for it in value.encode().split(b"\n")]


def gaps() -> Iterator[str]:
    return CLIENT.gaps()


def plain_call(call: Call) -> Spelled:
    return CLIENT.plain_call(call, MODES[call.options.get("mode", "")])
