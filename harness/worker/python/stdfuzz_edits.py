"""Compiles small edits into each function, of which a request can switch on one.

Each puts other code in the place of a slip. None takes out a statement or negates a condition,
since that would end many hits by steering around their fault.

Only built-in modules are imported: the others must wait for the overlay.
"""

import _ast as ast
import _operator
import builtins
import sys

from stdfuzz_compare import OPERATORS
from stdfuzz_instrument import FUNCTIONS
from stdfuzz_instrument import PROBE
from stdfuzz_instrument import Instrumenter
from stdfuzz_instrument import place
from stdfuzz_instrument import variables_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from collections.abc import Sequence
    from typing import Any

    # A line and a column.
    Position = tuple[int, int]

SWITCHES, ACTIONS = "_stdfuzz_switches", "_stdfuzz_actions"
SIGNS: dict[type, str] = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
SIGNS |= {ast.Eq: "==", ast.NotEq: "!=", ast.Is: "is", ast.IsNot: "is not"}
SIGNS |= {ast.In: "in", ast.NotIn: "not in"}
SIGNS |= {ast.Add: "+", ast.Sub: "-", ast.BitAnd: "&", ast.BitOr: "|"}
# Operators and methods that are easily written for each other.
GROUPS = (
    "<,<=;>,>=;==,!=;is,is not;in,not in;+,-;&,|;strip,lstrip,rstrip;split,rsplit;find,rfind;"
    "index,rindex;partition,rpartition;lower,upper;startswith,endswith;match,fullmatch,search"
)
ALIKE = {it: group.split(",") for group in GROUPS.split(";") for it in group.split(",")}
TIDYING = "strip", "lstrip", "rstrip", "lower", "upper", "casefold", "replace"


class Switches(dict[int, bool]):
    """By an edit's number. Looking one up also notes that it was reached."""

    def __missing__(self, number: int) -> bool:
        return self.setdefault(number, False)


switches = Switches()
# Each puts one back as the import left it.
resets: "list[Callable[[], object]]" = []
actions: "dict[str, Callable[..., object]]" = {
    **{sign: OPERATORS[it.__name__] for it, sign in SIGNS.items() if it.__name__ in OPERATORS},
    "is": _operator.is_,
    "is not": _operator.is_not,
    "+": _operator.add,
    "-": _operator.sub,
    "&": _operator.and_,
    "|": _operator.or_,
    "method": lambda it, name: getattr(it, name) if name else lambda *_, **__: it,
}


