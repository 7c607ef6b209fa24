"""Takes an input through a `stream_` function, and then a harmless one through the same reader."""

import sys
from collections.abc import Callable
from typing import Any

from stdfuzz_values import plain
from stdfuzz_values import spell

DEEPEST = 12


def harmless_input(target: Any) -> str | bytes:
    seed = target.SEEDS[0]
    data: bytes = seed.encode() if isinstance(seed, str) else seed
    return data.decode(errors="replace") if getattr(target, "INPUT", "") == "text" else data


def frozen(value: object, depth: int = 0) -> str:
    """Text that is the same for values that a caller cannot tell apart."""
    try:
        value = plain(value) if depth < DEEPEST else ...
    except Exception:
        value = type(value)
    if isinstance(value, dict):
        return str({key: frozen(it, depth + 1) for key, it in sorted(value.items())})
    if isinstance(value, list):
        return f"[{', '.join(frozen(it, depth + 1) for it in value)}]"
    return spell(value)


def last_of(results: list[object]) -> str | None:
    return frozen(results[-1]) if results else None


class Stream:
    """It is made before any input has run, so that even a module's own state is fresh."""

    def __init__(self, function: Callable[..., Any], harmless: str | bytes) -> None:
        self.function, self.harmless = function, harmless
        self.expected = self.afresh()
        self.is_steady = self.expected is not None and self.expected == self.afresh()
        self.has_lasting_damage = False

    def results_of(self, *items: object) -> list[object]:
        """For the runs that only look closer. What they raise is not the input's doing."""
        try:
            return [*self.function([*items])]
        except Exception:
            return []

    def afresh(self) -> str | None:
        return last_of(self.results_of(self.harmless, self.harmless))

    def __call__(self, data: object) -> int:
        """What the reader yields for the input itself is its own affair, be it an error."""
        if not self.is_steady:
            sys.audit("stdfuzz.gap", "what follows an input, since the first seed's result varies")
            return len([*self.function([data, self.harmless])])
        try:
            results = [*self.function([data, self.harmless])]
        except Exception:
            self.look_for_lasting_damage()
            raise
        if last_of(results) != self.expected and not self.look_for_lasting_damage():
            # An earlier call may have left something, which the first run has used up.
            results = self.results_of(data, self.harmless)
            if last_of(results) == self.expected:
                sys.audit("stdfuzz.gap", "a result that an earlier call had changed")
            elif len(self.results_of(data)) >= len(results):
                seen = "the harmless input after it gets no result"
                sys.audit("stdfuzz.breach", "stopped-stream", "", seen)
            else:
                self.report_poisoning(last_of(results))
            self.afresh()  # so that this call leaves nothing for the next
        return len(results)

    def look_for_lasting_damage(self) -> bool:
        got = self.afresh()
        self.has_lasting_damage = got != self.expected
        if self.has_lasting_damage:
            self.report_poisoning(got or "no result")
        return self.has_lasting_damage

    def report_poisoning(self, got: str | None) -> None:
        seen = f"the harmless input after it gives {got!s:.150}, not {self.expected:.150}"
        sys.audit("stdfuzz.breach", "poisoned-stream", "", seen)
