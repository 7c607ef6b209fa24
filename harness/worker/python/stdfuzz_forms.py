"""The two forms of a reproducer: a script with exit statuses, and a test case."""

import sys
from itertools import groupby
from typing import NamedTuple

from stdfuzz_brief import Brief
from stdfuzz_cut import free_names
from stdfuzz_layout import WIDTH
from stdfuzz_layout import block
from stdfuzz_layout import laid_out
from stdfuzz_layout import lines
from stdfuzz_layout import names_in
from stdfuzz_layout import paragraph
from stdfuzz_sanitizers import restart

CANNOT_TELL = (
    "sys.excepthook = lambda *error: sys.__excepthook__(*error) or sys.exit(2)  # 2: it cannot tell"
)
METHODS = {"==": "assertEqual", "is": "assertIs", "<": "assertLess", "!=": "assertNotEqual"}
METHODS |= {"is not": "assertIsNot", "in": "assertIn", "not in": "assertNotIn"}


class Check(NamedTuple):
    """Statements, and then the comparison that holds if the invariant does."""

    body: str
    left: str
    operator: str
    right: str
    seen: str  # the inside of an f-string


class Form:
    """Collects what stands above the statements."""

    leave = ""  # the statement that ends it with the invariant kept

    def __init__(self, brief: Brief) -> None:
        self.brief = brief
        self.search_path = ""
        self.imports: list[str] = []
        self.definitions: list[str] = []

    def patch(self, values: dict[str, str]) -> str:
        raise NotImplementedError

    def in_child(self, setup: str, code: str, seconds: float | None) -> Check:
        """That the code ends within so many seconds, or else that it does not kill its process."""
        raise NotImplementedError

    def message(self, check: Check) -> str:
        pieces = paragraph(f"{self.brief.invariant} ", 84) + paragraph(check.seen, 90)
        return " ".join(f'{"f" * ("{" in it or "}" in it)}"{it}"' for it in pieces)

    def all_imports(self, code: str) -> list[str]:
        """Any other name that nothing defines is a module of the standard library."""
        known = lines(*self.imports, *self.definitions, code)
        modules = free_names(known) & sys.stdlib_module_names
        imports = {*self.imports, *(f"import {it}" for it in modules)}
        imports |= {"from unittest import mock"} if "mock" in free_names(known) else set()
        return sorted(imports, key=lambda it: (it.startswith("from"), it))

    def spaced_definitions(self) -> list[str]:
        """Assignments that follow each other stand together."""
        groups = groupby(dict.fromkeys(self.definitions), lambda it: it if "\n" in it else "")
        return [lines(*group) for _, group in groups]

    def whole(self, *parts: str) -> str:
        title = self.brief.title.replace("\\", "\\\\").replace('"', "'")
        docstring = "\n".join(it.rstrip() for it in paragraph(f'"""{title}"""', WIDTH))
        return f"{docstring}\n" + laid_out("\n\n".join(filter(None, parts))) + "\n"


def joined(imports: list[str]) -> list[str]:
    """One statement for the plain imports, and one for each module that names are taken from."""
    groups: dict[str, list[str]] = {}
    for it in imports:
        start, _, name = it.partition("import ")
        groups.setdefault(start, []).append(name)
    return [f"{start}import {', '.join(names)}" for start, names in groups.items()]


class Script(Form):
    leave = "sys.exit(0)"

    def patch(self, values: dict[str, str]) -> str:
        if len({*values.values()}) == 1:
            return " = ".join([*values, *{*values.values()}])
        return f"{', '.join(values)} = {', '.join(values.values())}"

    def in_child(self, setup: str, code: str, seconds: float | None) -> Check:
        timers = seconds and lines(
            f"signal.setitimer(signal.ITIMER_PROF, {seconds})  # of CPU time",
            f"signal.alarm({int(20 * seconds)})",
        )
        child = block("if os.fork() == 0", timers or "", code, "os._exit(0)")
        body = lines(setup, child, "status = os.waitstatus_to_exitcode(os.wait()[1])")
        if seconds:
            signals = "(signal.SIGPROF, signal.SIGALRM)"
            return Check(body, "-status", "not in", signals, f"It is not done after {seconds} s.")
        return Check(body, "status", "in", "(0, 2)", "It died with status {status}.")

    def limits(self, body: str) -> str:
        seconds, names = 30 + self.brief.more_seconds, names_in(body)
        limits = [f'("CPU", {seconds})', '("FSIZE", 2**28)']
        # A sanitizer reserves terabytes, and a free-threaded build a gigabyte.
        limits += ['("AS", 2**30)'] * (not self.brief.is_sanitized)
        limits += ['("CORE", 0)'] * (self.brief.symptom == "interpreter-died")
        # To open an extracted pipe takes no CPU time, and never ends.
        may_block = "dest" in names and "os.fork()" not in body
        limit = 'resource.setrlimit(getattr(resource, "RLIMIT_" + name), (most, 2 * most))'
        timeout = "SIGALRM" if may_block else "SIGXCPU"
        return lines(
            f"signal.signal(signal.{timeout}, lambda *_: sys.exit(2))  # in case it runs away",
            f"signal.alarm({seconds})" * may_block,
            block(
                f"for name, most in {', '.join(limits)}",
                block("with contextlib.suppress(ValueError)", limit),
            ),
        )

    def text(self, functions: str, data: str, check: Check) -> str:
        guarded = self.brief.is_starved and block(
            'if "PYTHONMALLOC" not in os.environ',
            'os.execve(sys.executable, sys.orig_argv, os.environ | {"PYTHONMALLOC": "debug"})',
        )
        condition = f"{check.left} {check.operator} {check.right}"
        condition = f"not {check.left}" if condition.endswith(" == []") else condition
        message = f'{"f" * ("{" in check.seen)}"{self.brief.invariant} {check.seen}"'
        if len(f"assert {condition}, {message}") > WIDTH:
            message = f"({self.message(check)})"
        verdict = lines(
            "sys.excepthook = sys.__excepthook__  # 1: the bug is there; 0: it is not",
            f"assert {condition}, {message}",
        )
        parts = [
            lines(guarded or "", self.limits(check.body)),
            *self.spaced_definitions(),
            functions,
            data,
            lines(check.body, verdict * (not self.brief.change)),
        ]
        first = ["import os"] * bool(self.search_path or restart()) + ["import sys"]
        imports = [it for it in self.all_imports(lines(*parts)) if it not in first]
        head = lines(*joined(first), CANNOT_TELL, restart(), self.search_path, *joined(imports))
        return self.whole(lines(head, parts[0]), *parts[1:])


