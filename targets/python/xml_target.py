"""xml.etree, xml.dom, xml.sax and xmlrpc: against the roxmltree crate, and against each other."""

import contextlib
import io
import re
import sys
import xmlrpc.client
from functools import cache
from functools import partial
from typing import Any
from xml import sax
from xml.dom import expatbuilder
from xml.dom import minidom
from xml.dom import pulldom
from xml.dom import xmlbuilder
from xml.etree import ElementTree
from xml.parsers.expat import ExpatError
from xml.sax import saxutils

from plain import COSTS
from plain import Call
from plain import Spelled
from plain import route_of
from routes import Outputs
from routes import Route
from routes import apart
from xml_lookups import *  # noqa: F403
from xml_readers import View
from xml_readers import tree_of
from xml_readers import view_of_dom
from xml_readers import view_of_sax
from xml_readers import view_of_tree
from xml_readers import without_accelerator
from xml_rpc import *  # noqa: F403

LIBRARY = "xml"
MODULES = ["xml.etree.ElementTree", "xml.dom.minidom", "xml.dom.expatbuilder", "xml.dom.pulldom"]
MODULES += ["xml.sax.expatreader", "xml.sax.saxutils", "xml.sax.xmlreader", "xmlrpc.client"]
MODULES += ["xmlrpc.server"]
SEEDS = [
    '<a b="c">text<d/>&amp;&#233;</a>',
    '<?xml version="1.0" encoding="utf-8"?>\n<a><!-- b --><?c d?><![CDATA[e]]>\n</a>',
    "<a xmlns='urn:a' xmlns:b='urn:b' xml:space='preserve'><b:c b:d='e'>f</b:c></a>",
    '<!DOCTYPE a [<!ENTITY b "c"><!ELEMENT a (d*)><!ATTLIST a e ID #IMPLIED>]><a e="f">&b;</a>',
    '<!DOCTYPE a PUBLIC "b" "http://example.invalid/a.dtd" [<!NOTATION c SYSTEM "d">]><a/>',
    "<methodCall><methodName>a</methodName><params><param><value><struct><member><name>b</name>"
    "<value><int>1</int></value></member></struct></value></param></params></methodCall>",
    '<?xml version="1.0" standalone="yes"?><script id="a">\n <br b="&lt;&quot;"/> </script>',
    "<params><array><string>a</string><double>1.5</double><boolean>1</boolean><nil/></array>"
    "<base64>YQ==</base64><dateTime.iso8601>20200102T03:04:05</dateTime.iso8601></params>",
    "<fault><value><struct><member><name>faultCode</name><value><i8>1</i8></value></member>"
    "<member><name>faultString</name><value>a</value></member></struct></value></fault>",
    '<?a?><!--b--><!DOCTYPE a SYSTEM "c" [<!ENTITY e PUBLIC "f" "g" NDATA h><?i?><!--j-->'
    "<!ELEMENT a (d|br)*><!ELEMENT br EMPTY><!ATTLIST d e ID #IMPLIED f (g|h) #IMPLIED>]>"
    '<a> <d e="f"><d>g</d></d> <br id="&amp;>"/></a><!--k--><?l m?>',
    "<methodCall><methodName>system.multicall</methodName><params><array><struct><member>"
    "<name>methodName</name><value>system.methodHelp</value></member><member><name>params</name>"
    "<array><value>a</value></array></member></struct></array></params></methodCall>",
    "<methodCall><methodName>b.a</methodName></methodCall>",
    '<b:a xmlns:b="urn:b" xmlns:c="urn:c" e="b:e"><d>c:f</d><style>&lt;&gt;</style></b:a>',
]
TOKENS = ["<a>", "</a>", "<a/>", ' a="b"', "&#10;", "&#13;", "&#9;", "&lt;", "&b;", "]]>", "%b;"]
TOKENS += [' SYSTEM "file:///missing"', " NDATA c", ' CDATA "a"', ' standalone="yes"', "iso-8859-1"]
TOKENS += [
    '<!ENTITY b SYSTEM "http://example.invalid/b">',
    '<!ENTITY % b "">',
    "<fault>",
    "_private",
]
READERS = {"etree": 6, "in_python": 2, "minidom": 4, "sax": 2, "pulldom": 2}
WRITERS = {"write_etree": 2, "write_minidom": 2, "write_sax": 1, "canonicalize": 2}
WEIGHTS = READERS | WRITERS | {"iterparse": 1, "text": 2, "rpc": 3, "opens": 1, "lay_out": 1}
WEIGHTS |= {
    "content": 1,
    "filter": 1,
    "rpc_reply": 1,
    "rpc_gzip": 1,
    "rpc_server": 1,
    "look_up": 1,
    "written": 0,
    "look_up_in_sax": 1,
}
REFERENCE = dict.fromkeys(READERS | WRITERS, "xml")
OPTIONS: dict[str, list[object]] = {
    "chunk": [0, 7],
    "encoding": ["utf-8", "utf-16"],
    "namespaces": [True, False],
    "clone": [False, True],
    "reader": ["sax", "pulldom", "minidom", "etree"],
    "writer": ["etree", "minidom", "cdata", "saxutils"],
    "builtin_types": [False, True],
    "short": [True, False],
    "names": ["text", "QName", "default namespace"],
    "as_file": [False, True],
    "verdict": ["SKIP", "REJECT", "ACCEPT"],
    "is_early": [False, True],
    "is_gzipped": [False, True],
    "has_dots": [False, True],
}
# A ValueError is for an encoding that Expat cannot take, or for a wrong value in XML-RPC.
RAISES = SyntaxError, ExpatError, sax.SAXException, xmlrpc.client.Error, ValueError
NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
IN_PYTHON = without_accelerator()


