"""The published bugs that are timed."""

import json
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
PUBLISHED = ROOT / "crashes/published"
# These need special means: a model of Windows, and allocations that are made to fail.
LEFT_OUT = {"CVE-2026-3087", "CVE-2026-6100"}
# The catalogue names the format, and this one has a target of its own.
TARGETS = {"CVE-2024-6232": "pax"}
PEER_TARGETS = ("tar", "pax", "zip")
# The peer's checks under which each symptom can show.
CHECKS = {
    "attributes-outside": ("escape",),
    "outward-link": ("escape",),
    "refused-extracted": ("refused",),
    "hang": ("time",),
    "superlinear": ("time",),
    "out-of-memory": ("memory",),
    "overlap": ("overlap",),
    "different-listing": ("differential",),
}


class Row(NamedTuple):
    id: str
    target: str
    symptom: str
    affected: str
    fixed: str


def version_key(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def load_rows() -> list[Row]:
    rows = []
    for file in PUBLISHED.glob("*/bug.json"):
        bug = json.loads(file.read_text())
        # A reproducer is verified on the release with the fix.
        branch = version_key(bug["affected"])[:2]
        fixed = next((it for it in bug["fixed"] if version_key(it)[:2] == branch), None)
        if fixed and bug["id"] not in LEFT_OUT:
            target = TARGETS.get(bug["id"], bug["target"])
            rows.append(Row(bug["id"], target, bug["symptom"], bug["affected"], fixed))
    return sorted(rows, key=lambda row: (version_key(row.affected), row.target, row.id))


ROWS = load_rows()
PEER_ROWS = [row for row in ROWS if row.target in PEER_TARGETS]


def rows_of(release: str) -> list[Row]:
    return [row for row in ROWS if row.affected == release]


def releases_of(rows: list[Row]) -> list[str]:
    return list(dict.fromkeys(row.affected for row in rows))


def targets_of(rows: list[Row]) -> list[str]:
    return sorted({row.target for row in rows})


def format_of(target: str) -> str:
    return "tar" if target == "pax" else target


def seeds_of(target: str) -> list[Path]:
    folders = ["tar", "pax"] if target == "tar" else [target]
    return [file for folder in folders for file in sorted((ROOT / "seeds" / folder).iterdir())]
