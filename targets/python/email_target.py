"""email: parsing, headers, addresses, MIME and the generators, under both policies."""

import contextlib
import email.policy
import email.utils
import io
import random
import re
import sys
from email.errors import HeaderParseError
from email.errors import MessageError
from email.generator import DecodedGenerator
from email.headerregistry import HeaderRegistry
from email.parser import BytesFeedParser
from email.parser import BytesHeaderParser
from functools import partial
from typing import Any

from mail_grammar import is_addresses
from mail_grammar import is_text
from mail_reading import ADDRESSES
from mail_reading import MEANINGS
from mail_reading import body_of
from mail_reading import everything
from mail_reading import field_of
from mail_reading import mailboxes
from mail_reading import malformed
from mail_reading import meaning
from mail_reading import parse
from mail_reading import stored
from mail_reading import tree
from mail_reading import words
from mail_writing import CONTENTS
from mail_writing import NARROW
from mail_writing import OUTPUTS
from mail_writing import POLICIES
from mail_writing import TEXTS
from mail_writing import execute
from mail_writing import first_field
from mail_writing import new_message
from mail_writing import routes_of
from plain import SUPPRESS
from plain import Call
from plain import Spelled
from plain import block
from plain import lines
from reading import ACCOUNT as ACCOUNT
from reading import Options
from reading import Twin
from reading import Unavailable
from routes import Outputs
from routes import Route
from routes import apart

LIBRARY = "email"
MODULES = [LIBRARY]
SEEDS = [
    "Subject: text\n",
    "To: Ann Lee <ann@example.invalid>\n",
    "From: ann@example.invalid (Ann)\n",
    'Cc: "Lee, Ann" <ann@example.invalid>, Team: bo@example.invalid, cy@[192.0.2.1];\n',
    "Subject: =?utf-8?q?caf=C3=A9?= and\n =?iso-8859-1?b?dGjp?=\n",
    "Subject: A line of ordinary words about a caf\xe9 that is too long to stay on just one line\n",
    "Reply-To: Ann <@example.invalid:ann@example.invalid>\nMIME-Version: 1.0 (by hand)\n",
    "Resent-Date: Monday, 20-Nov-95 19.12 EST\n",
    "Date: Mon, 20 Nov 1995 19:12:08 -0500\n",
    "Message-ID: <2@example.invalid> (new)\nReferences: <0@example.invalid> <1@example.invalid>\n",
    "Content-Disposition: attachment; filename*0*=utf-8''caf%C3%A9; filename*1*=.txt\n",
    'Content-Type: text/plain; charset="utf-8"\nContent-Transfer-Encoding: 8bit\n\ncaf\xe9\n',
    "Content-Transfer-Encoding: base64\nMIME-Version: 1.0\n\ndGV4dA==\n",
    "Content-Transfer-Encoding: quoted-printable\r\n\r\ncaf=C3=A9 =\r\ntext\r\n",
    "Content-Transfer-Encoding: uuencode\n\nbegin 644 a\n$=&5X=```\n`\nend\n",
    "Content-Type: multipart/mixed; boundary=b\n\nbefore\n--b\n\none\n--b\nA: b\n\ntwo\n--b--\n",
    "Content-Type: multipart/related; boundary=b; start=a\r\n\r\n--b\r\nContent-ID: a\r\n\r\n--b--",
    "Content-Type: multipart/alternative; boundary=b\n\n--b\n\none\n--b\nContent-Type: text/html\n"
    "Content-Disposition: inline\n\ntwo\n--b--\nafter\n",
    "From ann Mon Nov 20 1995\nContent-Type: message/rfc822\n\nSubject: inner\n\ntext\n",
    "Content-Type: message/delivery-status\n\nAction: failed\n\nStatus: 5.0.0\n",
]
TOKENS = [*(f"{it.title()}: " for it in HeaderRegistry().registry), "\n ", "\r\n\t", "\n\n"]
TOKENS += ["=?utf-8?q?", "=?utf-8?b?", "?=", "*=", "''", "multipart/", "alternative", "digest"]
TOKENS += [f"={it:02X}" for it in b'\0\t\n\r "(),:;<=>?@\\\x80\xff']
REFERENCE = {"parts": "mail", "headers": "mail:headers", "address": "mail:address"}
WEIGHTS = {"parts": 6, "headers": 6, "address": 4, "read": 5, "functions": 3, "rewrite": 5}
WEIGHTS |= {"header_value": 4, "recipient": 2, "parameter": 1, "header_name": 1}
WEIGHTS |= {"text": 2, "content": 2, "as_text": 1}
WEIGHTS |= {"written": 0, "written_content": 0}
OPTIONS: dict[str, list[object]] = {"policy": ["default", "compat32"], "chunk": [0, 1, 7]}
OPTIONS |= {"writer": [*POLICIES], "way": [*CONTENTS]}
MINOR = ["name", "text", "date"]
RAISES = (MessageError,)
SKIPS = (Unavailable,)
# How a writer refuses a value.
REFUSALS = MessageError, ValueError
FUNCTIONS = [
    "email.utils.getaddresses([value])",
    "email.utils.parsedate_tz(value), email.utils.parsedate(value)",
    "email.utils.format_datetime(email.utils.parsedate_to_datetime(value))",
    "str(email.header.make_header(email.header.decode_header(value)))",
    "email.header.Header(value).encode()",
    'email.header.Header(value[:1000], "utf-8").encode()',  # linear, but slow for each byte
    "email.utils.collapse_rfc2231_value(tuple(email.utils.decode_rfc2231(value)))",
    "email.quoprimime.decode(value), email.quoprimime.header_decode(value)",
    "email.base64mime.decode(value), email.base64mime.header_encode(value, 'utf-8')",
    "email.utils.encode_rfc2231(value), email.utils.encode_rfc2231(value, 'utf-8', 'en')",
    "Charset('utf-8').body_encode(value[:1000]), Charset('latin-1').body_encode(ascii(value))",
    "Address(addr_spec=value).addr_spec",
]


