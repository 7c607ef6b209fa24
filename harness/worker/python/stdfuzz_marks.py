"""Marks each statement and each arm of a branch, for the coverage report.

Only built-in modules are imported: the others must wait for the overlay.
"""

import _ast as ast
import builtins

from stdfuzz_instrument import FUNCTIONS
from stdfuzz_instrument import Instrumenter
from stdfuzz_instrument import call
from stdfuzz_instrument import place

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MARK = "_stdfuzz_mark"

# The path, the line and, for an arm of a branch, its column and number.
marks: list[dict[str, object]] = []
passed: set[int] = set()


class Marker(Instrumenter):
    def add_probes(self, node: "Any") -> None:
        for field in ("body", "orelse", "finalbody"):
            block = getattr(node, field, None)
            if isinstance(block, list):
                block[:] = [marked for statement in block for marked in self.marked(statement)]
        if isinstance(node, ast.IfExp):
            node.body = ast.BoolOp(ast.Or(), [self.arm(node.test, 0), node.body], **place(node))
            node.orelse = ast.BoolOp(ast.Or(), [self.arm(node.test, 1), node.orelse], **place(node))
        for test, number, block in arms(node):
            block.insert(0, ast.Expr(self.arm(test, number), **place(test)))
        super().add_probes(node)

    def marked(self, statement: "Any") -> "list[Any]":
        is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
        if is_docstring or isinstance(statement, (ast.Global, ast.Nonlocal, *FUNCTIONS)):
            return [statement]
        return [ast.Expr(self.mark(statement, None), **place(statement)), statement]

    def arm(self, test: "Any", number: int) -> ast.Call:
        return self.mark(test, (test.end_col_offset, number))

    def mark(self, near: "Any", branch: tuple[int, int] | None) -> ast.Call:
        marks.append({"path": self.path, "line": near.lineno, "branch": branch})
        return call(MARK, [ast.Constant(len(marks) - 1, **place(near))], near)


def arms(node: "Any") -> "list[tuple[Any, int, list[Any]]]":
    """Each way out of a statement's test: the test, the arm's number, and its block."""
    if isinstance(node, ast.Match):
        return [(node.subject, number, case.body) for number, case in enumerate(node.cases)]
    if isinstance(node, ast.For):
        return [(node.iter, 0, node.body), (node.iter, 1, node.orelse)]
    if isinstance(node, (ast.If, ast.While)) and not isinstance(node.test, ast.Constant):
        return [(node.test, 0, node.body), (node.test, 1, node.orelse)]
    return []


def take_passed() -> list[int]:
    taken = list(passed)
    passed.clear()
    return taken


setattr(builtins, MARK, passed.add)
