"""Spells one call of a target as Python, down to the part of its value that matters."""

import ast
import contextlib
import datetime
import os
import re
import sys
from collections.abc import Iterator
from collections.abc import Mapping
from collections.abc import Set
from functools import cache
from types import AsyncGeneratorType
from types import CoroutineType
from types import SimpleNamespace
from typing import Any
from typing import NamedTuple

import stdfuzz_loader
import stdfuzz_runner
from stdfuzz_brief import Brief
from stdfuzz_brief import Sample
from stdfuzz_brief import Use
from stdfuzz_cut import IMPORTS
from stdfuzz_cut import Scope
from stdfuzz_layout import block
from stdfuzz_layout import lines
from stdfuzz_stream import harmless_inputs
from stdfuzz_values import plain
from stdfuzz_values import spell
from stdfuzz_values import wants_a_path

BREACHES: tuple[str, ...] = ("served-outside", "sent-elsewhere")
BREACHES += "broken-promise", "overlap", "windows-escape", "oversized-output", "short-output"
OUTPUTS = "route-gap", "injection", "malformed-output"
NOTHING = object()


class Call(NamedTuple):
    setup: str
    code: str  # leaves the value in `got`
    rest: list[int | str]  # the steps that are still to be taken in it
    is_whole: bool  # the value is an entry point's own, which may be lazy or hold refusals


