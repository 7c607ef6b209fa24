"""Rewrites a harness whose entry points return nothing, so that they return what its calls gave."""

import ast
import builtins
import importlib.util
import re
import sys
from typing import Any

import keeping

import stdfuzz_loader

MODULES: list[str] = []
# libFuzzer gives a meaning to these numbers.
EMPTY_RETURNS = "return", "return None", "return 0", "return -1"
# What a harness takes from its input is the same on both sides.
PROVIDER = re.compile(r"atheris|FuzzedDataProvider|\.(Consume|PickValue|remaining_bytes)")
PLUMBING = {"contextlib", "gc", "io", "logging", "os", "sys", "tempfile", "time", "warnings"}
# These get a result out of an object.
CONSUMERS = {"bytes", "dict", "len", "list", "next", "repr", "sorted", "str", "tuple"}
FILES = re.compile(r"tempfile|BytesIO|StringIO")


def own_nodes(function: ast.FunctionDef) -> list[ast.AST]:
    found: list[ast.AST] = [*function.body]
    for it in found:
        if not isinstance(it, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)):
            found += ast.iter_child_nodes(it)
    return found


def returns_nothing(function: ast.FunctionDef) -> bool:
    return not any(
        isinstance(it, (ast.Yield, ast.YieldFrom))
        or (isinstance(it, ast.Return) and ast.unparse(it) not in EMPTY_RETURNS)
        for it in own_nodes(function)
    )


def statement(code: str) -> ast.stmt:
    return ast.parse(code).body[0]


class Keeper(ast.NodeTransformer):
    """Keeps what each outermost call of other code gives, and the items of each loop."""

    def __init__(self, tree: ast.Module) -> None:
        self.own = {it.name for it in ast.walk(tree) if isinstance(it, ast.FunctionDef)}
        self.has_files, self.count = bool(FILES.search(ast.unparse(tree))), 0

    def is_other_code(self, callee: str) -> bool:
        first, *rest = callee.split(".")
        if not rest and hasattr(builtins, first):
            return first in CONSUMERS
        is_own = first in self.own or (first == "self" and len(rest) == 1 and rest[0] in self.own)
        return not (is_own or first in PLUMBING or PROVIDER.search(callee))

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if not self.is_other_code(callee := ast.unparse(node.func)):
            return self.generic_visit(node)
        self.count += 1
        words = re.findall("[A-Za-z]+", ast.unparse(node) if callee in CONSUMERS else callee)
        name = ast.Constant("_".join(it for it in words[:4] if it != "self"))
        return ast.Call(ast.Name("kept_call"), [name, node.func, *node.args], node.keywords)

    def visit_For(self, node: ast.For) -> ast.AST:
        is_counting = ast.unparse(node.iter).startswith("range(")
        names = [it.id for it in ast.walk(node.target) if isinstance(it, ast.Name)]
        self.generic_visit(node)
        keep = "KEPT_RESULTS.setdefault('each_{0}', []).append({0})"
        node.body[:0] = [statement(keep.format(it)) for it in names if not is_counting]
        return node

    def visit_Expr(self, node: ast.stmt) -> Any:
        """Any call may be one that writes."""
        before = self.count
        self.generic_visit(node)
        return [node, *[statement("keep_files()")] * (self.has_files and self.count > before)]

    def visit_Assign(self, node: ast.Assign) -> Any:
        return self.visit_Expr(node)


def rewrite(tree: ast.Module, entries: list[ast.FunctionDef]) -> None:
    keeper = Keeper(tree)
    classes = [it for it in tree.body if isinstance(it, ast.ClassDef)]
    for it in [it for holder in (tree.body, *(it.body for it in classes)) for it in holder]:
        if isinstance(it, ast.FunctionDef):
            body = ast.Module(it.body, [])
            keeper.generic_visit(body)
            it.body = body.body
    for entry in entries:
        for node in own_nodes(entry):
            if isinstance(node, ast.Return):
                node.value = ast.Name("KEPT_RESULTS")
        entry.body.insert(bool(ast.get_docstring(entry)), statement("KEPT_RESULTS.clear()"))
        entry.body.append(ast.Return(ast.Name("KEPT_RESULTS")))
    _, *start, last = ast.parse(stdfuzz_loader.read(keeping.__file__)).body
    is_first = [isinstance(it, ast.Expr) or "__future__" in ast.unparse(it) for it in tree.body]
    at = is_first.index(False)
    tree.body[at:at] = start
    tree.body.append(last)


def fuzz_target(request: bytes) -> None:
    """The request names entry points, above their file. Nothing is written if each has a value."""
    first, _, source = request.partition(b"\n")
    tree, names = ast.parse(importlib.util.decode_source(source)), first.decode().split()
    functions = [it for it in tree.body if isinstance(it, ast.FunctionDef) and it.name in names]
    if entries := [*filter(returns_nothing, functions)]:
        rewrite(tree, entries)
        sys.audit("stdfuzz.written", ast.unparse(tree).encode())
