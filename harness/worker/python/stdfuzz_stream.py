"""Takes an input through an entry point, and then harmless ones, whose results must not change."""

import itertools
import operator
import sys
from collections.abc import Callable
from collections.abc import Iterator
from functools import partial
from types import ModuleType
from typing import Any

from stdfuzz_state import State
from stdfuzz_values import plain
from stdfuzz_values import spell

DEEPEST = 12
MOST_NODES = 2000
MOST_OBJECTS = 24
MOST_SEEDS = 4
MOST_SUSPECTS = 8
TRIES = 12
BUILT_IN = {type(None), bool, int, float, str, bytes, list, tuple, dict}
# Of an input that leaks. Most limits of depth are below the sum.
REPEATS = 4, 12, 48, 192, 768


def harmless_inputs(target: Any) -> list[str | bytes]:
    seeds = [it.encode() if isinstance(it, str) else it for it in target.SEEDS[:MOST_SEEDS]]
    is_text = getattr(target, "INPUT", "") in ("text", "value")
    return [it.decode(errors="replace") if is_text else it for it in seeds]


def frozen(whole: object) -> str:
    """Text that is the same for values that a caller cannot tell apart."""
    nodes, objects = itertools.count(), itertools.count()

    def text(value: object, depth: int) -> str:
        is_seen = depth < DEEPEST and next(nodes) < MOST_NODES
        if not (is_seen and (type(value) in BUILT_IN or next(objects) < MOST_OBJECTS)):
            return "..."
        try:
            value = plain(value)
        except Exception:
            value = type(value)
        if isinstance(value, dict):
            pairs = (f"{key!r}: {text(value[key], depth + 1)}" for key in sorted(value))
            return f"{{{', '.join(pairs)}}}"
        if isinstance(value, list):
            return f"[{', '.join(text(it, depth + 1) for it in value)}]"
        return spell(value)

    return text(whole, 0)


def last_of(results: list[object]) -> str | None:
    return frozen(results[-1]) if results else None


def contrast(got: str | None, expected: str) -> str:
    """From a little before the place at which they part."""
    alike = itertools.takewhile(bool, map(operator.eq, got or "", expected))
    start = max(sum(alike) - 20, 0)
    got, expected = ("..." * bool(start) + it[start:][:70] for it in (got or "nothing", expected))
    return f"gives {got}, not {expected}"


def results_of_each(entry: Callable[[Any], object], items: list[object]) -> Iterator[object]:
    for item in items:
        try:
            result = entry(item)
            yield [*result] if isinstance(result, Iterator) else result
        except Exception as error:
            yield error


