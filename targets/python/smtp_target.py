"""smtplib: commands, messages and replies, on a server in memory."""

import email.errors
import re
import smtplib
from collections.abc import Iterator
from contextlib import suppress
from email.headerregistry import Address
from email.message import EmailMessage

from line import HOST
from line import Client
from line import Use
from line import Wire
from plain import Call
from plain import Spelled
from reading import ACCOUNT as ACCOUNT
from reading import Script

FEATURES = "250-a\r\n250-AUTH CRAM-MD5 PLAIN LOGIN\r\n250-SIZE\r\n250-SMTPUTF8\r\n250 STARTTLS\r\n"

INPUT = "text"
LIBRARY = "smtplib"
MODULES = [LIBRARY]
SEEDS = ["value", "Ann <ann@example.invalid>", FEATURES, "334 dGV4dA==\r\n", "550 no\r\n"]
SEEDS += [
    "Cc: b\xe9@example.invalid\n\ntext",
    "Resent-Date: a\nResent-From: a@b\nResent-Bcc: c@d\n",
]
WEIGHTS = {"argument": 6, "reply": 12, "transfer": 3, "endless_line": 1, "message": 2}
OPTIONS: dict[str, list[object]] = {"shape": [0, 1], "again": [False, True]}
OPTIONS |= {"mode": ["", "debug"]}
MODES = {"": "", "debug": "it.set_debuglevel(2)"}
RAISES = (smtplib.SMTPException,)
SCRIPT = [("login", 1), ("login", 2), *(("sendmail", it) for it in range(6))]


def answer(sent: bytes) -> list[bytes]:
    replies = {b"": "220 a", b"ehlo": FEATURES.strip(), b"data": "354 a", b"star": "220 a"}
    is_password = re.fullmatch(rb"[\w+/=]{8,}\r\n", sent)
    reply = "334 YQ==" if sent.startswith(b"AUTH") else "235 a" if is_password else "250 a"
    return [replies.get(sent[:4].lower(), reply).encode() + b"\r\n"]


def addressed(name: str) -> EmailMessage:
    message = EmailMessage()
    try:
        message["From"] = message["To"] = Address(name[:200], "a", HOST)
        message.as_bytes()
    except Exception as error:  # that is the email target's to judge
        raise ValueError from error
    return message


class Smtp(Client):
    shapes = *Client.shapes, "addressed(data)"

    def syntax_of(self, use: Use) -> str:
        return "smtp"


CONNECT = f'it = smtplib.SMTP("{HOST}", local_hostname="a")'
STATES = "it.ehlo()", 'it.user = it.password = "text"'
CLIENT = Smtp(globals(), smtplib.SMTP, CONNECT, answer, STATES)
VERBS = [*CLIENT.calls]


def fuzz_argument(value: str, shape: int = 0) -> object:
    """Each argument of each method."""
    return CLIENT.send("argument", value, shape)


def fuzz_command(value: str) -> object:
    """A command that the caller names."""
    return CLIENT.send("command", value)


def fuzz_reply(value: str, script: Script, mode: str = "", again: bool = False) -> object:
    """A reply to any command."""
    return CLIENT.replies(value, script, MODES[mode], "again" if again else "once")


def fuzz_endless_line(value: str, script: Script) -> object:
    """A reply whose line does not end."""
    return CLIENT.replies(value, script, "", "endless")


def fuzz_transfer(value: str) -> object:
    """SMTP.data, with a message and a reply of these lines."""
    text = value.encode("ascii", "replace")
    reply = b"".join(b"250-" + it[:500] + b"\r\n" for it in text.splitlines()) + b"250 end\r\n"
    wire = vars(smtplib)["socket"] = Wire([b"220 a\r\n", b"354 a\r\n", reply])
    heard = smtplib.SMTP(HOST, local_hostname="a").data(text.decode())
    return {"sent": wire.sent[6:], "quoted": smtplib.quotedata(text.decode()), "reply": heard}


def reference_transfer(value: str) -> object:
    text = value.encode("ascii", "replace")
    quoted = b"\r\n".join(b"." * it.startswith(b".") + it for it in text.splitlines())
    quoted += b"\r\n" * text.endswith((b"\r", b"\n"))
    reply = b"\n".join([*(it[:500].strip(b" \t") for it in text.splitlines()), b"end"])
    sent = quoted.removesuffix(b"\r\n") + b"\r\n.\r\n"
    return {"sent": sent, "quoted": quoted.decode(), "reply": (250, reply)}


def fuzz_message(value: str) -> object:
    """SMTP.send_message, where the input goes on from the first headers."""

    def replies() -> Iterator[bytes]:
        seen = 0
        while True:
            sent, seen = bytes(wire.sent[seen:]), len(wire.sent)
            yield from answer(sent)

    message = email.message_from_string(f"From: a@{HOST}\nBcc: b@{HOST}\n{value}")
    wire = vars(smtplib)["socket"] = Wire(replies())
    # It refuses two blocks of Resent- headers, and the generator is the email target's to judge.
    with suppress(smtplib.SMTPException, ValueError, email.errors.MessageError):
        smtplib.SMTP(HOST, local_hostname="a").send_message(message)
    head = wire.sent.partition(b"\r\ndata\r\n")[2].partition(b"\r\n\r\n")[0]
    return {"blind_copies": re.findall(rb"(?im)^(?:resent-)?bcc:", head)}


def reference_message(value: str) -> object:
    """The documentation says that it sends none."""
    return {"blind_copies": []}


def gaps() -> Iterator[str]:
    return CLIENT.gaps("connect getreply")  # other calls use these


def plain_call(call: Call) -> Spelled:
    return CLIENT.plain_call(call, MODES[call.options.get("mode", "")])
