"""Records the programs that a call would start. None is started."""

import io
import os
import subprocess
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any
from unittest import mock

from routes import Outputs


class Process(nullcontext[Any]):
    """It seems to fail at once, so that a caller goes on to its fallbacks."""

    def __init__(self, args: object, pipe: Any) -> None:
        self.enter_result, self.args, self.returncode = self, args, 1
        self.stdin, self.stdout, self.stderr = pipe(), pipe(), pipe()
        self.poll = self.wait = self.kill = lambda *_, **__: 1
        self.communicate = lambda *_, **__: (pipe().read(), pipe().read())


def launches(call: Callable[[], object]) -> Outputs:
    """Each command, in the syntax of what would read it: a shell, or the program itself."""
    started: Outputs = {}

    def popen(args: Any, *_: object, shell: bool = False, **options: object) -> Process:
        parts = [*map(os.fsencode, args if isinstance(args, (list, tuple)) else [args])]
        unless_nul(os.fsdecode(b"".join(parts)))
        command = ("sh", parts[0]) if shell else ("argv", b"\0".join(parts))
        started[f"command {len(started) + 1}"] = command
        is_text = any(map(options.get, ["text", "errors", "universal_newlines"]))
        return Process(args, io.StringIO if is_text else io.BytesIO)

    system = mock.patch.object(os, "system", lambda it: popen(it, shell=True).returncode)
    with mock.patch.object(subprocess, "Popen", popen), system:
        call()
    return started


def unless_nul(value: str) -> str:
    if "\0" in value:
        raise ValueError("embedded null byte")  # as a real launch would
    return value
