"""stdfuzz's oracles as a Python harness would have them, applied to every execution."""

import resource
import sys
import traceback
from collections.abc import Iterator
from typing import Any

from reading import ACCOUNT
from reading import Unavailable

from .arena import Arena
from .arena import leads_outside
from .arena import links_in
from .calls import Blocked
from .calls import Call
from .calls import Caller
from .calls import OutOfTime
from .differential import Reference
from .differential import difference

# A hundred times an ordinary execution, and low enough that hangs do not eat the campaign.
CPU_LIMIT_S = 0.1
FIXED_MEMORY = 8 << 20

# The check, and what tells this hit from its others.
Hit = tuple[str, str]


class Checks:
    def __init__(self, target: str, calls: list[Call]) -> None:
        self.target, self.calls = target, calls
        self.arena, self.caller, self.reference = Arena(), Caller(target, CPU_LIMIT_S), Reference()
        self.is_refused = self.made_refused = self.has_written = False
        self.depth = self.deepest = 0
        self.breaches: list[Hit] = []
        # An audit hook would slow every other event too.
        vars(sys)["audit"] = self.note
        if target != "zip":
            self.watch_tarfile()

    def note(self, event: str, *said: Any) -> None:
        if event == "stdfuzz.filtered":
            self.is_refused = not said[0]
        elif event == "stdfuzz.written":
            self.has_written = True
        elif event == "stdfuzz.breach":
            names = {"windows-escape": "windows", "overlap": "overlap", "broken-promise": "promise"}
            self.breaches.append((names.get(said[0], "length"), said[1] * (said[0] != "overlap")))

    def watch_tarfile(self) -> None:
        tar_file = sys.modules["tarfile"].TarFile
        extract_member = tar_file._extract_member

        def watched(*arguments: Any, **options: Any) -> None:
            was_refused = self.is_refused
            self.depth += 1  # above 1, a link has fallen back to another member
            self.deepest = max(self.deepest, self.depth)
            try:
                extract_member(*arguments, **options)
            finally:
                self.depth -= 1
            self.made_refused |= was_refused

        tar_file._extract_member = watched

    def examine(self, data: bytes, call_index: int) -> list[Hit]:
        call = self.calls[call_index]
        self.arena.put(data)
        self.is_refused = self.made_refused = self.has_written = False
        self.depth = self.deepest = 0
        faults = page_faults()
        self.breaches.clear()
        value, error = self.caller.run(call)
        touched = (page_faults() - faults) * resource.getpagesize()
        hits = [*self.ending(error, touched, len(data)), *self.breaches[:1]]
        if call.extracts:
            hits += self.boundary(call)
        elif call.reference and not self.has_written and (view := self.reference.read(data, call)):
            if not error and (aspect := difference(self.target, value, view)):
                hits.append(("differential", aspect))
            elif view.is_accepted == bool(error):
                hits.append(("one-refuses", type(error).__name__))
        return hits

    def ending(self, error: BaseException | None, touched: int, size: int) -> Iterator[Hit]:
        allowed = FIXED_MEMORY + 16 * size
        if isinstance(error, MemoryError):
            yield "memory", "refused in " + site(error)
        elif ACCOUNT.largest_read > allowed + ACCOUNT.asked:
            yield "memory", "a declared size is read"
        elif touched > allowed + 4 * ACCOUNT.asked:
            yield "memory", "peak in " + site(error)
        if isinstance(error, OutOfTime):
            yield "time", site(error)
        elif error and not isinstance(error, (MemoryError, Unavailable, Blocked)):
            target = self.caller.target
            is_documented = isinstance(error, target.RAISES) or target.is_documented(error)
            yield from [] if is_documented else [("exception", type(error).__name__)]

    def boundary(self, call: Call) -> Iterator[Hit]:
        tree, change = self.arena.reset()
        route = ", by a fallback" * (self.deepest > 1)
        if self.made_refused:
            yield "refused", ""  # whatever else that member did follows from this
        elif change:
            yield "escape", f"{change} outside{route}"
        elif call.arguments.get("filter") != "tar":
            links = links_in(tree)
            if any(leads_outside(*link) for link in links):
                yield "escape", f"one of {min(len(links), 3)} links{route}"


def page_faults() -> int:
    """They give one call's peak, which the process's own peak does not once it has been high."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt


def site(error: BaseException | None) -> str:
    """The library's outer frames: the inner ones differ each time that a loop is interrupted."""
    frames = traceback.walk_tb(error.__traceback__) if error else ()
    codes = (frame.f_code for frame, _ in frames)
    names = [it.co_name for it in codes if it.co_filename.startswith("/.python")]
    return " > ".join(names[:2] + [it for it in names[2:] if it.startswith("_proc_")][1:2])
