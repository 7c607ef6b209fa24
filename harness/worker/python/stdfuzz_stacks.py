"""Samples the call stack, to say where a call loops, spends its time or takes its memory."""

import sys
import time
from collections import Counter
from collections.abc import Iterable
from collections.abc import Iterator
from itertools import islice
from itertools import pairwise
from types import FrameType
from typing import Any


class Visit:
    """Stands for one frame. To hold the frame itself would keep all its memory in use."""

    def __init__(self, frame: FrameType) -> None:
        self.names = library_frames([frame])


# Taken late in the step budget.
samples: list[list[Visit]] = []
# Taken by CPU time, each with that time. A long call of C code gives only one, at its end.
busy_chains: list[tuple[float, list[str]]] = []
memory_chains: list[tuple[str, ...]] = []


def library_frames(frames: Iterable[FrameType]) -> list[str]:
    return [
        f"{frame.f_globals.get('__name__')}.{frame.f_code.co_name}"
        for frame in frames
        if "<stdfuzz" not in frame.f_code.co_filename
    ]


def stack() -> Iterator[FrameType]:
    """The frames of the call under way, innermost first."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename != "<stdfuzz stdfuzz_runner>":
        yield frame
        frame = frame.f_back


def current_chain() -> list[str]:
    return library_frames(islice(stack(), 16))[::-1]


def visit_of(frame: Any) -> Visit:
    # Nothing traces, so this is a free place for something that lasts as long as the frame.
    visit: Visit = frame.f_trace or Visit(frame)
    frame.f_trace = visit
    return visit


def sample_stack() -> None:
    # A list of the frames would hold this one too, and last until the next collection.
    samples.append([*map(visit_of, stack())][::-1])


def note_memory() -> None:
    memory_chains.append(tuple(current_chain()))


def note_time(*_: object) -> None:
    try:
        # First, since a missing sample would pass for a long call of C code.
        busy_chains.append((time.thread_time(), []))
        busy_chains[-1][1].extend(library_frames(stack())[::-1])
    except (RecursionError, MemoryError):
        pass


def busiest_chain() -> list[str]:
    """The longest start of a chain that had most of the time."""
    shares: dict[tuple[str, ...], float] = {(): 0.0}
    for (since, _), (until, chain) in pairwise(busy_chains):
        for start in (tuple(chain[:length]) for length in range(min(len(chain), 24) + 1)):
            shares[start] = shares.get(start, 0) + until - since
    calls = [it for it in shares if len(it) == 1]
    times = [shares[it] for it in calls]
    base: tuple[str, ...] = ()
    if 2 * max(times, default=0) < shares[()] <= 2 * sum(times):
        base = max(calls, key=shares.__getitem__)  # several calls of the library share the time
    starts = (it for it in shares if it[: len(base)] == base and 2 * shares[it] >= shares[base])
    return [*sorted(starts, key=len)[-1]]


def longest_stall() -> int:
    """The most CPU time between two samples, in microseconds: the longest call of C code."""
    return int(1e6 * max(until - since for (since, _), (until, _) in pairwise(busy_chains)))


def take_usage(cpu_micros: int) -> tuple[list[str], list[str], int]:
    # A note can come a few instructions late, in a caller, so the commonest one counts.
    growing = [*sorted(memory_chains, key=memory_chains.count)[-1]] if memory_chains else []
    if not busy_chains:
        return growing, [], 0
    busy_chains.insert(0, (time.thread_time() - cpu_micros / 1e6, []))
    return growing, busiest_chain(), longest_stall()


def take_loop() -> list[str]:
    """The chain to the function that keeps looping: the frames that outlive many samples."""
    if not samples:
        return []
    counts = Counter(visit for sample in samples for visit in sample)
    lasting = [visit for visit, count in counts.items() if count > max(2, len(samples) // 3)]
    samples.clear()
    return [name for visit in lasting for name in visit.names]


def chain_of(error: BaseException) -> list[str]:
    frames = []
    traceback = error.__traceback__
    while traceback:
        frames.append(traceback.tb_frame)
        traceback = traceback.tb_next
    return library_frames(frames[-16:])