def fuzz_parts(data: bytes, policy: str = "default") -> object:
    """message_from_bytes: the parts, their headers and their bodies."""
    return tree(parse(data, policy))


def fuzz_headers(data: bytes, policy: str = "default") -> object:
    """The addresses, dates, parameters and text in a message's headers."""
    it = BytesHeaderParser(policy=getattr(email.policy, policy)).parsebytes(data)
    return [meaning(name.lower(), value, it.policy) for name, value in it.raw_items()]


def mailbox_in(data: bytes) -> str:
    """The first header that holds addresses. Any other text serves as the name before one."""
    headers = [*BytesHeaderParser().parsebytes(data).raw_items(), ("", "")]
    value = next((it for name, it in headers if ADDRESSES.fullmatch(name)), headers[0][1])
    return value if is_addresses(value) or "<" in value else f"{value} <a@example.invalid>"


def fuzz_address(data: bytes) -> object:
    """utils.parseaddr."""
    value = mailbox_in(data)
    address = email.utils.parseaddr(value)[1]
    # Whatever stands before it, an address in angle brackets at the end is the one that is meant.
    last = re.fullmatch(r'[^<>"()\\,:;]*(<[^<>]*>)', value)
    sys.audit("stdfuzz.written", b"To: " + stored(value))
    if is_addresses(value):
        return {"address": address or HeaderParseError("parseaddr finds no address")}
    if last and is_addresses(last[1]) and is_text(value):
        return {"address": address or HeaderParseError("parseaddr refuses a malformed value")}
    return {"address": malformed()}


def read_in_pieces(data: bytes, policy: str, chunk: int) -> Any:
    parser = BytesFeedParser(policy=getattr(email.policy, policy))
    for start in range(0, min(len(data), 512 * chunk), chunk):
        parser.feed(data[start : start + chunk])
    parser.feed(data[512 * chunk :])
    return parser.close()


def fuzz_read(data: bytes, policy: str = "default", chunk: int = 0) -> object:
    """All that each part tells, whole or fed in pieces."""
    return everything(read_in_pieces(data, policy, chunk) if chunk else parse(data, policy))


def twin(entry: str, options: Options) -> Twin:
    return (entry, options) if options.pop("chunk", 0) else None


def fuzz_functions(data: bytes) -> object:
    """The functions that take one header's value."""
    value, results = data.partition(b":")[2].strip().decode(errors="replace"), {}
    for code in FUNCTIONS:
        try:
            results[code] = execute(f"got = {code}", value=value)
        except MemoryError:
            raise
        except Exception as error:
            is_refusal = isinstance(error, REFUSALS) or type(error) is LookupError  # of a charset
            results[code] = type(error).__name__ if is_refusal else error
    return results


def rewritten(data: bytes, writer: str) -> bytes:
    random.seed(0)  # for boundaries
    policy = email.policy.default.clone(**NARROW) if writer == "narrow" else None
    return bytes(email.message_from_bytes(data, policy=policy or getattr(email.policy, writer)))


def has_defects(part: Any) -> bool:
    """The parser notes none for an empty block in a delivery status."""
    is_status = part.get_content_type() == "message/delivery-status"
    return bool(part.defects) or (is_status and not all(part.get_payload()))


