"""What the HTTP targets share: headers, in the form in which the references get or give them."""

import re
from collections.abc import Iterable

from plain import Place

# As in reference/client.rs: the time, and the URL that was asked for.
NOW = 1_000_000_000
START = "https://example.invalid/private/start"


def first_line(text: str) -> str:
    return re.split("[\r\n]", text, maxsplit=1)[0].strip(" \t")


def listed(headers: Iterable[tuple[str, str]]) -> list[dict[str, bytes]]:
    """Each run of white space in a value is one space, so that folded lines compare."""
    pairs = ((name, re.sub(r"[ \t\r\n\f]+", " ", text).strip(" ")) for name, text in headers)
    return [{"name": it.encode("latin-1"), "value": text.encode("latin-1")} for it, text in pairs]


def spell_header(place: Place, headers: str) -> str:
    match place:
        case [_, at, "name"]:
            return f'{headers}[{at}][0].encode("latin-1")'
        case [_, at, _]:
            return f'b" ".join({headers}[{at}][1].encode("latin-1").split())'
    return headers
