"""Samples the call stack, to say where a call loops, spends its time or takes its memory."""

import opcode
import sys
import time
from collections import Counter
from collections.abc import Iterable
from collections.abc import Iterator
from itertools import islice
from itertools import pairwise
from types import FrameType
from typing import Any

import _stdfuzz
import stdfuzz_patterns

# The module, the function and the line.
Frame = tuple[str, str, int]
Function = tuple[str, str]
RESUME = opcode.opmap.get("RESUME")


class Visit:
    """Stands for one frame. To hold the frame itself would keep all its memory in use."""

    def __init__(self) -> None:
        self.frames: list[Frame] = []


# Taken late in the step budget.
samples: list[list[Visit]] = []
# Taken by CPU time, each with that time. A long call of C code gives only one, at its end.
busy_chains: list[tuple[float, list[Frame]]] = []
# By the times of those that fell into the use of a pattern.
busy_patterns: dict[float, stdfuzz_patterns.Use] = {}
memory_chains: list[tuple[Frame, ...]] = []


def at_lines(frames: Iterable[tuple[FrameType, int]]) -> list[Frame]:
    return [
        (str(frame.f_globals.get("__name__")), frame.f_code.co_name, line or 0)
        for frame, line in frames
        if "<stdfuzz" not in frame.f_code.co_filename
    ]


def library_frames(frames: Iterable[FrameType]) -> list[Frame]:
    return at_lines((frame, frame.f_lineno) for frame in frames)


def stack() -> Iterator[FrameType]:
    """The frames of the call under way, innermost first."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename != "<stdfuzz stdfuzz_runner>":
        yield frame
        frame = frame.f_back


def current_chain() -> list[Frame]:
    return library_frames(islice(stack(), 16))[::-1]


def visit_of(frame: Any) -> Visit:
    # Nothing traces, so this is a free place for something that lasts as long as the frame.
    visit: Visit = frame.f_trace or Visit()
    frame.f_trace, visit.frames = visit, library_frames([frame])
    return visit


def sample_stack() -> None:
    # A list of the frames would hold this one too, and last until the next collection.
    samples.append([*map(visit_of, stack())][::-1])


def note_memory() -> None:
    memory_chains.append(tuple(current_chain()))


def note_time(_: int, frame: Any) -> None:
    try:
        # First, since a missing sample would pass for a long call of C code.
        busy_chains.append((time.thread_time(), []))
        # A signal waits for the next call, so one at a function's start was its caller's.
        is_late = frame and (frame.f_lasti < 0 or frame.f_code.co_code[frame.f_lasti] == RESUME)
        frames = (it for it in stack() if not (is_late and it is frame))
        busy_chains[-1][1].extend(library_frames(frames)[::-1])
        if frame and (use := _stdfuzz.running_pattern()):
            busy_patterns[busy_chains[-1][0]] = stdfuzz_patterns.use_by(frame, *use)
        if frame and _stdfuzz.has_stalled(id(frame), frame.f_lasti, busy_chains[-1][0]):
            # As if it had looped here.
            sample_stack()
            samples[:] = samples[-1:] * 3
            raise _stdfuzz.Stop
    except (RecursionError, MemoryError):
        pass


def busiest_chain() -> list[Frame]:
    """To the deepest function that had half of the time, through whichever of its callers."""
    timed = [(until - since, chain) for (since, _), (until, chain) in pairwise(busy_chains)]
    if sum(span for span, it in timed if it) <= sum(span for span, it in timed if not it):
        return []
    shares, whole = shares_of(timed), sum(span for span, _ in timed)
    top = max(shares, key=shares.__getitem__)
    if 2 * shares[top] < whole:
        whole = shares[top]  # several calls of the library share the time
    timed = [it for it in timed if any(frame[:2] == top for frame in it[1])]
    busy = {it for it, share in shares_of(timed).items() if 2 * share >= whole}
    return max((up_to_the_last(busy, chain) for _, chain in timed), key=len)


def shares_of(timed: list[tuple[float, list[Frame]]]) -> dict[Function, float]:
    shares: dict[Function, float] = {}
    for span, chain in timed:
        for function in dict.fromkeys(frame[:2] for frame in chain):
            shares[function] = shares.get(function, 0) + span
    return shares


def up_to_the_last(functions: set[Function], chain: list[Frame]) -> list[Frame]:
    """Each function is there once, so that the depth of a recursion does not count."""
    frames = [*{frame[:2]: frame for frame in chain}.values()]
    return frames[: 1 + max(at for at, frame in enumerate(frames) if frame[:2] in functions)]


def longest_stall() -> int:
    """The most CPU time between two samples, in microseconds: the longest call of C code."""
    return int(1e6 * max(until - since for (since, _), (until, _) in pairwise(busy_chains)))


def take_usage(cpu_micros: int) -> tuple[list[list[Frame]], int]:
    """The chains of the memory, the time and the slow pattern, and the longest stall."""
    # A note can come a few instructions late, in a caller, so the commonest one counts.
    growing = [*sorted(memory_chains, key=memory_chains.count)[-1]] if memory_chains else []
    if not busy_chains:
        return [growing, [], []], 0
    busy_chains.insert(0, (time.thread_time() - cpu_micros / 1e6, []))
    times = [(b - a, busy_patterns.get(b)) for (a, _), (b, _) in pairwise(busy_chains)]
    return [growing, busiest_chain(), stdfuzz_patterns.slowest(times)], longest_stall()


def take_loop() -> list[Frame]:
    """The chain to the function that keeps looping: the frames that outlive many samples."""
    if not samples:
        return []
    counts = Counter(visit for sample in samples for visit in sample)
    lasting = [visit for visit, count in counts.items() if count > max(2, len(samples) // 3)]
    samples.clear()
    return [frame for visit in lasting for frame in visit.frames]


def up_to_the_cycle(frames: list[tuple[FrameType, int]]) -> list[tuple[FrameType, int]]:
    """The stack ends anywhere in a cycle. Its first function is mostly the one that all share."""
    counts = Counter(frame.f_code for frame, _ in frames)
    often = max(3, max(counts.values()) // 4)
    ends = (at + 1 for at, (frame, _) in enumerate(frames) if counts[frame.f_code] >= often)
    return frames[: next(ends, None)]


def chain_of(error: BaseException, to_its_origin: bool = False) -> list[Frame]:
    """A library often catches what went wrong, and raises a documented exception in its place."""
    frames: list[tuple[FrameType, int]] = []
    cause: BaseException | None = error
    for _ in range(8):
        link, known = cause and cause.__traceback__, [it for it, _ in frames]
        # A helper may have raised it for the function that caught the earlier one.
        if not cause or not link or (known and link.tb_frame not in known[-3:]):
            break
        del frames[known.index(link.tb_frame) if known else 0 :]
        while link:
            frames.append((link.tb_frame, link.tb_lineno))
            link = link.tb_next
        frames = up_to_the_cycle(frames) if isinstance(cause, RecursionError) else frames
        is_wrapped_again = type(cause.__cause__) is type(cause)
        cause = cause.__context__ if to_its_origin or is_wrapped_again else None
    chain = at_lines(frames[-16:])
    if len(frames) > 16:
        # The rest may lie outside the code under test. Then the place is where that calls it.
        chain[:0] = [it for it in dict.fromkeys(at_lines(frames[:16])) if it not in chain]
    return chain
