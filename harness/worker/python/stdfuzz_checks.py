"""From a symptom to the statements that look for it, and the assertion that ends them."""

import binascii
import enum
import re
from collections.abc import Iterable
from typing import Any

import stdfuzz_effects as effects
from stdfuzz_brief import Sample
from stdfuzz_brief import value_of
from stdfuzz_calls import ANY_LAZINESS
from stdfuzz_calls import BREACHES
from stdfuzz_calls import NOTHING
from stdfuzz_calls import OUTPUTS
from stdfuzz_calls import Call
from stdfuzz_calls import Speller
from stdfuzz_calls import consumption
from stdfuzz_calls import walk
from stdfuzz_forms import Check
from stdfuzz_forms import Form
from stdfuzz_forms import Script
from stdfuzz_layout import block
from stdfuzz_layout import lines
from stdfuzz_layout import names_in
from stdfuzz_layout import renamed
from stdfuzz_layout import words
from stdfuzz_runner import classes

DIFFERENCES = "different-listing", "different-attribute", "different-tree", "self-disagreement"
REFUSALS = "cpython-refuses", "reference-refuses", "self-refusal", "route-mismatch"
STREAMS = "stopped-stream", "poisoned-stream"
OWN_PEAK = block(
    "if os.fork()",
    "sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))  # this process has its starter's peak",
)
IMPORT = re.compile(r"^(?:import|from) .*\n?", re.MULTILINE)


def spelled_place(steps: list[int | str]) -> str:
    text = "".join(f".{it}" if str(it).isidentifier() else f"[{it!a}]" for it in steps)
    return words(text.lstrip(".")[:60]) or "the top"


def without_result(code: str) -> str:
    """For a check that does not look at the value."""
    code = re.sub(r"(?<=[^:])\n *got = None\Z", "", code)
    return re.sub(r"^( *)got = (?=.*\Z)", r"\1", code, flags=re.MULTILINE)


class Care(enum.IntEnum):
    """Each adds lines that few findings need."""

    LEAST = 0
    THOROUGH = 1
    GUARDED = 2


