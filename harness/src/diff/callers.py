"""What a module's source tells without running: who calls a line, and what is imported."""

import ast
from collections.abc import Iterator


def names_in(node: ast.AST) -> set[str]:
    return {getattr(it, "id", None) or getattr(it, "attr", "") for it in ast.walk(node)} - {""}


def definitions(tree: ast.Module) -> Iterator[tuple[str, set[str], ast.stmt]]:
    """Each with its class and the names by which other code uses it."""
    for top in tree.body:
        owner = top.name if isinstance(top, ast.ClassDef) else ""
        for it in top.body if isinstance(top, ast.ClassDef) else [top]:
            if isinstance(it, ast.FunctionDef):
                yield owner, {owner if it.name in ("__init__", "__new__") else it.name}, it
            else:
                stored = (at for at in ast.walk(it) if isinstance(getattr(at, "ctx", 0), ast.Store))
                yield owner, set().union(*map(names_in, stored)), it


def callers(source: str, lines: list[int]) -> Iterator[tuple[str, str]]:
    """The class and the name of each function that holds a line, and then of their callers."""
    left = [*definitions(ast.parse(source))]
    found = [
        it for it in left if any(it[2].lineno <= at <= (it[2].end_lineno or 0) for at in lines)
    ]
    for owner, names, node in found:
        if isinstance(node, ast.FunctionDef):
            yield owner, node.name
        found += [it for it in left if it not in found and names & names_in(it[2])]


def imported(source: str) -> Iterator[str]:
    for it in ast.walk(ast.parse(source)):
        if isinstance(it, (ast.Import, ast.ImportFrom)):
            yield from (getattr(it, "module", None) or each.name for each in it.names)