class Stream:
    """It is made while the modules' own state is unspoiled."""

    def __init__(
        self, function: Callable[..., Any], seeds: list[Any], modules: list[ModuleType]
    ) -> None:
        self.function, self.first = function, seeds[0]
        # The first seed is expected in the second place, where it follows an input.
        runs = [(self.first, self.first), *((it,) for it in seeds)]
        once, twice = ({it: last_of(self.results_of(*it)) for it in runs} for _ in range(2))
        self.expected = {it: got for it, got in once.items() if got and got == twice[it]}
        self.expected_next = self.expected.pop(runs[0], None)
        self.state = State(modules)
        self.is_unfinished = self.has_lasting_damage = False
        self.reports = 0
        self.spoiled: tuple[object, ...] = ()

    def results_of(self, *items: object) -> list[object]:
        """For the runs that only look closer. What they raise is not the input's doing."""
        try:
            return [*self.function([*items])]
        except Exception:
            return []

    def damage(self) -> str | None:
        """What the first seed that is spoiled gives."""
        for items, expected in self.expected.items():
            if (got := last_of(self.results_of(*items))) != expected:
                self.spoiled = items
                return contrast(got, expected)
        return None

    def __call__(self, data: object) -> int:
        """What the reader yields for the input itself is its own affair, be it an error."""
        if self.is_unfinished:
            self.state.restore()
        self.is_unfinished = True
        try:
            results = [*self.function([data, self.first])]
        except Exception:
            self.report(data, self.damage())
            raise
        if not self.expected_next:
            sys.audit("stdfuzz.gap", "what follows an input, since the first seed's result varies")
        self.report(data, self.damage() or self.damage_to_the_reader(data, results))
        return len(results)

    def damage_to_the_reader(self, data: object, results: list[object]) -> str | None:
        if not self.expected_next or last_of(results) == self.expected_next:
            return None
        # An earlier call may have left something, which the first run has used up.
        results = self.results_of(data, self.first)
        if (got := last_of(results)) == self.expected_next:
            sys.audit("stdfuzz.gap", "a result that an earlier call had changed")
        elif len(self.results_of(data)) >= len(results):
            seen = "the harmless input after it gets no result"
            sys.audit("stdfuzz.breach", "stopped-stream", "", seen)
        else:
            self.spoiled = (self.first,)
            return contrast(got, self.expected_next)
        self.state.restore()
        return None

    def report(self, data: object, damage: str | None, times: int = 1) -> None:
        if damage:
            self.has_lasting_damage, self.reports = True, self.reports + 1
            seen = f"a harmless input after {'it' if times == 1 else f'{times} of it'} {damage}"
            sys.audit("stdfuzz.breach", "poisoned-stream", self.culprit(data, times), seen)
            self.state.restore()
            self.has_lasting_damage = bool(self.damage())
        self.is_unfinished = False

    def spoil(self, data: object, times: int) -> None:
        self.state.restore()
        self.results_of(*[data] * times)

    def culprit(self, data: object, times: int) -> str:
        """The variable whose old value mends the damage, if there is one."""
        self.spoil(data, times)
        suspects = self.state.changed()[:MOST_SUSPECTS]
        for variable in suspects if self.damage() else ():
            self.spoil(data, times)
            variable.restore()
            if not self.damage():
                return self.state.describe(variable)
        return ""


class Calls(Stream):
    """For an ordinary entry point. It is seldom asked, so it can also look for a slow leak."""

    def __init__(
        self, entry: Callable[[Any], object], seeds: list[Any], modules: list[ModuleType]
    ) -> None:
        super().__init__(partial(results_of_each, entry), seeds, modules)
        self.harmless_leaks: set[str] = set()

    def __call__(self, data: object) -> int:
        reports = self.reports
        count = super().__call__(data)
        if self.reports == reports:
            self.look_for_a_leak(data)
        return count

    def report(self, data: object, damage: str | None, times: int = 1) -> None:
        seed = self.spoiled
        if damage and self.is_chance(data, times):
            self.expected.pop(seed, None)
            self.expected_next, damage = None if seed == (self.first,) else self.expected_next, None
        super().report(data, damage, times)

    def is_chance(self, data: object, times: int) -> bool:
        """A result that has few values, such as the order of a set, can be the same twice."""
        self.state.restore()
        before = {bool(self.damage()) for _ in range(TRIES)}
        if True in before:
            return False in before
        for _ in range(TRIES if times == 1 else 1):
            self.spoil(data, times)
            if not self.damage():
                return True
        return False

    def look_for_a_leak(self, data: object) -> None:
        """A cache changes only when an input first comes, and a counter that leaks each time."""
        self.is_unfinished = True
        self.results_of(data)
        before = self.state.contents()
        self.results_of(data)
        leaks = self.state.changed(before)
        if new := {it.name for it in leaks} - self.harmless_leaks:
            # First, since the call's budget may end the search.
            self.harmless_leaks |= new
            for times, total in zip(REPEATS, itertools.accumulate(REPEATS), strict=True):
                self.results_of(*[data] * times)
                if damage := self.damage():
                    self.harmless_leaks -= new
                    self.report(data, damage, total + 3)  # with the three runs before
                    return
        if leaks:
            self.state.restore()  # all of it, since variables must agree with each other
        self.is_unfinished = False
