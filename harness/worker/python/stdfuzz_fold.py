"""Takes out of a driver what its constants rule out, so that it does the same on any release."""

import ast
from collections import Counter
from typing import Any

SHORT = 40  # a longer constant keeps its name


class Substitution(ast.NodeTransformer):
    def __init__(self, values: dict[str, str]) -> None:
        self.values = values

    def visit_Name(self, node: ast.Name) -> ast.AST:
        is_known = node.id in self.values and not isinstance(getattr(node, "ctx", 0), ast.Store)
        return ast.parse(self.values[node.id], mode="eval").body if is_known else node


def is_constant(node: ast.AST) -> bool:
    kinds = ast.Constant, ast.Tuple, ast.Compare, ast.UnaryOp, ast.cmpop, ast.unaryop, ast.Load
    return all(isinstance(it, kinds) for it in ast.walk(node))


def value_of(node: ast.AST) -> Any:
    return eval(ast.unparse(node), {})


def items_of(node: ast.AST | None) -> dict[Any, ast.expr] | None:
    """Those of a dict that is written out, with constants for keys."""
    if isinstance(node, ast.Dict) and all(it and is_constant(it) for it in node.keys):
        return {value_of(key): it for key, it in zip(node.keys, node.values, strict=True) if key}
    return None


class Folding(ast.NodeTransformer):
    def __init__(self, tables: dict[str, dict[Any, ast.expr]]) -> None:
        self.tables = tables

    def visit(self, node: Any) -> Any:
        if isinstance(node, ast.FormattedValue) and node.format_spec:
            return node
        self.generic_visit(node)
        if isinstance(body := getattr(node, "body", None), list):
            ends = [at for at, it in enumerate(body) if isinstance(it, ast.Return)]
            node.body = body[: ends[0] + 1] if ends else body or [ast.Pass()]
        match node:
            case ast.If(test, body, other) | ast.IfExp(test, body, other) if is_constant(test):
                return body if value_of(test) else other
            case ast.BoolOp(operator, [first, *rest]) if is_constant(first):
                if bool(value_of(first)) == isinstance(operator, ast.Or):
                    return first
                return ast.BoolOp(operator, rest) if rest[1:] else rest[0]
            case ast.Subscript(table, key, ast.Load()) if is_constant(key):
                items = self.tables.get(ast.unparse(table)) or items_of(table) or {}
                return ast.parse(ast.unparse(items.get(value_of(key), node)), mode="eval").body
            case ast.Call(ast.Name("getattr"), [owner, ast.Constant(str(name))]):
                return ast.Attribute(owner, name, ast.Load()) if name.isidentifier() else node
            case ast.FormattedValue(ast.Constant(str(text)), -1, None):
                return ast.Constant(text)
            case ast.JoinedStr(parts) if all(map(is_constant, parts)):
                return ast.Constant("".join(map(value_of, parts)))
            case ast.keyword(None, value) if (given := items_of(value)) is not None:
                return [ast.keyword(*it) for it in given.items()]
        return node


def bind_constants(function: ast.FunctionDef, nodes: list[ast.AST]) -> None:
    """Puts a parameter's value in its place, where each call gives it the same constant."""
    uses = [it for it in nodes if isinstance(it, ast.Name) and it.id == function.name]
    calls = [it for it in nodes if isinstance(it, ast.Call) and it.func in uses]
    if len(calls) < len(uses) or any(
        isinstance(it, ast.Starred) for call in calls for it in call.args
    ):
        return
    parameters, defaults, bound = function.args.args, function.args.defaults, bindings([function])
    for at, name in reversed([*enumerate(it.arg for it in parameters)]):
        default = at - len(parameters) + len(defaults)
        given = []
        for call in calls:
            named = [it.value for it in call.keywords if it.arg in (name, None)]
            given += [*call.args[at : at + 1], *named, *defaults[max(default, 0) :]][:1]
        values = {*map(ast.unparse, given)}
        if bound[name] == len(values) == 1 and is_constant(given[0]) and len(min(values)) < SHORT:
            function.body = [Substitution({name: min(values)}).visit(it) for it in function.body]
            del parameters[at], defaults[default : default + 1 if default >= 0 else default]
            for call in calls:
                del call.args[at : at + 1]
                call.keywords = [it for it in call.keywords if it.arg != name]


def bindings(trees: list[Any]) -> Counter[str]:
    nodes = [it for tree in trees for it in ast.walk(tree)]
    names = [it for it in nodes if isinstance(it, ast.Name)]
    stored = [it.id for it in names if isinstance(getattr(it, "ctx", None), ast.Store)]
    return Counter(stored + [it.arg for it in nodes if isinstance(it, ast.arg)])


def fold(definitions: ast.Module, codes: list[ast.Module]) -> None:
    """One round, in place. A global in capitals is taken to keep the value that it was given."""
    trees = [definitions, *codes]
    bound, constants, tables = bindings(trees), {}, dict[str, dict[Any, ast.expr]]()
    for statement in definitions.body:
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AugAssign(ast.Name(name), _, value):
                if not name.isupper():
                    continue
                if (items := items_of(value)) is not None:
                    tables[name] = tables.get(name, {}) | items
                    bound[name] -= 1
                elif bound[name] == 1 and is_constant(value) and len(ast.unparse(value)) < SHORT:
                    constants[name] = ast.unparse(value)
    for tree in trees:
        Substitution(constants).visit(tree)
        Folding({it: tables[it] for it in tables if not bound[it]}).visit(tree)
    for it in definitions.body:
        if isinstance(it, ast.FunctionDef):
            bind_constants(it, [node for tree in trees for node in ast.walk(tree)])
