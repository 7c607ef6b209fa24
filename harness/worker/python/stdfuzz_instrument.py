"""Rewrites a module's syntax tree with a probe at each branch, and has its comparisons logged.

Only built-in modules are imported: the others must wait for the overlay.
"""

import _ast as ast
import builtins

import _stdfuzz
from stdfuzz_compare import COMPARE
from stdfuzz_compare import COMPARE_CHANGED
from stdfuzz_compare import OPERATORS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

PROBE = "_stdfuzz_probe"
EXPLAIN = "_stdfuzz_explain"
TURNED = {"Eq": "Eq", "NotEq": "NotEq", "Lt": "Gt", "LtE": "GtE", "Gt": "Lt", "GtE": "LtE"}
TURNED |= {"In": "Holds", "NotIn": "Lacks"}
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
COMPARING = (ast.Compare, ast.Call, ast.Subscript, ast.Match)
NO_KEYS = (ast.Constant, ast.Slice, ast.Tuple, ast.Starred)
BLOCKS = "body", "handlers", "orelse", "finalbody", "cases"
LEAVES = (ast.Name, ast.Constant, ast.expr_context, ast.operator, ast.cmpop)


class Instrumenter:
    def __init__(self, log_comparisons: bool) -> None:
        self.log_comparisons = log_comparisons
        # By number: the module's number, the line, and which way the branch went.
        self.probes: list[tuple[int, int, str]] = []
        self.edits: list[dict[str, object]] = []
        self.module, self.path = 0, ""  # the one in hand
        self.lines: list[bytes] = []  # its source
        self.changed: list[int] = []  # its lines
        self.defining: set[int] = set()  # those of them that only define a name

    def watch_module(self, module: "Any") -> None:
        """A line that only defines a name is reached where a function that uses the name starts."""
        outside = [*statements_outside_functions(module)]
        changed = [*filter(self.is_changed, outside)]
        functions = [it for it in (walk(module) if changed else []) if isinstance(it, FUNCTIONS)]
        uses, probes = {id(it): names_in(it) for it in functions}, []
        for definition in changed:
            names = bound_by(definition)
            for later in outside:
                names |= bound_by(later) if names_in(later) & names else set()
            lines = [it for it in self.changed if definition.lineno <= it <= definition.end_lineno]
            self.defining.update(lines)
            probes += [(it, line) for it in functions if uses[id(it)] & names for line in lines]
        self.watch_conditions(module)
        self.watch(module.body, {*self.changed})
        self.defining.clear()
        for it, line in probes:
            it.body.insert(has_docstring(it), self.statement(it, "changed", line))

    def watch_conditions(self, module: "Any") -> None:
        changed = [it for it in walk(module) if isinstance(it, FUNCTIONS) and self.is_changed(it)]
        for node in {id(node): node for it in changed for node in walk(it)}.values():
            if isinstance(node, (ast.If, ast.While, ast.IfExp)):
                node.test = self.with_outcomes(node.test)

    def with_outcomes(self, test: "Any") -> "Any":
        """Each term on a changed line gets a probe for true and one for false."""
        if isinstance(test, ast.BoolOp):
            test.values[:] = map(self.with_outcomes, test.values)
        elif isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            test.operand = self.with_outcomes(test.operand)
        elif not isinstance(test, ast.Constant) and self.is_changed(test):
            line = min(it for it in self.changed if it >= test.lineno)
            true, false = (
                self.call(test, f"term {it} {shape(test)}", line) for it in (True, False)
            )
            return ast.IfExp(
                test, ast.UnaryOp(ast.Not(), true, **place(test)), false, **place(test)
            )
        return test

    def watch(self, block: "list[Any]", lines: set[int]) -> None:
        """Give each of lines a probe, at the innermost statement that holds it, and remove it."""
        for node in block[:]:
            head = getattr(node, "pattern", node)
            first = min(it.lineno for it in [head, *getattr(node, "decorator_list", ())])
            last = (node if head is node else node.body[-1]).end_lineno
            own = {it for it in lines if first <= it <= last}
            lines -= own
            for field in BLOCKS if own else ():
                self.watch(getattr(node, field, []), own)
            holder, at = block, block.index(node) + isinstance(node, ast.ImportFrom)
            if isinstance(node, (*FUNCTIONS, ast.ExceptHandler, ast.match_case)):
                holder, at = node.body, has_docstring(node)
            arm = "defined" if own & self.defining else "changed"
            holder[at:at] = [self.statement(head, arm, line) for line in sorted(own)]

    def instrument(self, node: "Any", only: list[str]) -> None:
        """Probe the functions under node: all, or those that are named in only or changed."""
        found = [node]
        for it in found:
            if not isinstance(it, (*FUNCTIONS, ast.Lambda)):
                found += parts(it)
            elif not only or getattr(it, "name", "") in only or self.is_changed(it):
                self.rewrite(it)

    def is_changed(self, node: "Any") -> bool:
        return any(node.lineno <= line <= node.end_lineno for line in self.changed)

    def rewrite(self, node: "Any") -> "Any":
        if not isinstance(node, ast.AST) or isinstance(node, LEAVES):
            return node
        for field in node._fields:
            value = getattr(node, field, None)
            if isinstance(value, list):
                value[:] = map(self.rewrite, value)
            elif isinstance(value, ast.AST):
                setattr(node, field, self.rewrite(value))
        self.add_probes(node)
        if not self.log_comparisons or not isinstance(node, COMPARING):
            return node
        logger = COMPARE_CHANGED if self.is_changed(node) else COMPARE
        log_key(node, logger)
        return logged(node, logger)

    def add_probes(self, node: "Any") -> None:
        if isinstance(node, FUNCTIONS):
            node.body.insert(has_docstring(node), self.statement(node, ""))
        elif isinstance(node, ast.Lambda):
            node.body = self.before(node.body, "lambda")
        elif isinstance(node, (ast.If, ast.For, ast.AsyncFor, ast.While)):
            node.body.insert(0, self.statement(node, "taken"))
            node.orelse.insert(0, self.statement(node, "not taken"))
        elif isinstance(node, (ast.ExceptHandler, ast.match_case)):
            node.body.insert(0, self.statement(getattr(node, "pattern", node), "taken"))
        elif isinstance(node, ast.IfExp):
            node.body = self.before(node.body, "if")
            node.orelse = self.before(node.orelse, "else")
        elif isinstance(node, ast.BoolOp):
            operands = enumerate(node.values[1:], 2)
            node.values[1:] = [self.before(it, f"operand {number}") for number, it in operands]
        elif isinstance(node, ast.comprehension):
            node.ifs.insert(0, self.before(ast.Constant(True, **place(node.iter)), "an item"))

    def call(self, near: "Any", arm: str, line: int = 0) -> ast.Call:
        self.probes.append((self.module, line or near.lineno, arm))
        return call(PROBE, [ast.Constant(len(self.probes) - 1, **place(near))], near)

    def statement(self, near: "Any", arm: str, line: int = 0) -> ast.Expr:
        return ast.Expr(self.call(near, arm, line), **place(near))

    def before(self, value: ast.expr, arm: str) -> ast.expr:
        """A probe returns None, so `probe() or value` is value."""
        return ast.BoolOp(ast.Or(), [self.call(value, arm), value], **place(value))