class Speller:
    """Spells calls in one way: "plain" as the target declares, "cut", "copied" or "imported"."""

    def __init__(self, brief: Brief, way: str, has_real_file: bool = False) -> None:
        self.brief, self.way, self.has_real_file = brief, way, has_real_file
        self.target = stdfuzz_runner.target
        self.scope = self.whole_scope = scope_of(self.target.__file__, brief.is_builtin)
        self.stem = os.path.basename(self.target.__file__).removesuffix(".py")
        self.calls: dict[int, Call | None] = {}  # by the id of the use

    def call(self, use: Use) -> Call | None:
        """All of the brief's calls are narrowed together, since they share their definitions."""
        if not self.calls:
            self.calls = {
                id(it): self.whole(one, it) for one in self.brief.samples for it in one.calls
            }
            if self.brief.is_builtin and self.way != "copied":
                calls = {key: it for key, it in self.calls.items() if it}
                parts = [part for it in calls.values() for part in (it.setup, it.code) if part]
                self.scope, new = self.scope.narrowed(parts)
                for key, it in calls.items():
                    self.calls[key] = it._replace(setup=new.get(it.setup, ""), code=new[it.code])
        return self.calls[id(use)]

    def whole(self, sample: Sample, use: Use) -> Call | None:
        if self.way != "plain":
            return self.entry_call(use)
        facts: dict[str, object] = {"symptom": self.brief.symptom, "cause": self.brief.observed}
        facts |= {"data": sample.data, "failing": sample.failing, **use._asdict()}
        facts |= {"is_retry": self.has_real_file}
        is_second_opinion = use.function.startswith("reference_")
        spelled = None
        # A `plain_call` that fails must not cost the finding its later drafts.
        with contextlib.suppress(Exception):
            spelled = (
                None if is_second_opinion else self.target.plain_call(SimpleNamespace(**facts))
            )
        if spelled is None:
            return self.entry_call(use) if is_second_opinion else None
        text, rest = (spelled, []) if isinstance(spelled, str) else spelled
        if self.has_real_file:
            text = text.replace("io.BytesIO(data)", 'archive.open("rb")')
        setup, _, code = text.strip().rpartition("\n\n")
        return Call(setup, code, [*rest], is_whole=False)

    def takes_text(self, function: str) -> bool:
        is_text = getattr(self.target, "INPUT", "") in ("text", "value")
        return is_text and not self.takes_path(function)

    def takes_path(self, function: str) -> bool:
        return self.extracts() or wants_a_path(getattr(self.target, function))

    def extracts(self) -> bool:
        return self.brief.samples[0].calls[0].function.startswith("extract_")

    def holds_text(self) -> bool:
        """Whether `data` is a str."""
        return self.takes_text(self.brief.samples[0].calls[0].function)

    def harmless(self) -> str | bytes:
        return harmless_inputs(self.target)[self.brief.seed]

    def entry_call(self, use: Use) -> Call:
        given = ["archive", "dest"][: 1 + self.extracts()]
        if not self.takes_path(use.function):
            is_decoded = self.takes_text(use.function) and not self.holds_text()
            given = ['data.decode(errors="replace")' if is_decoded else "data"]
        if use.function.startswith("stream_"):
            given = [f"[{given[0]}, {self.harmless()!a}]"]
        options = {name: ascii(value) for name, value in use.options.items()}
        arguments = ", ".join([*given, *(f"{name}={it}" for name, it in options.items())])
        code = self.way == "cut" and self.whole_scope.inlined(use.function, given, options)
        code = code or f"got = {self.own_name(use.function)}({arguments})"
        if self.brief.symptom not in BREACHES + OUTPUTS:
            return Call("", code, use.place, is_whole=True)
        if self.brief.symptom in BREACHES:
            event, found = "breach", f"[it[2] for it in notes if it[1] == {self.brief.observed!a}]"
        else:
            event, found = "sent", f"{{it[0]: it[2] for it in notes}}.get({use.place[0]!a})"
        hook = (
            f'sys.addaudithook(lambda event, it: event == "stdfuzz.{event}" and notes.append(it))'
        )
        code = block("with contextlib.suppress(Exception)", code, ANY_LAZINESS)
        return Call(lines("notes = []", hook), lines(code, f"got = {found}"), [], is_whole=False)

    def own_name(self, name: str) -> str:
        return f"target.{name}" if self.way == "imported" else name

    def needs(self, code: str, scope: Scope | None = None) -> tuple[list[str], list[str]]:
        """The imports and the definitions that the code takes from the target."""
        if self.way == "imported":
            if self.stem.isidentifier():
                return [f"import {self.stem} as target"], []
            return [], [f"target = importlib.import_module({self.stem!a})"]
        needed = (scope or self.scope).needed_by(code)
        definitions = [ast.unparse(it) for it in needed if not isinstance(it, IMPORTS)]
        definitions = [it.replace("\n\n", "\n") for it in definitions]
        text = lines(code, *definitions)
        imports = [ast.unparse(it) for it in needed if isinstance(it, IMPORTS)]
        # Of `import a.b` and `import a.c`, only the one that is used.
        used = [it for it in imports if it.split()[-1] in text]
        packages = {it.split()[-1].partition(".")[0] for it in used}
        others = [it for it in imports if it.split()[-1].partition(".")[0] not in packages]
        return used + others, definitions

    def search_path(self, code: str) -> str:
        """For the modules beside a user's file. One in PYTHONPATH still comes first."""
        folder = os.path.dirname(self.target.__file__)
        names = {*re.findall(r"(?:import|from) (\w+)", code)} - {self.stem}
        is_needed = self.way == "imported" or any(
            (getattr(sys.modules.get(it), "__file__", None) or "").startswith(f"{folder}/{it}")
            for it in names
        )
        folder = stdfuzz_loader.host_path(folder)
        insertion = f'sys.path.insert(1 + ("PYTHONPATH" in os.environ), {folder!a})'
        is_needed &= not self.brief.is_builtin
        return lines(insertion, "sys.dont_write_bytecode = True") if is_needed else ""

    def exception(self, name: str) -> type[BaseException]:
        """By its module and its name."""
        kinds: list[type[BaseException]] = [BaseException]
        for kind in kinds:
            kinds += kind.__subclasses__()
        return next((it for it in kinds if name == f"{it.__module__}.{it.__name__}"), Exception)

    def class_name(self, kind: type) -> tuple[str, str]:
        """By the shortest public name, and the statement that imports it."""
        if kind.__module__ == self.target.__name__ or "<stdfuzz>" in module_file(kind):
            is_global = getattr(self.target, kind.__name__, None) is kind or self.brief.is_builtin
            return (
                (self.own_name(kind.__name__), "") if is_global else self.class_name(kind.mro()[1])
            )
        if kind.__module__ == "builtins":
            return kind.__name__, ""
        if re.fullmatch(r"\w+\.\w+", kind.__qualname__):
            return f"{kind.__module__}.{kind.__qualname__}", f"import {kind.__module__}"
        parts = kind.__module__.lstrip("_").split(".")
        modules = [".".join(parts[: at + 1]) for at in range(len(parts))] + [kind.__module__]
        for module in modules:
            # Its name is new in 3.13.
            name = "error" if kind is re.error else kind.__name__
            if vars(sys.modules.get(module, sys)).get(name) is kind:
                return f"{module}.{name}", f"import {module}"
        return self.class_name(kind.mro()[1])


