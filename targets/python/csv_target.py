"""csv: the reader against the csv crate, its strict mode, the writer and the sniffer."""

import csv
import io
import itertools
import re
import sys
from typing import Any

from reading import Unavailable

INPUT = "text"
LIBRARY = "csv"
MODULES = ["csv"]
SEEDS = [
    'name,size\r\nfirst,1\r\n"second, with ""quotes""",2.5\r\n',
    "a;'b c';d\n1;'2\n3';\n",
    "one|two|3/four||None",
    "a\tb\n" + "1\t2\n" * 11,
]
TOKENS = ['""', "|", "None", "1.5", "\\"]
REFERENCE = {"read": "csv"}
RAISES = (csv.Error,)
SKIPS = (Unavailable,)
WEIGHTS = {"read": 4, "strict": 2, "write": 6, "by_name": 2, "any_dialect": 2, "sniff": 1}
OPTIONS: dict[str, list[Any]] = {
    "delimiter": [",", ";", " "],
    "quotechar": ['"', "'"],
    "quoting": [f"QUOTE_{it}" for it in ("MINIMAL", "NONE")],
    "mode": [
        f"QUOTE_{it}" for it in ("MINIMAL", "ALL", "NONE", "NONNUMERIC", "STRINGS", "NOTNULL")
    ],
    "escapes": ["", "also", "only"],
    "skipinitialspace": [False, True],
    "lineterminator": ["\r\n", "\n"],
}
# The sniffer counts each of 127 characters in each line, and is meant for a sample.
SAMPLE_LINES = 12


def fuzz_read(text: str, delimiter: str, quotechar: str, quoting: str) -> object:
    """csv.reader."""
    file = io.StringIO(text, newline="")
    rows = csv.reader(file, delimiter=delimiter, quotechar=quotechar, quoting=getattr(csv, quoting))
    return [row for row in rows if row]


def fuzz_strict(text: str) -> object:
    """csv.reader, with strict."""
    return list(csv.reader(io.StringIO(text, newline=""), strict=True))


def reference_strict(text: str) -> object:
    """A field that starts with a quote ends with one."""
    for field in re.finditer(r'(")[^"]*(?:""[^"]*)*("?)([^,\r\n]*)|[^,\r\n]+', text):
        if field[1] and (not field[2] or field[3]):
            raise csv.Error("a quoted field does not end at a delimiter")
    return list(csv.reader(io.StringIO(text, newline="")))


def dialect(delimiter: str, mode: str, escapes: str, skipinitialspace: bool) -> dict[str, Any]:
    # Before 3.13, the documentation says that the reader ignores these two.
    if mode in ("QUOTE_STRINGS", "QUOTE_NOTNULL") and sys.version_info < (3, 13):
        raise Unavailable(f"this Python does not read csv.{mode}")
    return {
        "delimiter": delimiter,
        "quoting": getattr(csv, mode),
        "escapechar": "\\" if escapes else None,
        "doublequote": escapes != "only",
        "skipinitialspace": skipinitialspace,
    }


def table(text: str, mode: str, skipinitialspace: bool) -> list[list[object]]:
    """Rows end at a slash and fields at a bar. A field has another type where the mode keeps it."""

    def typed(field: str) -> object:
        if field == "None" and mode in ("QUOTE_STRINGS", "QUOTE_NOTNULL"):
            return None
        if re.fullmatch(r"[0-9.]?[0-9]", field) and mode in ("QUOTE_STRINGS", "QUOTE_NONNUMERIC"):
            return float(field)
        return field.lstrip(" ") if skipinitialspace else field

    return [[typed(it) for it in row.split("|")] for row in text[:4096].split("/")]


def written(rows: list[list[object]], **options: Any) -> io.StringIO:
    file = io.StringIO(newline="")
    csv.writer(file, **options).writerows(rows)
    file.seek(0)
    return file


def fuzz_write(
    text: str, delimiter: str, mode: str, escapes: str, skipinitialspace: bool, lineterminator: str
) -> object:
    """csv.writer, read back."""
    options = dialect(delimiter, mode, escapes, skipinitialspace)
    file = written(table(text, mode, skipinitialspace), lineterminator=lineterminator, **options)
    return list(csv.reader(file, strict=True, **options))


def reference_write(
    text: str, delimiter: str, mode: str, escapes: str, skipinitialspace: bool, lineterminator: str
) -> object:
    """The rows, unless the writer refuses them."""
    rows = table(text, mode, skipinitialspace)
    written(rows, **dialect(delimiter, mode, escapes, skipinitialspace))
    return rows


def fuzz_by_name(text: str) -> object:
    """csv.DictReader, and csv.DictWriter read back."""
    reader = csv.DictReader(io.StringIO(text, newline=""), restkey="rest", restval="none")
    rows, file = list(itertools.islice(reader, 8)), io.StringIO(newline="")
    writer = csv.DictWriter(file, reader.fieldnames or [], extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows[1:])
    writer.writerow({})
    return {"rows": rows, "written": file.getvalue()}


def reference_by_name(text: str) -> object:
    reader = csv.reader(io.StringIO(text, newline=""))
    names, rows = next(reader, []), []
    for row in itertools.islice(filter(None, reader), 8):
        rest = {"rest": row[len(names) :]} if row[len(names) :] else {}
        rows.append(dict(zip(names, row + ["none"] * len(names), strict=False)) | rest)
    cells: Any = [names, *([row[it] for it in names] for row in rows[1:]), [""] * len(names)]
    return {"rows": rows, "written": written(cells).getvalue()}


def fuzz_any_dialect(
    text: str, delimiter: str, mode: str, escapes: str, skipinitialspace: bool
) -> object:
    """csv.reader, in the dialects that no reference has."""
    options = dialect(delimiter, mode, escapes, skipinitialspace)
    return list(csv.reader(text.split("\n"), **options))


def fuzz_sniff(text: str) -> object:
    """csv.Sniffer."""
    sample = "".join(text.splitlines(keepends=True)[:SAMPLE_LINES])
    found = csv.Sniffer().sniff(sample)
    signs = found.delimiter, found.quotechar, found.doublequote, found.skipinitialspace
    return {"dialect": signs, "has_header": csv.Sniffer().has_header(sample)}


def is_documented(error: Exception) -> bool:
    """Two modes convert each field that has no quotes."""
    return "could not convert string to float" in str(error)
