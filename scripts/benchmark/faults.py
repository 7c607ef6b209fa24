"""Makes faults to plant in a module: small edits of its source, drawn from a seed."""

import ast
import copy
import random
from collections.abc import Callable
from collections.abc import Iterable
from collections.abc import Iterator
from typing import NamedTuple

LOOSER = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}
OPPOSITES: dict[type, type] = {ast.Eq: ast.NotEq, ast.In: ast.NotIn, ast.Is: ast.IsNot}
OPPOSITES |= {ast.Add: ast.Sub, ast.And: ast.Or, ast.LShift: ast.RShift, ast.BitAnd: ast.BitOr}
OPPOSITES |= {other: it for it, other in OPPOSITES.items()}

Edit = tuple[str, ast.expr | ast.stmt, str]
Editor = Callable[[ast.AST], Iterator[Edit]]


class Fault(NamedTuple):
    kind: str
    function: str
    line: int
    node: ast.expr | ast.stmt
    text: str  # in the place of the node
    statement: str  # the one that holds the node
    offset: int  # in lines, from the start of its function

    def planted_in(self, source: str) -> str:
        lines, node = source.encode().splitlines(keepends=True), self.node
        start = sum(map(len, lines[: node.lineno - 1])) + node.col_offset
        end = sum(map(len, lines[: (node.end_lineno or 0) - 1])) + (node.end_col_offset or 0)
        return (source.encode()[:start] + self.text.encode() + source.encode()[end:]).decode()

    def twin_among(self, faults: Iterable["Fault"]) -> "Fault | None":
        """The same fault in another release."""
        own = self.kind, self.function, self.text, self.statement
        alike = [it for it in faults if (it.kind, it.function, it.text, it.statement) == own]
        return min(alike, key=lambda it: abs(it.offset - self.offset), default=None)


def edits(node: ast.AST) -> Iterator[Edit]:
    """Those that leave most inputs as they were."""
    if isinstance(node, ast.If) and not node.orelse:
        yield "dropped check", node, "pass"
    if isinstance(node, ast.If) and isinstance(node.body[0], (ast.Assign, ast.Expr)):
        yield "stray exception", node.body[0], "raise LookupError"
    if isinstance(node, ast.BoolOp):
        for kept in node.values[:-1], node.values[1:]:
            yield "weakened check", node, f"({ast.unparse(ast.BoolOp(node.op, kept))})"
    if isinstance(node, ast.Compare) and type(node.ops[0]) in LOOSER:
        moved = ast.Compare(
            node.left, [LOOSER[type(node.ops[0])](), *node.ops[1:]], node.comparators
        )
        yield "moved bound", node, f"({ast.unparse(moved)})"
    if isinstance(node, ast.Constant) and type(node.value) is int:
        yield "off by one", node, str(node.value + 1)
        yield "off by one", node, f"({node.value - 1})"
    if isinstance(node, ast.AugAssign):
        yield "dropped update", node, "pass"


def one_line_edits(node: ast.AST) -> Iterator[Edit]:
    """Those, and the usual operators of mutation testing."""
    found = [it for it in edits(node) if it[0] not in ("dropped check", "stray exception")]
    if isinstance(node, ast.If):
        found.append(("dropped check", node.test, "False"))
        found.append(("negated check", node.test, f"not ({ast.unparse(node.test)})"))
    if isinstance(node, ast.Compare) and type(node.ops[0]) in OPPOSITES:
        ops = [OPPOSITES[type(node.ops[0])](), *node.ops[1:]]
        found.append(
            ("other operator", node, ast.unparse(ast.Compare(node.left, ops, node.comparators)))
        )
    if isinstance(node, (ast.BinOp, ast.BoolOp)) and type(node.op) in OPPOSITES:
        other = copy.copy(node)
        other.op = OPPOSITES[type(node.op)]()
        found.append(("other operator", node, f"({ast.unparse(other)})"))
    if isinstance(node, ast.Constant) and type(node.value) is bool:
        found.append(("other truth value", node, str(not node.value)))
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        found.append(("dropped call", node, "pass"))
    return (it for it in found if it[1].lineno == it[1].end_lineno)


def rewrites(node: ast.AST) -> Iterator[Edit]:
    """Those that keep the behaviour."""

    def indented(statement: ast.stmt, place: ast.stmt) -> str:
        return ast.unparse(statement).replace("\n", "\n" + " " * place.col_offset)

    if isinstance(node, ast.If) and not any(isinstance(it, ast.NamedExpr) for it in ast.walk(node)):
        yield "doubled negation", node.test, f"not not ({ast.unparse(node.test)})"
        yield "test in a function", node.test, f"(lambda: {ast.unparse(node.test)})()"
    for it in getattr(node, "body", []) if isinstance(node, ast.stmt) else []:
        if isinstance(it, ast.If) and it.orelse:
            swapped = ast.If(ast.UnaryOp(ast.Not(), it.test), it.orelse, it.body)
            yield "swapped arms", it, indented(swapped, it)
        if isinstance(it, (ast.Assign, ast.Return)) and it.lineno != getattr(node, "lineno", 0):
            yield "finally", it, indented(ast.Try([it], [], [], [ast.Pass()]), it)
    if isinstance(node, ast.Compare) and [*map(type, node.ops)] == [ast.Gt]:
        turned = ast.Compare(node.comparators[0], [ast.Lt()], [node.left])
        yield "turned comparison", node, f"({ast.unparse(turned)})"


def all_faults(node: ast.AST, editor: Editor = edits, scope: str = "") -> Iterator[Fault]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, (ast.FunctionDef, ast.ClassDef)):
            yield from all_faults(child, editor, f"{scope}{child.name}.")
        elif isinstance(node, ast.FunctionDef) and isinstance(child, ast.stmt):
            yield from faults_in(child, child, editor, (scope.rstrip("."), node.lineno))


def faults_in(
    node: ast.AST, statement: ast.stmt, editor: Editor, function: tuple[str, int]
) -> Iterator[Fault]:
    """A function is its name and its first line."""
    for kind, it, text in editor(node):
        head = ast.unparse(statement).partition("\n")[0]
        yield Fault(kind, function[0], it.lineno, it, text, head, it.lineno - function[1])
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, (ast.FunctionDef, ast.ClassDef)):
            holder = child if isinstance(child, ast.stmt) else statement
            yield from faults_in(child, holder, editor, function)


def draw(source: str, reached: set[int], seed: int) -> list[Fault]:
    """On lines that some input reaches, one on each, with the kinds in turns."""
    dice = random.Random(seed)
    faults = [it for it in all_faults(ast.parse(source)) if it.line in reached]
    dice.shuffle(faults)
    faults = [*{it.line: it for it in faults}.values()]
    turns = {
        id(it): sum(other.kind == it.kind for other in faults[:at]) for at, it in enumerate(faults)
    }
    return sorted(faults, key=lambda it: turns[id(it)])