class Checker:
    """Writes the check for one sample."""

    def __init__(self, form: Form, speller: Speller, sample: Sample, care: Care) -> None:
        self.form, self.speller, self.sample = form, speller, sample
        self.brief, self.care, self.is_thorough = form.brief, care, care >= Care.THOROUGH
        self.as_bytes = "data.encode()" if speller.holds_text() else "data"
        # Of the built-in targets, only those for archives make owners and devices.
        may_be_root = not self.brief.is_builtin or hasattr(speller.target, "disable_defences")
        self.setups = [effects.as_ordinary_user(form)] * (speller.extracts() and may_be_root)
        self.is_guarded = care == Care.GUARDED and not self.brief.is_builtin
        self.setups += [effects.GUARD] * self.is_guarded
        self.has_skips = False
        if self.is_beside_a_model():
            self.sample = sample._replace(calls=sample.calls[:1])

    def is_beside_a_model(self) -> bool:
        """Whether a built-in reference runs no code that a release could mend, so that its answer
        can stand in its place."""
        sample, symptom = self.sample, self.brief.symptom
        has_an_answer = symptom in REFUSALS or sample.expected is not None
        is_a_reference = any(it.function.startswith("reference_") for it in sample.calls[1:2])
        if self.is_thorough or not (self.brief.is_builtin and has_an_answer and is_a_reference):
            return False
        call, imports, definitions = self.spelled(sample, 1)
        used = Form(self.brief).all_imports(lines(*imports, *definitions, call.setup, call.code))
        return {*imports, *used} <= {"import re"}

    def spelled(self, sample: Sample, at: int) -> tuple[Call, list[str], list[str]]:
        """The call, and the imports and definitions that it needs."""
        call = self.speller.call(sample.calls[at])
        if call is None:
            raise LookupError("the target has no plain form of this call")
        own = [it.strip() for it in IMPORT.findall(lines(call.setup, call.code))]
        imports, definitions = self.speller.needs(lines(call.setup, call.code))
        setup, code = IMPORT.sub("", call.setup).strip(), IMPORT.sub("", call.code)
        if "stdfuzz.refuse" in lines(code, *definitions) or self.brief.symptom == "refused-effect":
            setup = lines(effects.REFUSING_HOOK, setup)
        return call._replace(setup=setup, code=code), own + imports, definitions

    def result_of(self, sample: Sample, at: int) -> Any:
        """Make the call, to see what kinds of object it gives."""
        if not sample.ends:
            return NOTHING, None
        call, imports, definitions = self.spelled(sample, at)
        form = Script(self.brief)
        form.imports, form.definitions = imports, definitions
        code = lines(call.setup, call.code, "found.append(got)", "look(got)")
        _, body = effects.framed(self.brief, sample, "", code, self.as_bytes)
        found: list[object] = []

        def look(value: object) -> None:
            found.append(consumption(value))
            scope, code = {"got": value}, consumption(value)
            exec(lines(*form.all_imports(code), code), scope)
            found[0] = scope["got"]

        data = sample.data.decode(errors="replace") if self.speller.holds_text() else sample.data
        try:
            whole = lines(*form.all_imports(body), *definitions, body)
            exec(whole, {"data": data, "found": found, "look": look, "__name__": "repro"})
        except BaseException:
            return NOTHING, found[1] if found[1:] else None
        return found

    def statements(self, at: int) -> tuple[str, Any]:
        """Those of one call, which end with what matters in `got`; and what that is here."""
        call, imports, definitions = self.spelled(self.sample, at)
        self.form.imports += imports
        self.form.definitions += definitions
        self.setups.append(call.setup)
        place, absent = self.sample.calls[at].place, self.sample.absent
        is_in_tree = self.speller.extracts() and place[:1] == ["tree"]
        is_compared = self.brief.symptom in DIFFERENCES and not is_in_tree
        rest = [] if is_in_tree else call.rest
        value, consumed = (
            self.result_of(self.sample, at) if rest or is_compared else (NOTHING, None)
        )
        if call.is_whole and consumed is None:
            # The trigger may never return.
            consumed = self.result_of(self.brief.samples[1], at)[1]
        gives_a_value = call.is_whole and not call.code.endswith("\ngot = None")
        # Whether it is lazy is part of its form.
        is_form_of_the_whole = self.brief.change == "form" and not place
        gives_a_value &= self.is_thorough or not is_form_of_the_whole
        code = lines(call.code, (ANY_LAZINESS if consumed is None else consumed) * gives_a_value)
        if is_in_tree:
            return lines(code + self.unlock(), effects.in_tree(place, absent)), NOTHING
        expression, value = walk(value, rest, absent if is_compared else None, is_compared)
        code = lines(code, f"got = {expression}" * (expression != "got"))
        catches = re.search(r"except .* as ", lines(call.code, *definitions))
        if isinstance(value, Exception) or (place and call.is_whole and catches):
            code = lines(code, block("if isinstance(got, Exception)", "raise got"))
        if self.brief.symptom not in DIFFERENCES + BREACHES + OUTPUTS + STREAMS:
            code = without_result(code)
        skips = {it.__name__ for it in classes("SKIPS")}
        self.has_skips |= self.speller.way == "imported" or bool(
            skips & names_in(lines(code, *definitions))
        )
        return code, value

    def clause(self, kinds: Iterable[type], body: str, suffix: str = "") -> str:
        kinds = [*dict.fromkeys(kinds)]
        widest = [it for it in kinds if sum(issubclass(it, other) for other in kinds) == 1]
        names = dict(map(self.speller.class_name, widest))
        self.form.imports += filter(None, names.values())
        for name in names:
            if self.speller.way != "imported" and "." not in name:
                self.form.definitions += self.speller.needs(name, self.speller.whole_scope)[1]
        spelled = ", ".join(names) if len(names) == 1 else f"({', '.join(names)})"
        return block(f"except {spelled}{suffix}", body) if names else ""

    def attempt(self, code: str, *clauses: str) -> str:
        skips = self.clause(classes("SKIPS"), "raise") if self.has_skips else ""
        return lines(block("try", code), skips, *clauses) if any(clauses) else code

    def documented(self) -> list[type]:
        return [*classes("RAISES"), *map(self.speller.exception, self.brief.refusals)]

    def unless_refused(self, code: str, *more: type) -> str:
        leave = f"{self.form.leave}  # to refuse it is right too"
        return self.attempt(code, self.clause([*self.documented(), *more], leave))

    def whatever_it_raises(self, code: str) -> str:
        if self.has_skips and classes("SKIPS"):
            return self.attempt(code, block("except Exception", "pass"))
        return block("with contextlib.suppress(Exception)", code)

    def check(self) -> Check:
        symptom, seconds = self.brief.symptom, 0.5 + self.brief.more_seconds
        code, value = self.statements(0)
        if symptom in ("hang", "interpreter-died"):
            # A child that is killed removes no temporary file.
            code = lines("tempfile.tempdir = top" * self.is_guarded, self.whatever_it_raises(code))
            return self.form.in_child(self.setup(), code, seconds if symptom == "hang" else None)
        if symptom in DIFFERENCES:
            check = self.difference(code, value)
        elif symptom in REFUSALS:
            check = self.refusal(code)
        elif symptom in ("undocumented-exception", "failed-assertion"):
            check = self.undocumented(code)
        elif symptom in BREACHES:
            check = Check(self.unless_refused(code), "got", "==", "[]", "But: {got!a}")
        elif symptom in OUTPUTS:
            seen = f"It sends {{got!a}}; {words(self.brief.reference[:160])}"
            # A release that lacks the route sends nothing by it.
            body = lines(
                self.unless_refused(code, AttributeError), f"wrong = {self.sample.expected}"
            )
            check = Check(body, "got", "!=", "wrong", seen)
        elif symptom in STREAMS:
            check = self.stream(code)
        elif symptom == "out-of-memory":
            check = self.memory(code)
        elif symptom == "superlinear":
            check = self.growth(code)
        elif on_disk := effects.on_disk(
            self.form, self.whatever_it_raises(code) + self.unlock(), self.is_guarded
        ):
            check = on_disk
        else:
            raise NotImplementedError(f"there is no check for {symptom}")
        return check._replace(body=lines(self.setup(), check.body))

    def setup(self) -> str:
        return lines(*dict.fromkeys(self.setups))

    def unlock(self) -> str:
        return f"\n{effects.UNLOCK}" * (self.is_thorough and self.speller.extracts())

    def afresh(self) -> str:
        return effects.FRESH_DESTINATION * self.speller.extracts()

    def difference(self, code: str, value: object) -> Check:
        sample, name = self.sample, words(self.brief.reference)
        place = f"At {spelled_place(sample.calls[0].place)}"
        if isinstance(sample.absent, int):
            place = f"For the length of {spelled_place(sample.calls[0].place)}"
        elif sample.absent is not None:
            place = f"For whether {spelled_place([*sample.calls[0].place, sample.absent])} is there"
        cut = ":.200" * (len(sample.expected or "") > 200 or len(ascii(value)) > 200)
        expected, shown = "expected", f"{{expected!a{cut}}}"
        if len(sample.calls) > 1:
            first, other = self.statements(1)
            code = lines(renamed(first, "got", "expected"), self.afresh(), code)
            body = self.unless_refused(code)
            name = "the plainer call" if self.brief.symptom == "self-disagreement" else name
        elif sample.expected is None:
            return self.difference_in_bulk(code, value, place)
        else:
            other, body = value_of(sample.expected), self.unless_refused(code)
            if len(sample.expected) < 24:
                expected, shown = sample.expected, words(ascii(other))
            else:
                body = lines(body, f"expected = {sample.expected}")
        leaves = [it for it in (value, other) if it is not None and it is not NOTHING]
        view = "{}"
        if any(isinstance(it, (bool, float)) for it in leaves) and sample.absent is None:
            view = "repr({})"  # 0 == False, and nan != nan
        elif any(type(it).__eq__ is object.__eq__ for it in leaves):
            view = "type({}).__name__"
        seen = f"{place}, {name} has {shown}, and this has {{got!a{cut}}}."
        return Check(body, view.format("got"), "==", view.format(expected), seen)

    def difference_in_bulk(self, code: str, value: object, place: str) -> Check:
        """The right value is a container, or too large to write. So the wrong one is looked for."""
        is_control = self.sample is self.brief.samples[1]
        left, right = "ascii(got)", ascii(ascii(value))
        if len(right) > 70:
            crc = "binascii.crc32(ascii(got).encode())"
            left, right = crc, hex(binascii.crc32(ascii(value).encode()))
        seen = f"{place}, {words(self.brief.reference)} has something else than {{got!a:.200}}."
        return Check(self.unless_refused(code), left, "==" if is_control else "!=", right, seen)

    def stream(self, code: str) -> Check:
        """The same call twice: first with the harmless input in the place of this one."""
        if not self.sample.calls[0].function.startswith("stream_"):
            return self.state(code)
        view = "[ascii(getattr(it, '__dict__', it)) for it in got]" if self.is_thorough else "got"
        call = block("def last_result(data)", code, f"return {view}[-1:]")
        fresh = f"last_result({self.speller.harmless()!a})"
        again = self.clause(self.documented(), f"got = {fresh}")
        body = lines(call, f"expected = {fresh}", self.attempt("got = last_result(data)", again))
        seen = "On a fresh reader it ends with {expected!a:.200}, and here with {got!a:.200}."
        return Check(body, "got", "==", "expected", seen)

    def state(self, code: str) -> Check:
        view = """re.sub(r" at 0x\\w+", "", ascii([got, getattr(got, "__dict__", "")]))"""
        code = lines(code, f"return {view if self.is_thorough else 'got'}")
        refusal = block("except Exception as error", "return repr(error)")
        times = re.search(r"after (\d+) of it", self.brief.breach)
        body = lines(
            block("def result(data)", self.attempt(code, refusal)),
            f"harmless = {self.speller.harmless()!a}",
            "expected = result(harmless)",
            block(f"for _ in range({times[1]})", "result(data)") if times else "result(data)",
            "got = result(harmless)",
        )
        seen = "At first it gives {expected!a:.200}, and then {got!a:.200}."
        return Check(body, "got", "==", "expected", seen)

    def catching(self, code: str, *clauses: str) -> str:
        return lines("raised = None", self.attempt(code, *clauses))

    def keep(self, kinds: Iterable[type]) -> str:
        return self.clause(kinds, "raised = error", " as error")

    def refusal(self, code: str) -> Check:
        symptom, reference = self.brief.symptom, words(self.brief.reference[:160])
        kinds = self.documented()
        if len(self.sample.calls) > 1:
            other = self.statements(1)[0]
            is_ours = symptom in ("cpython-refuses", "self-refusal")
            accepting, refusing = (other, code) if is_ours else (code, other)
            first = self.attempt(
                accepting, self.clause(kinds, f"{self.form.leave}  # it refuses too")
            )
            kinds += [self.speller.exception(self.brief.observed)] * (symptom != "route-mismatch")
            body = lines(first, self.afresh(), self.catching(refusing, self.keep(kinds)))
            seen = "The first call accepts it, and the second raises {raised!a}."
            return Check(body, "raised", "is", "None", seen)
        is_trigger = self.sample is self.brief.samples[0]
        if symptom == "reference-refuses" if is_trigger else self.sample.is_refused:
            body = self.catching(code, self.keep([Exception]))
            seen = f"It is accepted, and {reference}" if is_trigger else "It is accepted."
            return Check(body, "raised", "is not", "None", seen)
        seen = f"{reference.partition(' refuses it')[0]} accepts it, and this raises {{raised!a}}."
        body = self.catching(code, self.keep(kinds or [Exception]))
        return Check(body, "raised", "is", "None", seen[0].upper() + seen[1:])

    def undocumented(self, code: str) -> Check:
        kind, documented = self.speller.exception(self.brief.observed), self.documented()
        clauses = [
            self.clause([it for it in documented if it is not kind], "pass"),
            self.keep([kind]),
        ]
        # Reduction leaves it just deep enough for the fuzzer's own stack.
        if kind is RecursionError and self.sample is self.brief.samples[0]:
            descent = block("if depth", "return list(map(call, [depth - 1]))")
            self.setups.append(block("def call(depth)", descent, code))
            code = "call(10)  # from some way down the stack, as in a program"
        # The narrower class has to come first.
        body = self.catching(code, *clauses[:: -1 if issubclass(kind, tuple(documented)) else 1])
        # Only the fuzzer's own copy of an assertion shows its values.
        seen = (
            words(self.brief.breach[:200]) if "the left side" in self.brief.breach else "{raised!a}"
        )
        return Check(body, "raised", "is", "None", f"It raises {seen}.")

    def memory(self, code: str) -> Check:
        """tracemalloc sees what is asked of Python, and the kernel what a C library touches."""
        resident = "resource.getrusage(resource.RUSAGE_SELF).ru_maxrss"
        start, peak = "tracemalloc.start()", "tracemalloc.get_traced_memory()[1] / 2**20"
        if self.is_thorough:
            start, peak = f"start = {resident}", f"({resident} - start) / 2**10"
            start = lines(OWN_PEAK * isinstance(self.form, Script), start)
        is_refused = "MemoryError in (type(error), type(error.__context__))"
        clause = block("except Exception as error", f'peak = float("inf") if {is_refused} else 0')
        stop = "tracemalloc.stop()" * (not self.is_thorough)
        body = lines("peak = 0", start, self.attempt(code, clause), f"peak += {peak}", stop)
        seen = (
            "An input of {len(data)} bytes asks for {peak:.0f} MiB (inf: more than it could get)."
        )
        return Check(body, "peak", "<", str(self.brief.most_memory >> 20), seen)

    def growth(self, code: str) -> Check:
        """Four times the input may take 4**1.4 times as long. The turns even out a busy machine."""
        timed = block(
            "def seconds(data)",
            f"archive.write_bytes({self.as_bytes})" * ("archive" in names_in(code)),
            self.afresh(),
            "start = time.process_time()",
            self.whatever_it_raises(code),
            "return time.process_time() - start",
        )
        rounds = block(
            "while len(rounds) < 3 and sum(map(sum, rounds)) < 1.5",
            "rounds.append((min(seconds(smaller), seconds(smaller)), seconds(data)))",
        )
        body = lines(timed, "rounds = []", rounds, "short, long = map(min, zip(*rounds))")
        seen = "With one part four times as large, {short:.3f} s become {long:.3f} s."
        return Check(body, "long", "<", "max(7 * short, 0.02)", seen)
