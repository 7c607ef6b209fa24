"""Takes seeds from a package's documentation: its docstrings, and the README in its metadata."""

import ast
import contextlib
import importlib.metadata
import pathlib
import re
import sys
import textwrap
from collections.abc import Callable
from collections.abc import Iterator
from types import FrameType
from typing import Any

PROMPT = re.compile(r"^ *(?:>>>|\.\.\.) ?", re.MULTILINE)
LITERAL = re.compile(r"""[bBrR]{0,2}(?:("{3}|'{3})[\s\S]*?\1|(["'])(?:\\.|[^\\\n])*?\2)""")
FENCED = re.compile(r"^ *```.*\n([\s\S]*?)^ *```", re.MULTILINE)
INDENTED = re.compile(r"(?:^ {2,}(?!>>>|\.\.\.)\S.*\n)+", re.MULTILINE)
# Markup for code, or the end of a sentence.
PROSE = re.compile(r"``|:\w+:`|\b[a-z]+ [a-z]+ [a-z]+\.$", re.MULTILINE)
DOCUMENTED = ast.Module, ast.ClassDef, ast.FunctionDef
LONGEST = 1500
MOST_TRIED = 300
MOST_KEPT = 8
# Of the package, for an example to be kept.
LEAST_NEW_LINES = 5
MOST_LINES_RUN = 100_000


def documents(package: str) -> Iterator[str]:
    for name in importlib.metadata.packages_distributions().get(package, []):
        yield importlib.metadata.distribution(name).read_text("METADATA") or ""
    for name, module in [*sys.modules.items()]:
        if name.partition(".")[0] == package:
            with contextlib.suppress(Exception):
                source = pathlib.Path(module.__file__ or "").read_bytes()
                nodes = (it for it in ast.walk(ast.parse(source)) if isinstance(it, DOCUMENTED))
                yield from filter(None, map(ast.get_docstring, nodes))


def examples(package: str) -> list[bytes]:
    """Each string literal and each block."""
    found: list[str | bytes] = []
    for text in documents(package):
        if len(found) > 10 * MOST_TRIED:
            break
        for literal in LITERAL.finditer(PROMPT.sub("", text)):
            with contextlib.suppress(SyntaxError, ValueError):
                found.append(ast.literal_eval(literal[0]))
        found += FENCED.findall(text) + [
            it for it in INDENTED.findall(text + "\n") if not PROSE.search(it)
        ]
    texts = (textwrap.dedent(it).lstrip("\n") if isinstance(it, str) else it for it in found)
    encoded = (it.encode(errors="replace") if isinstance(it, str) else it for it in texts)
    return [*dict.fromkeys(it for it in encoded if 2 < len(it) <= LONGEST)][:MOST_TRIED]


def lines_run(
    package: str, accepts: Callable[[Any], bool], sample: Any, if_refused: bool = False
) -> set[object]:
    """Those of the package, if it accepts the sample."""
    lines: list[object] = []

    def trace(frame: FrameType, *_: object) -> Any:
        if str(frame.f_globals.get("__name__")).partition(".")[0] != package:
            return None
        lines.append((frame.f_code.co_filename, frame.f_lineno))
        if len(lines) > MOST_LINES_RUN:
            raise KeyboardInterrupt  # which the package does not catch
        return trace

    sys.settrace(trace)
    try:
        return {*lines} if accepts(sample) or if_refused else set()
    except KeyboardInterrupt:
        return set()
    finally:
        sys.settrace(None)


def telling(
    package: str, accepts: Callable[[Any], bool], samples: list[Any], seeds: list[Any]
) -> list[Any]:
    """Those of the samples that run code which the seeds do not."""
    runs = {it: lines_run(package, accepts, it) for it in seeds + samples}
    seen = set[object]().union(*(runs.pop(it, set()) for it in seeds))
    kept: list[Any] = []
    while runs and len(kept) < MOST_KEPT:
        best = max(runs, key=lambda it: (len(runs[it] - seen), -len(it)))
        if len(runs[best] - seen) < LEAST_NEW_LINES:
            break
        seen |= runs.pop(best)
        kept.append(best)
    return kept
