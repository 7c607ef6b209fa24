"""Cuts a function out of a target's file, with only the imports and globals that it needs."""

import ast
import copy
import os
import re
import symtable
from typing import Any

import stdfuzz_loader
from stdfuzz_fold import Substitution
from stdfuzz_fold import fold

FUNCTIONS = ast.FunctionDef, ast.AsyncFunctionDef
IMPORTS = ast.Import, ast.ImportFrom
# A reproducer has its own use for these.
RESERVED = {"data", "archive", "dest", "top", "root", "above", "expected", "raised", "start"}


def free_names(code: str) -> set[str]:
    top = symtable.symtable(code, "repro.py", "exec")
    used, tables = set(), [top]
    for table in tables:
        tables += table.get_children()
        symbols = [it for it in table.get_symbols() if it.is_referenced()]
        used |= {it.get_name() for it in symbols if table is top or it.is_global()}
    return used - {
        it.get_name() for it in top.get_symbols() if it.is_assigned() or it.is_imported()
    }


def bound_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, (*FUNCTIONS, ast.ClassDef)):
        return {statement.name}
    nodes = [*ast.walk(statement)]
    names = {it.id for it in nodes if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Store)}
    aliases = [it for it in nodes if isinstance(it, ast.alias)]
    return names | {it.asname or it.name.partition(".")[0] for it in aliases}


class Bare(ast.NodeTransformer):
    """Takes out annotations and docstrings, which would bring in what they name."""

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        node.body = node.body[bool(ast.get_docstring(node)) :] or [ast.Pass()]
        return self.generic_visit(node)

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg)

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        """A field needs its annotation."""
        body = node.body[bool(ast.get_docstring(node)) :] or [ast.Pass()]
        node.body = [it if isinstance(it, ast.AnnAssign) else self.visit(it) for it in body]
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        return ast.Assign([node.target], node.value, lineno=0) if node.value else ast.Pass()

    def visit_Call(self, node: ast.Call) -> ast.AST:
        is_typed_list = re.fullmatch(r"list\[.*\]\(\)", ast.unparse(node))
        return ast.List([]) if is_typed_list else self.generic_visit(node)


def bare(statement: ast.stmt) -> Any:
    return Bare().visit(copy.deepcopy(statement))


class Scope:
    """The top-level statements of a file. A built-in target's include those of its neighbours."""

    def __init__(self, path: str, with_neighbours: bool) -> None:
        self.statements: list[tuple[set[str], ast.stmt]] = []
        self.paths = {path}
        self.add(path, with_neighbours)

    def add(self, path: str, with_neighbours: bool) -> None:
        for it in ast.parse(stdfuzz_loader.read(path)).body:
            neighbour = f"{os.path.dirname(path)}/{getattr(it, 'module', '')}.py"
            if not (with_neighbours and neighbour in stdfuzz_loader.files):
                if isinstance(it, ast.FunctionDef) and with_neighbours:  # it hides a namesake
                    self.statements = [old for old in self.statements if old[0] != {it.name}]
                self.statements += [(bound_by(one), one) for one in one_name_each(it)]
            elif neighbour not in self.paths:
                self.paths.add(neighbour)
                self.add(neighbour, with_neighbours)

    def needed_by(self, code: str) -> list[ast.stmt]:
        pending, seen, chosen = free_names(code) - RESERVED, set[str](), {}
        while pending:
            seen.add(name := pending.pop())
            for at, (names, statement) in enumerate(self.statements):
                if names & {name, "*"} and at not in chosen:
                    chosen[at] = bare(statement)
                    pending |= free_names(ast.unparse(chosen[at])) - seen
        return [chosen[at] for at in sorted(chosen)]

    def narrowed(self, codes: list[str]) -> tuple["Scope", dict[str, str]]:
        """A scope for these codes alone, without what their constants rule out; and each in it."""
        scope, trees = copy.copy(self), {it: ast.parse(it) for it in codes}
        usual, before = {it: ast.unparse(trees[it]) for it in trees}, ""
        while True:
            now = {it: ast.unparse(trees[it]) for it in trees}
            needed = ast.Module(scope.needed_by("\n".join(now.values())), [])
            whole = "\n".join([ast.unparse(needed), *now.values()])
            if before != whole:
                fold(needed, [*trees.values()])
            scope.statements = [(bound_by(it), it) for it in needed.body]
            if before == whole:
                return scope, {it: it if now[it] == usual[it] else now[it] for it in trees}
            before = whole

    def only_defines(self) -> bool:
        """Whether importing the file does nothing that a cut would lose."""

        def defines(names: set[str], it: ast.stmt) -> bool:
            if isinstance(it, ast.If):
                return "__main__" in ast.unparse(it.test)
            is_docstring = isinstance(it, ast.Expr) and isinstance(it.value, ast.Constant)
            return is_docstring or (bool(names) and "*" not in names)

        return all(defines(*it) for it in self.statements)

    def inlined(self, name: str, given: list[str], options: dict[str, str]) -> str | None:
        """The function's body, which leaves its result in `got`. None unless it runs straight."""
        found = [it for names, it in self.statements if name in names]
        if len(found) != 1 or not isinstance(found[0], ast.FunctionDef):
            return None
        function = bare(found[0])
        arguments, nodes = function.args, [*ast.walk(function)][1:]
        parameters = [it.arg for it in arguments.posonlyargs + arguments.args]
        defaults = zip(parameters[::-1], arguments.defaults[::-1], strict=False)
        values = {it: ast.unparse(default) for it, default in defaults}
        values |= dict(zip(parameters, given, strict=False)) | options
        own = {it.arg for it in nodes if isinstance(it, ast.arg)} - {*parameters}
        own = own.union(*map(bound_by, function.body))
        last = function.body
        while isinstance(last[-1], ast.With):
            last = last[-1].body
        jumps = ast.Return, ast.Yield, ast.YieldFrom, ast.Global, ast.Nonlocal
        if (
            function.decorator_list
            or arguments.kwonlyargs
            or arguments.vararg
            or arguments.kwarg
            or own & (RESERVED | {*values})
            or any(isinstance(it, jumps) and it is not last[-1] for it in nodes)
        ):
            return None
        result = last.pop().value if isinstance(last[-1], ast.Return) else None
        last.append(ast.Assign([ast.Name("got")], result or ast.Constant(None), lineno=0))
        return "\n".join(ast.unparse(Substitution(values).visit(it)) for it in function.body)


def one_name_each(statement: ast.stmt) -> list[ast.stmt]:
    if isinstance(statement, ast.Import):
        return [ast.Import([it]) for it in statement.names]
    if isinstance(statement, ast.ImportFrom):
        return [ast.ImportFrom(statement.module, [it], statement.level) for it in statement.names]
    return [statement]
