"""Imports a target, and makes its calls."""

import errno
import faulthandler
import gc
import os
import signal
import sys
import warnings
from functools import cache
from functools import partial
from types import ModuleType
from typing import Any

import _stdfuzz
import stdfuzz_faults
import stdfuzz_loader
import stdfuzz_patterns
import stdfuzz_traits
from stdfuzz_stacks import Frame
from stdfuzz_stacks import busy_chains
from stdfuzz_stacks import busy_patterns
from stdfuzz_stacks import chain_of
from stdfuzz_stacks import memory_chains
from stdfuzz_stacks import note_time
from stdfuzz_stream import Calls
from stdfuzz_stream import Stream
from stdfuzz_stream import harmless_inputs
from stdfuzz_values import awaited
from stdfuzz_values import consume
from stdfuzz_values import wants_a_path

LONGEST_MESSAGE = 300
REFUSED = "the jail allows no other process, thread, signal or socket"

target: Any = None
# Why there is none.
absence = ""
# In the worker that looks for what one input leaves behind for the next.
streams: dict[str, Stream] = {}
stateful: list[ModuleType] = []
# A call has left the modules in a state that would spoil the next one.
is_spent = False


def load(library: stdfuzz_loader.Library, path: str, mode: str) -> dict[str, object]:
    """Return the fields of Ready that come from the target."""
    global target, absence
    path, outputs = stdfuzz_loader.prefix + path, (sys.stdout, sys.stderr)
    sys.stdout, sys.stderr = stdfuzz_traits.outputs.values()
    del sys.argv[1:]  # as under `python repro.py`
    warnings.simplefilter("ignore")
    # Before the target's folder can hide a module that this one needs.
    manifest = __import__("stdfuzz_manifest") if mode == "Describe" else None
    try:
        target = library.import_target(path)
        described = manifest and manifest.read(target, stdfuzz_loader.read(path))
        if b"async " in stdfuzz_loader.read(path):
            __import__("asyncio")  # which would use up a call's budget
        if mode == "Streams":
            start_streams(library)
        ready = {"manifest": described, "gaps": [*getattr(target, "gaps", list)(), *library.gaps]}
    except BaseException as error:
        ready = {"failure": describe_failure(error, path), "gaps": []}
        absence = f"the target cannot be imported: {message_of(error)}"
    if mode.startswith("Stock"):
        # A logging handler has kept the one that it found.
        for own, real in zip(stdfuzz_traits.outputs.values(), outputs, strict=True):
            vars(own)["write"] = real.write
        sys.stdout, sys.stderr = outputs
    else:
        # Finalisers that run after a call was stopped are stopped too.
        sys.unraisablehook = lambda _: None
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", ResourceWarning)  # it comes when the collector does
        vars(warnings)["showwarning"] = stdfuzz_traits.note_warning
        signal.signal(signal.SIGPROF, note_time)
        # A sanitizer has a handler of its own, which says more.
        if "ASAN_OPTIONS" not in os.environ:
            faulthandler.enable(2, all_threads=False)
        path_to("")  # imports pathlib
        stdfuzz_patterns.start(library)
        gc.callbacks.append(_stdfuzz.note_collection)
        gc.freeze()
    return ready


def start_streams(library: stdfuzz_loader.Library) -> None:
    """Now, since the seeds that they run would use up a call's budget."""
    stateful.extend(it for name, it in [*sys.modules.items()] if library.is_tested(name) and it)
    stateful.append(target)
    for name, it in [*vars(target).items()]:
        if name.startswith("stream_") and getattr(it, "__module__", "") == target.__name__:
            streams[name] = Stream(it, harmless_inputs(target), stateful)


def message_of(error: BaseException) -> str:
    try:
        message = str(error)[:LONGEST_MESSAGE].encode(errors="replace").decode()
        is_refused = isinstance(error, OSError) and error.errno == errno.ENOSYS
        return message + f" ({REFUSED})" * (is_refused or message == "can't start new thread")
    except (Exception, _stdfuzz.Stop):  # the library's own code makes it, within the call's steps
        return "(its message cannot be made)"


