"""Compiles small edits into each function, of which a request can switch on one.

Each puts other code in the place of a slip. One that only took code away would end any hit.

Only built-in modules are imported: the others must wait for the overlay.
"""

import _ast as ast
import _operator
import builtins

from stdfuzz_instrument import PROBE
from stdfuzz_instrument import Instrumenter
from stdfuzz_instrument import place

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

SWITCHES, ACTIONS = "_stdfuzz_switches", "_stdfuzz_actions"
SIGNS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Add: "+", ast.Sub: "-"}
SIGNS |= {ast.BitAnd: "&", ast.BitOr: "|", ast.LShift: "<<", ast.RShift: ">>"}
# Operators and methods that are easily written for each other.
GROUPS = (
    "< <=, > >=, + -, & |, << >>, strip lstrip rstrip, split rsplit, find rfind, index rindex, "
    "partition rpartition, lower upper, startswith endswith, match fullmatch search"
)
ALIKE = {it: group.split() for group in GROUPS.split(",") for it in group.split()}
TIDYING = "strip", "lstrip", "rstrip", "lower", "upper", "casefold", "replace"


class Switches(dict[int, bool]):
    """By an edit's number. Looking one up also notes that it was reached."""

    def __missing__(self, number: int) -> bool:
        return self.setdefault(number, False)


switches = Switches()
actions: "dict[str, Callable[..., object]]" = {
    "<": _operator.lt,
    "<=": _operator.le,
    ">": _operator.gt,
    ">=": _operator.ge,
    "+": _operator.add,
    "-": _operator.sub,
    "&": _operator.and_,
    "|": _operator.or_,
    "<<": _operator.lshift,
    ">>": _operator.rshift,
    "same": lambda it: it,
    "not": _operator.not_,
    "method": lambda it, name: getattr(it, name) if name else lambda *_, **__: it,
}


class Editor(Instrumenter):
    """Its probes are those of any other worker, since each edit is made after them."""

    def rewrite(self, node: "Any") -> "Any":
        is_probe = isinstance(node, ast.Expr) and callee(node.value) == PROBE
        if is_probe or isinstance(node, ast.pattern):
            return node
        node = super().rewrite(node)
        if isinstance(node, (ast.If, ast.While, ast.IfExp)):
            node.test = self.term(node.test)
        elif isinstance(node, ast.BoolOp):
            node.values[:] = map(self.term, node.values)
        elif isinstance(node, ast.Constant) and type(node.value) in (int, bool):
            it = node.value
            others = [not it] if type(it) is bool else [it + 1, it - 1]  # type: ignore[operator]
            return self.choice(node, it, {f"becomes {other}": other for other in others})
        elif isinstance(node, ast.BinOp):
            return self.operation(node, node.op, [node.left, node.right])
        elif isinstance(node, ast.Compare):
            return self.comparison(node)
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            node.func = self.method(node.func)
        return node

    def choice(self, near: "Any", usual: "Any", others: "dict[str, Any]") -> ast.expr:
        """A constant that each of others takes the place of, once it is switched on."""
        at = place(near)
        chosen: ast.expr = ast.Constant(usual, **at)
        columns = near.col_offset, near.end_col_offset if near.end_lineno == near.lineno else None
        edit = {"module": self.module, "line": near.lineno, "columns": columns}
        for words, it in others.items():
            is_on = entry(SWITCHES, ast.Constant(len(self.edits), **at))
            self.edits.append({**edit, "words": words})
            chosen = ast.IfExp(is_on, ast.Constant(it, **at), chosen, **at)
        return chosen

    def term(self, node: "Any") -> "Any":
        is_probed = isinstance(node, ast.BoolOp) and callee(node.values[0]) == PROBE
        if hasattr(node.values[1] if is_probed else node, "is_term"):
            return node
        term: Any = applied(self.choice(node, "same", {"is negated": "not"}), [node])
        term.is_term = True
        return term

    def operation(self, node: "Any", operator: ast.AST, operands: list[ast.expr]) -> "Any":
        if not (sign := SIGNS.get(type(operator))):
            return node
        others = {f"has {it} for {sign}": it for it in ALIKE[sign] if it != sign}
        return applied(self.choice(node, sign, others), operands)

    def comparison(self, node: ast.Compare) -> "Any":
        """The middle of a chain is evaluated twice, so it must be a name."""
        if not all(isinstance(it, ast.Name) for it in node.comparators[:-1]):
            return self.term(node)
        links = zip([node.left, *node.comparators], node.ops, node.comparators)  # noqa: B905
        pairs = [
            self.operation(ast.Compare(left, [it], [right], **place(node)), it, [left, right])
            for left, it, right in links
        ]
        return self.term(ast.BoolOp(ast.And(), pairs, **place(node)) if pairs[1:] else pairs[0])

    def method(self, node: ast.Attribute) -> "Any":
        name = node.attr
        others = {f"becomes {it}": it for it in ALIKE.get(name, ()) if it != name}
        others |= {"is left out": ""} if name in TIDYING else {}
        if not others:
            return node
        chosen = self.choice(node, name, others)
        return applied(ast.Constant("method", **place(node)), [node.value, chosen])


def callee(node: "Any") -> str:
    return getattr(getattr(node, "func", None), "id", "")


def entry(table: str, key: ast.expr) -> ast.expr:
    return ast.Subscript(ast.Name(table, ast.Load(), **place(key)), key, ast.Load(), **place(key))


def applied(action: ast.expr, arguments: list[ast.expr]) -> ast.expr:
    return ast.Call(entry(ACTIONS, action), arguments, [], **place(action))


def switch_on(number: int | None) -> list[int]:
    """Return the edits that were reached since the last time, in order."""
    reached = [*switches]
    switches.clear()
    if number is not None:
        switches[number] = True
    return reached


setattr(builtins, SWITCHES, switches)
setattr(builtins, ACTIONS, actions)
