"""Makes one call of a target's driver, and reports it as plain tuples."""

import errno
import gc
import os
import signal
import sys
import time
import warnings
from collections import Counter
from collections.abc import Iterable
from collections.abc import Iterator
from itertools import islice
from itertools import pairwise
from types import FrameType
from typing import Any

import _stdfuzz
import reading
import stdfuzz_faults
from reading import Member
from reading import Unavailable

driver: Any = sys.modules["driver"]

Tagged = tuple[str, object]
LONGEST_MESSAGE = 300


class Visit:
    """Stands for one frame. To hold the frame itself would keep all its memory in use."""

    def __init__(self, frame: FrameType) -> None:
        self.names = library_frames([frame])


# Taken late in the step budget.
samples: list[list[Visit]] = []
# Taken by CPU time, each with that time. A long call of C code gives only one, at its end.
busy_chains: list[tuple[float, list[str]]] = []
memory_chains: list[tuple[str, ...]] = []


def prepare(mode: str) -> list[str]:
    """Return what this interpreter cannot be examined for."""
    if mode != "stock":
        warnings.simplefilter("ignore")
        # Finalisers that run after a call was stopped are stopped too.
        sys.unraisablehook = lambda _: None
        signal.signal(signal.SIGPROF, note_time)
        reading.REFUSAL.start = _stdfuzz.refuse
        if hasattr(driver, "watch_filters"):
            driver.watch_filters(_stdfuzz.note_filter_decision)
        gc.freeze()
    return list(driver.gaps())


def library_frames(frames: Iterable[FrameType]) -> list[str]:
    return [
        f"{frame.f_globals.get('__name__')}.{frame.f_code.co_name}"
        for frame in frames
        if not frame.f_code.co_filename.startswith("<stdfuzz")
    ]


def stack() -> Iterator[FrameType]:
    """The frames of the call under way, innermost first."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code is not run.__code__:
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


def take_usage(cpu_micros: int) -> tuple[int, int, int, list[str], list[str], int]:
    account = reading.ACCOUNT
    # A note can come a few instructions late, in a caller, so the commonest one counts.
    growing = [*sorted(memory_chains, key=memory_chains.count)[-1]] if memory_chains else []
    busy: list[str] = []
    stall = 0
    if busy_chains:
        busy_chains.insert(0, (time.thread_time() - cpu_micros / 1e6, []))
        busy, stall = busiest_chain(), longest_stall()
    return account.largest_read, account.asked, account.output, growing, busy, stall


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


def describe_exception(error: BaseException) -> tuple[str, str, bool, list[str]]:
    kind = type(error)
    name = kind.__name__ if kind.__name__ != "error" else f"{kind.__module__}.error"
    message = str(error)[:LONGEST_MESSAGE].encode(errors="replace").decode()
    return name, message, driver.is_documented(error), chain_of(error)


def describe_content(content: reading.Content) -> Tagged:
    if content is None:
        return "unread", None
    if isinstance(content, tuple):
        return "read", content
    if isinstance(content, Unavailable):
        return "skipped", str(content)
    return "refused", describe_exception(content)


def describe_member(member: Member) -> tuple[object, ...]:
    name, kind, link, size, content, notes, raw_name, extent = member
    return name, kind, link, size, describe_content(content), notes, raw_name, extent


def run(
    name: str,
    archive: str,
    dest: str | None,
    options: dict[str, object],
    allowance: tuple[int, bool],
    fault: str | None,
) -> tuple[Tagged, list[tuple[object, ...]]]:
    entry = getattr(driver, name)
    if fault:
        entry = getattr(stdfuzz_faults, fault)(entry)
    reading.ACCOUNT.open(*allowance)
    busy_chains.clear()
    memory_chains.clear()
    members = []
    ending: Tagged = ("returned", None)
    try:
        if dest is None:
            for member in entry(archive, **options):
                members.append(describe_member(member))  # noqa: PERF401 (kept after an error)
        else:
            entry(archive, dest, **options)
    except _stdfuzz.Stop:
        pass  # The caller knows why.
    except Unavailable as error:
        ending = ("unavailable", str(error))
    except MemoryError as error:
        ending = ("out-of-memory", chain_of(error))
    except BaseException as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            ending = ("unavailable", "the jail's disk is full")
        else:
            ending = ("raised", describe_exception(error))
    return ending, members


def run_script(source: bytes, temporary_folder: str, without_defences: bool) -> int:
    """Run a reproducer as `python repro.py` would, and return its exit status."""
    os.environ["TMPDIR"] = temporary_folder
    if without_defences and hasattr(driver, "disable_defences"):
        driver.disable_defences()
    try:
        exec(compile(source, "repro.py", "exec"), {"__name__": "__main__"})
    except SystemExit as status:
        return status.code if isinstance(status.code, int) else 2
    finally:
        sys.stdout.flush()
    return 0