def is_documented(error: BaseException) -> bool:
    """An unknown encoding, and one more wrong value."""
    return type(error) is LookupError or str(error) == "bad boolean value"


def twin(entry: str, options: dict[str, object]) -> tuple[str, dict[str, object]] | None:
    is_whole = entry in ("in_python", "minidom", "sax") or (entry == "etree" and bool(options))
    return ("etree", {}) if is_whole else None


def fuzz_etree(data: bytes, chunk: int = 0) -> View:
    """ElementTree.XMLParser."""
    return view_of_tree(tree_of(data, chunk))


def fuzz_in_python(data: bytes, chunk: int = 0) -> View:
    """ElementTree.XMLParser, without its C part."""
    return view_of_tree(tree_of(data, chunk, IN_PYTHON))


def events_of(data: bytes, module: Any) -> object:
    kinds = "start", "end", "start-ns", "end-ns", "comment", "pi"
    events = [*module.iterparse(io.BytesIO(data), kinds)]
    seen = [(kind, it if "-" in kind else it.text, getattr(it, "tail", 0)) for kind, it in events]
    root = module.parse(io.BytesIO(data)).getroot()
    parts = {"texts": [*root.itertext()], "tags": [it.tag for it in root.iter()]}
    return {"events": seen, **view_of_tree(root), **parts, "ids": [*module.XMLID(data)[1]]}


def fuzz_iterparse(data: bytes) -> object:
    """ElementTree.iterparse and parse, without the C part."""
    return events_of(data, IN_PYTHON)


def reference_iterparse(data: bytes) -> object:
    """The same with the C part."""
    return events_of(data, ElementTree)


def fuzz_minidom(data: bytes, clone: bool = False) -> View:
    """minidom.parseString."""
    document = minidom.parseString(data)
    return view_of_dom(document.cloneNode(True) if clone else document)


def fuzz_sax(data: bytes, chunk: int = 0) -> View:
    """xml.sax, with namespaces."""
    return view_of_sax(data, chunk)


def fuzz_filter(data: bytes, verdict: str = "SKIP", is_early: bool = False) -> object:
    """DOMBuilder, with a filter for the elements that are named d."""
    builder: Any = xmlbuilder.DOMBuilder()
    builder.filter, source = xmlbuilder.DOMBuilderFilter(), xmlbuilder.DOMInputSource()

    def decide(node: Any) -> Any:
        is_meant = node.nodeType == node.ELEMENT_NODE and node.tagName == "d"
        is_inner = node.parentNode is not node.ownerDocument
        return getattr(builder.filter, f"FILTER_{verdict if is_meant and is_inner else 'ACCEPT'}")

    setattr(builder.filter, "startContainer" if is_early else "acceptNode", decide)
    builder.setFeature("namespaces", not is_early)  # with them, it asks only at the end
    source.byteStream = io.BytesIO(data)
    return builder.parse(source).documentElement.toxml()