ANY_LAZINESS = lines(
    'got = list(got) if hasattr(got, "__next__") else got',
    block(
        "if type(got) is dict",
        'got = {key: list(it) if hasattr(it, "__next__") else it for key, it in got.items()}',
    ),
)

scope_of = cache(Scope)


def module_file(kind: type) -> str:
    return getattr(sys.modules.get(kind.__module__), "__file__", None) or ""


def consumption(value: object) -> str:
    """What runs the iterators in such a value to their end, as the fuzzer did."""
    if isinstance(value, AsyncGeneratorType):
        collect = block("async def collect(items)", "return [it async for it in items]")
        return lines(collect, "got = asyncio.run(collect(got))")
    if isinstance(value, CoroutineType):
        return lines("got = asyncio.run(got)", ANY_LAZINESS)
    if hasattr(value, "__next__"):
        return "got = list(got)"
    lazy = [it for it in value if hasattr(value[it], "__next__")] if type(value) is dict else []
    return lines(*(f"got[{it!a}] = list(got[{it!a}])" for it in lazy))


def step_into(value: Any, step: int | str, expression: str) -> str:
    """The expression for the part that the fuzzer's view of the value has under this step."""
    if isinstance(value, Mapping) and step not in value and f"{step}".startswith("<"):
        keys = [f"<{spell(it)}>" for it in value]
        return f"list({expression}.values())[{keys.index(f'{step}') if step in keys else 0}]"
    if value is NOTHING or isinstance(value, (Mapping, list, tuple)):
        return f"{expression}[{step!a}]"
    if isinstance(step, int):
        is_set = isinstance(value, Set)
        return (
            f"sorted({expression}, key=repr)[{step}]" if is_set else f"list({expression})[{step}]"
        )
    if step == "utcoffset" and isinstance(value, (datetime.datetime, datetime.time)):
        return f"(None if (it := {expression}.utcoffset()) is None else int(it.total_seconds()))"
    special = {"__class__": f"type({expression}).__name__", "__iter__": f"list({expression})"}
    is_name = step.isidentifier() and step.isascii()
    return special.get(
        step, f"{expression}.{step}" if is_name else f"getattr({expression}, {step!a})"
    )


def walk(
    value: Any, steps: list[int | str], absent: int | str | None, is_compared: bool
) -> tuple[str, Any]:
    """An expression that leads from `got` down these steps, and what it finds in this value."""
    expression = "got"
    for step in steps:
        expression = step_into(value, step, expression)
        try:
            value = eval(step_into(value, step, "got"), {"got": value})
        except Exception:
            value = NOTHING
    if isinstance(absent, int):
        return f"len({f'list({expression})' if isinstance(value, Iterator) else expression})", 0
    if absent is None:
        is_shown = not isinstance(value, str) and value is not NOTHING and shows_text(value)
        is_shown &= is_compared  # or it may be a refusal on other code
        return (f"repr({expression})", repr(value)) if is_shown else (expression, value)
    if value is not NOTHING and not isinstance(value, Mapping):
        return f"hasattr({expression}, {absent!a})", 0
    if absent.startswith("<") and absent.endswith(">"):
        expression = f'[key for it in {expression} for key in (it, "<%r>" % (it,))]'
    return f"{absent!a} in {expression}", 0


def shows_text(value: object) -> bool:
    try:
        return not isinstance(value, Iterator) and isinstance(plain(value), str)
    except Exception:
        return False
