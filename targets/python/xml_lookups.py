"""An attribute that is asked for by its name is the one that the element lists."""

import io
from typing import Any
from xml import sax
from xml.dom import minidom

MOST_SEARCHES = 16  # each goes through all the attributes


def root_of(data: bytes) -> Any:
    return minidom.parseString(data).documentElement


def listed(root: Any) -> dict[str, str]:
    return {name: it for name, it in root.attributes.items() if name.partition(":")[0] != "xmlns"}


def fuzz_look_up(data: bytes) -> object:
    """minidom's getAttribute and getAttributeNS, on the root that importNode has copied."""
    root = minidom.Document().importNode(root_of(data), True)
    nodes = [root.attributes[it] for it in listed(root) if root.hasAttribute(it)]
    return {
        "by_name": {it.name: root.getAttribute(it.name) for it in nodes},
        "by_namespace": {
            it.name: root.getAttributeNS(it.namespaceURI, it.localName) for it in nodes
        },
    }


def reference_look_up(data: bytes) -> object:
    return dict.fromkeys(["by_name", "by_namespace"], listed(root_of(data)))


def attributes_in_sax(data: bytes) -> Any:
    handler: Any = sax.ContentHandler()
    parser, elements = sax.make_parser(), list[Any]()
    handler.startElementNS = lambda _, __, attrs: elements.append(attrs)
    parser.setFeature(sax.handler.feature_namespaces, True)
    parser.setContentHandler(handler)
    parser.parse(io.BytesIO(data))
    return elements[0]


def fuzz_look_up_in_sax(data: bytes) -> object:
    """The root's attributes in xml.sax, by their names with prefixes."""
    attrs = attributes_in_sax(data)
    names = map(attrs.getQNameByName, attrs.getNames()[:MOST_SEARCHES])
    return {"by_prefix": [(attrs.getNameByQName(it), attrs.getValueByQName(it)) for it in names]}


def reference_look_up_in_sax(data: bytes) -> object:
    return {"by_prefix": attributes_in_sax(data).items()[:MOST_SEARCHES]}
