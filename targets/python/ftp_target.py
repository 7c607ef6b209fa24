"""ftplib: commands, replies and data connections, on a server in memory."""

import ftplib
import io
import re
import sys
from collections.abc import Iterator
from typing import Any

from line import HOST
from line import Client
from line import Wire
from plain import Call
from plain import Spelled
from plain import lines
from reading import ACCOUNT as ACCOUNT
from reading import Script
from routes import run

PASSIVE = "227 Passive (192,0,2,1,4,1)\r\n"

INPUT = "text"
LIBRARY = "ftplib"
MODULES = [LIBRARY]
SEEDS = ["value", PASSIVE, "229 Passive (|||1025|)\r\n", "150 Opening (4 bytes)\r\n", "213 4\r\n"]
SEEDS += ['257-"/a"\r\n257 made\r\n', "type=file;size=4; name\r\n", "550 no\r\n"]
WEIGHTS = {"argument": 4, "reply": 12, "passive_reply": 3, "transfer": 3, "endless_line": 1}
OPTIONS: dict[str, list[object]] = {"again": [False, True]}
OPTIONS |= {"mode": ["", "ipv6", "active", "debug"]}
MODES = {"": "", "ipv6": "it.af = wire.AF_INET6", "active": "it.set_pasv(False)"}
MODES |= {"debug": "it.set_debuglevel(3)"}
# The last is for a reply that is not in the encoding which the caller named.
RAISES = (ftplib.Error, EOFError, UnicodeDecodeError)
SCRIPT = [("login", 1), ("size", 1), ("pwd", 1), ("mlsd", 2), ("mlsd", 3), ("mlsd", 4)]


class Network(Wire):
    """It also notes each host that is called, or that a server is told to call."""

    AF_INET, AF_INET6, family, called = 2, 10, 2, ""

    def create_connection(self, address: tuple[str, int], *_: object, **__: object) -> Wire:
        self.called += f" {address[0]}"
        return self

    def getpeername(self) -> tuple[str, int]:
        return "192.0.2.1", 21

    def accept(self) -> tuple[Wire, None]:
        return self, None

    getsockname = getpeername


def strangers(wire: Any) -> bytes:
    told = re.findall(r"PORT (\d+,\d+,\d+,\d+)", wire.sent.decode())
    hosts = {*wire.called.split(), *(it.replace(",", ".") for it in told)}
    return "\n".join(sorted(hosts - {HOST, wire.getpeername()[0]})).encode()


def answer(sent: bytes) -> list[bytes]:
    if sent.startswith((b"RETR", b"LIST", b"NLST", b"MLSD")):
        return [b"150 a\r\n", b"a=b; c\r\n", b"", b"226 a\r\n"]
    if sent.startswith(b"STOR"):
        return [b"150 a\r\n"]
    replies = {b"": "220 a", b"PASV": PASSIVE.strip(), b"USER": "331 a", b"PASS": "332 a"}
    replies |= {b"RNFR": "350 a", b"ABOR": "226 a"}
    return [replies.get(sent[:4], "250 a").encode() + b"\r\n"]


class Ftp(Client):
    wire = Network
    shapes = *Client.shapes, '"RETR " + data', '"STOR " + data'


CONNECT = f'it = ftplib.FTP("{HOST}")'
CLIENT = Ftp(globals(), ftplib.FTP, CONNECT, answer)
VERBS = [*CLIENT.calls]
TRANSFERS = {
    "FTP.transfercmd": 'it.transfercmd("RETR a")',
    "FTP.transfercmd, on IPv6": f'{MODES["ipv6"]}\n    it.transfercmd("RETR a")',
    "ftpcp": 'ftplib.ftpcp(it, "a", it)',
}


def fuzz_argument(value: str) -> object:
    """Each argument of each method."""
    return CLIENT.send("argument", value)


def fuzz_command(value: str) -> object:
    """A command that the caller names."""
    return CLIENT.send("command", value)


def fuzz_reply(value: str, script: Script, mode: str = "", again: bool = False) -> object:
    """A reply to any command, or a listing."""
    return CLIENT.replies(value, script, MODES[mode], "again" if again else "once")


def fuzz_endless_line(value: str, script: Script) -> object:
    """A reply whose line does not end."""
    # Binary data has no lines.
    return CLIENT.replies(value, [it for it in script if it[0] != "retrbinary"], "", "endless")


def transferring(label: str) -> str:
    """A server that gives the input in reply to PASV or EPSV, and then starts the transfer."""
    before = 'b"220 a\\r\\n", ' + 'b"200 a\\r\\n", ' * 2 * (label == "ftpcp")
    after = 'b"200 a\\r\\n", *[b"150 a\\r\\n"] * 2'
    start = f"{CLIENT.start}([{before}data.encode(), {after}])"
    attempt = f"try:\n    {TRANSFERS[label]}\nexcept Exception:\n    pass"
    return lines(start, CONNECT, attempt, "got = strangers(wire)")


def fuzz_passive_reply(value: str) -> None:
    """The reply that says where to connect."""
    for label in TRANSFERS:
        hosts = run(transferring(label), globals(), data=value)
        sys.audit("stdfuzz.sent", label, "hosts", hosts, b"", False)


def fuzz_transfer(value: str) -> object:
    """FTP.retrlines, FTP.storlines, FTP.pwd and a reply, of these lines."""
    start, text = [b"200 a\r\n", PASSIVE.encode(), b"150 a\r\n"], "\r\n".join(lines_of(value))
    folder = '257 "{}" is it\r\n'.format(lines_of(value)[0].replace('"', '""'))
    replies = [b"220 a\r\n", folder.encode(), *start, f"{text}\r\n".encode(), b"", b"226 a\r\n"]
    status = "".join(f"{it}\r\n" for it in long_reply(value)).encode()
    wire = vars(ftplib)["socket"] = Network([*replies, *start, b"226 a\r\n", status])
    it = ftplib.FTP(HOST)
    got: dict[str, object] = {"folder": it.pwd(), "read": it.nlst()}
    it.storlines("STOR a", io.BytesIO("".join(f"{it}\n" for it in lines_of(value)).encode()))
    got["stored"] = wire.sent.partition(b"STOR a\r\n")[2]
    return got | {"status": it.sendcmd("STAT").split("\n")}


def reference_transfer(value: str) -> object:
    stored = "".join(f"{it}\r\n" for it in lines_of(value)).encode()
    got = {"folder": lines_of(value)[0], "read": lines_of(value), "stored": stored}
    return got | {"status": long_reply(value)}


def long_reply(value: str) -> list[str]:
    """Only a line with the same code may end it."""
    return ["211-a", *(" " * it.startswith("211") + it for it in lines_of(value)), "211 a"]


def lines_of(value: str) -> list[str]:
    return [it[:1000] for it in re.split("[\r\n]", value)]


def gaps() -> Iterator[str]:
    return CLIENT.gaps("connect getline getmultiline getresp voidresp")  # other calls use these


def plain_call(call: Call) -> Spelled:
    if call.entry == "passive_reply":
        return transferring(call.place[0]) if call.place else None
    return CLIENT.plain_call(call, MODES[call.options.get("mode", "")])