def parts(node: "Any") -> "list[Any]":
    values = (getattr(node, field, None) for field in node._fields)
    found = (part for value in values for part in (value if type(value) is list else [value]))
    return [part for part in found if isinstance(part, ast.AST)]


def walk(node: "Any") -> "list[Any]":
    found = [node]
    for it in found:
        found += parts(it)
    return found


def statements_outside_functions(node: "Any") -> "Iterator[Any]":
    """Those that bind names."""
    for child in parts(node):
        if isinstance(child, (ast.Assign, ast.AnnAssign, ast.Import, ast.ImportFrom)):
            yield child
        elif not isinstance(child, (*FUNCTIONS, ast.expr)):
            yield from statements_outside_functions(child)


def names_in(node: "Any") -> set[str]:
    return {getattr(it, "id", None) or getattr(it, "attr", "") for it in walk(node)} - {""}


def shape(node: "Any") -> str:
    """The same for the same expression, wherever it stands."""
    constants = [it.value for it in walk(node) if isinstance(it, ast.Constant)]
    return ascii(([type(it).__name__ for it in walk(node)], sorted(names_in(node)), constants))


def bound_by(statement: "Any") -> set[str]:
    imported = (it.asname or it.name.partition(".")[0] for it in getattr(statement, "names", ()))
    targets = getattr(statement, "targets", None) or [getattr(statement, "target", None)]
    return {*imported}.union(*map(names_in, filter(None, targets)))


def has_docstring(node: "Any") -> bool:
    return isinstance(node.body[0], ast.Expr) and isinstance(node.body[0].value, ast.Constant)


def functions(node: "Any", prefix: str = "") -> list[tuple[str, int, int | None]]:
    """Each qualified name, with its first and its last line."""
    found = []
    for child in parts(node):
        is_named = isinstance(child, (*FUNCTIONS, ast.ClassDef))
        if isinstance(child, FUNCTIONS):
            found.append((prefix + child.name, child.lineno, child.end_lineno))
        if not isinstance(child, ast.expr):
            found += functions(child, f"{prefix}{child.name}." if is_named else prefix)
    return found


def helpers_raises(node: "Any") -> list[int]:
    """The lines at which a function that can only raise does so with what it is given."""
    if not (isinstance(node, FUNCTIONS) and isinstance(node.body[-1], ast.Raise)):
        inner = (it for it in parts(node) if not isinstance(it, ast.expr))
        return [line for it in inner for line in helpers_raises(it)]
    nodes = walk(node)
    if any(isinstance(it, (ast.Return, ast.Yield, ast.YieldFrom)) for it in nodes):
        return []
    # A bare class, or one with a fixed text, tells of this function alone.
    given = {*variables_in(node)}
    return [it.lineno for it in nodes if isinstance(it, ast.Raise) and given & names_in(it)]


