"""Writes a finding's reproducer in several drafts, the shortest first."""

import contextlib
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from itertools import islice
from typing import Any

import stdfuzz_brief
import stdfuzz_runner
from stdfuzz_brief import Brief
from stdfuzz_brief import Sample
from stdfuzz_calls import Speller
from stdfuzz_changes import ChangeChecker
from stdfuzz_checks import Care
from stdfuzz_checks import Checker
from stdfuzz_effects import framed
from stdfuzz_forms import Check
from stdfuzz_forms import Form
from stdfuzz_forms import Script
from stdfuzz_forms import Test
from stdfuzz_forms import Uts
from stdfuzz_layout import lines
from stdfuzz_layout import names_in
from stdfuzz_stream import harmless_inputs
from stdfuzz_traits import Output

FUNCTION = re.compile(r"^def .*\n(?:    .*\n)+", re.MULTILINE)
# The latest finding's drafts, from a number on.
waiting: dict[int, Iterator[dict[str, str]]] = {}


def input_code(form: Form, sample: Sample) -> str:
    """By the library's own writer only where that is seen to give the very bytes."""
    code = sample.by_literals
    if sample.by_writer:
        scope: dict[str, object] = {}
        with contextlib.suppress(Exception):
            exec(lines(*Form(form.brief).all_imports(sample.by_writer), sample.by_writer), scope)
        code = sample.by_writer if scope.get("data") == sample.data else code
    if form.brief.symptom != "superlinear":
        return code
    if sample.smaller:
        return f"{sample.smaller}smaller = data\n{sample.by_literals}"
    return f"{code}smaller = data\n"


def parts(form: Form, speller: Speller, sample: Sample, care: Care) -> tuple[str, str, Check]:
    """The functions that build the input, the statements that do, and the check."""
    checker = (ChangeChecker if form.brief.change else Checker)(form, speller, sample, care)
    check, code = checker.check(), input_code(form, sample)
    form.search_path = speller.search_path(lines(*form.imports))
    functions = lines(*dict.fromkeys(FUNCTION.findall(code)))
    data, body = framed(form.brief, sample, FUNCTION.sub("", code), check.body, checker.as_bytes)
    # An input that only describes some files is of no more use once they are spelled out.
    is_used = "data" in names_in(body) or "len(data)" in check.seen
    return functions, lines(data) * is_used, check._replace(body=body)


def draft(speller: Speller, care: Care) -> dict[str, str]:
    brief = speller.brief

    def script(sample: Sample, kind: type[Script] = Script) -> str:
        form = kind(brief)
        return form.text(*parts(form, speller, sample, care))

    if brief.change:
        return {"repro": script(brief.samples[0]), "control": "", "unittest": "", "uts": ""}
    test = Test(brief)
    return {
        "repro": script(brief.samples[0]),
        "control": script(brief.samples[1]),
        "uts": "" if brief.is_builtin else script(brief.samples[0], Uts),
        "unittest": test.text([parts(test, speller, it, care) for it in brief.samples]),
    }


def is_glue(speller: Speller) -> bool:
    """Whether a user's entry points only call other modules, so that a copy cannot go stale."""
    uses = speller.brief.samples[0].calls
    codes = [speller.entry_call(it).code for it in uses]
    needs = [speller.needs(it) for it in codes]
    own = [it for _, definitions in needs for it in definitions if it.startswith(("def", "class"))]
    is_short = sum(it.count("\n") for it in codes) < 16
    return needs[0][0] != [] and not own and is_short and speller.scope.only_defines()


def by_route(brief: Brief, route: str) -> Brief:
    calls = [[it.calls[0]._replace(place=[route])] for it in brief.samples]
    samples = [it._replace(calls=own) for it, own in zip(brief.samples, calls, strict=True)]
    return brief._replace(samples=samples)


def spellers(brief: Brief) -> Iterator[Speller]:
    if hasattr(stdfuzz_runner.target, "plain_call"):
        # A BytesIO hides a read that allocates a declared size.
        if brief.symptom != "out-of-memory":
            yield Speller(brief, "plain")
        yield Speller(brief, "plain", has_real_file=True)
        yield from (Speller(by_route(brief, it), "plain") for it in brief.routes)
    cut = Speller(brief, "cut")
    # A file that is named after the module that it tests cannot be imported by its name.
    is_namesake = cut.stem in sys.stdlib_module_names
    if brief.is_builtin or is_namesake or (brief.change and brief.is_rewritten):
        # A function's own names may mean something else outside it.
        yield from (cut, Speller(brief, "copied"))
    else:
        yield from [cut, Speller(brief, "imported")][not is_glue(cut) :]


def drafts(brief: Brief) -> Iterator[dict[str, str]]:
    seen = set()
    is_poisoned = brief.symptom == "poisoned-stream"
    seeds = range(len(harmless_inputs(stdfuzz_runner.target)) if is_poisoned else 1)
    for speller in (it for seed in seeds for it in spellers(brief._replace(seed=seed))):
        for care in Care:
            try:
                made = draft(speller, care)
            except Exception as error:
                # The next way may work. If none does, this is the reason that is given.
                print(f"{error!a}", file=sys.stderr)
                break
            if made["repro"] not in seen:
                seen.add(made["repro"])
                yield made


def write(fields: dict[str, Any], number: int, folder: str) -> dict[str, str] | None:
    os.environ["TMPDIR"] = tempfile.tempdir = folder
    target = stdfuzz_runner.target
    # A draft that imports the file must get the module whose defences can be turned off.
    stem = os.path.basename(target.__file__).removesuffix(".py")
    if stem not in sys.stdlib_module_names:
        sys.modules.setdefault(stem, target)
    with contextlib.redirect_stdout(Output()):
        rest = waiting.pop(number, None) or islice(drafts(stdfuzz_brief.read(fields)), number, None)
        waiting.clear()
        waiting[number + 1] = rest
        return next(rest, None)