def reference_filter(data: bytes, verdict: str = "SKIP", is_early: bool = False) -> object:
    """The whole document, from which they are taken out."""
    root: Any = expatbuilder.parse(io.BytesIO(data), not is_early).documentElement
    for it in root.getElementsByTagName("d") if verdict != "ACCEPT" else []:
        for child in it.childNodes[:] if verdict == "SKIP" else []:
            it.parentNode.insertBefore(child, it)
        it.parentNode.removeChild(it)
    return root.toxml()


def fuzz_pulldom(data: bytes) -> View:
    """minidom.parse with a SAX parser, which goes through pulldom."""
    return {"nodes": view_of_dom(minidom.parse(io.BytesIO(data), sax.make_parser()))["nodes"]}


def read_back(written: bytes) -> View:
    """An error here is the writer's, and must not pass for a refusal of the input."""
    try:
        return view_of_tree(tree_of(written))
    except ElementTree.ParseError:
        return {"nodes": [{"kind": "not well-formed"}]}


def fuzz_write_etree(
    data: bytes, encoding: str = "utf-8", short: bool = True, names: str = "text"
) -> View:
    """ElementTree.tostring, read back."""
    root, space = tree_of(data), None
    if names == "QName":
        for it in (it for it in root.iter() if isinstance(it.tag, str)):
            it.tag = ElementTree.QName(it.tag)
            it.attrib = {ElementTree.QName(key): value for key, value in it.items()}
    if names == "default namespace":
        used = [name for it in root.iter() for name in (it.tag, *it.keys()) if type(name) is str]
        space = root.tag.partition("}")[0][1:] if all("}" in it for it in used) else None
    written = ElementTree.tostring(
        root, encoding, default_namespace=space, short_empty_elements=short
    )
    return read_back(written)


def fuzz_write_minidom(data: bytes, encoding: str = "utf-8", namespaces: bool = True) -> View:
    """minidom's toxml, read back."""
    tree_of(data)  # what it refuses could not be read back
    return read_back(expatbuilder.parse(io.BytesIO(data), namespaces).toxml(encoding))


def fuzz_write_sax(
    data: bytes, encoding: str = "utf-8", namespaces: bool = True, short: bool = True
) -> View:
    """saxutils.XMLGenerator, read back."""
    tree_of(data)
    parser, file = sax.make_parser(), io.BytesIO()
    parser.setFeature(sax.handler.feature_namespaces, namespaces)
    parser.setContentHandler(saxutils.XMLGenerator(file, encoding, short))
    parser.parse(io.BytesIO(data))
    return {"nodes": read_back(file.getvalue())["nodes"]}


def fuzz_canonicalize(data: bytes, as_file: bool = False) -> View:
    """ElementTree.canonicalize, read back."""
    if as_file:
        out = io.StringIO()
        ElementTree.canonicalize(from_file=io.BytesIO(data), out=out, with_comments=True)
        return read_back(out.getvalue().encode())
    return read_back(ElementTree.canonicalize(data, with_comments=True).encode())


def as_text(data: bytes) -> str:
    return NOT_XML.sub("", data.decode(errors="replace"))


def written_by(writer: str, text: str) -> str:
    """An element that has the text as its content, and as an attribute."""
    if writer in ("etree", "html"):
        element = ElementTree.Element("a", b=text)
        element.text = text
        return ElementTree.tostring(element, method="html" if writer == "html" else "xml").decode()
    if writer in ("minidom", "cdata"):
        document = minidom.Document()
        node = document.createElement("a")
        node.setAttribute("b", text)
        make = document.createCDATASection if writer == "cdata" else document.createTextNode
        node.appendChild(make(text))
        return node.toxml()
    content = saxutils.escape(saxutils.unescape(saxutils.escape(text)))
    return f"<a b={saxutils.quoteattr(text)}>{content}</a>"


def fuzz_text(data: bytes, writer: str = "etree") -> object:
    """Text that is written, read back."""
    text = as_text(data)
    try:
        written = written_by(writer, text)
        root = ElementTree.fromstring(written)
    except ValueError:  # to refuse it is right too
        return reference_text(data)
    except ElementTree.ParseError:  # the writer's fault, and no refusal of the input
        return {"content": "it is not well-formed"}
    content = (root.text or "").replace("\r", "\n")
    return {"content": re.sub("\n+", "\n", content), "attrs": root.attrib, "children": len(root)}