def variables_in(function: "Any") -> list[str]:
    """Its own, and not those that it declares `global` or `nonlocal`."""
    nodes = walk(function)
    names = [it.arg for it in nodes if isinstance(it, ast.arg)]
    names += [it.id for it in nodes if isinstance(it, ast.Name) and type(it.ctx) is ast.Store]
    declared = [it.names for it in nodes if isinstance(it, (ast.Global, ast.Nonlocal))]
    return [it for it in dict.fromkeys(names) if not any(it in each for each in declared)]


def explain_assertions(module: "Any") -> None:
    """One that compares, and has no message, gets one that shows both sides."""
    fields: Any = (getattr(node, field, None) for node in walk(module) for field in BLOCKS)
    for block in (it for it in fields if type(it) is list):
        for it in [it for it in block if isinstance(it, ast.Assert) and not it.msg]:
            if isinstance(it.test, ast.Compare) and len(it.test.ops) == 1:
                it.msg = message_for(it.test)
                # The next line may check that nothing holds on to either side.
                block.insert(block.index(it) + 1, ast.Delete(sides(ast.Del, it), **place(it)))


def sides(context: "Any", near: "Any") -> "list[Any]":
    return [ast.Name(f"{EXPLAIN}_{it}", context(), **place(near)) for it in ("left", "right")]


def message_for(test: ast.Compare) -> ast.expr:
    pairs = zip(sides(ast.Store, test), [test.left, *test.comparators])  # noqa: B905
    test.left, test.comparators[0] = (ast.NamedExpr(*it, **place(it[1])) for it in pairs)
    is_equality = ast.Constant(isinstance(test.ops[0], ast.Eq), **place(test))
    return call(EXPLAIN, [*sides(ast.Load, test), is_equality], test)


def bring_probe_near(module: object) -> None:
    """A global is found sooner than a built-in."""
    setattr(module, PROBE, _stdfuzz.probe)


def place(node: "Any") -> "dict[str, Any]":
    return {
        "lineno": node.lineno,
        "col_offset": node.col_offset,
        "end_lineno": node.end_lineno,
        "end_col_offset": node.end_col_offset,
    }


def call(function: str, arguments: list[ast.expr], near: "Any") -> ast.Call:
    return ast.Call(ast.Name(function, ast.Load(), **place(near)), arguments, [], **place(near))


def last_name(node: "Any") -> str:
    """Of a name or a chain of attributes, which can be evaluated once more."""
    if isinstance(node, ast.Attribute):
        return last_name(node.value) and node.attr
    return node.id if isinstance(node, ast.Name) else ""


def log_key(node: "Any", logger: str) -> None:
    """Route what a table, an enumeration or a `match` is asked for through the logger."""

    def routed(key: "Any", table: "Any", operator: str) -> "Any":
        return call(logger, [ast.Constant(operator, **place(key)), key, table], key)

    def looked_up(key: "Any", table: "Any") -> "Any":
        if not (name := last_name(table)) or isinstance(key, NO_KEYS):
            return key
        return routed(key, table, "Key" if name.isupper() else "KeyOfHandler")

    if isinstance(node, ast.Match):
        patterns = (it for case in node.cases for it in walk(case.pattern))
        values = [it.value for it in patterns if isinstance(it, ast.MatchValue)]
        node.subject = routed(node.subject, ast.Tuple(values, ast.Load(), **place(node)), "Subject")
    elif isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load):
        node.slice = looked_up(node.slice, node.value)
    elif isinstance(node, ast.Call) and node.args:
        if getattr(node.func, "attr", "") == "get":
            node.args[0] = looked_up(node.args[0], vars(node.func)["value"])
        elif len(node.args) == 1 and last_name(node.func)[:1].isupper():
            node.args[0] = looked_up(node.args[0], node.func)


def logged(node: "Any", logger: str) -> "Any":
    """Route a comparison, or a call of a method that compares, through the logger."""
    if isinstance(node, ast.Compare) and len(node.ops) > 1:
        # The middle is evaluated twice, but no oracle judges the copy that logs.
        links = zip([node.left, *node.comparators], node.ops, node.comparators)  # noqa: B905
        pairs = [ast.Compare(left, [it], [right], **place(node)) for left, it, right in links]
        return ast.BoolOp(ast.And(), [logged(it, logger) for it in pairs], **place(node))
    if isinstance(node, ast.Compare):
        operator, operands = type(node.ops[0]).__name__, [node.left, *node.comparators]
        # The search puts the right side into the input, so that is where a constant must be.
        if operator in TURNED and all(it.isupper() for it in names_in(node.left)):
            operator, operands = TURNED[operator], operands[::-1]
    elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and not node.keywords:
        # The names with capitals are not those of methods.
        operator, operands = (
            node.func.attr * node.func.attr.islower(),
            [node.func.value, *node.args],
        )
    else:
        return node
    is_plain = not any(isinstance(operand, ast.Starred) for operand in operands)
    if operator not in OPERATORS or len(operands) < 2 or not is_plain:
        return node
    return call(logger, [ast.Constant(operator, **place(node)), *operands], node)


setattr(builtins, PROBE, _stdfuzz.probe)
