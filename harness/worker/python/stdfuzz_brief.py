"""What a reproducer has to show. `targets/case/src/repro.rs` describes each field."""

from typing import Any
from typing import NamedTuple

Place = list[int | str]


class Use(NamedTuple):
    entry: str
    function: str
    options: dict[str, Any]
    place: Place


class Sample(NamedTuple):
    data: bytes
    by_literals: str
    by_writer: str | None
    smaller: str | None
    calls: list[Use]
    absent: int | str | None
    expected: str | None
    failing: list[Place]
    is_refused: bool
    ends: bool


class Brief(NamedTuple):
    title: str
    invariant: str
    symptom: str
    observed: str
    breach: str
    change: str | None
    refusals: list[str]
    reference: str
    routes: list[str]
    most_memory: int
    more_seconds: int
    climb: int
    is_deep: bool
    suffix: str
    is_builtin: bool
    is_rewritten: bool
    is_starved: bool
    is_sanitized: bool
    has_earlier_call: bool
    samples: list[Sample]
    seed: int = 0  # the place of the one that follows the input, which the writer finds by trying


def value_of(expression: str | None) -> Any:
    """For what stdfuzz has spelled out: literals, and their sums and products."""
    return expression and eval(expression, {})


def read(fields: dict[str, Any]) -> Brief:
    def use(it: dict[str, Any]) -> Use:
        return Use(it["entry"], it["function"], value_of(it["options"]), value_of(it["place"]))

    def sample(it: dict[str, Any]) -> Sample:
        values = {name: value_of(it[name]) for name in ("absent", "failing")}
        return Sample(**it)._replace(calls=[*map(use, it["calls"])], **values)

    return Brief(**fields)._replace(samples=[*map(sample, fields["samples"])])