class Editor(Instrumenter):
    """Its probes are those of any other worker, since each edit is made after them."""

    variables: "Sequence[str]" = ()  # those of the function that is being rewritten

    def rewrite(self, node: "Any") -> "Any":
        is_probe = isinstance(node, ast.Expr) and callee(node.value) == PROBE
        if is_probe or isinstance(node, ast.pattern):
            return node
        # The middle of a chain is evaluated twice, so it must be a name.
        middle = node.comparators[:-1] if isinstance(node, ast.Compare) else []
        outer, is_plain = self.variables, all(isinstance(it, ast.Name) for it in middle)
        if isinstance(node, FUNCTIONS):
            self.variables = variables_in(node)
        node, self.variables = super().rewrite(node), outer
        if isinstance(node, ast.Name) and type(node.ctx) is ast.Load and node.id in outer:
            return self.variable(node)
        if isinstance(node, ast.Constant) and type(node.value) in (int, bool):
            return self.number(node)
        if isinstance(node, ast.BinOp) and type(node.op) in SIGNS:
            return self.operation(node, node.op, node.left, node.right)
        if isinstance(node, ast.BoolOp) and len(node.values) == 2:
            return self.connective(node)
        if isinstance(node, ast.Compare) and is_plain:
            return self.comparison(node)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            node.func = self.method(node, node.func)
        return node

    def text(self, start: "Position", end: "Position") -> str:
        return self.lines[start[0] - 1][start[1] : end[1]].decode(errors="replace")

    def offer(
        self, usual: ast.expr, value: "Any", start: "Position", end: "Position", text: str
    ) -> ast.expr:
        """value takes the place of usual while an edit is on that puts text from start to end."""
        if start[0] != end[0]:
            return usual
        at = place(usual)
        is_on = entry(SWITCHES, ast.Constant(len(self.edits), **at))
        columns = start[1], end[1]
        self.edits.append({"module": self.module, "line": end[0], "columns": columns, "text": text})
        other = value if isinstance(value, ast.expr) else ast.Constant(value, **at)
        return ast.IfExp(is_on, other, usual, **at)

    def variable(self, node: ast.Name) -> ast.expr:
        """Those whose names share a word are easily written for each other."""
        words, span = {*node.id.split("_")} - {""}, (start_of(node), end_of(node))
        chosen: ast.expr = node
        for it in self.variables:
            if it != node.id and not words.isdisjoint(it.split("_")):
                chosen = self.offer(chosen, ast.Name(it, ast.Load(), **place(node)), *span, it)
        return chosen

    def number(self, node: "Any") -> "Any":
        it, span = node.value, (start_of(node), end_of(node))
        spell: Any = {"0x": hex, "0o": oct}.get(self.text(*span)[:2], str)
        for other in [not it] if type(it) is bool else [it + 1, it - 1] * (it <= 1 << 64):
            node = self.offer(node, other, *span, spell(other))
        return node

    def operation(self, node: "Any", operator: ast.AST, left: ast.expr, right: ast.expr) -> "Any":
        sign, between = SIGNS[type(operator)], (end_of(left), start_of(right))
        [other] = {*ALIKE[sign]} - {sign}
        text = self.text(*between).replace(sign, other)
        chosen = self.offer(ast.Constant(sign, **place(node)), other, *between, text)
        return applied(chosen, [left, right])

    def connective(self, node: "Any") -> "Any":
        """The second operand must still be evaluated only where it is needed."""
        sign, other = ("and", "or") if isinstance(node.op, ast.And) else ("or", "and")
        between = end_of(node.values[0]), start_of(node.values[1])
        text, at = self.text(*between).replace(sign, other), place(node)
        is_on = self.offer(ast.Constant(False, **at), True, *between, text)
        swapped = ast.BoolOp(ast.Or() if other == "or" else ast.And(), node.values, **at)
        return ast.IfExp(is_on, swapped, node, **at)

    def comparison(self, node: ast.Compare) -> "Any":
        links = zip(node.ops, [node.left, *node.comparators], node.comparators)  # noqa: B905
        pairs = [self.operation(node, *it) for it in links]
        return ast.BoolOp(ast.And(), pairs, **place(node)) if pairs[1:] else pairs[0]

    def method(self, call: ast.Call, node: ast.Attribute) -> "Any":
        name, (line, column) = node.attr, end_of(node)
        if name not in ALIKE and name not in TIDYING:
            return node
        chosen: ast.expr = ast.Constant(name, **place(node))
        dot = line, max(column - len(name) - 1, 0)
        for other in (it for it in ALIKE.get(name, ()) if it != name):
            chosen = self.offer(chosen, other, dot, end_of(node), f".{other}")
        if name in TIDYING:
            chosen = self.offer(chosen, "", dot, end_of(call), "")
        return applied(ast.Constant("method", **place(node)), [node.value, chosen])


def start_of(node: "Any") -> "Position":
    return node.lineno, node.col_offset


def end_of(node: "Any") -> "Position":
    return node.end_lineno, node.end_col_offset


def callee(node: "Any") -> str:
    return getattr(getattr(node, "func", None), "id", "")


def entry(table: str, key: ast.expr) -> ast.expr:
    return ast.Subscript(ast.Name(table, ast.Load(), **place(key)), key, ast.Load(), **place(key))


def applied(action: ast.expr, arguments: list[ast.expr]) -> ast.expr:
    return ast.Call(entry(ACTIONS, action), arguments, [], **place(action))


def find_caches() -> None:
    """Those of the edited modules, which would give one edit the results of another."""
    modules = [it for it in sys.modules.values() if PROBE in getattr(it, "__dict__", ())]
    scopes = [vars(it) for it in modules]
    found = [it for scope in scopes for it in scope.values()]
    found += [it for kind in found if issubclass(type(kind), type) for it in vars(kind).values()]
    resets.extend(it.cache_clear for it in found if type(it).__name__ == "_lru_cache_wrapper")
    resets.extend(it.clear for it in found if type(it) in (dict, list, set) and not it)
    # These may say whether a cache is filled.
    kinds = type(None), bool, int
    flags = [(it, {name: it[name] for name in it if type(it[name]) in kinds}) for it in scopes]
    resets.append(lambda: [scope.update(values) for scope, values in flags])


def switch_on(number: int | None) -> list[int]:
    """Return the edits that were reached since the last time."""
    reached = [*switches]
    switches.clear()
    for reset in resets:
        reset()
    if number is not None:
        switches[number] = True
    return reached


setattr(builtins, SWITCHES, switches)
setattr(builtins, ACTIONS, actions)