class Uts(Script):
    """For Scapy's test runner, which reads each test as an interactive console would."""

    leave = "return"

    def text(self, functions: str, data: str, check: Check) -> str:
        verdict = f"assert {check.left} {check.operator} {check.right}, ({self.message(check)})"
        test = block("def regression()", functions, data, check.body, verdict)
        parts = [*dict.fromkeys(self.definitions), test, "regression()"]
        head = lines(*["import os, sys", self.search_path] * bool(self.search_path))
        head = lines(head, *self.all_imports(lines(*parts)))
        # In such a console, an empty line ends a block.
        blocks = [lines(*laid_out(it).split("\n")) for it in [head, *parts]]
        return f"+ Regression tests\n\n= {self.brief.title}\n" + "\n\n".join(blocks) + "\n"


class Test(Form):
    leave = "return"

    def patch(self, values: dict[str, str]) -> str:
        return lines(*(f'mock.patch("{it}", {values[it]}, create=True).start()' for it in values))

    def in_child(self, setup: str, code: str, seconds: float | None) -> Check:
        used = names_in(lines(setup, code))
        given = [it for it in ("data", "archive", "dest", "top") if it in used]
        function = block(f"({', '.join(given)})", setup, code)
        is_taken = any(it.startswith("def call(") and it[8:] != function for it in self.definitions)
        name = "call_for_control" if is_taken else "call"
        self.definitions.append(f"def {name}{function}")
        start = "child.start()"
        if self.brief.is_starved:
            start = block('with mock.patch.dict(os.environ, PYTHONMALLOC="debug")', start)
        wait = 10 + self.brief.more_seconds if seconds else 300
        body = lines(
            'context = multiprocessing.get_context("spawn")',
            f"child = context.Process(target={name}, args=[{', '.join(given)}])",
            start,
            f"child.join({wait})",
            "status = child.exitcode",
            "child.kill()",
            "child.join()",
        )
        if seconds:
            return Check(body, "status", "is not", "None", f"It is not done after {wait} s.")
        return Check(body, "status", "==", "0", "It died with status {status}.")

    def text(self, samples: list[tuple[str, str, Check]]) -> str:
        def body(check: Check) -> str:
            method, message = METHODS[check.operator], self.message(check)
            return lines(check.body, f"self.{method}({check.left}, {check.right}, {message})")

        functions, inputs, checks = zip(*samples, strict=True)
        if len({*functions} - {""}) == 1:
            self.definitions.append(max(functions))
            functions = "", ""
        bodies, methods = [*map(body, checks)], []
        if "mock" in names_in(lines(*bodies)):
            methods.append(block("def setUp(self)", "self.addCleanup(mock.patch.stopall)"))
        if bodies[0] == bodies[1] and all(inputs):
            given = "data, smaller" if "smaller" in names_in(bodies[0]) else "data"
            methods.append(block(f"def check(self, {given})", bodies[0]))
            bodies = [f"self.check({given})"] * 2
        for name, *parts in zip(("trigger", "control"), functions, inputs, bodies, strict=True):
            methods.append(block(f"def test_{name}(self)", *parts))
        case = block("class RegressionTest(unittest.TestCase)", "\n\n".join(methods))
        main = block('if __name__ == "__main__"', "unittest.main()")
        imports = self.all_imports(lines(case, main))
        if "import resource" in imports or "os.fwalk(" in case:
            case = lines('@unittest.skipUnless(os.name == "posix", "needs POSIX")', case)
            imports = self.all_imports(lines(case, main))
        guarded = {"import resource": block('if os.name == "posix"', "import resource")}
        imports = [guarded.get(it, it) for it in imports]
        first = ["import os", "import sys", self.search_path] if self.search_path else []
        head = lines(*dict.fromkeys(first + imports))
        parts = [head, *dict.fromkeys(self.definitions), case, main]
        return self.whole("\n" + "\n\n\n".join(parts))