def reference_text(data: bytes, writer: str = "etree") -> object:
    """The text that was set."""
    text = as_text(data)
    return {"content": re.sub("[\r\n]+", "\n", text), "attrs": {"b": text}, "children": 0}


def markup_by(writer: str, text: str) -> Outputs:
    return {"the text": ("html" if writer == "html" else "xml", written_by(writer, text).encode())}


def fuzz_content(data: bytes) -> object:
    """Text that is written as content and as an attribute."""
    writers = "etree", "html", "minidom", "cdata", "saxutils"
    return apart([Route(it, partial(markup_by, it)) for it in writers], as_text(data))


def fuzz_written(data: bytes, encoding: str = "utf-8", short: bool = True) -> object:
    """The text of each writer."""
    root, file = tree_of(data), io.BytesIO()
    sax.parseString(data, saxutils.XMLGenerator(file, encoding, short))
    return {
        "etree": ElementTree.tostring(root, encoding, short_empty_elements=short),
        "minidom": minidom.parseString(data).toxml(encoding),
        "sax": file.getvalue(),
        "canonical": ElementTree.canonicalize(data, with_comments=True),
    }


def fuzz_lay_out(data: bytes) -> object:
    """The writers that add or drop white space, and the searches of a tree."""
    root, document = tree_of(data), minidom.parseString(data)
    ElementTree.indent(root)
    written = [ElementTree.tostring(root, method=it) for it in ("html", "text")]
    document.normalize()
    names: Any = {"qname_aware_tags": ["d"], "qname_aware_attrs": ["e"]}
    names |= {"exclude_tags": ["br"], "exclude_attrs": ["id"]}
    found = document.getElementsByTagName("a"), document.getElementsByTagNameNS("*", "a")
    return {
        "written": [
            *written,
            document.toprettyxml(standalone=document.standalone),
            ElementTree.canonicalize(data, strip_text=True, rewrite_prefixes=True, **names),
        ],
        "found": [*map(len, found), len(root.findall(".//a")), bool(document.getElementById("f"))],
    }


# While a call is watched, the last is what it has tried to open.
watches: list[list[str]] = []


def watch(event: str, arguments: tuple[object, ...]) -> None:
    if watches and event.startswith(("open", "socket.", "urllib.")):
        # A codec is imported when a document first names it.
        if event == "open" and str(arguments[0]).endswith((".py", ".pyc")):
            return
        watches[-1].append(event)
        raise PermissionError("nothing may be opened")


@cache
def start_watching() -> None:
    sys.addaudithook(watch)


def fuzz_opens(data: bytes, reader: str = "sax") -> object:
    """The files and sockets that a reader opens."""
    start_watching()
    watches.append([])
    try:
        with contextlib.suppress(Exception):
            if reader == "sax":
                sax.parseString(data, sax.ContentHandler())
            elif reader == "pulldom":
                list(pulldom.parse(io.BytesIO(data)))
            elif reader == "minidom":
                minidom.parseString(data)
            else:
                ElementTree.fromstring(data)
        return {"opened": watches[-1]}
    finally:
        watches.clear()


def reference_opens(data: bytes, reader: str = "sax") -> object:
    """None: the documentation says that no reader fetches an entity unless it is asked to."""
    return {"opened": []}


PLAIN_CALLS = {
    "etree": "ElementTree.fromstring(data)",
    "minidom": "minidom.parseString(data)",
    "sax": "sax.parseString(data, sax.ContentHandler())",
    "pulldom": "minidom.parse(io.BytesIO(data), sax.make_parser())",
    "write_etree": "ElementTree.tostring(ElementTree.fromstring(data))",
    "write_minidom": "minidom.parseString(data).toxml()",
    "canonicalize": "ElementTree.canonicalize(data)",
    "rpc": "xmlrpc.client.loads(data)",
}


def plain_call(call: Call) -> Spelled:
    """Mostly only where no value matters."""
    if call.entry == "content" and (writer := route_of(call)[0]):
        return f"got = written_by({writer!a}, as_text(data)).encode()"
    is_plain = call.entry in PLAIN_CALLS and call.symptom in (*COSTS, "undocumented-exception")
    return f"got = {PLAIN_CALLS[call.entry]}" if is_plain else None
