"""The CPU time of a fixed set of executions: bare, or in the peer's harness."""

import contextlib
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
from .calls import load

# Makes one input's executions, by the indexes of their calls.
Execute = Callable[[bytes, list[int]], None]


def measure(job: dict[str, Any], execute: Execute, cpu_seconds: Callable[[], float]) -> None:
    seeds = [file.read_bytes() for file in sorted(Path(job["out"], "inputs").iterdir())]
    for seed in seeds:
        execute(seed, job["chosen"])
    before = cpu_seconds()
    for seed in seeds * job["rounds"]:
        execute(seed, job["chosen"])
    execs, cpu_s = len(seeds) * job["rounds"] * len(job["chosen"]), cpu_seconds() - before
    Path(job["out"], "result.json").write_text(json.dumps({"execs": execs, "cpu_s": cpu_s}))


def bare(job: dict[str, Any], calls: list[Call]) -> None:
    arena, target = Arena(), load(job["target"])

    def execute(seed: bytes, chosen: list[int]) -> None:
        arena.put(seed)
        for index in chosen:
            with contextlib.suppress(Exception):
                invoke(target, calls[index], [])
            if calls[index].extracts:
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
