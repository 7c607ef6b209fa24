"""Makes faults to plant in a module: small edits of its source, drawn from a seed."""

import ast
import random
from collections.abc import Iterator
from typing import NamedTuple

LOOSER = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}


class Fault(NamedTuple):
    kind: str
    function: str
    line: int
    node: ast.expr | ast.stmt
    text: str  # in the place of the node

    def planted_in(self, source: str) -> str:
        lines, node = source.encode().splitlines(keepends=True), self.node
        start = sum(map(len, lines[: node.lineno - 1])) + node.col_offset
        end = sum(map(len, lines[: (node.end_lineno or 0) - 1])) + (node.end_col_offset or 0)
        return (source.encode()[:start] + self.text.encode() + source.encode()[end:]).decode()

    def key(self) -> tuple[str, ...]:
        """The same for this fault in another release."""
        return self.kind, self.function, ast.unparse(self.node), self.text


def edits(node: ast.AST) -> Iterator[tuple[str, ast.expr | ast.stmt, str]]:
    if isinstance(node, ast.If) and not node.orelse:
        yield "dropped check", node, "pass"
    if isinstance(node, ast.If) and isinstance(node.body[0], (ast.Assign, ast.Expr)):
        yield "stray exception", node.body[0], "raise LookupError"
    if isinstance(node, ast.BoolOp):
        for kept in node.values[:-1], node.values[1:]:
            yield "weakened check", node, f"({ast.unparse(ast.BoolOp(node.op, kept))})"
    if isinstance(node, ast.Compare) and type(node.ops[0]) in LOOSER:
        moved = ast.Compare(node.left, [LOOSER[type(node.ops[0])](), *node.ops[1:]], node.comparators)
        yield "moved bound", node, f"({ast.unparse(moved)})"
    if isinstance(node, ast.Constant) and type(node.value) is int:
        yield "off by one", node, str(node.value + 1)
        yield "off by one", node, f"({node.value - 1})"
    if isinstance(node, ast.AugAssign):
        yield "dropped update", node, "pass"


def all_faults(node: ast.AST, scope: tuple[str, ...] = (), function: str = "") -> Iterator[Fault]:
    for child in ast.iter_child_nodes(node):
        is_named = isinstance(child, (ast.FunctionDef, ast.ClassDef))
        inner = (*scope, getattr(child, "name", "")) if is_named else scope
        if function:
            yield from (Fault(kind, function, it.lineno, it, text) for kind, it, text in edits(child))
        name = ".".join(inner) if isinstance(child, ast.FunctionDef) else function
        yield from all_faults(child, inner, name)


def draw(source: str, reached: set[int], seed: int) -> list[Fault]:
    """On lines that some input reaches, one on each, with the kinds in turns."""
    dice = random.Random(seed)
    faults = [it for it in all_faults(ast.parse(source)) if it.line in reached]
    dice.shuffle(faults)
    faults = [*{it.line: it for it in faults}.values()]
    turns = {id(it): sum(other.kind == it.kind for other in faults[:at]) for at, it in enumerate(faults)}
    return sorted(faults, key=lambda it: turns[id(it)])
