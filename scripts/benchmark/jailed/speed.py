"""The CPU time of a fixed set of executions: bare, or in the peer's harness."""

import contextlib
import importlib
import json
import resource
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .arena import DEST
from .arena import Arena
from .arena import empty
from .calls import Call
from .calls import invoke

# Makes one input's executions, by the indexes of their calls.
Execute = Callable[[bytes, list[int]], None]


def measure(job: dict[str, Any], execute: Execute, cpu_seconds: Callable[[], float]) -> None:
    seeds = [file.read_bytes() for file in sorted(Path(job["out"], "inputs").iterdir())]
    cpu_s, execs = 0.0, 0
    # An audit hook cannot be removed, and would slow the other calls, so its calls come last.
    for has_hook in (False, True):
        chosen = [it for it in job["chosen"] if has_hook == ("hook" in job["calls"][it]["entry"])]
        for seed in seeds:
            execute(seed, chosen)
        before = cpu_seconds()
        for seed in seeds * job["rounds"]:
            execute(seed, chosen)
            execs += len(chosen)
        cpu_s += cpu_seconds() - before
    Path(job["out"], "result.json").write_text(json.dumps({"execs": execs, "cpu_s": cpu_s}))


def bare(job: dict[str, Any], calls: list[Call]) -> None:
    arena, driver = Arena(), importlib.import_module("driver")

    def execute(seed: bytes, chosen: list[int]) -> None:
        arena.put(seed)
        for index in chosen:
            with contextlib.suppress(Exception):
                invoke(driver, calls[index], [])
            if calls[index].role == "Extracts":
                empty(DEST)

    measure(job, execute, time.process_time)


def in_harness(job: dict[str, Any], calls: list[Call]) -> None:
    # Only here, so that a bare run never loads Atheris.
    from .checks import Checks
    from .peer import instrument
    from .peer import within_libfuzzer

    def work() -> None:
        checks = Checks(job["target"], calls)

        def execute(seed: bytes, chosen: list[int]) -> None:
            for index in chosen:
                checks.examine(seed, index)

        def cpu_seconds() -> float:
            checks.reference.restart()  # a child's time is known once it has ended
            children = resource.getrusage(resource.RUSAGE_CHILDREN)
            return time.process_time() + children.ru_utime + children.ru_stime

        measure(job, execute, cpu_seconds)

    instrument(job["target"])
    within_libfuzzer(work)


def main(job: dict[str, Any]) -> None:
    (bare if job["is_bare"] else in_harness)(job, [Call(**call) for call in job["calls"]])