def describe_failure(error: BaseException, path: str) -> dict[str, object]:
    line, traceback, message = None, error.__traceback__, message_of(error)
    while traceback:
        line = traceback.tb_lineno if traceback.tb_frame.f_code.co_filename == path else line
        traceback = traceback.tb_next
    if isinstance(error, SyntaxError) and error.filename == path:
        line, message = error.lineno, error.msg
    if type(error).__module__ != "stdfuzz_manifest":
        message = f"{type(error).__name__}: {message}"
    message = message.replace(stdfuzz_loader.prefix, "")
    is_missing = isinstance(error, ModuleNotFoundError)
    return {"message": message, "line": line, "is_missing_module": is_missing}


def classes(name: str) -> tuple[type, ...]:
    declared = getattr(target, name, ())
    return (declared,) if isinstance(declared, type) else tuple(declared)


def describe_exception(error: BaseException) -> str | tuple[str, str, str, bool, list[Frame]]:
    """Only the reason, for one that says that something was not examined."""
    if isinstance(error, classes("SKIPS")):
        return message_of(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "the jail's disk is full"
    kind = type(error)
    name = kind.__name__ if kind.__name__ != "error" else f"{kind.__module__}.error"
    is_documented = isinstance(error, classes("RAISES")) or (
        hasattr(target, "is_documented") and bool(target.is_documented(error))
    )
    chain = chain_of(error, to_its_origin=is_documented)
    described = name, str(kind.__module__), message_of(error), is_documented, chain
    # A frame that holds its own exception would keep all its memory until the next collection.
    error.__traceback__ = error.__context__ = error.__cause__ = None
    return described


@cache
def path_to(place: str) -> object:
    return __import__("pathlib").Path(place)


takes_path = cache(wants_a_path)


def run(
    name: str,
    data: bytes,
    places: tuple[str, str | None],
    options: dict[str, object],
    allowance: tuple[int, bool],
    fault: str | None,
    has_traits: bool,
) -> tuple[str, object, object]:
    """Return how it ended, the detail of that, and its value."""
    global is_spent
    if target is None:
        return "unavailable", absence, None
    entry, given = getattr(target, name), list[object]([data])
    if places[1] or takes_path(entry):
        given = [path_to(it) for it in places if it]
    elif getattr(target, "INPUT", "") in ("text", "value"):
        given = [data.decode(errors="replace")]
    if stateful and name not in streams:
        call = partial(entry, **options)
        streams[name] = Calls(lambda it: awaited(call(it)), harmless_inputs(target), stateful)
    if stream := streams.get(name):
        entry, options = stream, {}
    elif name.startswith("stream_"):
        given = [[*given, harmless_inputs(target)[0]]]
    if fault:
        entry = getattr(stdfuzz_faults, fault)(entry)
    if hasattr(target, "ACCOUNT"):
        target.ACCOUNT.open(*allowance)
    if "tempfile" in sys.modules:
        # A random name would make each message and object that holds it differ from run to run.
        names, folder = map("{:08}".format, range(10**8)), os.environ.get("TMPDIR")
        vars(sys.modules["tempfile"]).update(_name_sequence=names, tempdir=folder)
    busy_chains.clear()
    busy_patterns.clear()
    memory_chains.clear()
    kept: list[object] = [None]
    if has_traits:
        stdfuzz_traits.start()
    try:
        result = awaited(entry(*given, **options))
        if has_traits:
            stdfuzz_traits.note_ending(result)
        consume(result, kept.append)
    except _stdfuzz.Stop:
        raise  # The caller knows why.
    except MemoryError as error:
        return "out-of-memory", chain_of(error), None
    except BaseException as error:
        # Some packages wrap whatever goes wrong in an exception of their own.
        if isinstance(error.__context__, MemoryError):
            return "out-of-memory", chain_of(error.__context__), None
        if has_traits:
            stdfuzz_traits.note_ending(error)
        # Described here: an exception that is kept keeps its frames, and all their memory.
        return "raised", describe_exception(error), kept[-1]
    finally:
        is_spent = bool(stream and stream.has_lasting_damage)
    return "returned", None, kept[-1]


def take_account() -> tuple[int, int, int, int] | None:
    it = getattr(target, "ACCOUNT", None)
    return it and (it.largest_read, it.asked, it.output, it.opened)