def kept(written: bytes, data: bytes) -> object:
    """What writing must keep. Of a message with defects, that is only the names of its headers."""
    message, original = email.message_from_bytes(written), email.message_from_bytes(data)
    if re.search(rb"\r(?!\n)", data) or any(map(has_defects, original.walk())):
        return [{"headers": message.keys()}]
    parts = []
    for part, model in zip(message.walk(), original.walk(), strict=False):
        fields: dict[str, Any] = {"headers": part.keys()}
        if part.keys() == model.keys():
            pairs = zip(part.raw_items(), model.raw_items(), strict=True)
            fields["recipients"] = [recipients(*it, old) for it, (_, old) in pairs]
            fields["content"] = len(part.get_payload()) if part.is_multipart() else body_of(part)
        parts.append(fields)
    return parts


def recipients(name: str, value: str, original: str) -> list[str] | None:
    fetch = partial(email.policy.default.header_fetch_parse, name)
    if not ADDRESSES.fullmatch(name) or fetch(original).defects:
        return None
    return [it["address"] for it in mailboxes(fetch(value))]


def fuzz_rewrite(data: bytes, writer: str = "default") -> object:
    """A message that is parsed, written and parsed again."""
    return kept(rewritten(data, writer), data)


def reference_rewrite(data: bytes, writer: str = "default") -> object:
    rewritten(data, writer)
    return kept(data, data)


def fuzz_as_text(data: bytes, policy: str = "default") -> object:
    """The generators that write text."""
    random.seed(0)
    message, file = parse(data, policy), io.StringIO()
    DecodedGenerator(file).flatten(message)
    return message.as_string(), file.getvalue()


def setting(route: str, writer: str) -> str:
    return lines(new_message(writer), 'it.set_payload("text\\n")', route, 'it["Last"] = "text"')


def header_name(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z][\w-]*", name, re.ASCII) else "Subject"


def send(entry: str, data: bytes, writer: str) -> object:
    name, value = first_field(data)
    syntax = "mail" if entry.startswith("header") else "mail in detail"

    def emit(route: str, value: str) -> Outputs:
        outputs = dict.fromkeys(OUTPUTS, (syntax, b""))
        with contextlib.suppress(*REFUSALS):
            code = lines(setting(route, writer), "got = it")
            it = execute(code, name=header_name(name), value=value)
            for method, output in OUTPUTS.items():
                with contextlib.suppress(*REFUSALS):
                    outputs[method] = syntax, execute(f"got = {output}", it=it)
        return outputs

    routes = [Route(it.replace("\n", "; "), partial(emit, it)) for it in routes_of(entry, writer)]
    return apart(routes, name if entry == "header_name" else value)


def fuzz_header_name(data: bytes) -> object:
    """A header's name."""
    return send("header_name", data, "default")


def fuzz_header_value(data: bytes, writer: str = "default") -> object:
    """A header's value."""
    return send("header_value", data, writer)


def fuzz_recipient(data: bytes, writer: str = "default") -> object:
    """The name of a recipient, a group or a user."""
    return send("recipient", data, writer)


def fuzz_parameter(data: bytes, writer: str = "default") -> object:
    """A parameter, such as a file's name."""
    return send("parameter", data, writer)


def plain_text(data: bytes) -> str:
    """The first line of a value. A header takes what looks like an encoded word for one."""
    line = first_field(data)[1].partition("\n")[0]
    return words("".join(filter(str.isprintable, line)).replace("=?", "= ?")) or "a"


def fields_for(value: str, writer: str) -> list[str]:
    """compat32 has no Address, and leaves it to the caller to encode a subject."""
    if writer == "compat32":
        return ["name", "filename", *["subject"] * value.isascii()]
    return [it for it in TEXTS if it != "user" or value.isascii()]


def reading_back(field: str, writer: str) -> str:
    setter, getter = TEXTS[field]
    back = "back = email.message_from_string(it.as_bytes().decode(), policy=it.policy)"
    return lines(new_message(writer), setter, back, f"got = {getter}")


def fuzz_text(data: bytes, writer: str = "default") -> object:
    """Text that is set in a header, written and read back."""
    fields = fields_for(value := plain_text(data), writer)
    return {"text": {it: execute(reading_back(it, writer), value=value) for it in fields}}


def reference_text(data: bytes, writer: str = "default") -> object:
    return {"text": dict.fromkeys(fields_for(plain_text(data), writer), plain_text(data))}


def text_for(data: bytes, way: str) -> str:
    """Each line ends as the writer's own do."""
    text = b"\n".join(data.splitlines()).decode("latin-1" if "Latin" in way else "utf-8", "replace")
    return text + "\n"


