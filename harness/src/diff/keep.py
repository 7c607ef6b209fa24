"""Rewrites a target's functions that return nothing, so that they return what they were given."""

import ast
import importlib.util
import re
import sys

MODULES: list[str] = []
RESULTS = "results_"
# libFuzzer gives a meaning to these numbers.
EMPTY_RETURNS = "return", "return None", "return 0", "return -1"
# What a harness takes from its input is the same on both sides.
PROVIDER = re.compile(r"FuzzedDataProvider|\.(Consume|PickValue)")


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


def is_a_call(value: ast.expr | None) -> bool:
    return isinstance(value, ast.Call) and not PROVIDER.search(ast.unparse(value.func))


def keep(expression: str) -> list[ast.stmt]:
    return ast.parse(f"{RESULTS}.append({expression})").body


def keep_names(target: ast.expr) -> list[ast.stmt]:
    names = (it for it in ast.walk(target) if isinstance(it, ast.Name))
    return [one for it in names if isinstance(it.ctx, ast.Store) for one in keep(it.id)]


def keeping(statement: ast.stmt) -> list[ast.stmt]:
    match statement:
        case ast.Expr(value) if is_a_call(value):
            return keep(ast.unparse(value))
        case ast.Assign([target, *_], value) | ast.AnnAssign(target, _, value) if is_a_call(value):
            return [statement, *keep_names(target)]
        case ast.For(target) if not ast.unparse(statement.iter).startswith("range("):
            statement.body[:0] = keep_names(target)
    return [statement]


def rewrite(function: ast.FunctionDef) -> None:
    nodes, result = own_nodes(function), ast.Name(RESULTS)
    holders = [it for it in nodes if not isinstance(it, (ast.FunctionDef, ast.ClassDef))]
    # The innermost first, so that nothing which was added is looked at again.
    for node in [function, *holders][::-1]:
        for field in "body", "orelse", "finalbody":
            if isinstance(block := getattr(node, field, None), list):
                block[:] = [new for it in block for new in keeping(it)]
        if isinstance(node, ast.Return):
            node.value = result
        elif isinstance(node, ast.ExceptHandler):
            node.name = node.name or "error_"
            # The exception itself would count as one that the library let out.
            node.body[:0] = keep(f"repr({node.name})")
    function.body.insert(bool(ast.get_docstring(function)), ast.parse(f"{RESULTS} = []").body[0])
    function.body.append(ast.Return(result))


def fuzz_target(request: bytes) -> None:
    """The request names entry points, above their file. Nothing is written if each has a value."""
    first, _, source = request.partition(b"\n")
    tree, entries = ast.parse(importlib.util.decode_source(source)), first.decode().split()
    functions = [it for it in tree.body if isinstance(it, ast.FunctionDef)]
    silent = {it.name: it for it in functions if returns_nothing(it)}
    names = [it for it in entries if it in silent]
    for name in names:
        # A helper's results count too, unless its caller may test what it returns.
        calls = [it.value for it in own_nodes(silent[name]) if isinstance(it, ast.Expr)]
        helpers = {ast.unparse(it.func) for it in calls if isinstance(it, ast.Call)}
        names += sorted(helpers.intersection(silent).difference(names))
        rewrite(silent[name])
    if names:
        sys.audit("stdfuzz.written", ast.unparse(tree).encode())
