"""html.parser, html.escape and html.unescape: against a tokenizer of the WHATWG standard."""

import html
import inspect
from html.parser import HTMLParser
from typing import Any

from plain import COSTS
from plain import Call
from plain import Spelled
from plain import block
from plain import keywords
from plain import lines

INPUT = "text"
LIBRARY = "html"
MODULES = ["html", "_markupbase"]
SEEDS = [
    '<p class="a" id=b hidden>text &amp; more</p>',
    "<!DOCTYPE html><title>a &lt; b</title><!-- note --><br/><a href='?a=1&b=2'>&#233;&#xe9;</a>",
    "<script>if (a < b) c()</script><style>a {}</style><textarea>a</textarea>",
    "<?name data?><svg><![CDATA[text]]></svg><![if a]><noscript>a</noscript>",
]
REFERENCE = {"parse": "html"}
WEIGHTS = {"parse": 8, "keep_references": 2, "markup": 1, "escape": 1, "after_reset": 1}
WEIGHTS |= {"written": 0}
OPTIONS: dict[str, list[object]] = {"chunk": [0, 1, 7], "scripting": [False, True]}
if "scripting" not in inspect.signature(HTMLParser).parameters:
    del OPTIONS["scripting"]


def tokens(
    text: str, chunk: int = 0, scripting: bool = False, converts: bool = True, earlier: str = ""
) -> list[dict[str, Any]]:
    """Each has the text before it, in however many calls that came."""

    def add(kind: str, **fields: object) -> None:
        found.append({"text": "".join(texts), "kind": kind, **fields})
        texts.clear()

    def add_tag(kind: str, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        pairs = [{"name": name, "value": value or ""} for name, value in attrs]
        add(kind, name=tag, attrs=pairs, source=f"{parser.getpos()} {parser.get_starttag_text()}")

    parser: Any = HTMLParser(**{"scripting": True} if scripting else {})
    if earlier:
        parser.feed(earlier[:-1])
        parser.feed(earlier[-1:])  # a parser may hold back what comes while it waits
        parser.reset()
    found, texts = list[dict[str, Any]](), list[str]()
    parser.handle_starttag = lambda *it: add_tag("start", *it)
    parser.handle_startendtag = lambda *it: add_tag("empty", *it)
    parser.handle_endtag = lambda it: add("end", name=it)
    parser.handle_comment = lambda it: add("comment", data=it)
    parser.handle_pi = lambda it: add("comment", data="?" + it)
    parser.handle_decl = lambda it: add("doctype", data=it)
    parser.handle_data = texts.append
    parser.unknown_decl = lambda it: (
        texts.append(it[6:]) if it[:6] == "CDATA[" else add("section", data=it)
    )
    if not converts:
        parser.convert_charrefs = False
        parser.handle_entityref = lambda it: add("reference", name=it)
        parser.handle_charref = lambda it: add("reference", name="#" + it)
    if chunk:
        for at in range(0, len(text), chunk):
            parser.feed(text[at : at + chunk])
    else:
        parser.feed(text)
    parser.close()
    add("eof")
    return found


def fuzz_parse(text: str, chunk: int = 0, scripting: bool = False) -> object:
    """HTMLParser.feed."""
    return {"tokens": tokens(text, chunk, scripting)}


def twin(entry: str, options: dict[str, object]) -> tuple[str, dict[str, object]] | None:
    return (entry, options) if options.pop("chunk", 0) else None


def fuzz_keep_references(text: str, chunk: int = 0) -> object:
    """HTMLParser.feed, with convert_charrefs=False."""
    return {"tokens": tokens(text, chunk, converts=False)}


def fuzz_markup(text: str) -> object:
    """The tags and comments, with convert_charrefs=False."""
    tokens(text)  # what this raises is a crash, and no refusal by the reference
    found = tokens(text, converts=False)
    return {"tokens": [it | {"text": ""} for it in found if it["kind"] != "reference"]}


def reference_markup(text: str) -> object:
    """With convert_charrefs=True."""
    return {"tokens": [it | {"text": ""} for it in tokens(text)]}


def fuzz_after_reset(text: str) -> object:
    """HTMLParser.feed, after the same text and reset."""
    return {"tokens": tokens(text, earlier=text)}


def reference_after_reset(text: str) -> object:
    """A new parser."""
    return {"tokens": tokens(text)}


def fuzz_written(text: str) -> object:
    """html.escape."""
    return html.escape(text), html.escape(text, quote=False)


def fuzz_escape(text: str) -> object:
    """html.escape, read back."""
    quoted, bare = html.escape(text), html.escape(text, quote=False)
    start, *rest = tokens(f"<p a=\"{quoted}\" b='{quoted}'>{bare}")
    values = [it["value"] for it in start.get("attrs", [])]
    return {"values": values, "texts": [it["text"] for it in rest], "plain": html.unescape(quoted)}


def reference_escape(text: str) -> object:
    """The text that was escaped."""
    return {"values": [text, text], "texts": [text], "plain": text}


def plain_call(call: Call) -> Spelled:
    """Only where no token matters."""
    is_one_feed = call.entry not in ("escape", "after_reset")
    if not is_one_feed or call.symptom not in (*COSTS, "undocumented-exception"):
        return None
    options = keywords(call, scripting=False) + ", convert_charrefs=False" * (call.entry != "parse")
    feeding = "parser.feed(data)"
    if chunk := call.options.get("chunk"):
        loop = f"for at in range(0, len(data), {chunk})"
        feeding = block(loop, f"parser.feed(data[at : at + {chunk}])")
    return lines(f"parser = HTMLParser({options[2:]})", feeding, "got = parser.close()")
