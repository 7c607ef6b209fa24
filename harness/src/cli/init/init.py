"""Writes a target for one function, by trying harmless inputs on it in each way of calling it."""

import contextlib
import functools
import io
import itertools
import pathlib
import re
import sys
import tempfile
from collections.abc import Callable
from collections.abc import Iterator
from typing import Any
from typing import NamedTuple

from init_examples import examples
from init_examples import lines_run
from init_examples import telling
from init_refusals import is_raised_on_purpose
from init_refusals import refusals
from init_subjects import Subject
from init_subjects import parameters_of
from init_subjects import required
from init_subjects import subjects

from stdfuzz_values import awaited

MODULES: list[str] = []
TEXTS = ['{"a": [1, 2.5, "b"]}', 'a = "b"\n', "[a]\nb = 1\n", "a: [1, b]\n", '<a b="c">d</a>']
TEXTS += ["a,b\n1,2\n", "1.2.3", "2024-01-02T03:04:05", "http://a.example/b?c=d", "a b", "1"]
BYTES = [b"\x01", b"\x01\x00", b"\x01\x00\x00\x00", bytes(16), bytes(64)]
# For a writer beside the function. It may take only some of them.
PARTS = {"a": "b", "c": [1, -300, 70000], "d": {"e": "f" * 40}}
VALUES = [PARTS | {"g": [2.5, True, None]}, PARTS, {"h": b"i"}, [1, "a"], "a b", b"a b", 300]
WRITER = re.compile(r"(?i)unparse|(?!_|un|de)\w*(dump|pack|encode|serialize|write)\w*")
FOLDER = re.compile(r"(?i)de?st|dir|folder|path|out|target|location|root|to$")
MOST_WRITTEN = 6
# These mean that it was called in the wrong way.
MISUSE = TypeError, AttributeError, OSError
ROUND_TRIP = """

# What is written must read back. Delete these two if the package does not promise that.
def fuzz_round_trip({way.parameters}) -> object:
    return {read}({write}({read}({way.arguments})))


def reference_round_trip({way.parameters}) -> object:
    return {read}({way.arguments})"""


class Way(NamedTuple):
    model: str
    parameters: str
    arguments: str
    imports: str = ""


TEXT = Way("text", "text: str", "text")
DATA = Way("bytes", "data: bytes", "data")
BINARY_FILE = Way("bytes", "data: bytes", "io.BytesIO(data)", "import io")
TEXT_FILE = Way("text", "text: str", "io.StringIO(text)", "import io")
PATH = Way("bytes", "path: Path", "str(path)", "from pathlib import Path")
EXTRACTS = [
    Way("bytes", "archive: Path, dest: Path", it, "import io\nfrom pathlib import Path")
    for it in ("str(archive), str(dest)", "archive, dest", "io.BytesIO(archive.read_bytes()), dest")
]
# What each way of calling has raised for the harmless inputs, and whether on purpose.
raised: dict[Way, set[tuple[type, bool]]] = {}
# The ways whose result does its work only once it is entered.
entered: set[Way] = set()


def opens_its_argument(subject: Subject, top: pathlib.Path) -> bool:
    (path := top / "opened").touch()
    opened: list[object] = []
    sys.addaudithook(lambda event, it: opened.append(it[0]) if event == "open" else None)
    with contextlib.suppress(Exception):
        result_of(subject, TEXT, str(path), top)
    return str(path) in map(str, opened)


def ways_to_call(subject: Subject, top: pathlib.Path) -> list[Way]:
    function, parameters = subject.callee, parameters_of(subject.callee)
    if len(required(function)) > 2:
        raise TypeError(f"it needs {', '.join(required(function))}; write the target by hand")
    kinds = re.findall(r"\w+", str(parameters[0].annotation)) if parameters else []
    # One that takes both mostly decodes the bytes, and perhaps only as ASCII.
    plain = [DATA, TEXT] if "bytes" in kinds and "str" not in kinds else [TEXT, DATA]
    # Such a function would take each text for the name of a file.
    others = [] if opens_its_argument(subject, top) else plain
    # A call counts as an extraction only if it leaves something in the folder.
    return [*EXTRACTS * (len(parameters) > 1), *others, BINARY_FILE, TEXT_FILE, PATH]


