"""Rewrites a harness, so that its entry points return what its expressions gave."""

import ast
import builtins
import copy
import importlib.util
import re
import sys
from typing import Any

import keeping

import stdfuzz_loader

MODULES: list[str] = []
FUNCTIONS = ast.FunctionDef, ast.AsyncFunctionDef
# Besides calls, these can run the code under test.
OPERATIONS = ast.Attribute, ast.Await, ast.BinOp, ast.Compare, ast.JoinedStr, ast.Subscript
COMPREHENSIONS = ast.DictComp, ast.ListComp, ast.SetComp
# These give the same on both sides, or something else in each run.
PROVIDER = re.compile(r"(Consume|PickValue)\w*|FuzzedDataProvider|remaining_bytes")
PLUMBING = {"atheris", "contextlib", "gc", "io", "logging", "os", "sys", "tempfile", "time"}
PLUMBING |= {"traceback", "warnings"}
# These get a result out of an object.
CONSUMERS = {"bytes", "dict", "len", "list", "next", "repr", "sorted", "str", "tuple"}
FILES = re.compile(r"tempfile|BytesIO|StringIO")


def own_nodes(function: ast.FunctionDef) -> list[ast.AST]:
    found: list[ast.AST] = [*function.body]
    for it in found:
        if not isinstance(it, (*FUNCTIONS, ast.ClassDef, ast.Lambda)):
            found += ast.iter_child_nodes(it)
    return found


def needs_keeping(entry: ast.FunctionDef) -> bool:
    """What a harness returns is only a status."""
    kinds = ast.Return, ast.Yield, ast.YieldFrom
    gives = any(isinstance(it, kinds) and it.value for it in own_nodes(entry))
    has_value = gives and entry.name.startswith(("fuzz_", "stream_"))
    return not has_value and bool(entry.args.posonlyargs + entry.args.args)


def statements(code: str) -> list[ast.stmt]:
    return ast.parse(code).body


def name_for(node: ast.AST) -> ast.Constant:
    words = [it for it in re.findall("[A-Za-z]+", ast.unparse(node)) if it != "self"]
    return ast.Constant("_".join(words[:4]))


class Keeper(ast.NodeTransformer):
    """Keeps the value of each outermost call or operation, and the items of each loop."""

    def __init__(self, tree: ast.Module) -> None:
        self.own = {it.name for it in ast.walk(tree) if isinstance(it, FUNCTIONS)}
        self.has_files, self.count = bool(FILES.search(ast.unparse(tree))), 0

    def is_other_code(self, callee: ast.expr) -> bool:
        if not isinstance(callee, (ast.Name, ast.Attribute)):
            return True
        first, *rest = ast.unparse(callee).split(".")
        if not rest and hasattr(builtins, first):
            return first in CONSUMERS
        is_own = first in self.own or (first == "self" and len(rest) == 1 and rest[0] in self.own)
        return not (is_own or first in PLUMBING or PROVIDER.fullmatch([first, *rest][-1]))

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if not self.is_other_code(node.func):
            node.args = [*map(self.visit, node.args)]
            return node
        self.count += 1
        name = name_for(node if ast.unparse(node.func) in CONSUMERS else node.func)
        return ast.Call(ast.Name("kept_call"), [name, node.func, *node.args], node.keywords)

    def visit(self, node: Any) -> Any:
        # A pattern or an annotation may not hold a call.
        if isinstance(node, (ast.pattern, ast.arguments)):
            return node
        is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        if not (isinstance(node, (*OPERATIONS, *COMPREHENSIONS)) and is_read):
            return super().visit(node) if is_read else node
        if PLUMBING & {it.id for it in ast.walk(node) if isinstance(it, ast.Name)}:
            return node
        name = name_for(node)
        node = self.generic_visit(node) if isinstance(node, COMPREHENSIONS) else node
        return ast.Call(ast.Name("kept_value"), [name, node], [])

    def visit_For(self, node: ast.For | ast.AsyncFor) -> ast.AST:
        is_counting = ast.unparse(node.iter).startswith("range(")
        names = [it.id for it in ast.walk(node.target) if isinstance(it, ast.Name)]
        self.generic_visit(node)
        keep = (f"kept_value('each_{it.strip('_') or 'item'}', {it})" for it in names)
        node.body[:0] = statements("\n".join(keep)) * (not is_counting)
        return node

    def visit_Expr(self, node: ast.stmt) -> list[ast.stmt]:
        """Any call may be one that writes."""
        before = self.count
        self.generic_visit(node)
        return [node, *statements("keep_files()") * (self.has_files and self.count > before)]

    def visit_Assign(self, node: ast.Assign) -> list[ast.stmt]:
        return self.visit_Expr(node)

    def visit_AsyncFor(self, node: ast.AsyncFor) -> ast.AST:
        return self.visit_For(node)


def collector_for(entry: ast.FunctionDef) -> ast.FunctionDef:
    """It takes the entry point's name, and calls that."""
    collector, entry.name = copy.copy(entry), f"run_{entry.name}"
    given = entry.args
    first, *others = [it.arg for it in given.posonlyargs + given.args + given.kwonlyargs]
    call = f"{entry.name}({', '.join([first, *(f'{it}={it}' for it in others)])})"
    docstring = entry.body[: bool(ast.get_docstring(entry))]
    code = f"start_keeping({first})\n{call}\nreturn KEPT_RESULTS"
    collector.body, collector.decorator_list = docstring + statements(code), []
    return collector


def rewrite(tree: ast.Module, entries: list[ast.FunctionDef]) -> None:
    keeper = Keeper(tree)
    classes = [it for it in tree.body if isinstance(it, ast.ClassDef)]
    for it in [it for holder in (tree.body, *(it.body for it in classes)) for it in holder]:
        if isinstance(it, FUNCTIONS):
            body = ast.Module(it.body, [])
            keeper.generic_visit(body)
            it.body = body.body
    for entry in entries:
        tree.body.insert(tree.body.index(entry) + 1, collector_for(entry))
    _, *start, last = statements(stdfuzz_loader.read(keeping.__file__).decode())
    is_first = [isinstance(it, ast.Expr) or "__future__" in ast.unparse(it) for it in tree.body]
    at = is_first.index(False)
    tree.body[at:at] = start
    tree.body.append(last)


def fuzz_target(request: bytes) -> None:
    """The request names entry points, above their file. Nothing is written if each has a value."""
    first, _, source = request.partition(b"\n")
    tree, names = ast.parse(importlib.util.decode_source(source)), first.decode().split()
    functions = [it for it in tree.body if isinstance(it, ast.FunctionDef) and it.name in names]
    if entries := [*filter(needs_keeping, functions)]:
        rewrite(tree, entries)
        sys.audit("stdfuzz.written", ast.unparse(tree).encode())
