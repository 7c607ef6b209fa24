"""The ways in which a value gets into a message. Each is the code that a reproducer shows."""

# ruff: noqa: F401 (the code in the tables uses these)
import email.base64mime
import email.policy
import email.quoprimime
import re
from email.charset import Charset
from email.encoders import encode_quopri
from email.header import Header
from email.headerregistry import Address
from email.headerregistry import Group
from email.message import EmailMessage
from email.message import Message
from email.mime.application import MIMEApplication
from email.mime.message import MIMEMessage
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from email.utils import formataddr
from typing import Any

from mail_reading import mailboxes
from mail_reading import text_of
from mail_reading import words
from routes import run

LONGEST_VALUE = 200  # several lines' worth; `rewrite` folds longer ones

POLICIES = {it: f"email.policy.{it}" for it in ("default", "compat32", "SMTPUTF8")}
NARROW: dict[str, Any] = {"max_line_length": 40, "refold_source": "all"}
POLICIES |= {"narrow": "email.policy.default.clone(**NARROW)"}

HEADER_NAME = ['it[value] = "text"', 'it.add_header(value, "text")']
HEADER_VALUE = ["it[name] = value", "it.add_header(name, value)"]
HEADER_VALUE += ['it[name] = "text"\nit.replace_header(name, value)']
OLD_HEADER_VALUE = ["it[name] = Header(value)", 'it[name] = Header(value, "utf-8")']
RECIPIENT = ['it["To"] = formataddr((value, "a@example.invalid"))']
NEW_RECIPIENT = [
    'it["To"] = Address(value, "a", "example.invalid")',
    'it["To"] = Group(value, [Address("", "a", "example.invalid")])',
]
PARAMETER = [
    'it.add_header("Content-Disposition", "attachment", filename=value)',
    'it.set_param("name", value)\nit.set_param("a", "b")\nit.del_param("a")',
    'it.set_param("name", value, charset="utf-8")\nit.set_type("text/html")',
]
NEW_PARAMETER = ['it.set_content("text", filename=value)']
# By entry point: for both policies, for the new ones alone, and for compat32 alone.
ROUTES = {
    "header_name": (HEADER_NAME, [], []),
    "header_value": (HEADER_VALUE, [], OLD_HEADER_VALUE),
    "recipient": (RECIPIENT, NEW_RECIPIENT, []),
    "parameter": (PARAMETER, NEW_PARAMETER, []),
}
OUTPUTS = {"as_bytes()": "it.as_bytes()", "as_string()": 'it.as_string().encode(errors="replace")'}

# Each puts `text`, or its `data`, into the last part.
CONTENTS = {
    "text": "it.set_content(text)",
    "quoted text": 'it.set_content(text, cte="quoted-printable")',
    "base64 text": 'it.set_content(text, cte="base64")',
    "alternative": 'it.set_content("a")\nit.add_alternative(text, subtype="html")',
    "attachment": 'it.set_content("a")\nit.add_attachment(data, "application", "x")',
    "quoted bytes": 'it.add_related(data, "image", "x", cte="quoted-printable", cid="<a@b>")',
    "with headers": 'it.set_content(text, cte="8bit", params={"a": "b"}, headers=["A: b"])',
    "message": "part = EmailMessage()\npart.set_content(text)\nit.add_attachment(part)",
    "MIMEText": "it = MIMEText(text)",
    "MIMEText in Latin-1": 'it = MIMEText(text, "plain", "iso-8859-1")',
    "set_payload": 'it = Message()\nit.set_payload(text, "utf-8")',
    "MIMEApplication": "it = MIMEMultipart(_subparts=[MIMEApplication(data)])",
    "encode_quopri": "it = MIMEMessage(MIMEApplication(text.encode(), _encoder=encode_quopri))",
}
# Each sets the text in `value`, and finds it again in the message `back`.
TEXTS = {
    "subject": ('it["Subject"] = value', 'text_of(back["Subject"])'),
    "name": ('it["To"] = formataddr((value, "a@b"))', 'mailboxes(back["To"])[0]["name"]'),
    "filename": (PARAMETER[0], "words(back.get_filename())"),
    "user": ('it["To"] = Address("", value, "b")', 'back["To"].addresses[0].username'),
}


def execute(code: str, **names: object) -> Any:
    return run(code, globals(), **names)


def new_message(writer: str) -> str:
    return f"it = {'Message' if writer == 'compat32' else 'EmailMessage'}({POLICIES[writer]})"


def routes_of(entry: str, writer: str) -> list[str]:
    both, new, old = ROUTES[entry]
    return [*both, *old] if writer == "compat32" else [*new, *both]


def first_field(data: bytes) -> tuple[str, str]:
    """What stands before the first colon, and what follows it."""
    text = re.sub(rb"^From .*\n", b"", data)[: 4 * LONGEST_VALUE].decode(errors="replace")
    name, _, value = text.partition(":")
    return name[:LONGEST_VALUE], value.removeprefix(" ").removesuffix("\n").removesuffix("\r")[
        :LONGEST_VALUE
    ]