def result_of(
    subject: Subject, way: Way, sample: str | bytes, top: pathlib.Path, suffix: str = ""
) -> object:
    data = sample.encode() if isinstance(sample, str) else sample
    given: dict[str, Any] = {**sys.modules, "text": sample, "data": data}
    if "Path" in way.parameters:
        folder = pathlib.Path(tempfile.mkdtemp(dir=top))
        (path := folder / f"input{suffix}").write_bytes(data)
        (dest := folder / "dest").mkdir()
        given |= {"path": path, "archive": path, "dest": dest}
    first, last = subject.statements(way.arguments)
    exec("\n".join(first), given)
    result: Any = awaited(eval(last, given))
    if hasattr(result, "__enter__") and issubclass(type(result), contextlib.ContextDecorator):
        entered.add(way)
        with result as inner:
            result = inner
    # An iterator reads nothing until it is asked.
    result = list(result) if isinstance(result, Iterator) else result
    if way in EXTRACTS and not any(dest.iterdir()):
        raise TypeError("it extracted nothing")
    return result


def accepts(
    subject: Subject, way: Way, top: pathlib.Path, sample: str | bytes, suffix: str = ""
) -> bool:
    try:
        result_of(subject, way, sample, top, suffix)
    except Exception as error:
        is_meant = is_raised_on_purpose(error, getattr(subject.callee, "__module__", ""))
        raised.setdefault(way, set()).add((type(error), is_meant))
        return False
    return True


def most_reading(
    package: str, found: list[Subject], top: pathlib.Path
) -> tuple[Subject, list[Way]]:
    """The call that runs most of the package, or else that tells inputs apart. Its way is first."""
    if not found[1:]:
        return found[0], ways_to_call(found[0], top)
    samples = [*map(str.encode, TEXTS), *BYTES]

    def reach(call: tuple[Subject, Way]) -> tuple[bool, int, int]:
        takes, own = functools.partial(accepts, *call, top), for_model(samples, call[1])
        lines = set[object]().union(*(lines_run(package, takes, it, if_refused=True) for it in own))
        answers = {*map(takes, own)}
        errors = raised.pop(call[1], set())
        is_misused = True not in answers and all(issubclass(it[0], MISUSE) for it in errors)
        entered.clear()
        return not is_misused, len(lines), len(answers)

    callable_ones = [it for it in found if len(required(it.callee)) <= 2] or found
    calls = [(it, way) for it in callable_ones for way in ways_to_call(it, top)]
    subject, best = max(calls, key=reach)
    return subject, sorted(ways_to_call(subject, top), key=lambda it: it != best)


def writers(module: object) -> Iterator[str]:
    return filter(WRITER.fullmatch, dir(module))


def written_by(module: object) -> list[bytes]:
    """What the module's own writers make of some values, which its reader is likely to take."""
    found = []
    for name, value in itertools.product(writers(module), VALUES):
        for file in None, io.BytesIO(), io.StringIO():
            with contextlib.suppress(Exception):
                result = getattr(module, name)(value, *[file] * (file is not None))
                result = result if file is None else file.getvalue()
                found.append(result.encode() if isinstance(result, str) else result)
    return [*dict.fromkeys(it for it in found if isinstance(it, bytes) and 0 < len(it) < 400)]


def inverse(module: object, read: Callable[[Any], object], seeds: list[Any]) -> str | None:
    """The writer whose output reads back, for the value of each seed."""
    for name in writers(module):
        with contextlib.suppress(Exception):
            values = [*map(read, seeds)]
            outputs = [*map(getattr(module, name), values)]
            # A value that is a text again is likely to come from any function.
            is_structured = any(not isinstance(it, (str, bytes)) for it in values)
            is_alike = [*map(type, outputs)] == [*map(type, seeds)]
            if is_structured and is_alike and [*map(read, outputs)] == values:
                return name
    return None


