"""The checks that look at what a call cost."""

import itertools
import math
import os
import resource
import signal
import time
import tracemalloc
from collections.abc import Callable

from checks import outcome
from sandbox import Arena
from sandbox import Call
from sandbox import Check


class Enough(BaseException):
    """The call need not go on."""


def takes_more_than(most: int) -> Check:
    """tracemalloc sees what is asked of Python, and the kernel what a C library touches."""

    def resident() -> int:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10

    def check(call: Call, arena: Arena) -> str | None:
        size, before = os.path.getsize(arena.archive), resident()

        def peak() -> int:
            return max(tracemalloc.get_traced_memory()[1], (resident() - before) // 4)

        def stop_if_plain(*_: object) -> None:
            if peak() > most:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
                raise Enough

        # A traced call can take many seconds.
        signal.signal(signal.SIGVTALRM, stop_if_plain)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.5, 0.1)
        tracemalloc.start()
        try:
            try:
                outcome(call, arena)
            finally:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        except Enough:
            return f"an input of {size} bytes took {peak() >> 20} MiB, and was stopped there"
        except MemoryError:
            return f"an input of {size} bytes asked for more memory than this script allows"
        return f"an input of {size} bytes took {peak() >> 20} MiB" if peak() > most else None

    return check


def outgrows(smaller: Callable[[bytes], bytes]) -> Check:
    """One part of the trigger is four times what it is in smaller()."""

    def check(call: Call, arena: Arena) -> str | None:
        numbers = itertools.count()

        def seconds(archive: str) -> float:
            dest = f"{arena.dest}{next(numbers)}"
            os.mkdir(dest)
            start = time.thread_time()
            outcome(call, arena._replace(archive=archive, dest=dest))
            return time.thread_time() - start

        with open(arena.archive + "-smaller", "wb") as file:
            file.write(smaller(os.fsencode(os.path.dirname(arena.archive))))
        # In turns, so that a busy spell of the machine cannot slow down only one of them.
        # Long rounds even that out alone, and three of them could outlast the script's limit.
        rounds: list[tuple[float, float, float]] = []
        while len(rounds) < 3 and sum(map(sum, rounds)) < 1.5:
            rounds.append((seconds(file.name), seconds(file.name), seconds(arena.archive)))
        short, long = min(min(it[:2]) for it in rounds), min(it[2] for it in rounds)
        exponent = math.log(long / short, 4)
        is_broken = exponent > 1.4 and long > 0.02
        return f"{short:.3f} s, then {long:.3f} s: exponent {exponent:.1f}" if is_broken else None

    return check