def holding(way: str) -> str:
    back = "*_, part = email.message_from_bytes(it.as_bytes(), policy=email.policy.default).walk()"
    return lines(new_message("default"), CONTENTS[way], back, "got = part.get_content()")


def fuzz_content(data: bytes, way: str = "text") -> object:
    """A body that is set, written and read back."""
    random.seed(0)
    return execute(holding(way), data=data, text=text_for(data, way))


def reference_content(data: bytes, way: str = "text") -> object:
    text = text_for(data, way)
    return (
        data if "(data" in CONTENTS[way] else text.encode() if ".encode" in CONTENTS[way] else text
    )


def fuzz_written(data: bytes, writer: str = "default") -> object:
    """A message that is parsed and written."""
    return rewritten(data, writer)


def fuzz_written_content(data: bytes, way: str = "text") -> object:
    """A body that is set and written."""
    random.seed(0)
    code = lines(new_message("default"), CONTENTS[way], "got = it.as_bytes()")
    return execute(code, data=data, text=text_for(data, way))


def plain_call(call: Call) -> Spelled:
    options, place = call.options, call.place
    policy = options.get("writer", options.get("policy", "default"))
    parsed = f"it = email.message_from_bytes(data, policy={POLICIES[policy]})"
    parsed = lines("import email.policy", parsed)
    match call.entry, place:
        case "parts", _:
            return spell_part(parsed, place)
        case "headers", [int(at), field, *rest]:
            return lines(parsed, f"got = {MEANINGS[field].__name__}(it.values()[{at}])"), rest
        case "headers", _:
            names = ["", *parse(call.data, "compat32").keys()]
            reader = MEANINGS[field_of(names[-1].lower())].__name__
            return lines(parsed, f"got = [{reader}(value) for value in it.values()[-1:]]")
        case "read", _ if not options["chunk"]:
            more = ", part.get_filename(), part.get_payload(), part.get_payload(decode=True)"
            return lines(
                parsed, f"got = [(part.items(){more * call.is_retry}) for part in it.walk()]"
            )
        case "as_text", _ if not call.is_retry:
            return lines(parsed, "got = it.as_string()")
        case "rewrite", []:
            return lines(parsed, "got = it.as_bytes()")
        case "address", _:
            value = f"value = {mailbox_in(call.data)!a}"
            return lines(
                "import email.utils", value, "got = email.utils.parseaddr(value)[1]", REFUSE
            )
        case "functions", _:
            value = 'value = data.partition(b":")[2].strip().decode(errors="replace")'
            if place and call.is_retry:
                return lines(value, f"got = {place[0]}"), place[1:]
            guard = "with contextlib.suppress(ValueError)" if place else SUPPRESS
            return lines(value, *(block(guard, it) for it in place[:1] or FUNCTIONS))
        case "text", _:
            fields = place[1:] or fields_for(plain_text(call.data), policy)
            calls = [reading_back(it, policy) for it in fields]
            return lines("import email.policy", f"value = {plain_text(call.data)!a}", *calls)
        case "content", _:
            text = f"text = text_for(data, {options['way']!a})"
            return lines(text, holding(options["way"]))
        case "header_name" | "header_value" | "recipient" | "parameter", [*_, str(label)]:
            return spell_route(call, policy, *label.partition(", then ")[::2])
    return None


REFUSE = block("if not got", "raise HeaderParseError('it finds no address')")


def spell_part(parsed: str, place: list[Any]) -> Spelled:
    while place[:1] == ["parts"] and len(place) > 2:
        parsed, place = lines(parsed, f"it = it.get_payload({place[1]})"), place[2:]
    views = {"type": "it.get_content_type()", "filename": "it.get_filename()"}
    views |= {"body": "body_of(it)", "parts": "it.get_payload() if it.is_multipart() else []"}
    views |= {"headers": '[{"name": k, "value": stored(v)} for k, v in it.raw_items()]'}
    return (lines(parsed, f"got = {views[place[0]]}"), place[1:]) if place else parsed


def spell_route(call: Call, writer: str, label: str, output: str) -> str:
    name, value = first_field(call.data)
    value = name if call.entry == "header_name" else value
    given = f"name, value = {header_name(name)!a}, {value!a}"
    code = lines(
        setting(label.replace("; ", "\n"), writer),
        f"got = {OUTPUTS.get(output, 'bytes(it)')}",
    )
    refusals = block("except (MessageError, ValueError)", 'got = b""')
    return lines("import email.policy", given, block("try", code), refusals)
