"""datetime: fromisoformat against jiff, C against Python, and what is written read back."""

import copy
import datetime
import importlib
import pickle
from typing import Any

from reading import Unavailable
from reading import has_module

LAYOUTS = [
    "%Y-%m-%dT%H:%M:%S.%f%z",
    "%a, %d %b %Y %I:%M:%S %p %f%z",
    "%G-W%V-%u %X %f%z",
    "%Y %j %H%M%S %f%z",
    "%Y %U %w %X %f%z",
    "%Y %W %A %X %f%z",
    "%c %f%z",
    "%x %B %Y %X %f%z",
]
SAMPLE = datetime.datetime(2020, 1, 2, 3, 4, 5, 600000, datetime.timezone.utc)

INPUT = "text"
LIBRARY = "datetime"
MODULES = ["_strptime", "_pydatetime"] if has_module("_pydatetime") else ["_strptime"]
SEEDS = ["2020-01-02T03:04:05", "2021-12-31 23:59:59.123456+01:30", "2024-02-29", "03:04:05.678"]
SEEDS += ["20200102T030405Z", "2020-W01-4T03:04-05", "2020W014", "T0304"]
SEEDS += [SAMPLE.strftime(it) for it in LAYOUTS]
TOKENS = ["00", "24", "59", "60", "53", "366", "0001", "9999", "+00:00", "-23:59:59.999999"]
REFERENCE = {"parse": "datetime"}
RAISES = (ValueError,)
SKIPS = (Unavailable,)
WEIGHTS = {"parse": 2, "in_python": 6, "views": 2, "write": 1, "write_as": 2, "strptime": 2}
OPTIONS: dict[str, list[Any]] = {
    "kind": ["datetime", "date", "time"],
    "timespec": ["auto", "hours", "minutes", "seconds", "milliseconds", "microseconds"],
    "layout": LAYOUTS,
}


def in_python() -> Any:
    if not has_module("_pydatetime"):
        raise Unavailable("this Python has no _pydatetime module")
    return importlib.import_module("_pydatetime")


def fuzz_parse(text: str) -> object:
    """datetime.fromisoformat."""
    return datetime.datetime.fromisoformat(text)


def fuzz_in_python(text: str, kind: str = "datetime") -> object:
    """fromisoformat, in the Python implementation."""
    return getattr(in_python(), kind).fromisoformat(text).isoformat()


def reference_in_python(text: str, kind: str = "datetime") -> object:
    return getattr(datetime, kind).fromisoformat(text).isoformat()


def views(module: Any, text: str, timespec: str) -> object:
    """C parses it for both, so that a difference in parsing is not seen twice."""
    read = datetime.datetime.fromisoformat(text)
    offset = (read.utcoffset() or datetime.timedelta()) // datetime.timedelta.resolution
    zone = module.timezone(module.timedelta(microseconds=offset))
    it = module.datetime(*read.timetuple()[:6], read.microsecond, zone)
    parts = it, it.date(), it.timetz(), it.time(), it.replace(tzinfo=None, fold=1)
    names = "isocalendar", "toordinal", "ctime", "timetuple", "tzname", "timestamp"
    found = {name: getattr(it, name)() for name in names}
    if datetime.MINYEAR < it.year < datetime.MAXYEAR:
        found["in_utc"] = str(it.astimezone(module.timezone.utc))
    return found | {
        "isoformat": [it.isoformat(" ", timespec), it.timetz().isoformat(timespec), str(it.date())],
        "strftime": it.strftime("%Y %j %f %z %:z %Z %%"),
        "repr": repr([it, it.timetz(), it.utcoffset()]).replace("_pydatetime", "datetime"),
        "unpickled": [format(copy.copy(part)) for part in parts],
        "format": [format(part, "%H %f %z %Z") for part in parts],
        "from_week": str(module.date.fromisocalendar(*it.isocalendar())),
        "from_ordinal": str(module.date.fromordinal(it.toordinal())),
        "age": str(it - module.datetime(2000, 1, 1, tzinfo=module.timezone.utc)),
    }


def fuzz_views(text: str, timespec: str = "auto") -> object:
    """What the Python implementation writes and derives."""
    return views(in_python(), text, timespec)


def reference_views(text: str, timespec: str = "auto") -> object:
    return views(datetime, text, timespec)


def fuzz_write(text: str, kind: str = "datetime") -> object:
    """isoformat and pickle, read back."""
    it = getattr(datetime, kind).fromisoformat(text)
    return repr(pickle.loads(pickle.dumps(it.fromisoformat(it.isoformat()))))


def reference_write(text: str, kind: str = "datetime") -> object:
    return repr(getattr(datetime, kind).fromisoformat(text))


def writable(text: str) -> datetime.datetime:
    """With an offset, and a year that has four digits on every platform and in every calendar."""
    it = datetime.datetime.fromisoformat(text)
    year = it.year if 1000 < it.year < 9999 else 2000 + it.year % 400
    return it.replace(year=year, tzinfo=it.tzinfo or datetime.timezone.utc)


def fuzz_write_as(text: str, layout: str) -> str:
    """strftime, read back by strptime."""
    return datetime.datetime.strptime(writable(text).strftime(layout), layout).isoformat()


def reference_write_as(text: str, layout: str) -> str:
    return writable(text).isoformat()


def fuzz_strptime(text: str, layout: str) -> object:
    """datetime.strptime."""
    return datetime.datetime.strptime(text, layout)
