"""Planted faults. Each turns an entry point into one that an oracle must report."""

import os
from collections.abc import Callable
from collections.abc import Iterator
from typing import Any

import _stdfuzz
from reading import Member

Entry = Callable[..., Any]


def writes_outside(entry: Entry) -> Entry:
    return lambda archive, dest, **options: entry(archive, os.path.dirname(dest), **options)


def hides_a_member(entry: Entry) -> Entry:
    return lambda archive, **options: list(entry(archive, **options))[1:]


def reads_too_much(entry: Entry) -> Entry:
    def faulty(archive: str, **options: object) -> Iterator[Member]:
        for member in entry(archive, **options):
            yield member._replace(kind="file", content=(member.size + 1, 0))

    return faulty


def never_ends(entry: Entry) -> Entry:
    """Only the probes inside the library can stop this."""

    def faulty(*paths: str, **options: object) -> None:
        while True:
            list(entry(*paths, **options) or ())

    return faulty


def acts_unannounced(entry: Entry) -> Entry:
    def faulty(archive: str, dest: str, **options: object) -> None:
        _stdfuzz.mkdir_unannounced(f"{dest}/unannounced")
        entry(archive, dest, **options)

    return faulty


def hoards(entry: Entry) -> Entry:
    def faulty(archive: str, **options: object) -> list[Member]:
        bytes(1 << 30)
        return list(entry(archive, **options))

    return faulty


def reads_code_plainly(entry: Entry) -> Entry:
    def faulty(archive: str, dest: str, **options: object) -> None:
        entry(archive, dest, **options)
        with open(f"{dest}/sample.py", "rb"):
            pass

    return faulty


def splits_the_output(entry: Entry) -> Entry:
    def faulty(archive: str, **options: object) -> Iterator[Member]:
        for member in entry(archive, **options):
            more = b"\0-option" if "argv" in member.notes else b"\n"
            yield member._replace(link=member.link + more) if member.kind == "output" else member

    return faulty


def dies(_entry: Entry) -> Entry:
    return lambda *_arguments, **_options: os.abort()
