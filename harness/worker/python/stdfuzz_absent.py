"""Stands in for a driver whose modules this interpreter was built without."""

from collections.abc import Callable

from reading import Unavailable

reason = ""


def gaps() -> list[str]:
    return []


def watch_filters(note: object) -> None:
    """There are none."""


def __getattr__(entry: str) -> Callable[..., None]:
    def unavailable(*_paths: str, **_options: object) -> None:
        raise Unavailable(reason)

    if entry.startswith("_"):
        raise AttributeError(entry)
    return unavailable
