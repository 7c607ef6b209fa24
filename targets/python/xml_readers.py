"""What each of the standard library's XML readers sees, in one form: a flat list of tags."""

import importlib.util
import io
import sys
from typing import Any
from xml import sax
from xml.etree import ElementTree

XMLNS = "http://www.w3.org/2000/xmlns/"
View = dict[str, list[Any]]


class Tags:
    """Each has the text before it. What lies outside the root is left out, as ElementTree does."""

    def __init__(self) -> None:
        self.nodes, self.comments, self.text, self.depth = list[Any](), list[str](), list[str](), 0

    def add(self, kind: str, **fields: object) -> None:
        self.depth += kind == "start"
        if self.depth:
            self.nodes.append({"text": "".join(self.text), "kind": kind, **fields})
        self.depth -= kind == "end"
        self.text.clear()

    def comment(self, content: str) -> None:
        self.comments += [content] if self.depth else []


def named(space: str | None, *parts: str) -> str:
    return f"{{{space}}}" * bool(space) + " ".join(parts)


def fed(parser: Any, data: bytes, chunk: int) -> Any:
    for at in range(0, len(data) or 1, chunk):
        parser.feed(data[at : at + chunk])
    return parser.close()


def without_accelerator() -> Any:
    """A second copy of ElementTree, with the classes that are written in Python."""
    spec: Any = ElementTree.__spec__
    module, modules = importlib.util.module_from_spec(spec), vars(sys)["modules"]
    in_c, modules["_elementtree"] = modules.get("_elementtree"), None
    spec.loader.exec_module(module)
    modules["_elementtree"] = in_c
    return module


def tree_of(data: bytes, chunk: int = 0, module: Any = ElementTree) -> Any:
    parser = module.XMLParser(target=module.TreeBuilder(insert_comments=True, insert_pis=True))
    return fed(parser, data, chunk) if chunk else module.XML(data, parser)


def view_of_tree(root: Any) -> View:
    tags, waiting = Tags(), [(root, False)]
    while waiting:
        node, is_end = waiting.pop()
        if is_end:
            tags.add("end")
        elif is_start := isinstance(node.tag, str):
            tags.add("start", name=node.tag, attrs=dict(node.items()))
            waiting += [(node, True), *((it, False) for it in node[::-1])]
        elif node.tag.__name__ == "Comment":
            tags.comment(node.text)
        else:
            tags.add("pi", name=node.text.partition(" ")[0], data=node.text.partition(" ")[2])
        tags.text.append((node.tail if is_end or not is_start else node.text) or "")
    return {"nodes": tags.nodes, "comments": tags.comments}


def view_of_dom(document: Any) -> View:
    tags, waiting = Tags(), [document.documentElement]
    while waiting:
        if (node := waiting.pop()) is None:
            tags.add("end")
        elif node.nodeType == node.ELEMENT_NODE:
            attrs = {named(*key): it for key, it in node.attributes.itemsNS() if key[0] != XMLNS}
            tags.add("start", name=named(node.namespaceURI, node.localName), attrs=attrs)
            waiting += [None, *node.childNodes[::-1]]
        elif node.nodeType == node.COMMENT_NODE:
            tags.comment(node.data)
        elif node.nodeType == node.PROCESSING_INSTRUCTION_NODE:
            tags.add("pi", name=node.target, data=node.data)
        else:
            tags.text.append(node.data)
    return {"nodes": tags.nodes, "comments": tags.comments}


def view_of_sax(data: bytes, chunk: int) -> View:
    it: Any = type("Receiver", (sax.ContentHandler, sax.handler.LexicalHandler), {})()
    tags, parser = Tags(), sax.make_parser()
    it.startElementNS = lambda name, _, attrs: tags.add(
        "start", name=named(*name), attrs={named(*key): attrs[key] for key in attrs.getNames()}
    )
    it.processingInstruction = lambda name, data: tags.add("pi", name=name, data=data)
    it.endElementNS = lambda *_: tags.add("end")
    it.characters, it.comment = tags.text.append, tags.comment
    parser.setContentHandler(it)
    parser.setFeature(sax.handler.feature_namespaces, True)
    parser.setProperty(sax.handler.property_lexical_handler, it)
    fed(parser, data, chunk) if chunk else parser.parse(io.BytesIO(data))
    return {"nodes": tags.nodes, "comments": tags.comments}
