"""Notes which of the places that `scan` watches a call comes to. It needs no probe in them."""

import sys
from types import CodeType
from types import FrameType
from typing import Any

from stdfuzz_loader import FILE_NAMES

# The numbers of the places, by module and line.
watched: dict[str, dict[int, list[int]]] = {}
within: dict[CodeType, dict[int, list[int]]] = {}
passed: set[int] = set()
approached: set[int] = set()


def watch(places: list[tuple[str, int]]) -> None:
    for number, (module, line) in enumerate(places):
        watched.setdefault(module, {}).setdefault(line, []).append(number)


def on_call(frame: FrameType, _event: str, _argument: object) -> Any:
    code = frame.f_code
    if (lines := within.get(code)) is None:
        name = frame.f_globals.get("__name__", "")
        # What a module has made with exec, such as a dataclass's methods, has lines of its own.
        is_own = not code.co_filename.startswith("<") or code.co_filename.startswith("<frozen")
        module = watched.get(FILE_NAMES.get(name, name), {}) if is_own else {}
        lines = within[code] = {it: module[it] for *_, it in code.co_lines() if it in module}
    if not lines:
        return None
    approached.update(*lines.values())

    def on_line(frame: FrameType, event: str, _argument: object) -> Any:
        if event == "line":
            passed.update(lines.get(frame.f_lineno, ()))
        return on_line

    return on_line


def start() -> None:
    passed.clear()
    approached.clear()
    sys.settrace(on_call)


def finish() -> tuple[list[int], list[int]]:
    sys.settrace(None)
    return sorted(passed), sorted(approached)
