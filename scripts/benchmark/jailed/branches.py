"""Runs a corpus under coverage.py, and says when each branch was first taken."""

import ast
import contextlib
import importlib
import json
import sys
from pathlib import Path
from typing import Any

import coverage

from .arena import Arena
from .calls import Call
from .calls import Caller

MODULES = {"tar": ["tarfile"], "zip": ["zipfile", "zipfile._path"]}
# The same for both corpora. Tracing slows a call down.
CPU_LIMIT_S = 1


def functions_by_line(source: str) -> dict[int, str]:
    """Lines that run on import have no function."""
    names: dict[int, str] = {}

    def visit(node: ast.AST, scope: list[str]) -> None:
        if isinstance(node, (ast.ClassDef, ast.FunctionDef)):
            scope = [*scope, node.name]
        if isinstance(node, ast.FunctionDef):
            lines = range(node.body[0].lineno, (node.end_lineno or 0) + 1)
            names.update(dict.fromkeys(lines, ".".join(scope)))
        for child in ast.iter_child_nodes(node):
            visit(child, scope)

    visit(ast.parse(source), [])
    return names


def taken(measurer: Any, modules: dict[str, str], report: Path) -> dict[tuple[str, int, int], bool]:
    measurer.json_report(outfile=str(report))
    return {
        (modules["/" + file.lstrip("/")], line, to): kind == "executed_branches"
        for file, facts in json.loads(report.read_text())["files"].items()
        for kind in ("executed_branches", "missing_branches")
        for line, to in facts[kind]
    }


def main(job: dict[str, Any]) -> None:
    """`steps` has moments, each with the inputs that the corpus gained up to it."""
    out, calls = Path(job["out"]), [Call(**call) for call in job["calls"]]
    arena, caller = Arena(), Caller(job["target"], CPU_LIMIT_S)
    modules = {str(importlib.import_module(it).__file__): it for it in MODULES[job["target"]]}
    measurer = coverage.Coverage(data_file=None, branch=True, include=list(modules))
    first: dict[tuple[str, int, int], float | None] = {}
    for seconds, names in json.loads((out / "steps.json").read_text()):
        for name in names:
            data = (out / "inputs" / name).read_bytes()
            with contextlib.suppress(IndexError):  # libFuzzer's empty input
                call = calls[data[-1] % len(calls)]
                arena.put(data[:-1])
                measurer.start()
                caller.run(call)
                measurer.stop()
                arena.reset()
        for branch, is_taken in taken(measurer, modules, out / "report.json").items():
            if first.get(branch) is None:
                first[branch] = seconds if is_taken else None
    sources = {it: Path(str(sys.modules[it].__file__)).read_text() for it in modules.values()}
    functions = {module: functions_by_line(source) for module, source in sources.items()}
    lines = {module: source.split("\n") for module, source in sources.items()}
    branches = [
        {
            "function": f"{module}.{functions[module][line]}",
            "line": line,
            "to": to,
            "text": lines[module][line - 1].strip(),
            "seconds": seconds,
        }
        for (module, line, to), seconds in sorted(first.items())
        if line in functions[module]
    ]
    (out / "result.json").write_text(json.dumps({"branches": branches}))
