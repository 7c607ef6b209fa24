"""imaplib: commands, literals and replies, on a server in memory."""

import binascii  # noqa: F401 (it tells a reproducer whose Error is meant)
import imaplib
import random
import re
from collections.abc import Iterator

from line import HOST
from line import Client
from line import Use
from line import Wire
from plain import Call
from plain import Spelled
from reading import ACCOUNT as ACCOUNT
from reading import Script

TAG = imaplib.Int2AP(random.Random(0).randint(4096, 65535)).decode()
FETCHED = '* 1 FETCH (FLAGS (\\Seen) INTERNALDATE "17-Jul-1996 02:44:25 -0700" BODY[] {4}\r\ntext)'

INPUT = "text"
LIBRARY = "imaplib"
MODULES = [LIBRARY]
SEEDS = ["value", f"{FETCHED}\r\n{TAG}1 OK done\r\n", f"{TAG}1 NO [ALERT] no\r\n", "+ dGV4dA==\r\n"]
SEEDS += ["* OK [CAPABILITY IMAP4rev1] ready\r\n"]
TOKENS = [f"{TAG}0 ", f"{TAG}1 ", "* BYE", "* PREAUTH", "[READ-ONLY]"]
WEIGHTS = {
    "argument": 2,
    "later_argument": 2,
    "reply": 12,
    "transfer": 3,
    "attributes": 3,
    "endless_line": 1,
}
OPTIONS: dict[str, list[object]] = {"shape": [0, 1], "mode": ["", "utf8", "debug"]}
MODES = {"": "", "utf8": "it._mode_utf8()  # as after ENABLE", "debug": "it.debug = 5"}
RAISES = (imaplib.IMAP4.error,)
SCRIPT = [("noop", 0), ("noop", 1), ("fetch", 2), ("select", 2), ("authenticate", 2)]


class Server:
    tag = b""

    def answer(self, sent: bytes) -> list[bytes]:
        if not sent:
            return [b"* OK ready\r\n"]
        if sent.startswith(TAG.encode()):
            self.tag = sent.split()[0]
        if re.search(rb"\d}\r\n$| AUTHENTICATE | IDLE", sent):
            return [b"+ YQ==\r\n"]
        features = b"* CAPABILITY IMAP4rev1 ENABLE IDLE STARTTLS\r\n" * (b"CAPABILITY" in sent)
        return [features + self.tag + b" OK done\r\n"]


class Imap(Client):
    more_calls = (("idle", "next(it.idle().__enter__(), None)"),)
    more_routes = (
        'it.uid("copy", "1", data)',
        'it.uid("fetch", "1", data)',
        'it.uid("store", "1", "FLAGS", data)',
        'it.uid("sort", "DATE", data, "ALL")',
        'it.uid("thread", "REFERENCES", data, "ALL")',
        """it.append("text", None, '"%s"' % data, b"text")""",
    )

    def entry_of(self, use: Use) -> str:
        """All the arguments at once would take more steps than one call may."""
        entry = super().entry_of(use)
        return "later_argument" if entry == "argument" and '("' in use.call else entry

    def syntax_of(self, use: Use) -> str:
        """An argument that the client quotes must stay one word. The others are the caller's."""
        spaced = self.attempt(use.call, "two words")
        is_quoted = spaced and b'"two words"' in spaced.sent and "%s" not in use.call
        return "imap in detail" if is_quoted else "imap"


CONNECT = f'imaplib.random = random.Random(0)  # for the tags\nit = imaplib.IMAP4("{HOST}")'
STATES = "", 'it.state = "AUTH"', 'it.state = "SELECTED"'
CLIENT = Imap(globals(), imaplib.IMAP4, CONNECT, Server().answer, STATES)
VERBS = [*CLIENT.calls]
COMMANDS = dict(imaplib.Commands)


def fuzz_argument(value: str, shape: int = 0, mode: str = "") -> object:
    """The first argument of each method."""
    return CLIENT.send("argument", value, shape, MODES[mode])


def fuzz_later_argument(value: str, shape: int = 0, mode: str = "") -> object:
    """Each of the other arguments."""
    return CLIENT.send("later_argument", value, shape, MODES[mode])


def fuzz_command(value: str) -> object:
    """A command that the caller names."""
    try:
        return CLIENT.send("command", value)
    finally:
        vars(imaplib)["Commands"] = dict(COMMANDS)  # the module remembers each name


def fuzz_reply(value: str, script: Script, mode: str = "") -> object:
    """A reply to any command."""
    return CLIENT.replies(value, script, MODES[mode], "once")


def fuzz_endless_line(value: str, script: Script) -> object:
    """A reply whose line does not end."""
    ACCOUNT.ask(len(script) * 10**6 // 4)  # imaplib's own limit on a line, for each call
    return CLIENT.replies(value, script, "", "endless")


def fuzz_attributes(value: str) -> object:
    """ParseFlags and Internaldate2tuple."""
    return imaplib.ParseFlags(value.encode()), imaplib.Internaldate2tuple(value.encode())


def fuzz_transfer(value: str) -> object:
    """IMAP4.fetch and IMAP4.append, of this message."""
    text, done = value.encode(), [f"{TAG}{it} OK done\r\n".encode() for it in range(3)]
    replies = [
        b"* PREAUTH\r\n* CAPABILITY IMAP4\r\n",
        done[0],
        b"* 1 FETCH (A {%d}\r\n" % len(text),
    ]
    wire = Wire([*replies, text + b")\r\n", done[1], b"+\r\n", done[2]])
    vars(imaplib).update(socket=wire, random=random.Random(0))
    it = imaplib.IMAP4(HOST)
    it.state = "SELECTED"
    fetched = it.fetch("1", "(A)")
    it.append("a", "", "", text)
    return {"fetched": fetched, "appended": wire.sent.partition(b" APPEND a ")[2]}


def reference_transfer(value: str) -> object:
    text = value.encode()
    sent = b"\r\n".join(text.splitlines()) + b"\r\n" * text.endswith((b"\r", b"\n"))
    fetched = "OK", [(b"1 (A {%d}" % len(text), text), b")"]
    return {"fetched": fetched, "appended": b"{%d}\r\n%s\r\n" % (len(sent), sent)}


def gaps() -> Iterator[str]:
    return CLIENT.gaps("read")  # other calls use it


def plain_call(call: Call) -> Spelled:
    return CLIENT.plain_call(call, MODES[call.options.get("mode", "")])
