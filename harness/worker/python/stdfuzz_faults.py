"""Planted faults. Each turns an entry point into one that an oracle must report."""

import os
import sys
from collections.abc import Callable
from typing import Any

import _stdfuzz
from stdfuzz_values import consume

Entry = Callable[..., Any]
# By the syntax, where a line's end adds none.
ONE_MORE_FIELD = {"argv": b"\0-option", "html": b"<a>", "xml": b"<a/>"}
ONE_MORE_FIELD |= {"mail": b"\n\nmore", "windows": b" more"}


def after(effect: Entry) -> Callable[[Entry], Entry]:
    def plant(entry: Entry) -> Entry:
        def faulty(*given: object, **options: object) -> object:
            kept: list[object] = []
            consume(entry(*given, **options), kept.append)
            effect(*given)
            return kept[0]

        return faulty

    return plant


writes_outside = after(lambda _, dest: open(f"{dest}/../outside", "w").close())
acts_unannounced = after(lambda _, dest: _stdfuzz.mkdir_unannounced(f"{dest}/unannounced"))
reads_code_plainly = after(lambda _, dest: open(f"{dest}/sample.py", "rb").close())
reads_too_much = after(lambda *_: sys.audit("stdfuzz.breach", "oversized-output", "", "planted"))
dies = after(lambda *_: os.abort())


def writes_as_asked(_entry: Entry) -> Entry:
    """What a caller does after an extraction. The input is the name to write to."""
    return lambda name, dest, **_options: (dest / name.read_text()).write_text("a caller's\n")


def hoards(_entry: Entry) -> Entry:
    return lambda *_given, **_options: len(bytes(1 << 30))


def changes_the_value(_entry: Entry) -> Entry:
    return lambda *_given, **_options: "another value"


def never_ends(entry: Entry) -> Entry:
    """Only a probe can stop this. To extract again and again would run into another limit."""

    def faulty(*given: object, **options: object) -> None:
        while len(given) == 1:
            consume(entry(*given, **options), lambda _: None)
        while True:
            _stdfuzz.probe(0)

    return faulty


def splits_the_output(entry: Entry) -> Entry:
    def faulty(*given: object, **options: object) -> object:
        audit = sys.audit

        def split(event: str, *note: Any) -> None:
            if event == "stdfuzz.sent":
                note = (*note[:2], note[2] + ONE_MORE_FIELD.get(note[1], b"\n"), *note[3:])
            audit(event, *note)

        vars(sys)["audit"] = split
        try:
            return entry(*given, **options)
        finally:
            vars(sys)["audit"] = audit

    return faulty