def source(
    module: str, subject: Subject, way: Way, model: str, seeds: list[Any], writer: str | None = None
) -> Iterator[str]:
    raises = refusals(module.partition(".")[0], raised.get(way, set()))
    yield f'"""A stdfuzz target for {module}."""\n'
    if imports := [it for it in way.imports.split("\n") if it.split(" ")[-1] in "".join(way[1:3])]:
        yield from [*filter(None, imports), *[""] * any(imports)]
    yield from (f"import {it}" for it in sorted({module, *raises.values()} - {""}))
    yield f'\nINPUT = "{model}"'
    if module.partition(".")[0] in sys.stdlib_module_names:
        yield f'LIBRARY = "{module}"'
    if model in ("text", "bytes"):
        yield "# Inputs that it accepts. Real ones make the search far better."
        yield from (
            ["SEEDS = [", *(f"    {it!a}," for it in seeds), "]"] if seeds else ["SEEDS = []"]
        )
    yield "# The documented ways to refuse an input. Any other exception is a finding."
    yield f"RAISES = ({', '.join(raises)}{',' * (len(raises) == 1)})\n\n"
    prefix, result = ("extract", "None") if way in EXTRACTS else ("fuzz", "object")
    entry = f"{prefix}_{subject.name}"
    yield f"def {entry}({way.parameters}) -> {result}:"
    first, call = subject.statements(way.arguments)
    yield from (f"    {it}" for it in first)
    if way in entered:
        yield f"    with {call} as result:\n        return result"
    else:
        yield f"    {'return ' * (way not in EXTRACTS)}{call}"
    if writer:
        yield ROUND_TRIP.format(way=way, read=entry, write=f"{module}.{writer}")


def for_model(samples: list[bytes], way: Way) -> list[Any]:
    return [it.decode() for it in samples if it.isascii()] if way.model == "text" else samples


def target_for(request: str, dest: pathlib.Path) -> Iterator[str]:
    """The request has MODULE:FUNCTION, and then each model's name, suffix and a seed in hex."""
    named, *lines = request.splitlines()
    module, _, name = named.partition(":")
    models = [(it[0], it[1], bytes.fromhex(it[2])) for it in (line.split(" ") for line in lines)]
    package = module.partition(".")[0]
    subject, ways = most_reading(package, subjects(module, name), dest)
    written, documented = written_by(sys.modules[module]), examples(package)
    own: dict[Way, list[Any]] = {}

    def with_seeds(way: Way, seeds: list[Any]) -> Iterator[str]:
        read = functools.partial(result_of, subject, way, top=dest)
        writer = inverse(sys.modules[module], read, seeds) if way in (TEXT, DATA) else None
        return source(module, subject, way, way.model, seeds, writer)

    for way in ways:
        takes, is_text = functools.partial(accepts, subject, way, dest), way.model == "text"
        own[way] = [*filter(takes, for_model(written, way))][:MOST_WRITTEN]
        common = [*filter(takes, TEXTS if is_text else [*map(str.encode, TEXTS), *BYTES])]
        # A reader of binary data takes many texts, for their first byte.
        seeds = own[way] + common if is_text else own[way] or common
        for model, suffix, seed in models if way.model == "bytes" and not common else ():
            if takes(seed, suffix):
                return source(module, subject, way, model, [])
        if way not in EXTRACTS:
            # What an example raises is no sign of how the function refuses an input.
            refused = {*raised.get(way, ())}
            seeds += telling(package, takes, for_model(documented, way), seeds)
            raised[way] = refused
        if common:
            return with_seeds(way, seeds)
        own[way] = seeds
    if best := next(filter(own.get, ways), None):
        return with_seeds(best, own[best])
    # It takes none of these inputs.
    needs = required(subject.callee)
    if needs[1:] and not FOLDER.search(needs[1]):
        raise TypeError(f"it needs {', '.join(needs)}; write the target by hand")
    fitting = [it for it in ways if (it in EXTRACTS) == (len(needs) == 2)]
    way = min(
        fitting,
        key=lambda way: any(issubclass(it[0], MISUSE) and not it[1] for it in raised.get(way, ())),
    )
    return source(module, subject, way, way.model, [])


def extract_target(request: pathlib.Path, dest: pathlib.Path) -> None:
    lines = target_for(request.read_text(), dest)
    sys.audit("stdfuzz.written", "".join(f"{it}\n" for it in lines).encode())
